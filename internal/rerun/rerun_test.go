package rerun

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/internal/property"
)

func commandFor(runner, target string, tests ...string) string {
	var failures []*classify.Finding
	for _, test := range tests {
		failures = append(failures, &classify.Finding{Runner: runner, Target: target, Test: test})
	}
	return Command(failures)
}

func TestCommand(t *testing.T) {
	const maven = " -Dsurefire.failIfNoSpecifiedTests=false"
	for _, c := range []struct{ runner, target, tests, want string }{
		{"go", "", "example.com/a.v2.TestÉ/x.TestB", `go test -count=1 -run '^TestÉ$/^x\.TestB$' example.com/a.v2`},
		{"go", "", "m/a.TestA\nm/b.TestB", `(s=0; go test -count=1 -run '^TestA$' m/a || s=1; go test -count=1 -run '^TestB$' m/b || s=1; exit $s)`},
		{"gotestsum", "", "internal/dial.TestA", `go test -count=1 -run '^TestA$' ./internal/dial`},
		{"gotestsum", "", "TestA/b.TestC", `go test -count=1 -run '^TestA$/^b\.TestC$' .`},
		{"pytest", "", `tests\test_a.py::T::test_b[x\y]`, `pytest 'tests/test_a.py::T::test_b[x\y]'`},
		{"pytest", "", "tests/test_a.py", `pytest tests/test_a.py`},
		{"jest", "", "[-web] › a.test.js › b", `npx jest --runTestsByPath a.test.js --selectProjects=-web -t '^b$'`},
		{"jest", "", "a.test.js › b\na.test.js", `npx jest --runTestsByPath a.test.js`},
		{"vitest", "", "|web| a.test.ts > b", `npx vitest run a.test.ts --exclude '**/?*{,/}a.test.ts' --project=web -t '^b$'`},
		{"cargo", "-p my-dial --lib", "my_dial::a::b\nmy_dial::c", `cargo test -p my-dial --lib -- --exact a::b c`},
		{"nextest", "dial", "dial::a::b", `cargo test -p dial --lib -- --exact a::b`},
		{"nextest", "dial::e2e", "dial::e2e::b", `cargo test -p dial --test e2e -- --exact b`},
		{"nextest", "dial::bin/tool", "dial::bin/tool::b", `cargo test -p dial --bin tool -- --exact b`},
		{"maven", "", "w.ATest.b\nw.ATest$In.c(String)[1]\nw.BTest", `mvn test '-Dtest=w.ATest#b,w.ATest$In#c,w.BTest'` + maven},
		{"maven", "", "w.ATest.b[2]\nw.ATest.c[0: a,*]", `mvn test '-Dtest=w.ATest#b+b[2],w.ATest#c+c[*]'` + maven},
		{"gradle", ":app:test", "ATest.b()\nATest.In > it works()", `./gradlew :app:test --tests ATest.b --tests 'ATest$In.it works'`},
		{"gradle", "", "w.ATest.b(int) > [1] *\nw.ATest.[3] > c[3]", `./gradlew test --tests w.ATest.b --tests 'w.ATest.c[3]'`},
		{"dotnet", "", "W.A+In.B\nW.A.C", `dotnet test --filter 'FullyQualifiedName=W.A+In.B|FullyQualifiedName=W.A.C'`},
		{"dotnet", "", "W.A.B(s: \"|x\")\nW.A.B<Int32>(n: 1)\nW.A.B (2)", `dotnet test --filter 'FullyQualifiedName=W.A.B|FullyQualifiedName~W.A.B\('`},
		{"dotnet", "", "W.A(a=1).B", `dotnet test --filter 'FullyQualifiedName=W.A\(a\=1\).B'`},
		{"ctest", "-S", "a", `ctest --test-dir ./-S --output-on-failure --no-tests=error -R '^a$'`},
		{"ctest", "/opt/build", "a", `ctest --output-on-failure --no-tests=error -R '^a$'`},
	} {
		if got := commandFor(c.runner, c.target, strings.Split(c.tests, "\n")...); got != c.want {
			t.Errorf("%s %q:\n got %s\nwant %s", c.runner, c.tests, got, c.want)
		}
	}
}

func TestNoCommandWhenUnsure(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "W.A.B"}, {"rspec", "", "a"}, {"ctest", "", ""},
		{"ctest", "", "cut…"}, {"ctest", "", "key ***"}, {"ctest", "", "a\nb"}, {"ctest", "", "a\tb"}, {"ctest", "", "a␛b"}, {"ctest", "", "a\xffb"},
		{"ctest", "", "a\u200bb"}, {"ctest", "", strings.Repeat("a", maxBytes)}, {"pytest", "", "a.py::b[##vso[x]]"},
		{"go", "", "TestA"}, {"go", "", "-exec=x.TestA"}, {"go", "", "all.TestA"}, {"go", "", "m/....TestA"}, {"go", "", "../m.TestA"},
		{"go", "", "m.BenchmarkA"}, {"go", "", "m.TestMain"}, {"go", "", "m@v1.TestA"}, {"gotestsum", "", "../m.TestA"},
		{"pytest", "", "test_b"}, {"pytest", "", "/etc/a.py::b"}, {"pytest", "", "../a.py::b"}, {"pytest", "", "[a]/a.py::b"},
		{"jest", "", "dial › retries"}, {"jest", "", "../a.test.js › b"}, {"vitest", "", "|*| a.test.ts > b"},
		{"cargo", "", "dial::a"}, {"cargo", "--config x", "dial::a"}, {"cargo", "--lib", "dial::--help"}, {"nextest", "-Z", "-Z::a"},
		{"maven", "", "retries"}, {"maven", "", "w.A.b,*"}, {"maven", "", "w.A.initializationError"},
		{"gradle", "", "A.a display name"}, {"gradle", "", "A.a*()"}, {"gradle", "--init-script", "A.b()"}, {"gradle", ":connectedDebugAndroidTest", "A.b"},
		{"dotnet", "", "Retries"}, {"dotnet", "", "W.A.B|C"}, {"dotnet", "", "a display name"}, {"dotnet", "", "W.Tests.WorkItemExecution"},
		{"dotnet", "", `W.A("x").B`}, {"dotnet", "", `W.A("x").B(1)`},
	} {
		if got := commandFor(c[0], c[1], c[2]); got != "" {
			t.Errorf("%q: got %s", c, got)
		}
	}
	if got := commandFor("ctest", "", "a", "cut…"); got != "" {
		t.Errorf("a command for only some of the tests: %s", got)
	}
}

func TestOneListingWithARunnerIsEnough(t *testing.T) {
	if got := Command([]*classify.Finding{{Test: "a.py::b"}, {Test: "a.py::b", Runner: "pytest"}}); got != "pytest a.py::b" {
		t.Errorf("got %q", got)
	}
}

func TestFailedJobs(t *testing.T) {
	for _, c := range [][3]string{
		{"https://github.com", "acme/widget", "gh run rerun 7 --failed -R acme/widget"},
		{"https://git.example.com", "acme/widget", "gh run rerun 7 --failed -R git.example.com/acme/widget"},
		{"https://github.com", "-acme/widget", ""},
	} {
		if got := FailedJobs(c[0], c[1], 7); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

var awkwardText = rapid.StringOfN(rapid.RuneFrom([]rune("ab -@'\"\\$`()[]{}*?+.^|&;<>!#~=%,/:é›")), 1, 12, -1)

func TestShellsReadEachWordBack(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			program, words := needs.Program(t, shell), []string{""}
			for seed := range 2000 {
				words = append(words, awkwardText.Example(seed))
			}
			cmd := exec.CommandContext(t.Context(), program, "-c", `printf '%s\n' `+join(words))
			cmd.Dir = t.TempDir()
			cmd.Env = append(cmd.Environ(), "HOME="+cmd.Dir, "LC_ALL=C.UTF-8")
			if out, err := cmd.Output(); err != nil || string(out) != strings.Join(words, "\n")+"\n" {
				t.Errorf("the words came back changed: %v", err)
			}
		})
	}
}

func TestPatternsMatchOnlyTheirNames(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(awkwardText, 1, 3).Draw(t, "names")
		words, _ := shellquote.Split(commandFor("ctest", "", names...))
		if len(words) == 0 {
			t.Skip("a name looks masked")
		}
		pattern := regexp.MustCompile(words[len(words)-1])
		for _, name := range append([]string{awkwardText.Draw(t, "other"), names[0] + "a", "a" + names[0]}, names...) {
			if pattern.MatchString(name) != slices.Contains(names, name) {
				t.Fatalf("%s is wrong about %q", pattern, name)
			}
		}
	})
}

var ownOption = regexp.MustCompile(`^(?:-count=1|-run|--runTestsByPath|--exclude|-t|-p|--(?:lib|bin|test|example|bench|exact|tests|filter|test-dir|output-on-failure)?|` +
	`--no-tests=error|-R|-Dsurefire.failIfNoSpecifiedTests=false|(?:-Dtest|--project|--selectProjects)=.*)$`)

func FuzzNoNameBecomesAnOption(f *testing.F) {
	for _, shape := range []string{"%s", "%s.TestA", "m.TestA/%s", "%s.py::a", "a.py::b[%s]", "%s.js › a", "a.js › %s", "a.js > %s", "a::%s", "w.A.%s", "A.%s()"} {
		for _, text := range []string{"-x", "@x", "a' -x '", "$(x) -x", `\`} {
			f.Add(fmt.Sprintf(shape, text), "--lib")
			f.Add(fmt.Sprintf(shape, "a"), text)
		}
	}
	f.Fuzz(func(t *testing.T, test, target string) {
		for runner := range runners {
			command := commandFor(runner, target, test)
			words, err := shellquote.Split(command)
			if err != nil || join(words) != command {
				t.Fatalf("%s is not a list of quoted words: %v", command, err)
			}
			for _, word := range words {
				if strings.HasPrefix(word, "@") || strings.HasPrefix(word, "-") && !ownOption.MatchString(word) {
					t.Fatalf("%s has the option %s", command, word)
				}
			}
		}
	})
}
