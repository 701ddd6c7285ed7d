package azdo_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestStepFailuresKeepsHelixsFailuresApartFromItsOwn(t *testing.T) {
	const job = "11111111-2222-4333-8444-555555555555"
	const console = "https://helix.dot.net/api/2019-06-17/jobs/" + job + "/workitems/B/console"
	s := serve(t, fake.Build{ID: id, Result: "failed", Legs: []fake.Leg{{Name: "linux", Steps: []fake.Step{{
		Name:   "Send",
		Output: "src/Dial.cs(7,3): error CS0103: The name 'port' does not exist\nFailure log: " + console + "?sig=a-secret-signature\n",
		Errors: []string{"error : Work item A in job " + job + " has failed.", "Bash exited with code '1'."},
	}}}}})
	snapshot := expect.Must(s.Snapshot(t.Context(), build))
	records := expect.Must(snapshot.Records(t.Context()))
	step := records[len(records)-1]
	s.Requests()

	quick := expect.Must(snapshot.StepFailures(t.Context(), step, &azdo.StepFailuresOptions{IssuesOnly: true}))
	expect.Equal(t, len(s.Requests()), 0)
	expect.Lacks(t, expect.JSON(quick.Findings), "CS0103", "Work item")
	expect.Equal(t, quick.Mentions, []azdo.HelixMention{{Job: job, WorkItem: "A", Failed: true, Line: "Work item A in job " + job + " has failed."}})

	whole := expect.Must(snapshot.StepFailures(t.Context(), step, nil))
	expect.Equal(t, len(whole.Findings), 1)
	expect.Has(t, whole.Findings[0].Title, "CS0103")
	expect.Equal(t, whole.Mentions[1].ConsoleURL, console)
	expect.Lacks(t, expect.JSON(whole), "a-secret-signature")
	expect.Equal(t, expect.JSON(expect.Must(snapshot.StepFailures(t.Context(), step, nil))), expect.JSON(whole))

	refusing := expect.Must(s.connect(azdo.Options{DisableFileSearch: true}).Snapshot(t.Context(), build))
	_, err := refusing.StepFailures(t.Context(), step, nil)
	expect.Error(t, err, azdo.ErrSearchDisabled)
}

func TestTheAgentsPreambleIsNoEvidence(t *testing.T) {
	const preamble = "Generating script.\nScript contents:\n./check.sh\n========= Starting Command Output =========\n"
	for output, want := range map[string]string{"": "", "two links are dead\n": "two links are dead", "./check.sh\n": "./check.sh"} {
		step := fake.Step{Name: "Check", Output: preamble + output, Errors: []string{"Bash exited with code '1'."}}
		s := serve(t, fake.Build{ID: id, Result: "failed", Legs: []fake.Leg{{Name: "linux", Steps: []fake.Step{step}}}})
		snapshot := expect.Must(s.Snapshot(t.Context(), build))
		records := expect.Must(snapshot.Records(t.Context()))
		failures := expect.Must(snapshot.StepFailures(t.Context(), records[len(records)-1], nil))
		expect.Equal(t, strings.Join(slices.Compact(failures.Findings[0].Evidence), "\n"), want)
		expect.Has(t, expect.JSON(failures.Excerpt), "./check.sh")
	}
}
