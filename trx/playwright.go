package trx

import (
	"cmp"
	"io"
	"iter"
	"slices"
	"strings"
)

type playwrightSpec struct {
	Title string
	Tests []playwrightTest
}

// A playwrightTest is one spec in one project.
type playwrightTest struct {
	ProjectName    string
	ExpectedStatus string
	Status         string
	Annotations    []struct{ Type, Description string }
	Results        []playwrightAttempt
}

type playwrightAttempt struct {
	Status   string
	Duration float64
	Error    playwrightError
	Errors   []playwrightError
}

type playwrightError struct {
	Message string
	Stack   string
	// Value is what was thrown, when that was not an Error.
	Value string
}

type playwrightReader struct {
	doc         *jsonDoc
	tally       *tally
	listed      []listedTest
	interrupted bool
}

// A listedTest gets its name last, as a suite's title may follow its specs.
type listedTest struct {
	result  *Result
	project string
}

func readPlaywright(text io.Reader, t *tally) error {
	r := &playwrightReader{doc: newJSONDoc(text), tally: t}
	hasSuites := false
	for key := range r.doc.members('{') {
		switch key {
		case "suites":
			hasSuites = true
			r.suites()
		case "errors":
			for range r.doc.members('[') {
				var e playwrightError
				r.doc.decode(&e)
				t.addRunError("", e.failure())
			}
		default:
			r.doc.skip()
		}
	}
	if err := r.doc.finish(); err != nil {
		return err
	}
	if !hasSuites {
		return foreign("it holds a Playwright configuration but no suites")
	}
	for _, test := range r.listed {
		if test.project != "" {
			test.prefix("[" + test.project + "]")
		}
	}
	if r.interrupted && t.problems() == 0 {
		t.addRunError("", failure{message: interruptedRun})
	}
	return nil
}

func (t listedTest) prefix(title string) {
	if title != "" {
		t.result.TestName = clip(title+titleSeparator+t.result.TestName, maxNameBytes)
	}
}

func (r *playwrightReader) suites() {
	for range r.doc.members('[') {
		r.suite()
	}
}

func (r *playwrightReader) suite() {
	var title string
	first := len(r.listed)
	for key := range r.doc.members('{') {
		switch key {
		case "title":
			r.doc.decode(&title)
		case "suites":
			r.suites()
		case "specs":
			for range r.doc.members('[') {
				r.spec()
			}
		default:
			r.doc.skip()
		}
	}
	for _, test := range r.listed[first:] {
		test.prefix(title)
	}
}

func (r *playwrightReader) spec() {
	var spec playwrightSpec
	r.doc.decode(&spec)
	for _, test := range spec.Tests {
		r.interrupted = r.interrupted || test.lastAttempt().Status == "interrupted"
		if kept := r.tally.add(test.result(spec.Title)); kept != nil {
			r.listed = append(r.listed, listedTest{kept, clip(test.ProjectName, maxNameBytes)})
		}
	}
}

func (t playwrightTest) result(title string) Result {
	result, last := Result{TestName: title}, t.lastAttempt()
	if len(t.Results) > 0 {
		result.Duration = formatSeconds(last.Duration / 1000)
	}
	switch strings.ToLower(t.Status) {
	case "expected":
		return concluded(result, string(Passed), failure{})
	case "flaky":
		result.Flaky = true
		return concluded(result, string(Passed), firstFailure(slices.All(t.Results)))
	case "skipped":
		return concluded(result, string(Skipped), failure{message: t.skipReason()})
	case "unexpected":
		if t.ExpectedStatus == "failed" && last.Status == "passed" {
			return concluded(result, string(Failed), failure{message: "The test passed, but is marked as expected to fail."})
		}
		return concluded(result, string(Failed), firstFailure(slices.Backward(t.Results)))
	}
	return concluded(result, cmp.Or(t.Status, last.Status), last.failure())
}

func (t playwrightTest) lastAttempt() playwrightAttempt {
	if len(t.Results) == 0 {
		return playwrightAttempt{}
	}
	return t.Results[len(t.Results)-1]
}

func (t playwrightTest) skipReason() string {
	for _, note := range t.Annotations {
		if note.Type == "skip" || note.Type == "fixme" {
			return note.Description
		}
	}
	return ""
}

func firstFailure(attempts iter.Seq2[int, playwrightAttempt]) failure {
	for _, attempt := range attempts {
		if f := attempt.failure(); f != (failure{}) {
			return f
		}
	}
	return failure{}
}

// failure prefers Error, which is the first of Errors without a code excerpt in
// its message. The others matter too: after a timeout they say what was awaited.
func (a playwrightAttempt) failure() failure {
	f := a.Error.failure()
	for i, e := range a.Errors {
		if i > 0 || f.message == "" {
			f.add(e.failure())
		}
	}
	return f
}

func (e playwrightError) failure() failure {
	return failure{message: cmp.Or(e.Message, e.Value), stack: e.Stack}
}
