package classify

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A totalForm is a runner's count of its failed tests. Its groups add up.
type totalForm struct {
	// family is the same for runners that may count the same tests, as xUnit and VSTest do.
	family  string
	pattern *regexp.Regexp
}

var totalForms = sync.OnceValue(func() (forms []totalForm) {
	for _, form := range [][2]string{
		{"python", `^=* ?(?:(\d+) failed\b|\d+ \w+,)(?:.*? (\d+) errors?\b)?.* in [\d.]+ ?s|^=* ?(\d+) errors? in [\d.]+ ?s`},
		{"python", `^FAILED \((?:failures=(\d+))?(?:, )?(?:errors=(\d+))?`},
		{"node", `^\s*Tests:? +(\d+) failed`},
		{"node", `^\s*(\d+) failing$`},
		{"node", `^\s*(\d+) failed$`},
		{"node", `^[#ℹ] fail +(\d+)$`},
		{"dotnet", `Total: \d+, Errors: \d+, Failed: (\d+)`},
		{"dotnet", `^\s*(?:` + translated(func(w wording) string { return w.failed }) + `)!\D+(\d+)`},
		{"dotnet", `Inconclusive: \d+ Failed: (\d+)|Test summary: total: \d+[,;] failed: (\d+)`},
		{"jvm", `Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$`},
		{"jvm", `tests? completed, (\d+) failed`},
		{"rust", `^test result: FAILED\. \d+ passed; (\d+) failed`},
		{"rust", `^\s*Summary \[.*tests? run: .*?(\d+) failed`},
		{"native", `^\d+% tests passed, (\d+) tests? failed`},
		{"native", `^ ?(\d+) FAILED TESTS?$`},
		{"other", `\d (?:examples?|tests?|specs?|assertions), (\d+) failures?(?:, (\d+) errors?(?:,|$))?`},
		{"other", `^Tests: \d+, Assertions: \d+(?:, Errors: (\d+))?(?:, Failures: (\d+))?`},
		{"other", `\d passed[,;] (\d+) failed|^\W*(\d+) failed[,;] \d+ passed`},
	} {
		forms = append(forms, totalForm{form[0], regexp.MustCompile(form[1])})
	}
	return forms
})

// totals compares how many failed tests the runners count with how many they name.
type totals struct {
	counted map[int]int     // by form
	seen    map[string]bool // lines, since a summary may be printed again
	lines   []Line
	told    map[*rule]int
}

func (t *totals) read(l Line, r *rule) {
	text := l.words()
	if r.role != listStarted && (r.role != echo || r.category != TestFailure) || t.seen[text] {
		return
	}
	if strings.HasPrefix(text, "DONE ") {
		return // gotestsum also counts packages, parents and each run of a test
	}
	for i, form := range totalForms() {
		numbers := form.pattern.FindStringSubmatch(content(l.Line))
		if numbers == nil {
			continue
		}
		if t.counted == nil {
			t.counted, t.seen = map[int]int{}, map[string]bool{}
		}
		for _, number := range numbers[1:] {
			n, _ := strconv.Atoi(number)
			t.counted[i] += min(n, maxTellings)
		}
		if len(t.seen) < maxStreams {
			t.seen[text] = true
		}
		t.lines = append(t.lines[max(len(t.lines)-maxEvidenceLines+1, 0):], shortened([]Line{l})...)
		return
	}
}

// count notes a failed test, even one that repeats another: two tests can share a name and an error.
func (t *totals) count(r *rule) {
	if t.told == nil {
		t.told = map[*rule]int{}
	}
	t.told[r]++
}

// shortfall returns how many failed tests the log does not name, given that it names so many distinct ones.
func (t *totals) shortfall(named int) int {
	byFamily, counted := map[string]int{}, 0
	for i, n := range t.counted {
		family := totalForms()[i].family
		byFamily[family] = max(byFamily[family], n)
	}
	for _, n := range byFamily {
		counted += n
	}
	for _, n := range t.told {
		named = max(named, n)
	}
	return max(counted-named, 0)
}

// unnamedTests describes failed tests that only a summary shows.
func unnamedTests(n int, summaries []Line) *event {
	const title = "The runner counts more failed tests than the log names"
	e := &event{rule: &exitRule, seen: nothingSeen, block: summaries}
	e.finding = Finding{Category: TestFailure, Signature: signature("unnamed"), Title: title, Count: n, Unnamed: true, Evidence: evidence(summaries)}
	return e
}
