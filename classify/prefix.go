package classify

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// A printed line is what a program wrote, without what was put around it.
type printed struct {
	text    []byte
	content []byte // the text without the prefix of a tool that relayed it
	source  string // which of several programs that run at once wrote it
	test    string // the test that wrote it, where the log says so
}

// unwrap drops what differs between two copies of a line: its timestamp and trailing space.
func unwrap(raw []byte) (p printed) {
	if p.text = trimEnd(withoutTime(raw)); len(p.text) > 0 && last(p.text) == '}' && isGoEvent(content(p.text)) {
		if event, ok := goTestOutput(content(p.text)); ok {
			p = event
		}
	}
	if len(p.text) > maxReadBytes {
		// Ending at a space keeps a secret whole, so that it can be masked.
		const longestWord = 256
		p.text = p.text[:maxReadBytes]
		if i := bytes.LastIndexByte(p.text[maxReadBytes-longestWord:], ' '); i >= 0 {
			p.text = p.text[:maxReadBytes-longestWord+i]
		}
	}
	p.text = trimEnd(p.text)
	source, rest := cutPrefix(p.text)
	if p.content = rest; p.source == "" && len(source) > 0 {
		p.source = string(source)
	}
	return p
}

func trimEnd(text []byte) []byte {
	for len(text) > 0 && (last(text) == ' ' || last(text) == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

func trimLine(raw []byte) []byte { return unwrap(raw).text }

func withoutTime(raw []byte) []byte {
	rest, ok := cutTime(raw)
	if ok {
		// GitLab goes on to name the stream.
		if len(rest) >= 3 && rest[0] == '0' && isDigit(rest[1]) && (rest[2] == 'O' || rest[2] == 'E') && (len(rest) == 3 || rest[3] == ' ' || rest[3] == '+') {
			return rest[min(4, len(rest)):]
		}
		return rest
	}
	// `gh run view --log` starts with the job and the step.
	if job := bytes.IndexByte(raw, '\t'); job > 0 {
		if step := bytes.IndexByte(raw[job+1:], '\t'); step > 0 {
			if text, ok := cutTime(raw[job+step+2:]); ok {
				return text
			}
		}
	}
	return rest
}

// cutTime cuts a byte order mark and a time in UTC, which Jenkins puts in brackets.
func cutTime(raw []byte) (rest []byte, ok bool) {
	// Both services write this form, which is quicker to recognise by its punctuation.
	const usual = "2006-01-02T15:04:05.0000000Z "
	if len(raw) >= len(usual) && raw[4] == '-' && raw[10] == 'T' && raw[13] == ':' && raw[19] == '.' && raw[27] == 'Z' && raw[28] == ' ' {
		return raw[len(usual):], true
	}
	raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
	end := "Z"
	if rest, ok = bytes.CutPrefix(raw, []byte("[")); ok {
		end = "Z]"
	}
	if rest, ok = cutShape(rest, "9-9-9T9:9:9"); ok {
		rest, _ = cutShape(rest, ".9")
		if rest, ok = cutShape(rest, end); ok {
			return bytes.TrimPrefix(rest, []byte(" ")), true
		}
	}
	return raw, false
}

func isGoEvent(raw []byte) bool {
	return len(raw) > 0 && raw[0] == '{' &&
		(bytes.HasPrefix(raw, []byte(`{"Time":`)) || bytes.HasPrefix(raw, []byte(`{"ImportPath":`)) || bytes.HasPrefix(raw, []byte(`{"Action":`)))
}

// silentSource has the events of `go test -json` that print nothing, so that they part no block.
const silentSource = "-"

// goTestOutput returns what an event of `go test -json` printed.
func goTestOutput(raw []byte) (p printed, ok bool) {
	var event struct{ Action, Package, ImportPath, Test, Output string }
	if json.Unmarshal(raw, &event) != nil || event.Action == "" || event.Package+event.ImportPath == "" {
		return p, false
	}
	if event.Output == "" {
		return printed{source: silentSource}, true
	}
	return printed{text: []byte(strings.ReplaceAll(event.Output, "\n", " ")), source: logtext.OneLine(event.Package), test: logtext.OneLine(event.Test)}, true
}

// relayPrefixes are what tools put before the output of the tools that they run.
var relayPrefixes = []string{
	"[9:9:9] info:", "[9:9:9] dbug:", "[9:9:9] fail:", "[9:9:9] crit:", "[9:9:9] warn:", // XHarness
	"[xUnit.net 9:9:9.9]",
	"9:9:9.9", "[9:9:9]",
}

// content returns a trimmed line without the prefix of a tool that relayed it.
func content[T string | []byte](text T) T {
	_, rest := cutPrefix(text)
	return rest
}

// cutPrefix also returns the part of the prefix that names the line's source, if any.
func cutPrefix[T string | []byte](text T) (source, rest T) {
	if len(text) == 0 || text[0] != '[' && text[0] != '#' && !isDigit(text[0]) {
		return cutSource(text)
	}
	if rest, ok := cutShape(text, errorAnnotation); ok {
		return cutSource(afterSpace(rest))
	}
	for _, shape := range relayPrefixes {
		if rest, ok := cutShape(text, shape); ok {
			return cutSource(afterSpace(rest))
		}
	}
	// BuildKit numbers its steps, and CTest its tests.
	if rest, ok := cutShape(text, "#9 9.9"); ok {
		afterNumber, _ := cutShape(text, "#9")
		return text[:len(text)-len(afterNumber)], content(afterSpace(rest))
	}
	if rest, ok := cutShape(text, "9:"); ok && (len(rest) == 0 || rest[0] == ' ') {
		return text[:len(text)-len(rest)-1], afterSpace(rest)
	}
	return cutTag(text)
}

// cutTag cuts the name in brackets that concurrently and npm-run-all give each command.
func cutTag[T string | []byte](text T) (source, rest T) {
	// A command, or a name in lower case, may have spaces.
	end, digits, maySpace := 1, 0, len(text) > 1 && 'a' <= text[1] && text[1] <= 'z'
	for ; end < len(text) && (isWordByte(text[end]) || strings.IndexByte(":./@", text[end]) >= 0 || maySpace && text[end] == ' '); end++ {
		if isDigit(text[end]) {
			digits++
		}
	}
	name := text[1:end]
	for end < len(text) && text[end] == ' ' {
		end++
	}
	after, isClosed := cutShape(text[end:], "]")
	if len(name) > 0 && name[0] == '@' {
		after, _ = cutShape(after, ":") // Yarn's
	}
	isTag := isClosed && text[0] == '[' && len(name) > 0 && (len(after) == 0 || after[0] == ' ')
	if !isTag || name[0] == '-' || isDigit(name[0]) && digits != len(name) || isOwnTag(string(name)) {
		return text[:0], text
	}
	return name, afterSpace(after)
}

// isOwnTag recognises a word in brackets with which a tool starts its own lines.
func isOwnTag(name string) bool {
	switch name {
	case "info", "warn", "warning", "error", "debug", "success", "notice", "createdump",
		"INFO", "WARN", "WARNING", "ERROR", "DEBUG", "FATAL", "BUG", "OK", "Fail", "Warning",
		"FAIL", "FAILED", "PANICKED", "PASS", "SKIP", "STRT", "IGNORED":
		return true
	}
	_, isWorker := cutShape(name, "gw9") // of pytest-xdist
	return isWorker
}

func afterSpace[T string | []byte](text T) T {
	if len(text) > 0 && text[0] == ' ' {
		return text[1:]
	}
	return text
}

// cutSource cuts the name of one of several things that run at once: Compose's
// "db-1  |", Turborepo's "web:test:", Lerna's "@acme/web:" or pnpm's "packages/web test:".
func cutSource[T string | []byte](text T) (source, rest T) {
	at, inFolder := 0, false
	for ; at < len(text) && (isWordByte(text[at]) || text[at] == '/' || text[at] == '@' || text[at] == '.'); at++ {
		inFolder = inFolder || text[at] == '/'
	}
	if at < 3 || at+1 >= len(text) {
		return text[:0], text
	}
	if text[at] == ':' || text[at] == ' ' && inFolder {
		if rest, ok := cutScript(text[at+1:]); ok {
			return text[:len(text)-len(rest)], afterSpace(rest)
		}
	}
	if text[0] == '@' && inFolder && text[at] == ':' && text[at+1] == ' ' {
		return text[:at+1], text[at+2:]
	}
	isNumbered := isDigit(text[at-1]) && (text[at-2] == '-' || text[at-2] == '_')
	if isPadded := 'a' <= text[0] && text[at] == ' ' && text[at+1] == ' '; (isNumbered || isPadded) && !inFolder {
		for at < len(text)-1 && text[at] == ' ' {
			at++
		}
		if text[at] == '|' && text[at-1] == ' ' {
			return text[:at], afterSpace(text[at+1:])
		}
	}
	return text[:0], text
}

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '-'
}

// cutScript cuts the usual name of a package's script, such as "test:unit", and the colon after it.
func cutScript[T string | []byte](text T) (rest T, ok bool) {
	for _, name := range [...]string{"build", "test", "lint", "check", "type", "e2e", "ci", "unit", "coverage", "integration", "verify", "validate"} {
		if rest, ok = cutShape(text, name); ok {
			end := 0
			for end < len(rest) && (isWordByte(rest[end]) && rest[end] != '_' || rest[end] == ':') {
				end++
			}
			return rest[end:], end > 0 && rest[end-1] == ':' && (end == len(rest) || rest[end] == ' ')
		}
	}
	return text, false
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
