package knownissue

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// A Tie is what keeps a rule from excusing another test that fails with the same message. A greater one is closer.
type Tie int

const (
	Untied      Tie = iota
	ByFile          // which its other tests share
	ByShortName     // which a test of another file may have
	ByName          // with its file, class or namespace
	ByFrame         // the test's own, in the stack
)

// An element is one of a rule's texts. It has no literal if only a pattern can say it.
type element struct {
	at               int
	literal, pattern string
	about            string // the name or the file that it looks for
}

// A tying is the elements that tie a rule in one way.
type tying struct {
	tie      Tie
	elements []element
}

var (
	linePrefix = lazyRegexp(`^\x{FEFF}?(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:##\[error\])?(?:\[xUnit\.net [\d:.]+\])?`)
	failMark   = lazyRegexp(`(?i:\bfail(?:ed|ure)?\b|\bnot ok\b|\bpanicked\b)|\bERROR\b|[✕✗×✘✖●]`)
	isHeading  = lazyRegexp(`^\W*\d+\) |___ | stdout -`)
	testsFile  = lazyRegexp(`^[^\s:]+\.(?:py|rb|php|[cm]?[jt]sx?)\b`)
)

func saysFailed(text string) bool {
	return failMark().MatchString(text) || isHeading().MatchString(text)
}

// tyings returns the ways to tie a rule to the sample's test, the best first. A frame is the best, since every way
// to run a test prints it alike, and many reports have it in one field with the message.
func (s Sample) tyings(messageAt int) (all []tying) {
	lines, first := s.Log, 0
	if len(lines) == 0 {
		lines, first = s.Finding.Evidence, mostLines // a report's stack, which comes after its message
	}
	shown := make([]shownLine, len(lines))
	for i, raw := range lines {
		shown[i] = shownLine{first + i, raw, linePrefix().ReplaceAllString(logtext.Clean(raw), "")}
	}
	test := s.Finding.Test
	frame, hasFrame := ownFrame(shown, test)
	if hasFrame && frame.about == test {
		all = append(all, tying{ByFrame, []element{frame}})
	}
	file, hasFile := position(shown, testsFile().FindString(test))
	if !hasFile {
		file, hasFile = position(shown, s.Finding.File)
	}
	if name := nameElements(shown, test, messageAt); len(name) > 0 && len(s.Log) > 0 {
		last := name[len(name)-1]
		isWhole := last.about == test && strings.Contains(test, ".")
		if hasFile && !isWhole && file.at != last.at {
			all = append(all, tying{ByName, append(slices.Clone(name), file)})
		} else if hasFile && !isWhole && len(name) == 1 {
			both := file.pattern + ".*" + last.pattern
			if text := shown[last.at].text; strings.Index(text, last.about) < strings.Index(text, file.about) {
				both = last.pattern + ".*" + file.pattern
			}
			all = append(all, tying{ByName, []element{{at: last.at, pattern: both, about: last.about}}})
		}
		if isWhole {
			all = append(all, tying{ByName, name})
		} else {
			all = append(all, tying{ByShortName, name})
		}
	}
	if hasFrame && frame.about != test { // which its other rows or subtests share
		all = append(all, tying{ByFrame, []element{frame}})
	}
	if hasFile {
		all = append(all, tying{ByFile, []element{file}})
	}
	return all
}

// A shownLine is a raw line, and its text without time, colours and secrets.
type shownLine struct {
	at        int
	raw, text string
}

// ownFrame finds the frame of the test's function, whose name is the test's without its arguments or its subtest.
func ownFrame(lines []shownLine, test string) (element, bool) {
	for end := len(test); end > 0; end = strings.LastIndexAny(test[:end], "([{/") {
		for _, after := range []string{"(", ".func"} {
			for _, l := range lines {
				i := strings.Index(l.text, test[:end]+after)
				if i >= 0 && strings.HasSuffix(l.text[:i], " at ") { // xUnit's console puts the position before it
					l.text, i = l.text[i-len("at "):], len("at ")
				}
				if i >= 0 && !endsInWord().MatchString(l.text[:i]) && (stackFrame().MatchString(l.text) || strings.HasSuffix(l.text[:i], `"Output":"`)) {
					return l.bounded(i, i+end), true
				}
			}
		}
	}
	return element{}, false
}

var (
	nameSeparator = lazyRegexp(`^|[.:#>›\s]+`)
	endsInWord    = lazyRegexp(`[\pL\pN_]$`)
	goesOn        = lazyRegexp(`^[\pL\pN_/]`)
)

// find returns where the line has the longest end of a name, since a runner may leave out its file or its package.
func (l shownLine) find(name string) (start, end int) {
	for _, separator := range nameSeparator().FindAllStringIndex(name, -1) {
		part := name[separator[1]:]
		if i := strings.LastIndex(l.text, part); i >= 0 && part != "" && !endsInWord().MatchString(l.text[:i]) && !goesOn().MatchString(l.text[i+len(part):]) {
			return i, i + len(part)
		}
	}
	return 0, 0
}

// nameElements returns the line that names the failed test, after those that name its suites where each has its own.
func nameElements(lines []shownLine, test string, messageAt int) (elements []element) {
	best, bestScore := 0, 0
	for i, l := range lines {
		start, end := l.find(test)
		score := 2 * (end - start)
		if score > 0 && saysFailed(l.text) {
			score++
		} else if isPythonFrame := strings.HasSuffix(l.text[:start], " in "); l.at > messageAt && !isPythonFrame {
			continue
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	for i := best; i >= 0 && bestScore > 0; i-- {
		start, end := lines[i].find(test)
		if start == end {
			break
		}
		elements = slices.Insert(elements, 0, lines[i].bounded(start, end))
		if test = strings.TrimSpace(test[:len(test)-(end-start)]); saysFailed(lines[i].text) {
			break
		}
	}
	return elements
}

var (
	// Before a name, the last number or mask and all that precedes it may differ, as may a ruler's length.
	unsteadyStart = lazyRegexp(`^(?:.*(?:\b\d\w*|\*\*\*))?\s*(?:[_=⎯─-]{4,}([_=⎯─-] ))?`)
	nextToken     = lazyRegexp(`^\s*(?:\pL+|[^\s\d])`)
	startsInWord  = lazyRegexp(`^[\pL\pN]`)
	colour        = lazyRegexp(`(?:\x1b\[[\d;]*m)+`)
	masked        = lazyRegexp(`\*\*\*|…`)
)

// bounded returns a name with what stands around it, so that it is not found in a longer name.
func (l shownLine) bounded(start, end int) element {
	name, rest := l.text[start:end], strings.TrimRight(l.text[end:], " \t\r")
	before, after := unsteadyStart().ReplaceAllString(l.text[:start], "$1"), nextToken().FindString(rest)
	// Without the word that says it failed, the name would be found where the test passed.
	markBefore, markAfter := failMark().FindString(l.text[:start]), failMark().FindString(rest)
	if upTo, _, _ := strings.Cut(rest, markAfter); markBefore == "" && markAfter != "" && !strings.ContainsAny(upTo, "0123456789*") {
		after = upTo + markAfter
	}
	text, opening, closing := before+name+after, "", ""
	if isMarked := before != "" && (!startsInWord().MatchString(before) || before == "at " || saysFailed(before)); !isMarked {
		// Names have single spaces in them, so only an indent shows where one starts.
		if opening = `(?:^|\s)`; strings.HasSuffix(l.text[:start-len(before)], "  ") {
			opening = `(?:^|\s\s)`
		}
	}
	if after == rest && !failMark().MatchString(after) {
		closing = `\s*$`
	} else if after == "" {
		closing = `\s*\d`
	}
	if markBefore != "" && !strings.Contains(before, markBefore) {
		opening = markBefore + ".*" + opening
	} else if markBefore == "" && !strings.Contains(after, markAfter) {
		closing += ".*" + markAfter
	}
	body := l.coloured(text)
	if masked().MatchString(name) || logtext.Stable(name) != name {
		pieces := piecesOf(name, name)
		if len(pieces) == 0 || !strings.HasSuffix(name, pieces[len(pieces)-1]) {
			pieces = append(pieces, "")
		}
		if !strings.HasPrefix(name, pieces[0]) {
			pieces = slices.Insert(pieces, 0, "")
		}
		body = regexp.QuoteMeta(before) + strings.Join(lists.Map(pieces, regexp.QuoteMeta), ".*") + regexp.QuoteMeta(after)
	}
	e := element{at: l.at, pattern: opening + body + closing, about: name}
	if e.pattern == regexp.QuoteMeta(text) {
		e.literal = text
	}
	return e
}

// coloured returns a pattern for a part of the line that allows for its colour codes, which the service does not strip.
func (l shownLine) coloured(text string) (pattern string) {
	stretches := colour().Split(l.raw, -1)
	start, done, offset := strings.LastIndex(strings.Join(stretches, ""), text), 0, 0
	for _, stretch := range stretches[:len(stretches)-1] {
		if offset += len(stretch); start >= 0 && offset >= start && offset <= start+len(text) {
			pattern += regexp.QuoteMeta(text[done:offset-start]) + `(?:\e\[[\d;]*m)*`
			done = offset - start
		}
	}
	return pattern + regexp.QuoteMeta(text[done:])
}

// A colour code may stand before the number, and pytest has two colons before a test's name.
const beforeLineNumber = `:[^:]`

// position finds the last line with a position in a file, by as much of the file's path as it has.
func position(lines []shownLine, file string) (element, bool) {
	for parts := strings.Split(file, "/"); len(parts) > 0 && file != ""; parts = parts[1:] {
		name := strings.Join(lists.Map(parts, regexp.QuoteMeta), `[\\/]`)
		// A path that starts at the repository's root is not the end of a longer one.
		for _, opening := range []string{`(?:^|[\s("])`, `[\\/]`} {
			found := regexp.MustCompile(opening + name + `(:\d|:line |", line )`)
			for _, l := range slices.Backward(lines) {
				if m := found.FindStringSubmatch(l.text); m != nil {
					closing := m[1]
					if len(closing) == len(":1") {
						closing = beforeLineNumber
					}
					return element{at: l.at, pattern: opening + name + closing, about: path.Base(file)}, true
				}
			}
		}
	}
	return element{}, false
}

// with returns the elements of a rule in the order of their lines. It is empty if the message adds nothing to them.
func (t tying) with(message []line) []element {
	elements, says := slices.Clone(t.elements), false
	for _, l := range message {
		said := element{at: l.at, literal: l.best, pattern: patternOf(l.pieces)}
		switch i := slices.IndexFunc(elements, func(e element) bool { return e.at == l.at }); {
		case i < 0:
			elements = append(elements, said)
		case !strings.Contains(said.pattern, regexp.QuoteMeta(elements[i].about)):
			elements[i] = element{at: l.at, pattern: elements[i].pattern + ".*" + said.pattern}
		case sourceFile().MatchString(elements[i].about) && !l.isFrame:
			if elements[i] = (element{at: l.at, pattern: said.pattern}); startsInWord().MatchString(said.pattern) {
				elements[i].pattern = `\b` + said.pattern
			}
		default:
			continue
		}
		says = true
	}
	if !says {
		return nil
	}
	slices.SortFunc(elements, func(a, b element) int { return cmp.Compare(a.at, b.at) })
	return elements
}

// either returns elements that match what either list does, or none if the lists are not alike.
func either(ours, theirs []element) (both []element) {
	if len(ours) != len(theirs) {
		return nil
	}
	for i, e := range ours {
		if other := theirs[i].pattern; !strings.Contains("|"+e.pattern+"|", "|"+other+"|") {
			e = element{pattern: e.pattern + "|" + other}
		}
		both = append(both, e)
	}
	return both
}
