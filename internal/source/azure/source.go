// Package azure describes an Azure DevOps build, with its test runs and Helix jobs, as a run.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const pipelinesApp = "azure-pipelines"

// Source is the [ci.Source] of Azure Pipelines, for one call.
type Source struct {
	AzDO       *azdo.Client
	Helix      *helix.Client
	Progress   func(done, total int64)
	DefaultOrg string                // of a check that has only a build's id
	UsesHelix  func(org string) bool // in all its builds

	// These are by the build's URL.
	snapshots parallel.Memo[string, *azdo.Snapshot]
	retried   parallel.Memo[string, *build]
	siblings  parallel.Memo[[2]string, []*azdo.Snapshot] // and by branch
}

var (
	buildTarget = regexp.MustCompile(`(?i)^build:|/_build\b|/_apis/`)
	hugeID      = regexp.MustCompile(`^\d{10,19}$`)
	pipelinesID = regexp.MustCompile(`^\d+\|(\d+)\|([[:xdigit:]-]{36})$`)
)

func (s *Source) Find(target string) (*ci.Run, error) {
	_, notBuild := azdo.ParseRef(target)
	_, notJob := helix.ParseRef(target)
	switch {
	case notBuild != nil && hugeID.MatchString(target):
		return nil, fault.Invalid(target + " is too large for a build's id: for a GitHub Actions run or job, give its URL")
	case notJob == nil || (notBuild != nil && !buildTarget.MatchString(target)):
		return nil, ci.ErrNotMine
	}
	return &ci.Run{URL: target}, nil
}

// FindCheck takes only ids from a link, and only if it is to the service, since any app can link anywhere.
func (s *Source) FindCheck(check ci.Check) *ci.Run {
	link := check.URL
	if m := pipelinesID.FindStringSubmatch(check.ExternalID); m != nil && check.App == pipelinesApp && !s.AzDO.Serves(link) {
		// The id lacks the organization, but a project's GUID is in no other.
		link = "https://dev.azure.com/" + s.DefaultOrg + "/" + m[2] + "/_build/results?buildId=" + m[1]
	}
	ref, err := azdo.ParseRef(link)
	if err != nil || ref.Org == "" || !s.AzDO.Serves(link) {
		return nil
	}
	run := &ci.Run{ID: int64(ref.Build), Owner: strings.ToLower(ref.Org), URL: link}
	run.Pipeline, _, _ = strings.Cut(check.Name, " (")
	if check.App != pipelinesApp {
		run.HeadCommit = check.Commit // for Read to verify
	}
	return run
}

func (s *Source) open(ctx context.Context, target string) (*build, error) {
	snapshot, err := s.snapshots.Get(target, func() (*azdo.Snapshot, error) { return s.AzDO.Snapshot(ctx, target) })
	if err != nil {
		return nil, err
	}
	s.snapshots.Put(snapshot.Build.WebURL, snapshot)
	return &build{
		source: s, snapshot: snapshot, info: snapshot.Build, run: describe(snapshot.Build),
		timeline: indexTimeline(nil), helixByID: map[string]*helixJob{}, known: func() *classify.KnownRules { return nil },
	}, nil
}

func (s *Source) List(ctx context.Context, q ci.Query) (branch string, runs []*ci.Run, err error) {
	b, err := s.open(ctx, q.Like.URL)
	if err != nil {
		return "", nil, err
	}
	ref := q.Branch
	if ref == "" && !q.SameCommit {
		return "", nil, nil
	} else if q.SameCommit || ref == q.Like.Branch {
		ref = b.info.SourceBranch
	}
	siblings, err := s.siblings.Get([2]string{q.Like.URL, ref}, func() ([]*azdo.Snapshot, error) { return b.snapshot.Siblings(ctx, ref) })
	for _, other := range siblings {
		if commit := other.Build.SourceVersion; !q.SameCommit || (commit == q.Like.Commit && commit != "") {
			s.snapshots.Put(other.Build.WebURL, other)
			runs = append(runs, describe(other.Build))
		}
	}
	return strings.TrimPrefix(ref, "refs/heads/"), runs, err
}

func describe(b azdo.Build) *ci.Run {
	run := &ci.Run{
		ID: int64(b.ID), Name: fmt.Sprint("build ", b.ID), URL: b.WebURL, Owner: b.Org, Created: b.QueueTime,
		PipelineID: int64(b.DefinitionID), Pipeline: b.DefinitionName, Event: b.Reason,
		Commit: b.SourceVersion, Result: resultOf(b.Result), Unfinished: !b.Completed(),
	}
	if strings.Contains(b.Repository, "/") { // or else it is not on GitHub
		run.Repo = b.Repository
	}
	if pr := b.PullRequest; pr != nil {
		run.PullRequest, run.HeadCommit, run.TargetBranch = pr.Number, pr.HeadCommit, pr.TargetBranch
	} else {
		run.Branch = strings.TrimPrefix(b.SourceBranch, "refs/heads/")
		run.TargetBranch = run.Branch
	}
	return run
}

// resultOf takes that of a build or a record. A step that succeeded with issues may have failed and been allowed to.
func resultOf(result string) ci.Result {
	return map[string]ci.Result{
		"": ci.Running, "succeeded": ci.Passed, "failed": ci.Failed, "skipped": ci.Skipped,
		"canceled": ci.Cancelled, "abandoned": ci.Cancelled,
	}[result]
}

func (s *Source) Read(ctx context.Context, run *ci.Run, want ci.Want) (*ci.Run, error) {
	b, err := s.open(ctx, run.URL)
	if err != nil {
		return nil, err
	}
	switch {
	case run.HeadCommit != "" && run.HeadCommit != b.run.HeadCommit && run.HeadCommit != b.run.Commit:
		return nil, errors.New("its link leads to a build of another commit")
	case want.Only != nil:
		b.run.Name = run.Name
		if run.IsAttempt {
			b.latest, _ = s.retried.Get(run.URL, nil)
		}
		return b.lookUp(ctx, want.Only), ctx.Err()
	case b.info.Result == "succeeded":
		return b.summarizeSuccess(ctx), ctx.Err()
	}
	b.known = sync.OnceValue(func() *classify.KnownRules { return want.Rules(b.run) })
	ctxErr := parallel.Do(ctx, func() { err = b.gather(ctx, true) }, func() {
		if want.Meanwhile != nil && b.info.Result == "failed" {
			want.Meanwhile(describe(b.info))
		}
	})
	if err = cmp.Or(ctxErr, err); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(b.timeline.jobs, func(job *azdo.Record) bool { return job.Attempt > 1 }) {
		// Each job has attempts of its own, so one run stands for all the earlier ones.
		s.retried.Put(b.run.URL, b)
		b.run.Attempts = []*ci.Run{{Name: "an earlier attempt", URL: b.run.URL, IsAttempt: true}}
	}
	return join(b).summarize(), nil
}
