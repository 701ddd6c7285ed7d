package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

// A Step is the failures that one log shows, all of which have been cleared.
type Step struct{ Occurrences []*Occurrence }

// An Output is a step's log in some run.
type Output struct {
	Run       *ci.Run
	Job, Step string
}

// ClearedSteps returns the steps that must be accounted for. One that blocks the change already need not be.
func ClearedSteps(all []*Occurrence) (steps []*Step) {
	byLog := map[*digest.Digest]*Step{}
	for _, o := range all {
		// A work item runs one suite, whose results and totals are read. The rest of its console is the runner's.
		if o.Digest == nil || o.At.Job == "" || o.At.Kind == ci.WorkItem && !o.Failure.Guessed {
			continue
		}
		if byLog[o.Digest] == nil {
			byLog[o.Digest] = &Step{}
			steps = append(steps, byLog[o.Digest])
		}
		byLog[o.Digest].Occurrences = append(byLog[o.Digest].Occurrences, o)
	}
	return slices.DeleteFunc(steps, func(s *Step) bool {
		return slices.ContainsFunc(s.Occurrences, func(o *Occurrence) bool { return !o.Verdict.Attribution.Clears() })
	})
}

// excuseOf returns the log of the failure elsewhere that clears one, if there is such a failure.
func excuseOf(o *Occurrence) (Output, bool) {
	if excuse := o.Verdict.excuse; excuse != nil && excuse.Failure != nil {
		return Output{excuse.Run, excuse.At.Job, excuse.At.Part}, true
	}
	return Output{}, false
}

func (e *Evidence) logsOf(out Output) []*digest.Digest {
	if atHand := digestAt(out.Run, ci.Location{Job: out.Job, Part: out.Step}); atHand != nil {
		return []*digest.Digest{atHand}
	}
	return e.Logs[out]
}

// greenOf returns the same step in a run that passed.
func (e *Evidence) greenOf(o *Occurrence) (Output, bool) {
	for _, other := range slices.Concat(e.SameCode, e.Before, e.Others) {
		if other.Run.Result == ci.Passed && !other.IsForeign && o.At.Kind != ci.WorkItem {
			return Output{other.Run, o.At.Job, o.At.Part}, true
		}
	}
	return Output{}, false
}

// MissingLogs returns the logs that may account for more of a step: those that excuse its failures, or else green ones.
func (e *Evidence) MissingLogs(s *Step) (missing []Output) {
	for _, outputOf := range []func(*Occurrence) (Output, bool){excuseOf, e.greenOf} {
		for _, o := range s.Occurrences {
			out, ok := outputOf(o)
			if _, isAsked := e.Logs[out]; ok && !isAsked && e.logsOf(out) == nil && !slices.Contains(missing, out) {
				missing = append(missing, out)
			}
		}
		if len(missing) > 0 {
			break
		}
	}
	return missing
}

// Leftover returns the lines of a step that look like errors, and that nothing accounts for.
func (e *Evidence) Leftover(s *Step) []digest.Line {
	var others []*digest.Digest
	// Where an excusing log has all the same failures, it has the lines that retell them too.
	hasEchoes, hasFault, passedWhole := true, false, true
	for _, o := range s.Occurrences {
		excuse, isExcused := excuseOf(o)
		if hasEchoes = hasEchoes && isExcused && e.logsOf(excuse) != nil && o.Verdict.excuse.Failure.Signature == o.Failure.Signature; isExcused {
			others = appendRead(others, e.logsOf(excuse))
		}
		if green, ok := e.greenOf(o); ok {
			others = appendRead(others, e.Logs[green])
		}
		hasFault = hasFault || o.fault() != noFault
		passedWhole = passedWhole && o.Verdict.Attribution == Flaky && o.Verdict.excuse != nil && hasPassed(o.Verdict.excuse.Run, o.At)
	}
	if passedWhole {
		return nil // so did whatever else failed in it
	}
	own := s.Occurrences[0].Digest
	return lists.Keep(own.Without(others...), func(l digest.Line) bool {
		switch {
		case !hasEchoes && (l.IsEcho && !own.CountsMore(l) || s.shows(l.Text)), hasFault && aboutFault.MatchString(l.Text):
			return false
		}
		return l.IsError || linkByLines(e.Patch, []digest.Line{l}).strength > unlinked
	})
}

func appendRead(all, more []*digest.Digest) []*digest.Digest {
	return lists.AppendNew(all, lists.Keep(more, func(d *digest.Digest) bool { return d != nil })...)
}

func hasPassed(run *ci.Run, at ci.Location) bool {
	return slices.ContainsFunc(run.Jobs, func(job *ci.Job) bool {
		return job.Key == at.Job && slices.ContainsFunc(job.Parts, func(part *ci.Part) bool { return part.Key == at.Part && part.Result == ci.Passed })
	})
}

// shows is true of a line that is a guess's own, or that names a test which only a report gives.
func (s *Step) shows(text string) bool {
	const mostCompared = 100
	return slices.ContainsFunc(lists.First(s.Occurrences, mostCompared), func(o *Occurrence) bool {
		f := o.Failure
		isIt := func(line string) bool {
			return len(line) > 3 && strings.Contains(text, logtext.Cut(strings.TrimSpace(line), 1000))
		}
		if o.At.Kind == ci.Reported {
			return isIt(f.Test[strings.LastIndexAny(f.Test, ".:/#")+1:]) || slices.ContainsFunc(f.Evidence, isIt)
		}
		return f.Guessed && (slices.ContainsFunc(lists.First(f.Evidence, 1), isIt) || slices.ContainsFunc(f.Known, func(m classify.KnownMatch) bool { return isIt(m.Line) }))
	})
}

// Account returns a further failure of a step that has errors which nothing accounts for, or nil.
// A guess stood for the whole step, and so loses its excuse.
func (e *Evidence) Account(s *Step) *Distinct {
	const evidenceLines = 8
	lines, first := e.Leftover(s), s.Occurrences[0]
	failure := ci.Declare(classify.Unknown, "The step has too many errors to account for", "Read the step's log.")
	v := Verdict{Attribution: Unexplained, Because: "The step's other failures are cleared, but no run that was read has these lines.", IsFinal: true}
	if len(lines) > 0 {
		evidence := names.Distinct(lists.Map(lists.First(lines, evidenceLines), func(l digest.Line) string { return l.Text }))
		failure = ci.Declare(classify.Unknown, logtext.Stable(evidence[0]), "Read the step's log around these lines.", evidence...)
		failure.Title = logtext.Cut("The step also printed: "+strings.TrimPrefix(evidence[0], "##[error]"), 160)
	} else if !first.Digest.Cut {
		return nil
	}
	errors := lists.Keep(lines, func(l digest.Line) bool { return l.IsError && !l.IsEcho && hasPosition.MatchString(l.Text) })
	if link := linkByLines(e.Patch, errors); link.strength > unlinked && first.Verdict.excuse != nil {
		v.Attribution, v.Because = ThisChange, link.reason+" "+v.Because
	}
	for _, o := range lists.Keep(s.Occurrences, func(o *Occurrence) bool { return o.Failure.Guessed }) {
		o.Verdict = Verdict{Attribution: Unexplained, Because: "This is only a guess at why the step failed, and it has other errors too.", Next: failure.Next}
	}
	failure.Origin = first.Failure.Origin
	further := &Distinct{Failure: &failure}
	v.Next = failure.Next
	further.add(&Occurrence{Run: first.Run, At: first.At, Failure: &failure, Verdict: v, place: first.place})
	return further
}

var hasPosition = regexp.MustCompile(`\w\.\w+"?(?::|\(|,? line )\d|^diff --git `)
