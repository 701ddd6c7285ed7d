package classify

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// A wrapper is a line that says that something failed, but not why. This file follows one to its reason.

const (
	work     = `(?:builds?|jobs?|tasks?|steps?|stages?|commands?|process|scripts?|execution|run|compilation|tests?|suites?|checks?|lint(?:er|ing)?|rules?|recipe|hooks?|pipeline|target|installation|validation)`
	troubles = `(?:errors?|fail(?:ures?|ed|ing)|problems?|issues?|violations?|warnings?|bugs?|offenses?)(?:\(s\))?`
)

// These are matched with one clause of a line.
var (
	saysFailed = lazyMatcher(`(?i)\b(?:exit(?:ed)?|returned|finished|failed|ended)(?: with)?(?: an?)?(?: exit| error| return)? ?(?:code|status|value)\b|non-?zero (?:exit|return|status|code)|^\w+ returned$|` +
		`^\W*(?:\S+ ){0,4}` + work + `(?: (?-i:[^\sa-z])\S*| ["'\x60].*["'\x60])? ` +
		`(?:has |have |was )?(?:failed|failure|errored|aborted|did not pass)(?: with (?:\S+ ){0,2}(?:errors?|exception|message|\d+ \w+)| (?:in|after) \d.*| to run)?\W*$|` +
		`^\W*(?:\w+ ){0,3}(?:\d+|some|one or more) (?:\w+ ){0,2}` + troubles + `(?:\W*$|,| \(| (?:and|in|of|were|was|found|detected|generated|reported|during)\b)|` +
		`^(?:\w+ ){0,2}` + troubles + ` (?:were |was )?(?:found|detected)\W*$|^there (?:are|were) (?:\w+ )?` + troubles + `|` +
		`encountered (?:an|\S*\d\S*) error|errors? occurred(?: while executing.*)?\W*$|errored during|^\W*(?:failed|failure|aborting|aborted)(?: due to .*)?\W*$|^compilation error\W*$|^execution halted|` +
		`^failed to (?:execute goal|run task|build$|solve$|compile\W*$|compute cache key|calculate checksum)|^could not compile |^subprocess-exited-with-error|` +
		`^execution (?:failed for|\S+ of goal)|failure occurred while executing|^process .* failed\W*$|^\S+ \d+/\d+ failed\W*$|files were modified by this hook`)
	saysWhereToLook = lazyMatcher(`(?i)^\W*(?:please )?(?:see|check|look|refer|review|read|visit)\b.*\b(?:above|below|logs?|reports?|output|details|results|information|https?)\b|` +
		`^\W*(?:for more|to see the|re-?run |run with |get more help|after correcting|you can |try:|\[help \d)|^(?:\w+://\S+|\W*\d*\W*)$`)
	isErrorLabel = lazyMatcher(`(?i)^\W*(?:\w+ ){0,2}(?:[\w.$]*(?:errors?|exception)|fatal|caused by)\W*$`)
	isProgram    = lazyMatcher(`^[\w+/-]+(?:\.exe|\.sh|\[\d+\])?$|\.xml:\d+$`)
	clauseEnd    = lazyRegexp(`[:.!] +| -> `)
	// failedCommand comes with a command or a path, which may hold anything.
	failedCommand = lazyMatcher(`(?i)^\W*(?:\w*error:? )*command (?:failed|errored)(?::| with| \()|^ERROR: Exception\(|returned non-zero exit status|` +
		`warnings found and -Werror|process ".*" did not complete successfully|^npm (?:error|ERR!) (?:path|command|code \d)`)
)

// One of wrapperWords is in nearly every wrapper, and in few other lines.
var wrapperWords = []string{"fail", "error", "exception", "fatal", "exit", "return", "abort", "halted", "not ", "problem", "issue", "violation", "warning", "bug", "offense",
	"hook", "see ", "check ", "look ", "refer ", "review ", "more ", "run ", "help", "you can", "try:", "correcting"}

// isWrapper reports whether every clause of a line says only that something failed, or where to look.
func isWrapper(text string) bool {
	if failedCommand(text) {
		return true
	}
	if lower := strings.ToLower(text); strings.ContainsFunc(text, unicode.IsLetter) && !containsAny(lower, wrapperWords...) {
		return false
	}
	clauses := clauseEnd().Split(text, -1)
	if len(clauses) > 1 && isProgram(clauses[0]) && slices.ContainsFunc(clauses, saysFailed) {
		clauses = clauses[1:]
	}
	return !slices.ContainsFunc(clauses, func(clause string) bool {
		return !saysFailed(clause) && !saysWhereToLook(clause) && !isErrorLabel(clause)
	})
}

// announcesFailure is true of a wrapper that says more than where to look.
func announcesFailure(text string) bool {
	return isWrapper(text) && slices.ContainsFunc(clauseEnd().Split(text, -1), saysFailed)
}

// unwrapped drops the clauses with which a line starts, if they only say that something failed.
func unwrapped(text string) string {
	text, _, _ = strings.Cut(text, " -> [Help ")
	for rest := text; ; {
		clause, after, ok := strings.Cut(rest, ": ")
		switch {
		case ok && saysFailed(clause):
			text = after
		case !ok || !isErrorLabel(clause):
			return strings.TrimSpace(text)
		}
		rest = after
	}
}

// reasonWithin returns the words in a wrapper's own block that say why, and their index, or "".
func reasonWithin(block []Line) (reason string, at int) {
	depth := -1
	for i, l := range block {
		text, _ := cutLogger(l.Line)
		// Gradle indents each cause under the one that it explains.
		words, isCause := strings.CutPrefix(strings.TrimSpace(text), "> ")
		switch words = unwrapped(firstCells(words)); {
		case isWrapper(words) || l.isMarkup() || isFrame(words) || strings.HasPrefix(words, "Task :") || isHeadingOfReason(words):
		case reason == "" || isCause && indentOf(text) > depth:
			if reason, at = words, i; isCause {
				depth = indentOf(text)
			}
		case isCause:
			return reason, at
		case i == at+1 && strings.HasSuffix(reason, ":"):
			if !strings.HasSuffix(words, ":") {
				reason += " " + words
			}
		}
	}
	return reason, at
}

var isHeadingOfReason = lazyMatcher(`^\* What went wrong:$|^rake aborted!$|^Rule \d+: \S+ failed with message:$|^- (?:hook id|exit code|duration): |\.{3}Failed$|^\d+ actionable tasks?: |^(?:Errors|Type: Details|Dependenc.* (?:update|Details))$|unknown_error`)

// firstCells spells a table's row as a sentence.
func firstCells(row string) string {
	if !strings.HasPrefix(row, "| ") {
		return row
	}
	cells := lists.Map(strings.Split(row, "|"), func(cell string) string { return strings.Trim(cell, " {}") })
	return strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), ": ")
}

// follow describes a clue. If that is a wrapper, it returns the reason: the one in its block, or else the last error before it.
func (j judge) follow(e *event) []*event {
	e.describeGuess()
	block := e.block
	e.block = condense(block, e.messageAt)
	if !e.rule.wraps && !e.saysTooLittle() {
		return []*event{e}
	}
	var reasons []*event
	if e.rule.wraps {
		own := j.passage(block[1:], math.MaxInt)
		if found := own.best(); len(found) > 0 && found[0].shape == diagnosticShape {
			reasons = own.events(found)
		} else if reason := e.takeReason(block); reason != "" && !pointsElsewhere(reason) {
			j.addEarlierError(e)
			return []*event{e}
		}
	}
	if reasons == nil {
		reasons = j.shapesBefore(e)
	}
	if len(reasons) == 0 {
		return []*event{e}
	}
	e.passOnTo(reasons, j.echoedCategory())
	return reasons
}

// saysTooLittle is true of a clue that is a wrapper by its words alone.
func (e *event) saysTooLittle() bool {
	return e.rule.title == "" && isWrapper(e.message) || e.rule == &annotationRule && pointsElsewhere(e.message)
}

// takeReason titles a wrapper after the reason in its block, and returns that reason or "".
func (e *event) takeReason(block []Line) string {
	reason, at := reasonWithin(block)
	if reason == "" {
		return ""
	}
	f := &e.finding
	f.Title, f.Evidence = titleOf(reason), evidence(withChain(around(block, at)))
	if file, line := positionIn(reason); file != "" && !isLibrary(file) {
		f.File, f.Line = fromRoot(file), line
	}
	if r := logRules().match(reason); r != nil && r.role == clue && r.category != "" && f.Category != InfrastructureError {
		f.Category = r.category
	}
	return reason
}

// addEarlierError fills the rest of a wrapper's evidence with the error that its command printed before it.
func (j judge) addEarlierError(e *event) {
	p := j.passageBefore(e)
	if found := p.best(); len(found) > 0 && found[0].reach >= errorShape.reach && !p.startsCommandAfter(found[0].from) {
		all := lists.AppendNew(e.finding.Evidence, evidence(p.raw(found[0].from, found[0].to))...)
		e.finding.Evidence = lists.First(all, maxEvidenceLines)
	}
}

// pointsElsewhere is true of a reason that names nothing, or that goes on to give an exit code, a count or a place to look.
func pointsElsewhere(reason string) bool {
	return isFewPlainWords(reason) || slices.ContainsFunc(strings.Split(strings.ReplaceAll(reason, ". ", ": "), ": "), leavesReasonOut)
}

var isFewPlainWords = lazyMatcher(`^[A-Z][a-z]+(?: [a-z]+){0,3}[.!]?$`)

var leavesReasonOut = lazyMatcher(`(?i)\b(?:see|check|look at|refer to) (?:the )?(?:\w+ )?(?:log|report|output|above)|for (?:more )?details|exit (?:code|status|value)|` +
	`\b\d+ (?:\w+ )?(?:errors?|violations?|bugs?|problems?)\b|found errors|too many `)

// passOnTo gives a wrapper's reasons what only the wrapper knows.
func (e *event) passOnTo(reasons []*event, echoed Category) {
	const wrapperLines = 3
	for _, reason := range reasons {
		// A script that died of its command's failure says nothing of that command.
		if f := &reason.finding; f.Category == Unknown && (e.finding.Category != Crash || echoed == Unknown) {
			f.Category = e.finding.Category
		}
	}
	f, told := &reasons[0].finding, e.finding.Evidence[:min(len(e.finding.Evidence), wrapperLines)]
	f.Evidence = lists.AppendNew(f.Evidence[:min(len(f.Evidence), maxEvidenceLines-len(told))], told...)
	if f.Test == "" && f.File == "" {
		// Such a reason may be any line, so the wrapper's words still tell two failures apart.
		f.Signature, f.Message = signature(f.Signature, e.finding.Signature), logtext.Cut(f.Message+"\n"+e.finding.Message, maxMessageBytes)
	}
}

// withChain continues a first line that is too long to show, since a chain of errors ends with its reason.
func withChain(block []Line) []Line {
	const shownBytes, mostLines = 220, 4
	lines, rest := block[:1:1], block[0].Line
	for len(rest) > maxEvidenceBytes && len(lines) < mostLines {
		at := strings.LastIndex(rest[:shownBytes], ": ")
		if at < 0 {
			if at = strings.Index(rest, ": "); at < 0 {
				break
			}
		}
		rest = rest[at+len(": "):]
		lines = append(lines, Line{block[0].LineNumber, "…" + rest})
	}
	return append(lines, block[1:]...)
}

// around puts first a block's line that gives the reason, unless that is near the start anyway.
func around(block []Line, at int) []Line {
	const lead = 2
	if at <= lead {
		return block
	}
	end := min(at+maxEvidenceLines-lead-1, len(block))
	return slices.Concat(block[at-1:end], block[:min(lead, at-1)])
}
