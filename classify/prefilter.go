package classify

import (
	"bytes"
	"slices"
)

const (
	classBits = 6
	// A key's start is as selective as the whole, and keeps the table small.
	maxKeyBytes = 20
	// accepting marks a transition into a state in which some key ends.
	accepting = 1 << 15
)

// A prefilter is an Aho-Corasick automaton over every rule's keys, in any case.
// It names the few forms that can match a line; most lines have none.
type prefilter struct {
	class [256]uint8
	next  []uint16 // by state<<classBits | class
	forms [][]int  // by state
}

// A hit is the last byte of a key.
type hit struct {
	offset int32
	state  uint16
}

func newPrefilter(keysByForm [][]string) *prefilter {
	states := 1 // at most
	for _, key := range slices.Concat(keysByForm...) {
		states += min(len(key), maxKeyBytes)
	}
	p := &prefilter{next: make([]uint16, 1<<classBits, states<<classBits), forms: make([][]int, 1, states)}
	// Bytes that share a class cost only a needless candidate.
	for b := range p.class {
		switch c := byte(b); {
		case isDigit(c):
			p.class[b] = 1
		case c >= ' ' && c < '0':
			p.class[b] = 2 + c - ' '
		case c > '9' && c <= '`':
			p.class[b] = 18 + c - ':'
		case c >= 'a' && c <= 'z':
			p.class[b] = p.class[c-'a'+'A']
		case c > 'z':
			p.class[b] = 57 + c%7
		}
	}
	for form, keys := range keysByForm {
		for _, key := range keys {
			p.insert(key[:min(len(key), maxKeyBytes)], form)
		}
	}
	p.link()
	return p
}

func (p *prefilter) row(state uint16) []uint16 {
	return p.next[int(state)<<classBits:][:1<<classBits]
}

func (p *prefilter) insert(key string, form int) {
	var state uint16
	for _, b := range []byte(key) {
		if p.row(state)[p.class[b]] == 0 {
			p.row(state)[p.class[b]] = uint16(len(p.forms))
			p.forms = append(p.forms, nil)
			p.next = append(p.next, make([]uint16, 1<<classBits)...)
		}
		state = p.row(state)[p.class[b]]
	}
	if !slices.Contains(p.forms[state], form) {
		p.forms[state] = append(p.forms[state], form)
	}
}

// link turns the trie into a complete table, breadth first.
func (p *prefilter) link() {
	fallback := make([]uint16, len(p.forms))
	for queue := []uint16{0}; len(queue) > 0; queue = queue[1:] {
		state := queue[0]
		row, inherited := p.row(state), p.row(fallback[state])
		for class, child := range row {
			if child == 0 {
				row[class] = inherited[class]
				continue
			}
			if state != 0 {
				fallback[child] = inherited[class] &^ accepting
				p.forms[child] = append(p.forms[child], p.forms[fallback[child]]...)
			}
			if len(p.forms[child]) > 0 {
				row[class] |= accepting
			}
			queue = append(queue, child)
		}
	}
}

func (p *prefilter) formsAt(h hit) []int { return p.forms[h.state&^accepting] }

// lanes holds the hits of each quarter of a block.
type lanes [4][]hit

// scan returns the hits in a block of lines, in order. Each step waits for a
// table look-up, so it walks four parts at once to overlap the waits.
func (p *prefilter) scan(block []byte, found *lanes) []hit {
	var start [5]int
	shortest := len(block)
	for i := range found {
		from := max(start[i], len(block)*(i+1)/4-1)
		start[i+1] = from + bytes.IndexByte(block[from:], '\n') + 1
		shortest = min(shortest, start[i+1]-start[i])
		found[i] = found[i][:0]
	}
	var states [4]uint16
	for at := 0; at < shortest; {
		at = p.advance(block, &start, at, shortest, &states)
		for i, state := range states {
			if state&accepting != 0 {
				found[i] = append(found[i], hit{int32(start[i] + at - 1), state})
			}
		}
	}
	for i, state := range states {
		found[i] = p.scanLane(found[i], block[:start[i+1]], start[i]+shortest, state)
	}
	found[0] = append(append(append(found[0], found[1]...), found[2]...), found[3]...)
	return found[0]
}

// advance steps all lanes until one accepts. It is apart from scan so that its
// variables fit in registers.
func (p *prefilter) advance(block []byte, start *[5]int, at, end int, states *[4]uint16) int {
	a, b, c, d := block[start[0]:][:end], block[start[1]:][:end], block[start[2]:][:end], block[start[3]:][:end]
	sa, sb, sc, sd := uint(states[0]), uint(states[1]), uint(states[2]), uint(states[3])
	sa, sb, sc, sd = sa&^accepting, sb&^accepting, sc&^accepting, sd&^accepting
	next, class := p.next, &p.class
	for uint(at) < uint(end) {
		sa = uint(next[sa<<classBits|uint(class[a[at]])])
		sb = uint(next[sb<<classBits|uint(class[b[at]])])
		sc = uint(next[sc<<classBits|uint(class[c[at]])])
		sd = uint(next[sd<<classBits|uint(class[d[at]])])
		if at++; sa|sb|sc|sd >= accepting {
			break
		}
	}
	*states = [4]uint16{uint16(sa), uint16(sb), uint16(sc), uint16(sd)}
	return at
}

func (p *prefilter) scanLane(hits []hit, text []byte, from int, state uint16) []hit {
	for i := from; i < len(text); i++ {
		state = p.next[int(state&^accepting)<<classBits|int(p.class[text[i]])]
		if state&accepting != 0 {
			hits = append(hits, hit{int32(i), state})
		}
	}
	return hits
}
