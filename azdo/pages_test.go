package azdo_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// fullPage lists 1,000 runs or results, from an id.
func fullPage(w http.ResponseWriter, first int) {
	entries := make([]string, 1000)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"id":%d,"outcome":"Failed","totalTests":1,"passedTests":1}`, first+i+1)
	}
	fmt.Fprintf(w, `{"count":1000,"value":[%s]}`, strings.Join(entries, ","))
}

func TestEndlessListOfRunsIsCutAndSaysSo(t *testing.T) {
	for requests, answer := range map[int]http.HandlerFunc{
		2: func(w http.ResponseWriter, _ *http.Request) { fullPage(w, 0) },
		11: func(w http.ResponseWriter, r *http.Request) {
			fullPage(w, expect.Must(strconv.Atoi(r.FormValue("$skip"))))
		},
	} {
		s := serve(t, failedBuild())
		s.Intercept("/test/runs", answer)
		runs := expect.Must(s.TestRuns(t.Context(), build, &azdo.ListOptions{MaxResults: 20_000}))
		expect.Equal(t, len(s.asked("/test/runs")), requests)
		expect.Has(t, fmt.Sprint(runs.Truncated, runs.Note), "true", "may be missing")
		failed := expect.Must(expect.Must(s.Snapshot(t.Context(), build)).FailedTests(t.Context()))
		expect.Has(t, expect.JSON(failed.Gaps), "does not end")
	}
}

func TestRepeatedPageIsNotListedTwice(t *testing.T) {
	s := serve(t, testedBuild())
	s.Intercept("/runs/2/results", func(w http.ResponseWriter, _ *http.Request) { fullPage(w, 0) })
	results := expect.Must(s.TestResults(t.Context(), build, 2, &azdo.TestResultsOptions{MaxResults: 5000}))
	expect.Equal(t, fmt.Sprint(len(results.Results), results.Truncated), "1000 true")

	// The tokens go round in a circle.
	s.Intercept("/builds", func(w http.ResponseWriter, r *http.Request) {
		token := r.FormValue("continuationToken")
		w.Header().Set("x-ms-continuationtoken", map[string]string{"": "1", "1": "2", "2": "1"}[token])
		fmt.Fprintf(w, `{"count":1,"value":[{"id":1%s}]}`, token)
	})
	builds := expect.Must(s.Builds(t.Context(), nil))
	expect.Equal(t, fmt.Sprint(len(builds.Results), builds.Truncated), "3 true")
}

func TestEmptyPagesForEver(t *testing.T) {
	s := serve(t, testedBuild())
	s.Behave(fake.Quirks{RunsNeedToken: true})
	s.Intercept("/resultsbybuild", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("x-ms-continuationtoken", r.FormValue("continuationToken")+"x")
		fmt.Fprint(w, `{"count":0,"value":[]}`)
	})
	_, err := expect.Must(s.Snapshot(t.Context(), build)).FailedTests(t.Context())
	expect.Error(t, err, azdo.ErrUnauthorized)
	expect.Equal(t, len(s.asked("/resultsbybuild")), 200)
}
