package classify

import (
	"cmp"
	"slices"
	"strings"
)

const (
	classes = 64
	// A key's start is as selective as the whole, and keeps the table small.
	maxKeyBytes = 20
	// accepting marks a transition into a state in which some key ends.
	accepting = 1 << 15
)

// A prefilter is an Aho-Corasick automaton over every rule's keys, in any case.
// It names the few forms that can match a line; most lines have none.
//
// Its table has a column for each class of byte, and the states of short prefixes come first.
// Text seldom leaves those, so the part that is in use fits the processor's nearest cache.
type prefilter struct {
	column [256]uint32 // where a byte's column starts in next
	next   []uint16    // by column + state
	forms  [][]int     // by state
}

// A hit is the last byte of a key.
type hit struct {
	offset int32
	state  uint16
}

// classOf may give two bytes one class, which costs only a needless candidate.
func classOf(c byte) byte {
	switch {
	case c < ' ':
		return 0
	case c < '0':
		return 2 + c - ' '
	case isDigit(c):
		return 1
	case c <= '`':
		return 18 + c - ':'
	case c <= 'z':
		return classOf(c - 'a' + 'A')
	}
	return 57 + c%7
}

// A branch is how the trie of the keys reaches a state.
type branch struct {
	parent uint16
	class  byte
}

func newPrefilter(keysByForm [][]string) *prefilter {
	branches, forms := trieOf(keysByForm)
	p := &prefilter{next: make([]uint16, classes*len(forms)), forms: forms}
	for b := range p.column {
		p.column[b] = uint32(classOf(byte(b))) * uint32(len(forms))
	}
	p.link(branches)
	return p
}

// trieOf returns the states breadth first, from the root.
func trieOf(keysByForm [][]string) (branches []branch, forms [][]int) {
	type walk struct {
		rest  string // the classes of the key's bytes
		form  int
		state uint16
	}
	var walks []walk
	for form, keys := range keysByForm {
		for _, key := range keys {
			path := []byte(key[:min(len(key), maxKeyBytes)])
			for i, b := range path {
				path[i] = classOf(b)
			}
			walks = append(walks, walk{rest: string(path), form: form})
		}
	}
	slices.SortFunc(walks, func(a, b walk) int { return cmp.Or(strings.Compare(a.rest, b.rest), a.form-b.form) })
	walks = slices.Compact(walks)
	branches = []branch{{class: classes}}
	var ended []walk
	for len(walks) > 0 {
		going := walks[:0]
		for _, w := range walks {
			if w.rest == "" {
				ended = append(ended, w)
				continue
			}
			if b := (branch{w.state, w.rest[0]}); b != last(branches) {
				branches = append(branches, b)
			}
			going = append(going, walk{w.rest[1:], w.form, uint16(len(branches) - 1)})
		}
		walks = going
	}
	forms = make([][]int, len(branches))
	for _, w := range ended {
		forms[w.state] = append(forms[w.state], w.form)
	}
	return branches, forms
}

// link fills in the table. A state goes where its longest suffix does, unless it has a branch of its own.
func (p *prefilter) link(branches []branch) {
	states, child := len(branches), 1
	suffix := make([]uint16, states)
	for state := range states {
		for column, from := 0, int(suffix[state]); column < len(p.next); column += states {
			p.next[column+state] = p.next[column+from]
		}
		for ; child < states && int(branches[child].parent) == state; child++ {
			to := &p.next[int(branches[child].class)*states+state]
			suffix[child] = *to &^ accepting
			p.forms[child] = append(p.forms[child], p.forms[suffix[child]]...)
			if *to = uint16(child); len(p.forms[child]) > 0 {
				*to |= accepting
			}
		}
	}
}

func (p *prefilter) formsAt(h hit) []int { return p.forms[h.state&^accepting] }

// Each step waits for a table look-up, so a scan walks several lanes of a window at once.
// A lane starts early by a lead, after which it is in the same state as a walk from the text's start.
const (
	lanes       = 6
	laneBytes   = 512
	leadBytes   = maxKeyBytes - 1
	windowBytes = leadBytes + lanes*laneBytes
)

// scan returns the hits in a text, in order. It reuses the memory of hits.
func (p *prefilter) scan(text []byte, hits []hit) []hit {
	hits = p.scanLane(hits[:0], text[:min(len(text), leadBytes)], 0)
	start := 0
	for ; start+windowBytes <= len(text); start += lanes * laneBytes {
		var states [lanes]uint16
		before := len(hits)
		for at := 0; at < leadBytes+laneBytes; {
			at = p.advance((*[windowBytes]byte)(text[start:]), at, &states)
			for lane, state := range states {
				if state&accepting != 0 && at > leadBytes {
					hits = append(hits, hit{int32(start + lane*laneBytes + at - 1), state})
				}
				states[lane] &^= accepting
			}
		}
		slices.SortFunc(hits[before:], func(a, b hit) int { return int(a.offset - b.offset) })
	}
	return p.scanLane(hits, text, start+leadBytes)
}

// advance steps all lanes until one accepts. It is apart from scan so that its
// variables fit in registers.
func (p *prefilter) advance(window *[windowBytes]byte, from int, states *[lanes]uint16) int {
	a, b, c := uint32(states[0]), uint32(states[1]), uint32(states[2])
	d, e, f := uint32(states[3]), uint32(states[4]), uint32(states[5])
	next, column, at := p.next, &p.column, uint(from)
	for at < leadBytes+laneBytes {
		a = uint32(next[a+column[window[at]]])
		b = uint32(next[b+column[window[at+laneBytes]]])
		c = uint32(next[c+column[window[at+2*laneBytes]]])
		d = uint32(next[d+column[window[at+3*laneBytes]]])
		e = uint32(next[e+column[window[at+4*laneBytes]]])
		f = uint32(next[f+column[window[at+5*laneBytes]]])
		if at++; a|b|c|d|e|f >= accepting {
			break
		}
	}
	*states = [lanes]uint16{uint16(a), uint16(b), uint16(c), uint16(d), uint16(e), uint16(f)}
	return int(at)
}

// scanLane appends the hits from an offset on.
func (p *prefilter) scanLane(hits []hit, text []byte, from int) []hit {
	var state uint16
	for i := max(from-leadBytes, 0); i < len(text); i++ {
		state = p.next[uint32(state&^accepting)+p.column[text[i]]]
		if state&accepting != 0 && i >= from {
			hits = append(hits, hit{int32(i), state})
		}
	}
	return hits
}
