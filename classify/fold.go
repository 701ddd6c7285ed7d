package classify

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
)

// A story is the tellings of one failed test. Runners announce a failure, detail
// it and list it again, each in another form.
type story struct {
	tellings []*event
	name     string // the fullest, as comparable returns it
}

// A shelf holds the stories whose names end alike.
type shelf struct {
	stories []*story
	next    int // after the latest match, since runners repeat tests in one order
}

// fold keeps one telling of each failure, the one that says most, and gives it the fullest name.
func fold(events []*event) []*event {
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b *event) int { return a.start() - b.start() })
	events = withoutExplainedPackages(withoutFileHeadings(withoutLoggedPanics(events)))

	var folded []*event
	var stories []*story
	shelves, byName := map[string]shelf{}, map[string]*story{}
	endings := countEndings(events)
	for i, e := range events {
		if e.finding.Test == "" || e.rule.aftermath {
			folded = append(folded, e)
			continue
		}
		if endings[endingOf(e)] == 1 && !strings.Contains(e.message, crashedWorker) {
			if alone := (&story{tellings: []*event{e}}).best(); alone != nil {
				folded = append(folded, alone)
			}
			continue
		}
		name := comparableName(e.finding.Test)
		s, on := byName[name], shelves[nameEnding(name)]
		if s == nil || !s.isOfRunner(e) || !s.takesAgain(e) {
			s = on.find(e, name)
		}
		if s == nil {
			s = &story{}
			stories, on.stories = append(stories, s), append(on.stories, s)
		}
		if s.tellings = append(s.tellings, e); len(name) > len(s.name) {
			s.name = name
		}
		if crash := crashOfWorker(events[:i], e); crash != nil {
			told := *crash
			s.tellings, crash.explained = append(s.tellings, &told), true
		}
		shelves[nameEnding(name)], byName[s.name] = on, s
	}
	for _, s := range stories {
		if e := s.best(); e != nil {
			folded = append(folded, e)
		}
	}
	folded = slices.DeleteFunc(folded, func(e *event) bool { return e.explained || e.wrapper != nil && e.wrapper.retried })
	slices.SortStableFunc(folded, func(a, b *event) int { return a.start() - b.start() })
	return withoutSecondPaths(withoutBareParents(folded, events))
}

// countEndings spares a story for each test that is told only once, as most are in a long log.
func countEndings(events []*event) map[uint64]int32 {
	counts := make(map[uint64]int32, len(events))
	for _, e := range events {
		counts[endingOf(e)]++
	}
	return counts
}

func endingOf(e *event) uint64 {
	return maphash.String(keySeed, nameEnding(comparableName(e.finding.Test)))
}

// crashOfWorker returns the crash that a failed test of pytest-xdist refers to, or nil.
func crashOfWorker(earlier []*event, e *event) *event {
	if !strings.Contains(e.message, crashedWorker) {
		return nil
	}
	for _, other := range slices.Backward(earlier[max(len(earlier)-maxBlockLines, 0):]) {
		method := other.finding.Test[strings.LastIndex(other.finding.Test, ":")+1:]
		if other.rule.category == Crash && !other.explained && strings.Contains(e.finding.Test, "::"+method) {
			return other
		}
	}
	return nil
}

// isOfRunner is false if another runner or project has told the story. A crash is no runner's.
func (s *story) isOfRunner(e *event) bool {
	return !slices.ContainsFunc(s.tellings, func(other *event) bool {
		return other.project != e.project || other.isTest() && e.isTest() && other.rule.runner != e.rule.runner
	})
}

// takesAgain reports whether a telling with the story's very name is of the same failure.
// One form with two errors tells two: the test ran twice, or has a namesake.
func (s *story) takesAgain(e *event) bool {
	return !slices.ContainsFunc(s.tellings, func(other *event) bool {
		isRepeat := e.isSilent() || other.isSilent() || e.attempt > 0 || e.rule.naming != byFile && e.errorSignature == other.errorSignature
		return other.rule == e.rule && !isRepeat
	}) && !s.conflicts(e)
}

// conflicts is true if the story has a position, and the telling another.
func (s *story) conflicts(e *event) bool {
	return e.rule.naming != byFile && e.finding.File != "" && slices.ContainsFunc(s.tellings, func(other *event) bool {
		return other.rule.naming != byFile && other.isTest() && e.isTest() && other.finding.File != "" && baseName(other.finding.File) != baseName(e.finding.File)
	})
}

// find returns a story that another form has told under a longer or a shorter name, or nil.
func (on *shelf) find(e *event, name string) (found *story) {
	const reach = 64
	next := on.next
	for step := range min(len(on.stories), 2*reach) {
		i := (on.next + step) % len(on.stories)
		if step >= reach && len(on.stories) > 2*reach {
			i = step - reach
		}
		s := on.stories[i]
		if !endsAlike(s.name, name) || !s.isOfRunner(e) || slices.ContainsFunc(s.tellings, func(other *event) bool { return other.rule == e.rule }) {
			continue
		}
		if agrees := s.agrees(e); found == nil || agrees {
			if found, next = s, i+1; agrees {
				break
			}
		}
	}
	on.next = next
	return found
}

// agrees is true if a telling has the story's file or its error, which tells namesakes apart.
func (s *story) agrees(e *event) bool {
	return slices.ContainsFunc(s.tellings, func(other *event) bool {
		switch {
		case other.rule.naming == byFile && other.scope != "":
			return strings.Contains(e.finding.Test, other.scope)
		case e.rule.naming == byFile && e.scope != "":
			return strings.Contains(other.finding.Test, e.scope)
		}
		return other.errorSignature == e.errorSignature
	})
}

// best returns the telling that says most, or nil if the test passed in the end.
func (s *story) best() *event {
	if slices.ContainsFunc(s.tellings, func(e *event) bool { return e.retried }) {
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
	best := slices.MaxFunc(s.tellings, func(a, b *event) int { return said(a) - said(b) })
	fullest := slices.MaxFunc(s.tellings, func(a, b *event) int { return len(a.finding.Test) - len(b.finding.Test) })
	name := fullest.finding.Test
	if fullest.rule.naming == byFile && isTestFile(fullest.scope) && !strings.Contains(name, fullest.scope) {
		name = fullest.scope + "::" + nodeID(name)
	}
	if name != best.finding.Test {
		best.rename(name)
		best.scope = cmp.Or(fullest.scope, best.scope)
	}
	for _, e := range s.tellings {
		if f := &best.finding; f.File == "" || e == fullest && strings.HasSuffix(e.finding.File, "/"+f.File) {
			f.File, f.Line = e.finding.File, e.finding.Line
		}
	}
	return best
}

// withoutFileHeadings drops Jest's heading of a file whose tests it goes on to name.
func withoutFileHeadings(events []*event) []*event {
	named := map[string]bool{}
	for _, e := range events {
		if e.finding.Test != "" && e.rule.joiner == jestJoiner {
			named[e.scope] = true
		}
	}
	return slices.DeleteFunc(events, func(e *event) bool { return e.isTest() && e.finding.Test == "" && named[e.scope] })
}

// withoutBareParents drops a Go test that has failed only in that a subtest has.
func withoutBareParents(folded, told []*event) []*event {
	parents := map[string]bool{}
	for _, e := range told {
		for name := e.finding.Test; e.rule.naming == byPackage && strings.Contains(name, "/"); {
			name = name[:strings.LastIndexByte(name, '/')]
			parents[name] = true
		}
	}
	return slices.DeleteFunc(folded, func(e *event) bool { return e.isTest() && e.isSilent() && parents[e.finding.Test] })
}

// withoutSecondPaths drops a diagnostic that is also printed with its path from another folder.
func withoutSecondPaths(events []*event) []*event {
	type diagnostic struct {
		file, message string
		line          int
	}
	relative := map[diagnostic]bool{}
	for _, e := range events {
		if f := &e.finding; f.Test == "" && f.File != "" && !e.absolute {
			relative[diagnostic{f.File, f.Message, f.Line}] = true
		}
	}
	return slices.DeleteFunc(events, func(e *event) bool {
		f := &e.finding
		for file, more := f.File, e.absolute && f.Test == ""; more; {
			if _, file, more = strings.Cut(file, "/"); relative[diagnostic{file, f.Message, f.Line}] {
				return true
			}
		}
		return false
	})
}
