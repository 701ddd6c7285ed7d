package trx

import "strings"

const (
	excerptHeadBytes = maxTextBytes / 4
	excerptTailBytes = maxTextBytes / 2
)

// An excerpt keeps the start and the end of a test's output. The reason for a
// failure tends to come last, after any amount of logging.
type excerpt struct {
	head, tail []byte
	cut        bool
}

func (e *excerpt) write(text string) {
	n := min(len(text), excerptHeadBytes-len(e.head))
	e.head = append(e.head, text[:n]...)
	e.tail = append(e.tail, text[n:]...)
	if len(e.tail) > 2*excerptTailBytes {
		e.trim()
	}
}

// endLine keeps what comes next from joining an unfinished line.
func (e *excerpt) endLine() {
	last := e.tail
	if len(last) == 0 {
		last = e.head
	}
	if len(last) > 0 && last[len(last)-1] != '\n' {
		e.write("\n")
	}
}

func (e *excerpt) trim() {
	if extra := len(e.tail) - excerptTailBytes; extra > 0 {
		e.tail = append([]byte(nil), e.tail[extra:]...)
		e.cut = true
	}
}

func (e *excerpt) String() string {
	e.trim()
	if !e.cut {
		return string(e.head) + string(e.tail)
	}
	// Either cut may have split a character.
	return strings.ToValidUTF8(string(e.head)+cutMark+"\n"+string(e.tail), "")
}
