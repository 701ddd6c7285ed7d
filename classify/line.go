package classify

import (
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	// maxReadBytes is how much of a line the rules see.
	maxReadBytes = 4096
	// maxKeptBytes is how much of a line can be shown.
	maxKeptBytes = 600
	// historyLines is how far back the end of a step reaches.
	historyLines = 512

	errorAnnotation = "##[error]"
)

// keep makes a trimmed line safe to show.
func keep(number int, text []byte) Line {
	return keepCleaned(number, logtext.Clean(string(text)))
}

func keepCleaned(number int, text string) Line {
	// Travis CI appends its marker to output that lacks a final newline.
	if at := strings.Index(text, "_time:"); at > 0 && strings.HasSuffix(text[:at], "travis") {
		text = text[:at-len("travis")]
	}
	return Line{number, text}
}

// shortened cuts lines that are to be held on to.
func shortened(lines []Line) []Line {
	short := make([]Line, len(lines))
	for i, l := range lines {
		short[i] = Line{l.LineNumber, logtext.Cut(l.Line, maxKeptBytes)}
	}
	return short
}

// words returns a kept line's content without its indentation.
func (l Line) words() string { return strings.TrimSpace(content(l.Line)) }

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " \t")) }

// history holds the latest lines as they were read. Nearly all are overwritten
// unseen, so they are trimmed and cleaned only on request.
type history struct {
	ring         [historyLines][]byte
	count        int
	arena, spare []byte
}

func (h *history) add(raw []byte) {
	h.count++
	h.ring[h.count%historyLines] = raw
}

// detach copies the lines out of the block, which is about to be reused.
func (h *history) detach() {
	h.arena, h.spare = h.spare[:0], h.arena
	for i, raw := range h.ring {
		start := len(h.arena)
		h.arena = append(h.arena, raw[:min(len(raw), 2*maxReadBytes)]...)
		h.ring[i] = h.arena[start:]
	}
}

func (h *history) oldest() int { return max(h.count-historyLines+1, 1) }

func (h *history) at(number int) printed { return unwrap(h.ring[number%historyLines]) }

// nearest returns a source's last line before the current one that matches, if it is close.
func (h *history) nearest(re *regexp.Regexp, source string, from int) []Line {
	const reach = 100
	for n := h.count - 1; n >= max(from, h.count-reach, 1); n-- {
		if p := h.at(n); p.source == source && re.Match(p.content) {
			return h.lines(n, n)
		}
	}
	return nil
}

// lines returns those of the numbered lines, ends included, that are still held.
func (h *history) lines(from, to int) []Line {
	var lines []Line
	for n := max(from, h.oldest()); n <= to; n++ {
		l := keep(n, h.at(n).text)
		lines = append(lines, Line{n, logtext.Cut(l.Line, maxKeptBytes)})
	}
	return lines
}

// printedBy returns what one source has printed between a line and the current one.
func (h *history) printedBy(source string, after int) (lines []Line) {
	for n := max(after+1, h.oldest()); n < h.count; n++ {
		if p := h.at(n); p.source == source {
			lines = append(lines, keep(n, p.text))
		}
	}
	return lines
}

// routine matches lines that come with every run or every failure, whatever went wrong.
var routine = lazyRegexp(`^(?:Console log: '|\['.*' (?:END OF )?WORK ITEM LOG|\++ ?\w|##\[|\[command\]|` +
	`Exit Code: ?-?\d+$|----- (?:start|end) |ulimit -c|(?:pushd|popd)\b|(?:[A-Z]:\\|/)[^\s:]*(?: /\S*)?$|[A-Z]:\\\S*>|` +
	`Done\. Your build|npm (?:ERR!|error)(?:$| errno| Exit status| Failed at| A complete log| .*debug[-\d]*\.log$| \S+@\S+ \S+: | (?:argv|node|npm|Linux|Darwin|This is|not with|Tell the|You can|Or if|There is|Please|Make sure|If you)\b|     )|` +
	`FAIL$|info Visit |[A-Z]\w+ (?:more|about .*):$|https?://\S+$|\S+: recipe for target|make(?:\[\d+\])?: (?:Entering|Leaving)|=+ Starting Command Output)`)

// isMarkup reports whether a line says nothing to a reader.
func (l Line) isMarkup() bool {
	text := l.words()
	isWord := text != "" && text[0] != '_' && text[0] != '-' && isWordByte(text[0])
	return !isWord && strings.Trim(text, " \t=_*~#+.-─━⎯") == "" ||
		hasAnyPrefix(text, "travis_fold:", "section_start:", "section_end:", "##[endgroup]", "##[debug]")
}

// isMeaningful reports whether a line could tell one failure from another.
func (l Line) isMeaningful() bool {
	if l.isMarkup() || routine().MatchString(l.words()) || strings.HasPrefix(l.Line, "[Pipeline] ") {
		return false
	}
	r := logRules().match(l.Line)
	return r == nil || r.role != stepEnded && (r.role != echo || r.category != "")
}

// lastMeaningful returns the last n meaningful lines.
func lastMeaningful(lines []Line, n int) []Line {
	var last []Line
	for i := len(lines) - 1; i >= 0 && len(last) < n; i-- {
		if lines[i].isMeaningful() {
			last = append([]Line{lines[i]}, last...)
		}
	}
	return last
}
