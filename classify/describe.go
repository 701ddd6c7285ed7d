package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const maxTitleBytes = 160

// describe makes the event's finding from its block.
func (e *event) describe() {
	if !e.isTest() && e.rule.category != BuildFailure {
		e.block = ownThread(e.block, crashedTest(e))
	}
	e.message, e.messageAt = messageOf(e)
	e.finding = Finding{Category: refine(e.rule.category, e.around.inner), Count: 1, Evidence: evidenceOf(e)}
	file, line := positionOf(e)
	e.finding.File, e.finding.Line, e.absolute = strings.Clone(logtext.Cut(fromRoot(file), maxEvidenceBytes)), line, isAbsolute(file)

	whole := e.message
	if e.messageAt > 0 || e.rule.below || e.isTest() || e.rule.category == Crash {
		whole = withRest(e.message, e.block[e.messageAt:]) + saidEarlier(e.block[:e.messageAt])
	}
	e.finding.Message = logtext.Cut(whole, maxMessageBytes)
	if e.isTest() {
		e.describeTest(whole)
	} else {
		e.describeOther(whole)
	}
	e.noteRunner()
}

// withRest returns the whole error, given its first line's words and the lines from that one on.
func withRest(message string, lines []Line) string {
	if message == "" {
		return ""
	}
	if message != lines[0].words() {
		lines = slices.Concat([]Line{{Line: message}}, lines[1:])
	}
	return wholeError(lines)
}

func (e *event) describeTest(whole string) {
	f := &e.finding
	e.errorSignature = signatureOfError(whole, failedAssertion(e.block, e.messageAt))
	if e.project != "" {
		e.errorSignature = signature(e.errorSignature, e.project)
	}
	name := testName(e)
	f.Title = cmp.Or(titleOf(name), titleOf(e.around.fields["file"]), titleOf(e.scope), titleOf(e.message), titleOf(e.block[0].words()))
	if e.around.fields["suite"] != "" && e.rule.joiner != rustJoiner && !e.isSilent() {
		// The runner spells the name otherwise, so only its own line can be searched for in the log.
		f.Evidence = append(f.Evidence[:min(len(f.Evidence), maxEvidenceLines-1)], evidence(e.block[:1])...)
	}
	if e.rule.naming == byFile {
		// The outermost frame is the test's own.
		file, _ := firstPosition(e.block[1:])
		e.scope = fromRoot(file)
	}
	if name == "" && (e.around.fields["file"] != "" || e.scope == "") {
		f.Signature = signature(e.errorSignature, cmp.Or(e.scope, e.block[0].words()))
		return
	}
	e.rename(inScope(e, withoutPosition(name)))
}

func (e *event) describeOther(whole string) {
	f, r := &e.finding, e.rule
	switch {
	case r.category == BuildFailure && !r.wraps:
		e.errorSignature = signature("build", e.project, stablePath(f.File), logtext.Literal(whole+labelsOf(e.block)))
	case r.category == AssertionFailure:
		e.errorSignature = signature("assert", logtext.Stable(whole), assertionSite(e))
	default:
		e.errorSignature = signature("other", r.title, logtext.Stable(whole), strings.Join(topFrames(e.block[1:]), " "))
	}
	name := e.around.fields["test"]
	if r.role <= proof && !r.aftermath && (r.category == Crash || r.category == AssertionFailure || r.category == Timeout) {
		name = crashedTest(e)
	}
	if name != "" {
		name = inScope(e, name)
	}
	e.rename(name)

	switch file := baseName(f.File); {
	case r.category == Timeout && r.naming == byPackage && name != "":
		f.Title = titleOf(r.title + " in " + name)
	case r.title != "" && e.message != "":
		f.Title = titleOf(r.title + ": " + e.message)
	case r.title != "":
		f.Title = r.title
	case file != "" && r.category == BuildFailure && !strings.Contains(e.message, file+":") && (e.around.fields["file"] != "" || r.extent != nil):
		f.Title = titleOf(file + ": " + e.message)
	default:
		f.Title = cmp.Or(titleOf(e.message), titleOf(e.block[0].Line))
	}
}

// projectOf returns the package of a monorepo that a source's name gives. Its paths start in its own folder.
func projectOf(source string) string {
	if !strings.HasSuffix(source, ":") {
		return ""
	}
	return source[:strings.IndexAny(source, ": ")]
}

// assertionSite names a managed assert's method, or a native one's file. Only
// some platforms print a native stack, and only some builds a managed file.
func assertionSite(e *event) string {
	if frames := topFrames(e.block[1:]); e.rule.below && len(frames) > 0 {
		return frames[0]
	}
	return baseName(e.finding.File)
}

// refine lets what a block quotes correct the category of its header.
func refine(category Category, inner []*rule) Category {
	for _, r := range inner {
		switch {
		case r.category == AssertionFailure && r.role == proof:
			return AssertionFailure
		case r.category == InfrastructureError && category != TestFailure && category != AssertionFailure:
			return InfrastructureError
		}
	}
	for _, r := range inner {
		category = cmp.Or(category, r.category)
	}
	return cmp.Or(category, Unknown)
}

func titleOf(text string) string {
	if strings.Contains(text, "  ") || strings.ContainsAny(text, "\t\n") {
		text = strings.Join(strings.Fields(text), " ")
	}
	return logtext.Cut(strings.TrimSpace(text), maxTitleBytes)
}
