package verdict

import (
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/property"
)

type runs = []*ci.Run

// trial is a run with one cause, and the evidence about it.
type trial struct {
	here               *ci.Run
	onBranch, onCommit runs // newest first
	change             ci.Change
}

func (c trial) judge() Verdict {
	c.here.ID = 100
	cause := Distinguish(c.here)[0]
	evidence := Evidence{
		Change: c.change, Histories: cause.Histories(),
		Issues:    map[string]ci.Issue{"a#1": {}, "a#2": {Doubt: "Its rule is very broad"}},
		Manifests: []Manifest{{Error: regexp.MustCompile(`\bE404\b`), File: regexp.MustCompile(`^package\.json$`)}},
	}
	for _, h := range evidence.Histories {
		observe := func(others runs, locations ...ci.Location) Series {
			return lists.Map(others, func(other *ci.Run) Observation {
				return Merge(other, lists.Map(locations, func(at ci.Location) Observation { return new(Observer).Observe(other, h.Failure, at) })...)
			})
		}
		h.Branch, h.OnBranch = "main", observe(c.onBranch, h.Locations...)
		h.OnCommit = lists.Map(h.Locations, func(at ci.Location) Series { return observe(c.onCommit, at) })
	}
	return Judge(cause, evidence)
}

func edits(path string) ci.Change { return ci.Change{Files: []ci.File{{Path: path}}} }

func matching(f classify.Finding, matches ...classify.KnownMatch) *ci.Run {
	f.Known = matches
	return onLinux(failing(f))
}

func both(linux, windows *ci.Part) *ci.Run { return run(job("linux", linux), job("windows", windows)) }

func item(key string, findings ...classify.Finding) *ci.Part {
	part := keyed(key, failing(findings...))
	part.Kind = ci.WorkItem
	return part
}

func TestJudge(t *testing.T) {
	pass := step(ci.Passed)
	green, red, broken := both(pass, pass), onLinux(failing(adds)), onLinux(failing(noPort))
	everywhere, expired := both(failing(adds), failing(adds)), &ci.Run{Gaps: []string{"It has expired."}}
	trusted := classify.KnownMatch{ID: "a#1"}
	outage := classify.Finding{Category: classify.InfrastructureError, Signature: "1", Evidence: []string{"E404 from the registry"}}
	hang := classify.Finding{Category: classify.Timeout, Signature: "2", Evidence: []string{"Timed out"}}
	retried, unsigned := onLinux(failing(adds)), onLinux(failing(adds))
	retried.Jobs[0].Parts[0].Failures[0].RetryPasses = 1
	unsigned.ReportsUnread = true
	declared := run(job("linux", step(ci.Failed)))
	declared.Jobs[0].Parts[0].Failures = []ci.Failure{ci.Declare(classify.Unknown, "It failed", "Look.", "exit 1")}

	for name, c := range map[string]struct {
		trial
		want    Attribution
		because string
	}{
		"no evidence":                   {trial{here: red}, Unexplained, "no run on main"},
		"in a changed file":             {trial{here: broken, change: edits("src/dial.c")}, ThisChange, "src/dial.c, which"},
		"in a file of that name":        {trial{here: broken, change: edits("dial.c")}, Unexplained, "no run"},
		"in a changed file, and old":    {trial{here: broken, change: edits("src/dial.c"), onBranch: runs{broken}}, Preexisting, "1 of the 1"},
		"in a changed file, and known":  {trial{here: matching(noPort, trusted), change: edits("src/dial.c")}, ThisChange, "edits"},
		"known":                         {trial{here: matching(adds, trusted)}, Known, "a#1"},
		"known, and old":                {trial{here: matching(adds, trusted), onBranch: runs{red}}, Known, "a#1. The same error"},
		"known after a doubtful match":  {trial{here: matching(adds, classify.KnownMatch{ID: "a#2"}, trusted)}, Known, "a#1"},
		"known to a broad rule":         {trial{here: matching(adds, classify.KnownMatch{ID: "a#2"})}, Unexplained, "no run"},
		"known elsewhere in its log":    {trial{here: matching(adds, classify.KnownMatch{ID: "a#1", Elsewhere: true})}, Unexplained, "no run"},
		"known, with the files unread":  {trial{here: matching(noPort, trusted), change: ci.Change{FilesUnread: true}}, Unexplained, "no run"},
		"comes and goes on the branch":  {trial{here: red, onBranch: runs{green, red, green, red}}, Preexisting, "2 of the 4 main runs that ran this test."},
		"has stopped on the branch":     {trial{here: red, onBranch: runs{green, red, red}}, Preexisting, "The latest passed."},
		"another error on the branch":   {trial{here: red, onBranch: runs{onLinux(failing(addsThrows))}}, Unexplained, "another error"},
		"a build error that was fixed":  {trial{here: broken, onBranch: runs{green, broken}}, Unexplained, "may have fixed"},
		"a build error, maybe fixed":    {trial{here: broken, onBranch: runs{expired, broken}}, Unexplained, "may have fixed"},
		"a test that was fixed":         {trial{here: everywhere, onBranch: runs{green, green, green, everywhere}}, Unexplained, "may have fixed"},
		"the branch has expired":        {trial{here: red, onBranch: runs{expired}}, Unexplained, "no result"},
		"passed on the commit":          {trial{here: red, onCommit: runs{red, green}}, Flaky, "in run 7"},
		"passed there in one job":       {trial{here: everywhere, onCommit: runs{red}, onBranch: runs{green}}, ThisChange, "every job"},
		"passed there in the other job": {trial{here: everywhere, onCommit: runs{both(failing(adds), pass)}, onBranch: runs{green}}, Unexplained, "No failure"},
		"passed, if results agree":      {trial{here: unsigned, onCommit: runs{green}}, Unexplained, "no run"},
		"passed on a retry":             {trial{here: retried}, Flaky, "a rerun of the test"},
		"fails in every job":            {trial{here: everywhere, onBranch: runs{green}}, ThisChange, "passed in 1 main run"},
		"fails in its only job":         {trial{here: red, onBranch: runs{green}}, Unexplained, "No failure"},
		"fails in every job, no branch": {trial{here: everywhere}, Unexplained, "no run"},
		"passes in a third job":         {trial{here: run(append(slices.Clone(everywhere.Jobs), job("mac", pass))...), onBranch: runs{green}}, Unexplained, "No failure"},
		"a third job is unread":         {trial{here: run(append(slices.Clone(everywhere.Jobs), &ci.Job{Key: "mac"})...), onBranch: runs{green}}, Unexplained, "No failure"},
		"an outage":                     {trial{here: onLinux(failing(outage))}, Infrastructure, "in 1 place"},
		"an outage of its own making":   {trial{here: onLinux(failing(outage)), change: edits("web/package.json")}, Unexplained, "packages"},
		"a step's time limit":           {trial{here: onLinux(failing(hang)), onBranch: runs{onLinux(failing(hang))}}, Unexplained, "same hang"},
		"an item's time limit":          {trial{here: onLinux(item("A", hang)), onBranch: runs{onLinux(item("A", hang))}}, Preexisting, "work item"},
		"one more item's time limit":    {trial{here: onLinux(item("A", hang), item("B", hang)), onBranch: runs{onLinux(item("A", hang))}}, Unexplained, "not in all"},
		"a title of hlx's own":          {trial{here: declared, onBranch: runs{declared}}, Unexplained, NotCompared},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.judge()
			expect.Equal(t, v.Attribution, c.want)
			expect.Has(t, v.Because, c.because)
		})
	}
}

func TestRunsThatShowNothingClearNothing(t *testing.T) {
	blank := rapid.SampledFrom(runs{
		run(), {Gaps: []string{"It has expired."}}, onLinux(step(ci.Skipped)), onLinux(step(ci.Cancelled)),
		onLinux(ci.NewStep("Test", ci.Failed)), onLinux(keyed("Lint", step(ci.Passed))), run(job("mac", failing(adds, noPort))),
	})
	property.Check(t, func(t *rapid.T) {
		c := trial{here: onLinux(failing(rapid.SampledFrom([]classify.Finding{adds, noPort}).Draw(t, "failure")))}
		c.onBranch = rapid.SliceOfN(blank, 0, 10).Draw(t, "on the branch")
		c.onCommit = rapid.SliceOfN(blank, 0, 3).Draw(t, "on the commit")
		expect.Equal(t, c.judge().Attribution, Unexplained)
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

func TestStreaks(t *testing.T) {
	for strip, want := range map[string][]int{"": nil, "pp": nil, "f": {0}, "ff?fp": {3}, "pfpff": {1, 4}} {
		series := Series(lists.Map([]rune(strip), func(mark rune) Observation {
			return Observation{Outcome: map[rune]Outcome{'p': Passed, 'f': SameError, '?': Unread}[mark]}
		}))
		starts, ongoing := series.Streaks(Outcome.Failed)
		expect.Equal(t, starts, want)
		expect.Equal(t, ongoing, strip != "" && strip[0] == 'f')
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
