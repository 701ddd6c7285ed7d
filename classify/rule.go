package classify

import (
	"regexp"
	"sync"
)

// A role is what a line means to the reader of a log.
type role int

const (
	// A verdict is a failure that nothing later can excuse, such as a failed test.
	verdict role = iota
	// A listItem is a verdict inside a numbered list of failed tests, and nothing outside one.
	listItem
	// A proof is a failure, unless tests that went on to pass printed it.
	proof
	// A clue explains a failure only when there is no verdict or proof.
	clue
	// An echo says that something failed, but not why.
	echo
	// A hint looks like an error. It counts only near the end of what is known to have failed.
	hint
	// A mention may be worth showing, but never explains a failure.
	mention
	// A filler reports progress or a pass. It is the last to be shown.
	filler
	// A harmless line is kept from the rules that follow.
	harmless
	// A quote is output of tests that the runner repeats. Nothing in it is a failure.
	quote
	// A reason is kept for a build tool's closing word, which only refers to it.
	reason
	// A raised line names an exception. It is kept in case its stack is longer than the history.
	raised
	// A testOutput line is kept for the running test, in case it fails.
	testOutput

	testBegan    // the runner announces a test
	testPassed   // and says that it has passed or was skipped
	scopeBegan   // names the file, crate or class of the tests that follow
	projectBegan // names the package or module of a repository that has several
	packageDone  // names the Go package of the tests before it
	totalsListed // counts the tests on the lines under it
	folderNamed  // names the build folder whose tests CTest runs
	listStarted  // the list of failed tests follows
	testsStarted
	testsPassed
	succeeded
	flakyTests    // lists the tests that failed and then passed
	passedOnRetry // names one such test
	rerunsDone    // says how often the failed tests were run
	slowTest      // names a test that may be hanging
	runningTest   // names the test that was running when the process ended
	nativeStack   // a debugger's backtrace
	usesXHarness  // exit codes have XHarness's meanings
	stepStarted   // the runner begins a step, so the one before is over
	scriptStarted // the same, if the runner goes on to echo the step's script
	attemptFailed // the step's command is about to be run again
	stepEnded
)

// A rule recognises one kind of line.
//
// The pattern sees a line without its timestamp, its runner's prefix or trailing
// space. It may name the groups test, suite, arguments, name, scope, group, section, project, number, attempt, file,
// line, message, exit, elapsed, thread and xharness. A heading with the group benign cancels the rule.
type rule struct {
	role     role
	category Category
	pattern  string
	// guard, if set, is in every match, and is much quicker to look for.
	guard func() *regexp.Regexp
	// example is text whose first line this rule, and no earlier one, matches.
	example string

	extent    extent // which of the following lines belong to it; none if nil
	needsBody bool   // it is nothing without such lines
	// detail finds among them what tells this failure from others with the same first line.
	// It may name the groups message, file and line.
	detail func() *regexp.Regexp
	// heading finds an earlier line that names the test or the file.
	heading func() *regexp.Regexp
	// joiner goes between a scope and its tests. A rule that names a scope has that of its tests.
	joiner       string
	naming       naming
	runner       runner // whose other forms may tell the same failure
	tool         string // for Finding.Runner
	below        bool   // the error's own words are among those lines
	above        bool   // they may precede it, under a line that announces the test
	quotes       bool   // they hold another runner's output, which starts nothing
	ofGotestsum  bool   // it names a package by its folder, and does so for each test
	namesTest    bool   // the line under it names the test that printed it
	sharesBody   bool   // they follow the last of several such lines
	closing      bool   // it is a tool's closing word, however much follows
	lasting      bool   // it explains a failed step however much follows, as a full disk does
	wraps        bool   // it says only that something failed: the reason is among those lines, or before it
	besideBuild  bool   // other projects are built while these tests run
	needsFailure bool   // it is ordinary output unless the step is known to have failed
	aftermath    bool   // it reports a death whose cause, if the log has it, says more
	failsStep    bool   // the runner itself says so
	exit         int    // the exit code that the line amounts to
	title        string // in place of the line's text, which varies too much
}

// A runner is a test runner, or several that print each other's output, as xUnit and VSTest do.
type runner string

const (
	goTest     runner = "go"
	pytest     runner = "pytest"
	unittest   runner = "unittest"
	dotnetTest runner = "dotnet"
	jvm        runner = "jvm"
	cargo      runner = "cargo"
	ctest      runner = "ctest"
	googleTest runner = "googletest"
	jest       runner = "jest" // and Vitest
	playwright runner = "playwright"
	tap        runner = "tap"      // and node:test
	numbering  runner = "numbered" // Mocha, Jasmine and RSpec
)

// A naming says where the rest of a failure's name is.
type naming int

const (
	asPrinted naming = iota
	byFile           // tests in different files share names, and another line or the stack has the file
	byPackage        // a later line names the Go package
	byParents        // later lines that are indented less name the tests that hold it
	byNumber         // it is a program that CTest ran, which may name tests of its own
)

// lazyRegexp defers compiling, so that importing the package costs nothing.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// groups returns the text of each named group that took part in a match.
func groups(re *regexp.Regexp, text string) map[string]string {
	values := re.FindStringSubmatch(text)
	if values == nil {
		return nil
	}
	found := map[string]string{}
	for i, value := range values {
		if name := re.SubexpNames()[i]; name != "" && value != "" {
			found[name] = value
		}
	}
	return found
}
