package dotnetfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

func mustRead(t *testing.T, content string) *File {
	t.Helper()
	kind := KindOf("no name", []byte(content))
	file, err := Read(t.Context(), kind, strings.NewReader(content))
	if kind == Other || err != nil {
		t.Fatalf("kind %d: %v", kind, err)
	}
	return file
}

func inConsole(t *testing.T, text string) []classify.Finding {
	t.Helper()
	result, err := classify.Log(t.Context(), strings.NewReader(text), nil)
	if err != nil || len(result.Failures) == 0 {
		t.Fatalf("no failure in %q: %v", text, err)
	}
	return result.Failures
}

func identities(findings []classify.Finding) []string {
	return slices.Sorted(slices.Values(lists.Map(findings, func(f classify.Finding) string {
		return fmt.Sprintln(f.Signature, f.Category, f.Title, f.File, f.Line, f.Count)
	})))
}

func TestAnErrorIsTheSameAsInAConsole(t *testing.T) {
	port := fake.BuildError{Message: "The name '{0}' does not exist", Arguments: []string{"port"}, Code: "CS0103", File: `D:\a\1\s\Dial.cs`, Line: 12, Column: 9, Project: `D:\a\1\s\W.csproj`}
	again := port
	again.Line = 40
	for console, errors := range map[string][]fake.BuildError{
		"/mnt/vss/_work/1/s/Dial.cs(12,9): error CS0103: The name 'port' does not exist [/mnt/vss/_work/1/s/W.csproj::TargetFramework=net10.0]\n" +
			"/mnt/vss/_work/1/s/Dial.cs(40,9): error CS0103: The name 'port' does not exist [/mnt/vss/_work/1/s/W.csproj]": {port, again, port},
		"/s/W.csproj : error NU1102: Unable to find package Dial\n/s/W.csproj : error NU1102:   - Found 2 version(s) in local": {
			{Message: "Unable to find package Dial\r\n  - Found 2 version(s) in local", Code: "NU1102", File: "/s/W.csproj", Project: "/s/W.csproj"}},
		"/s/Z.targets(5,5): error MSB4018: The \"Zip\" task failed unexpectedly.\n/s/Z.targets(5,5): error MSB4018: System.IO.IOException: locked": {
			{Message: "The \"Zip\" task failed unexpectedly.\nSystem.IO.IOException: locked\n   at Zip.Execute()", Code: "MSB4018", File: "/s/Z.targets", Line: 5, Column: 5, Project: "/s/W.csproj"}},
		"/s/W.csproj : error NU1301: Unable to load the service index": {{Message: "Unable to load the service index", Code: "NU1301", File: "/s/W.csproj"}},
		"MSBUILD : error MSB1009: Project file does not exist.":        {{Message: "Project file does not exist.", Code: "MSB1009"}},
		"/s/Pack.targets(30): error : No licence [/s/W.csproj]\n/s/W.csproj(3,1): error MSB3073: The command \"pack\" exited with code 1.": {
			{Message: "No licence", File: "/s/Pack.targets", Line: 30, Project: "/s/W.csproj"},
			{Message: `The command "pack" exited with code 1.`, Code: "MSB3073", File: "/s/W.csproj", Line: 3, Column: 1}},
	} {
		got, want := mustRead(t, fake.FailedBuild(errors...)).Failures, inConsole(t, console+"\n\nBuild FAILED.\n")
		if !slices.Equal(identities(got), identities(want)) {
			t.Errorf("the binlog has %q, and the console %q", identities(got), identities(want))
		}
		if place := got[0].Evidence[len(got[0].Evidence)-1]; !strings.HasSuffix(place, "target CoreCompile, task Csc") {
			t.Errorf("the evidence ends in %q", place)
		}
	}
}

func TestNoErrorIsLostForWantOfARule(t *testing.T) {
	for _, e := range []fake.BuildError{
		{Message: "Use the pool", Code: "my-rule/7", File: "a.cs", Line: 3},
		{Message: `The command "pack" exited with code 139.`, Code: "MSB3073", File: "W.csproj"},
	} {
		got := mustRead(t, fake.FailedBuild(e)).Failures
		if len(got) != 1 || !strings.Contains(got[0].Title, e.Message) || got[0].Category != classify.BuildFailure {
			t.Errorf("%+v", got)
		}
	}
	if got := mustRead(t, fake.FailedBuild()).Failures; len(got) != 1 || !got[0].Unnamed {
		t.Errorf("a failed build with no error: %+v", got)
	}
}

func TestOnlyErrorsAreShownAndTheyAreMasked(t *testing.T) {
	token := "ghp_" + strings.Repeat("a", 30)
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n", 2) + "-----END PRIVATE KEY-----"
	file := mustRead(t, fake.FailedBuild(
		fake.BuildError{Message: "\x1b[31mPush with {0}{1} failed", Arguments: []string{token[:9], token[9:]}, Code: "W1", File: token + ".cs", Project: token},
		fake.BuildError{Message: "Bad key " + key, Code: "odd code"}))
	all := fmt.Sprint(file, file.Result(0))
	for _, secret := range []string{"aaaaaaaa", "MIIEvQ", "only-in-the-environment", "\x1b"} {
		if strings.Contains(all, secret) || !strings.Contains(all, "Push with *** failed") {
			t.Errorf("%q is in %s", secret, all)
		}
	}
}

func TestTheLinesFitTheBudget(t *testing.T) {
	var errors []fake.BuildError
	for i := range 30 {
		errors = append(errors, fake.BuildError{Message: fmt.Sprint("No member", i), Code: "CS1", File: "a.cs", Line: 1})
	}
	file := mustRead(t, fake.FailedBuild(errors...))
	for _, budget := range []int{1, 10, 200} {
		r, size := file.Result(budget), 0
		for _, l := range r.Lines {
			size += len(l.Line) + 1
		}
		if size > budget || size < budget/2 || len(r.Findings) != 20 || r.OmittedFindings != 10 {
			t.Errorf("%d bytes for %d, with %d findings", size, budget, len(r.Findings))
		}
	}
}

func TestCrashesAreEqualOnlyIfTheyAreTheSame(t *testing.T) {
	const invalid, overflow, segv = "System.InvalidOperationException", "System.StackOverflowException", "0x20000000"
	thrown := func(exception string, frames ...string) fake.Crash {
		return fake.Crash{Exception: exception, Frames: frames}
	}
	struck := func(frames ...string) fake.Crash { return fake.Crash{Type: segv, Frames: frames} }
	library := []string{"System.Linq.Enumerable.First()", "System.Linq.Enumerable.TryGetFirst()", "System.Lazy.Create()"}
	crashes := []struct {
		title string
		forms []fake.Crash
	}{
		{invalid + " in Pool.Rent1", []fake.Crash{thrown(invalid, "Pool.Rent1()", "Main()"), thrown(invalid, "libcoreclr.dylib!IL_Throw", "System.Runtime.EH.RhThrowEx()", "Pool.Rent1()", "Main()")}},
		{invalid + " in Pool.Rent2", []fake.Crash{thrown(invalid, "Pool.Rent2()", "Main()")}},
		{invalid + " in Pool.Rent2", []fake.Crash{thrown(invalid, "Pool.Rent2(Int32)", "Main()")}},
		{"System.IO.IOException in Pool.Rent1", []fake.Crash{thrown("System.IO.IOException", "Pool.Rent1()", "Main()")}},
		{invalid + " in Pool+<Fill>d__.MoveNext", []fake.Crash{thrown(invalid, "Pool+<Fill>d__3[[T, W, Version=1.0]].MoveNext()"), thrown(invalid, "Pool+<Fill>d__14[[T, W, Version=2.0]].MoveNext()")}},
		{invalid + " in System.Linq.Enumerable.First", []fake.Crash{thrown(invalid, append(slices.Clone(library), "A.Run()")...)}},
		{invalid + " in System.Linq.Enumerable.First", []fake.Crash{thrown(invalid, append(slices.Clone(library), "B.Run()")...)}},
		{overflow + " in Tree.A", []fake.Crash{
			thrown(overflow, "Tree.A()", "*Tree.B()|Tree.A()", "Main()"), thrown(overflow, "Log.Write()", "*Tree.A()|Tree.B()", "Main()"),
			thrown(overflow, slices.Repeat([]string{"Tree.B()", "Tree.A()"}, 400)...)}},
		{overflow + " in Tree.A", []fake.Crash{thrown(overflow, "*Tree.A()", "Main()")}},
		{"SIGSEGV in Zip.Read", []fake.Crash{struck("libc.so.6!__memcpy_avx", "libz.so.1!inflate", "Zip.Read()"), struck("libsystem_platform.dylib!memmove", "libz.1.dylib!inflate", "Zip.Read()")}},
		{"SIGSEGV in Zip.Read", []fake.Crash{struck("libz.so.1!crc32", "Zip.Read()")}},
		{"SIGSEGV in Zip.Read", []fake.Crash{struck("libclrjit.so!", "Zip.Read()")}},
		{"SIGSEGV in Zip.Read", []fake.Crash{struck("Zip.Read()")}},
		{"SIGABRT in Zip.Read", []fake.Crash{{Type: "0x30000000", Frames: []string{"Zip.Read()"}}}},
		{"SIGSEGV in gc_heap::mark", []fake.Crash{struck("libcoreclr.dylib!PROCCreateCrashDump", "libcoreclr.dylib!gc_heap::mark")}},
		{"SIGSEGV in Widget.Tests.dll", []fake.Crash{struck()}},
		{"Assertion failed in Pool.Rent", []fake.Crash{thrown("System.ExecutionEngineException", "System.Environment.FailFast()", "System.Diagnostics.Debug.Fail()", "Pool.Rent()")}},
		{"System.ExecutionEngineException in Pool.Rent", []fake.Crash{thrown("System.ExecutionEngineException", "System.Environment.FailFast()", "Pool.Rent()")}},
	}
	owners := map[string]int{}
	for i, c := range crashes {
		for _, form := range c.forms {
			for _, form.Base = range []int{0x7f000000, 0x55550000} {
				f := mustRead(t, form.Report()).Failures[0]
				if owner, seen := owners[f.Signature]; f.Title != c.title || seen && owner != i {
					t.Errorf("crash %d is %q, with the signature of crash %d", i, f.Title, owner)
				}
				owners[f.Signature] = i
			}
		}
	}
	if len(owners) != len(crashes) {
		t.Errorf("%d crashes have %d signatures: %v", len(crashes), len(owners), owners)
	}
}

func TestAConsoleTellsOnlyItsOwnCrash(t *testing.T) {
	const invalid, rethrow = "System.InvalidOperationException", "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw()"
	logged := inConsole(t, "Unhandled exception. "+invalid+": closed\n   at A.Pool.Slot.Rent[T](T n)\n   at A.Main(String[] a)\n")[0]
	for i, c := range []struct {
		fake.Crash
		want bool
	}{
		{fake.Crash{Exception: invalid, Frames: []string{"A.Pool+Slot.Rent[[System.__Canon, System.Private.CoreLib]](System.__Canon)", "A.Main()"}}, true},
		{fake.Crash{Exception: invalid, Frames: []string{rethrow, "A.Main(System.String[])"}}, true},
		{fake.Crash{Exception: invalid, Frames: []string{"A.Main(System.String[])"}}, false},
		{fake.Crash{Exception: "System.IO.IOException", Frames: []string{"A.Pool+Slot.Rent()"}}, false},
		{fake.Crash{Type: "0x20000000", Frames: []string{"A.Pool+Slot.Rent()"}}, false},
	} {
		if mustRead(t, c.Report()).Throw.IsToldBy(logged) != c.want {
			t.Errorf("crash %d: want %v", i, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	b := fake.NewBinlog(26, 18)
	b.Error(fake.BuildError{Message: "one\ntwo", Code: "CS1", File: "a.cs", Line: 1, Project: "a.csproj"})
	f.Add(b.String())
	f.Add(fake.Crash{Exception: "System.StackOverflowException", Frames: []string{"a!b", "*A()|B()"}}.Report())
	f.Fuzz(func(t *testing.T, content string) {
		file, _ := Read(t.Context(), KindOf("a.binlog", []byte(content)), strings.NewReader(content))
		for _, finding := range file.Result(0).Findings {
			text := finding.Title + strings.Join(finding.Evidence, "")
			if len(finding.Signature) != 10 || strings.ContainsAny(text, "\x00\x1b\r\n") || len(finding.Evidence) > maxEvidenceLines || logtext.Cut(finding.Title, 200) != finding.Title {
				t.Errorf("%+v", finding)
			}
		}
	})
}
