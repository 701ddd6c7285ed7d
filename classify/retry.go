package classify

import (
	"slices"
	"strings"
)

// retry marks the failed tests that have passed on another try. If no other test
// has failed, the run has passed, whatever its summaries said on the way.
func (s *step) retry(st *stream, line Line, passed func(*event) bool) {
	const reach = 2000 // a runner retries a test soon, or gives up when many fail
	var retried []string
	var by runner
	events := s.failures.events
	events = events[max(len(events)-reach, 0):]
	for _, e := range events {
		if e.finding.Test != "" && st.speaksFor(e) && passed(e) {
			e.retried, retried, by = true, append(retried, e.finding.Test), e.rule.runner
		}
	}
	stillFails := func(e *event) bool {
		isPartOf := func(name string) bool {
			return e.rule.runner == by && sameTest(name, e.finding.Test) || e.isSilent() && strings.Contains(name, e.finding.Test+"/")
		}
		return e.finding.Test != "" && !e.retried && (e.wrapper == nil || !e.wrapper.retried) && !slices.ContainsFunc(retried, isPartOf)
	}
	if len(retried) == 0 || len(events) == reach || slices.ContainsFunc(events, stillFails) {
		return
	}
	s.echoes = slices.DeleteFunc(s.echoes, func(e *event) bool { return e.rule.category == TestFailure && st.speaksFor(e) })
	s.testsFailed = false
	s.succeed(st, true, line)
	s.passSummary = nil
}

// retryListed reads a list of the tests that failed and then passed.
func (s *step) retryListed(st *stream, list *event) {
	s.retry(st, last(list.block), func(e *event) bool {
		return slices.ContainsFunc(list.block[1:], func(l Line) bool {
			return strings.HasSuffix(withoutPosition(strings.TrimRight(l.Line, " ─")), " "+e.finding.Test)
		})
	})
}
