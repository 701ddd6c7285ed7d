package classify

import (
	"bytes"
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

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// trimLine drops what differs between two copies of a line: its timestamp and trailing space.
func trimLine(raw []byte) []byte {
	raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
	if rest, ok := cutShape(raw, "9-9-9T9:9:9"); ok {
		if rest, ok = bytes.CutPrefix(bytes.TrimLeft(rest, ".0123456789"), []byte("Z")); ok {
			raw = bytes.TrimPrefix(rest, []byte(" "))
		}
	}
	if len(raw) > maxReadBytes {
		// Ending at a space keeps a secret whole, so that it can be masked.
		const longestWord = 256
		raw = raw[:maxReadBytes]
		if i := bytes.LastIndexByte(raw[maxReadBytes-longestWord:], ' '); i >= 0 {
			raw = raw[:maxReadBytes-longestWord+i]
		}
	}
	return bytes.TrimRight(raw, " \t")
}

// relayPrefixes are what tools put before the output of the tools that they run.
var relayPrefixes = []string{
	errorAnnotation,
	"[9:9:9] info:", "[9:9:9] dbug:", "[9:9:9] fail:", "[9:9:9] crit:", "[9:9:9] warn:", // XHarness
	"[xUnit.net 9:9:9.9]",
	"#9 9.9", // BuildKit
	"9:9:9.9", "[9:9:9]",
}

// content returns a trimmed line without the prefix of a tool that relayed it.
func content[T string | []byte](text T) T {
	if len(text) == 0 || text[0] != '[' && text[0] != '#' && !isDigit(text[0]) {
		return text
	}
	for _, shape := range relayPrefixes {
		if rest, ok := cutShape(text, shape); ok {
			if len(rest) > 0 && rest[0] == ' ' {
				return rest[1:]
			}
			return rest
		}
	}
	return text
}

// cutShape cuts a prefix in which each 9 stands for a run of digits.
func cutShape[T string | []byte](text T, shape string) (rest T, ok bool) {
	at := 0
	for i := range len(shape) {
		from := at
		if shape[i] == '9' {
			for at < len(text) && isDigit(text[at]) {
				at++
			}
		} else if at < len(text) && text[at] == shape[i] {
			at++
		}
		if at == from {
			return text, false
		}
	}
	return text[at:], true
}

// keep makes a trimmed line safe to show and small enough to hold on to.
func keep(number int, text []byte) Line {
	return keepCleaned(number, logtext.Clean(string(text)))
}

func keepCleaned(number int, text string) Line {
	// Travis CI appends its marker to output that lacks a final newline.
	text, _, _ = strings.Cut(text, "travis_time:")
	return Line{number, logtext.Cut(text, maxKeptBytes)}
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

// lines returns those of the numbered lines, ends included, that are still held.
func (h *history) lines(from, to int) []Line {
	var lines []Line
	for n := max(from, h.count-historyLines+1, 1); n <= to; n++ {
		lines = append(lines, keep(n, trimLine(h.ring[n%historyLines])))
	}
	return lines
}

// routine matches lines that come with every run or every failure, whatever went wrong.
var routine = lazyRegexp(`^(?:Console log: '|\['.*' (?:END OF )?WORK ITEM LOG|\++ ?\w|##\[|\[command\]|` +
	`Exit Code: ?-?\d+$|----- (?:start|end) |ulimit -c|(?:pushd|popd)\b|(?:[A-Z]:\\|/)[^\s:]*(?: /\S*)?$|[A-Z]:\\\S*>|` +
	`Done\. Your build|npm (?:ERR!|error)(?:$| errno| Exit status| Failed at| This is probably| A complete log| .*debug[-\d]*\.log$| \S+@\S+ \S+: )|` +
	`info Visit |\S+: recipe for target|make(?:\[\d+\])?: (?:Entering|Leaving)|=+ Starting Command Output)`)

// isMarkup reports whether a line says nothing to a reader.
func (l Line) isMarkup() bool {
	text := l.words()
	return strings.Trim(text, " \t=_*~#+.-─━⎯") == "" ||
		hasAnyPrefix(text, "travis_fold:", "section_start:", "section_end:", "##[endgroup]", "##[debug]")
}

// isMeaningful reports whether a line could tell one failure from another.
func (l Line) isMeaningful() bool {
	if l.isMarkup() || routine().MatchString(l.words()) {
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
