package classify

import (
	"bytes"
	"iter"
	"runtime"
	"slices"

	"github.com/hlx-ci/hlx/internal/parallel"
)

// A piece is a block of a log, with all that can be learned about its lines without
// knowing the lines before them. That is most of the work, and pieces do it at once.
type piece struct {
	block []byte
	text  []byte  // the block as the rules see it
	ends  []int32 // of each line in text
	notes []note  // in the order of their lines

	undecided []int     // the notes' forms, one note after another
	unwrapped []printed // the same for the notes that keep their line

	hits       []hit
	candidates []int
}

// A note is about a line that a rule matches, or may match.
type note struct {
	line int32 // its index in the piece
	// form is the first that matches of those that always matter, or else noForm.
	form int32
	// undecided counts the forms that matter only at times. The scanner tries those itself.
	undecided int32
	matters   bool // whatever the scanner makes of those
	unwrapped bool
}

const noForm = -1

// match fills in the piece from its block.
func (p *piece) match(rules *ruleSet) {
	// A log copied from a web page has no-break spaces where the rules expect spaces.
	p.text = p.block
	if noBreak := []byte("\u00a0"); bytes.Contains(p.text, noBreak) {
		p.text = bytes.ReplaceAll(p.text, noBreak, []byte(" "))
	}
	p.ends, p.notes, p.undecided, p.unwrapped = p.ends[:0], p.notes[:0], p.undecided[:0], p.unwrapped[:0]
	p.hits = rules.filter.scan(p.text, p.hits)
	hits := p.hits
	for start := 0; start < len(p.text); {
		end, n := start+bytes.IndexByte(p.text[start:], '\n'), 0
		for n < len(hits) && int(hits[n].offset) <= end {
			n++
		}
		if n > 0 {
			p.matchLine(rules, p.text[start:end], hits[:n])
		}
		p.ends = append(p.ends, int32(end))
		hits, start = hits[n:], end+1
	}
}

func (p *piece) matchLine(rules *ruleSet, raw []byte, hits []hit) {
	n, from := note{line: int32(len(p.ends)), form: noForm}, len(p.undecided)
	p.candidates = p.candidates[:0]
	for _, h := range hits {
		for _, i := range rules.filter.formsAt(h) {
			if !rules.forms[i].rule.mattersAtTimes() {
				p.candidates = append(p.candidates, i)
			} else if !slices.Contains(p.undecided[from:], i) {
				p.undecided = append(p.undecided, i)
			}
		}
	}
	n.undecided = int32(len(p.undecided) - from)
	if len(p.candidates) > 0 {
		line := unwrap(raw)
		n.form = int32(rules.indexOfFirst(p.candidates, line.content))
		n.matters = n.form != noForm || bytes.HasPrefix(line.text, []byte(errorAnnotation))
		// Keeping short lines would take many times the block's memory, and save little.
		const shortLine = 64
		if n.unwrapped = len(raw) > shortLine && (n.matters || last(raw) == '}'); n.unwrapped {
			p.unwrapped = append(p.unwrapped, line)
		}
	}
	if n.matters || n.unwrapped || n.undecided > 0 {
		p.notes = append(p.notes, n)
	}
}

// A pace says how many pieces may be under way once so many bytes have been read.
// With none, the caller's goroutine does all the work.
type pace func(read int) (pieces int)

// smallLogBytes is how much is read before any goroutine starts.
const smallLogBytes = 6 << 20

// usualPace spends memory in step with the log's size, since a diagnosis reads dozens of small logs at once.
func usualPace(read int) int {
	const bytesPerPiece, mostPieces = 1 << 20, 8
	if read < smallLogBytes || runtime.GOMAXPROCS(0) == 1 {
		return 0
	}
	return min(read/bytesPerPiece, mostPieces)
}

// readPieces gives each step every piece, in order. The steps must share nothing, since
// they may run at once. Only the caller's goroutine reads, so a read that hangs holds no other.
func readPieces(blocks iter.Seq2[[]byte, error], pace pace, steps ...func(*piece)) error {
	line := parallel.NewPipeline(func(p *piece) { p.match(logRules()) }, steps...)
	defer line.Close()
	var own piece
	read := 0
	for block, err := range blocks {
		if err != nil {
			return err
		}
		if limit := pace(read); limit > 0 {
			line.Go(limit, func(p *piece) { p.block = append(p.block[:0], block...) })
		} else {
			own.block = block
			line.Do(&own)
		}
		read += len(block)
	}
	line.Wait()
	return nil
}
