package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/knownissue"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/source/azure"
	"github.com/hlx-ci/hlx/internal/source/azurerepos"
	"github.com/hlx-ci/hlx/internal/triage"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// A trial matches rules that no issue has yet against a window of runs, and against the target.
type trial struct {
	*survey
	named      string     // the target, as it was given
	targetRuns []*sourced // none if the target is a window itself
	diagnosed  []judged   // the target's causes, if one of them may be wanted

	causes  []*triedCause
	passing []map[string]string // for each green run that was read, the line that each rule matched
}

// A triedCause is a cause with every place that had it. Each knows the rules that match it.
type triedCause struct {
	title, signature string
	isOutage         bool
	isBlamed         bool // on the target's change
	sightings        []sighting
}

// A sighting is a failure in one place of one run.
type sighting struct {
	*verdict.Occurrence
	source ci.Source
	listed *ci.Run // the run of which the occurrence's may be an attempt
}

// openTrial reads a target that can be diagnosed, and lists the window. cause is empty unless one is wanted.
func (c *Client) openTrial(ctx context.Context, target, cause string, opts *KnownIssueOptions) (*trial, error) {
	opts, target = cmp.Or(opts, &KnownIssueOptions{}), names.Trim(target)
	if _, err := parseSince(ctx, opts.Since); err != nil {
		return nil, err
	}
	if _, notHelix := helix.ParseRef(target); notHelix == nil || target == "" || subscriptionTarget.MatchString(target) {
		return nil, fault.Invalid("a rule needs a repository's runs to be tried on: give a pull request, a run, a build, a repository or a pipeline")
	}
	t, began := &trial{named: target}, time.Now()
	window := TriageOptions{Branch: opts.Branch, Since: opts.Since, MaxRequests: opts.MaxRequests, Progress: opts.Progress}
	if !azure.IsPipeline(target) {
		// A cause's signature depends on its verdict, so the diagnosis is the same as the one that showed it.
		call := c.newCall(DiagnoseOptions{Cause: cause, NoHistory: cause == "", Cutoff: opts.Cutoff / 3})
		ctx, _ := httpx.WithAllowance(httpx.WithCutoff(ctx, call.opts.Cutoff), defaultMaxRequests)
		r, err := call.read(ctx, target, false)
		if err == nil {
			if cause != "" && r.whole.Checks != nil {
				call.explainCommit(ctx, r)
			} else if cause != "" {
				call.judge(ctx, r)
			}
			t.targetRuns, t.diagnosed = lists.Keep(r.runs, func(s *sourced) bool { return s.err == nil }), call.judged
			c, target, err = c.windowOf(r, call.azure)
		}
		if err != nil && !errors.Is(err, ci.ErrNotMine) {
			return nil, err
		}
		if r != nil && (r.whole.PullRequest > 0 || ci.IsSharedBranch(r.whole.TargetBranch)) {
			window.Branch = cmp.Or(window.Branch, r.whole.TargetBranch)
		}
	}
	if opts.Cutoff > 0 {
		window.Cutoff = max(opts.Cutoff-time.Since(began), opts.Cutoff/2)
	}
	var err error
	t.survey, err = c.openSurvey(ctx, target, window)
	return t, err
}

// windowOf returns the triage's target for what was diagnosed: a build's pipeline, or else the repository.
func (c *Client) windowOf(r *reading, pipelines ci.Source) (client *Client, target string, err error) {
	builds := lists.Keep(r.runs, func(s *sourced) bool { return s.source == pipelines })
	switch isOnGitHub := !azurerepos.Has(r.whole.Repo); {
	case len(builds) > 0 && (r.whole.Checks == nil || !isOnGitHub):
		return c, builds[0].run.URL, nil
	case len(builds) > 0:
		return c.In(builds[0].run.URL, ""), r.whole.Repo, nil
	case isOnGitHub:
		return c, r.whole.Repo, nil
	}
	return c, "", fault.Invalid("no build of it has failed, so its pipeline is not known: give the URL of the pipeline or of a build")
}

// try reads every run that may have failures, with these rules beside those of the open issues.
func (t *trial) try(ctx context.Context, rules []*classify.KnownRule) error {
	var sets parallel.Memo[string, *triage.Rules]
	rulesFor := func(run *ci.Run) *triage.Rules {
		set, _ := sets.Get(strings.Join(reposOf(run), " "), func() (*triage.Rules, error) {
			all := slices.Concat(t.known.listFor(ctx, run), rules)
			return triage.NewRules(t.known.newSet(ctx, all), all), nil
		})
		return set
	}
	t.window.Exact = true
	for _, e := range t.window.Entries {
		e.Rules = rulesFor(e.Run)
	}
	causes, err := t.read(ctx)
	if err != nil {
		return err
	}
	t.causes = lists.Map(causes, triedCauseOf)
	t.addTarget(t.stage(ctx, 0.5), ci.Want{Known: func(run *ci.Run) *classify.KnownRules { return rulesFor(run).Set }})
	return ctx.Err()
}

func triedCauseOf(c *triage.Cause) *triedCause {
	tried := &triedCause{title: c.Title, signature: c.Signature, isOutage: c.State == triage.Infrastructure}
	for e, o := range c.Occurrences() {
		tried.sightings = append(tried.sightings, sighting{o, e.Source, e.Run})
	}
	return tried
}

// addTarget adds the failures of the target's runs that the window lacks, as it does an old or an unfinished one.
func (t *trial) addTarget(ctx context.Context, want ci.Want) {
	missing := lists.Keep(t.targetRuns, func(s *sourced) bool {
		return slices.ContainsFunc(s.run.Jobs, (*ci.Job).HasFailures) && !slices.ContainsFunc(t.window.Entries, func(e *triage.Entry) bool {
			return e.ID == s.run.ID && e.Owner == s.run.Owner && e.Result == ci.Failed && !e.IsUnread()
		})
	})
	outcomes, _ := parallel.Map(ctx, missing, runsAtOnce, nil, func(s *sourced) (*ci.Run, error) {
		asNamed, _ := s.source.Find(t.named) // which may be one job or an earlier attempt, and is nil for a pull request
		return s.source.Read(ctx, cmp.Or(asNamed, s.run), want)
	})
	for i, outcome := range outcomes {
		if outcome.Value == nil {
			t.gaps = append(t.gaps, fmt.Sprintf("The target's %s could not be read: %v.", missing[i].run.Name, outcome.Err))
			continue
		}
		t.gaps = append(t.gaps, outcome.Value.Gaps...)
		for _, c := range verdict.Gather(verdict.Split(verdict.Distinguish(outcome.Value), nil)) {
			at := slices.IndexFunc(t.causes, func(tried *triedCause) bool { return tried.signature == c.Signature })
			if at < 0 {
				at, t.causes = len(t.causes), append(t.causes, &triedCause{title: c.Title(), signature: c.Signature})
			}
			t.causes[at].sightings = append(t.causes[at].sightings, sightingsOf(c, func(*ci.Run) ci.Source { return missing[i].source })...)
		}
	}
}

func sightingsOf(c *verdict.Cause, sourceOf func(*ci.Run) ci.Source) (all []sighting) {
	for _, f := range c.Failures {
		for _, o := range f.Occurrences {
			all = append(all, sighting{o, sourceOf(o.Run), o.Run})
		}
	}
	return all
}

// match returns the line that a rule matches among the failure's own, or is empty. isInLog is true of a match anywhere in its log.
func (s sighting) match(id string) (line string, isInLog bool) {
	for _, m := range s.Failure.Known {
		if isInLog = isInLog || m.ID == id; m.ID == id && !m.Elsewhere {
			return cmp.Or(m.Line, s.Failure.Title), true
		}
	}
	return "", isInLog
}

// A greenRun is one that passed, and the places in it to read.
type greenRun struct {
	run    *ci.Run
	source ci.LogOpener
	places []ci.Location
}

// tryOnGreen searches the places of some sightings in recent green runs. What the given tests print when they fail does not count.
func (t *trial) tryOnGreen(ctx context.Context, rules []*classify.KnownRule, like []sighting, tests []string) {
	ctx = t.stage(ctx, 1)
	set := t.known.newSet(ctx, rules)
	outcomes, _ := parallel.Map(ctx, t.greenRuns(ctx, like), runsAtOnce, nil, func(g *greenRun) (lines map[string]string, err error) {
		for _, at := range g.places {
			found, searchErr := g.search(ctx, at, set, tests)
			if lines == nil {
				lines = found
			}
			for id, line := range found {
				lines[id] = line
			}
			if !errors.Is(searchErr, ci.ErrNoLog) {
				err = cmp.Or(err, searchErr)
			}
		}
		return lines, err
	})
	var firstErr error
	for _, outcome := range outcomes {
		if firstErr = cmp.Or(firstErr, outcome.Err); outcome.Value != nil {
			t.passing = append(t.passing, outcome.Value)
		}
	}
	if firstErr != nil {
		t.gaps = append(t.gaps, fmt.Sprintf("The log of a green run could not be read: %s.", logtext.OneLine(firstErr.Error())))
	}
}

func (g *greenRun) search(ctx context.Context, at ci.Location, rules *classify.KnownRules, tests []string) (map[string]string, error) {
	log, err := g.source.OpenLog(ctx, g.run, at)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if at.Kind == ci.WorkItem {
		rules = rules.ForConsoles()
	}
	return knownissue.Search(ctx, log, rules, tests...)
}

// greenRuns returns the newest of the first few pipelines that have the sightings.
func (t *trial) greenRuns(ctx context.Context, like []sighting) (all []*greenRun) {
	const mostPipelines, mostRuns, mostPlaces = 2, 4, 3
	like = lists.Keep(like, func(s sighting) bool { return s.At.Job != "" })
	for n := 0; n < mostPipelines && len(like) > 0; n++ {
		first := like[0]
		isOfPipeline := func(run *ci.Run) bool {
			return run.Owner == first.listed.Owner && run.PipelineID == first.listed.PipelineID
		}
		var places []ci.Location
		for _, s := range lists.Keep(like, func(s sighting) bool { return isOfPipeline(s.listed) }) {
			places = lists.First(lists.AppendNew(places, ci.Location{Kind: s.At.Kind, Job: s.At.Job, Part: s.At.Part}), mostPlaces)
		}
		like = lists.Keep(like, func(s sighting) bool { return !isOfPipeline(s.listed) })
		isGreen := func(run *ci.Run) bool { return run.Result == ci.Passed && isOfPipeline(run) }
		runs := lists.Keep(lists.Map(t.window.Entries, func(e *triage.Entry) *ci.Run { return e.Run }), isGreen)
		if len(runs) == 0 {
			listed, err := first.source.List(ctx, ci.Query{Like: first.listed, Scope: ci.Around, Until: first.listed.Created})
			if runs = lists.Keep(listed, isGreen); err != nil {
				t.gaps = append(t.gaps, fmt.Sprintf("The green runs could not be listed: %v.", err))
			}
		}
		if opener, ok := first.source.(ci.LogOpener); ok {
			all = append(all, lists.Map(lists.First(runs, mostRuns), func(run *ci.Run) *greenRun { return &greenRun{run, opener, places} })...)
		}
	}
	return all
}

// passingLines returns the line that a rule matched in each green run where it did.
func (t *trial) passingLines(id string) (lines []string) {
	for _, matched := range t.passing {
		if line, ok := matched[id]; ok {
			lines = append(lines, line)
		}
	}
	return lines
}
