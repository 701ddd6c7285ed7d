package trx

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A retryStyle is how a runner writes a retry as a test case of its own. JUnit
// has no mark for that, and many runners let two tests share a name. So cases
// are joined only for runners whose names are known to be unique.
type retryStyle int

const (
	unknownStyle retryStyle = iota
	markedStyle             // Surefire marks retries inside one case.
	gradleStyle
	gotestsumStyle
	pytestStyle
)

// junitRetries finds the attempts at one test among the cases of one suite.
type junitRetries struct {
	style retryStyle
	suite element
	cases int
}

func newJUnitRetries(suite element, outer retryStyle) *junitRetries {
	r := &junitRetries{suite: suite}
	name := suite.attr("name")
	switch {
	case outer == pytestStyle, name == "pytest", name == "pytest tests":
		r.style = pytestStyle
	case strings.Contains(suite.attr("noNamespaceSchemaLocation"), "surefire"):
		r.style = markedStyle
	}
	return r
}

func (r *junitRetries) noteProperty(name string) {
	switch {
	case name == "go.version":
		r.style = gotestsumStyle
	case strings.HasPrefix(name, "surefire."):
		r.style = markedStyle
	}
}

var (
	jvmClass = regexp.MustCompile(`^(?:[\pL\d_]+\.)*\p{Lu}[\pL\d_$]*$`)
	// Display names such as "[1] true" do not match: two methods may share them.
	jvmMethod = regexp.MustCompile(`^[\pL_][\pL\d_$]*(?:\(.*\))?(?:\[.*\])?$|^[^\[].*\(\)$`)
)

// key is equal for the attempts at one test, or empty if that cannot be told.
func (r *junitRetries) key(testCase element, outcome Outcome, f failure) string {
	r.cases++
	class, name := testCase.attr("classname"), testCase.attr("name")
	if r.style == unknownStyle && outcome == Failed {
		r.style = r.styleOf(class, name, f)
	}
	switch {
	case r.style == unknownStyle, r.style == markedStyle:
		return ""
	case r.style == gradleStyle && !jvmMethod.MatchString(name):
		return ""
	}
	return class + "\x00" + name
}

// styleOf knows a runner by a failure, as only what follows one can be a retry.
func (r *junitRetries) styleOf(class, name string, f failure) retryStyle {
	if strings.Contains(f.stack, "--- FAIL: "+name+" (") {
		return gotestsumStyle
	}
	// Gradle names a suite after its class, unless that has a display name.
	namesSuite := class == r.suite.attr("name")
	hasPackage, isCall := strings.Contains(class, "."), strings.HasSuffix(name, "()")
	looksLikeGradle := namesSuite && (hasPackage || isCall) || hasPackage && isCall
	if looksLikeGradle && jvmClass.MatchString(class) {
		return gradleStyle
	}
	return unknownStyle
}

// settle counts the cases that the ledger holds.
func (r *junitRetries) settle(l *ledger) {
	switch r.style {
	case gotestsumStyle:
		l.settle(gotestsumJudge(l.held))
	case pytestStyle:
		l.settle(r.judgePytest)
	default:
		l.settle(judgeGradle)
	}
}

// judgeGradle ends a test at its first pass, since nothing retries a pass.
func judgeGradle(s series) (tests []Result) {
	start := 0
	for i, attempt := range s.attempts {
		if attempt.Outcome != Failed || i == len(s.attempts)-1 {
			tests = append(tests, retried(s.attempts[start:i+1]))
			start = i + 1
		}
	}
	return tests
}

// judgePytest reads pytest-rerunfailures, which leaves a case that looks passed
// for each failed attempt. The suite's counter leaves those out.
func (r *junitRetries) judgePytest(s series) []Result {
	counted, err := strconv.Atoi(r.suite.attr("tests"))
	if len(s.attempts) == 1 || err != nil || counted >= r.cases {
		return s.attempts
	}
	// A failure that was written made the run red, and a teardown's is a case apart.
	result := s.attempts[len(s.attempts)-1]
	var all failure
	for _, attempt := range s.attempts {
		if attempt.Outcome == Failed {
			result = attempt
			all.addNew(failureOf(attempt))
		}
	}
	if result.Outcome == Failed {
		return []Result{withFailure(result, all)}
	}
	result.Flaky = true
	return []Result{result}
}

// gotestsumJudge tells --rerun-fails from -count. gotestsum lists failures first
// under both, but only -count runs a test again after all of it has passed.
func gotestsumJudge(held []*series) func(series) []Result {
	hasFailedSubtest, stillFails := map[string]bool{}, map[string]bool{}
	for _, s := range held {
		failedOnce := slices.ContainsFunc(s.attempts, func(r Result) bool { return r.Outcome == Failed })
		fails := retried(s.attempts).Outcome == Failed
		for parent := range goParents(s.key) {
			hasFailedSubtest[parent] = hasFailedSubtest[parent] || failedOnce
			stillFails[parent] = stillFails[parent] || fails
		}
	}
	isCount := slices.ContainsFunc(held, func(s *series) bool {
		_, name, _ := strings.Cut(s.key, "\x00")
		return !strings.Contains(name, "/") && !hasFailedSubtest[s.key] && passes(s.attempts) > 1
	})
	return func(s series) []Result {
		if isCount || stillFails[s.key] {
			return []Result{repeated(s.attempts)}
		}
		return []Result{retried(s.attempts)}
	}
}

func passes(attempts []Result) (n int) {
	for _, attempt := range attempts {
		if attempt.Outcome == Passed {
			n++
		}
	}
	return n
}
