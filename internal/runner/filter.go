package runner

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Filter keeps a stream from commanding a runner. It breaks "##[" and "##vso[" anywhere, and "::"
// at the start of a line. It changes only a prefix's last character, so it never holds anything back.
type Filter struct {
	mu  sync.Mutex
	out io.Writer
	scanner
}

// NewFilter returns a filter that writes to out.
func NewFilter(out io.Writer) *Filter { return &Filter{out: out} }

// Write breaks a prefix with an escape that JSON decodes to the same text. That is safe for any output.
func (f *Filter) Write(p []byte) (int, error) { return f.write(string(p), escaped) }

// Print breaks a prefix with a space, which is easier to read.
func (f *Filter) Print(text string) error {
	_, err := f.write(text, spaced)
	return err
}

// Command writes one of hlx's own commands as it is, on a line of its own.
func (f *Filter) Command(command Command) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	line := command.line + "\n"
	if f.place != lineStart {
		line = "\n" + line
	}
	f.scanner = scanner{}
	_, err := io.WriteString(f.out, line)
	return err
}

func (f *Filter) write(text string, broken func(byte) string) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, err := io.WriteString(f.out, f.scan(text, broken)); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Inert returns text as [Filter.Print] writes it.
func Inert(text string) string { return new(scanner).scan(text, spaced) }

// InertJSON returns text as [Filter.Write] writes it.
func InertJSON(text string) string { return new(scanner).scan(text, escaped) }

func spaced(last byte) string  { return " " + string(rune(last)) }
func escaped(last byte) string { return fmt.Sprintf(`\u%04x`, last) }

// place is how far a line has come.
type place int

const (
	lineStart  place = iota
	indent           // it has only white space
	firstColon       // and then a colon
	inLine
)

const azurePrefix = "##VSO"

// scanner remembers what the text so far ends in.
type scanner struct {
	place   place
	matched int    // characters of azurePrefix
	partial []byte // of a character
}

func (s *scanner) scan(text string, broken func(byte) string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, c := range []byte(text) {
		if s.completes(c) {
			b.WriteString(broken(c))
		} else {
			b.WriteByte(c)
		}
		s.takeByte(c)
	}
	return b.String()
}

func (s *scanner) completes(c byte) bool {
	if c == '[' {
		return s.matched == len("##") || s.matched == len(azurePrefix)
	}
	return c == ':' && s.place == firstColon
}

// takeByte passes over bytes that are not UTF-8, as a decoder may.
func (s *scanner) takeByte(c byte) {
	if utf8.RuneStart(c) {
		s.partial = s.partial[:0]
	}
	s.partial = append(s.partial, c)
	if !utf8.FullRune(s.partial) {
		return
	}
	r, _ := utf8.DecodeRune(s.partial)
	s.partial = s.partial[:0]
	s.take(r)
}

func (s *scanner) take(r rune) {
	switch {
	case r == '\n' || r == '\r':
		s.place, s.matched = lineStart, 0
		return
	case isInvisible(r):
		s.place = max(s.place, indent)
		return
	case s.place <= indent && unicode.IsSpace(r):
		s.place = indent
	case s.place <= indent && r == ':':
		s.place = firstColon
	default:
		s.place = inLine
	}
	switch {
	case s.matched < len(azurePrefix) && unicode.ToUpper(r) == rune(azurePrefix[s.matched]):
		s.matched++
	case r != '#':
		s.matched = 0
	case s.matched > len("##"):
		s.matched = 1
	}
}

// isInvisible is true of what a search may skip. The runners are .NET programs,
// whose default comparison of strings ignores control and zero-width characters.
func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Mn, unicode.Me, unicode.Other_Default_Ignorable_Code_Point)
}
