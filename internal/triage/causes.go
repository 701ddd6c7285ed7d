package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// A Cause is failures that came and went together.
type Cause struct {
	*verdict.Cause // as the example has it
	Title          string
	State          State
	Because        string
	Seen           []*Entry // the runs that had it, newest first
	PullRequests   int
	Example        *Entry
	ExampleURL     string // of the attempt that had it
	Marks          []Mark // in each of the window's runs; nil for one that is a pull request's own
	// Matches are the known issues that match it in the example, and Suspects what it may have begun with.
	Matches  []verdict.Match
	Suspects Suspects

	troubles []*trouble
}

// Causes judges the failures that have been read. Those that are broken come first, and then those of the most pull requests.
// It reads the few green runs on which a state rests, since a green run may have skipped the job.
func (w *Window) Causes(ctx context.Context) []*Cause {
	const maxVerified = 30 // troubles in one round
	all, entryOf := w.troubles()
	observer := new(verdict.Observer)
	for _, batch := range []int{1, 4, 16, 0} {
		for _, t := range all {
			w.judge(t, observer)
		}
		all = w.joinSuccessors(all, entryOf, observer)
		var green []*Entry
		for _, t := range lists.First(distinctOnsets(all), maxVerified) {
			green = lists.AppendNew(green, slices.Concat(lists.First(t.toVerify[0], batch), lists.First(t.toVerify[1], batch))...)
		}
		if len(green) == 0 {
			break
		}
		_, _ = parallel.Map(ctx, green, runsAtOnce, nil, func(e *Entry) (struct{}, error) {
			if record, err := w.read(ctx, e, reading{}); err == nil {
				e.Record = record
			} else {
				e.Err = err
			}
			return struct{}{}, nil
		})
	}
	for _, t := range all {
		if steady := w.splitSteady(t, entryOf, observer); steady != nil {
			all = append(all, steady)
		}
	}
	_, _ = parallel.Map(ctx, all, runsAtOnce, nil, func(t *trouble) (struct{}, error) {
		if w.isOwnDoing(ctx, t) {
			t.standing = standing{state: Own}
		}
		return struct{}{}, nil
	})
	causes := w.join(all)
	slices.SortStableFunc(causes, func(a, b *Cause) int {
		isBroken := map[State]int{Broken: 1, Own: -1}
		return cmp.Or(isBroken[b.State]-isBroken[a.State], b.PullRequests-a.PullRequests, len(b.Seen)-len(a.Seen), newestFirst(a.Seen[0], b.Seen[0]))
	})
	return causes
}

// joinSuccessors makes one trouble of a test that has gone from one error to another on the branch, with no pass between.
func (w *Window) joinSuccessors(all []*trouble, entryOf map[*ci.Run]*Entry, observer *verdict.Observer) []*trouble {
	latest := map[string]*trouble{}
	for _, t := range lists.Keep(all, func(t *trouble) bool { return t.state == Broken && t.lastFailure != nil }) {
		latest[t.kin[0].Test()] = t
	}
	grown := map[*trouble]bool{}
	all = slices.DeleteFunc(all, func(t *trouble) bool {
		successor := latest[t.kin[0].Test()]
		if !t.isReplaced || t.state != Fixed || t.kin[0].Test() == "" || successor == nil {
			return false
		}
		successor.kin, grown[successor] = append(successor.kin, t.kin...), true
		return true
	})
	for t := range grown {
		t.index(entryOf)
		w.judge(t, observer)
	}
	return all
}

// distinctOnsets returns the troubles that need a green run read, but one of those that need the same.
func distinctOnsets(all []*trouble) []*trouble {
	taken := map[[2]*Entry]bool{{}: true}
	return lists.Keep(all, func(t *trouble) bool {
		nearest := [2]*Entry{cmp.Or(t.toVerify[0]...), cmp.Or(t.toVerify[1]...)}
		isNew := !taken[nearest]
		taken[nearest] = true
		return isNew
	})
}

// splitSteady takes from a flaky test an error of its own that now fails every run, and returns that.
func (w *Window) splitSteady(t *trouble, entryOf map[*ci.Run]*Entry, observer *verdict.Observer) *trouble {
	if t.state != Flaky || len(t.kin) < 2 || t.lastFailure == nil {
		return nil
	}
	at := slices.IndexFunc(t.seen, func(e *Entry) bool { return e.Run == t.lastFailure })
	latest := t.sightings[t.seen[at]].occurrences[0].Of()
	steady := &trouble{kin: []*verdict.Distinct{latest}}
	steady.index(entryOf)
	if w.judge(steady, observer); steady.state != Broken || steady.streak < 2 {
		return nil
	}
	t.kin = lists.Keep(t.kin, func(d *verdict.Distinct) bool { return d != latest })
	t.index(entryOf)
	w.judge(t, observer)
	return steady
}

// fate is equal for troubles that came and went together.
func (t *trouble) fate() string {
	switch {
	case t.state == Own:
		return fmt.Sprint("own ", t.seen[0].Change)
	case t.firstFailure != nil && t.state != Flaky:
		return fmt.Sprint(t.state, " ", t.firstFailure.URL, " ", t.firstFailure.ID)
	}
	return fmt.Sprint(t.state, lists.Map(t.seen, func(e *Entry) int64 { return e.ID }))
}

// join groups troubles of one fate as a diagnosis would. Where that leaves many, as a build's errors do, they become one.
func (w *Window) join(all []*trouble) (causes []*Cause) {
	const maxApart = 5
	judged, troubleOf := make([]verdict.Judged, len(all)), map[*verdict.Distinct]*trouble{}
	for i, t := range all {
		_, s := t.example()
		o := s.occurrences[0]
		place := verdict.Place{Name: fmt.Sprint(o.Run.URL, o.At.Job, o.At.Part)}
		judged[i].Distinct = &verdict.Distinct{Failure: o.Failure, Occurrences: s.occurrences, Places: []verdict.Place{place}}
		judged[i].Verdict.Attribution, troubleOf[judged[i].Distinct] = verdict.Attribution(t.fate()), t
	}
	byFate := map[verdict.Attribution][]*verdict.Cause{}
	gathered := verdict.Gather(judged)
	for _, c := range gathered {
		byFate[c.Failures[0].Verdict.Attribution] = append(byFate[c.Failures[0].Verdict.Attribution], c)
	}
	for _, c := range gathered {
		cause := &Cause{Cause: c, Title: c.Title()}
		alike := byFate[c.Failures[0].Verdict.Attribution]
		if isMany := len(alike) > maxApart && troubleOf[c.Failures[0].Distinct].state != Own; isMany && c != alike[0] {
			continue
		} else if isMany {
			for _, other := range alike[1:] {
				c.Failures = append(c.Failures, other.Failures...)
			}
			cause.Title = c.Failures[0].Failure.Title + " and " + english.Count(len(c.Failures)-1, "other failure")
		}
		cause.troubles = lists.Map(c.Failures, func(f *verdict.Judged) *trouble { return troubleOf[f.Distinct] })
		w.describe(cause)
		causes = append(causes, cause)
	}
	return causes
}

func (w *Window) describe(c *Cause) {
	main := c.troubles[0]
	c.State, c.Because = main.state, main.because
	example, s := main.example()
	c.Example, c.ExampleURL = example, example.URL
	if o := s.occurrences[0]; !s.isFinal && o.Run.URL != example.URL {
		c.ExampleURL = o.Run.URL
	} else if !s.isFinal { // its service has no page for an attempt
		c.Because += " The example has it only in an earlier attempt."
		if o.At.Kind == ci.WorkItem {
			c.ExampleURL = cmp.Or(o.Place().URL, c.ExampleURL)
		}
	}
	isSeen := map[*Entry]bool{}
	for _, t := range c.troubles {
		for _, e := range t.seen {
			if !isSeen[e] {
				c.Seen, isSeen[e] = append(c.Seen, e), true
			}
		}
	}
	slices.SortStableFunc(c.Seen, newestFirst)
	if c.PullRequests = len(changes(c.Seen)); c.State == Own {
		return
	}
	c.Marks = make([]Mark, len(w.Entries))
	for _, t := range c.troubles {
		for i, seen := range t.series {
			c.Marks[i] = max(c.Marks[i], markOf(seen))
		}
	}
}

func markOf(seen verdict.Observation) Mark {
	switch {
	case seen.Outcome == verdict.SameError:
		return Failed
	case seen.Flaked:
		return Retried
	case seen.Outcome.Passed():
		return Passed
	case seen.Outcome == verdict.Unread:
		return Unread
	}
	return NotRun
}

// Rate is the share of the runs that had it, among those that got as far.
func (c *Cause) Rate() float64 {
	return float64(len(c.Seen)) / float64(max(len(c.Seen), lists.Count(c.Marks, func(m Mark) bool { return m >= Passed })))
}

// Grid returns the marks of some causes, oldest run first.
func (w *Window) Grid(causes []*Cause) *Grid {
	g := &Grid{Runs: lists.Map(w.Entries, func(e *Entry) Column { return e.Column }), Marks: map[string][]Mark{}}
	slices.Reverse(g.Runs)
	for _, c := range causes {
		g.Marks[c.Signature] = slices.Clone(c.Marks)
		slices.Reverse(g.Marks[c.Signature])
	}
	return g
}
