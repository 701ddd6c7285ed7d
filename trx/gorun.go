package trx

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A goRun follows the tests of one run of a package's test binary.
type goRun struct {
	pkg    *goPackage
	ledger *ledger

	open    map[string]*goTest
	started int
	// falling is the test that failed last, then those around it that failed
	// with it. They wait, as Go prints a panic only after the last of them.
	falling   []*goTest
	benchmark *goTest

	own   excerpt // output outside any test
	crash *goCrash
	race  goRace

	hasFailure, notBuilt bool
}

type goTest struct {
	name     string
	position int
	duration string
	output   excerpt
	crash    failure
	race     string

	paused, logged                                bool
	hasSubtests, hasFailedSubtest, hasOpenSubtest bool
}

func (t *goTest) isWithin(outer *goTest) bool { return strings.HasPrefix(t.name, outer.name+"/") }

func (t *goTest) topLevel() string {
	name, _, _ := strings.Cut(t.name, "/")
	return name
}

func (r *goRun) testEvent(e goEvent) {
	switch e.Action {
	case "run":
		r.start(e.Test)
	case "pause", "cont":
		r.test(e.Test).paused = e.Action == "pause"
	case "pass", "bench":
		r.conclude(r.close(e), Passed)
	case "skip":
		r.conclude(r.close(e), Skipped)
	case "fail":
		r.fail(r.close(e))
	}
}

func (r *goRun) start(name string) {
	r.recordFallen()
	// A benchmark that passes has no event for its end.
	r.endBenchmark(name)
	t := r.test(name)
	if strings.HasPrefix(name, "Benchmark") {
		r.benchmark = t
	}
	if p := r.pkg; name == t.topLevel() {
		failedIn := p.failedIn[name]
		p.repeats = p.repeats || failedIn == p.runs || (p.runs > 1 && failedIn == 0)
	}
}

// endBenchmark passes the open benchmarks, except those around the next test.
func (r *goRun) endBenchmark(next string) {
	if r.benchmark == nil {
		return
	}
	name := r.benchmark.name
	r.benchmark = nil
	for _, name := range slices.AppendSeq([]string{name}, goParents(name)) {
		if r.open[name] != nil && !strings.HasPrefix(next, name+"/") {
			r.conclude(r.close(goEvent{Test: name}), Passed)
		}
	}
}

// test returns an open test, and opens it if its start was not seen.
func (r *goRun) test(name string) *goTest {
	t := r.open[name]
	if t == nil {
		r.started++
		t = &goTest{name: name, position: r.started}
		r.open[name] = t
		for _, parent := range r.parents(t) {
			parent.hasSubtests = true
		}
	}
	return t
}

func (r *goRun) parents(t *goTest) (open []*goTest) {
	for name := range goParents(t.name) {
		if parent := r.open[name]; parent != nil {
			open = append(open, parent)
		}
	}
	return open
}

func (r *goRun) close(e goEvent) *goTest {
	t := r.test(e.Test)
	delete(r.open, e.Test)
	if e.Elapsed != nil {
		t.duration = formatSeconds(*e.Elapsed)
	}
	return t
}

func (r *goRun) fail(t *goTest) {
	if n := len(r.falling); n > 0 && !r.falling[n-1].isWithin(t) {
		r.recordFallen()
	}
	r.falling = append(r.falling, t)
	if r.race.isUnclaimed() {
		t.race, t.logged = r.race.claim(), true
	}
	r.noteFailure(t)
}

func (r *goRun) noteFailure(t *goTest) {
	r.hasFailure = true
	r.pkg.failedIn[t.topLevel()] = r.pkg.runs
	for _, parent := range r.parents(t) {
		parent.hasFailedSubtest = true
	}
}

func (r *goRun) recordFallen() {
	for _, t := range r.falling {
		// Go writes t.Log and t.Error alike, so a parent that used either may
		// have a failure of its own.
		if !t.hasFailedSubtest || t.logged || t.crash != (failure{}) {
			r.ledger.add(r.key(t), withFailure(r.result(t, Failed), t.failure()))
		}
	}
	r.falling = nil
}

// conclude records a test that passed or was skipped.
func (r *goRun) conclude(t *goTest, outcome Outcome) {
	r.recordFallen()
	// A test that raced would have failed, so a report under its name is not the detector's.
	r.race.claimed = r.race.claimed || r.race.printedIn == t
	key := r.key(t)
	// A parent counts as its subtests, and a repeat adds nothing, unless it failed before.
	if !r.ledger.holds(key) && (t.hasSubtests || r.ledger.hasCounted(key)) {
		return
	}
	result := r.result(t, outcome)
	if outcome == Skipped {
		result.ErrorMessage = t.output.String()
	}
	r.ledger.add(key, result)
}

func (r *goRun) key(t *goTest) string { return r.pkg.path + "\x00" + t.name }

func (r *goRun) result(t *goTest, outcome Outcome) Result {
	name := t.name
	if r.pkg.path != "" {
		name = r.pkg.path + "." + name
	}
	return Result{TestName: name, Outcome: outcome, Duration: t.duration}
}

func (t *goTest) failure() failure {
	f := t.crash
	if t.race != "" {
		f.add(failure{message: raceHeading, stack: t.race})
	}
	f.message = joinLines(f.message, tidy(t.output.String()))
	return f
}

var (
	goFraming  = regexp.MustCompile(`^(?:=== (?:RUN|PAUSE|CONT|NAME|ATTR|ARTIFACTS)\b|\s*--- (?:PASS|FAIL|SKIP|BENCH): )`)
	goVerdict  = regexp.MustCompile(`^(?:PASS|FAIL)\s*$`)
	goSummary  = regexp.MustCompile(`^(?:FAIL|ok  |\?   )\t`)
	goLogEntry = regexp.MustCompile(`^\s+\S+\.go:\d+:\s`)
)

// output takes a line, or a part of a long one.
func (r *goRun) output(test, text string) {
	t := r.open[test]
	switch {
	case goFraming.MatchString(text):
		r.dismissCrash()
		r.race.inside = false
	case test == "" && goVerdict.MatchString(text):
		r.dismissCrash()
		r.endBenchmark("")
	case test == "" && goNotBuilt.MatchString(text):
		r.notBuilt = true
	case test == "" && goSummary.MatchString(text):
	case goCrashStart.MatchString(text):
		r.dismissCrash()
		r.crash = &goCrash{printedIn: t}
		r.crash.write(text)
	case r.crash != nil:
		r.crash.write(text)
	case r.race.take(t, text):
	case t != nil:
		r.testOutput(t, text)
	default:
		r.own.write(text)
	}
}

func (r *goRun) testOutput(t *goTest, text string) {
	// With parallel tests, the detector's report may have come under another name.
	if strings.Contains(text, "race detected during execution of") {
		// Old versions of Go repeat this line in each test around the one that raced.
		t.logged = t.logged || r.race.isUnclaimed()
		t.race = r.race.claim()
	} else {
		t.logged = t.logged || goLogEntry.MatchString(text)
	}
	t.output.write(strings.TrimPrefix(text, "    "))
}

// dismissCrash turns what looked like a crash back into output, as the run went on.
func (r *goRun) dismissCrash() {
	switch c := r.crash; {
	case c == nil:
	case c.printedIn != nil:
		c.printedIn.output.write(c.text.String())
	default:
		r.own.write(c.text.String())
	}
	r.crash = nil
}

// end records the remaining tests, and returns any failure that is no test's.
// The action is empty if the events stop before the package's result.
func (r *goRun) end(action string) (f failure, ok bool) {
	if action == "pass" {
		r.dismissCrash()
		r.endBenchmark("")
	}
	unfinished := slices.SortedFunc(maps.Values(r.open), func(a, b *goTest) int { return a.position - b.position })
	for _, t := range unfinished {
		r.noteFailure(t)
		for _, parent := range r.parents(t) {
			parent.hasOpenSubtest = true
		}
	}
	var crashed []*goTest
	if r.crash != nil {
		crashed = r.crash.owners(r.falling, r.running(unfinished))
	}
	for _, t := range crashed {
		t.crash = r.crash.failure(t)
	}
	r.recordFallen()
	for _, t := range unfinished {
		r.recordUnfinished(t)
	}

	own := tidy(r.own.String())
	switch {
	case r.crash != nil && len(crashed) == 0:
		return r.crash.failure(nil), true
	case action == "" && len(unfinished) == 0:
		return failure{message: joinLines("The report ends before the package has finished. Read the run's log.", own)}, true
	case action != "fail" || r.hasFailure:
		return failure{}, false
	case r.race.isUnclaimed():
		return failure{message: joinLines(raceHeading, own), stack: r.race.claim()}, true
	}
	return failure{message: cmp.Or(own, "The package failed, but none of its tests did. Read the run's log.")}, true
}

// running leaves out the tests that wait for their turn or for a subtest.
func (r *goRun) running(unfinished []*goTest) []*goTest {
	waiting := map[*goTest]bool{}
	for _, t := range unfinished {
		for _, parent := range r.parents(t) {
			waiting[parent] = waiting[parent] || !t.paused
		}
	}
	return slices.DeleteFunc(slices.Clone(unfinished), func(t *goTest) bool { return t.paused || waiting[t] })
}

func (r *goRun) recordUnfinished(t *goTest) {
	f := t.failure()
	switch {
	case t.crash != (failure{}):
	case t.hasOpenSubtest:
		return
	case t.paused:
		f.message = joinLines("The test was waiting for its turn when the run stopped.", f.message)
	default:
		f.message = joinLines("The test started but never finished.", f.message)
		// A signal or an exit code is printed outside the test.
		if r.crash == nil {
			f.message = joinLines(f.message, tidy(r.own.String()))
		}
	}
	r.ledger.add(r.key(t), withFailure(r.result(t, Failed), f))
}
