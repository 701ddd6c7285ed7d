package classify

import (
	"bytes"
	"encoding/json"
	"strings"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// trimLine drops what differs between two copies of a line: its timestamp and trailing space.
func trimLine(raw []byte) []byte {
	raw = withoutTime(raw)
	if bytes.HasPrefix(raw, []byte(`{"Time":"`)) {
		raw = goTestOutput(raw)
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

// goTestOutput returns what an event of `go test -json` printed. Any other line stays as it is.
func goTestOutput(raw []byte) []byte {
	var event struct{ Action, Package, Output string }
	if len(raw) > maxReadBytes || json.Unmarshal(raw, &event) != nil || event.Action == "" || event.Package == "" {
		return raw
	}
	return []byte(strings.ReplaceAll(event.Output, "\n", " "))
}

// relayPrefixes are what tools put before the output of the tools that they run.
var relayPrefixes = []string{
	errorAnnotation,
	"[9:9:9] info:", "[9:9:9] dbug:", "[9:9:9] fail:", "[9:9:9] crit:", "[9:9:9] warn:", // XHarness
	"[xUnit.net 9:9:9.9]",
	"#9 9.9", // BuildKit
	"9:9:9.9", "[9:9:9]",
	"9: ", // CTest
}

// content returns a trimmed line without the prefix of a tool that relayed it.
func content[T string | []byte](text T) T {
	if len(text) == 0 || text[0] != '[' && text[0] != '#' && !isDigit(text[0]) {
		return withoutSource(text)
	}
	for _, shape := range relayPrefixes {
		if rest, ok := cutShape(text, shape); ok {
			return withoutSource(afterSpace(rest))
		}
	}
	return text
}

func afterSpace[T string | []byte](text T) T {
	if len(text) > 0 && text[0] == ' ' {
		return text[1:]
	}
	return text
}

// withoutSource cuts the name of one of several things that run at once: Compose's
// "db-1  |", Turborepo's "web:test:" or pnpm's "packages/web test:".
func withoutSource[T string | []byte](text T) T {
	at, inFolder := 0, false
	for ; at < len(text) && (isWordByte(text[at]) || text[at] == '/' || text[at] == '@' || text[at] == '.'); at++ {
		inFolder = inFolder || text[at] == '/'
	}
	if at < 3 || at+1 >= len(text) {
		return text
	}
	if text[at] == ':' || text[at] == ' ' && inFolder {
		if rest, ok := cutScript(text[at+1:]); ok {
			return afterSpace(rest)
		}
	}
	if isDigit(text[at-1]) && (text[at-2] == '-' || text[at-2] == '_') && !inFolder {
		for at < len(text)-1 && text[at] == ' ' {
			at++
		}
		if text[at] == '|' && text[at-1] == ' ' {
			return afterSpace(text[at+1:])
		}
	}
	return text
}

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '-'
}

// cutScript cuts the usual name of a package's script, such as "test:unit", and the colon after it.
func cutScript[T string | []byte](text T) (rest T, ok bool) {
	for _, name := range [...]string{"build", "test", "lint", "check", "type", "e2e"} {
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
