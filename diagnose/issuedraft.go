package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/knownissue"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/source/azure"
	"github.com/hlx-ci/hlx/internal/source/azurerepos"
	"github.com/hlx-ci/hlx/internal/triage"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// DraftKnownIssue writes an issue whose rule explains one cause, and tries that rule on recent runs. It files nothing.
//
// The target is a pull request, a commit, a run, a job or a build, whose repository or pipeline gives the window of
// runs; or it is what [Client.Triage] takes. cause is a signature from the diagnosis or from the triage, or a start that
// only one has. For a cause that says nothing of its own, the error is [ErrInvalidInput].
func (c *Client) DraftKnownIssue(ctx context.Context, target, cause string, opts *KnownIssueOptions) (*KnownIssueDraft, error) {
	if cause = strings.ToLower(names.TrimPasted(cause)); cause == "" {
		return nil, fault.Invalid(fmt.Sprintf("give %s: the signature of a cause, as a diagnosis or a triage shows it", param.InError(ctx, "cause")))
	}
	ctx, notes := note.Collect(ctx)
	t, err := c.openTrial(ctx, target, cause, opts)
	if err != nil {
		return nil, err
	}
	d := &drafter{trial: t}
	if d.subject, err = t.find(ctx, cause); err != nil {
		return nil, err
	}
	if err := d.propose(t.stage(ctx, 0.5)); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := t.try(ctx, d.compiled); err != nil {
		return nil, err
	}
	d.gatherOwn()
	tests := names.Distinct(lists.Map(d.own.sightings, func(s sighting) string { return s.Failure.Test }))
	t.tryOnGreen(ctx, d.compiled, d.subject.sightings, tests)
	best, err := d.choose()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	draft := d.write(ctx, best)
	draft.Backtest.Notes = append(notes.All(), draft.Backtest.Notes...)
	return draft, nil
}

// find looks among the target's causes, and then among the window's.
func (t *trial) find(ctx context.Context, signature string) (*triedCause, error) {
	var all []*triedCause
	for _, j := range t.diagnosed {
		attribution := j.cause.Failures[0].Verdict.Attribution
		all = append(all, &triedCause{
			title: j.cause.Title(), signature: j.cause.Signature, sightings: sightingsOf(j.cause, t.sourceOf),
			isOutage: attribution == verdict.Infrastructure, isBlamed: attribution == verdict.ThisChange,
		})
	}
	if !slices.ContainsFunc(all, func(c *triedCause) bool { return strings.HasPrefix(c.signature, signature) }) {
		causes, err := t.read(ctx)
		if err != nil {
			return nil, err
		}
		for _, c := range causes {
			if !slices.ContainsFunc(all, func(other *triedCause) bool { return other.signature == c.Signature }) {
				all = append(all, triedCauseOf(c))
			}
		}
	}
	if len(all) == 0 {
		const message = "there is no cause %q, since no failure was found: give the run that had it, or widen %s"
		return nil, t.unlessUnread(fault.Invalid(fmt.Sprintf(message, httpx.Quotable(signature), param.InError(ctx, "since"))))
	}
	at, err := findCause(&Diagnosis{Causes: lists.Map(all, func(c *triedCause) Cause { return Cause{Title: c.title, Signature: c.signature} })}, signature)
	if err != nil {
		return nil, t.unlessUnread(err)
	}
	return all[at], nil
}

// unlessUnread keeps a user from taking for a mistake what only a part of the window has left unfound.
func (t *trial) unlessUnread(err error) error {
	if unread := lists.Count(t.window.Entries, (*triage.Entry).IsUnread); unread > 0 {
		return fmt.Errorf("%w. But %s could not be read: ask again to go on from what is cached", err, english.Count(unread, "run"))
	}
	return err
}

// sourceOf is nil for what is of no pipeline, such as a commit's own check.
func (t *trial) sourceOf(run *ci.Run) ci.Source {
	if at := slices.IndexFunc(t.targetRuns, func(s *sourced) bool { return s.run == run }); at >= 0 {
		return t.targetRuns[at].source
	}
	return nil
}

// A drafter finds the rule for one cause.
type drafter struct {
	*trial
	subject  *triedCause // as it was asked for
	example  sighting    // from which the rules are made
	isWide   bool        // the subject is not just a few tests
	rules    []knownissue.Rule
	compiled []*classify.KnownRule // of each rule
	own      *triedCause           // the subject, wherever the trial found it
}

func (d *drafter) refusal(reason string) error {
	const message = "no rule was drafted for %q: %s. Such a rule would excuse unrelated failures. " +
		"Read the cause in full with `hlx diagnose %s --cause %s`, and if its log has a more telling line, try that with `hlx known-issue test`. " +
		"Otherwise file an ordinary issue"
	title := logtext.Cut(logtext.OneLine(d.subject.title), 100)
	return fault.Invalid(fmt.Sprintf(message, title, reason, shellquote.Join(d.example.Run.URL), d.subject.signature))
}

// propose makes the candidates from the example's raw log.
func (d *drafter) propose(ctx context.Context) error {
	// The best example is still red with it, and has no pull request that may be to blame.
	red := lists.Keep(d.subject.sightings, func(s sighting) bool { return !s.Run.IsAttempt })
	d.example = slices.Concat(lists.Keep(red, func(s sighting) bool { return s.listed.Branch == d.window.Branch }), red, d.subject.sightings)[0]
	failure := d.example.Failure
	if failure.Declared || failure.Unnamed || d.example.source == nil {
		return d.refusal("it printed no error of its own, or its log was not read")
	}
	sample := knownissue.Sample{Finding: failure.Finding, IsOutage: d.subject.isOutage}
	taken := map[string]bool{failure.Signature: true}
	for _, s := range d.subject.sightings {
		if !taken[s.Failure.Signature] {
			sample.Others, taken[s.Failure.Signature] = append(sample.Others, s.Failure.Finding), true
		}
	}
	var err error
	sample.Log, err = knownissue.RawLines(ctx, d.example.openLog, failure.Finding)
	d.addPeers(ctx, &sample)
	if d.rules = sample.Candidates(); len(d.rules) == 0 && err != nil && !errors.Is(err, ci.ErrNoLog) {
		return fmt.Errorf("no rule was drafted, since the cause's log could not be read: %w", err)
	} else if len(d.rules) == 0 {
		return d.refusal("its error is too generic, like a bare exit code, timeout, exception type or assertion")
	}
	if err == nil {
		d.rules, err = knownissue.WithoutPassing(ctx, d.example.openLog, d.rules)
	}
	if len(d.rules) == 0 {
		return d.refusal("what it says is also in the lines of tests that passed")
	} else if err != nil && !errors.Is(err, ci.ErrNoLog) {
		d.gaps = append(d.gaps, fmt.Sprintf("The cause's raw log could not be read: %s.", logtext.OneLine(err.Error())))
	}
	for i, rule := range d.rules {
		compiled, err := rule.Compile(fmt.Sprint("draft ", i+1))
		if err != nil {
			return err
		}
		d.compiled = append(d.compiled, compiled)
	}
	return nil
}

// addPeers gives the sample the cause's other tests, if they are few.
func (d *drafter) addPeers(ctx context.Context, sample *knownissue.Sample) {
	tests := names.Distinct(lists.Map(d.subject.sightings, func(s sighting) string { return s.Failure.Test }))
	functions := names.Distinct(lists.Map(tests, knownissue.WithoutArguments))
	if len(tests) > knownissue.FewTests && len(functions) == 1 { // many rows of one test
		sample.Finding.Test, tests = knownissue.WithoutArguments(sample.Finding.Test), nil
	}
	d.isWide = len(tests) > knownissue.FewTests || slices.ContainsFunc(d.subject.sightings, func(s sighting) bool { return s.Failure.Test == "" })
	if sample.IsWide = d.isWide; d.isWide {
		return
	}
	for _, test := range lists.Keep(tests, func(test string) bool { return test != sample.Finding.Test }) {
		s := d.subject.sightings[slices.IndexFunc(d.subject.sightings, func(s sighting) bool { return s.Failure.Test == test })]
		log, _ := knownissue.RawLines(ctx, s.openLog, s.Failure.Finding) // without it the rule is tied less closely, and the draft says so
		sample.Peers = append(sample.Peers, knownissue.Sample{Finding: s.Failure.Finding, Log: log})
	}
}

func (s sighting) openLog(ctx context.Context) (io.ReadCloser, error) {
	if origin := s.Failure.Origin; origin != nil && origin.OpenLog != nil {
		return origin.OpenLog(ctx)
	} else if opener, ok := s.source.(ci.LogOpener); ok && origin == nil {
		return opener.OpenLog(ctx, s.Run, s.At)
	}
	return nil, ci.ErrNoLog
}

// gatherOwn moves the subject's failures into a cause of their own, which comes first. A diagnosis and a triage may group them otherwise.
func (d *drafter) gatherOwn() {
	kin := map[string]bool{}
	for _, s := range d.subject.sightings {
		kin[s.Of().Kin()] = true
	}
	isOwn := func(s sighting) bool { return kin[s.Of().Kin()] }
	d.own = &triedCause{title: d.subject.title, signature: d.subject.signature}
	for _, c := range d.causes {
		isSameOutage := c.isOutage && slices.ContainsFunc(c.sightings, isOwn)
		moves := func(s sighting) bool { return isSameOutage || isOwn(s) }
		d.own.sightings = append(d.own.sightings, lists.Keep(c.sightings, moves)...)
		c.sightings = slices.DeleteFunc(c.sightings, moves)
	}
	d.causes = slices.Insert(d.causes, 0, d.own)
}

// missed counts the places of the subject that a rule does not explain.
func (d *drafter) missed(id string) int {
	return lists.Count(d.own.sightings, func(s sighting) bool {
		line, _ := s.match(id)
		return line == ""
	})
}

// choose takes a candidate that names the test, then the one that excuses the fewest other causes, and then the one that misses least of its own.
func (d *drafter) choose() (int, error) {
	best, bestCost, greenLine := -1, []int(nil), ""
	for i, rule := range d.compiled {
		matches, _ := d.excused(rule.ID)
		cost, green := []int{0, len(matches), d.missed(rule.ID)}, d.passingLines(rule.ID)
		if !d.subject.isOutage { // which strikes whatever is running
			cost[0] = -int(min(d.rules[i].Tie, knownissue.ByShortName))
		}
		switch {
		case d.missed(rule.ID) == len(d.own.sightings):
		case len(green) > 0:
			greenLine = cmp.Or(greenLine, green[0])
		case best < 0 || slices.Compare(cost, bestCost) < 0:
			best, bestCost = i, cost
		}
	}
	switch {
	case best >= 0:
		return best, nil
	case greenLine != "":
		return 0, d.refusal(fmt.Sprintf("green runs print the same, as in %q", logtext.Cut(greenLine, 150)))
	case len(d.own.sightings) == 0:
		return 0, d.unlessUnread(fault.New(ErrNotFound, "no rule was drafted, since no run that has the cause could be read again to try one"))
	}
	return 0, d.refusal("nothing that is particular to it stands in its own lines of the log")
}

func (d *drafter) write(ctx context.Context, chosen int) *KnownIssueDraft {
	run, f, rule := d.example.listed, d.example.Failure.Finding, d.compiled[chosen]
	form := knownissue.Form{Finding: f, Title: d.subject.title, Leg: cmp.Or(f.Test, d.example.Place().Name), BuildURL: d.example.Run.URL, Rule: d.rules[chosen]}
	pages := hosts.GitHubPages(d.client.github.BaseURL())
	if run.PullRequest > 0 && azurerepos.Has(run.Repo) {
		form.PullRequest = fmt.Sprint(run.Repo, "/pullrequest/", run.PullRequest)
	} else if run.PullRequest > 0 && run.Repo != "" {
		form.PullRequest = fmt.Sprint(pages, "/", run.Repo, "/pull/", run.PullRequest)
	}
	repo, labels := homeOfIssue(run, d.subject.isOutage)
	if form.Labels = labels; repo != "" {
		form.RepoURL = pages + "/" + repo
	}
	issue, b := form.Issue(), d.backtest(ctx, rule)
	if missed := d.missed(rule.ID); missed > 0 {
		b.addDoubt(fmt.Sprintf("It misses %d of the %d places that had the cause.", missed, len(d.own.sightings)))
	}
	tie, isFewTests := form.Rule.Tie, !d.isWide && !d.subject.isOutage
	if tie == knownissue.Untied && isFewTests {
		b.addDoubt("Nothing ties it to the test, so it would excuse any test that fails with this message.")
	} else if tie == knownissue.ByFile {
		b.addDoubt("Only the file ties it to the test, so it would excuse any test there that fails with this message.")
	}
	// Outside .NET, a result's stack starts with its message.
	_, isOnAzure := d.example.source.(*azure.Source)
	missesResult := isOnAzure && tie > knownissue.ByFile && (tie != knownissue.ByFrame || f.Runner == "dotnet" || strings.HasSuffix(f.File, ".cs"))
	if f.Guessed && b.PassingRunsTried == 0 {
		b.addDoubt("Its line is only the likeliest one of the log, and may be in green runs too.")
	}
	if len(b.CoveredBy) > 0 {
		b.addDoubt("It would be a duplicate of " + b.CoveredBy[0].ID + ".")
	}
	isOfExamplesPull := func(s sighting) bool { return run.PullRequest > 0 && s.listed.PullRequest == run.PullRequest }
	isAlone := len(d.window.Entries) > 0 && lists.Count(d.own.sightings, isOfExamplesPull) == len(d.own.sightings)
	for _, n := range []struct {
		applies bool
		text    string
	}{
		{d.subject.isBlamed, "The diagnosis blames the change itself. Fix that, rather than file an issue."},
		{isAlone && !d.subject.isBlamed, "Only one pull request has had it in the window. Make sure that its change is not the cause."},
		{tie == knownissue.Untied && !isFewTests, "The rule names no test, so it excuses any failure that prints its text. Check that only this cause does."},
		{tie == knownissue.ByShortName, "The rule has the test's name without its file, so it also excuses a namesake that fails with this message."},
		{missesResult, "No field of a published result has both the test's name and its message, so Build Analysis finds this rule only in a log. " +
			"It credits the step, or every failed test of a Helix work item."},
		{f.Guessed, "No line proves why it failed. Check that the rule's text is the error, and not something printed beside it."},
		{f.Category == classify.BuildFailure && !d.subject.isOutage, "A broken build is better fixed: while it is excused, changes merge without having been built."},
		{repo == "", "The code is not on GitHub, so there is no repository whose issues hlx would read for it."},
		{issue.LacksBody, "The body is too long for the link: paste it into the form."},
	} {
		if n.applies {
			b.Notes = append(b.Notes, n.text)
		}
	}
	return &KnownIssueDraft{Title: issue.Title, Body: issue.Body, Labels: labels, URL: issue.URL, Backtest: *b}
}
