package trx

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

type ctrfTest struct {
	Name, Status, RawStatus string
	Suite                   stringList
	Browser, FilePath       string
	Line                    json.Number
	Duration                *float64
	Message, Trace          string
	Stdout, Stderr          stringList
	Flaky                   bool
	Retries                 float64
	RetryAttempts           []ctrfAttempt
}

type ctrfAttempt struct{ Status, Message, Trace string }

// A stringList may also be written as one string: CTRF has changed between the two.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = stringList{""}
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func readCTRF(text io.Reader, t *tally) error {
	doc := newJSONDoc(text)
	var summary struct{ Failed float64 }
	hasTests := false
	for key := range doc.members('{') {
		if key != "results" {
			doc.skip()
			continue
		}
		for key := range doc.members('{') {
			switch key {
			case "summary":
				doc.decode(&summary)
			case "tests":
				hasTests = true
				readCTRFTests(doc, t)
			default:
				doc.skip()
			}
		}
	}
	if err := doc.finish(); err != nil {
		return err
	}
	if !hasTests {
		return malformed("the CTRF report has no list of tests")
	}
	// Some reporters count the failed attempts of a flaky test.
	if summary.Failed > 0 && t.countThrough(flakyGroup) == 0 {
		t.addRunError("", unlisted("failed", int(summary.Failed)))
	}
	return nil
}

func readCTRFTests(doc *jsonDoc, t *tally) {
	for range doc.members('[') {
		var test ctrfTest
		doc.decode(&test)
		t.add(test.result())
	}
}

func (t ctrfTest) result() Result {
	result := Result{TestName: t.name(), Duration: fromMilliseconds(t.Duration)}
	f := failure{message: t.Message, stack: t.Trace}
	status := t.Status
	if strings.EqualFold(status, "other") {
		status = cmp.Or(t.RawStatus, status)
	}
	switch outcomeNamed(status) {
	case Passed:
		first := slices.IndexFunc(t.RetryAttempts, func(a ctrfAttempt) bool { return outcomeNamed(a.Status) == Failed })
		result.Flaky = t.Flaky || t.Retries > 0 || first >= 0
		if first >= 0 {
			f = failure{message: t.RetryAttempts[first].Message, stack: t.RetryAttempts[first].Trace}
		} else if !result.Flaky {
			f = failure{}
		}
	case Failed:
		f = t.failure(f)
	}
	return concluded(result, status, f)
}

// failure fills in what the reporter gave in other fields.
func (t ctrfTest) failure(f failure) failure {
	if f.message == "" {
		f = splitAtFrames(f.stack)
	}
	var output excerpt
	for _, line := range slices.Concat(t.Stdout, t.Stderr) {
		output.write(line)
		output.endLine()
	}
	f = f.explainedBy(&output)
	if f.stack == "" && t.FilePath != "" && t.Line != "" {
		f.stack = fmt.Sprintf("    at %s:%s", t.FilePath, t.Line)
	}
	return f
}

// xUnit gives the id of a test collection as the suite.
var opaqueID = regexp.MustCompile(`^[0-9a-fA-F-]{32,}$`)

func (t ctrfTest) name() string {
	var suites []string
	for _, suite := range t.Suite {
		suites = append(suites, strings.Split(suite, " > ")...)
	}
	suites = slices.DeleteFunc(suites, func(suite string) bool { return suite == "" || opaqueID.MatchString(suite) })
	if file := fromCheckout(t.FilePath, ""); len(suites) == 0 && isScript(file) {
		suites = []string{file}
	}
	// Jest's reporter repeats the inner suites in the name.
	for i := range min(len(suites), maxDepth) {
		if holdsClass(t.Name, strings.Join(suites[i:], " ")) {
			suites = suites[:i]
			break
		}
	}
	scope := strings.Join(suites, titleSeparator)
	separator := separatorAfter(scope)
	if words, _, _ := strings.Cut(t.Name, "("); strings.Contains(words, " ") {
		separator = titleSeparator
	}
	name := qualify(scope, separator, t.Name)
	if t.Browser != "" && !slices.Contains(suites, t.Browser) {
		return "[" + t.Browser + "]" + titleSeparator + name
	}
	return name
}
