package trx

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"
	"unique"
)

// A trxReader joins results to their classes, which the file defines in a
// separate section before or after them.
type trxReader struct {
	doc   *xmlDoc
	tally *tally

	// Definitions that come first must all be remembered, so ids are hashed and
	// class names shared.
	seed    maphash.Seed
	classes map[uint64]unique.Handle[string]
	listed  map[uint64][]*Result

	runOutcome string
	echo       string
}

func readTRX(doc *xmlDoc, _ element, t *tally) {
	r := &trxReader{
		doc: doc, tally: t, seed: maphash.MakeSeed(),
		classes: map[uint64]unique.Handle[string]{}, listed: map[uint64][]*Result{},
	}
	for section := range doc.children() {
		switch section.name {
		case "Results":
			r.results()
		case "TestDefinitions":
			r.definitions()
		case "ResultSummary":
			r.summary(section)
		}
	}
	for id, class := range r.classes {
		for _, result := range r.listed[id] {
			result.TestName = clip(qualify(class.Value(), ".", result.TestName), maxNameBytes)
		}
	}
	r.checkRunOutcome()
}

func (r *trxReader) key(id string) uint64 { return maphash.String(r.seed, strings.ToLower(id)) }

// results takes every child as a result: each kind of test has its own element.
func (r *trxReader) results() {
	for e := range r.doc.children() {
		r.result(e)
	}
}

func (r *trxReader) result(e element) {
	tests, problems := r.tally.total(), r.tally.problems()
	var f failure
	for child := range r.doc.children() {
		switch child.name {
		case "Output":
			f.add(r.output())
		case "InnerResults":
			r.results()
		}
	}
	// Error is the schema's default, which its serializer leaves out.
	outcome := cmp.Or(e.attr("outcome"), "Error")
	if isParent := r.tally.total() > tests; isParent {
		if outcomeNamed(e.attr("outcome")) == Failed && r.tally.problems() == problems {
			r.tally.addRunError(e.attr("testName"), f)
		}
		return
	}
	if r.tally.addUnlistedPass(outcomeNamed(outcome)) {
		return
	}
	result := Result{TestName: e.attr("testName"), Duration: fromTimeSpan(e.attr("duration")), ComputerName: e.attr("computerName")}
	if kept := r.tally.add(concluded(result, outcome, f)); kept != nil && e.has("testId") {
		id := r.key(e.attr("testId"))
		r.listed[id] = append(r.listed[id], kept)
	}
}

func (r *trxReader) output() (f failure) {
	for child := range r.doc.children() {
		if child.name == "ErrorInfo" {
			f.add(r.doc.failure())
		}
	}
	return f
}

func (r *trxReader) definitions() {
	afterResults := r.tally.total() > 0
	for test := range r.doc.children() {
		id := r.key(test.attr("id"))
		if afterResults && r.listed[id] == nil {
			continue
		}
		for child := range r.doc.children() {
			if child.name == "TestMethod" {
				r.classes[id] = unique.Make(clip(withoutAssembly(child.attr("className")), maxNameBytes))
			}
		}
	}
}

func (r *trxReader) summary(e element) {
	r.runOutcome = e.attr("outcome")
	for child := range r.doc.children() {
		switch child.name {
		case "RunInfos":
			for info := range r.doc.children() {
				r.runInfo(info)
			}
		case "Output":
			if f := r.output(); f.message != "" {
				r.tally.addRunError("", f)
			}
		}
	}
}

// failedTestEcho matches xUnit's line for each failed test, and the exit code
// by which Microsoft.Testing.Platform says that some test failed.
var failedTestEcho = regexp.MustCompile(`^\[xUnit\.net [^\]]*\] .*\[FAIL\]$|^Exit code indicates failure: '2'`)

func (r *trxReader) runInfo(e element) {
	if outcomeNamed(cmp.Or(e.attr("outcome"), "Error")) != Failed {
		return
	}
	var f failure
	for child := range r.doc.children() {
		switch child.name {
		case "Text":
			f.message = strings.TrimSpace(r.doc.text())
		case "Exception":
			f.stack = r.doc.text()
		}
	}
	if failedTestEcho.MatchString(f.message) {
		r.echo = cmp.Or(r.echo, f.message)
		return
	}
	r.tally.addRunError("", f)
}

// checkRunOutcome keeps a run that ended badly from reading as green, and one
// that stopped early from reading as complete.
func (r *trxReader) checkRunOutcome() {
	green := r.tally.problems() == 0
	unfinished := strings.EqualFold(r.runOutcome, "Aborted") || strings.EqualFold(r.runOutcome, "InProgress")
	switch {
	case green && r.echo != "":
		r.tally.addRunError("", failure{message: r.echo})
	case green && outcomeNamed(r.runOutcome) == Failed, unfinished && r.tally.runErrorCount == 0:
		r.tally.addRunError("", failure{message: fmt.Sprintf(
			"The test run's outcome is %s, and the report does not say why. Read the run's log.", r.runOutcome)})
	}
}
