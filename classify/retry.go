package classify

import (
	"slices"
	"strings"
)

// retry marks the failed tests that have passed on another try. If no other test
// has failed, the run has passed, whatever its summaries said on the way.
func (s *step) retry(st *stream, line Line, passed func(*event) bool) {
	const reach = 2000 // a runner retries a test soon, or gives up when many fail
	events := s.failures.events
	retried := map[string]bool{}
	for _, e := range events[max(len(events)-reach, 0):] {
		if e.finding.Test != "" && st.speaksFor(e) && passed(e) {
			e.retried, retried[e.finding.Test] = true, true
		}
	}
	if len(retried) == 0 || len(events) > reach || slices.ContainsFunc(fold(events), func(e *event) bool { return e.finding.Test != "" }) {
		return
	}
	s.echoes = slices.DeleteFunc(s.echoes, func(e *event) bool { return e.rule.category == TestFailure && st.speaksFor(e) })
	s.testsFailed, s.totals = false, totals{}
	s.succeed(st, true, line)
}

// retryListed reads a list of the tests that failed and then passed.
func (s *step) retryListed(st *stream, list *event) {
	s.retry(st, last(list.block), func(e *event) bool {
		return slices.ContainsFunc(list.block[1:], func(l Line) bool {
			return strings.HasSuffix(strings.TrimRight(l.Line, " ─"), " "+e.finding.Test)
		})
	})
}
