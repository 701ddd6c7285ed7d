package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxTitleBytes    = 160
	maxTestNameBytes = 1000
	maxEvidenceLines = 8
	maxEvidenceBytes = 300
)

// describe gives an event its category, title and signature. It also says where the failure occurred.
func describe(e *event) (f Finding, at place) {
	message, _ := messageOf(e)
	f = Finding{Category: refine(e.rule.category, e.inner), Count: 1}
	if e.isTest() {
		name := testName(e)
		f.Test, f.Title = logtext.Cut(name, maxTestNameBytes), titleOf(name)
		f.Signature = testSignature(cmp.Or(name, e.fields["file"], e.block[0].words()), message)
		if e.rule.byFile {
			f.Signature = signature(f.Signature, testFile(e))
		}
		f.Title = cmp.Or(f.Title, titleOf(e.fields["file"]), titleOf(message), titleOf(e.block[0].words()))
		return f, place{test: name}
	}

	file, line := e.fields["file"], 0
	if file != "" || e.rule.category == BuildFailure && e.rule.extent != nil {
		file, line = positionOf(e)
	}
	at, file = placeAt(file, line), baseName(file)
	f.Test = logtext.Cut(e.fields["test"], maxTestNameBytes)
	switch e.rule.category {
	case BuildFailure:
		f.Signature = signature("build", file, normalize(message, keepNames))
	case Crash:
		f.Signature = signature("crash", e.rule.title, normalize(message, foldNames), strings.Join(topFrames(e.block[1:]), " "))
	case AssertionFailure:
		f.Signature = signature("assert", normalize(message, keepNames), assertionSite(e))
	default:
		f.Signature = signature("other", e.rule.title, normalize(message, foldNames), strings.Join(topFrames(e.block[1:]), " "))
	}
	switch {
	case e.rule.title != "" && message != "":
		f.Title = titleOf(e.rule.title + ": " + message)
	case e.rule.title != "":
		f.Title = e.rule.title
	case file != "" && e.rule.category == BuildFailure && !strings.Contains(message, file+":"):
		f.Title = titleOf(file + ": " + message)
	default:
		f.Title = cmp.Or(titleOf(message), titleOf(e.block[0].Line))
	}
	return f, at
}

// complete adds what only a failure that is kept needs.
func (e *event) complete() {
	e.finding.Evidence = evidenceOf(e)
	e.finding.File, e.finding.Line = positionOf(e)
	message, _ := messageOf(e)
	e.silent = message == ""
	e.block = slices.Clone(condense(e))
}

// testFile names the file of the outermost frame, which is the test's own.
func testFile(e *event) string {
	file, _ := firstPosition(e.block[1:])
	return baseName(file)
}

// assertionSite names a managed assert's method, or a native one's file. Only
// some platforms print a native stack, and only some builds a managed file.
func assertionSite(e *event) string {
	if frames := topFrames(e.block[1:]); e.rule.below && len(frames) > 0 {
		return frames[0]
	}
	file, _ := positionOf(e)
	return baseName(file)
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
	return logtext.Cut(strings.Join(strings.Fields(text), " "), maxTitleBytes)
}

func testName(e *event) string {
	name := strings.TrimSpace(e.fields["test"])
	if suite := e.fields["suite"]; suite != "" {
		if strings.HasSuffix(suite, "."+name) {
			return suite
		}
		return suite + "." + name
	}
	if name := e.fields["name"]; name != "" {
		for _, l := range e.block[1:bodyStart(e)] {
			name += " " + l.words()
		}
		return strings.TrimSuffix(name, ":")
	}
	// A file that fails to load stands for its tests.
	if name == "" && slices.ContainsFunc(e.block, func(l Line) bool { return l.words() == jestLoadFailure }) {
		return e.fields["file"]
	}
	return qualify(name, e.block[1:])
}

// qualify completes a bare method name, as MSTest and NUnit print it, from the stack.
func qualify(name string, trace []Line) string {
	method := withoutArguments(name)
	if method == "" || strings.ContainsAny(method, ". ") {
		return name
	}
	for _, l := range trace {
		if frame, ok := strings.CutPrefix(l.words(), "at "); ok {
			if class, _, ok := strings.Cut(frame, "."+method+"("); ok && !strings.Contains(class, " ") {
				return class + "." + name
			}
		}
	}
	return name
}

// condense orders a block for a reader with little room: the header, the error
// and what surrounds it, then the rest from the top.
func condense(e *event) []Line {
	const lead, follow, keptLines = 4, 8, 48
	block := e.block
	if _, at := messageOf(e); at > lead {
		end := min(at+follow, len(block))
		block = slices.Concat(block[:1], block[at:end], block[at-lead:at], block[1:at-lead], block[end:])
	}
	return block[:min(len(block), keptLines)]
}

func evidenceOf(e *event) []string {
	const lead = 4
	block := e.block
	_, at := messageOf(e)
	switch {
	case e.isTest() && at > lead && isFrame(block[at-2].Line) && at > bodyStart(e)+1:
		block = slices.Concat(block[at:at+1], block[at-2:at])
	case e.isTest() && at > lead:
		block = block[at:]
	case e.isTest() && at == 0 && len(printedEarly(e)) > 0:
		block = printedEarly(e)
	case e.isTest() && at > 0:
		// The title already names the test.
		block = block[bodyStart(e):]
	case at > lead:
		// Of a traceback, the exception and the innermost frame.
		from := at - 1
		for from > 1 && !isFrame(block[from].Line) {
			from--
		}
		block = slices.Concat(block[at:at+1], block[from:at])
	}
	return evidence(slices.Concat(e.heading, block))
}

var emptyLabel = lazyRegexp(`^(?:Error Message:|Stack Trace:|\w+\.go:\d+:|from \S.* \(.*\|\w+\)|\[gw\d+\] \w+ -- .*|stack backtrace:|Error Trace:.*|\|)$`)

func evidence(lines []Line) []string {
	var shown []string
	for _, l := range lines {
		text := l.words()
		if len(shown) == maxEvidenceLines {
			break
		}
		if text = logtext.Cut(text, maxEvidenceBytes); !l.isMarkup() && !emptyLabel().MatchString(text) && !slices.Contains(shown, text) {
			shown = append(shown, text)
		}
	}
	return shown
}
