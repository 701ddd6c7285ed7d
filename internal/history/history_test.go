package history

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// service has 25 runs on main with the ids 1 to 25, which fail as the run under diagnosis does. A lookup costs one request.
type service struct {
	ci.Source
	ci.Host
	jobs      []*ci.Job
	closed    bool
	closedErr error
	requests  atomic.Int64
}

func (s *service) List(_ context.Context, q ci.Query) (branch string, runs []*ci.Run, err error) {
	for id := int64(25); id > 0 && !q.SameCommit; id-- {
		runs = append(runs, &ci.Run{ID: id})
	}
	return q.Branch, runs, nil
}

func (s *service) Read(_ context.Context, run *ci.Run, want ci.Want) (*ci.Run, error) {
	s.requests.Add(int64(len(want.Only)))
	if run.ID == 24 {
		return nil, errors.New("it has expired")
	}
	return &ci.Run{ID: run.ID, Jobs: s.jobs}, nil
}

func (s *service) Cost(lookups []ci.Lookup) int { return len(lookups) }

func (s *service) IsClosed(context.Context, ci.Change) (bool, error) { return s.closed, s.closedErr }

func failingIn(jobs int) (*service, Pipeline) {
	s := &service{}
	for i := range jobs {
		failures := ci.Failures(classify.Test(fmt.Sprintf("A.B.Test%c%c", 'a'+i/26, 'a'+i%26), "Values differ", ""))
		s.jobs = append(s.jobs, &ci.Job{Key: fmt.Sprint(i), Result: ci.Failed, Parts: []*ci.Part{{Result: ci.Failed, Failures: failures}}})
	}
	return s, Pipeline{Source: s, Host: s, Run: &ci.Run{ID: 20, Jobs: s.jobs}, Change: ci.Change{Number: 42, Branch: "main"}}
}

func TestCollectTakesFewerRunsAndThenFewerCauses(t *testing.T) {
	const lost = "Some earlier runs have expired or could not be read, and count as neither passed nor failed."
	for _, c := range []struct{ causes, compared, runs int }{{1, 1, 10}, {30, 30, 6}, {80, 61, 2}} {
		s, p := failingIn(c.causes)
		causes := verdict.Distinguish(p.Run)
		histories, gaps := Collect(t.Context(), []Pipeline{p}, causes)
		onBranch := histories[causes[0]][0].OnBranch
		expect.Equal(t, []int{len(histories), len(onBranch)}, []int{c.compared, c.runs})
		expect.Equal(t, []verdict.Outcome{onBranch[0].Outcome, onBranch[1].Outcome}, []verdict.Outcome{verdict.SameError, verdict.Unread})
		expect.Equal(t, s.requests.Load() <= budget, true)
		expect.Has(t, expect.JSON(gaps), lost)
		if c.compared < c.causes {
			expect.Has(t, gaps[0], "Only 61 of the 80 failures")
		}
	}
}

func TestFilesHaveNoHistoryToMiss(t *testing.T) {
	_, p := failingIn(budget)
	histories, gaps := Collect(t.Context(), nil, verdict.Distinguish(p.Run))
	expect.Equal(t, len(histories)+len(gaps), 0)
}

func TestLaterRunsCountOnlyWhileTheChangeIsNotOnTheBranch(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*service, *Pipeline)
		newest int64
		hasGap bool
	}{
		"open":                    {func(*service, *Pipeline) {}, 25, false},
		"closed":                  {func(s *service, _ *Pipeline) { s.closed = true }, 20, false},
		"its state is unread":     {func(s *service, _ *Pipeline) { s.closedErr = errors.New("down") }, 20, true},
		"it could not be found":   {func(_ *service, p *Pipeline) { p.Change = ci.Change{Branch: "main", Gap: "Down."} }, 20, false},
		"a run of the branch too": {func(_ *service, p *Pipeline) { p.Run.Branch = "main" }, 20, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, p := failingIn(1)
			c.change(s, &p)
			table := expect.Must(p.OnBranch(t.Context(), 1, nil))
			expect.Equal(t, lists.Map(table.Runs, func(run *ci.Run) int64 { return run.ID }), []int64{c.newest})
			expect.Equal(t, len(table.Gaps) > 0, c.hasGap)
		})
	}
}

func TestATableWithNoLookupsSaysWhatFailed(t *testing.T) {
	_, p := failingIn(2)
	causes := verdict.Distinguish(expect.Must(p.OnBranch(t.Context(), 4, nil)).Runs...)
	expect.Equal(t, lists.Map(causes, func(c *verdict.Distinct) int { return c.Count }), []int{3, 3})
}
