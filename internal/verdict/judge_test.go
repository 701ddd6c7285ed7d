package verdict

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
	"github.com/hlx-ci/hlx/internal/property"
)

type runs = []*ci.Run

// trial is a run, and the evidence about it with every other run read. Each list is newest first.
type trial struct {
	here                                    *ci.Run
	before, after, sameCode, pushes, others runs
	patch                                   *patch.Patch
	adjust                                  func(*Evidence)
}

func edits(path string, line int) *patch.Patch {
	return patch.New([]patch.Diff{{Path: path, Hunks: fmt.Sprintf("@@ -%d +%[1]d @@\n-old %s\n+new %[2]s", line, path)}}, false)
}

// judge returns a verdict for each occurrence of each failure.
func (c trial) judge() (verdicts []Verdict) {
	here := *c.here
	here.ID = 100
	e := &Evidence{Run: &here, Patch: c.patch, HasBranch: true, HasRest: true, Self: &Other{Run: &here}}
	e.Change = ci.Change{Kind: ci.PullRequest, Branch: "main", Author: "octo"}
	e.Issues = map[string]ci.Issue{"a#1": {}, "a#2": {Doubt: "Its rule is very broad"}}
	if e.Patch == nil {
		e.Patch = edits("lib/far.c", 1)
	}
	var occurrences []*Occurrence
	var lookups []ci.Lookup
	for _, d := range Distinguish(&here) {
		for _, o := range d.Occurrences {
			occurrences, lookups = append(occurrences, o), slices.Concat(lookups, e.Lookups(o), e.SiblingLookups(o))
		}
	}
	read := func(all runs, newest int64) (others []*Other) {
		for i, run := range all {
			id, listed := newest-int64(i), *run
			listed.ID, listed.Commit, listed.Result = id, fmt.Sprint("commit", id), ci.Passed
			if len(run.Gaps) > 0 || slices.ContainsFunc(run.Jobs, (*ci.Job).HasFailures) {
				listed.Result = ci.Failed
			}
			other := &Other{Run: &listed, IsOnBase: i == 0, Patch: edits(fmt.Sprint("lib/part", id, ".c"), 1), Since: edits("lib/since.c", 1)}
			other.Change = ci.Change{Kind: ci.PullRequest, Branch: "main", Number: int(id), Author: fmt.Sprint("dev", id)}
			other.Add(&listed, lookups)
			others = append(others, other)
		}
		return others
	}
	e.Before, e.After, e.SameCode, e.Pushes, e.Others = read(c.before, 50), read(c.after, 150), read(c.sameCode, 99), read(c.pushes, 90), read(c.others, 80)
	if c.adjust != nil {
		c.adjust(e)
	}
	return lists.Map(occurrences, e.Judge)
}

func matching(f classify.Finding, matches ...classify.KnownMatch) *ci.Run {
	f.Known = matches
	return onLinux(failing(f))
}

func both(linux, windows *ci.Part) *ci.Run { return run(job("linux", linux), job("windows", windows)) }

// matrix has a job for each part, which are no shards.
func matrix(parts ...*ci.Part) *ci.Run {
	all := run()
	for i, part := range parts {
		all.Jobs = append(all.Jobs, job(fmt.Sprintf("test (%c)", 'a'+i), part))
	}
	return all
}

func at(f classify.Finding, file string, line int) classify.Finding {
	f.File, f.Line = file, line
	return f
}

var (
	pass           = step(ci.Passed)
	green, red     = both(pass, pass), onLinux(failing(adds))
	broken         = onLinux(failing(noPort))
	everywhere     = both(failing(adds), failing(adds))
	expired        = &ci.Run{Gaps: []string{"It has expired."}}
	inTests        = at(adds, "tests/BTests.cs", 41)
	outage, absent = classify.RunError("curl: (22) The requested URL returned error: 503"), classify.RunError("curl: (6) Could not resolve host: tols.example")
)

func TestJudge(t *testing.T) {
	trusted, flaking := classify.KnownMatch{ID: "a#1"}, runs{green, red, green, green, red, green}
	retried, unsigned := onLinux(failing(adds)), onLinux(failing(adds))
	retried.Jobs[0].Parts[0].Failures[0].RetryPasses = 1
	unsigned.ReportsUnread = true
	declared := run(job("linux", step(ci.Failed)))
	declared.Jobs[0].Parts[0].Failures = []ci.Failure{ci.Declare(classify.Unknown, "It failed", "Look.", "exit 1")}
	asserts := func(line int) *ci.Run { return onLinux(failing(at(adds, inTests.File, line))) }
	twoLinesAbove := patch.New([]patch.Diff{{Path: inTests.File, Hunks: "@@ -3,0 +4,2 @@\n+using A;\n+using B;"}}, false)
	addsIt := patch.New([]patch.Diff{{Path: inTests.File, Hunks: "@@ -3,0 +4 @@\n+public void Adds()"}}, false)
	shards := func(first, second *ci.Part) *ci.Run { return run(job("test 1/2", first), job("test 2/2", second)) }
	typo := patch.New([]patch.Diff{{Path: "src/fetch.c", Hunks: "@@ -1,0 +2 @@\n+get(\"https://tols.example/a\");"}}, false)
	witnesses := func(change func(*Evidence)) trial {
		return trial{here: red, before: runs{green}, others: runs{red, red}, adjust: change}
	}

	for name, c := range map[string]struct {
		trial
		want    Attribution
		because string
	}{
		"no evidence":                      {trial{here: red}, Unexplained, "no run on main"},
		"a title of hlx's own":             {trial{here: declared, before: runs{declared}}, Unexplained, NotCompared},
		"on an edited line":                {trial{here: broken, patch: edits("src/dial.c", 3)}, ThisChange, "src/dial.c:3, a line"},
		"on an edited line, and old":       {trial{here: broken, patch: edits("src/dial.c", 3), before: runs{broken}}, Preexisting, "same error"},
		"in an edited file":                {trial{here: broken, patch: edits("src/dial.c", 90), before: runs{green}}, ThisChange, "src/dial.c, which"},
		"in an edited file, base unread":   {trial{here: broken, patch: edits("src/dial.c", 90), before: runs{expired}}, Unexplained, "could not be read"},
		"in a file of that name":           {trial{here: broken, patch: edits("dial.c", 3), before: runs{green}}, ThisChange, "compiles with"},
		"in another language":              {trial{here: broken, patch: edits("dial.py", 3), before: runs{green}}, Unexplained, "does not have it"},
		"a test that it adds":              {trial{here: asserts(41), patch: addsIt, sameCode: runs{green}}, ThisChange, "adds the test"},
		"a test of the edited code":        {trial{here: asserts(41), patch: edits("src/B.cs", 1), before: runs{green}}, ThisChange, "which the test covers"},
		"the same, after untested commits": {trial{here: asserts(41), patch: edits("src/B.cs", 1), before: runs{run(), green}}, Unexplained, "not tested"},
		"the same, with a later pass":      {trial{here: asserts(41), patch: edits("src/B.cs", 1), before: runs{run(), green}, after: runs{green}}, ThisChange, "covers"},
		"the same, in one other pull":      {trial{here: asserts(41), patch: edits("src/B.cs", 1), before: runs{green}, others: runs{asserts(41)}}, Unexplained, "has it too"},

		"known":                        {trial{here: matching(adds, trusted)}, Known, "a#1"},
		"known after a doubtful match": {trial{here: matching(adds, classify.KnownMatch{ID: "a#2"}, trusted)}, Known, "a#1"},
		"known to a broad rule":        {trial{here: matching(adds, classify.KnownMatch{ID: "a#2"})}, Unexplained, "no run"},
		"known elsewhere in its log":   {trial{here: matching(adds, classify.KnownMatch{ID: "a#1", Elsewhere: true})}, Unexplained, "no run"},
		"known, with the patch unread": {trial{here: matching(adds, trusted), patch: patch.Unknown()}, Unexplained, "no run"},
		"known, on an edited line":     {trial{here: matching(noPort, trusted), patch: edits("src/dial.c", 3)}, ThisChange, "edits"},

		"at the base":                 {trial{here: red, before: runs{red, green}}, Preexisting, "at the base"},
		"before a run without it":     {trial{here: red, before: runs{run(), red}}, Preexisting, "the last to run this test"},
		"before an expired run":       {trial{here: red, before: runs{expired, red}}, Unexplained, "could not be read"},
		"only in another job":         {trial{here: red, before: runs{both(pass, failing(adds))}}, Unexplained, "does not have it"},
		"in another shard":            {trial{here: shards(failing(adds), pass), before: runs{shards(pass, failing(adds))}}, Preexisting, "same error"},
		"with another error":          {trial{here: red, before: runs{onLinux(failing(addsThrows))}}, Unexplained, "another error"},
		"at another assertion":        {trial{here: asserts(41), before: runs{asserts(58)}}, Unexplained, "another error"},
		"on a line that it moved":     {trial{here: asserts(43), before: runs{asserts(41)}, patch: twoLinesAbove}, Preexisting, "same error"},
		"shed before the base":        {trial{here: red, before: runs{green, red, red}}, Unexplained, "It has had the same error"},
		"comes and goes":              {trial{here: red, before: flaking}, Preexisting, "2 times in the 6 runs"},
		"comes, but fails every try":  {trial{here: red, before: flaking, sameCode: runs{red, red}}, Unexplained, "made it worse"},
		"a compile error that recurs": {trial{here: broken, before: runs{green, broken, green, broken}}, Unexplained, "does not have it"},
		"reverted twice": {
			trial{here: red, before: flaking, adjust: func(e *Evidence) { e.Before[0].Run.Title, e.Before[3].Run.Title = "Revert it", "Revert it" }}, Unexplained, "has had",
		},
		"wanders": {
			trial{here: matrix(failing(adds), pass, pass), before: runs{matrix(pass, pass, pass), matrix(pass, failing(adds), pass), matrix(pass, pass, failing(adds))}},
			Preexisting, "comes and goes",
		},

		"passed on the same code":   {trial{here: red, sameCode: runs{red, green}}, Flaky, "in run 7"},
		"passed, if results agree":  {trial{here: unsigned, sameCode: runs{green}}, Unexplained, "no run"},
		"passed on a retry":         {trial{here: retried}, Flaky, "a rerun of the test"},
		"compiled on the same code": {trial{here: broken, sameCode: runs{green}}, Unexplained, "no run"},
		"passed before a push":      {trial{here: red, before: runs{green}, pushes: runs{green}}, ThisChange, "on the same base"},
		"passed before a docs push": {trial{here: red, pushes: runs{green}, adjust: func(e *Evidence) { e.Pushes[0].Since = edits("README.md", 1) }}, Flaky, "documentation"},
		"passed on another base":    {trial{here: red, before: runs{green}, pushes: runs{green}, adjust: func(e *Evidence) { e.Pushes[0].IsOnBase = false }}, Unexplained, ""},

		"fails in every job":            {trial{here: everywhere, before: runs{green}}, ThisChange, "every job"},
		"fails in every try":            {trial{here: red, before: runs{green}, sameCode: runs{red}}, ThisChange, "all 2 tries"},
		"fails in every job, for docs":  {trial{here: everywhere, before: runs{green}, patch: edits("README.md", 1)}, Unexplained, "only documentation"},
		"fails in every job, no branch": {trial{here: everywhere}, Unexplained, "no run"},
		"passes in a third job":         {trial{here: run(append(slices.Clone(everywhere.Jobs), job("mac", pass))...), before: runs{green}}, Unexplained, ""},
		"a third job is unread":         {trial{here: run(append(slices.Clone(everywhere.Jobs), &ci.Job{Key: "mac"})...), before: runs{green}}, Unexplained, ""},

		"two other pulls":        {witnesses(nil), Preexisting, "#80, #79"},
		"one is by its author":   {witnesses(func(e *Evidence) { e.Others[0].Change.Author = "Octo" }), Unexplained, "not proof enough"},
		"both are by one author": {witnesses(func(e *Evidence) { e.Others[0].Change.Author = "dev79" }), Unexplained, "not proof enough"},
		"one is a bot's":         {witnesses(func(e *Evidence) { e.Others[0].Change.Author = "renovate[bot]" }), Unexplained, "not proof enough"},
		"one is stacked on it":   {witnesses(func(e *Evidence) { e.Others[0].Change.Branch = "fix" }), Unexplained, "not proof enough"},
		"one shares its edit":    {witnesses(func(e *Evidence) { e.Others[0].Patch = e.Patch }), Unexplained, "not proof enough"},
		"it is proposed again":   {witnesses(func(e *Evidence) { e.Change.Title = `Reapply "Add"` }), Unexplained, "not proof enough"},
		"its change is unknown":  {witnesses(func(e *Evidence) { e.Change.Gap = "It is of a fork." }), Unexplained, ""},

		"an outage":                       {trial{here: onLinux(failing(outage)), patch: edits("package.json", 1)}, Infrastructure, "died"},
		"an outage of its own machine":    {trial{here: onLinux(failing(classify.RunError("curl: (7) Failed to connect to localhost port 80")))}, Unexplained, "own machine"},
		"an outage while others pass":     {trial{here: onLinux(failing(outage)), sameCode: runs{onLinux(failing(outage))}, others: runs{green}}, Unexplained, "each attempt"},
		"an unknown host":                 {trial{here: onLinux(failing(absent))}, Infrastructure, "died"},
		"an unknown host, edited scripts": {trial{here: onLinux(failing(absent)), patch: edits("ci/fetch.sh", 1)}, Unexplained, "script"},
		"a host that it misspells":        {trial{here: onLinux(failing(absent)), patch: typo, before: runs{green}}, ThisChange, "tols.example"},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.judge()[0]
			expect.Equal(t, v.Attribution, c.want)
			expect.Has(t, v.Because, c.because)
		})
	}
}

func isBlocked(verdicts []Verdict) bool {
	return slices.ContainsFunc(verdicts, func(v Verdict) bool { return !v.Attribution.Clears() })
}

// anyTrial has runs of a matrix of two, most of whose failures are the same.
var anyTrial = rapid.Custom(func(t *rapid.T) trial {
	failure := rapid.SampledFrom([]classify.Finding{inTests, noPort, outage, absent}).Draw(t, "failure")
	part := rapid.SampledFrom([]*ci.Part{pass, pass, pass, failing(failure), failing(failure), failing(dials), failing(addsThrows), step(ci.Skipped)})
	anyRun := rapid.Custom(func(t *rapid.T) *ci.Run { return matrix(part.Draw(t, "a"), part.Draw(t, "b")) })
	some := func(name string, most int) runs { return rapid.SliceOfN(anyRun, 0, most).Draw(t, name) }
	return trial{
		here:   matrix(failing(failure), part.Draw(t, "here")),
		before: some("before", 8), after: some("after", 2), sameCode: some("same code", 2), pushes: some("pushes", 2), others: some("others", 3),
		patch: rapid.SampledFrom([]*patch.Patch{
			edits("lib/far.c", 1), edits("src/B.cs", 1), edits("src/dial.c", 3), edits(inTests.File, 41), edits("ci/fetch.sh", 1),
		}).Draw(t, "patch"),
	}
})

func TestAFailureThatNoOtherRunHasIsNeverCleared(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c, leg := anyTrial.Draw(t, "trial"), rapid.IntRange(0, 1).Draw(t, "leg")
		c.sameCode, c.pushes = nil, nil // in which a pass would show it to be flaky
		added := rapid.SampledFrom([]classify.Finding{classify.Test("A.C.Parses", "No date", ""), noSize}).Draw(t, "added")
		part := failing(added)
		part.Failures = append(part.Failures, c.here.Jobs[leg].Parts[0].Failures...)
		c.here.Jobs[leg] = job(c.here.Jobs[leg].Key, part)
		expect.Equal(t, isBlocked(c.judge()), true)
	})
}

// A fault outside blocks the change whatever its verdict, and so is left out.
func TestLosingEvidenceNeverClearsAChange(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c := anyTrial.Draw(t, "trial")
		if !isBlocked(c.judge()) || c.here.Jobs[0].Parts[0].Failures[0].Category == classify.InfrastructureError {
			return
		}
		withoutPatch := c
		withoutPatch.patch = patch.New([]patch.Diff{{Path: c.patch.Files[0].Path, Changes: 2}}, false)
		if !isBlocked(withoutPatch.judge()) {
			t.Error("without its hunks, it is cleared")
		}
		for name, list := range map[string]runs{"before": c.before, "after": c.after, "same code": c.sameCode, "pushes": c.pushes, "others": c.others} {
			for i, whole := range list {
				if list[i] = expired; !isBlocked(c.judge()) {
					t.Errorf("without run %d of %s, it is cleared: %+v", i, name, c.judge())
				}
				list[i] = whole
			}
		}
	})
}

func TestGroupPutsEachPartsMainFailureFirst(t *testing.T) {
	crash := classify.Finding{Category: classify.Crash, Signature: "1", Title: "crash"}
	outage := classify.Finding{Category: classify.InfrastructureError, Signature: "2", Title: "outage"}
	first, second := both(failing(outage), failing(adds, dials)), both(failing(crash), failing(noPort, dials))
	second.Prefix = "second / "
	causes := Distinguish(first, second)
	expect.Equal(t, lists.Map(causes, func(c *Distinct) string { return c.Failure.Title }), []string{noPort.Title, adds.Title, "crash", dials.Title, "outage"})
	expect.Equal(t, causes[3].Count, 2)
	expect.Equal(t, causes[3].Places, []Place{{}, {Name: "second / "}})
}

func TestAReportBelongsToAStepOnlyIfNoOtherFailed(t *testing.T) {
	isAmbiguous := func(steps ...*ci.Part) bool {
		reported := &ci.Part{Kind: ci.Reported, Key: "Test", Failures: ci.Failures(adds)}
		return Distinguish(onLinux(append(steps, reported)...))[0].Occurrences[0].At.Ambiguous
	}
	expect.Equal(t, isAmbiguous(step(ci.Failed), keyed("Race", step(ci.Passed))), false)
	expect.Equal(t, isAmbiguous(step(ci.Failed), keyed("Race", step(ci.Failed))), true)
}

func TestCourse(t *testing.T) {
	// The strips are newest first. r passed when it was run again.
	for strip, want := range map[string]Course{
		"":                {},
		"pp":              {},
		"f":               {0, 0, 1, true, false, false},
		"ff?fp":           {3, 0, 3, true, false, false},
		"pfpff":           {1, 1, 1, false, true, true},
		"fpfpf":           {0, 0, 1, true, true, true},
		"ffppffp":         {1, 0, 2, true, false, false},
		"ffpfp":           {1, 0, 2, true, false, false},
		"ffpfpf":          {1, 0, 2, true, true, true},
		"fppfffp":         {0, 0, 1, true, false, false},
		"ffpprp":          {1, 0, 2, true, true, true},
		"fffppppppppfp":   {2, 0, 3, true, false, false},
		"fffppppppppfpfp": {2, 0, 3, true, true, false},
		"fffpfpfpf":       {2, 0, 3, true, true, true},
	} {
		series := Series(lists.Map([]rune(strip), func(mark rune) Observation {
			return Observation{Outcome: map[rune]Outcome{'p': Passed, 'r': Passed, 'f': SameError, '?': Unread}[mark], Flaked: mark == 'r'}
		}))
		t.Run(strip, func(t *testing.T) { expect.Equal(t, series.Course(), want) })
	}
}

func TestStatus(t *testing.T) {
	gaps := []string{"A log has expired."}
	for name, c := range map[string]struct {
		run    ci.Run
		causes int
		want   ci.Result
	}{
		"passed":                    {ci.Run{Result: ci.Passed}, 0, ci.Passed},
		"passed, with a failure":    {ci.Run{Result: ci.Passed}, 1, ci.Failed},
		"passed, with a gap":        {ci.Run{Result: ci.Passed, Gaps: gaps}, 0, ci.Unread},
		"running":                   {ci.Run{Result: ci.Running, Gaps: gaps}, 0, ci.Running},
		"running, with a failure":   {ci.Run{Result: ci.Running}, 1, ci.Failed},
		"cancelled":                 {ci.Run{Result: ci.Cancelled}, 0, ci.Unread},
		"skipped":                   {ci.Run{Result: ci.Skipped}, 0, ci.Unread},
		"failed, and nothing shows": {ci.Run{Result: ci.Failed}, 0, ci.Unread},
		"nothing is known":          {ci.Run{}, 0, ci.Unread},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, Status(&c.run, c.causes), c.want) })
	}
}
