// Package verdict compares runs, judges whose doing each failure is, and then groups
// failures into causes. It works on plain data: it makes no request and knows no service.
package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/report"
)

// A Distinct is one failure, with each place in which it occurred.
type Distinct struct {
	Failure     *ci.Failure // the first, which stands for all
	Count       int
	Occurrences []*Occurrence
	Places      []Place
	Context     []string    // the end of the log in which it is the main failure, if it says too little itself
	sameTest    []*Distinct // the failures of its test, itself included
	isMain      bool        // in some part, it is the most important failure
}

// A Place is a part, as it is shown.
type Place struct{ Name, URL string }

// An Occurrence is a failure in one place. Each is judged alone.
type Occurrence struct {
	Run     *ci.Run
	At      ci.Location
	Failure *ci.Failure
	Digest  *digest.Digest // of its step's log, if that was read
	Verdict Verdict

	of         *Distinct
	place      Place
	mainOf     *ci.Part // the part whose most important failure it is, if any
	link       link
	linkedTo   *patch.Patch // for which link was found
	knownTest  *patch.Test
	knownFault *fault
}

// Of returns the failure that it is an occurrence of.
func (o *Occurrence) Of() *Distinct { return o.of }

// Place returns its part, as that is shown.
func (o *Occurrence) Place() Place { return o.place }

// IsRare is true of a failure in few enough jobs to be a flake that wanders among them.
func (o *Occurrence) IsRare() bool { return o.jobCount() <= 2 }

// MayCancelRun is true of a time limit, which on Actions ends its run as cancelled.
func (o *Occurrence) MayCancelRun() bool { return isTimeLimit(o.Failure.Finding, o.At) }

// Representatives returns the first occurrence of each failure.
func Representatives(all []*Occurrence) []*Occurrence {
	taken := map[*Distinct]bool{}
	return lists.Keep(all, func(o *Occurrence) bool {
		isFirst := !taken[o.of]
		taken[o.of] = true
		return isFirst
	})
}

// IsComparable is false of a failure that other runs cannot be searched for.
func (o *Occurrence) IsComparable() bool {
	f := o.Failure
	isTold := len(f.Evidence) > 0 && !f.Declared || f.Silent || f.Category == classify.InfrastructureError && !f.Declared
	return o.At.Job != "" && !f.Unnamed && isTold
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
				o := &Occurrence{Run: run, At: found.at, Failure: f, Digest: found.digest, place: Place{run.Prefix + found.part.Name, found.part.URL}}
				if i == 0 {
					o.mainOf = found.part
				}
				namesakes[at].add(o)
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
	part   *ci.Part
	at     ci.Location
	digest *digest.Digest
}

func failedParts(run *ci.Run) (found []failedPart) {
	for _, job := range run.Jobs {
		steps := lists.Keep(job.Parts, func(part *ci.Part) bool { return part.Kind == ci.Step && part.Key != "" && part.Result == ci.Failed })
		for _, part := range lists.Keep(job.Parts, func(part *ci.Part) bool { return len(part.Failures) > 0 }) {
			at := ci.Location{Kind: part.Kind, Job: job.Key, Part: part.Key, Report: part.Report, Ambiguous: job.Ambiguous || part.Ambiguous}
			at.Ambiguous = at.Ambiguous || (part.Kind == ci.Reported && len(steps) > 1) // a report does not say which step wrote it
			found = append(found, failedPart{part, at, cmp.Or(part.Digest, digestIn(job, part.Key))})
		}
	}
	slices.SortStableFunc(found, func(a, b failedPart) int { return cmp.Compare(a.at.Kind, b.at.Kind) })
	return found
}

func (c *Distinct) add(o *Occurrence) {
	o.of, c.Occurrences = c, append(c.Occurrences, o)
	c.Count += max(o.Failure.Count, 1)
	if o.mainOf != nil && !c.isMain {
		c.isMain, c.Context = true, contextOf(o.mainOf)
	}
	if len(c.Places) == 0 || c.Places[len(c.Places)-1] != o.place {
		c.Places = append(c.Places, o.place)
	}
}

// Split gives each failure one verdict, and so divides one whose jobs have different verdicts. Where the
// change is blamed in one job, that explains the jobs in which nothing else does.
func Split(all []*Distinct, issues map[string]ci.Issue) []Judged {
	judged := make([]Judged, 0, len(all))
	for _, whole := range all {
		isBlamed := func(o *Occurrence) bool { return o.Verdict.Attribution == ThisChange }
		if at := slices.IndexFunc(whole.Occurrences, isBlamed); at >= 0 {
			for _, o := range lists.Keep(whole.Occurrences, func(o *Occurrence) bool { return o.Verdict.Attribution == Unexplained }) {
				o.Verdict = whole.Occurrences[at].Verdict
			}
		}
		for rest := whole.Occurrences; len(rest) > 0; {
			first, part := rest[0], whole
			differs := func(o *Occurrence) bool { return o.Verdict.Attribution != first.Verdict.Attribution }
			if slices.ContainsFunc(whole.Occurrences, differs) {
				part = &Distinct{Failure: first.Failure}
				for _, o := range slices.DeleteFunc(slices.Clone(rest), differs) {
					part.add(o)
				}
			}
			judged, rest = append(judged, Judged{part, first.Verdict, MatchIssues(part, issues)}), lists.Keep(rest, differs)
		}
	}
	return judged
}

// contextOf returns what a part's excerpt adds to the evidence of its failures.
func contextOf(part *ci.Part) []string {
	// Around a failure that says why and where are only other failures and the runner's chatter.
	main := part.Failures[0].Finding
	lacksReason := IsTest(main) && main.Message == "" && main.File == "" && len(part.Failures) == 1
	if !main.Guessed && !main.Unnamed && !isVague(main) && !lacksReason {
		return nil
	}
	const inExcerpt, mostLines = 100, 15
	evidence := slices.Concat(lists.Map(lists.First(part.Failures, inExcerpt), func(f ci.Failure) []string { return f.Evidence })...)
	shown := lists.Map(evidence, strings.TrimSpace)
	lines := lists.Map(part.Excerpt, func(l classify.Line) string { return l.Line })
	lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(shown, strings.TrimSpace(line)) })
	return lines[max(len(lines)-mostLines, 0):]
}

func (c *Distinct) rank() int {
	switch {
	case c.Failure.Infrastructure != "" || c.Failure.Category == classify.InfrastructureError:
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

// IsTest is false of a crash or a hang in a test, which test results do not record.
func IsTest(f classify.Finding) bool { return f.Test != "" && f.Category == classify.TestFailure }

var stackFrame = regexp.MustCompile(`^\s*(?:at |#\d+ |File ")`)

// isVague is true of a failure whose signature unrelated ones share, such as a bare timeout or segmentation fault.
func isVague(f classify.Finding) bool {
	ended := slices.Contains([]classify.Category{classify.Timeout, classify.Crash, classify.Unknown}, f.Category)
	located := f.Test != "" || f.File != "" || slices.ContainsFunc(f.Evidence, stackFrame.MatchString)
	return ended && !located
}
