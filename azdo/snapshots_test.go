package azdo_test

import (
	"fmt"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestSnapshotsComeAPageAtATime(t *testing.T) {
	var builds []fake.Build
	for i := range 16 {
		builds = append(builds, fake.Build{ID: 1 + i, Result: "succeeded", Legs: []fake.Leg{{Name: "linux"}}})
	}
	s := serve(t, builds...)
	for most, want := range map[int][]string{0: {"7 true", "3 true"}, 7: {"7 true"}, 16: {"7 true", "7 true", "2 false"}, 99: {"7 true", "7 true", "2 false"}} {
		var pages []string
		for page, err := range s.Snapshots(t.Context(), &azdo.BuildsOptions{MaxResults: most}) {
			pages = append(pages, fmt.Sprint(len(expect.Must(page, err).Results), page.Truncated))
		}
		expect.Equal(t, pages, want)
		expect.Equal(t, len(s.Requests()), len(want))
	}
	for page, err := range s.Snapshots(t.Context(), &azdo.BuildsOptions{MaxResults: 50}) {
		newest := expect.Must(page, err).Results[0]
		expect.Equal(t, fmt.Sprint(newest.Build.ID, len(expect.Must(newest.Records(t.Context())))), "16 3")
		break
	}
	expect.Equal(t, len(s.Requests()), 2)

	var errs []error
	for _, err := range s.Snapshots(t.Context(), &azdo.BuildsOptions{MinTime: "yesterday"}) {
		errs = append(errs, err)
	}
	expect.Equal(t, len(errs), 1)
	expect.Error(t, errs[0], azdo.ErrInvalidInput, "2026-03-04")
}
