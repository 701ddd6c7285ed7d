package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	maxSources    = 30
	sourcesAtOnce = 6
)

// commitReport joins all that has reported on a pull request's head, or on a commit.
type commitReport struct {
	*inquiry
	*ghactions.Commit
	grouping

	sources   []*source
	foreign   []ghactions.CommitCheck // of systems that hlx does not read
	analyses  []ghactions.CommitCheck
	gaps      []string
	readGreen bool
}

// A source is a build or an Actions run, with the checks that it posts.
type source struct {
	name, target string
	isBuild      bool
	checks       []ghactions.CommitCheck
	run          *ghactions.Run // as it is listed

	found     *grouping
	diagnosis *Diagnosis
	pipeline  pipeline
	err       error
}

func isRed(conclusion ghactions.Nullable) bool {
	return slices.Contains([]ghactions.Nullable{"failure", "timed_out", "startup_failure"}, conclusion)
}

func isFine(conclusion ghactions.Nullable) bool {
	return slices.Contains([]ghactions.Nullable{"success", "neutral", "skipped"}, conclusion)
}

func (s *source) has(is func(ghactions.Nullable) bool) bool {
	return (s.run != nil && is(s.run.Conclusion)) || slices.ContainsFunc(s.checks, func(c ghactions.CommitCheck) bool { return is(c.Conclusion) })
}

func (q *inquiry) openCommit(ctx context.Context, target string) (*commitReport, error) {
	commit, err := q.github.Commit(ctx, target)
	if err != nil {
		return nil, err
	}
	r := &commitReport{inquiry: q, Commit: commit, gaps: commit.Gaps}
	if pr := commit.PullRequest; pr != nil {
		q.baseBranch, q.landed = pr.BaseBranch, !pr.Open
	}
	r.sortChecks()
	return r, nil
}

func (q *inquiry) diagnoseCommit(ctx context.Context, target string) (*Diagnosis, error) {
	r, err := q.openCommit(ctx, target)
	if err != nil {
		return nil, err
	}
	isFailing := slices.ContainsFunc(r.sources, func(s *source) bool { return s.has(isRed) })
	if ctxErr := parallel.Do(ctx,
		func() { err = r.readSources(ctx) },
		func() {
			if isFailing && r.PullRequest != nil {
				_, _ = q.changedFiles(ctx, r.findChange(ctx)) // early, for the verdicts
			}
		},
	); ctxErr != nil || err != nil {
		return nil, cmp.Or(ctxErr, err)
	}
	r.joinSources()
	if len(r.groups) > 0 {
		ch := r.findChange(ctx)
		r.gaps = append(r.gaps, q.attribute(ctx, &r.grouping, ch)...)
	}
	return r.diagnosis(target), ctx.Err()
}

// findChange looks up the pull request of a commit that was named on its own.
func (r *commitReport) findChange(ctx context.Context) change {
	if r.PullRequest != nil {
		return change{r.Repo, r.PullRequest.Number}
	}
	pulls, err := r.pullsOf(ctx, r.Repo, r.SHA)
	if err != nil && !errors.Is(err, ErrNotFound) {
		r.landed, r.gaps = true, append(r.gaps, fmt.Sprintf("The commit's pull request could not be found: %v.", err))
	}
	if len(pulls) == 0 {
		return change{}
	}
	r.baseBranch, r.landed = pulls[0].BaseBranch, !pulls[0].Open
	return change{r.Repo, pulls[0].Number}
}

func isAnalysis(check ghactions.CommitCheck) bool {
	return strings.EqualFold(check.Name, "Build Analysis") || strings.EqualFold(check.Name, "Build Insights")
}

// replaces is true of a later run of one workflow for one event, unless it skipped a job that had failed.
func (r *commitReport) replaces(later, run ghactions.Run) bool {
	isOf := func(c ghactions.CommitCheck, run ghactions.Run) bool {
		ref, _ := ghactions.ParseRef(cmp.Or(c.DetailsURL, c.URL))
		return ref.Run == run.ID
	}
	return later.ID > run.ID && later.WorkflowID == run.WorkflowID && later.Workflow == run.Workflow && later.Event == run.Event && later.Conclusion != "skipped" &&
		!slices.ContainsFunc(r.Checks, func(red ghactions.CommitCheck) bool {
			return later.Conclusion != "" && isRed(red.Conclusion) && isOf(red, run) && !slices.ContainsFunc(r.Checks, func(again ghactions.CommitCheck) bool {
				return again.Name == red.Name && again.Conclusion != "skipped" && isOf(again, later)
			})
		})
}

var pipelinesID = regexp.MustCompile(`^\d+\|(\d+)\|([[:xdigit:]-]{36})$`)

func (r *commitReport) sortChecks() {
	byTarget := map[string]*source{}
	sourceFor := func(key, target, name string, isBuild bool) *source {
		if byTarget[key] == nil {
			byTarget[key] = &source{name: name, target: target, isBuild: isBuild}
			r.sources = append(r.sources, byTarget[key])
		}
		return byTarget[key]
	}
	runURL := func(id int64) string { return fmt.Sprintf("https://github.com/%s/actions/runs/%d", r.Repo, id) }
	replaced := map[int64]bool{}
	for i, run := range r.Runs {
		if replaced[run.ID] = slices.ContainsFunc(r.Runs, func(later ghactions.Run) bool { return r.replaces(later, run) }); !replaced[run.ID] {
			sourceFor(runURL(run.ID), runURL(run.ID), run.Workflow, false).run = &r.Runs[i]
		}
	}
	for _, check := range r.Checks {
		// Any app can link anywhere, so a link gives only ids, and only if it is to the service.
		link := cmp.Or(check.DetailsURL, check.URL)
		if m := pipelinesID.FindStringSubmatch(check.ExternalID); m != nil && check.App == "azure-pipelines" && check.DetailsURL == "" {
			// The id lacks the organization, but a project's GUID is in no other.
			link = "https://dev.azure.com/dnceng-public/" + m[2] + "/_build/results?buildId=" + m[1]
		}
		build, buildErr := azdo.ParseRef(link)
		run, _ := ghactions.ParseRef(link)
		var s *source
		switch {
		case isAnalysis(check):
			r.analyses = append(r.analyses, check)
		case buildErr == nil && build.Org != "" && r.azdo.Serves(link):
			name, _, _ := strings.Cut(check.Name, " (")
			s = sourceFor(fmt.Sprint(strings.ToLower(build.Org), "/", build.Build), link, name, true)
		case check.App == "github-actions" && run.Run > 0 && strings.EqualFold(run.Repo, r.Repo):
			if !replaced[run.Run] {
				s = sourceFor(runURL(run.Run), runURL(run.Run), check.Name, false)
			}
		default:
			r.foreign = append(r.foreign, check)
		}
		if s != nil {
			s.checks = append(s.checks, check)
		}
	}
}

// readSources reads those that are not green, failed ones first. A running one may already hold failures.
func (r *commitReport) readSources(ctx context.Context) error {
	r.sources = slices.DeleteFunc(r.sources, func(s *source) bool {
		// A build that partially succeeded may hold failed tests.
		return !r.readGreen && !s.has(func(c ghactions.Nullable) bool { return !isFine(c) || (s.isBuild && c == "neutral") })
	})
	slices.SortStableFunc(r.sources, func(a, b *source) int {
		return slices.Index([]bool{true, false}, a.has(isRed)) - slices.Index([]bool{true, false}, b.has(isRed))
	})
	for _, s := range r.sources[min(len(r.sources), maxSources):] {
		s.err = fmt.Errorf("only %d builds and runs are read at once; diagnose this one on its own", maxSources)
	}
	_, err := parallel.Map(ctx, r.sources[:min(len(r.sources), maxSources)], sourcesAtOnce, nil, func(s *source) (struct{}, error) {
		s.err = r.readSource(ctx, s)
		return struct{}{}, nil
	})
	return err
}

func (r *commitReport) readSource(ctx context.Context, s *source) error {
	if !s.isBuild {
		a, err := r.readActions(ctx, s.target, false)
		if err == nil {
			s.name, s.found, s.diagnosis, s.pipeline = a.Run.Workflow, &a.grouping, a.diagnosis(), a
		}
		return err
	}
	b, err := r.openBuild(ctx, s.target)
	if err != nil {
		return err
	}
	fromPipelines := slices.ContainsFunc(s.checks, func(c ghactions.CommitCheck) bool { return c.App == "azure-pipelines" })
	if head := cmp.Or(b.Build.PullRequest, &azdo.PullRequest{}).HeadCommit; !fromPipelines && head != r.SHA && b.Build.SourceVersion != r.SHA {
		return errors.New("its link leads to a build of another commit")
	}
	j, err := b.examine(ctx)
	if err == nil {
		s.name, s.found, s.diagnosis, s.pipeline = cmp.Or(b.Build.DefinitionName, s.name), &j.grouping, j.diagnosis(), b
	}
	return err
}

func (r *commitReport) joinSources() {
	var jobs []int64
	for _, s := range r.sources {
		if s.err != nil {
			r.gaps = append(r.gaps, fmt.Sprintf("%s could not be read: %v.", s.name, s.err))
		} else {
			several := slices.ContainsFunc(r.sources, func(other *source) bool { return other != s && other.isBuild == s.isBuild && other.has(isRed) })
			r.merge(s.found, map[bool]string{true: s.name + " / "}[several])
			r.gaps = append(r.gaps, s.diagnosis.Gaps...)
		}
		if a, ok := s.pipeline.(*actionsRun); ok {
			for _, job := range a.Jobs {
				jobs = append(jobs, job.ID)
			}
		}
		// A red check stays a cause unless its source explains it, or is being run again.
		if s.has(isRed) && (s.err != nil || (len(s.found.groups) == 0 && !s.diagnosis.Running && !(s.run != nil && s.run.Conclusion == "success"))) {
			at := max(slices.IndexFunc(s.checks, func(c ghactions.CommitCheck) bool { return isRed(c.Conclusion) }), 0)
			if len(s.checks) == 0 {
				s.checks = []ghactions.CommitCheck{{Check: ghactions.Check{Name: s.name, URL: s.run.URL}}}
			}
			r.addCheck(s.checks[at])
		}
	}
	r.gaps = english.FewGaps(distinct(r.gaps))
	// These only sum up the others, so they are a cause only where nothing else is.
	var summaries []ghactions.CommitCheck
	for _, check := range slices.Concat(r.foreign, r.analyses) {
		switch {
		case !isRed(check.Conclusion) || (check.ID != 0 && slices.Contains(jobs, check.ID)):
		case isAnalysis(check) || (strings.HasPrefix(check.Name, "Maestro auto-merge") && strings.Contains(strings.ToLower(check.Name), "checks")):
			summaries = append(summaries, check)
		default:
			r.addCheck(check)
		}
	}
	for _, check := range summaries {
		if len(r.groups) == 0 {
			r.addCheck(check)
		}
	}
}

func (r *commitReport) addCheck(check ghactions.CommitCheck) {
	finding := r.declare(classify.Unknown, "The check "+check.Name+" failed", remark{next: "Open the check's page: hlx has only what it reports."})
	for line := range strings.Lines(check.Title + "\n" + check.Summary) {
		if line = strings.TrimSpace(line); line != "" && len(finding.Evidence) < 8 {
			finding.Evidence = append(finding.Evidence, line)
		}
	}
	r.add(Place{Name: check.Name, URL: cmp.Or(check.DetailsURL, check.URL)}, []classify.Finding{finding}, nil)
}

// tally counts the checks that stand, and runs that have none.
func (r *commitReport) tally() (total, failed int, pending, unfinished []string) {
	count := func(name string, conclusion ghactions.Nullable) {
		switch {
		case isRed(conclusion):
			failed++
		case conclusion == "":
			pending = append(pending, name)
		case !isFine(conclusion):
			unfinished = append(unfinished, name)
		}
	}
	total = len(r.Checks)
	for _, check := range r.foreign {
		count(check.Name, check.Conclusion)
	}
	for _, check := range r.analyses {
		count(check.Name, check.Conclusion)
	}
	for _, s := range r.sources {
		for _, check := range s.checks {
			// The check of a job that may fail is red in a green run.
			if s.run == nil || s.run.Conclusion != "success" {
				count(check.Name, check.Conclusion)
			}
		}
		if len(s.checks) == 0 {
			total++
			count(s.name, s.run.Conclusion)
		} else if s.diagnosis != nil && s.diagnosis.Running && !s.has(func(c ghactions.Nullable) bool { return c == "" }) {
			pending = append(pending, s.name)
		}
	}
	return total, failed, pending, unfinished
}

func (r *commitReport) diagnosis(target string) *Diagnosis {
	total, failed, pending, unfinished := r.tally()
	d := &Diagnosis{Target: oneLine(target), Causes: r.causes(), Gaps: r.gaps, Running: len(pending) > 0}
	if r.PullRequest != nil {
		d.Target = cmp.Or(r.PullRequest.URL, d.Target)
	}
	d.Notes = append(subscriptionNotes(r.PullRequest), r.disagreements(r.analyses, d.Causes)...)
	for _, s := range r.sources {
		if s.diagnosis != nil {
			d.Notes = append(d.Notes, s.diagnosis.Notes...)
		}
	}
	if r.PullRequest != nil && r.PullRequest.Conflicts {
		d.Notes = append(d.Notes, "The pull request has conflicts. They block the merge, and keep CI from starting.")
	}
	checks := english.Count(total, "check")
	switch {
	case len(d.Causes) > 0:
		d.Status, d.Summary = Failed, verdictSummary(&r.grouping, fmt.Sprintf("%d of %s", max(failed, 1), checks))
		own := slices.DeleteFunc(slices.Clone(d.Causes), func(c Cause) bool { return !c.needsAuthor() })
		if len(own) > 0 {
			d.Summary += fmt.Sprintf(" Blocking: %s.", map[bool]string{true: "the first", false: fmt.Sprint("the first ", len(own))}[len(own) == 1])
		} else if len(d.Gaps) == 0 {
			d.Summary += " None needs a fix in this change."
		}
	case len(pending) > 0:
		d.Status, d.Summary = Running, "Nothing has failed yet in "+checks+"."
	case total == 0 && len(r.Runs) == 0:
		d.Status, d.Summary = Unknown, "Nothing has reported on the commit."
	case len(r.Checks) > 0 && !slices.ContainsFunc(r.Checks, func(c ghactions.CommitCheck) bool { return c.Conclusion != "skipped" }):
		d.Status, d.Summary = Unknown, "Every check was skipped."
	case len(unfinished) > 0 || len(d.Gaps) > 0:
		d.Status, d.Summary = Unknown, "No failure was seen in "+checks+", but the picture is incomplete."
	default:
		d.Status, d.Summary = Passed, "Nothing failed in "+checks+"."
	}
	if len(pending) > 0 {
		d.Summary += " Pending: " + english.Some(pending, 2) + "."
	}
	if len(unfinished) > 0 {
		d.Summary += " No result: " + english.Some(unfinished, 2) + "."
	}
	if len(d.Gaps) > 0 && d.Status != Unknown {
		d.Summary += " Not everything could be read: see the gaps."
	}
	return d
}

// disagreements compares the verdicts with those of .NET's own analysis.
func (q *inquiry) disagreements(analyses []ghactions.CommitCheck, causes []Cause) (notes []string) {
	var ours []string
	untracked := 0
	for _, cause := range causes {
		if cause.Attribution == Known {
			ours = append(ours, cause.KnownIssues[0].ID)
		} else {
			untracked++
		}
	}
	for _, check := range analyses {
		// Its text also links to issues that are no known errors.
		theirs := slices.DeleteFunc(slices.Clone(check.Issues), func(id string) bool { return q.issues[id].Number == 0 || slices.Contains(ours, id) })
		if len(theirs) > 0 {
			notes = append(notes, fmt.Sprintf("%s credits %s, which hlx does not find to explain any cause.", check.Name, english.Some(theirs, 3)))
		}
		missing := slices.DeleteFunc(distinct(slices.Clone(ours)), func(id string) bool { return slices.Contains(check.Issues, id) })
		switch {
		case check.Conclusion == "success" && untracked > 0:
			notes = append(notes, fmt.Sprintf("%s is green, though no known issue explains %s. It may have been overridden, or rest on a broad rule.", check.Name, english.Count(untracked, "cause")))
		case isRed(check.Conclusion) && untracked == 0 && len(ours) > 0:
			notes = append(notes, check.Name+" is red, though known issues explain every cause. It may be counting a wrapper's error.")
		case check.Conclusion != "" && len(missing) > 0:
			notes = append(notes, fmt.Sprintf("%s does not mention %s, which hlx matched.", check.Name, english.Some(missing, 3)))
		}
	}
	return notes
}
