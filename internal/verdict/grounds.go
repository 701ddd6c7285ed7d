package verdict

import (
	"cmp"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Compared is what became of a failure in the other runs that were read for it.
type Compared struct{ SameCode, Branch, Pushes, Others Series }

// Compared returns what the judge saw of an occurrence in other runs.
func (e *Evidence) Compared(o *Occurrence) Compared {
	f := e.factsOf(o)
	read := func(s Series) Series { return lists.Keep(s, func(seen Observation) bool { return !seen.Unasked }) }
	return Compared{read(f.sameCode), append(read(f.after), read(f.before)...), read(f.pushes), read(f.others)}
}

// EditedFile returns the changed file that an occurrence points to, or nil. line is 0 unless the error is in that file.
func (e *Evidence) EditedFile(o *Occurrence) (file *patch.File, line int) {
	p, f := e.Patch, o.Failure
	if file = p.Find(f.File, f.Test); file != nil || f.Test == "" {
		return file, f.Line
	}
	return cmp.Or(p.AddsTest(o.test()), p.EditsTest(o.test()), p.Subject(o.test()), p.EditsAround(o.test())), 0
}
