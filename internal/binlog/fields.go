package binlog

import "encoding/binary"

// The flags that say which fields an event has.
const (
	hasContext     = 0x1
	hasHelpKeyword = 0x2
	hasMessage     = 0x4
	hasSender      = 0x8
	hasThread      = 0x10
	hasTime        = 0x20
	hasSubcategory = 0x40
	hasEndColumn   = 0x2000
	hasArguments   = 0x4000
	hasImportance  = 0x8000
	isExtended     = 0x10000
)

const maxArguments = 100

// An event is the fields with which every event opens.
type event struct {
	message      index
	arguments    []index
	hasContext   bool
	target, task scope
}

// fields reads one record. Past its end, every field is 0.
type fields struct {
	rest    []byte
	isShort bool
}

func (f *fields) number() uint32 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.rest, f.isShort = nil, true
		return 0
	}
	f.rest = f.rest[size:]
	return uint32(n)
}

func (f *fields) index() index { return index(f.number()) }

// position is a line or a column, and 0 if there is none.
func (f *fields) position() int { return max(int(int32(f.number())), 0) }

func (f *fields) skip(numbers int) {
	for range numbers {
		f.number()
	}
}

// event reads the fields in the order in which they are written, which is not that of their flags.
func (f *fields) event() (e event) {
	flags := f.number()
	skipIf := func(flag uint32, numbers int) {
		if flags&flag != 0 {
			f.skip(numbers)
		}
	}
	if flags&hasMessage != 0 {
		e.message = f.index()
	}
	if e.hasContext = flags&hasContext != 0; e.hasContext {
		node, project := f.number(), f.number()
		e.target = scope{node: node, project: project, id: f.number()}
		e.task = scope{node: node, project: project, id: f.number(), isTask: true}
		f.skip(3)
	}
	skipIf(hasThread, 1)
	skipIf(hasHelpKeyword, 1)
	skipIf(hasSender, 1)
	if flags&hasTime != 0 {
		const tickBytes = 8
		f.rest = f.rest[min(tickBytes, len(f.rest)):]
		f.skip(1)
	}
	skipIf(isExtended, 3)
	// An error repeats these eight after the flagged fields.
	for flag := uint32(hasSubcategory); flag <= hasEndColumn; flag <<= 1 {
		skipIf(flag, 1)
	}
	if flags&hasArguments != 0 {
		for n := f.number(); n > 0 && !f.isShort; n-- {
			if argument := f.index(); len(e.arguments) < maxArguments {
				e.arguments = append(e.arguments, argument)
			}
		}
	}
	skipIf(hasImportance, 1)
	return e
}
