package triage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// MatchIssues finds each cause's known issues in its example. It reads that run again if the rules have changed since.
func (w *Window) MatchIssues(ctx context.Context, causes []*Cause, issues map[string]ci.Issue) error {
	var inExample parallel.Memo[*Entry, []*verdict.Distinct]
	outcomes, err := parallel.Map(ctx, causes, runsAtOnce, nil, func(c *Cause) (struct{}, error) {
		e := c.Example
		failures, err := inExample.Get(e, func() (_ []*verdict.Distinct, err error) {
			record := e.Record
			if !slices.Equal(record.Rules, e.Rules.all) {
				if record, err = w.read(ctx, e, reading{exact: true}); err != nil {
					return nil, err
				}
			}
			return verdict.Distinguish(tries(record.Run)...), nil
		})
		// An issue tracks a cause only if it matches all its failures.
		isOwn, together := map[string]bool{}, &verdict.Distinct{}
		for _, f := range c.Failures {
			isOwn[f.Failure.Signature] = true
		}
		for _, d := range lists.Keep(failures, func(d *verdict.Distinct) bool { return isOwn[d.Failure.Signature] }) {
			together.Occurrences = append(together.Occurrences, d.Occurrences...)
		}
		c.Matches = verdict.MatchIssues(together, issues)
		return struct{}{}, err
	})
	for _, outcome := range outcomes {
		err = cmp.Or(err, outcome.Err)
	}
	return err
}

// Unmatched returns the IDs of the rules that every run with failures was matched against, and that matched none.
// So it lacks a rule that is newer than the window, or than the day on which part of it was read.
func (w *Window) Unmatched() []string {
	isIdle := map[string]bool{}
	for _, rules := range lists.AppendNew(nil, lists.Map(w.Entries, func(e *Entry) *Rules { return e.Rules })...) {
		for id := range rules.fingerprints {
			isIdle[id] = true
		}
	}
	for _, e := range lists.Keep(w.Entries, func(e *Entry) bool { return e.isWanted && e.whole() != nil }) {
		for id, fingerprint := range e.Rules.fingerprints {
			if _, wasTried := slices.BinarySearch(e.Record.Rules, fingerprint); !wasTried {
				delete(isIdle, id)
			}
		}
		for _, d := range verdict.Distinguish(tries(e.whole())...) {
			for _, match := range verdict.MatchIssues(d, nil) {
				delete(isIdle, match.ID)
			}
		}
	}
	return slices.Sorted(maps.Keys(isIdle))
}
