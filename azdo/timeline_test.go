package azdo_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/property"
)

func tasks(timeline *azdo.Timeline) string {
	return each(slices.DeleteFunc(slices.Clone(timeline.Records), func(r azdo.Record) bool { return r.Type != "Task" }), func(r azdo.Record) string { return r.Name })
}

func mixedBuild() fake.Build {
	return fake.Build{ID: id, Legs: []fake.Leg{
		leg("linux", fake.Step{Name: "passed"}, fake.Step{Name: "warned", Warnings: []string{"An old SDK"}}, fake.Step{Name: "failed", Errors: []string{"No SDK"}}, fake.Step{Name: "skipped", Result: "skipped"}),
		leg("mac", fake.Step{Name: "canceled", Result: "canceled"}, fake.Step{Name: "abandoned", Result: "Abandoned"}),
		leg("windows", fake.Step{Name: "running", Result: "running"}, fake.Step{Name: "pending", Result: "pending"}),
	}}
}

func TestTimelineFilters(t *testing.T) {
	s := serve(t, mixedBuild())
	for filter, want := range map[string]string{
		"": "failed, canceled, abandoned", "ALL": "passed, warned, failed, skipped, canceled, abandoned, running, pending",
		"issues": "warned, failed", "running": "running", "in-progress": "running", "notStarted": "pending", "incomplete": "running, pending",
	} {
		timeline := expect.Must(s.Timeline(t.Context(), build, &azdo.TimelineOptions{Filter: filter}))
		expect.Equal(t, tasks(timeline), want)
		expect.Equal(t, each(timeline.Records[:3], func(r azdo.Record) string { return r.Type }), "Stage, Phase, Job")
	}
	_, err := s.Timeline(t.Context(), build, &azdo.TimelineOptions{Filter: "red"})
	expect.Error(t, err, azdo.ErrInvalidInput, "failed, all")
}

func TestNoFailureIsCutOffABigTimeline(t *testing.T) {
	b := failedBuild()
	for i := range 600 {
		b.Legs = append(b.Legs, leg(fmt.Sprint("leg ", i), fake.Step{Name: "Build", Result: []string{"succeeded", "failed"}[i/300]}))
	}
	s := serve(t, b)
	for filter, truncated := range map[string]bool{"failed": false, "all": true} {
		timeline := expect.Must(s.Timeline(t.Context(), build, &azdo.TimelineOptions{Filter: filter}))
		failed := slices.DeleteFunc(timeline.Records, func(r azdo.Record) bool { return r.Type != "Task" || !r.Failed() })
		expect.Equal(t, []int{len(failed), timeline.TotalRecords}, []int{300, 1801})
		expect.Equal(t, timeline.Truncated, truncated)
	}
}

func TestEmptyTimelineIsExplained(t *testing.T) {
	for says, b := range map[string]fake.Build{
		"Unexpected value 'stepz'":   {Result: "failed", Invalid: "ci.yml (Line: 3): Unexpected value 'stepz'"},
		"canceled before it started": {Result: "canceled"},
		"not started yet":            {},
	} {
		b.ID = id
		s := serve(t, b)
		expect.Has(t, expect.JSON(expect.Must(s.Timeline(t.Context(), build, nil))), says, `"records":[]`)
		expect.Has(t, expect.Must(s.SearchLogs(t.Context(), build, nil)).Note, says)
	}
}

func TestAnyParentsGiveATreeWithEveryRecord(t *testing.T) {
	s := serve(t, failedBuild())
	client := expect.Must(azdo.New(&azdo.Options{BaseURL: s.URL}))
	property.Check(t, func(t *rapid.T) {
		parents, n := rapid.SliceOf(rapid.IntRange(0, 12)).Draw(t, "parents"), 0
		defer s.Intercept("/timeline", fake.Body("application/json", `{"records":[`+each(parents, func(parent int) string {
			n++
			return fmt.Sprintf(`{"id":"%d","parentId":"%d","type":"Task"}`, n, parent)
		})+`]}`))()
		seen := map[string]bool{"": true}
		for _, r := range expect.Must(client.Timeline(t.Context(), build, &azdo.TimelineOptions{Filter: "all"})).Records {
			if seen[r.ID] || !seen[r.ParentID] {
				t.Fatalf("%s repeats, or comes before its parent", r.ID)
			}
			seen[r.ID] = true
		}
		expect.Equal(t, len(seen)-1, len(parents))
	})
}

func TestSearchTimeline(t *testing.T) {
	s := serve(t, mixedBuild())
	search := func(pattern string, opts azdo.SearchTimelineOptions) string {
		return expect.JSON(expect.Must(s.SearchTimeline(t.Context(), build, pattern, &opts)))
	}
	expect.Has(t, search("sdk", azdo.SearchTimelineOptions{}), `"matchCount":1`, `"duration":"42m 0s","logId":103,"matchedIssues":["No SDK"],"parentName":"linux"`)
	expect.Has(t, search("sdk", azdo.SearchTimelineOptions{Filter: "all", MaxMatches: 1}), `"name":"failed"`, `"truncated":true`)
	expect.Has(t, search("MAC", azdo.SearchTimelineOptions{RecordType: "job"}), `"matchCount":1`, `"type":"Job"`)
	expect.Has(t, search("warned", azdo.SearchTimelineOptions{}), `"matches":[]`, "The filter hid 1 match")
}
