package classify

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	// maxFailures bounds what a log's runners tell, and they tell a test up to three times.
	maxFailures = 100_000
	maxListings = 3 * maxFailures
	// Once a log's failed tests or its other failures hold maxLineBytes, further ones keep only their first lines.
	maxLineBytes = 256 << 10
	// Once all of them hold maxTextBytes, further ones keep only the start of their error.
	maxTextBytes = 6 << 20
)

// usage is the memory that failures hold.
type usage struct{ count, testLines, otherLines, text int }

func (u usage) plus(more usage) usage {
	return usage{u.count + more.count, u.testLines + more.testLines, u.otherLines + more.otherLines, u.text + more.text}
}

// A failureList holds each distinct listing of a failure once, as compactly as their number requires.
type failureList struct {
	events  []*event          // in the order of addedAt
	index   map[uint64]*event // by keyOf
	awaited map[uint64]*event // failed tests that a later listing may complete
	places  map[place]bool
	used    usage
	omitted int // past maxListings
}

type listingKey struct {
	rule              *rule
	signature, source string
	place             string // tells namesakes apart where a runner does not name their files
}

// A place is a line on which a diagnostic was reported.
type place struct {
	first *event
	line  int
}

var keySeed = maphash.MakeSeed()

func keyOf(e *event) uint64 {
	if e.isTest() {
		return maphash.Comparable(keySeed, listingKey{e.rule, e.finding.Signature, e.source, e.finding.File})
	}
	// A failure that one test printed is forgotten if that test passes.
	return maphash.Comparable(keySeed, listingKey{nil, e.finding.Signature, e.source, e.during})
}

// keepsLines reports whether there is room for an event's block and context.
func (l *failureList) keepsLines(e *event, earlier usage) bool {
	if e.isTest() {
		return l.used.testLines+earlier.testLines <= maxLineBytes
	}
	return e.rule.aftermath && l.used.count < maxRecent*maxRecent || l.used.otherLines+earlier.otherLines <= maxLineBytes
}

// add takes a described event, and reports whether it is new and keeps its lines.
func (l *failureList) add(e *event, earlier usage) bool {
	keepsLines := l.keepsLines(e, earlier)
	if l.repeats(e) {
		return false
	}
	if l.used.count+earlier.count >= maxListings {
		l.omitted++
		return false
	}
	e.compact(keepsLines, l.used.text+earlier.text <= maxTextBytes)
	l.used.text += len(e.finding.Message) + textSize(e.finding.Evidence)
	if !keepsLines && l.pairsUp(e) {
		return false
	}
	l.insert(e)
	size := sizeOf(e.around.before) + sizeOf(e.block)
	if e.isTest() {
		l.used.testLines += size
	} else {
		l.used.otherLines += size
	}
	return keepsLines
}

func textSize(lines []string) (size int) {
	for _, l := range lines {
		size += len(l) + lineOverhead
	}
	return size
}

// pairsUp joins a listing to an earlier one that has only its name, or that lacks only its file. That
// halves the memory of a long run, and leaves the doubtful pairs to fold.
func (l *failureList) pairsUp(e *event) bool {
	if !e.isTest() || e.unnamed {
		return false
	}
	if l.awaited == nil {
		l.awaited = map[uint64]*event{}
	}
	name := e.finding.Test
	if e.rule.naming == byFile {
		name = e.scope + "::" + nodeID(name)
	}
	key := maphash.Comparable(keySeed, [4]string{name, string(e.rule.runner), e.source, e.project})
	earlier := l.awaited[key]
	switch {
	case earlier == nil || earlier.rule == e.rule || e.isSilent():
		if e.rule.naming == byFile || e.isSilent() && e.rule.runner != "" && e.rule.naming == asPrinted {
			l.awaited[key] = e
		}
		return false
	case earlier.rule.naming == byFile:
		earlier.rename(name)
		delete(l.awaited, key)
	default:
		e.addedAt, e.lastAt, e.retried = earlier.addedAt, e.start(), earlier.retried
		if *earlier = *e; e.rule.naming != byFile {
			delete(l.awaited, key)
			l.index[keyOf(e)] = earlier
		}
	}
	return true
}

// putBack returns an event that was taken out to be renamed.
func (l *failureList) putBack(e *event, at int) {
	if e.addedAt = at; !l.repeats(e) {
		l.insert(e)
	}
}

func (l *failureList) insert(e *event) {
	e.lastAt = max(e.lastAt, e.start())
	l.events = append(l.events, e)
	l.used.count++
	if l.index == nil {
		l.index, l.places = map[uint64]*event{}, map[place]bool{}
	}
	// Until its name is whole, a test cannot be told from its namesakes.
	if !e.unnamed && e.rule.naming != byFile {
		l.index[keyOf(e)] = e
	}
}

// repeats folds an event into an earlier listing of the same failure, if there is one.
func (l *failureList) repeats(e *event) bool {
	first := l.index[keyOf(e)]
	if first == nil || e.unnamed {
		return false
	}
	first.lastAt, first.attempt, first.retried = e.start(), max(first.attempt, e.attempt), first.retried && e.retried
	at := place{first, e.finding.Line}
	if e.finding.Test == "" && at.line != first.finding.Line && !l.places[at] && len(l.places) < maxListings {
		l.places[at] = true
		first.finding.Count++
	}
	return true
}

// since returns the events that were added on a line or after it.
func (l *failureList) since(line int) []*event {
	from := len(l.events)
	for from > 0 && l.events[from-1].addedAt >= line {
		from--
	}
	return l.events[from:]
}

// take removes those of them that are wanted.
func (l *failureList) take(line int, wanted func(*event) bool) (taken []*event) {
	recent := l.since(line)
	kept := slices.DeleteFunc(recent, func(e *event) bool {
		if !wanted(e) {
			return false
		}
		if taken = append(taken, e); l.index[keyOf(e)] == e {
			delete(l.index, keyOf(e))
		}
		return true
	})
	l.events = l.events[:len(l.events)-len(recent)+len(kept)]
	l.used.count -= len(taken)
	return taken
}

// compact frees what a described failure no longer needs.
func (e *event) compact(keepsLines, keepsText bool) {
	e.whole = e.whole.with(e.block)
	if keepsLines {
		e.block = shortened(condense(e.block, e.messageAt))
		return
	}
	if e.block = shortened(e.block[:1]); e.rule.aftermath {
		e.around = &surroundings{fields: e.around.fields}
	} else {
		e.around = nothingAround
	}
	if f := &e.finding; !keepsText && e.message != "" {
		const startBytes = 120
		f.Message = strings.Clone(logtext.Cut(f.Message, startBytes))
		e.message, _, _ = strings.Cut(f.Message, "\n")
		f.Evidence = []string{e.message}
	}
}
