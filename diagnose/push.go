package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
)

const (
	// waitToAppear bounds each wait for what follows a push: the new head, a run of CI, and a required check.
	waitToAppear = 3 * time.Minute
	// A head that is built on the pushed commit is most likely someone's later push, but may be one that a forced push has just dropped.
	waitForRewind = 30 * time.Second
)

// A push is how far a watched pull request or commit has come. Just after one, a target
// in which nothing is running has not ended: it has yet to begin.
type push struct {
	commit string // that has yet to be seen as the head
	head   string
	// When the head was first seen, and when something last ran on it.
	headSince, idleSince time.Time
}

// follow returns a look's diagnosis, changed to a running one while more is expected.
func (p *push) follow(ctx context.Context, c *call, d *Diagnosis) *Diagnosis {
	whole := c.commit.whole
	if whole.Commit != p.head || p.headSince.IsZero() {
		p.head = whole.Commit
		p.headSince, p.idleSince = time.Now(), time.Now()
	}
	if whole.PullRequest == 0 || strings.HasPrefix(strings.ToLower(p.head), p.commit) {
		p.commit = ""
	}
	if p.commit != "" && p.awaitsHead(ctx, c, d) {
		// What was read is of another commit.
		summary := fmt.Sprintf("Waiting for the pull request to move from %.10s to %.10s, which was pushed.", p.head, p.commit)
		return &Diagnosis{Target: d.Target, Status: Running, Blocked: true, Waiting: true, Running: true, Summary: summary}
	}
	if d.Running {
		p.idleSince = time.Now()
		return d
	}
	isClosed := func() bool { return whole.PullRequest > 0 && c.host.Change(ctx, whole).Closed }
	switch lacksCI := !c.hasCI() && !slices.ContainsFunc(c.commit.runs, (*sourced).hasFailures); {
	case whole.NeverStarted != "":
	case lacksCI && time.Since(p.headSince) < waitToAppear && !isClosed():
		markWaiting(d, "CI to start")
	case len(c.missing) > 0 && time.Since(p.idleSince) < waitToAppear:
		markWaiting(d, english.Some(c.missing, 3)+" to report")
	case lacksCI && !isClosed():
		d.Notes = append(d.Notes, fmt.Sprintf("hlx waited %.0f minutes for an Actions run or an Azure DevOps build to test the commit, and saw none.", waitToAppear.Minutes()))
	}
	return d
}

// awaitsHead reports whether the pushed commit may still become the head. Once it is too late for that, it says so in d.
func (p *push) awaitsHead(ctx context.Context, c *call, d *Diagnosis) bool {
	waited := time.Since(p.headSince)
	if waited < waitForRewind {
		return true
	}
	if between, err := c.host.Between(ctx, c.commit.whole.Repo, p.commit, p.head); err == nil && strings.HasPrefix(between.Base, p.commit) {
		d.Notes = append(d.Notes, fmt.Sprintf("This is about %.10s, which was pushed after %.10s.", p.head, p.commit))
		return false
	}
	if waited < waitToAppear {
		return true
	}
	const gap = "This is about %.10s, since the pull request never moved to %.10s. Check that the push went through, or fetch what others have pushed."
	d.Gaps = slices.Insert(d.Gaps, 0, fmt.Sprintf(gap, p.head, p.commit))
	d.Summary += " Blocked, since this is not the commit that was pushed."
	d.Blocked, d.Waiting = true, false
	if d.Status == Passed {
		d.Status = Unknown
	}
	return false
}

// hasFailures is true also of hlx's own job, whose check has no result yet.
func (s *sourced) hasFailures() bool { return slices.ContainsFunc(s.run.Jobs, (*ci.Job).HasFailures) }

// hasCI is false while only bots have reported. Nothing tells their statuses from those of a CI service that hlx cannot read.
func (c *call) hasCI() bool {
	return slices.ContainsFunc(c.commit.whole.Checks, func(check ci.Check) bool {
		isRun := slices.ContainsFunc(c.sources, func(source ci.Source) bool { return source.FindCheck(check) != nil })
		return isRun && !check.IsChore && check.Result != ci.Skipped
	})
}

func markWaiting(d *Diagnosis, what string) {
	d.Summary += " Waiting for " + what + "."
	d.Waiting = !d.Blocked || d.Status != Failed && len(d.Gaps) == 0
	d.Running, d.Blocked = true, true
	if d.Status != Failed {
		d.Status = Running
	}
}
