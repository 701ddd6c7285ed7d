package triage

import (
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// A State says how a failure stands now.
type State string

const (
	Broken         State = "broken"
	Flaky          State = "flaky"
	Infrastructure State = "infrastructure"
	Fixed          State = "fixed"
	Own            State = "" // the pull requests that have it may each have caused it
)

// standing is a trouble's state, and what that rests on.
type standing struct {
	state   State
	because string
	series  verdict.Series // in each of the window's runs
	// On the branch: the ends of the latest streak, and the passes around it. Any may be nil.
	lastPass, firstFailure, lastFailure, nextPass *ci.Run

	streak     int         // its length
	results    int         // how many of the branch's runs passed or had it, if there is a streak
	isReplaced bool        // the streak ended with another error
	toVerify   [2][]*Entry // the unread green runs before and after the streak, nearest first
}

// A track is the outcomes in some runs of one pipeline, newest first.
type track struct {
	entries []*Entry
	series  verdict.Series
}

func (w *Window) judge(t *trouble, observer *verdict.Observer) {
	t.standing = standing{}
	if len(changes(t.seen)) == 1 && !slices.ContainsFunc(t.seen, (*Entry).isOfBranch) {
		return
	}
	t.series = lists.Map(w.Entries, func(e *Entry) verdict.Observation { return t.observe(observer, e) })
	w.doubtGreenRuns(t.series)
	w.keepToNightly(t)
	// The pipeline that runs most often knows best, unless another has failed since its last word.
	all := lists.Map(t.pipelines(), func(p pipeline) standing { return w.standingIn(t, p, observer) })
	slices.SortStableFunc(all, func(a, b standing) int { return b.results - a.results })
	best := all[0]
	for _, other := range all[1:] {
		isLater := best.nextPass == nil || other.lastFailure != nil && other.lastFailure.Created.After(best.nextPass.Created)
		if best.state == Own || other.state == Broken && best.state != Broken && isLater {
			best = other
		}
	}
	best.series = t.series
	t.standing = best
}

// keepToNightly takes no pass from other runs, for what has failed several times and only on a schedule. Those may run fewer tests.
func (w *Window) keepToNightly(t *trouble) {
	const enough = 3
	isNightly := func(e *Entry) bool { return e.Event == "schedule" }
	if len(t.seen) < enough || lists.Count(t.seen, isNightly) < len(t.seen) {
		return
	}
	for i, e := range w.Entries {
		if !isNightly(e) {
			t.series[i] = verdict.Observation{Run: e.Run}
		}
	}
}

// pipelines has first those in which the branch has had it, each from the newest sighting.
func (t *trouble) pipelines() []pipeline {
	return lists.AppendNew(nil, lists.Map(slices.Concat(lists.Keep(t.seen, (*Entry).isOfBranch), t.seen), (*Entry).pipeline)...)
}

// doubtGreenRuns no longer takes a green run's word, once another of its kind has turned out not to run the job.
func (w *Window) doubtGreenRuns(series verdict.Series) {
	type kind struct {
		pipeline pipeline
		event    string
	}
	skips := map[kind]bool{}
	for i, e := range w.Entries {
		if e.Result == ci.Passed && !series[i].Outcome.Passed() {
			skips[kind{e.pipeline(), e.Event}] = true
		}
	}
	for i, e := range w.Entries {
		if series[i].Unasked && skips[kind{e.pipeline(), e.Event}] {
			series[i].Outcome = verdict.NotRun
		}
	}
}

func (w *Window) track(t *trouble, p pipeline, ofBranch bool) (k track) {
	for i, e := range w.Entries {
		if e.pipeline() == p && e.isOfBranch() == ofBranch {
			k.entries, k.series = append(k.entries, e), append(k.series, t.series[i])
		}
	}
	return k
}

func isSame(o verdict.Outcome) bool { return o == verdict.SameError }

// course follows the failure itself. Another error in its place neither adds to a streak nor proves a pass.
func (k track) course() verdict.Course {
	own := slices.Clone(k.series)
	for i := range own {
		if own[i].Outcome == verdict.OtherError {
			own[i].Outcome = verdict.NotRun
		}
	}
	return own.Course()
}

func (w *Window) standingIn(t *trouble, p pipeline, observer *verdict.Observer) (s standing) {
	branch := w.track(t, p, true)
	retried := lists.Count(t.series, func(seen verdict.Observation) bool { return seen.Flaked })
	course := branch.course()
	var pulls witnesses
	if course.Length > 0 {
		s = branch.around(course)
		pulls = w.witnesses(t, p, s)
		course.ComesAndGoes = pulls.showFlake(course, s, retried > 0)
		s.isReplaced = course.Ongoing && branch.series[:course.Last].Count(func(o verdict.Outcome) bool { return o == verdict.OtherError }) > 0
		// If a commit that had passed fails when it is run again, no commit is to blame.
		if slices.ContainsFunc(t.seen, func(e *Entry) bool {
			return e.isOfBranch() && !e.Created.After(s.firstFailure.Created) && t.passedAtFirst(observer, e)
		}) {
			s.lastPass = s.firstFailure
		}
	}
	isSteady, isReplaced := t.first().IsCompileError() && retried == 0, s.isReplaced
	name := w.Branch
	switch {
	case t.outage != nil && !(t.outage.MayLast && course.Ongoing && course.Length > 1 && !course.ComesAndGoes && !isReplaced):
		return standing{state: Infrastructure, because: "A machine, network or service failed." + passedWhenRetried(retried)}
	case course.Length == 0 && retried == 0:
		return w.standingInPulls(t, p, branch)
	case course.Length == 0:
		return standing{state: Flaky, because: "It comes and goes." + passedWhenRetried(retried)}
	case course.ComesAndGoes && !isSteady:
		failed := lists.Count(branch.series, func(seen verdict.Observation) bool { return isSame(seen.Outcome) || seen.Flaked })
		ran := english.Count(s.results, name+" run")
		s.state, s.because = Flaky, fmt.Sprintf("It comes and goes, in %d of %s.%s", failed, ran, passedWhenRetried(retried))
		if retried > 0 {
			s.toVerify = [2][]*Entry{} // a retry has shown what the green runs would
		}
	case isReplaced:
		s.state, s.because = Fixed, fmt.Sprintf("It failed in %s. Its step has since failed with another error, or is gone.", english.Count(course.Length, name+" run"))
	case course.Ongoing && course.Length == 1:
		s.state, s.because = Broken, fmt.Sprintf("It failed in the last %s run that got as far.", name)
	case course.Ongoing:
		s.state, s.because = Broken, fmt.Sprintf("It failed in each of the last %d %s runs that got as far.", course.Length, name)
	case course.Length > 1 || len(pulls.during) > 0 || t.first().Failure.Category == classify.BuildFailure || verdict.IsRevert(s.nextPass.Title):
		s.state, s.because = Fixed, s.describeFix(name)
	default:
		s.state, s.because = Flaky, fmt.Sprintf("It failed once on %s, and passed in the next run.", name)
	}
	return s
}

func (s standing) describeFix(branch string) string {
	return fmt.Sprintf("It failed in %s, and has passed since %.10s.", english.Count(s.streak, branch+" run"), s.nextPass.Commit)
}

func passedWhenRetried(runs int) string {
	if runs == 0 {
		return ""
	}
	return fmt.Sprintf(" It passed when run again in %s.", english.Count(runs, "run"))
}

// around finds the passes on each side of a streak, and the green runs that would have to be read to be sure of them.
func (k track) around(course verdict.Course) standing {
	s := standing{firstFailure: k.entries[course.First].Run, lastFailure: k.entries[course.Last].Run, streak: course.Length}
	s.results = k.series.Count(isSame) + k.series.Count(verdict.Outcome.Passed)
	nearest := func(from, step int) (pass *ci.Run, unread []*Entry) {
		for i := from + step; i >= 0 && i < len(k.series) && !isSame(k.series[i].Outcome); i += step {
			seen, e := k.series[i], k.entries[i]
			if pass == nil && seen.Outcome.Passed() {
				pass = e.Run
			}
			if !seen.Unasked && seen.Outcome.Passed() {
				break
			}
			// A nightly job is not looked for in every push.
			if seen.Unasked && e.Err == nil && (seen.Outcome.Passed() || e.Event == s.firstFailure.Event) {
				unread = append(unread, e)
			}
		}
		return pass, unread
	}
	s.lastPass, s.toVerify[0] = nearest(course.First, 1)
	s.nextPass, s.toVerify[1] = nearest(course.Last, -1)
	return s
}
