package classify

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
)

// causes returns the log's independent failures, most important first.
func (o *outline) causes(exit *Exit) (causes []*event) {
	steps := o.failed
	if len(steps) == 0 {
		steps = []*step{o.last}
	}
	var guesses, later, unnamed []*event
	omitted := o.moreFailed
	for i, s := range steps {
		j := judge{step: s, xharness: o.xharness}
		if i == len(steps)-1 {
			j.exit = exit
		}
		found := j.causes()
		causes = append(causes, found...)
		switch {
		case len(found) > 0:
		case guesses == nil:
			guesses = j.guesses()
			found = guesses
		case i < stepsShown:
			found = slices.DeleteFunc(j.guesses(), func(e *event) bool { return !e.isOwnFailure() })
			later = append(later, found...)
		}
		if n := s.totals.shortfall(found); n > 0 && s.failures.omitted == 0 {
			unnamed = append(unnamed, unnamedTests(n, s.totals.lines))
		}
		omitted += s.failures.omitted + s.complaints.omitted
	}
	// Steps that fail after the first for no clear reason mostly fail because of it.
	if len(guesses) > 0 && (len(causes) == 0 || guesses[0].start() < causes[0].start()) {
		causes = append(causes, guesses...)
	} else {
		causes = append(causes, slices.DeleteFunc(guesses, func(e *event) bool { return !e.isOwnFailure() })...)
	}
	causes = append(causes, later...)
	// A script can swallow its tests' exit code and leave the failing to a later step.
	if o.passed != nil && (len(causes) == 0 || causes[0].finding.Category == Unknown) {
		tests := slices.DeleteFunc(fold(o.passed.failures.events), func(e *event) bool { return !e.isTest() })
		causes = append(tests, causes...)
	}
	causes = distinct(causes)
	omitted += max(len(causes)-maxFailures, 0)
	return withUnnamed(causes[:min(len(causes), maxFailures)], unnamed, omitted)
}

// isOwnFailure is true of a guess that is exact enough not to be the aftermath of an earlier step.
func (e *event) isOwnFailure() bool {
	return e.finding.Test != "" || e.finding.Category == BuildFailure && e.finding.File != ""
}

// withUnnamed adds one failure for all that are known only by their number.
func withUnnamed(causes, unnamed []*event, omitted int) []*event {
	count, summaries := 0, []Line(nil)
	for _, e := range unnamed {
		count, summaries = count+e.finding.Count, append(summaries, e.block...)
	}
	if count > 0 {
		// The summary says more than the last words before it.
		causes = slices.DeleteFunc(causes, func(e *event) bool { return e.rule == &exitRule && e.finding.Guessed })
		causes = append(causes, unnamedTests(count, summaries))
	}
	if omitted > 0 {
		title := fmt.Sprintf("%d more failures, past the limit of %d a log", omitted, maxFailures)
		past := Finding{Category: Unknown, Signature: signature("omitted"), Title: title, Count: omitted, Unnamed: true}
		causes = append(causes, &event{rule: &exitRule, around: nothingAround, block: []Line{{LineNumber: 1}}, finding: past})
	}
	return causes
}

func distinct(causes []*event) []*event {
	seen := make(map[uint64]bool, len(causes))
	return slices.DeleteFunc(causes, func(e *event) bool {
		identity := listingKey{signature: e.finding.Signature}
		if e.isTest() {
			identity.place = e.finding.File
		}
		key := maphash.Comparable(keySeed, identity)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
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
	for _, e := range fold(j.failures.events) {
		switch {
		case e.outlived && (e.rule.exit == exitKilled || !j.hasFailed()):
		case e.rule.aftermath:
			deaths = append(deaths, e)
		default:
			causes = append(causes, e)
		}
	}
	if len(causes) > 0 {
		causes = slices.Concat(causes, j.countedComplaints(), j.uncaughtError(causes))
	}
	for _, death := range j.deaths(deaths) {
		if !slices.ContainsFunc(causes, func(cause *event) bool { return explains(cause, death) }) {
			causes = append(causes, j.distinguish(death))
		}
	}
	slices.SortStableFunc(causes, func(a, b *event) int { return cmp.Compare(rank(a), rank(b)) })
	for _, e := range causes {
		if c := e.finding.Category; j.running != nil && e.finding.Test == "" && !e.rule.aftermath && e.code == 0 && (c == Crash || c == AssertionFailure) {
			name, _ := j.culprit(e)
			e.rename(name)
		}
		j.notePassedTests(e)
	}
	return causes
}

// rank puts first what cut the run short, since that hides an unknown amount.
// Failed tests precede build errors, which in a log with both are mostly their output.
func rank(e *event) int {
	order := []Category{AssertionFailure, Crash, Timeout, InfrastructureError, TestFailure, BuildFailure, Unknown}
	if e.outlived || e.survived {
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
	if j.passSummary != nil && e.start() > j.passSummary.LineNumber && e.finding.Category != BuildFailure && (e.finding.Category != TestFailure || e.finding.Guessed) && j.testsPassedLast() {
		e.finding.Title = titleOf("tests passed, process failed afterwards: " + e.finding.Title)
	}
}
