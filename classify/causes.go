package classify

import (
	"cmp"
	"slices"
	"strings"
)

// causes returns the log's independent failures, most important first, and how
// many more there were.
func (o *outline) causes(exit *Exit) (causes []*event, omitted int) {
	steps := o.failed
	if len(steps) == 0 {
		steps = []*step{o.last}
	}
	var guesses []*event
	moreGuesses := 0
	for i, s := range steps {
		j := judge{step: s, xharness: o.xharness}
		if i == len(steps)-1 {
			j.exit = exit
		}
		if found := j.causes(); len(found) > 0 {
			causes = append(causes, found...)
		} else if guesses == nil {
			guesses, moreGuesses = j.guesses()
		}
		omitted += s.omittedFailures()
	}
	// Steps that fail after the first for no clear reason mostly fail because of it.
	if len(guesses) > 0 && (len(causes) == 0 || guesses[0].start() < causes[0].start()) {
		causes, omitted = append(causes, guesses...), omitted+moreGuesses
	}
	// A script can swallow its tests' exit code and leave the failing to a later step.
	if o.passed != nil && (len(causes) == 0 || causes[0].finding.Category == Unknown) {
		tests := slices.DeleteFunc(foldReports(o.passed.failures), func(e *event) bool { return !e.isTest() })
		causes = append(tests, causes...)
	}
	return distinct(causes), omitted + o.moreFailed
}

func distinct(causes []*event) []*event {
	seen := map[string]bool{}
	return slices.DeleteFunc(causes, func(e *event) bool {
		repeated := seen[e.finding.Signature]
		seen[e.finding.Signature] = true
		return repeated
	})
}

// omittedFailures counts tests by the one rule that saw most, since several may report each.
func (s *step) omittedFailures() int {
	tests, others := 0, 0
	for r, n := range s.omitted {
		if r.category == TestFailure {
			tests = max(tests, n)
		} else {
			others += n
		}
	}
	return tests + others
}

// A judge decides what made one step fail.
type judge struct {
	*step
	exit     *Exit // from the caller
	xharness bool
}

// hasFailed reports whether anything but a proof or a clue says that the step failed.
func (j judge) hasFailed() bool {
	if j.failedAt > 0 || j.testsFailed {
		return true
	}
	if j.exit != nil {
		return j.exit.Code != 0 || j.exit.DeadLettered
	}
	return slices.ContainsFunc(j.echoes, func(e *event) bool { return !e.outlived })
}

func (j judge) causes() []*event {
	var causes, deaths []*event
	for _, e := range foldReports(j.failures) {
		switch {
		case e.outlived && (e.rule.exit == exitKilled || !j.hasFailed()):
		case e.rule.aftermath:
			deaths = append(deaths, e)
		default:
			causes = append(causes, j.withOutput(e))
		}
	}
	causes = foldPanics(causes)
	for _, death := range j.deaths(deaths) {
		if !slices.ContainsFunc(causes, func(cause *event) bool { return explains(cause, death) }) {
			causes = append(causes, j.distinguish(death))
		}
	}
	slices.SortStableFunc(causes, func(a, b *event) int { return cmp.Compare(rank(a), rank(b)) })
	for _, e := range causes {
		if c := e.finding.Category; j.running != nil && e.finding.Test == "" && (c == Crash || c == AssertionFailure) {
			e.finding.Test, _ = j.culprit(e)
		}
		j.notePassedTests(e)
	}
	return causes
}

// withOutput completes a failed test from what it printed outside its report:
// a Rust panic or a Ginkgo failure with its name, or the data race just above it.
func (j judge) withOutput(test *event) *event {
	if !test.isTest() {
		return test
	}
	for _, c := range j.clues {
		switch {
		case test.silent && c.fields["thread"] != "" && c.fields["thread"] == test.finding.Test,
			c.rule.category == TestFailure && len(c.block) > 1 && c.block[1].words() == test.finding.Test:
			e := *test
			e.block = slices.Concat(test.block[:1], c.block)
			e.finding, _ = describe(&e)
			e.complete()
			return &e
		case test.finding.File == "" && c.rule.category == TestFailure && last(c.block).LineNumber == test.start()-2:
			test.finding.File, test.finding.Line = positionOf(c)
		}
	}
	return test
}

// rank puts first what cut the run short, since that hides an unknown amount.
// Failed tests precede build errors, which in a log with both are mostly their output.
func rank(e *event) int {
	order := []Category{AssertionFailure, Crash, Timeout, InfrastructureError, TestFailure, BuildFailure, Unknown}
	if e.outlived || e.survived || e.retried {
		return len(order)
	}
	return slices.Index(order, e.finding.Category)
}

// testsPassedLast reports whether the output ends soon after a summary without failures.
func (j judge) testsPassedLast() bool {
	output := j.output()
	return j.passSummary != nil && !j.testsFailed &&
		(len(output) == 0 || output[len(output)-1].LineNumber-j.passSummary.LineNumber <= nearLines)
}

func (j judge) notePassedTests(e *event) {
	if j.passSummary != nil && e.start() > j.passSummary.LineNumber && e.finding.Category != BuildFailure && j.testsPassedLast() {
		e.finding.Title = titleOf("tests passed, process failed afterwards: " + e.finding.Title)
	}
}

// foldPanics joins a failed test that says nothing to the crash on the next line, as Go prints them.
func foldPanics(events []*event) []*event {
	var folded []*event
	for _, e := range events {
		if n := len(folded) - 1; n >= 0 && e.finding.Category == Crash && folded[n].isTest() && folded[n].start() == e.start()-1 {
			e.finding.Test, folded = folded[n].finding.Test, folded[:n]
		}
		folded = append(folded, e)
	}
	return folded
}

// foldReports keeps one report of each failed test: the one that says most.
// Runners announce a failure, detail it and list it again, each in another form.
func foldReports(events []*event) []*event {
	return slices.DeleteFunc(slices.Clone(events), func(e *event) bool {
		return e.isTest() && slices.ContainsFunc(events, func(other *event) bool {
			return other != e && other.isTest() && supersedes(other, e)
		})
	})
}

func supersedes(a, b *event) bool {
	if b.finding.Test == "" {
		return a.finding.Test != "" && (b.fields["file"] == "" || a.start() > b.start())
	}
	said := func(e *event) int {
		if e.silent {
			return 0
		}
		return len(e.finding.Evidence)
	}
	if a.rule == b.rule {
		// A Go test fails with its subtests.
		isPart := a.finding.Test == b.finding.Test || strings.HasPrefix(a.finding.Test, b.finding.Test+"/")
		return isPart && said(b) == 0
	}
	return sameTest(a.finding.Test, b.finding.Test) && cmp.Or(said(a)-said(b), b.start()-a.start()) > 0
}

// sameTest reports whether one name is the other with more qualification.
func sameTest(a, b string) bool {
	a, b = strings.ReplaceAll(withoutArguments(a), "::", "."), strings.ReplaceAll(withoutArguments(b), "::", ".")
	if len(a) < len(b) {
		a, b = b, a
	}
	prefix, ok := strings.CutSuffix(a, b)
	return ok && b != "" && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], ". /"))
}
