package trx

import (
	"cmp"
	"strings"
)

func readNUnit(doc *xmlDoc, root element, t *tally) {
	nunitReader{doc: doc, tally: t}.suite(root)
}

// A nunitReader is passed by value, so a machine's name ends with its suite.
type nunitReader struct {
	doc     *xmlDoc
	tally   *tally
	machine string
}

func (r nunitReader) suite(e element) {
	tests, problems := r.tally.total(), r.tally.problems()
	var f failure
	for child := range r.doc.children() {
		switch child.name {
		case "test-case":
			r.testCase(child)
		case "test-suite", "results":
			r.suite(child)
		case "environment":
			r.machine = child.attr("machine-name")
		case "failure", "reason":
			f.add(r.doc.failure())
		}
	}
	// A failed suite usually repeats what its tests say. A failed teardown is
	// recorded on the suite alone, whatever became of the tests.
	unexplained := r.tally.problems() == problems
	inTearDown := strings.EqualFold(e.attr("site"), "TearDown") || strings.Contains(f.message, "TearDown : ")
	switch {
	case outcomeNamed(nunitOutcome(e)) == Failed && (unexplained || inTearDown):
		r.tally.addRunError(cmp.Or(e.attr("fullname"), e.attr("name")), f)
	case unexplained && r.tally.total() == tests:
		reportUnlisted(r.tally, e, "errors", "failures", "failed")
	}
}

func (r nunitReader) testCase(e element) {
	var f failure
	for child := range r.doc.children() {
		if child.name == "failure" || child.name == "reason" {
			f.add(r.doc.failure())
		}
	}
	outcome := nunitOutcome(e)
	if r.tally.addUnlistedPass(outcomeNamed(outcome)) {
		return
	}
	r.tally.add(concluded(Result{
		TestName:     cmp.Or(e.attr("fullname"), qualify(e.attr("classname"), ".", e.attr("name"))),
		Duration:     fromSeconds(cmp.Or(e.attr("duration"), e.attr("time"))),
		ComputerName: r.machine,
	}, outcome, f))
}

// nunitOutcome falls back on the two flags that are all NUnit wrote before 2.5.
func nunitOutcome(e element) string {
	result := e.attr("result")
	switch {
	case strings.EqualFold(e.attr("executed"), "false") && outcomeNamed(result) != Failed:
		return string(Skipped)
	case result != "":
		return result
	case strings.EqualFold(e.attr("success"), "true"):
		return string(Passed)
	case strings.EqualFold(e.attr("success"), "false"):
		return string(Failed)
	}
	return ""
}
