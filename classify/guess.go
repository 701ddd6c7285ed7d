package classify

import (
	"cmp"
	"math"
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
func (j judge) guesses() []*event {
	if !j.hasFailed() && j.exit != nil {
		return nil
	}
	if e := j.hang(); e != nil {
		return []*event{e}
	}
	all := j.guess()
	if len(all) == 0 {
		return nil
	}
	best := all[0]
	for _, e := range all {
		e.finding.Category, e.finding.Guessed = j.categoryOf(e), true
		j.notePassedTests(e)
	}
	if best.finding.Category == BuildFailure && best.around.fields["file"] != "" && slices.Contains(j.clues, best) {
		if complaints := j.complaintsThat(func(e *event) bool { return !e.outlived || e.start() == best.start() }); len(complaints) > 0 {
			all = complaints
		}
	}
	// An annotation that lost to the step's last words is still the runner's word.
	if a := j.annotation; a != nil && a != best && a.rule != best.rule && !j.isNear(a, adjacentLines) {
		a.describeGuess()
		all = append(all, a)
	}
	return all
}

// categoryOf lets the rest of the step say what kind of failure a guess is.
func (j judge) categoryOf(e *event) Category {
	// Once tests have reported failures, the errors around them are their output.
	switch echoed := j.echoedCategory(); {
	case echoed == TestFailure:
		return echoed
	case e.finding.Category != Unknown:
		return e.finding.Category
	case echoed != Unknown:
		return echoed
	case j.ranLinter() || e.rule != &exitRule && j.ranBuildTool() || e.rule.title == filesDiffer:
		return BuildFailure
	case e.rule == &exceptionShape.rule:
		return Crash
	}
	return Unknown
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
	found := judge{step: &later}.shapes()
	if len(found) == 0 {
		return nil
	}
	found[0].finding.Category = Crash
	return found[:1]
}

func (e *event) describeGuess() {
	e.describe()
	if len(e.block) == 1 {
		following := slices.DeleteFunc(slices.Clone(e.around.after[:min(len(e.around.after), 3)]), func(l Line) bool { return !l.isMeaningful() })
		e.finding.Evidence = evidence(slices.Concat(e.around.heading, e.block, following))
	}
	e.finding.Guessed = true
}

// guess returns the likeliest explanation, and after it any failures of the same shape.
func (j judge) guess() []*event {
	failed := j.hasFailed() || j.endsByFailing()
	clue := j.bestClue(adjacentLines)
	switch {
	case j.annotation != nil && j.annotationOutranks(clue):
		return j.follow(j.annotation)
	case !failed:
		// With no word on the outcome, only a log that stops at an error shows a failure.
		if clue = cmp.Or(clue, j.bestClue(2*adjacentLines)); clue != nil {
			return j.follow(clue)
		} else if !j.endsWith(looksLikeError) {
			return nil
		}
	}
	if clue != nil && !j.mayLose(clue) {
		return j.follow(clue)
	}
	shapes := j.shapes()
	if clue == nil {
		// A network error that much output followed was probably survived.
		hasOtherError := len(shapes) > 0 && shapes[0].finding.Category != InfrastructureError
		if clue = j.bestClue(nearLines); clue != nil && clue.rule.category == InfrastructureError && hasOtherError {
			clue = nil
		}
	}
	switch {
	case clue != nil && (len(shapes) == 0 || !j.outranks(shapes[0], clue)):
		return j.follow(clue)
	case len(shapes) > 0:
		return shapes
	}
	return []*event{j.lastWords()}
}

func (j judge) shapes() []*event {
	p := j.passage(j.sinceSuccess(), math.MaxInt)
	return p.events(p.best())
}

// mayLose is false of a clue that knows better than any shape.
func (j judge) mayLose(clue *event) bool {
	isDoubtful := clue.rule.category == "" || clue.isRelayed() || clue.rule.category == InfrastructureError || j.testsFailed && clue.rule.category != TestFailure
	return isDoubtful && !clue.rule.wraps && !clue.isAnnotated()
}

// isRelayed is true of a crash behind a logger's prefix, which hides its stack from the rules.
func (e *event) isRelayed() bool {
	return e.rule.category == Crash && e.block[0].bare() != e.block[0].words()
}

// outranks weighs a shape against a clue.
func (j judge) outranks(shape, clue *event) bool {
	isTest, isDiagnostic := shape.rule == &testShape.rule, shape.rule == &diagnosticShape.rule
	switch {
	case !j.mayLose(clue):
		return false
	case isTest && j.testsFailed:
		return true
	case clue.rule.category == Crash:
		return clue.isRelayed() && shape.rule == &exceptionShape.rule
	case clue.rule.category == InfrastructureError:
		return !clue.rule.lasting && shape.start() > last(clue.block).LineNumber && (isTest || isDiagnostic || j.wentOn(clue, shape))
	}
	return clue.rule.category == "" && (isTest || isDiagnostic)
}

// wentOn reports whether another command began, or work was done, between two events.
func (j judge) wentOn(from, to *event) bool {
	const linesOfProgress = 3
	progress := 0
	for _, l := range j.output() {
		if l.LineNumber <= from.start() || l.LineNumber >= to.start() {
			continue
		}
		if r := endingRules().match(l.Line); startsCommand(l.bare()) {
			return true
		} else if r != nil && r.role == filler {
			progress++
		}
	}
	return progress >= linesOfProgress
}

// endsByFailing reports whether the last line says that the work failed, in words that no rule knows.
func (j judge) endsByFailing() bool {
	return j.endsWith(func(words string) bool { return announcesFailure(words) && saysItFailed(words) && !countsNone(words) })
}

var saysItFailed, countsNone = lazyMatcher(`(?i)\bfail(?:ed|ure)\b`), lazyMatcher(`(?i)\b(?:0|no|none)\b`)

func looksLikeError(words string) bool {
	r := endingRules().match(words)
	return r != nil && r.role == hint
}

func (j judge) endsWith(isIt func(words string) bool) bool {
	end := lastMeaningful(j.output(), 1)
	return len(end) > 0 && end[0].LineNumber > j.succeededAt && isIt(end[0].words())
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

var buildTool = lazyMatcher(`^\[ERROR\] Failed to execute goal |^\* What went wrong:|^BUILD FAIL|failed to solve: process|` +
	`^(?:The command ")?(?:\S*/)?(?:mvnw?|gradlew?|sbt|cmake|xcodebuild|sphinx-build|docker/build-push-action|\w+ (?:run )?(?:build|compile|install|restore|docs))\b`)

// ranBuildTool reports whether the step's command builds, or a tool that builds has said that it failed.
func (j judge) ranBuildTool() bool {
	return buildTool(j.name) || slices.ContainsFunc(slices.Concat(j.clues, j.echoes), func(e *event) bool { return !e.outlived && buildTool(e.block[0].words()) })
}

// window returns the first and last line numbers of the last meaningful lines.
func (j judge) window(reach int) (from, to int) {
	if end := j.end(); len(end) > 0 {
		to = last(end).LineNumber
	}
	// A long stack must not push its exception out.
	output := slices.DeleteFunc(slices.Clone(j.output()), func(l Line) bool { return hasAnyPrefix(l.words(), "at ", "from ") })
	if end := lastMeaningful(output, reach); len(end) == reach {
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
		if !e.outlived && !e.wrapped && !wasRetried(e) && (!e.rule.needsFailure || j.hasFailed()) && (last(e.block).LineNumber >= from || e.rule.closing || e.rule.lasting && j.hasFailed()) && e.start() <= to {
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

// lastWords describes a failure that no rule knows by what was printed last.
func (j judge) lastWords() *event {
	const shownLines, signedLines = maxEvidenceLines, 3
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
	if telling := mostTelling(j.withoutRetried(output), last(output)); !j.testsPassedLast() || telling.LineNumber > j.passSummary.LineNumber {
		e.finding.Title = titleOf(e.finding.Title + " after: " + telling.words())
	}
	return e
}

// mostTelling prefers the last line that mentions trouble, and then the last that is no wrapper.
func mostTelling(lines []Line, otherwise Line) Line {
	telling := slices.DeleteFunc(backward(lines), func(l Line) bool {
		s := sayingOf(l)
		return s.wraps || s.isStack || s.warns()
	})
	for _, l := range telling {
		if r := endingRules().match(l.Line); r != nil && (r.role == mention || r.role == hint) {
			return l
		}
	}
	return append(telling, otherwise)[0]
}
