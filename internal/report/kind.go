package report

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/trx"
)

// Kind is what a file among a run's results holds.
type Kind int

// The kinds.
const (
	Text        Kind = iota // a log, or anything else that is no structured data
	Tests                   // a report that trx knows
	Coverage                // in any format
	Summary                 // totals or a status, with no tests and no failure
	RedSummary              // the same, with a failure
	Damaged                 // named as a report, but empty or XML of another kind
	ForeignJSON             // which may hold failures that hlx cannot see
	TextOrData              // structured data by its name or by its content, but not by both
)

var (
	xmlEndings  = []string{".trx", ".xml"}
	jsonEndings = []string{".json", ".jsonl", ".ndjson", ".sarif"}
	// Other endings, such as .svg and .csproj, say that the file is no result.
	neutralEndings = []string{"", ".log", ".out"}
)

// KindOf tells a file's kind from its name and its first 64 KiB.
func KindOf(name string, head []byte) Kind {
	switch format := trx.Detect(head); {
	case format.IsCoverage():
		return Coverage
	case format != "":
		return Tests
	}
	ending := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".txt"))
	namedXML, namedJSON := slices.Contains(xmlEndings, ending), slices.Contains(jsonEndings, ending)
	if !namedXML && !namedJSON && !slices.Contains(neutralEndings, ending) {
		return Text
	}
	doc := outlineOf(head)
	if doc.isCoverage() {
		return Coverage
	}
	switch isSummary, isRed := doc.summary(); {
	case isSummary && isRed:
		return RedSummary
	case isSummary:
		return Summary
	case namedXML, namedJSON && len(head) == 0:
		return Damaged
	case namedJSON && doc.documents > 0:
		return ForeignJSON
	case namedJSON, doc.documents == 1 && !doc.broken:
		return TextOrData
	}
	return Text
}

var (
	coverageRoots = []string{"coverage", "coveragesession", "coveragedspriv", "coveragereport"}
	// A file with all the names of one row is coverage.
	coverageNames = [][]string{
		{"report", "sessioninfo"}, {"report", "counter", "missed", "covered"}, // JaCoCo
		{"modules", "block_coverage"},        // Visual Studio
		{"statementmap"}, {"pct", "covered"}, // Istanbul
		{"executed_lines"}, {"percent_covered"}, // coverage.py
		{"gcovr/format_version"}, {"line_covered"}, // gcovr
		{"lines", "branches"},            // Coverlet
		{"coverage", "lines"},            // SimpleCov
		{"data", "files", "segments"},    // LLVM
		{"scriptid", "isblockcoverage"},  // V8
		{"coveredlines", "linecoverage"}, // ReportGenerator
	}

	failureCount = regexp.MustCompile(`^(?:(?:num|total)_?)?(?:fail(?:ed|ures?|s)?|errors?|broken|unexpected|timeout)(?:_?(?:tests|count))?$`)
	outcomeNames = []string{"status", "result", "outcome", "conclusion", "success"}
	testNames    = []string{"tests", "testcase", "testresults", "suites"}
	noFailure    = []string{"", "0", "false", "null"}
	goodOutcomes = []string{"passed", "pass", "success", "succeeded", "ok", "true"}
	badOutcomes  = []string{"failed", "fail", "failure", "error", "broken", "timedout", "interrupted", "false"}
)

func (o *outline) isCoverage() bool {
	if slices.Contains(coverageRoots, o.root) {
		return true
	}
	has := func(name string) bool { return o.names[name] }
	// A test report may have its coverage inside it.
	if slices.ContainsFunc(testNames, has) || slices.ContainsFunc(o.values, func(v value) bool { return failureCount.MatchString(v.name) }) {
		return false
	}
	return slices.ContainsFunc(coverageNames, func(row []string) bool {
		return !slices.ContainsFunc(row, func(name string) bool { return !has(name) })
	})
}

// summary knows a small document that lists nothing, and counts failures or gives an outcome.
func (o *outline) summary() (isSummary, isRed bool) {
	if o.documents != 1 || !o.ended || o.listsRecords {
		return false, false
	}
	for _, v := range o.values {
		number, err := strconv.Atoi(v.text)
		switch isOutcome := slices.Contains(outcomeNames, v.name); {
		case failureCount.MatchString(v.name):
			isSummary = true
			isRed = isRed || !slices.Contains(noFailure, v.text)
		case isOutcome && slices.Contains(goodOutcomes, v.text):
			isSummary = true
		case isOutcome && slices.Contains(badOutcomes, v.text):
			return true, true
		case isOutcome && err == nil:
			// An exit code. Failsafe's 254 says only that there were no tests.
			isRed = isRed || (number != 0 && number != 254)
		}
	}
	return isSummary, isRed
}
