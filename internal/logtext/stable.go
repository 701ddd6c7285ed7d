package logtext

import (
	"bytes"
	"strings"
)

// varying stands for whatever [Stable] masks.
const varying = '#'

// Stable masks what differs between two runs of one failure: times, durations, ports,
// addresses, ids and folders. Values stay, since "got 0" is not "got 99". Each line comes
// back with single spaces, and blank lines are dropped.
func Stable(text string) string { return (&masker{}).read(text) }

// Literal is [Stable] for a compiler's message, in which every name and number is from the source.
func Literal(text string) string { return (&masker{literal: true}).read(text) }

func (m *masker) read(text string) string {
	m.out = make([]byte, 0, len(text))
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			m.line(line)
		}
	}
	return string(bytes.TrimSuffix(m.out, newline))
}

// WithoutDigits drops every ASCII digit.
func WithoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
}

// A masker reads a line one field at a time. Spaces, quotes and brackets divide the fields.
type masker struct {
	out      []byte
	previous string // the last word
	masked   bool   // that word was masked
	// compares is true of an assertion, in which even a long number or a platform's name is a value.
	compares bool
	literal  bool // compares is true of every line
	isHost   bool // the last word was a host, so a number after it is a port
	dated    bool // the line has a time of day, so a month in it is part of a date
}

func (m *masker) line(text string) {
	m.previous, m.masked, m.isHost = "", false, false
	m.compares, m.dated = m.literal || compares(text), hasClock(text)
	for text != "" {
		switch end := fieldEnd(text); {
		case strings.HasPrefix(text, "[::"):
			_, text, _ = strings.Cut(text, "]")
			text = text[shapeLength(text, ":9"):]
			m.mask()
		case hasPythonTime(text):
			_, text, _ = strings.Cut(text, ")")
			m.mask()
		case end > 0:
			field := text[:end]
			if text = text[end:]; strings.Contains(field, "://") && strings.Contains(field, "?") && !m.compares {
				// The rest of a URL's query holds dividers too.
				text = text[strings.IndexAny(text+" ", " \t'\"<>)"):]
			}
			m.field(field, strings.TrimLeft(text, " "))
		case text[0] == ' ' || text[0] == '\t':
			text = strings.TrimLeft(text, " \t")
			// Runners differ in whether a space precedes the colon after an exception's type.
			if !strings.HasPrefix(text, ": ") {
				m.out = append(m.out, ' ')
			}
		default:
			m.out, text = append(m.out, text[0]), text[1:]
		}
	}
	m.out = append(bytes.TrimRight(m.out, " "), '\n')
}

func fieldEnd(text string) int {
	end := indexDivider(text)
	// A Windows path with a space in it goes on in the next field.
	for strings.Contains(text[:end], `:\`) && strings.HasPrefix(text[end:], " ") {
		next := text[end+1:][:indexDivider(text[end+1:])]
		if !strings.Contains(next, `\`) || strings.Contains(next, `:\`) {
			break
		}
		end += 1 + len(next)
	}
	return end
}

func indexDivider(text string) int {
	for i := range len(text) {
		switch text[i] {
		case ' ', '\t', '\'', '"', '`', '(', ')', '[', ']', '{', '}', '<', '>', ',', ';', '=':
			return i
		}
	}
	return len(text)
}

// mask writes one mark for a run of masked words, since dates and durations differ in how many they take.
func (m *masker) mask() {
	if trimmed := bytes.TrimRight(m.out, " ,.:/-+"); m.masked && bytes.HasSuffix(trimmed, []byte{varying}) {
		m.out = trimmed
		return
	}
	m.out, m.masked = append(m.out, varying), true
}

// field is also given the rest of the line, which may start with a number's unit.
func (m *masker) field(text, following string) {
	if isPlainWord(text) && !m.masked && !m.dated && text != "localhost" {
		m.out, m.previous, m.isHost = append(m.out, text...), text, false
		return
	}
	isAddress := false
	if strings.ContainsAny(text, `/\`) {
		text, isAddress = withoutFolders(text, m.compares)
	}
	for at := 0; at < len(text); {
		rest := text[at:]
		if n := varyingLength(rest, text[:at], m.compares, m.dated); n > 0 {
			m.mask()
			m.isHost = n == len(text) && strings.Count(text, ".") == 3
			at += n
			continue
		}
		word := rest[:wordLength(rest)]
		if word == "" {
			m.out = append(m.out, rest[0])
			at++
			continue
		}
		at += len(word)
		next := ""
		if at == len(text) {
			next = following[:wordLength(following)]
		}
		if m.varies(word, next) || isAddress && isDigit(word[0]) && !m.compares {
			m.mask()
		} else {
			m.out, m.masked = append(m.out, word...), false
		}
		m.previous, m.isHost = word, text == "localhost"
	}
}

// isPlainWord recognises the commonest field, in which little can vary.
func isPlainWord(text string) bool {
	for i := range len(text) {
		if !isLetter(text[i]) {
			return false
		}
	}
	return true
}

func (m *masker) varies(word, next string) bool {
	number := word[:numberLength(word)]
	switch {
	case number == word:
		isDate := m.dated && (m.masked || isCalendarWord(next))
		isID := !m.compares || m.previous == "id" && !m.literal
		isLong := len(word) >= 5 && isID && !strings.Contains(word, ".")
		return isDate || isUnit(next) || namesID(m.previous) || m.isHost || isLong || isUnixTime(word) && !m.literal
	case number != "" && isUnit(strings.TrimRight(WithoutDigits(word[len(number):]), ".")):
		return true
	case m.masked && isUnit(word), m.dated && isCalendarWord(word), word == "localhost":
		return true
	case !m.compares && isPlatform(word):
		return true
	}
	return isGenerated(word) && (!m.literal || isHex(word))
}
