package triage

import (
	"cmp"
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/verdict"
)

// A trouble is one failure, followed through the window.
type trouble struct {
	kin       []*verdict.Distinct
	outage    *ci.Outage
	sightings map[*Entry]*sighting
	seen      []*Entry // the keys of sightings, newest first
	places    map[pipeline][]ci.Location
	standing
}

// A sighting is a trouble in one run.
type sighting struct {
	occurrences []*verdict.Occurrence // in the last attempt that has it
	isFinal     bool                  // that is the run's last attempt
}

// troubles finds them in the runs that have been read.
func (w *Window) troubles() (all []*trouble, entryOf map[*ci.Run]*Entry) {
	var runs []*ci.Run
	entryOf = map[*ci.Run]*Entry{}
	for _, e := range lists.Keep(w.Entries, func(e *Entry) bool { return e.whole() != nil }) {
		for _, try := range tries(e.whole()) {
			// What fails in a green run was allowed to.
			if try.IsAttempt || e.Result != ci.Passed {
				runs, entryOf[try] = append(runs, withoutStandIns(try)), e
			}
		}
	}
	byKey := map[string][]*trouble{}
	for _, d := range verdict.Distinguish(runs...) {
		key, t := cmp.Or(d.Test(), d.Failure.Signature), &trouble{}
		if outage, ok := entryOf[d.Occurrences[0].Run].Record.Outages[d.Failure.Signature]; ok {
			key, t.outage = "outage\n"+outage.Subject, &outage
		}
		isAlike := func(other *trouble) bool { return t.outage != nil || d.Test() == "" || d.Resembles(other.kin[0]) }
		if at := slices.IndexFunc(byKey[key], isAlike); at >= 0 {
			t = byKey[key][at]
		} else {
			byKey[key], all = append(byKey[key], t), append(all, t)
		}
		t.kin = append(t.kin, d)
	}
	for _, t := range all {
		t.index(entryOf)
	}
	return all, entryOf
}

// withoutStandIns drops the failures that stand only for a log which was not read. Such a run counts as unread.
func withoutStandIns(run *ci.Run) *ci.Run {
	for _, job := range run.Jobs {
		for _, part := range lists.Keep(job.Parts, func(part *ci.Part) bool { return part.LogUnread }) {
			part.Failures = lists.Keep(part.Failures, func(f ci.Failure) bool { return f.Category != classify.Unknown })
		}
	}
	return run
}

func (t *trouble) index(entryOf map[*ci.Run]*Entry) {
	t.sightings, t.seen, t.places = map[*Entry]*sighting{}, nil, map[pipeline][]ci.Location{}
	for _, d := range t.kin {
		for _, o := range d.Occurrences {
			e := entryOf[o.Run]
			s := t.sightings[e]
			if s == nil {
				s = &sighting{}
				t.sightings[e], t.seen = s, append(t.seen, e)
			}
			if !o.Run.IsAttempt && !s.isFinal {
				s.occurrences, s.isFinal = nil, true
			}
			if len(s.occurrences) == 0 || s.occurrences[0].Run == o.Run {
				s.occurrences = append(s.occurrences, o)
			}
		}
	}
	slices.SortStableFunc(t.seen, newestFirst)
	// A pass counts only in a job where the branch has had it: a pull request may fail in more.
	const maxPlaces = 8
	onBranch := map[pipeline]bool{}
	for _, e := range slices.Concat(lists.Keep(t.seen, (*Entry).isOfBranch), t.seen) {
		p := e.pipeline()
		if onBranch[p] = onBranch[p] || e.isOfBranch(); e.isOfBranch() || !onBranch[p] {
			places := lists.Map(lists.First(t.sightings[e].occurrences, maxPlaces), func(o *verdict.Occurrence) ci.Location { return o.At })
			t.places[p] = lists.First(lists.AppendNew(t.places[p], places...), maxPlaces)
		}
	}
}

func (e *Entry) isOfBranch() bool { return e.Change == "" }

// changes returns the distinct pull requests of some runs.
func changes(runs []*Entry) map[string]bool {
	found := map[string]bool{}
	for _, e := range runs {
		found[e.Change] = true
	}
	delete(found, "")
	return found
}

// example is the run to diagnose: the newest that is still red with it, and the branch's own if there is one.
func (t *trouble) example() (*Entry, *sighting) {
	isRed := func(e *Entry) bool { return t.sightings[e].isFinal }
	red := lists.Keep(t.seen, isRed)
	e := slices.Concat(lists.Keep(red, (*Entry).isOfBranch), red, t.seen)[0]
	return e, t.sightings[e]
}

func (t *trouble) first() *verdict.Occurrence { return t.kin[0].Occurrences[0] }
