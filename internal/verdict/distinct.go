// Package verdict compares runs, judges whose doing each failure is, and then groups
// failures into causes. It works on plain data: it makes no request and knows no service.
package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/report"
)

// A Distinct is one failure, with each place in which it occurred.
type Distinct struct {
	Failure            *ci.Failure // the first, which stands for all
	Count, RetryPasses int
	Occurrences        []Occurrence
	Places             []Place
	Context            []string    // more of the log in which it is the main failure
	sameTest           []*Distinct // the failures of its test, itself included
	isMain             bool        // in some part, it is the most important failure
}

// A Place is a part, as it is shown.
type Place struct{ Name, URL string }

// An Occurrence is a failure in one place.
type Occurrence struct {
	Run   *ci.Run
	At    ci.Location
	Known []classify.KnownMatch
}

// Distinguish returns the distinct failures of runs. Each part's main failure comes before any
// part's lesser ones, so that a hundred failed tests cannot push a crash out of the budget.
func Distinguish(runs ...*ci.Run) (all []*Distinct) {
	bySignature := map[string][]*Distinct{}
	for _, run := range runs {
		for _, found := range failedParts(run) {
			for i := range found.part.Failures {
				f := &found.part.Failures[i]
				f.File = names.InGoModule(f.File, f.Test, run.Repo)
				namesakes := bySignature[f.Signature]
				at := slices.IndexFunc(namesakes, func(d *Distinct) bool { return !IsTest(f.Finding) || report.SameFile(d.Failure.Finding, f.Finding) })
				if at < 0 {
					at, namesakes = len(namesakes), append(namesakes, &Distinct{Failure: f})
					bySignature[f.Signature], all = namesakes, append(all, namesakes[at])
				}
				namesakes[at].add(run, found, i)
			}
		}
	}
	linkTests(all)
	slices.SortStableFunc(all, func(a, b *Distinct) int { return cmp.Or(a.rank()-b.rank(), len(b.Places)-len(a.Places)) })
	return all
}

// linkTests lets a test that fails in several jobs, with another error in each, be seen to fail in all of them.
func linkTests(all []*Distinct) {
	byTest := map[string][]*Distinct{}
	for _, d := range all {
		if IsTest(d.Failure.Finding) && d.Occurrences[0].At.Job != "" {
			byTest[d.Failure.Test] = append(byTest[d.Failure.Test], d)
		}
	}
	for _, linked := range byTest {
		for _, d := range linked {
			d.sameTest = linked
		}
	}
}

type failedPart struct {
	part *ci.Part
	at   ci.Location
}

func failedParts(run *ci.Run) (found []failedPart) {
	for _, job := range run.Jobs {
		steps := lists.Keep(job.Parts, func(part *ci.Part) bool { return part.Kind == ci.Step && part.Key != "" && part.Result == ci.Failed })
		for _, part := range lists.Keep(job.Parts, func(part *ci.Part) bool { return len(part.Failures) > 0 }) {
			at := ci.Location{Kind: part.Kind, Job: job.Key, Part: part.Key, Report: part.Report, Ambiguous: job.Ambiguous || part.Ambiguous}
			at.Ambiguous = at.Ambiguous || (part.Kind == ci.Reported && len(steps) > 1) // a report does not say which step wrote it
			found = append(found, failedPart{part, at})
		}
	}
	slices.SortStableFunc(found, func(a, b failedPart) int { return cmp.Compare(a.at.Kind, b.at.Kind) })
	return found
}

// add takes the part's ith failure.
func (c *Distinct) add(run *ci.Run, in failedPart, i int) {
	f := in.part.Failures[i]
	c.Occurrences = append(c.Occurrences, Occurrence{run, in.at, f.Known})
	c.Count += max(f.Count, 1)
	c.RetryPasses += f.RetryPasses
	if i == 0 && !c.isMain {
		c.isMain = true
		c.Context = contextOf(in.part)
	}
	if place := (Place{run.Prefix + in.part.Name, in.part.URL}); len(c.Places) == 0 || c.Places[len(c.Places)-1] != place {
		c.Places = append(c.Places, place)
	}
}

// contextOf returns what a part's excerpt adds to the evidence of its failures.
func contextOf(part *ci.Part) []string {
	// Around a failure with a position are the other failures, or in a CI log the test runner's chatter.
	if main := part.Failures[0]; main.File != "" && (len(part.Failures) > 1 || part.Kind != ci.Whole && IsTest(main.Finding)) {
		return nil
	}
	const inExcerpt = 100
	evidence := slices.Concat(lists.Map(lists.First(part.Failures, inExcerpt), func(f ci.Failure) []string { return f.Evidence })...)
	shown := lists.Map(evidence, strings.TrimSpace)
	lines := lists.Map(part.Excerpt, func(l classify.Line) string { return l.Line })
	return slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(shown, strings.TrimSpace(line)) })
}

func (c *Distinct) rank() int {
	switch {
	case c.outsideFault() != "":
		return 4
	case c.Failure.Category == classify.Unknown:
		return 3
	case !c.isMain:
		return 2
	case c.Failure.Category == classify.BuildFailure:
		return 0 // nothing after it ran
	}
	return 1
}

// outsideFault says why a machine or a service seems to be at fault, or is empty.
func (c *Distinct) outsideFault() string {
	if c.Failure.Infrastructure == "" && c.Failure.Category == classify.InfrastructureError {
		return fmt.Sprintf("A machine, network or service failed, in %s.", english.Count(len(c.Places), "place"))
	}
	return c.Failure.Infrastructure
}

// IsTest is false of a crash or a hang in a test, which test results do not record.
func IsTest(f classify.Finding) bool { return f.Test != "" && f.Category == classify.TestFailure }

var stackFrame = regexp.MustCompile(`^\s*(?:at |#\d+ |File ")`)

// isVague is true of a failure whose signature unrelated ones share, such as a bare timeout or segmentation fault.
func isVague(f classify.Finding) bool {
	ended := slices.Contains([]classify.Category{classify.Timeout, classify.Crash, classify.Unknown}, f.Category)
	located := f.Test != "" || f.File != "" || slices.ContainsFunc(f.Evidence, stackFrame.MatchString)
	return ended && !located
}

// Histories returns an empty history for each run in which the failure can be compared. A vague
// failure has one for each work item too, since one item's past says nothing of another's.
func (c *Distinct) Histories() (histories []*History) {
	if c.Failure.Declared || c.Failure.Unnamed || len(c.Failure.Evidence) == 0 {
		return nil
	}
	vague := isVague(c.Failure.Finding)
	for _, o := range c.Occurrences {
		i := slices.IndexFunc(histories, func(h *History) bool {
			first := h.Locations[0]
			byItem := vague && (o.At.Kind == ci.WorkItem || first.Kind == ci.WorkItem)
			return h.Run == o.Run && (!byItem || first.Part == o.At.Part)
		})
		switch {
		case o.At.Job == "":
		case i < 0:
			histories = append(histories, &History{Run: o.Run, Observer: new(Observer), Failure: c.Failure.Finding, Locations: []ci.Location{o.At}})
		case !slices.Contains(histories[i].Locations, o.At):
			histories[i].Locations = append(histories[i].Locations, o.At)
		}
	}
	for _, h := range histories {
		h.FailsAt = h.Locations
		for _, other := range c.sameTest {
			for _, o := range other.Occurrences {
				if other != c && o.Run == h.Run && o.At.Job != "" && !slices.Contains(h.FailsAt, o.At) {
					h.FailsAt = append(slices.Clip(h.FailsAt), o.At)
				}
			}
		}
	}
	return histories
}
