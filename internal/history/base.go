package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// How many of the branch's runs are weighed on each side of the base. Cancelled ones do not count.
const maxBefore, maxAfter = 20, 10

// Prefetch starts on what most verdicts will need. Whoever asks for it later gets any error.
func Prefetch(ctx context.Context, source ci.Source, host ci.Host, run *ci.Run, changeOf func() ci.Change) {
	list := func(scope ci.Scope) func() {
		return func() {
			if !isPush(run) {
				_, _ = source.List(ctx, ci.Query{Like: run, Scope: scope, Until: run.Created})
			}
		}
	}
	_ = parallel.Do(ctx, list(ci.OfChange), list(ci.Around), func() {
		p := &Pipeline{Source: source, Host: host, Evidence: &verdict.Evidence{Run: run, Change: changeOf()}}
		listOwn := func() { _, _ = listBranch(ctx, source, run, p.Evidence.Change.Branch) }
		_ = parallel.Do(ctx, listOwn, func() { p.ReadPatch(ctx) }, func() { _, _ = p.baseOf(ctx, run) })
	})
}

func listBranch(ctx context.Context, source ci.Source, run *ci.Run, branch string) ([]*ci.Run, error) {
	if branch == "" {
		return nil, nil
	}
	return source.List(ctx, ci.Query{Like: run, Branch: branch, Until: run.Created})
}

// ReadPatch reads what the run's change does. It is the change as the run built it, which a pull request may since have left behind.
func (p *Pipeline) ReadPatch(ctx context.Context) {
	e, run := p.Evidence, p.run()
	var between ci.Range
	var err error
	switch change := e.Change; {
	case change.Gap != "":
		e.Patch, p.Unread = patch.Unknown(), append(p.Unread, change.Gap)
		return
	case change.Kind == ci.NoChange:
		e.Patch = patch.New(nil, false)
		p.Unread = append(p.Unread, "The change was not read, since its repository is neither on GitHub nor in Azure Repos.")
		return
	case change.Kind == ci.OwnCommit:
		between, err = p.Host.Between(ctx, run.Repo, "", run.Commit)
	case change.Kind == ci.TopicBranch:
		between, err = p.Host.Between(ctx, run.Repo, change.Branch, run.Commit)
	case run.InQueue || change.HeadCommit == "" || run.Head() == change.HeadCommit || run.IsMerge && run.HeadCommit == "":
		between.Patch, err = p.Host.Patch(ctx, run.Repo, change.Number)
	default:
		between, err = p.Host.Between(ctx, run.Repo, p.targetRef(), run.Head())
	}
	e.Patch = between.Patch
	if p.unread("The changed files", err); err == nil && e.Patch.Incomplete {
		p.Unread = append(p.Unread, fmt.Sprintf("Only the first %d changed files were read.", len(e.Patch.Files)))
	}
	p.Unread = append(p.Unread, unreadFiles(e.Patch)...)
}

// unreadFiles has one gap for each reason that hunks are missing.
func unreadFiles(p *patch.Patch) (gaps []string) {
	byReason := map[string][]string{}
	for _, f := range lists.Keep(p.Files, func(f *patch.File) bool { return f.Unread }) {
		byReason[f.WhyUnread] = append(byReason[f.WhyUnread], f.Path)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		if files := english.Some(byReason[reason], 3); reason == "" {
			gaps = append(gaps, "GitHub does not give the whole patch of "+files+".")
		} else {
			gaps = append(gaps, fmt.Sprintf("The edits of %s were not read: %s.", files, reason))
		}
	}
	return english.FewGaps(gaps)
}

// targetRef names the target branch as it stands without the change.
func (p *Pipeline) targetRef() string {
	if change := p.Evidence.Change; change.Closed && change.BaseCommit != "" {
		return change.BaseCommit
	}
	return p.Evidence.Change.Branch
}

// isPush is true of a run that built a change's own commit, and not its merge with the target branch.
func isPush(run *ci.Run) bool { return run.Branch != "" }

// baseOf returns the commit of the target branch that a run built with its change.
func (p *Pipeline) baseOf(ctx context.Context, run *ci.Run) (string, error) {
	switch change := p.Evidence.Change; {
	case run.BaseCommit != "" || change.Kind == ci.NoChange || change.Branch == "":
		return run.BaseCommit, nil
	case run.IsMerge || change.Kind == ci.OwnCommit:
		return p.Host.Parent(ctx, run.Repo, run.Commit)
	case isPush(run):
		between, err := p.Host.Between(ctx, run.Repo, p.targetRef(), run.Commit)
		return between.Base, err
	}
	commits, err := p.Host.Commits(ctx, run.Repo, p.Evidence.Change.Branch, run.Created)
	return append(commits, ci.Commit{})[0].ID, err
}

// tipBefore returns the commit at which the branch stood when a run began, as far as the branch's runs show.
func (p *Pipeline) tipBefore(run *ci.Run) string {
	return append(lists.Keep(p.branchRuns, func(other *ci.Run) bool { return other.ID < run.ID && other.Commit != run.Commit }), &ci.Run{})[0].Commit
}

// listAroundBase sorts the branch's runs into those that the base has, and those that came later.
func (p *Pipeline) listAroundBase(ctx context.Context) {
	e, run := p.Evidence, p.run()
	if e.HasBranch {
		return
	}
	var listErr, baseErr error
	_ = parallel.Do(ctx, func() { p.branchRuns, listErr = listBranch(ctx, p.Source, run, e.Change.Branch) }, func() { p.base, baseErr = p.baseOf(ctx, run) })
	p.unread("The list of other runs", listErr)
	e.HasBranch, e.Self = true, newOther(run)
	e.SameCode = lists.Map(lists.First(run.Attempts, maxAttempts), newOther)
	// A merge is made as its run starts, so the order of the runs can stand in. A push may have forked at any time.
	canGuess := !isPush(run) || e.Change.Kind == ci.OwnCommit || e.Change.Kind == ci.NoChange
	if !canGuess || !errors.Is(baseErr, fault.ErrNotFound) {
		p.unread("The commit that the change was built on", baseErr)
	}
	if p.base == "" && canGuess {
		p.base = p.tipBefore(run)
	}
	if p.base == "" && !canGuess {
		return
	}
	isBefore := p.ancestry(ctx)
	mayHaveChange := e.Change.Closed || e.Change.Gap != "" || e.Change.Kind == ci.OwnCommit || run.Branch == e.Change.Branch
	for _, other := range p.branchRuns {
		switch {
		case other.Result == ci.Skipped || other.Commit == run.Commit && run.Commit != "":
		case other.Commit == p.base || isBefore(other):
			e.Before = append(e.Before, &verdict.Other{Run: other, IsOnBase: other.Commit == p.base})
		case !mayHaveChange && other.Result != ci.Cancelled:
			e.After = append(e.After, newOther(other))
		}
	}
	onBase := lists.Keep(e.Before, func(other *verdict.Other) bool { return other.IsOnBase })
	e.Before = lists.AppendNew(onBase, e.Before...)
	e.Before, e.After = firstRuns(e.Before, maxBefore), e.After[max(len(e.After)-maxAfter, 0):]
	if len(onBase) == 0 && p.base != "" {
		p.findBaseElsewhere(ctx)
	}
}

func firstRuns(runs []*verdict.Other, most int) []*verdict.Other {
	for i, other := range runs {
		if other.Run.Result == ci.Cancelled {
			continue
		}
		if most--; most < 0 {
			return runs[:i]
		}
	}
	return runs
}

// ancestry returns a test for the branch's runs of commits that the base has.
func (p *Pipeline) ancestry(ctx context.Context) func(*ci.Run) bool {
	const wholePage = 100
	if ofBase := lists.Keep(p.branchRuns, func(other *ci.Run) bool { return other.Commit == p.base }); len(ofBase) > 0 || p.base == "" {
		first := append([]*ci.Run{p.run()}, ofBase...)[len(ofBase)]
		return func(other *ci.Run) bool { return other.ID < first.ID }
	}
	if len(p.branchRuns) == 0 {
		return func(*ci.Run) bool { return false }
	}
	commits, err := p.Host.Commits(ctx, p.run().Repo, p.base, time.Time{})
	if p.unread("The history of the commit that the change was built on", err); len(commits) == 0 {
		return func(*ci.Run) bool { return false }
	}
	// The list was of the run's own time, and may not reach back to an old base.
	if oldest := p.branchRuns[len(p.branchRuns)-1]; oldest.Created.After(commits[0].Landed) {
		older, err := p.Source.List(ctx, ci.Query{Like: p.run(), Branch: p.Evidence.Change.Branch, Until: commits[0].Landed})
		p.unread("The list of other runs", err)
		p.branchRuns = append(p.branchRuns, lists.Keep(older, func(other *ci.Run) bool { return other.ID < oldest.ID })...)
	}
	return func(other *ci.Run) bool {
		isOlder := len(commits) >= wholePage && other.Created.Before(commits[len(commits)-1].Landed)
		return isOlder || slices.ContainsFunc(commits, func(c ci.Commit) bool { return c.ID == other.Commit })
	}
}

// findBaseElsewhere looks for a run of the base that is not the branch's own: that of a stacked pull request's
// parent, of the entry ahead in a merge queue, or of another pipeline with the same jobs.
func (p *Pipeline) findBaseElsewhere(ctx context.Context) {
	const maxForeign = 3
	e, run := p.Evidence, p.run()
	if len(e.Before) > 0 && !run.InQueue {
		return
	}
	around, err := p.Source.List(ctx, ci.Query{Like: run, Scope: ci.Around, Until: run.Created})
	p.unread("The list of other runs", err)
	found := lists.First(lists.Keep(around, func(other *ci.Run) bool { return other.Head() == p.base && other.Result != ci.Cancelled }), 1)
	isForeign := len(found)+len(p.branchRuns)+len(p.Unread) == 0
	if isForeign {
		anywhere, err := p.Source.List(ctx, ci.Query{Like: run, Scope: ci.OnBranchAnywhere, Branch: e.Change.Branch, Until: run.Created})
		p.unread("The list of other runs", err)
		found = lists.First(lists.Keep(anywhere, func(other *ci.Run) bool { return other.Commit == p.base && other.Result == ci.Failed }), maxForeign)
	}
	ofBase := lists.Map(found, func(other *ci.Run) *verdict.Other {
		return &verdict.Other{Run: other, IsOnBase: true, IsForeign: isForeign}
	})
	e.Before = append(ofBase, e.Before...)
}

// readBase finds, for each failure, the nearest run that got as far as it. That is nearly always the first.
func (p *Pipeline) readBase(ctx context.Context) {
	e := p.Evidence
	p.listAroundBase(ctx)
	for round, runs := range []int{1, 3, 6} {
		var todo plan
		for _, o := range p.open {
			if nearest, isRead := e.Nearest(o); !isRead {
				for _, other := range lists.First(nearest, runs) {
					todo.add(other, e.Lookups(o)...)
				}
			}
			if round == 0 {
				for _, attempt := range e.SameCode {
					todo.add(attempt, p.proofLookups(o)...)
				}
			}
		}
		if len(todo.runs) == 0 {
			break
		}
		p.carryOut(ctx, todo)
	}
	var behind []*verdict.Other
	for _, o := range p.open {
		if nearest, isRead := e.Nearest(o); isRead && len(nearest) > 0 && !nearest[0].IsOnBase {
			behind = lists.AppendNew(behind, nearest[0])
		}
	}
	p.readSince(ctx, behind)
}

// readSince reads what the branch's commits changed between some of its runs and the base.
func (p *Pipeline) readSince(ctx context.Context, runs []*verdict.Other) {
	each(ctx, p, "The commits before the base", runs, func(other *verdict.Other) error {
		if p.Evidence.Change.Kind == ci.NoChange {
			other.Since = patch.Unknown()
			return nil
		}
		between, err := p.Host.Between(ctx, p.run().Repo, other.Run.Commit, cmp.Or(p.base, p.run().Commit))
		other.Since = between.Patch
		return fault.IgnoreNotFound(err)
	})
}

// proofLookups also asks for the step itself, since a pass in a report that jobs share proves nothing without it.
func (p *Pipeline) proofLookups(o *verdict.Occurrence) []ci.Lookup {
	lookups := p.Evidence.Lookups(o)
	if at := o.At; at.Report.Shared {
		at.Report = ci.ReportRef{}
		lookups = append(lookups, o.Lookup(at))
	}
	return lookups
}
