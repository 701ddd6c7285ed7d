package trx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

func readJUnit(doc *xmlDoc, root element, t *tally) {
	junitReader{doc: doc, tally: t, ledger: newLedger(t), retries: &junitRetries{}, told: new(int)}.suite(root)
}

// A junitReader is passed by value, so a suite's settings end with the suite.
type junitReader struct {
	doc       *xmlDoc
	tally     *tally
	ledger    *ledger
	retries   *junitRetries
	told      *int // how many failures the file has shown or counted so far, retried ones included
	suiteName string
	hostname  string
}

func (r junitReader) suite(e element) {
	if e.name == "testsuite" {
		r.suiteName = cmp.Or(e.attr("name"), r.suiteName)
	}
	if strings.Contains(e.attr("noNamespaceSchemaLocation"), "maven.apache.org/surefire/") {
		r.tally.runner = "maven"
	}
	r.hostname = cmp.Or(e.attr("hostname"), r.hostname)
	// A retry never crosses a suite: another suite is another project or platform.
	r.retries.settle(r.ledger)
	r.retries = newJUnitRetries(e, r.retries.style)
	tests, problems, told := r.tally.total(), r.tally.problems(), *r.told
	var output excerpt
	var last *Result
	for child := range r.doc.children() {
		switch child.name {
		case "testcase":
			last = r.testCase(child)
		case "error", "failure":
			r.tally.addRunError(r.suiteName, r.failure(child))
		case "properties":
			for property := range r.doc.children() {
				r.retries.noteProperty(property.attr("name"))
			}
		case "system-out", "system-err":
			r.doc.output(&output)
		default:
			r.suite(child)
		}
	}
	r.retries.settle(r.ledger)
	switch added := r.tally.total() - tests; {
	case added == 0 && r.tally.problems() == problems:
		reportUnlisted(r.tally, e, "errors", "failures")
		*r.told += declaredFailures(e)
	case added == 1 && last != nil && last.Outcome == Failed:
		// Bazel gives a test a suite of its own, and puts the output there.
		*last = bounded(withFailure(*last, failureOf(*last).explainedBy(&output)))
	}
	// Counters can be stale, so a missing failure is believed only where every listed test has passed and some are missing.
	declaredTests, _ := strconv.Atoi(e.attr("tests"))
	if missing := declaredFailures(e); missing > 0 && *r.told == told && declaredTests > r.tally.total()-tests {
		r.tally.addRunError(r.suiteName, failure{message: fmt.Sprintf("The report counts %d failures, but lists none. Read the run's log.", missing)})
		*r.told += missing
	}
}

// declaredFailures is the larger of a suite's two counts, since some writers put a test in both.
func declaredFailures(suite element) int {
	failures, _ := strconv.Atoi(suite.attr("failures"))
	errors, _ := strconv.Atoi(suite.attr("errors"))
	return max(failures, errors, 0)
}

// A junitCase is what the children of a test case say.
type junitCase struct {
	failures, firstAttempt   failure
	skipReason               string
	failed, retried, skipped bool
	output                   excerpt
}

// testCase returns the kept copy of the test, if there is one yet.
func (r junitReader) testCase(e element) *Result {
	tests, problems := r.ledger.total(), r.ledger.problems()
	c := r.caseBody()
	if isParent := r.ledger.total() > tests; isParent {
		if c.failed && r.ledger.problems() == problems {
			r.tally.addRunError(r.name(e), c.failures)
		}
		return nil
	}
	outcome, f := c.outcome(e)
	// CTest has words of its own for the status, and gives a test's name as its class too.
	if status := e.attr("status"); (status == "fail" || status == "notrun") && e.attr("name") == e.attr("classname") {
		r.tally.runner = "ctest"
	}
	if outcome == Failed && !c.failed {
		*r.told++
	}
	if outcome == Passed && !e.has("name", "classname", "class") {
		// pytest names a case only once it has a result, so pytest.exit leaves this.
		r.tally.addRunError(r.suiteName, failure{message: "The run stopped during a test, which has no name or result in the report. Read the run's log."})
		return nil
	}
	key := r.retries.key(e, outcome, f)
	if key == "" && !c.retried && r.tally.addUnlistedPass(outcome) {
		return nil
	}
	return r.ledger.add(key, Result{
		TestName:     r.name(e),
		Outcome:      outcome,
		Duration:     fromSeconds(e.attr("time")),
		ComputerName: r.hostname,
		ErrorMessage: f.message,
		StackTrace:   f.stack,
		Flaky:        c.retried,
	})
}

func (r junitReader) caseBody() (c junitCase) {
	for child := range r.doc.children() {
		switch child.name {
		case "failure", "error":
			c.failed = true
			c.failures.add(r.failure(child))
		case "rerunFailure", "rerunError", "flakyFailure", "flakyError", "rerun":
			// Surefire writes rerun* only for a test that never passed.
			c.failed = c.failed || child.name == "rerunFailure" || child.name == "rerunError"
			if c.retried {
				*r.told++
			} else {
				c.retried, c.firstAttempt = true, r.failure(child)
			}
		case "skipped":
			c.skipped, c.skipReason = true, r.failure(child).message
		case "system-out", "system-err":
			r.doc.output(&c.output)
		case "testcase":
			r.testCase(child)
		case "testsuite":
			r.suite(child)
		}
	}
	return c
}

func (c *junitCase) outcome(e element) (Outcome, failure) {
	// GoogleTest and CTest may give the outcome in attributes alone.
	status, verdict := outcomeNamed(e.attr("status")), outcomeNamed(e.attr("result"))
	switch {
	case c.failed || status == Failed || verdict == Failed:
		return Failed, cmp.Or(c.failures, c.firstAttempt).explainedBy(&c.output)
	case e.attr("status") == "notrun" && couldNotStart(c.skipReason):
		output := strings.TrimSpace(c.output.String())
		if strings.HasPrefix(output, c.skipReason) {
			return Failed, failure{message: output}
		}
		return Failed, failure{message: joinLines(c.skipReason, output)}
	case c.skipped || status == Skipped || verdict == Skipped:
		return Skipped, failure{message: c.skipReason}
	}
	return Passed, c.firstAttempt
}

// couldNotStart reads CTest's reason for not running a test. CTest fails the run
// for any reason but a SKIP_ property or DISABLED, yet writes them all as skips.
func couldNotStart(reason string) bool {
	return reason != "" && !strings.HasPrefix(reason, "SKIP_") && outcomeNamed(reason) != Skipped
}

func (r junitReader) name(testCase element) string {
	class := cmp.Or(testCase.attr("classname"), testCase.attr("class"), r.suiteName)
	return qualify(class, separatorAfter(class), testCase.attr("name"))
}

func (r junitReader) failure(e element) failure {
	if e.name != "skipped" {
		*r.told++
	}
	var stack string
	var output excerpt
	body := r.doc.textAround(func(child element) {
		switch child.name {
		case "stackTrace":
			stack = r.doc.text()
		case "system-out", "system-err":
			r.doc.output(&output)
		}
	})
	f := failure{message: strings.TrimSpace(e.attr("message")), stack: tidy(cmp.Or(stack, body))}
	if f.message == "" {
		f = splitAtFrames(f.stack)
		f.message = cmp.Or(f.message, e.attr("type"))
	}
	return f.explainedBy(&output)
}
