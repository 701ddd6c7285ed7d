package classify

import (
	"cmp"
	"slices"
	"strings"
)

// nearLines is how close to a step's end a clue or hint must be to take the blame.
const nearLines = 60

// guess explains a step that has no verdict or proof. It returns nil if the step did not fail.
func (j judge) guess() *event {
	failed := j.hasFailed()
	if !failed && j.exit != nil {
		return nil
	}
	e := j.bestClue()
	if e == nil && !failed {
		return nil
	}
	if e == nil {
		e = j.bestHint()
	}
	if e == nil {
		e = j.lastWords()
	} else {
		e.finding, _ = describe(e)
		e.finding.Evidence = evidenceOf(e)
		e.finding.File, e.finding.Line = positionOf(e)
		if len(e.block) == 1 {
			following := slices.DeleteFunc(slices.Clone(e.after[:min(len(e.after), 3)]), func(l Line) bool { return !l.isMeaningful() })
			e.finding.Evidence = evidence(slices.Concat(e.block, following))
		}
		e.block = condense(e)
	}
	// Once tests have reported failures, the errors around them are their output.
	if category := j.echoedCategory(); category == TestFailure || e.finding.Category == Unknown {
		e.finding.Category = category
	}
	j.notePassedTests(e)
	return e
}

func (j judge) echoedCategory() Category {
	if j.testsFailed {
		return TestFailure
	}
	for _, e := range j.echoes {
		if e.rule.category != "" && !e.outlived {
			return e.rule.category
		}
	}
	return Unknown
}

// bestClue prefers, near the end, the first clue with a category: errors cascade.
func (j judge) bestClue() *event {
	end := j.end()
	var near []*event
	for _, e := range j.clues {
		reach := e.block[len(e.block)-1].LineNumber + nearLines
		if !e.outlived && len(end) > 0 && reach >= end[len(end)-1].LineNumber {
			near = append(near, e)
		}
	}
	if len(near) == 0 {
		return nil
	}
	doubt := func(e *event) int {
		return slices.Index([]Category{InfrastructureError, BuildFailure, TestFailure, Timeout, AssertionFailure, Crash, Unknown}, refine(e.rule.category, e.inner))
	}
	return slices.MinFunc(near, func(a, b *event) int { return doubt(a) - doubt(b) })
}

func (j judge) bestHint() *event {
	output := j.lastOutput()
	for i := max(len(output)-nearLines/2, 0); i < len(output); i++ {
		l := output[i]
		if j.passSummary != nil && l.LineNumber < j.passSummary.LineNumber {
			continue
		}
		if r := endingRules().match(l.Line); r != nil && r.role == hint && l.isMeaningful() {
			return &event{rule: r, fields: groups(r.regexp(), content(l.Line)), block: output[i : i+1], after: output[i+1:]}
		}
	}
	return nil
}

// lastWords describes a failure that no rule knows by what was printed last.
func (j judge) lastWords() *event {
	const shownLines, signedLines = 5, 3
	e := j.afterTheEnd()
	exit := Exit{}
	if j.exit != nil {
		exit = *j.exit
	}
	for _, said := range j.echoes {
		exit.Code = cmp.Or(exit.Code, said.exitCode())
	}
	exit.XHarness = exit.XHarness || j.xharness
	e.finding = ExitCode(exit)
	if e.finding.Category != TestFailure {
		e.finding.Category = Unknown
	}
	if exit.Code == 0 {
		e.finding.Title = "Failed"
	}

	output := lastMeaningful(e.before, shownLines)
	e.finding.Evidence, e.before = evidence(output), nil
	if len(output) == 0 {
		e.finding.Title += ", with no output that says why"
		return e
	}
	var said []string
	for _, l := range output[max(len(output)-signedLines, 0):] {
		said = append(said, normalize(l.words(), foldNames))
	}
	e.finding.Signature = signature("unknown", strings.Join(said, "\n"))
	if j.passSummary == nil || j.testsFailed {
		e.finding.Title = titleOf(e.finding.Title + " after: " + output[len(output)-1].words())
	}
	return e
}
