package classify

import (
	"hash/maphash"
	"slices"
	"strings"
)

// fold keeps one listing of each failure, the one that says most, and gives it the fullest name.
func fold(events []*event) []*event {
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b *event) int { return a.start() - b.start() })
	events = withoutExplainedPackages(withoutFileHeadings(withoutLoggedPanics(events)))

	var folded []*event
	var failures []*listedFailure
	buckets, byName := map[string]bucket{}, map[string]*listedFailure{}
	endings := countEndings(events)
	for i, e := range events {
		if e.finding.Test == "" || e.rule.aftermath {
			folded = append(folded, e)
			continue
		}
		if endings[endingOf(e)] == 1 && !strings.Contains(e.message, crashedWorker) {
			if alone := (&listedFailure{listings: []*event{e}}).best(); alone != nil {
				folded = append(folded, alone)
			}
			continue
		}
		name := comparableName(e.finding.Test)
		s, b := byName[name], buckets[nameEnding(name)]
		if s == nil || !s.isOfRunner(e) || !s.takesAgain(e) {
			s = b.find(e, name)
		}
		if s == nil {
			s = &listedFailure{}
			failures, b.failures = append(failures, s), append(b.failures, s)
		}
		if s.listings = append(s.listings, e); len(name) > len(s.name) {
			s.name = name
		}
		if crash := crashOfWorker(events[:i], e); crash != nil {
			told := *crash
			s.listings, crash.explained = append(s.listings, &told), true
		}
		buckets[nameEnding(name)], byName[s.name] = b, s
	}
	for _, s := range failures {
		if e := s.best(); e != nil {
			folded = append(folded, e)
		}
	}
	folded = slices.DeleteFunc(folded, func(e *event) bool { return e.explained || e.wrapper != nil && e.wrapper.retried })
	slices.SortStableFunc(folded, func(a, b *event) int { return a.start() - b.start() })
	return withoutSecondPaths(withoutBareParents(folded, events))
}

// countEndings spares the search for each test that is listed only once, as most are in a long log.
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
