package classify

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// This file reads what only go test and gotestsum do: they name a package after its tests.

const dataRace = "WARNING: DATA RACE"

// failedPackage stands behind a package that failed although none of its tests did.
var failedPackage = rule{role: verdict, category: TestFailure, title: "The package failed outside its tests", below: true}

// unfinishedTest stands behind a test in which the process exited.
var unfinishedTest = rule{role: verdict, category: TestFailure}

// endPackage reads the line with a package's result.
func (s *scanner) endPackage(st *stream, result *event) {
	name, at := cmp.Or(result.around.fields["scope"], "."), result.start()
	told := s.step.failures.take(st.packageAt, func(e *event) bool { return e.unnamed && e.rule.naming == byPackage && e.source == st.name })
	passed, folder := result.rule.category == "", packageFolder(name)
	if result.rule.ofGotestsum {
		passed, folder = false, name
	}
	for _, e := range told {
		if e.unnamed = false; !passed || e.isTest() {
			e.nameInPackage(name, folder)
		}
		s.step.failures.putBack(e, at)
	}
	if result.rule.ofGotestsum {
		// gotestsum names the package after each test.
		st.packageAt, st.running, st.checkedTo = at, "", at
		return
	}
	died := slices.ContainsFunc(told, func(e *event) bool { return !e.isTest() && !e.logged })
	switch running := s.running(st); {
	case passed:
		s.step.succeed(st, true, result.block[0])
	case running != "" && !died:
		s.addStray(st, result, &event{rule: &unfinishedTest, around: &surroundings{fields: map[string]string{"test": running}}}, st.runningSince)
	case len(told) == 0:
		s.addStray(st, result, &event{rule: &failedPackage, around: &surroundings{}}, st.packageAt)
	}
	if !passed {
		s.step.buildFailed = s.step.buildFailed || result.rule.category == BuildFailure
		echoed := *result
		echoed.rule = &rule{role: echo, category: result.rule.category}
		s.step.add(st, &echoed, at)
	}
	st.beginPackage(at)
}

// beginPackage forgets the tests of the package that has ended on a line.
func (st *stream) beginPackage(at int) {
	st.packageAt, st.checkedTo, st.running = at, at, ""
	st.printed, st.race, st.parents, st.lostTrack = nil, nil, nil, false
}

// noteGoTest remembers which test a panic on the next line would belong to, and whose subtests are being reported.
func (st *stream) noteGoTest(e *event) {
	if !e.isTest() || e.rule.naming != byPackage {
		return
	}
	isParent := st.failed != nil && e.isSilent() && strings.Contains(st.failed.finding.Test, e.finding.Test+"/")
	if st.failedTo = e.addedAt; !isParent {
		st.failed = e
	}
	st.parents = append(slices.DeleteFunc(st.parents, func(parent *event) bool { return parent.depth() >= e.depth() }), e)
}

// continueReport makes a failure of what a Go test logs after the reports of its subtests. It returns nil for any other output.
func (st *stream) continueReport(output *event) *event {
	if st.failedTo != output.start() || output.during != "" {
		return nil
	}
	for _, parent := range slices.Backward(st.parents) {
		if parent.depth() < output.depth() && parent.unnamed {
			block := slices.Concat([]Line{{output.start() - 1, parent.block[0].Line}}, output.block)
			fields := map[string]string{"test": parent.finding.Test}
			return &event{rule: parent.rule, source: st.name, project: parent.project, block: block, around: &surroundings{fields: fields}}
		}
	}
	return nil
}

// isFatalStack tells a panic that ended the process from one that was recovered and logged.
func isFatalStack(lines []string) bool {
	first := slices.IndexFunc(lines, func(text string) bool { return strings.HasPrefix(text, "goroutine ") })
	return first >= 0 && (first+1 == len(lines) || !strings.HasPrefix(lines[first+1], "runtime/debug.Stack("))
}

// addStray adds a failure that only the package's result shows, with the output before it as its error.
func (s *scanner) addStray(st *stream, result, e *event, since int) {
	const shownLines = 7
	output := s.history.printedBy(st.name, max(since, s.step.first-1, s.step.afterScript-1))
	e.source, e.block = st.name, slices.Concat(result.block, lastMeaningful(output, shownLines))
	e.describe()
	e.nameInPackage(result.around.fields["scope"], packageFolder(result.around.fields["scope"]))
	if e.rule == &failedPackage {
		e.finding.Category, e.finding.Title = result.rule.category, titleOf("Package "+e.scope+" failed outside its tests")
		e.finding.Signature = signature(e.errorSignature, e.scope)
	}
	e.addedAt = result.start()
	s.step.failures.add(e, s.step.room)
}

func (e *event) nameInPackage(name, folder string) {
	if e.scope, e.unnamed = name, false; e.finding.Test != "" {
		e.rename(strings.TrimPrefix(name+"."+e.finding.Test, ".."))
		e.finding.File = inFolder(folder, e.finding.File)
		if e.finding.Runner = "go"; name == folder {
			e.finding.Runner = "gotestsum"
		}
	}
}

// hungTest returns the innermost of the tests that Go lists as running at a timeout.
func hungTest(block []Line) (name string) {
	start := slices.IndexFunc(block, func(l Line) bool { return l.words() == "running tests:" })
	for _, l := range block[start+1:] {
		listed, _, _ := strings.Cut(l.words(), " (")
		if start < 0 || listed == "" {
			break
		}
		if name == "" || strings.HasPrefix(listed, name+"/") {
			name = listed
		}
	}
	return name
}

var goTestFrame = lazyRegexp(`^(?:created by )?\S+?\.(?P<test>Test[A-Z_]\w*)(?:\.func[\d.]+)?(?:\(| in goroutine)`)

// testOnStack returns the Go test whose function is in a stack, if any.
func testOnStack(block []Line) string {
	for _, l := range block {
		if name := groups(goTestFrame(), l.words())["test"]; name != "" && name != "TestMain" {
			return name
		}
	}
	return ""
}

// endReruns reads gotestsum's count of runs. A test that did not fail in the last one has passed.
func (s *step) endReruns(st *stream, done *event) {
	runs, _ := strconv.Atoi(done.around.fields["number"])
	lastFailed := map[string]int{}
	summary := s.failures.since(st.testsPassedAt)
	for _, e := range summary {
		if e.rule.ofGotestsum {
			lastFailed[e.finding.Test] = max(lastFailed[e.finding.Test], e.attempt)
		}
	}
	s.retry(st, done.block[0], func(e *event) bool {
		attempt, listed := lastFailed[e.finding.Test]
		return listed && attempt < runs-1
	})
}

// withoutLoggedPanics drops the panics that Go tests recovered from and printed.
func withoutLoggedPanics(events []*event) []*event {
	hasTests := slices.ContainsFunc(events, func(e *event) bool { return e.isTest() && e.rule.naming == byPackage && !e.isSilent() })
	return slices.DeleteFunc(events, func(e *event) bool { return e.logged && hasTests && !strings.Contains(e.block[0].Line, "[recovered]") })
}

// withoutExplainedPackages drops a failed package for which a test or a build error accounts.
// gotestsum prints those apart from the package's result.
func withoutExplainedPackages(events []*event) []*event {
	if !slices.ContainsFunc(events, func(e *event) bool { return e.rule == &failedPackage }) {
		return events
	}
	folders, hasBuildError := map[string]bool{}, false
	for _, e := range events {
		if e.rule != &failedPackage {
			folders[cmp.Or(e.scope, "?")] = true
			hasBuildError = hasBuildError || e.rule.category == BuildFailure
		}
	}
	return slices.DeleteFunc(events, func(e *event) bool {
		if e.rule != &failedPackage {
			return false
		}
		isBuilt := e.finding.Category != BuildFailure
		return folders[e.scope] || folders[cmp.Or(packageFolder(e.scope), ".")] || !isBuilt && hasBuildError
	})
}
