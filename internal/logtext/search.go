package logtext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	defaultMaxMatches = 100
	maxPatternBytes   = 1000
)

// A Query says what [Search] looks for.
type Query struct {
	Pattern      string // literal text within one line, matched in any case
	ContextLines int    // lines to return on each side of a match
	MaxMatches   int    // 100 unless positive
}

// A Match is a line that holds the pattern.
type Match struct {
	LineNumber int
	Line       string
	Context    []string // the lines around it, itself included; nil unless asked for
}

// Found is the result of a [Search].
type Found struct {
	TotalLines   int
	TotalMatches int // matching lines in the whole stream, returned or not
	Matches      []Match
}

// Search reads r to its end and returns the first lines that hold the pattern.
// Colour codes inside a line do not hide a match. Lines are cleaned, and long
// ones are cut around the match.
func Search(ctx context.Context, r io.Reader, q Query) (*Found, error) {
	switch {
	case q.Pattern == "":
		return nil, errors.New("the search pattern is empty: give the text to look for")
	case strings.ContainsAny(q.Pattern, "\r\n"):
		return nil, errors.New("the search pattern spans lines: give text from within one line")
	case len(q.Pattern) > maxPatternBytes:
		return nil, fmt.Errorf("the search pattern is over %d bytes: give a part of it", maxPatternBytes)
	}
	if q.MaxMatches <= 0 {
		q.MaxMatches = defaultMaxMatches
	}
	s := search{Query: q, finder: newFinder(q.Pattern), found: Found{Matches: []Match{}}}
	for block, err := range blocks(decode(ctx, r, MaxStreamBytes), s.finder) {
		if err != nil {
			return nil, err
		}
		s.scan(block)
	}
	return &s.found, nil
}

type search struct {
	Query
	finder   *finder
	found    Found
	previous []string // the last lines of earlier blocks
	complete int      // how many matches have all their context
}

func (s *search) scan(block []byte) {
	s.finishContexts(block)
	counted := 0
	for at := s.finder.next(block, 0); at >= 0; {
		end := at + bytes.IndexByte(block[at:], '\n') + 1
		s.found.TotalMatches++
		if len(s.found.Matches) < s.MaxMatches {
			s.found.TotalLines += bytes.Count(block[counted:end], newline)
			counted = end
			s.addMatch(block, bytes.LastIndexByte(block[:at], '\n')+1, end)
		}
		at = s.finder.next(block, end)
	}
	s.found.TotalLines += bytes.Count(block[counted:], newline)
	if s.ContextLines > 0 && len(s.found.Matches) < s.MaxMatches {
		s.previous = s.linesBefore(block)
	}
}

func (s *search) addMatch(block []byte, start, end int) {
	m := Match{LineNumber: s.found.TotalLines, Line: s.show(block[start : end-1])}
	if s.ContextLines > 0 {
		m.Context = append(s.linesBefore(block[:start]), m.Line)
		s.extend(&m, block[end:])
	}
	s.found.Matches = append(s.found.Matches, m)
}

// linesBefore returns the context that ends with text, the start of a block.
func (s *search) linesBefore(text []byte) []string {
	var lines []string
	for len(text) > 0 && len(lines) < s.ContextLines {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		lines = append(lines, s.show(text[start:len(text)-1]))
		text = text[:start]
	}
	slices.Reverse(lines)
	missing := min(s.ContextLines-len(lines), len(s.previous))
	return slices.Concat(s.previous[len(s.previous)-missing:], lines)
}

// finishContexts gives a new block's first lines to matches near the end of the last.
func (s *search) finishContexts(block []byte) {
	for i := s.complete; i < len(s.found.Matches); i++ {
		if s.extend(&s.found.Matches[i], block) {
			s.complete = i + 1
		}
	}
}

// extend adds lines of text to m's context and reports whether that is complete.
func (s *search) extend(m *Match, text []byte) bool {
	after := len(m.Context) - 1 - min(s.ContextLines, m.LineNumber-1)
	for ; s.ContextLines > 0 && after < s.ContextLines; after++ {
		line, rest, ok := bytes.Cut(text, newline)
		if !ok {
			return false
		}
		m.Context, text = append(m.Context, s.show(line)), rest
	}
	return true
}

// show cleans a line and cuts it so that the pattern, if there, stays in view.
func (s *search) show(raw []byte) string {
	const lead = MaxLineBytes / 4
	line := Clean(string(bytes.TrimRight(raw, "\r")))
	if len(line) > MaxLineBytes {
		if at := s.finder.first([]byte(line)); at > lead {
			line = ellipsis + line[runeStart(line, at-lead):]
		}
	}
	return Cut(line, MaxLineBytes)
}
