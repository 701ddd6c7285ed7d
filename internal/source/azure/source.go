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
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const pipelinesApp = "azure-pipelines"

// Source is the [ci.Source] of Azure Pipelines, for one call.
type Source struct {
	AzDO       *azdo.Client
	Helix      *helix.Client
	GitHubURL  string // the base at which a build's repository is read
	Progress   func(done, total int64)
	DefaultOrg string                // of a check that has only a build's id
	UsesHelix  func(org string) bool // in all its builds

	// These are by the build's URL.
	snapshots parallel.Memo[string, *azdo.Snapshot]
	retried   parallel.Memo[string, *build]
	listed    parallel.Memo[listKey, []*azdo.Snapshot]
}

type listKey struct {
	url  string
	opts azdo.BuildsOptions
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

// FindCheck takes only ids from a link. Any app can link anywhere, so it must be to the service, or from Azure Pipelines itself.
func (s *Source) FindCheck(check ci.Check) *ci.Run {
	link := check.URL
	if m := pipelinesID.FindStringSubmatch(check.ExternalID); m != nil && check.App == pipelinesApp && !namesBuild(link) {
		// The id lacks the organization, but a project's GUID is in no other.
		link = "https://dev.azure.com/" + s.DefaultOrg + "/" + m[2] + "/_build/results?buildId=" + m[1]
	}
	ref, err := azdo.ParseRef(link)
	if err != nil || ref.Org == "" || (check.App != pipelinesApp && !s.AzDO.Serves(link)) {
		return nil
	}
	run := &ci.Run{ID: int64(ref.Build), Owner: strings.ToLower(ref.Org), URL: link}
	run.Pipeline, _, _ = strings.Cut(check.Name, " (")
	if check.App != pipelinesApp {
		run.HeadCommit = check.Commit // for Read to verify
	}
	return run
}

func namesBuild(link string) bool {
	ref, _ := azdo.ParseRef(link)
	return ref.Org != ""
}

func (s *Source) open(ctx context.Context, target string) (*build, error) {
	snapshot, err := s.snapshots.Get(target, func() (*azdo.Snapshot, error) { return s.AzDO.Snapshot(ctx, target) })
	if err != nil {
		return nil, err
	}
	s.snapshots.Put(snapshot.Build.WebURL, snapshot)
	return &build{
		source: s, snapshot: snapshot, info: snapshot.Build, run: s.describe(ctx, snapshot),
		timeline: indexTimeline(nil), helixByID: map[string]*helixJob{}, known: func() *classify.KnownRules { return nil },
	}, nil
}

func (s *Source) List(ctx context.Context, q ci.Query) (runs []*ci.Run, err error) {
	const wholePage, enough = 100, 10
	b, err := s.open(ctx, q.Like.URL)
	anyPipeline := q.Scope == ci.OnBranchAnywhere
	if err != nil || anyPipeline && b.run.Repo == "" {
		return nil, err
	}
	opts := azdo.BuildsOptions{Branch: q.Branch, MaxResults: wholePage}
	if q.Scope == ci.OfChange || q.Branch == q.Like.Branch && q.Branch != "" {
		opts.Branch = b.info.SourceBranch
	}
	if anyPipeline {
		opts.Repository = cmp.Or(b.snapshot.Repo(), &azdo.Repo{ID: b.info.Repository}).ID
	} else {
		opts.DefinitionID = b.info.DefinitionID
	}
	others, err := b.listOthers(ctx, opts)
	earlier := lists.Count(others, func(other *azdo.Snapshot) bool { return !other.Build.QueueTime.After(q.Until) })
	if len(others) >= wholePage-1 && earlier < enough {
		opts.MaxTime = q.Until.Add(time.Hour).UTC().Format(time.RFC3339)
		older, olderErr := b.listOthers(ctx, opts)
		oldest := others[len(others)-1].Build.ID
		others, err = slices.Concat(others, lists.Keep(older, func(other *azdo.Snapshot) bool { return other.Build.ID < oldest })), olderErr
	}
	for _, other := range others {
		if isOfPipeline := other.Build.DefinitionID == b.info.DefinitionID; isOfPipeline != anyPipeline && other.Build.Repository == b.info.Repository {
			s.snapshots.Put(other.Build.WebURL, other)
			runs = append(runs, s.describe(ctx, other))
		}
	}
	return runs, err
}

// listOthers lists builds of the same project. It checks their branch itself, since a verdict rests on that.
func (b *build) listOthers(ctx context.Context, opts azdo.BuildsOptions) ([]*azdo.Snapshot, error) {
	isWanted := func(other *azdo.Snapshot) bool {
		isOnBranch := opts.Branch == "" || other.Build.SourceBranch == opts.Branch || other.Build.SourceBranch == "refs/heads/"+opts.Branch
		return isOnBranch && other.Build.ID != b.info.ID
	}
	return b.source.listed.Get(listKey{b.info.WebURL, opts}, func() (others []*azdo.Snapshot, _ error) {
		for page, err := range b.source.AzDO.In(b.info.WebURL, "").Snapshots(ctx, &opts) {
			if err != nil {
				return nil, err
			}
			others = append(others, lists.Keep(page.Results, isWanted)...)
		}
		return others, nil
	})
}

func (s *Source) describe(ctx context.Context, snapshot *azdo.Snapshot) *ci.Run {
	b := snapshot.Build
	run := &ci.Run{
		ID: int64(b.ID), Name: fmt.Sprint("build ", b.ID), URL: b.WebURL, Owner: b.Org, Created: b.QueueTime,
		PipelineID: int64(b.DefinitionID), Pipeline: b.DefinitionName, Event: b.Reason,
		Commit: b.SourceVersion, Result: resultOf(b.Result), Unfinished: !b.Completed(),
	}
	if repo := snapshot.Repo(); repo != nil {
		run.Repo = repo.URL
	} else if err := hosts.GitHub.Check(ctx, s.GitHubURL, snapshot.EnterpriseRepository()); err != nil {
		note.Add(ctx, fmt.Sprintf("The build's repository was not read: %v", err))
	} else if strings.Contains(b.Repository, "/") { // or else it is not on GitHub
		run.Repo = b.Repository
	}
	if pr := b.PullRequest; pr != nil {
		run.PullRequest, run.HeadCommit, run.TargetBranch = pr.Number, pr.HeadCommit, strings.TrimPrefix(pr.TargetBranch, "refs/heads/")
		run.IsMerge = b.SourceVersion != pr.HeadCommit
	} else {
		run.SetBranch(strings.TrimPrefix(b.SourceBranch, "refs/heads/"))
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
		b.takeAttempt(run)
		read := b.lookUp(ctx, want.Only)
		b.addAttempts()
		return read, ctx.Err()
	}
	if b.leaveOutOwnJob(ctx); b.info.Result == "succeeded" {
		return b.summarizeSuccess(ctx), ctx.Err()
	} else if b.info.Result == "skipped" {
		b.run.Wording = ci.Wording{Result: b.info.Result, NoFailure: "No job of " + b.name() + " has run."}
		return b.run, ctx.Err()
	}
	b.known = parallel.Once(func() *classify.KnownRules { return want.Rules(b.run) })
	ctxErr := parallel.Do(ctx, func() { err = b.gather(ctx, true) }, func() {
		if want.Meanwhile != nil && b.info.Result == "failed" {
			want.Meanwhile(s.describe(ctx, b.snapshot))
		}
	})
	if err = cmp.Or(ctxErr, err); err != nil {
		return nil, err
	}
	b.addAttempts()
	return join(b).summarize(), nil
}

// takeAttempt makes the build stand for one of its earlier attempts, if the run is one.
func (b *build) takeAttempt(run *ci.Run) {
	if run.IsAttempt {
		b.latest, _ = b.source.retried.Get(run.URL, nil)
		b.run.Attempt, b.run.IsAttempt = run.Attempt, true
	}
}

func (b *build) addAttempts() {
	if b.latest != nil {
		return
	}
	for _, n := range b.timeline.earlierAttempts(maxCandidates) {
		b.source.retried.Put(b.run.URL, b)
		b.run.Attempts = append(b.run.Attempts, &ci.Run{Name: "an earlier attempt", URL: b.run.URL, Attempt: n, IsAttempt: true})
	}
}

func (s *Source) Digests(ctx context.Context, run *ci.Run, job string, steps []string) (digests []*digest.Digest, err error) {
	b, err := s.open(ctx, run.URL)
	if err != nil {
		return nil, err
	}
	b.takeAttempt(run)
	records, err := b.records(ctx)
	t := indexTimeline(records)
	for i := range records {
		if r := (&step{Record: &records[i]}); r.Log.ID > 0 && t.jobOf(r.Record).Name == job && r.Type == "Task" && slices.Contains(steps, t.keys[r.Record]) {
			if err := b.readStep(ctx, r, true); err != nil {
				return nil, err
			}
			digests = append(digests, digest.Decode(r.Digest))
		}
	}
	return digests, err
}
