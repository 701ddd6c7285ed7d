package patch

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

// one is a change of one file. Its lines start at line 10, unless they have a header of their own.
func one(path string, lines ...string) *Patch {
	hunks := strings.Join(lines, "\n")
	if !strings.HasPrefix(hunks, "@@") {
		hunks = "@@ -10,3 +10,3 @@\n" + hunks
	}
	return New([]Diff{{Path: path, Hunks: hunks}}, false)
}

func code(path string) *Patch { return one(path, "-size = 1", "+size = 2") }

func pathOf(f *File) string {
	if f == nil {
		return ""
	}
	return f.Path
}

func TestAMissingOrCutPatchIsUnread(t *testing.T) {
	for name, c := range map[string]struct {
		diff   Diff
		unread bool
	}{
		"whole":          {Diff{Hunks: "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file", Changes: 2}, false},
		"with CRLF":      {Diff{Hunks: "@@ -1 +1 @@\n-a\r\n+b\r", Changes: 2}, false},
		"a dashed line":  {Diff{Hunks: "@@ -1,2 +1 @@\n--- a comment\n-a\n+++b", Changes: 3}, false},
		"empty and new":  {Diff{Added: true}, false},
		"with no counts": {Diff{}, true},
		"too large":      {Diff{Changes: 9000}, true},
		"cut":            {Diff{Hunks: "@@ -1,9 +1,9 @@\n-a", Changes: 18}, true},
		"not a diff":     {Diff{Hunks: "<html>"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			c.diff.Path = "src/dial.go"
			p := New([]Diff{c.diff}, false)
			expect.Equal(t, []bool{p.Files[0].Unread, p.MayEdit("src/dial.go"), p.MayChangeBehavior()}, []bool{c.unread, c.unread, true})
		})
	}
}

func TestEveryKeptLineMapsToWhereItWas(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		marks := rapid.SliceOfN(rapid.SampledFrom([]string{" ", " ", "+", "-"}), 1, 30).Draw(t, "marks")
		number, old, was, lines := 10, 10, map[int]int{9: 9}, []string(nil)
		for i, mark := range append(marks, " ") {
			if lines = append(lines, fmt.Sprint(mark, "line", i)); mark == " " {
				was[number] = old
			}
			number += strings.Count(" +", mark)
			old += strings.Count(" -", mark)
		}
		was[number+50] = old + 50
		file := one("a.go", lines...).Files[0]
		for number, old := range was {
			expect.Equal(t, file.OldLine(number), old)
			expect.Equal(t, file.EditsWithin(number, 0), false)
		}
	})
}

func TestARewrittenLineIsTheOneThatItReplaces(t *testing.T) {
	file := one("a.go", " kept", "-old", "+new", " kept", "+added").Files[0]
	expect.Equal(t, []int{file.OldLine(11), file.OldLine(13)}, []int{11, 0})
}

func TestCommentsAndDocumentationChangeNoBehavior(t *testing.T) {
	for p, want := range map[*Patch]bool{
		one("dial.go", "-// Dial conects.", "+// Dial connects.", "+"): false,
		one("dial.py", "+# Why."):                                      false,
		code("docs/dialing.md"):                                        false,
		one("dial.go", "+//go:build linux"):                            true,
		one("dial.c", "+#define SIZE 3"):                               true,
		one("dial.c", " /*", "+Dials again.", " */"):                   false,
		one("dial.py", `+"""Dials."""`):                                false,
		one("dial.rs", "+    * height"):                                true,
		one("dial.c", "+*size = 3;"):                                   true,
		one("dial.c", "+/** why */ size = 3;"):                         true,
		code("tests/fixtures/page.md"):                                 true,
		code("requirements.txt"):                                       true,
		Unknown():                                                      true,
	} {
		if p.MayChangeBehavior() != want {
			t.Errorf("%+v", p.Files)
		}
	}
}

func TestSubject(t *testing.T) {
	for _, c := range []struct {
		test       Test
		changed    string
		isItsOwnOf bool
	}{
		{NewTest("tests/test_cart.py::test_total[a.b]", "shop/tax.py", 0), "shop/cart.py", true},
		{NewTest("tests/test_cart.py::test_total", "", 0), "web/cart.js", false},
		{NewTest("src/cart.test.js › Cart › adds", "", 0), "src/cart.ts", true},
		{NewTest("packages/a/src/cart.test.js › adds", "", 0), "packages/b/src/cart.js", false},
		{NewTest("src/a/index.test.js › adds", "", 0), "src/a/b/index.js", false},
		{NewTest("Cart adds a fee", "spec/models/cart_spec.rb", 0), "app/models/cart.rb", true},
		{NewTest("com.acme.CartTest.total", "CartTest.java", 0), "src/main/java/com/acme/Cart.java", true},
		{NewTest("System.IO.Tests.PathTests.KeepsRoot(a: 1.5)", "", 0), "src/System.IO/src/Path.Windows.cs", true},
		{NewTest("example.com/m/store.TestGet/a", "store/get_test.go", 0), "store/any.go", true},
		{NewTest("example.com/m/a/store.TestGet", "a/store/get_test.go", 0), "store/any.go", false},
		{NewTest("example.com/m/store.TestGet", "store/get_test.go", 0), "store/put_test.go", false},
	} {
		if got := code(c.changed).Subject(c.test) != nil; got != c.isItsOwnOf {
			t.Errorf("%s and %s: %v", c.test.whole, c.changed, got)
		}
	}
}

func TestAddedAndEditedTests(t *testing.T) {
	total := NewTest("tests/test_cart.py::test_total[usd]", "tests/test_cart.py", 41)
	badge := NewTest("src/cart.test.js › Cart › shows the badge", "src/cart.js", 3)
	evict := NewTest("example.com/m/store.TestEvict/old", "store/store_test.go", 90)
	const adds, edits, neither = "adds", "edits", ""
	for name, c := range map[string]struct {
		test  Test
		patch *Patch
		want  string
	}{
		"a function":             {total, one(total.file, "+def test_total(cart):", "+    check(cart)"), adds},
		"one with a longer name": {total, one(total.file, "+def test_totals(cart):", "+    check(cart)"), neither},
		"a namesake elsewhere":   {total, one("tests/test_tax.py", "+def test_total(cart):"), neither},
		"a new parameter":        {total, one(total.file, "-def test_total():", "+def test_total(cart):"), edits},
		"a new file":             {total, one(total.file, "@@ -0,0 +1 @@", "+from cases import *"), adds},
		"just above the error":   {total, one(total.file, "@@ -38 +38 @@", "-    wait(5)", "+    wait(1)"), edits},
		"the test before it":     {total, one(total.file, "@@ -35,2 +35,2 @@", "-    wait(5)", "+    wait(1)", " def test_total(cart):"), neither},
		"a case of it":           {total, one(total.file, "+@parametrize(all)", " def test_total(cart):"), edits},
		"a row of its table":     {evict, one(evict.file, `+{name: "old", size: 3},`), edits},
		"a title":                {badge, one("src/cart.test.js", "+  it('shows the badge', () => {"), adds},
		"under its hunk's head":  {evict, one(evict.file, "@@ -20 +20 @@ func TestEvict(t *testing.T) {", "-\tsize := 1", "+\tsize := 2"), edits},
		"under another's":        {evict, one(evict.file, "@@ -85 +85 @@ func TestPut(t *testing.T) {", "-\tsize := 1", "+\tsize := 2"), neither},
	} {
		t.Run(name, func(t *testing.T) {
			got := neither
			if c.patch.AddsTest(c.test) != nil {
				got = adds
			} else if c.patch.EditsTest(c.test) != nil {
				got = edits
			}
			expect.Equal(t, got, c.want)
		})
	}
}

func TestNamesThatAreOnlyAddedOrOnlyRemoved(t *testing.T) {
	p := one("fetch.sh", " open(size)", "-curl https://tools.example.com/a.zip $size", "+curl https://tols.example.com/a.zip", "+# retries")
	for name, want := range map[string]bool{"TOLS.example.com": true, "tools.example.com": true, "curl": false, "size": false, "retries": false} {
		if _, got := p.EditOf(name); got != want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestInputsOfAStep(t *testing.T) {
	commands := []string{"npm ci && ./scripts/check.sh --all"}
	expect.Equal(t, pathOf(code("scripts/check.sh").Script(commands)), "scripts/check.sh")
	expect.Equal(t, pathOf(code("web/scripts/check.sh").Script(commands)), "")
	expect.Equal(t, pathOf(code("web/package.json").Manifest(commands)), "web/package.json")
	expect.Equal(t, pathOf(code("Cargo.toml").Manifest(commands)), "")
	expect.Equal(t, pathOf(code(".github/workflows/docs.yml").Workflow(".github/workflows/ci.yml")), "")
	for path, want := range map[string]bool{"Cargo.toml": true, ".github/actions/a/action.yml": true, "hack/gen.py": true, "src/a.rs": false} {
		expect.Equal(t, code(path).MayEditInputs(commands), want)
	}
}

func TestSharedEdits(t *testing.T) {
	own, beside := code("a.py"), one("a.py", "-limit = 1", "+limit = 2")
	expect.Equal(t, []bool{own.SharesEdit(code("a.py")), own.SharesEdit(beside), own.SharesFile(beside)}, []bool{true, false, true})
	expect.Equal(t, []bool{own.SharesFile(code("b/a.py")), own.SharesEdit(Unknown())}, []bool{false, true})
}

func FuzzPatch(f *testing.F) {
	f.Add("tests/test_a.py", "@@ -1,2 +1,2 @@ def test_a():\n-a\n+b\n\n\\ No newline at end of file", "tests/test_a.py::test_a[1]", 1)
	f.Add("a/a_test.go", "@@ -0,0 +1 @@\n+func TestA(t *testing.T) {", "m/a.TestA/b", 2)
	f.Fuzz(func(t *testing.T, path, hunks, name string, line int) {
		p, test := New([]Diff{{Path: path, Hunks: hunks}}, false), NewTest(name, path, line)
		for _, file := range []*File{p.AddsTest(test), p.EditsTest(test), p.Subject(test), p.Origin(path), p.Script([]string{name})} {
			if file != nil && file != p.Files[0] {
				t.Errorf("%+v is not of the patch", file)
			}
		}
		p.Files[0].OldLine(line)
		test.IsNamedIn(hunks)
		if p.Files[0].Unread && !p.Files[0].EditsCode {
			t.Error("hunks that were not read are taken to edit nothing")
		}
	})
}
