package trx

import (
	"cmp"
	"regexp"
	"strings"
)

func readJUnit(doc *xmlDoc, root element, t *tally) {
	junitReader{doc: doc, tally: t}.suite(root)
}

// A junitReader is passed by value, so a suite's settings end with the suite.
type junitReader struct {
	doc       *xmlDoc
	tally     *tally
	suiteName string
	hostname  string
}

func (r junitReader) suite(e element) {
	if e.name == "testsuite" {
		r.suiteName = cmp.Or(e.attr("name"), r.suiteName)
	}
	r.hostname = cmp.Or(e.attr("hostname"), r.hostname)
	tests, problems := r.tally.total(), r.tally.problems()
	for child := range r.doc.children() {
		switch child.name {
		case "testcase":
			r.testCase(child)
		case "error", "failure":
			r.tally.addRunError(r.suiteName, r.failure(child))
		case "properties", "system-out", "system-err":
		default:
			r.suite(child)
		}
	}
	if r.tally.total() == tests && r.tally.problems() == problems {
		reportUnlisted(r.tally, e, "errors", "failures")
	}
}

func (r junitReader) testCase(e element) {
	var failures, firstAttempt, skipReason failure
	var failed, retried, skipped bool
	tests, problems := r.tally.total(), r.tally.problems()
	for child := range r.doc.children() {
		switch child.name {
		case "failure", "error":
			failed = true
			failures.add(r.failure(child))
		case "rerunFailure", "rerunError", "flakyFailure", "flakyError", "rerun":
			// Surefire writes rerun* only for a test that never passed.
			failed = failed || child.name == "rerunFailure" || child.name == "rerunError"
			if !retried {
				retried, firstAttempt = true, r.failure(child)
			}
		case "skipped":
			skipped, skipReason = true, r.failure(child)
		case "testcase":
			r.testCase(child)
		case "testsuite":
			r.suite(child)
		}
	}
	if isParent := r.tally.total() > tests; isParent {
		if failed && r.tally.problems() == problems {
			r.tally.addRunError(r.name(e), failures)
		}
		return
	}
	outcome, f := Passed, firstAttempt
	// GoogleTest and CTest may give the outcome in attributes alone.
	status, verdict := outcomeNamed(e.attr("status")), outcomeNamed(e.attr("result"))
	switch {
	case failed || status == Failed || verdict == Failed:
		outcome, f = Failed, cmp.Or(failures, firstAttempt)
	case skipped || status == Skipped || verdict == Skipped:
		outcome, f = Skipped, failure{message: skipReason.message}
	case !retried && r.tally.addUnlistedPass(outcome):
		return
	}
	r.tally.add(Result{
		TestName:     r.name(e),
		Outcome:      outcome,
		Duration:     fromSeconds(e.attr("time")),
		ComputerName: r.hostname,
		ErrorMessage: f.message,
		StackTrace:   f.stack,
		Flaky:        retried,
	})
}

func (r junitReader) name(testCase element) string {
	class := cmp.Or(testCase.attr("classname"), testCase.attr("class"), r.suiteName)
	return qualify(class, separatorAfter(class), testCase.attr("name"))
}

var firstFrame = regexp.MustCompile(`\n[ \t]+at \S`)

func (r junitReader) failure(e element) failure {
	var stack string
	body := r.doc.textAround(func(child element) {
		switch child.name {
		case "stackTrace":
			stack = r.doc.text()
		case "system-out", "system-err":
			r.doc.text()
		}
	})
	f := failure{message: strings.TrimSpace(e.attr("message")), stack: tidy(cmp.Or(stack, body))}
	if f.message != "" {
		return f
	}
	// Without the attribute, the body is the message and then the frames.
	f.message, f.stack = f.stack, ""
	if at := firstFrame.FindStringIndex(f.message); at != nil {
		f.message, f.stack = f.message[:at[0]], f.message[at[0]+1:]
	}
	f.message = cmp.Or(f.message, e.attr("type"))
	return f
}
