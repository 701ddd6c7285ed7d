package classify

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A totalForm is a runner's count of its failed tests. Its groups add up.
type totalForm struct {
	runner  runner // empty if many print it
	pattern *regexp.Regexp
}

var totalForms = sync.OnceValue(func() []totalForm {
	form := func(by runner, pattern string) totalForm { return totalForm{by, regexp.MustCompile(pattern)} }
	return []totalForm{
		form(pytest, `^=* ?(?:(\d+) failed\b|\d+ \w+,)(?:.*? (\d+) errors?\b)?.* in [\d.]+ ?s|^=* ?(\d+) errors? in [\d.]+ ?s`),
		form(unittest, `^FAILED \((?:failures=(\d+))?(?:, )?(?:errors=(\d+))?`),
		form(jest, `^\s*Tests:? +(\d+) failed`),
		form(numbering, `^\s*(\d+) failing$|\d (?:examples?|specs?), (\d+) failures?`),
		form(playwright, `^\s*(\d+) failed$`),
		form(tap, `^[#ℹ] fail +(\d+)$`),
		form(dotnetTest, `Total: \d+, Errors: \d+, Failed: (\d+)`),
		form(dotnetTest, `^\s*(?:`+translated(func(w wording) string { return w.failed })+`)!\D+(\d+)`),
		form(dotnetTest, `(?:Inconclusive: \d+|Test Count: \d+, Passed: \d+,) Failed: (\d+)|Test summary: total: \d+[,;] failed: (\d+)`),
		form(dotnetTest, `^\s+[Ff]ailed: (\d+)$`),
		form(jvm, `Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$|tests? completed, (\d+) failed`),
		form(cargo, `^test result: FAILED\. \d+ passed; (\d+) failed`),
		form(cargo, `^\s*Summary \[.*tests? run: .*?(\d+) failed`),
		form(ctest, `^\d+% tests passed, (\d+) tests? failed`),
		form(googleTest, `^ ?(\d+) FAILED TESTS?$`),
		form("", `\d (?:tests?|assertions), (\d+) failures?(?:, (\d+) errors?(?:,|$))?`),
		form("", `^Tests: \d+, Assertions: \d+(?:, Errors: (\d+))?(?:, Failures: (\d+))?`),
		form("", `\d passed[,;] (\d+) failed|^\W*(\d+) failed[,;] \d+ passed`),
	}
})

// totals compares how many failed tests the runners count with how many they name.
type totals struct {
	counted map[int]int        // by form
	seen    map[[2]string]bool // sources and their lines, since a summary may be printed again
	lines   []Line
	told    map[*rule]int
	// ofSession is pytest's count since its run began. A later one replaces it, since a test may print one.
	ofSession int
}

func (t *totals) read(l Line, source string) {
	key := [2]string{source, l.words()}
	// gotestsum also counts packages, parents and each run of a test.
	if t.seen[key] || strings.HasPrefix(key[1], "DONE ") {
		return
	}
	for i, form := range totalForms() {
		numbers := form.pattern.FindStringSubmatch(content(l.Line))
		if numbers == nil {
			continue
		}
		if t.counted == nil {
			t.counted, t.seen = map[int]int{}, map[[2]string]bool{}
		}
		failed := 0
		for _, number := range numbers[1:] {
			n, _ := strconv.Atoi(number)
			failed += min(n, maxListings)
		}
		if t.counted[i] += failed; form.runner == pytest {
			t.counted[i], t.ofSession = t.counted[i]-t.ofSession, failed
		}
		if len(t.seen) < maxStreams {
			t.seen[key] = true
		}
		t.lines = append(t.lines[max(len(t.lines)-maxEvidenceLines+1, 0):], shortened([]Line{l})...)
		return
	}
}

// anyOfCTest stands for its several forms, of which each tells other tests.
var anyOfCTest = rule{runner: ctest}

// count notes a failed test, even one that repeats another: two tests can share a name and an error.
func (t *totals) count(r *rule) {
	if t.told == nil {
		t.told = map[*rule]int{}
	}
	if r.naming == byNumber {
		r = &anyOfCTest
	}
	t.told[r]++
}

// shortfall returns how many failed tests the log does not name, given the failures that were found.
func (t *totals) shortfall(found []*event) (missing int) {
	counted, named := map[runner]int{}, map[runner]int{}
	for i, n := range t.counted {
		by := totalForms()[i].runner
		counted[by] = max(counted[by], n)
	}
	for _, e := range found {
		if e.isTest() || e.finding.Test != "" {
			named[e.rule.runner]++
		}
	}
	for r, n := range t.told {
		named[r.runner] = max(named[r.runner], n)
	}
	all := 0
	for _, n := range named {
		all += n
	}
	for by, n := range counted {
		if by != "" {
			missing += max(n-named[by], 0)
		}
	}
	// A crash, or a test in a form that is no one runner's, may be any runner's.
	return max(missing-named[""], counted[""]-all, 0)
}

// unnamedTests describes failed tests that only a summary shows.
func unnamedTests(n int, summaries []Line) *event {
	const title = "The runner counts more failed tests than the log names"
	e := &event{rule: &exitRule, around: nothingAround, block: summaries}
	e.finding = Finding{Category: TestFailure, Signature: signature("unnamed"), Title: title, Count: n, Unnamed: true, Evidence: evidence(summaries)}
	return e
}
