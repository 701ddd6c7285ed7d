package trx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	defaultMaxResults = 200
	maxRunErrors      = 50
)

// The groups of a report's results, in their order.
const (
	failedGroup = iota
	flakyGroup
	skippedGroup
	passedGroup
	groupCount
)

// A tally counts every test of a report, and keeps those that may be listed.
type tally struct {
	opts   Options
	runner string
	counts [groupCount]int
	kept   [groupCount][]*Result

	runErrors     []string
	runErrorCount int
}

func newTally(opts *Options) *tally {
	t := &tally{runErrors: []string{}}
	if opts != nil {
		t.opts = *opts
	}
	t.opts.MaxResults = cmp.Or(t.opts.MaxResults, defaultMaxResults)
	return t
}

// add counts a test. It returns the kept copy, whose name the caller may still
// complete, or nil when the test will not be listed.
func (t *tally) add(r Result) *Result {
	group := groupOf(r)
	t.counts[group]++
	if group == passedGroup && !t.opts.IncludePassed || t.overCap(t.countThrough(group)) {
		return nil
	}
	kept := bounded(r)
	kept.Flaky = group == flakyGroup
	t.kept[group] = append(t.kept[group], &kept)
	return &kept
}

func bounded(r Result) Result {
	r.TestName = clip(r.TestName, maxNameBytes)
	r.ComputerName = clip(r.ComputerName, maxNameBytes)
	r.ErrorMessage = tidy(strings.TrimSpace(r.ErrorMessage))
	r.StackTrace = tidy(r.StackTrace)
	return r
}

// retract undoes add, given what it returned.
func (t *tally) retract(group int, kept *Result) {
	t.counts[group]--
	if kept != nil {
		*kept = Result{}
	}
}

// addUnlistedPass counts a plain pass and reports true, unless passes are
// listed. It spares a reader the names and durations of most of a file.
func (t *tally) addUnlistedPass(outcome Outcome) bool {
	if outcome != Passed || t.opts.IncludePassed {
		return false
	}
	t.counts[passedGroup]++
	return true
}

func groupOf(r Result) int {
	switch {
	case r.Outcome == Failed:
		return failedGroup
	case r.Outcome == Skipped:
		return skippedGroup
	case r.Flaky:
		return flakyGroup
	}
	return passedGroup
}

func (t *tally) countThrough(group int) (n int) {
	for _, count := range t.counts[:group+1] {
		n += count
	}
	return n
}

func (t *tally) overCap(n int) bool { return t.opts.MaxResults > 0 && n > t.opts.MaxResults }

func (t *tally) total() int { return t.countThrough(passedGroup) }

// problems counts all that makes the run red. Comparing it before and after a
// suite shows whether anything inside explains the suite's failure.
func (t *tally) problems() int { return t.counts[failedGroup] + t.runErrorCount }

// addRunError records a failure outside any test. The scope may be empty.
func (t *tally) addRunError(scope string, f failure) {
	text := joinLines(strings.TrimSpace(f.message), f.stack)
	if strings.Contains(f.stack, strings.TrimSpace(f.message)) {
		text = strings.TrimSpace(f.stack)
	}
	text = cmp.Or(text, "The runner reported an error but gave no message.")
	if scope != "" {
		text = clip(scope, maxNameBytes) + ": " + text
	}
	t.runErrorCount++
	if t.runErrorCount <= maxRunErrors {
		t.runErrors = append(t.runErrors, tidy(text))
	}
}

func (t *tally) report(format Format) *Report {
	r := &Report{
		Format:     format,
		Runner:     t.runner,
		TotalTests: t.total(),
		Passed:     t.counts[passedGroup] + t.counts[flakyGroup],
		Failed:     t.counts[failedGroup],
		Skipped:    t.counts[skippedGroup],
		Flaky:      t.counts[flakyGroup],
		RunErrors:  t.runErrors,
		Results:    []Result{},
	}
	if rest := t.runErrorCount - maxRunErrors; rest > 0 {
		r.RunErrors = append(r.RunErrors, fmt.Sprintf("… and %d more in the report file", rest))
	}
	for _, kept := range slices.Concat(t.kept[:]...) {
		if t.overCap(len(r.Results) + 1) {
			break
		}
		if retracted := kept.Outcome == ""; !retracted {
			r.Results = append(r.Results, *kept)
		}
	}
	r.Omitted = r.TotalTests - len(r.Results)
	if !t.opts.IncludePassed {
		r.Omitted -= t.counts[passedGroup]
	}
	return r
}
