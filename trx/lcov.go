package trx

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strconv"
)

// An lcovFile merges the records of one source file, which has a record for
// each test or shard that touched it.
type lcovFile struct {
	// lines holds twice the line's number, plus one if it was missed. Sorting
	// thus puts a hit first among the entries for a line.
	lines []uint32
	// found and hit are the summary, which counts only when there are no lines.
	found, hit int
}

type lcovReader struct {
	files   map[string]*lcovFile
	current *lcovFile
	// stray is the error for a bad line outside any record. It stands only if
	// more of a record follows: scripts append their own lines to the file.
	stray error
}

func readLCOV(text *bufio.Reader, c *Coverage) error {
	r := lcovReader{files: map[string]*lcovFile{}}
	for number, atEnd := 1, false; !atEnd; number++ {
		line, err := readLineStart(text)
		if atEnd = err == io.EOF; err != nil && !atEnd {
			return err
		}
		line = bytes.TrimSpace(line)
		if r.stray != nil && isRecordBoundary(line) {
			return r.stray
		}
		switch {
		case r.line(line):
		case atEnd && (r.current != nil || bytes.HasPrefix([]byte("SF:"), line)):
			return errCutShort
		case r.current != nil:
			return invalidLine(number, line)
		case r.stray == nil:
			r.stray = invalidLine(number, line)
		}
	}
	if r.current != nil {
		return errCutShort
	}
	for _, file := range r.files {
		covered, valid := file.totals()
		c.LinesCovered += covered
		c.LinesValid += valid
	}
	return nil
}

func isRecordBoundary(line []byte) bool {
	return bytes.HasPrefix(line, []byte("SF:")) || string(line) == "end_of_record"
}

func invalidLine(number int, line []byte) error {
	return malformed("line %d, %.60q, is not valid lcov at that point", number, line)
}

// readLineStart returns as much of the next line as the buffer holds.
func readLineStart(text *bufio.Reader) ([]byte, error) {
	line, err := text.ReadSlice('\n')
	if err == bufio.ErrBufferFull {
		line = bytes.Clone(line)
	}
	for err == bufio.ErrBufferFull {
		_, err = text.ReadSlice('\n')
	}
	return line, err
}

// line reports whether the line is valid where it stands.
func (r *lcovReader) line(line []byte) bool {
	if len(line) == 0 || line[0] == '#' {
		return true
	}
	if string(line) == "end_of_record" {
		if r.current != nil {
			r.current.merge()
		}
		r.current = nil
		return true
	}
	key, value, ok := bytes.Cut(line, []byte(":"))
	switch string(key) {
	case "SF":
		if r.current != nil {
			return false
		}
		if r.current = r.files[string(value)]; r.current == nil {
			r.current = &lcovFile{}
			r.files[string(value)] = r.current
		}
	case "DA":
		return r.current != nil && r.current.addLine(value)
	case "LF":
		return r.current != nil && raise(&r.current.found, value)
	case "LH":
		return r.current != nil && raise(&r.current.hit, value)
	}
	return ok
}

// addLine reads "number,hits[,checksum]".
func (f *lcovFile) addLine(value []byte) bool {
	numberText, rest, _ := bytes.Cut(value, []byte(","))
	hitsText, _, _ := bytes.Cut(rest, []byte(","))
	number, numberErr := strconv.ParseUint(string(bytes.TrimSpace(numberText)), 10, 31)
	// Some tools write large counts with an exponent.
	hits, hitsErr := strconv.ParseFloat(string(bytes.TrimSpace(hitsText)), 64)
	entry := uint32(number) << 1
	if hits <= 0 {
		entry++
	}
	f.lines = append(f.lines, entry)
	return numberErr == nil && hitsErr == nil
}

func raise(count *int, value []byte) bool {
	n, err := strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 32)
	*count = max(*count, int(n))
	return err == nil
}

func (f *lcovFile) merge() {
	slices.Sort(f.lines)
	f.lines = slices.CompactFunc(f.lines, func(a, b uint32) bool { return a>>1 == b>>1 })
}

func (f *lcovFile) totals() (covered, valid int) {
	if len(f.lines) == 0 {
		return min(f.hit, f.found), f.found
	}
	for _, entry := range f.lines {
		if entry&1 == 0 {
			covered++
		}
	}
	return covered, len(f.lines)
}
