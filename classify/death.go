package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// exitRule stands behind the event for an exit code that only the caller knows.
var exitRule = rule{role: echo}

// deaths returns the reports that the process died or was killed: the given
// ones, and exit codes that mean as much. Timeouts come first, because killing
// a process for time also makes it look crashed.
func (j judge) deaths(reported []*event) []*event {
	var deaths []*event
	byCode := func(e *event, exit Exit) {
		exit.XHarness = exit.XHarness || j.xharness
		death := *e
		death.finding = ExitCode(exit)
		if !exit.DeadLettered {
			death.code = int(int32(exit.Code))
		}
		if c := death.finding.Category; c != Unknown && c != TestFailure {
			deaths = append(deaths, &death)
		}
	}
	for _, e := range reported {
		if e.exitCode() != 0 {
			byCode(e, Exit{Code: e.exitCode()})
		} else {
			deaths = append(deaths, e)
		}
	}
	for _, e := range j.echoes {
		// Only Helix gives -1 and -4 a meaning, and it does not print them.
		if code := e.exitCode(); !e.outlived && code != -1 && code != -4 && j.hasFailed() {
			byCode(e, Exit{Code: code, XHarness: j.exit != nil && j.exit.XHarness})
		}
	}
	if j.exit != nil {
		byCode(j.afterTheEnd(), *j.exit)
	}
	slices.SortStableFunc(deaths, func(a, b *event) int { return cmp.Compare(deathRank(a), deathRank(b)) })
	return deaths
}

// afterTheEnd is an event for the process's exit, which follows the last line.
func (j judge) afterTheEnd() *event {
	e := &event{rule: &exitRule, around: &surroundings{before: j.output()}, block: []Line{{LineNumber: 1}}}
	if n := len(j.ending); n > 0 {
		e.block[0].LineNumber = j.ending[n-1].LineNumber + 1
	}
	return e
}

func deathRank(e *event) int {
	switch {
	case wasStopped(e) || e.outlived:
		return 3
	case e.finding.Category == Timeout:
		return 0
	case e.code != 0:
		// An exit code says more, and says it alike on every platform.
		return 1
	}
	return 2
}

// wasStopped reports whether a death says only that someone else ended the process.
func wasStopped(death *event) bool {
	return death.rule.title == cancelled ||
		slices.Contains([]int{exitInterrupted, exitKilled, exitTerminated, exitControlC}, death.code)
}

// isHelixGuess reports whether a death rests on a code that a Windows process can also return.
func isHelixGuess(death *event) bool { return death.code == -1 || death.code == -4 }

func explains(cause, death *event) bool {
	switch c := cause.finding.Category; {
	case isHelixGuess(death):
		return true
	case cause.outlived, cause.isTest() && c == TestFailure:
		return false
	case c == death.finding.Category, c == Timeout && death.finding.Category == Crash:
		return true
	case c == InfrastructureError:
		return wasStopped(death)
	case c == Crash || c == AssertionFailure:
		return death.finding.Category != Timeout || wasStopped(death)
	}
	return false
}

// distinguish adds what tells this death from others of its kind: the test, the
// top frames, or failing those the suite, the step or the last output.
func (j judge) distinguish(death *event) *event {
	e := *death
	f := &e.finding
	output := lastMeaningful(e.around.before, 3)
	var subject, identity string
	var telling []Line

	switch test, lines := j.culprit(&e); {
	case f.Category == InfrastructureError:
	case test != "":
		f.Test, subject, identity, telling = test, test, test, lines
	case j.backtrace != nil && len(topFrames(j.backtrace.block)) > 0:
		frames := topFrames(j.backtrace.block)
		subject, identity, telling = frames[0], strings.Join(frames, " "), j.backtrace.block
	case j.suite != nil:
		subject = strings.TrimSuffix(baseName(j.suite.around.fields["name"]), ".dll")
		identity = subject
	case j.name != "":
		identity = logtext.Stable(j.name)
	case len(output) > 0:
		identity = logtext.Stable(last(output).words())
	}
	if subject != "" {
		f.Title = titleOf(f.Title + " in " + subject)
	}
	if identity != "" {
		f.Signature = signature(f.Signature, identity)
	}
	if len(telling) == 0 {
		telling = slices.Concat(j.errorBefore(&e), output)
	}
	shown := slices.Concat(e.block, telling)
	slices.SortStableFunc(shown, func(a, b Line) int { return a.LineNumber - b.LineNumber })
	f.Evidence = evidence(slices.Compact(shown))
	e.block = slices.Concat(e.block, telling)
	return &e
}

// errorBefore returns the start of the error with which the output before a crash or a device's failure ends, if any.
func (j judge) errorBefore(death *event) []Line {
	const shownLines = 4
	if death.finding.Category == Timeout || wasStopped(death) {
		return nil
	}
	lines := death.around.before
	if len(lines) <= contextBefore {
		lines = j.sinceSuccess()
	}
	p := j.passage(lines, death.start())
	if found := p.best(); len(found) > 0 && found[0].reach >= errorShape.reach {
		return p.raw(found[0].from, min(found[0].to, found[0].from+shownLines))
	}
	return nil
}

// hang explains output that stops at a warning about a slow test, or returns nil.
func (j judge) hang() *event {
	end := lastMeaningful(j.output(), 1)
	if len(j.slow) == 0 || len(end) == 0 || last(j.slow).start() != end[0].LineNumber {
		return nil
	}
	e := *j.slow[len(j.slow)-1]
	e.finding = Finding{Category: Timeout, Signature: ExitCode(Exit{Code: exitHelixTimeout}).Signature, Title: "Hung", Count: 1}
	return j.distinguish(&e)
}

// culprit names the test that was running at the end, and the lines that say so.
func (j judge) culprit(death *event) (string, []Line) {
	if e := j.running; e != nil {
		if name, at := messageOf(e); at > 0 {
			return cmp.Or(groups(listedTest(), name)["test"], name), e.block
		}
	}
	if death.during != "" {
		return death.during, nil
	}
	for _, l := range slices.Backward(death.around.before[max(len(death.around.before)-contextBefore, 0):]) {
		if testEnding().MatchString(l.words()) {
			break
		}
		if name := groups(testBeginning(), l.words())["test"]; name != "" {
			return name, []Line{l}
		}
	}
	if death.finding.Category != Timeout || len(j.slow) == 0 {
		return "", nil
	}
	// A runner repeats its list of slow tests. Of the last list, take the one slow for longest.
	latest := j.slow[len(j.slow)-1]
	listStart := latest.start()
	for _, e := range slices.Backward(j.slow) {
		if e.start() < listStart-1 {
			break
		}
		if listStart = e.start(); e.around.fields["elapsed"] > latest.around.fields["elapsed"] {
			latest = e
		}
	}
	return latest.around.fields["test"], latest.block
}

var listedTest = lazyRegexp(`^(?:\[[\d:.]+\] )?(?P<test>.+?)(?: \([\dhms.]+\))?$`)
