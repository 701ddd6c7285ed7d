package classify

import "strings"

// This file notes what a log says of how to run a failed test again.

// noteRunner fills in the finding's Runner and Target, as far as the test's own lines tell them.
func (e *event) noteRunner() {
	f := &e.finding
	if f.Test == "" {
		return
	}
	switch f.Runner = e.rule.tool; f.Runner {
	case "gradle":
		f.Target = e.project
	case "nextest":
		f.Target = strings.Clone(e.around.fields["suite"])
	case "vitest":
		// A suite whose hook failed is listed as a test is, but has no test's name.
		if e.around.fields["section"] == "Suites" && strings.Contains(f.Test, " > ") {
			f.Runner = ""
		}
	}
}

// takeRunner is for a test that is told several times: what one listing knows holds for the others.
func (e *event) takeRunner(other *event) {
	if f, known := &e.finding, &other.finding; f.Runner == "" || f.Target == "" && known.Runner == f.Runner {
		f.Runner, f.Target = known.Runner, known.Target
	}
}

var cargoAdvice = lazyRegexp("^error: test failed, to rerun pass [`'](?P<target>[^`']+)[`']$")

// noteCargoTarget reads cargo's advice, which follows the tests of each binary that failed.
func (s *step) noteCargoTarget(st *stream, line Line) {
	if st.scope == nil || st.scope.rule.joiner != rustJoiner || st.scope.scope == "" {
		return
	}
	target := groups(cargoAdvice(), content(line.Line))["target"]
	// Cargo and the tests print to different streams, so the advice may come late, among another binary's lines.
	if !strings.HasSuffix(target, "--lib") && !strings.HasSuffix(strings.ReplaceAll(target, "-", "_"), " "+st.scope.scope) {
		return
	}
	for _, e := range s.failures.since(st.scope.start()) {
		if e.finding.Runner == "cargo" && e.source == st.name && e.finding.Target == "" {
			e.finding.Target = target
		}
	}
}

// takeWrapper lets CTest run a failure that its test printed, if that test is nothing more.
func (e *event) takeWrapper(w *event) {
	if e.finding.Test == w.finding.Test {
		e.finding.Runner, e.finding.Target = w.finding.Runner, w.finding.Target
	}
}
