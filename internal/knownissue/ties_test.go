package knownissue

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
)

// Each prints the failure of the test NAME in the file, class or package PLACE, with a message that many tests have.
var stockFailures = map[string]string{
	"go":    "--- FAIL: TestNAME (0.02s)\n    PLACE_test.go:41: rpc error: code = DeadlineExceeded desc = context deadline exceeded\nFAIL\nFAIL\tacme.test/PLACE\t0.1s",
	"go -v": "=== RUN   TestNAME\n    PLACE_test.go:41: rpc error: code = DeadlineExceeded desc = context deadline exceeded\n--- FAIL: TestNAME (0.02s)\nFAIL\nFAIL\tacme.test/PLACE\t0.1s",
	"testify": "--- FAIL: TestNAME (0.02s)\n    PLACE_test.go:41: \n        \tError Trace:\t/x/PLACE_test.go:41\n        \tError:      \tCondition never satisfied\n" +
		"        \tTest:       \tTestNAME\nFAIL\nFAIL\tacme.test/PLACE\t0.1s",
	"go panic": "--- FAIL: TestNAME (0.00s)\npanic: runtime error: invalid memory address or nil pointer dereference [recovered, repanicked]\n\ngoroutine 9 [running]:\n" +
		"acme.test/PLACE.TestNAME(0xc000003a40?)\n\t/x/PLACE/a_test.go:41 +0x2\nFAIL\tacme.test/PLACE\t0.020s",
	"pytest": "=== FAILURES ===\n________ test_NAME ________\n\n    def test_NAME():\n>       check()\nE       AttributeError: 'NoneType' object has no attribute 'get'\n\n" +
		"PLACE/test_a.py:41: AttributeError\n=== short test summary info ===\nSKIPPED [1] PLACE/test_a.py:9: slow\nFAILED PLACE/test_a.py::test_NAME - AttributeError\n=== 1 failed in 1.20s ===",
	"unittest": "======================================================================\nERROR: test_NAME (PLACE.Cart.test_NAME)\n" +
		"----------------------------------------------------------------------\nTraceback (most recent call last):\n" +
		"  File \"/x/PLACE.py\", line 9, in test_NAME\n    check()\nZeroDivisionError: division by zero\n",
	"jest": "FAIL PLACE/a.test.js\n  ● cart › NAME\n\n    TypeError: Cannot read properties of undefined (reading 'length')\n\n      at Object.<anonymous> (PLACE/a.test.js:41:21)\n",
	"vitest": "\x1b[41m FAIL \x1b[49m PLACE/a.test.js\x1b[2m > \x1b[22mcart\x1b[2m > \x1b[22mNAME\nTypeError: Cannot read properties of undefined (reading 'length')\n" +
		" ❯ PLACE/a.test.js:8:16\n",
	"mocha":  "  1 failing\n\n  1) cart\n       NAME:\n     TypeError: Cannot read properties of undefined (reading 'length')\n      at Context.<anonymous> (PLACE/a.js:5:30)\n",
	"cargo":  "---- tests::NAME stdout ----\n\nthread 'tests::NAME' (26210) panicked at PLACE/src/lib.rs:14:9:\nattempt to subtract with overflow\n",
	"maven":  "[ERROR] acme.PLACE.NAME -- Time elapsed: 0.011 s <<< ERROR!\njava.util.NoSuchElementException: No value present\n\tat acme.PLACE.NAME(PLACE.java:41)\n",
	"gradle": "PLACE > NAME() FAILED\n    java.lang.IllegalStateException: Recursive update\n",
	"dotnet": "  Failed Acme.PLACE.NAME [12 ms]\n  Error Message:\n   System.InvalidOperationException : Collection was modified; enumeration operation may not execute.\n" +
		"  Stack Trace:\n     at Acme.PLACE.NAME() in /_/PLACE.cs:line 41\n",
	"xunit": "    Acme.PLACE.NAME [FAIL]\n      System.InvalidOperationException : Sequence contains no elements\n      Stack Trace:\n        /_/PLACE.cs(41,0): at Acme.PLACE.NAME()\n",
	"xunit theory": "    Acme.PLACE.Adds(item: \"NAME\") [FAIL]\n      System.InvalidOperationException : Collection was modified; enumeration operation may not execute.\n" +
		"      Stack Trace:\n           at Acme.PLACE.Adds(String item)\n",
}

func failing(format, name, place string) string {
	return strings.NewReplacer("NAME", name, "PLACE", place).Replace(format)
}

func TestARuleExcusesNoOtherTestWithTheSameMessage(t *testing.T) {
	for runner, format := range stockFailures {
		t.Run(runner, func(t *testing.T) {
			own := failing(format, "Adds", "cart")
			rule := expect.Must(WithoutPassing(t.Context(), stamped(own), sampleOf(own).Candidates()))[0]
			expect.Equal(t, rule.Tie > ByFile, true)
			expect.Equal(t, explains(rule, strings.NewReplacer("41", "57", "0.02s", "3.10s", "12 ms", "1 s").Replace(own)), true)
			others := [][2]string{{"Pays", "cart"}, {"AddsTax", "cart"}, {"ReAdds", "cart"}, {"Adds", "user"}, {"Adds", "bigcart"}}
			if slices.Contains([]string{"jest", "vitest", "mocha"}, runner) {
				others = append(others, [2]string{"Adds tax", "cart"}, [2]string{"never Adds", "cart"}, [2]string{"Adds", "old/cart"})
			}
			for _, other := range others {
				if explains(rule, failing(format, other[0], other[1])) {
					t.Errorf("%q excuses %s", rule.Texts, other)
				}
			}
		})
	}
}

func excused(rule Rule, output string) (tests []string) {
	for _, f := range failuresOf(output, expect.Must(rule.Compile("r"))) {
		if len(f.Known) > 0 && !f.Known[0].Elsewhere {
			tests = append(tests, f.Test)
		}
	}
	return tests
}

func TestARuleIsNotMetByTwoTestsTogether(t *testing.T) {
	for _, runner := range []string{"go", "go -v", "jest", "dotnet"} {
		own, other := failing(stockFailures[runner], "Adds", "cart"), failing(stockFailures[runner], "Pays", "cart")
		sample := sampleOf(own)
		rule := sample.Candidates()[0]
		otherwise := strings.NewReplacer("deadline", "quota", "length", "size", "modified", "emptied").Replace(own)
		expect.Equal(t, len(excused(rule, otherwise+"\n"+other))+len(excused(rule, other+"\n"+otherwise)), 0)
		expect.Equal(t, excused(rule, other+"\n"+own), []string{sample.Finding.Test})
	}
}

func TestANameIsNotFoundWhereItsTestPassed(t *testing.T) {
	for failed, passed := range map[string]string{
		"    Acme.Adds [FAIL]": "    Acme.Adds [PASS]", "not ok 3 - Adds": "ok 3 - Adds", "  FAIL [ 0.01s] (3/9) acme Adds": "  PASS [ 0.01s] (3/9) acme Adds",
		"Adds  Time elapsed: 0.1 s  <<< ERROR!": "Adds  Time elapsed: 0.1 s",
	} {
		rule := Rule{IsPattern: true, Texts: []string{nameElements([]shownLine{{0, failed, failed}}, "Acme.Adds", 1)[0].pattern}}
		rules := classify.NewKnownRules([]*classify.KnownRule{expect.Must(rule.Compile("r"))})
		expect.Equal(t, fmt.Sprint(rule.Texts, len(rules.Match(failed)), len(rules.Match(passed))), fmt.Sprint(rule.Texts, 1, 0))
	}
}

func TestARuleNamesEachOfAFewTests(t *testing.T) {
	for _, runner := range []string{"go", "pytest", "jest", "dotnet"} {
		output := func(name string) string { return failing(stockFailures[runner], name, "cart") }
		s := sampleOf(output("Adds"))
		s.Peers = []Sample{sampleOf(output("Pays"))}
		rule := s.Candidates()[0]
		expect.Equal(t, []bool{explains(rule, output("Adds")), explains(rule, output("Pays")), explains(rule, output("Ships"))}, []bool{true, true, false})
		s.IsWide = true
		expect.Equal(t, s.Candidates()[0].Tie, Untied)
	}
}

func TestARuleFromAReportMatchesItsStack(t *testing.T) {
	const message = "java.lang.IllegalStateException: Recursive update"
	stack := func(test string) string { return message + "\n\tat " + test + "(Cart.java:41)" }
	rule := Sample{Finding: classify.Test("acme.Cart.adds", message, stack("acme.Cart.adds"))}.Candidates()[0]
	rules := classify.NewKnownRules([]*classify.KnownRule{expect.Must(rule.Compile("r"))})
	expect.Equal(t, []int{len(rules.Match(message, stack("acme.Cart.adds"))), len(rules.Match(message, stack("acme.Cart.addsTax")))}, []int{1, 0})
}
