package rerun_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/maestro"
)

// These tests have a real runner fail, diagnose its output, and give each cause's command to a shell.

// A test of a project adds its number to the file $RAN, and then fails with its error, if it has one.
type test struct {
	File, Group, Name string
	Error             string
	ID                int
}

var awkwardNames = []string{
	`-v it's "quoted" > é; #! back\slash\`, "[a-c] (x) {2} $(touch pwned) `touch pwned`", "@a.c|b*+?^$",
}

// awkwardTests fail apart, but for two in different groups. Beside each are tests that a looser command would run too.
func awkwardTests(file, otherFile string) (tests []test) {
	add := func(file, group, name, message string) {
		tests = append(tests, test{file, group, name, message, len(tests)})
	}
	for i, name := range awkwardNames {
		add(file, "One", name, "broken "+strings.Repeat(string(rune('p'+i)), 3))
		add(file, "One", name+"x", "")
		add(file, "One", "x"+name, "")
		add(file, "OneMore", name, "")
		add(otherFile, "One", name, "")
	}
	add(file, "One", "@abc", "")
	for _, pair := range [][3]string{{"One", "left", "shared"}, {"One", "right", ""}, {"OneMore", "left", ""}, {"OneMore", "right", "shared"}} {
		add(file, pair[0], pair[1], pair[2])
	}
	return tests
}

type project struct {
	*testing.T
	dir   string
	tests []test
}

// newProject puts the checkout where GitHub Actions does, so that paths in the output are known to be in it.
func newProject(t *testing.T, tests []test, programs ...string) project {
	t.Helper()
	if testing.Short() {
		t.Skip("runs other programs many times")
	}
	for _, program := range append(programs, "sh") {
		needs.Program(t, program)
	}
	t.Parallel()
	return project{t, filepath.Join(t.TempDir(), "work", "widget", "widget"), tests}
}

func (p project) write(file, text string) {
	p.Helper()
	file = filepath.Join(p.dir, file)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
		p.Fatal(err)
	}
}

// writeTests writes each file from the JSON of its tests.
func (p project) writeTests(source func(testsJSON string) string) {
	byFile := map[string][]test{}
	for _, test := range p.tests {
		byFile[test.File] = append(byFile[test.File], test)
	}
	for file, tests := range byFile {
		text, _ := json.Marshal(tests)
		p.write(file, source(string(text)))
	}
}

// sh returns the numbers of the tests that a command ran.
func (p project) sh(command string) (ran []string, output string, err error) {
	record := filepath.Join(p.TempDir(), "ran")
	cmd := exec.CommandContext(p.Context(), "sh", "-c", command)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "RAN="+record, "npm_config_offline=true", "NO_COLOR=1", "GITHUB_ACTIONS=", "GOFLAGS=", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	lines, _ := os.ReadFile(record) // there is none if nothing ran
	return slices.Sorted(slices.Values(strings.Fields(string(lines)))), string(out), err
}

// check runs all the tests with a command that writes these files. Each file must give
// commands that run exactly the tests with one error, and one for every error.
func (p project) check(command string, files ...string) {
	if ran, output, _ := p.sh(command); len(ran) < len(p.tests) {
		log, _ := os.ReadFile(filepath.Join(p.dir, files[0]))
		p.Fatalf("%s ran %d of %d tests:\n%s%s", command, len(ran), len(p.tests), output, log)
	}
	byError := map[string][]string{}
	for _, test := range p.tests {
		if test.Error != "" {
			byError[test.Error] = append(byError[test.Error], fmt.Sprint(test.ID))
		}
	}
	tried := map[string][]string{}
	for _, file := range files {
		causes := p.diagnose(file)
		if len(causes) != len(byError) {
			p.Errorf("%s: %d causes, want %d", file, len(causes), len(byError))
		}
		for message, want := range byError {
			at := slices.IndexFunc(causes, func(c diagnose.Cause) bool { return strings.Contains(strings.Join(c.Evidence, "\n"), message) })
			if at < 0 || causes[at].Rerun == "" {
				p.Errorf("%s: no command for %q", file, message)
				continue
			}
			rerun := causes[at].Rerun
			if tried[rerun] == nil {
				ran, output, err := p.sh(rerun)
				if tried[rerun] = ran; err == nil || len(ran) == 0 {
					p.Errorf("%s: %s did not fail a test:\n%s", file, rerun, output)
				}
			}
			if slices.Sort(want); !slices.Equal(tried[rerun], want) {
				p.Errorf("%s: %s ran the tests %v, want %v", file, rerun, tried[rerun], want)
			}
		}
	}
	if _, err := os.Stat(filepath.Join(p.dir, "pwned")); err == nil {
		p.Error("a test's name was run as a command")
	}
}

func (p project) diagnose(file string) []diagnose.Cause {
	p.Helper()
	const nowhere = "http://127.0.0.1:9"
	var opts diagnose.Options
	var errs [4]error
	opts.Helix, errs[0] = helix.New(&helix.Options{BaseURL: nowhere})
	opts.AzDO, errs[1] = azdo.New(&azdo.Options{BaseURL: nowhere})
	opts.GitHub, errs[2] = ghactions.New(&ghactions.Options{BaseURL: nowhere})
	opts.Maestro, errs[3] = maestro.New(&maestro.Options{BaseURL: nowhere})
	client, err := diagnose.New(&opts)
	if err := errors.Join(append(errs[:], err)...); err != nil {
		p.Fatal(err)
	}
	d, err := client.DiagnosePath(p.Context(), filepath.Join(p.dir, file), &diagnose.DiagnoseOptions{Budget: 60_000})
	if err != nil {
		p.Fatal(err)
	}
	return d.Causes
}

func TestRealGo(t *testing.T) {
	tests := awkwardTests("dial/dial_test.go", "dial/dial/dial_test.go")
	tests = append(tests, test{"dial/dial_test.go", "One", "a/b//c", "broken with slashes", len(tests)})
	p := newProject(t, tests, "go")
	p.write("go.mod", "module example.com/widget\n\ngo 1.22\n")
	p.writeTests(func(tests string) string {
		return fmt.Sprintf(`package dial

import ("encoding/json"; "fmt"; "os"; "testing")

func TestOne(t *testing.T) { run(t, "One") }
func TestOneMore(t *testing.T) { run(t, "OneMore") }

func run(t *testing.T, group string) {
	var tests []struct{ Group, Name, Error string; ID int }
	json.Unmarshal([]byte(%q), &tests)
	for _, test := range tests {
		if test.Group != group { continue }
		t.Run(test.Name, func(t *testing.T) {
			f, _ := os.OpenFile(os.Getenv("RAN"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
			fmt.Fprintln(f, test.ID)
			if test.Error != "" { t.Error(test.Error) }
		})
	}
}
`, tests)
	})
	p.check("go test ./... >plain.log; go test -v ./... >verbose.log; go test -json ./... >report.json", "plain.log", "verbose.log", "report.json")
}

func TestRealPytest(t *testing.T) {
	tests := awkwardTests("tests/test_dial.py", "tests/test_dial_more.py")
	for _, file := range []string{"-p/test_dash.py", "@list/test_at.py"} {
		tests = append(tests, test{file, "One", "x", "broken in " + file[1:2], len(tests)})
	}
	p := newProject(t, tests, "pytest")
	p.writeTests(func(tests string) string {
		return fmt.Sprintf(`import json, os, pytest

def cases(group):
    return pytest.mark.parametrize("case", [pytest.param(c, id=c["Name"]) for c in json.loads(%q) if c["Group"] == group])

def run(case):
    with open(os.environ["RAN"], "a") as ran:
        print(case["ID"], file=ran)
    if case["Error"]:
        raise ValueError(case["Error"])

@cases("One")
def test_one(case):
    run(case)

class TestMore:
    @cases("OneMore")
    def test_one(self, case):
        run(case)
`, tests)
	})
	p.check("pytest --junitxml=report.xml >plain.log; pytest -v >verbose.log", "plain.log", "verbose.log", "report.xml")
}

func javaScriptProject(t *testing.T, header string) project {
	modules, _ := filepath.Abs(filepath.Join("testdata", "js", "node_modules"))
	if _, err := os.Stat(modules); err != nil {
		needs.Missing(t, "Jest and Vitest are not installed: run npm ci --prefix internal/rerun/testdata/js")
	}
	tests := awkwardTests("src/[id]/a+b.test.js", "other/src/[id]/a+b.test.js")
	tests = append(tests, test{"-u.test.js", "One", "x", "broken after a dash", len(tests)})
	p := newProject(t, tests, "npx")
	p.write("package.json", `{"name": "widget"}`)
	if err := os.Symlink(modules, filepath.Join(p.dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	p.writeTests(func(tests string) string {
		return header + `
for (const c of ` + tests + `) {
  describe(c.Group, () => test(c.Name, () => {
    fs.appendFileSync(process.env.RAN, c.ID + "\n");
    if (c.Error) throw new Error(c.Error);
  }));
}
`
	})
	return p
}

func TestRealJest(t *testing.T) {
	p := javaScriptProject(t, `const fs = require("fs");`)
	p.check("npx jest --json --outputFile=report.json >plain.log 2>&1", "plain.log", "report.json")
}

func TestRealVitest(t *testing.T) {
	p := javaScriptProject(t, `import fs from "fs"; import {describe, test} from "vitest";`)
	const reporters = "--reporter=default --reporter=json --outputFile.json=report.json --reporter=junit --outputFile.junit=report.xml"
	p.check("npx vitest run "+reporters+" >plain.log 2>&1", "plain.log", "report.json", "report.xml")
}

func TestRealCargo(t *testing.T) {
	var tests []test
	for i, file := range []string{"dial/src/lib.rs", "dial/tests/end-to-end.rs", "dial-tool/src/main.rs", "other/src/lib.rs"} {
		message := []string{"broken in the library", "shared", "broken in the tool", ""}[i]
		tests = append(tests, test{file, "one", "retries", message, 2 * i}, test{file, "one", "retries_more", "", 2*i + 1})
	}
	p := newProject(t, tests, "cargo")
	p.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['dial', 'dial-tool', 'other']\n")
	for _, name := range []string{"dial", "dial-tool", "other"} {
		p.write(name+"/Cargo.toml", fmt.Sprintf("[package]\nname = %q\nversion = '0.1.0'\nedition = '2021'\n", name))
	}
	for i := 0; i < len(tests); i += 2 {
		source := "#![allow(dead_code)]\nfn main() {}\n#[cfg(test)] mod one { use std::io::Write;\n"
		for _, test := range tests[i : i+2] {
			source += fmt.Sprintf(`#[test] fn %s() {
	let mut ran = std::fs::OpenOptions::new().append(true).create(true).open(std::env::var("RAN").unwrap()).unwrap();
	ran.write_all(b"%d\n").unwrap();
	assert!(%t, %q);
}
`, test.Name, test.ID, test.Error == "", test.Error)
		}
		p.write(tests[i].File, source+"}\n")
	}
	p.check("cargo test --offline --no-fail-fast >plain.log 2>&1", "plain.log")
}

func TestRealCTest(t *testing.T) {
	// CTest has only names, and a cause of several needs more than five.
	tests := slices.DeleteFunc(awkwardTests("here", ""), func(test test) bool { return test.File == "" || test.Group != "One" || test.Name == "left" })
	for i := range 6 {
		tests = append(tests, test{Name: fmt.Sprintf("row (%d)", i), Error: "shared", ID: 100 + i})
	}
	p := newProject(t, tests, "ctest")
	p.write("one.sh", `echo "$1" >>"$RAN"; test -z "$2" || { echo "error: $2"; exit 1; }`)
	var list strings.Builder
	for _, test := range tests {
		fmt.Fprintf(&list, "add_test([==[%s]==] sh ../one.sh %d %q)\n", test.Name, test.ID, test.Error)
	}
	p.write("out dir/CTestTestfile.cmake", list.String())
	p.check("cd 'out dir' && ctest --output-on-failure --output-junit ../report.xml >../plain.log 2>&1", "plain.log")

	// A report does not name the build folder.
	p.dir = filepath.Join(p.dir, "out dir")
	p.check("ctest --output-junit report.xml", "report.xml")
}
