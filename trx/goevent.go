package trx

import (
	"bufio"
	"bytes"
	"encoding/json"
	"regexp"
)

// A goEvent is one line of `go test -json`.
type goEvent struct {
	Action, Package, Test, Output string
	Elapsed                       *float64
	// ImportPath names a build, which FailedBuild refers to.
	ImportPath, FailedBuild string
}

// decodeGoEvent reports false for any other line, even one of JSON.
func decodeGoEvent(line []byte) (e goEvent, ok bool) {
	// Unmarshal ignores case, and would take a structured log for events.
	if !bytes.Contains(line, []byte(`"Action"`)) || json.Unmarshal(line, &e) != nil {
		return e, false
	}
	switch e.Action {
	case "start", "run", "pause", "cont", "pass", "bench", "fail", "output", "skip", "attr", "artifacts", "build-output", "build-fail":
		return e, true
	}
	return e, false
}

// goToolLine matches what the go command writes to standard error before its events.
var goToolLine = regexp.MustCompile(`^(?:go: |# |FAIL\t|\s|\S+\.\w+:\d+:)`)

// isGoTest is true if most of the text is events. A job's log that holds a few
// is better read as a log.
func isGoTest(head []byte) bool {
	if !bytes.Contains(head, []byte(`"Action"`)) {
		return false
	}
	events, others, named := 0, 0, false
	for line := range bytes.Lines(head) {
		e, ok := decodeGoEvent(line)
		switch {
		case ok:
			events++
			named = named || e.Package+e.Test+e.ImportPath != ""
		case bytes.HasSuffix(line, []byte("\n")) && !goToolLine.Match(line):
			others++
		}
	}
	return named && events >= others
}

// readEventLine returns the next line. A long one loses the tails of its
// strings, and then its own.
func readEventLine(text *bufio.Reader) ([]byte, error) {
	part, err := text.ReadSlice('\n')
	if err != bufio.ErrBufferFull {
		return part, err
	}
	var line []byte
	var filter jsonFilter
	for {
		for _, b := range part {
			if len(line) < 2*maxRunBytes && filter.keep(b) {
				line = append(line, b)
			}
		}
		if err != bufio.ErrBufferFull {
			return line, err
		}
		part, err = text.ReadSlice('\n')
	}
}
