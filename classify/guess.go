package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// How close to the end of the output a line must be to take the blame.
const (
	closingLines  = 4
	adjacentLines = 20
	nearLines     = 60
)

// guesses explains a step that has no verdict or proof. It returns nil if the step did not fail.
func (j judge) guesses() (all []*event) {
	best := j.guess()
	if best == nil {
		return nil
	}
	all = []*event{best}
	if best.finding.Category == BuildFailure && best.around.fields["file"] != "" && slices.Contains(j.clues, best) {
		all = j.complaintsThat(func(e *event) bool { return !e.outlived || e.start() == best.start() })
		if len(all) == 0 {
			all = []*event{best}
		}
	}
	// An annotation that lost to the step's last words is still the runner's word.
	if a := j.annotation; a != nil && a != best && a.rule != best.rule && !j.isNear(a, adjacentLines) {
		a.describeGuess()
		all = append(all, a)
	}
	return all
}

// complaintsThat returns some of the linters' complaints, each a failure of its own.
func (j judge) complaintsThat(wanted func(*event) bool) []*event {
	return withoutSecondPaths(slices.DeleteFunc(slices.Clone(j.complaints.events), func(e *event) bool { return !wanted(e) }))
}

// countedComplaints returns the complaints of a linter that went on to say that it had found errors.
func (j judge) countedComplaints() []*event {
	countedAt := 0
	for _, e := range j.echoes {
		if e.rule.category == BuildFailure && !e.outlived {
			countedAt = e.start()
		}
	}
	return j.complaintsThat(func(e *event) bool { return e.start() < countedAt && !e.outlived })
}

// uncaughtError returns the error of which Node.js died after other failures, if it did.
func (j judge) uncaughtError(causes []*event) []*event {
	died := slices.ContainsFunc(j.echoes, func(e *event) bool { return e.rule.category == Crash && !e.outlived })
	if !died || slices.ContainsFunc(causes, func(e *event) bool { return e.finding.Category == Crash }) {
		return nil
	}
	reported := slices.MaxFunc(causes, func(a, b *event) int { return a.addedAt - b.addedAt })
	later := *j.step
	later.afterScript = max(later.afterScript, reported.addedAt)
	e := judge{step: &later}.bestHint(adjacentLines, hint)
	if e == nil {
		return nil
	}
	e.describeGuess()
	e.finding.Category = Crash
	return []*event{e}
}

func (e *event) describeGuess() {
	e.describe()
	if len(e.block) == 1 {
		following := slices.DeleteFunc(slices.Clone(e.around.after[:min(len(e.around.after), 3)]), func(l Line) bool { return !l.isMeaningful() })
		e.finding.Evidence = evidence(slices.Concat(e.around.heading, e.block, following))
	}
	e.finding.Guessed = true
}

// guess returns the likeliest explanation, or nil.
func (j judge) guess() *event {
	failed := j.hasFailed()
	if !failed && j.exit != nil {
		return nil
	}
	if e := j.hang(); e != nil {
		return e
	}
	e := j.bestClue(adjacentLines)
	switch {
	case j.annotation != nil && j.annotationOutranks(e):
		e = j.annotation
	case e != nil:
	case failed:
		// A network error that much output followed was probably survived.
		if e = j.bestClue(nearLines); e == nil || e.rule.category == InfrastructureError {
			e = cmp.Or(j.bestHint(adjacentLines, hint), e, j.bestHint(closingLines, complaint))
		}
	default:
		// With no word on the outcome, only a log that stops at an error shows a failure.
		if e = cmp.Or(j.bestClue(2*adjacentLines), j.bestHint(1, hint)); e == nil {
			return nil
		}
	}
	if e == nil {
		e = j.lastWords()
	} else {
		e.describeGuess()
		e.block = condense(e.block, e.messageAt)
	}
	// Once tests have reported failures, the errors around them are their output.
	if category := j.echoedCategory(); category == TestFailure || e.finding.Category == Unknown {
		e.finding.Category = category
	}
	if e.finding.Category == Unknown && j.ranLinter() {
		e.finding.Category = BuildFailure
	}
	e.finding.Guessed = true
	j.notePassedTests(e)
	return e
}

// annotationOutranks weighs the runner's error against the best clue near the end, if any.
// The error holds however much output follows, but it does not stop a step: one that no
// rule knows gives way to a known kind of failure with which the step ends.
func (j judge) annotationOutranks(clue *event) bool {
	if clue == nil {
		return true
	}
	stoppedStep := clue.rule.category != "" && clue.rule.category != Unknown && j.isNear(clue, closingLines)
	return !j.isNear(j.annotation, adjacentLines) && !(stoppedStep && j.annotation.rule == &annotationRule)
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

var linter = lazyRegexp(`(?i)(?:^|[\s"])(?:\S*/)?(?:\w*lint(?:er|ing)?|prettier|flake8|ruff|mypy|rubocop|clippy|[a-z]*fmt|clang-(?:format|tidy)|pre-commit|phpstan|phpcs|shellcheck|checkstyle|spotless\w*)(?:$|[\s":!])`)

// ranLinter reports whether the step's command or its last output names a linter or a formatter.
func (j judge) ranLinter() bool {
	const reach = 8
	end := j.end()
	return linter().MatchString(j.name) ||
		slices.ContainsFunc(lastMeaningful(end, reach), func(l Line) bool { return linter().MatchString(l.Line) })
}

// window returns the first and last line numbers of the last meaningful lines.
func (j judge) window(reach int) (from, to int) {
	if end := j.end(); len(end) > 0 {
		to = last(end).LineNumber
	}
	if end := lastMeaningful(j.output(), reach); len(end) == reach {
		from = end[0].LineNumber
	}
	return from, to
}

func (j judge) isNear(e *event, reach int) bool {
	from, _ := j.window(reach)
	return last(e.block).LineNumber >= from
}

// bestClue prefers, near the end, the first clue with a category: errors cascade.
func (j judge) bestClue(reach int) *event {
	from, to := j.window(reach)
	var near []*event
	for _, e := range j.clues {
		if !e.outlived && !e.wrapped && !wasRetried(e) && (!e.rule.needsFailure || j.hasFailed()) && (last(e.block).LineNumber >= from || e.rule.closing) && e.start() <= to {
			near = append(near, e)
		}
	}
	if len(near) == 0 {
		return nil
	}
	doubt := func(e *event) int {
		return slices.Index([]Category{Timeout, InfrastructureError, BuildFailure, TestFailure, AssertionFailure, Crash, Unknown}, refine(e.rule.category, e.around.inner))
	}
	return slices.MinFunc(near, func(a, b *event) int { return doubt(a) - doubt(b) })
}

var retrying = lazyRegexp(`(?i)\b(?:retry(?:ing)?|trying again)\b`)

// wasRetried reports whether a network error was followed by another try, and then by output that says nothing of failing.
func wasRetried(e *event) bool {
	const linesOfProgress = 2
	lines := slices.Concat(e.block, e.around.after)
	at := slices.IndexFunc(lines, func(l Line) bool { return retrying().MatchString(l.Line) })
	if e.rule.category != InfrastructureError || at < 0 {
		return false
	}
	later := slices.DeleteFunc(lines[at+1:], func(l Line) bool { return !l.isMeaningful() || strings.HasPrefix(l.Line, errorAnnotation) })
	return len(later) >= linesOfProgress && !slices.ContainsFunc(later[:linesOfProgress], func(l Line) bool {
		r := endingRules().match(l.Line)
		return r != nil && (r.role == hint || r.role == mention) || retrying().MatchString(l.Line) || logRules().match(l.Line) != nil
	})
}

// bestHint returns the first line with the role among the last meaningful ones, or nil.
func (j judge) bestHint(reach int, role role) *event {
	output := lastMeaningful(j.output(), reach)
	for i, l := range output {
		if f := endingRules().formOf(l.Line); f != nil && f.rule.role == role && (l.LineNumber > j.succeededAt || j.testsFailed) {
			end := i + 1
			for end < len(output) && f.rule.extent != nil && f.rule.extent([]string{content(l.Line)}, content(output[end].Line)) {
				end++
			}
			return &event{rule: f.rule, block: output[i:end], around: &surroundings{fields: f.fields(content(l.Line)), after: output[end:]}}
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

	output := lastMeaningful(e.around.before, shownLines)
	e.finding.Evidence, e.around.before = evidence(output), nil
	e.whole = e.whole.with(output)
	if len(output) == 0 {
		e.finding.Title += ", with no output that says why"
		return e
	}
	var said []string
	for _, l := range output[max(len(output)-signedLines, 0):] {
		said = append(said, l.words())
	}
	e.finding.Message = logtext.Cut(strings.Join(said, "\n"), maxMessageBytes)
	e.finding.Signature = signature("unknown", logtext.Stable(e.finding.Message))
	if !j.testsPassedLast() || output[len(output)-1].LineNumber > j.passSummary.LineNumber {
		e.finding.Title = titleOf(e.finding.Title + " after: " + output[len(output)-1].words())
	}
	return e
}
