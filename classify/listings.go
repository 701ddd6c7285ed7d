package classify

import (
	"cmp"
	"slices"
	"strings"
)

// A listedFailure is all the listings of one failed test. Runners announce a failure, detail
// it and list it again, each in another form.
type listedFailure struct {
	listings []*event
	name     string // the fullest, as comparableName returns it
}

// A bucket holds the failures whose names end alike.
type bucket struct {
	failures []*listedFailure
	next     int // after the latest match, since runners repeat tests in one order
}

// isOfRunner is false if another runner or project has told the failure. A crash is no runner's.
func (s *listedFailure) isOfRunner(e *event) bool {
	return !slices.ContainsFunc(s.listings, func(other *event) bool {
		return other.project != e.project || other.isTest() && e.isTest() && other.rule.runner != e.rule.runner
	})
}

// takesAgain reports whether a listing with the failure's very name is of the same failure.
// One form with two errors tells two: the test ran twice, or has a namesake.
func (s *listedFailure) takesAgain(e *event) bool {
	return !slices.ContainsFunc(s.listings, func(other *event) bool {
		isRepeat := e.isSilent() || other.isSilent() || e.attempt > 0 || e.rule.naming != byFile && e.errorSignature == other.errorSignature
		return other.rule == e.rule && !isRepeat
	}) && !s.conflicts(e)
}

// conflicts is true if the failure has a position, and the listing another.
func (s *listedFailure) conflicts(e *event) bool {
	return e.rule.naming != byFile && e.finding.File != "" && slices.ContainsFunc(s.listings, func(other *event) bool {
		return other.rule.naming != byFile && other.isTest() && e.isTest() && other.finding.File != "" && baseName(other.finding.File) != baseName(e.finding.File)
	})
}

// find returns a failure that another form has told under a longer or a shorter name, or nil.
func (b *bucket) find(e *event, name string) (found *listedFailure) {
	const reach = 64
	next := b.next
	for step := range min(len(b.failures), 2*reach) {
		i := (b.next + step) % len(b.failures)
		if step >= reach && len(b.failures) > 2*reach {
			i = step - reach
		}
		s := b.failures[i]
		if !endsAlike(s.name, name) || !s.isOfRunner(e) || slices.ContainsFunc(s.listings, func(other *event) bool { return other.rule == e.rule }) {
			continue
		}
		if agrees := s.agrees(e); found == nil || agrees {
			if found, next = s, i+1; agrees {
				break
			}
		}
	}
	b.next = next
	return found
}

// agrees is true if a listing has the failure's file or its error, which tells namesakes apart.
func (s *listedFailure) agrees(e *event) bool {
	return slices.ContainsFunc(s.listings, func(other *event) bool {
		switch {
		case other.rule.naming == byFile && other.scope != "":
			return strings.Contains(e.finding.Test, other.scope)
		case e.rule.naming == byFile && e.scope != "":
			return strings.Contains(other.finding.Test, e.scope)
		}
		return other.errorSignature == e.errorSignature
	})
}

// best returns the listing that says most, or nil if the test passed in the end.
func (s *listedFailure) best() *event {
	if slices.ContainsFunc(s.listings, func(e *event) bool { return e.retried }) {
		return nil
	}
	said := func(e *event) int {
		switch {
		case e.explained:
			return -1
		case !e.isTest():
			return 2 * maxEvidenceLines // it crashed or hung
		case e.isSilent():
			return 0
		case e.rule.extent == nil && !e.rule.above:
			return 1 // a summary may cut the error short
		}
		return 1 + len(e.finding.Evidence)
	}
	best := slices.MaxFunc(s.listings, func(a, b *event) int { return said(a) - said(b) })
	fullest := slices.MaxFunc(s.listings, func(a, b *event) int { return len(a.finding.Test) - len(b.finding.Test) })
	name := fullest.finding.Test
	if fullest.rule.naming == byFile && isTestFile(fullest.scope) && !strings.Contains(name, fullest.scope) {
		name = fullest.scope + "::" + nodeID(name)
	}
	if name != best.finding.Test {
		best.rename(name)
		best.finding.Runner, best.finding.Target = fullest.finding.Runner, fullest.finding.Target
		best.scope = cmp.Or(fullest.scope, best.scope)
	}
	for _, e := range s.listings {
		best.takeRunner(e)
		if f := &best.finding; f.File == "" || e == fullest && strings.HasSuffix(e.finding.File, "/"+f.File) {
			f.File, f.Line = e.finding.File, e.finding.Line
		}
	}
	return best
}
