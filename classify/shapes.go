package classify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A shape is a way in which many tools tell a failure. Shapes know no tool, and
// explain the end of a failed step in which no rule has proved anything.
type shape struct {
	rule rule
	// reach is how many lines of other output may follow it.
	reach int
	// repeats is true if each line of this shape is a failure of its own.
	repeats bool
}

var (
	testShape       = &shape{rule{role: hint, category: TestFailure, below: true}, 150, true}
	diagnosticShape = &shape{rule{role: hint, category: BuildFailure}, 100, true}
	exceptionShape  = &shape{rule{role: hint, below: true}, 50, false}
	listedFileShape = &shape{rule{role: hint, category: BuildFailure}, 35, true}
	errorShape      = &shape{rule{role: hint, below: true}, 25, false}
	diffShape       = &shape{rule{role: hint, below: true, title: filesDiffer}, 12, false}
	troubleShape    = &shape{rule{role: hint, below: true}, 12, false}
	complaintShape  = &shape{rule{role: hint, category: BuildFailure}, 10, true}
	warningShape    = &shape{rule{role: hint, below: true}, 5, false}
)

// A sighting is a shape on some lines of a passage.
type sighting struct {
	*shape
	heading, from, to   int // the block is [from, to), and what introduces it is [heading, from)
	message, test, file string
	line                int
}

// sight returns the shapes that start on a line: one, or one for each item of a list.
func (p *passage) sight(i int) []sighting {
	if listed := p.listUnder(i); len(listed) > 0 {
		return listed
	}
	l := p.lines[i]
	if l.isSilent || l.isStack {
		return nil
	}
	s := sighting{heading: i, from: i, to: p.blockEnd(i), message: unwrapped(l.words)}
	switch {
	case !l.wraps:
		if !p.isTest(&s) && !p.isDiagnostic(&s) && !p.isError(&s) {
			return nil
		}
	case l.introducesError() && p.isReasonAt(i+1) && !p.lines[i+1].warns():
		s.shape, s.from, s.to, s.message = errorShape, i+1, max(s.to, i+2), p.lines[i+1].words
	default:
		return nil
	}
	p.completeMessage(&s)
	return []sighting{s}
}

// isTest, like the two methods after it, fills in a sighting if its line has the shape.
func (p *passage) isTest(s *sighting) bool {
	name := testIn(p.lines[s.from].words)
	if name == "" || !p.ranTests && !aboutTests(name) || isWrapper(name) || namesOnlyFile(name) {
		return false
	}
	s.shape, s.test = testShape, name
	return true
}

func (p *passage) isDiagnostic(s *sighting) bool {
	l := p.lines[s.from]
	if banner := groups(fileBanner(), l.words); banner != nil {
		s.shape, s.message, s.file, s.to = diagnosticShape, banner["message"]+":", banner["file"], min(s.from+maxEvidenceLines, len(p.lines))
		return true
	}
	found, isError := *s, l.level == errorLevel || saysError(l.words)
	switch at := l.at; {
	case at["file"] != "" && !isLibrary(at["file"]) && !p.headsError(s.from):
		found.file, found.line, found.message = at["file"], leadingNumber(at["line"]), at["message"]
		if found.message == "" && (s.to == s.from+1 || p.lines[s.from+1].isStack || isDrawing(p.lines[s.from+1].words)) {
			return false
		}
		isError = isError || hasCode(found.message)
	case at["file"] == "" && at["line"] != "":
		// A linter names the file once, above its rows.
		found.line, found.message = leadingNumber(at["line"]), at["message"]
		for i := s.from - 1; i >= 0 && found.file == "" && p.lines[i].words != ""; i-- {
			found.file = groups(lonePath(), p.lines[i].words)["file"]
		}
	case p.pointerUnder(s.from) > 0:
		at := p.pointerUnder(s.from)
		found.file, found.line = positionIn(p.lines[at].words)
		found.to, isError = max(s.to, at+1), true
	case startsWithError(l.words) && !p.hasFramesSoon(s.from):
		p.place(&found)
	}
	switch warns := l.warns(); {
	case found.file == "":
		return false
	case warns && !p.warningsFail:
		found.shape = warningShape
	case warns || isError:
		found.shape = diagnosticShape
	default:
		found.shape = complaintShape
	}
	*s = found
	return true
}

func (p *passage) isError(s *sighting) bool {
	i, l, kind := s.from, p.lines[s.from], mention
	form := endingRules().formOf(l.words)
	if form != nil {
		kind = form.rule.role
	}
	hasStack := i+1 < s.to && p.lines[p.nextSaid(i)].isStack
	switch {
	case l.warns():
		s.shape = warningShape
	case exception(l.words) && kind != filler:
		if s.shape = errorShape; p.isBesideStack(i, s.to) || p.hasFramesSoon(i) {
			s.shape = exceptionShape
		}
	case kind == filler || kind == harmless:
		return false
	case kind == hint:
		s.shape, s.message = errorShape, cmp.Or(form.fields(l.words)["message"], s.message)
	case l.level == errorLevel || startsWithError(l.words) || testIn(l.words) != "" || hasStack:
		s.shape = errorShape
	case startsDiff().MatchString(l.words) && p.isDiffAt(i):
		s.shape, s.file, s.to = diffShape, groups(startsDiff(), l.words)["file"], p.diffEnd(i)
		s.message = s.file
	case p.isBeforeUsage(i):
		s.shape, s.to = errorShape, p.usageEnd(i)
	case statesTrouble(l.words):
		s.shape = troubleShape
	}
	return s.shape != nil
}

func (l said) introducesError() bool {
	return strings.HasSuffix(l.words, ":") && !failedCommand(l.words) && (announcesFailure(l.words) || isErrorLabel(l.words))
}

func (l said) warns() bool {
	return l.level == warningLevel || saysWarning(l.words) && !saysError(l.words)
}

func namesOnlyFile(name string) bool {
	return groups(leadingPosition(), name)["file"] != "" || lonePath().MatchString(name) && strings.Contains(name, "/")
}

// testIn returns the name on a line that gives a test's result as failed, or "".
func testIn(words string) string {
	if !containsAny(words, "FAIL", "ail", "(Wstat", "Error ", "ERROR!", "not ok", "[E]", "[-]") && !strings.ContainsAny(words, crosses) {
		return ""
	}
	name := groups(failedTest(), strings.Trim(words, "─━ "))["test"]
	for strip := decoration().ReplaceAllString; name != strip(name, ""); {
		name = strip(name, "")
	}
	return strings.Trim(name, `'" :`)
}

// place looks for an error's position on a line of its own, under the error or just above it.
func (p *passage) place(s *sighting) {
	const above = 6
	for _, l := range p.lines[s.from+1 : s.to] {
		if s.file, s.line = firstPosition([]Line{{Line: l.words}}); s.file != "" {
			return
		}
	}
	for i := s.from - 1; i >= max(s.from-above, 0) && !startsWithError(p.lines[i].words); i-- {
		if p.headsError(i) {
			s.heading = i
			s.file, s.line = positionIn(p.lines[i].words)
			return
		}
	}
}

// headsError reports whether a line is only a position, with the error some lines under it.
func (p *passage) headsError(i int) bool {
	const reach = 6
	at := p.lines[i].at
	return at["file"] != "" && at["message"] == "" &&
		slices.ContainsFunc(p.lines[i+1:min(i+1+reach, len(p.lines))], func(l said) bool { return startsWithError(l.words) })
}

// completeMessage adds the next line to a message that only introduces it. An exception's message is that of its root cause.
func (p *passage) completeMessage(s *sighting) {
	body := slices.DeleteFunc(slices.Clone(p.lines[s.from+1:s.to]), func(l said) bool { return l.isSilent || l.isStack || isDrawing(l.words) })
	for _, l := range slices.Backward(body) {
		if namesCause(l.words) && s.shape == exceptionShape {
			_, s.message, _ = strings.Cut(strings.TrimPrefix(l.words, "Caused "), " ")
			return
		}
	}
	switch {
	case len(body) == 0:
	case s.test != "" || s.message == "":
		s.message = body[0].words
	case strings.HasSuffix(s.message, ":") || isErrorLabel(s.message):
		s.message += " " + body[0].words
	}
	s.message = cmp.Or(s.message, p.lines[s.from].words)
}

// listUnder returns the tests or files that are listed under a heading which says that they failed.
func (p *passage) listUnder(i int) (items []sighting) {
	heading := p.lines[i]
	ofTests := testsHeading(heading.words) || heading.words == "Errors:" && p.ranTests
	if !ofTests && (heading.words == "" || !p.isPathAt(p.nextSaid(i)) || !mentionsFaults(heading.words) || p.isPathAt(i)) {
		return nil
	}
	first := p.nextSaid(i)
	for at := first; at < len(p.lines); {
		l := p.lines[at]
		s := sighting{heading: i, from: at, to: at + 1}
		switch {
		case !ofTests && p.isPathAt(at):
			s.shape, s.file, s.message = listedFileShape, groups(lonePath(), l.words)["file"], strings.TrimSuffix(heading.words, ":")
		case ofTests && l.words != "" && l.indent == p.lines[first].indent && (l.indent > heading.indent || isListItem(l.words)):
			s.shape, s.message, s.to = testShape, l.words, max(p.indentedEnd(at), at+1)
			s.test = listedName(l.words)
		default:
			return items
		}
		if at > first {
			s.heading = at
		}
		items, at = append(items, s), s.to
	}
	return items
}

var (
	isListItem = lazyMatcher(`^(?:[-*•]|\d+[.)]) `)
	// A name in code is followed by its line or its error, and a name in prose by nothing.
	nameInCode = lazyRegexp(`^(?:[-*•] |\d+[.)] |\d+ - |Run \d+: )?(?:(?P<test>\S*?(?:\w[.#_]\w|::|[a-z][A-Z])\S*?)(?::\d+|->|:? |:?$)|(?P<test>.*?):?$)`)
)

func listedName(item string) string { return groups(nameInCode(), item)["test"] }

// event describes a sighting as a guess.
func (p *passage) event(s sighting) *event {
	fields := map[string]string{"message": s.message, "file": s.file, "test": s.test}
	if s.line > 0 {
		fields["line"] = strconv.Itoa(s.line)
	}
	e := &event{rule: &s.rule, block: p.raw(s.from, s.to), around: &surroundings{fields: fields, heading: p.raw(s.heading, s.from), after: p.raw(s.to, s.to+contextAfter)}}
	for _, l := range e.block {
		if r := logRules().match(l.Line); r != nil && r.category == InfrastructureError && s.shape != warningShape {
			e.around.inner = append(e.around.inner, r)
		}
	}
	e.describeGuess()
	if s.test != "" {
		e.finding.Title = titleOf(s.test)
	}
	if e.finding.File == s.test {
		// A list may put the line after a test's name.
		e.finding.File, e.finding.Line = "", 0
	}
	return e
}
