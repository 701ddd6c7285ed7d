package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
)

var weekAgo = time.Now().Add(-7 * 24 * time.Hour)

type services struct {
	azdo  *fake.AzDO
	helix *fake.Helix
	cache *cache.Store
}

func serve(t *testing.T, builds []fake.Build, jobs []fake.Job) services {
	s := services{azdo: fake.NewAzDO(builds...), helix: fake.NewHelix(jobs...)}
	t.Cleanup(s.azdo.Close)
	t.Cleanup(s.helix.Close)
	return s
}

func (s services) source() *Source {
	return &Source{
		AzDO:      expect.Must(azdo.New(&azdo.Options{BaseURL: s.azdo.URL, TestsURL: s.azdo.TestsURL, Cache: s.cache})),
		Helix:     expect.Must(helix.New(&helix.Options{BaseURL: s.helix.URL, Cache: s.cache})),
		UsesHelix: func(string) bool { return true },
	}
}

func (s services) requests() int { return len(s.azdo.Requests()) + len(s.helix.Requests()) }

// daily returns a build of each of the last ten days, oldest first. Seven are of the last week.
func daily() (builds []fake.Build) {
	for i := range 10 {
		queued := time.Now().Add(time.Duration(i-10)*24*time.Hour + 12*time.Hour)
		builds = append(builds, fake.Build{ID: 1 + i, Org: "acme", Project: "My Shop", Result: "succeeded", Queued: queued, Ended: queued.Add(time.Hour)})
	}
	return builds
}

const shopPipeline = "https://dev.azure.com/acme/My%20Shop/_build?definitionId=129"

func idsOf(survey *ci.Survey) []int64 {
	return lists.Map(survey.Runs, func(run *ci.Run) int64 { return run.ID })
}

func TestSurveyTakesAnyURLOfAPipeline(t *testing.T) {
	other := fake.Build{ID: 11, Org: "acme", Project: "My Shop", Pipeline: "nightly", Queued: time.Now()}
	s := serve(t, append(daily(), other), nil)
	const project = "https://dev.azure.com/acme/My%20Shop/"
	for _, target := range []string{
		shopPipeline, " <" + shopPipeline + "&_a=summary>\r\n", "dev.azure.com/Acme/My%20Shop/_build/latest?branchName=main&amp;DefinitionID=129",
		"https://acme.visualstudio.com/DefaultCollection/My%20Shop/_build/index?context=mine&definitionId=129",
		"https://acme@dev.azure.com/acme/" + fake.ProjectID + "/_build/definition?definitionId=129",
		project + "_apis/build/Definitions/129?revision=4", project + "_apis/pipelines/129/runs", project + "_apis/build/status/129",
		project + "_apps/hub/ms.vss-build-web.ci-designer-hub?pipelineId=129", project + "_build/results?buildId=1&view=logs",
	} {
		survey, err := s.source().Survey(t.Context(), target, weekAgo, 10)
		if err != nil {
			t.Fatal(target, err)
		}
		expect.Equal(t, idsOf(survey), []int64{10, 9, 8, 7, 6, 5, 4})
		expect.Equal(t, fmt.Sprint(survey.Target, " ", survey.Repo, " ", survey.IsCut), s.azdo.URL+"/acme/My%20Shop/_build?definitionId=129 acme/widget false")
	}
	source := s.source()
	source.AzDO = source.AzDO.In("acme", "My Shop")
	expect.Equal(t, idsOf(expect.Must(source.Survey(t.Context(), "acme/widget", weekAgo, 10))), []int64{11, 10, 9, 8, 7, 6, 5, 4})

	s.requests()
	for _, target := range []string{"", "900100", "widget", "acme/widget#42", "https://github.com/acme/widget", project + "_build", project + "_git/widget"} {
		if _, err := source.Survey(t.Context(), target, weekAgo, 10); !errors.Is(err, ci.ErrNotMine) {
			t.Errorf("%q: %v", target, err)
		}
	}
	expect.Equal(t, s.requests(), 0)
}

func TestSurveyGivesAVersionOnlyToWhatHasSettled(t *testing.T) {
	builds := daily()
	builds[9].Result, builds[8].Ended, builds[7].Result = "", time.Now(), "partiallySucceeded"
	s := serve(t, builds, nil)
	runs := expect.Must(s.source().Survey(t.Context(), shopPipeline, weekAgo, 10)).Runs
	expect.Equal(t, []string{runs[0].Version, runs[1].Version}, []string{"", ""})
	expect.Equal(t, []bool{runs[0].Unfinished, runs[2].Result == ci.Passed, runs[2].Ended.Equal(builds[7].Ended)}, []bool{true, true, true})

	builds[7].Ended = builds[7].Ended.Add(time.Hour)
	s = serve(t, builds, nil)
	later := expect.Must(s.source().Survey(t.Context(), shopPipeline, weekAgo, 10)).Runs
	expect.Equal(t, []bool{later[2].Version != runs[2].Version, later[3].Version == runs[3].Version}, []bool{true, true})
}

func TestSurveyReturnsTheNewestOfAListThatIsCut(t *testing.T) {
	s := serve(t, daily(), nil)
	longAgo := weekAgo.AddDate(0, -1, 0)
	survey := expect.Must(s.source().Survey(t.Context(), shopPipeline, longAgo, 1))
	expect.Equal(t, fmt.Sprint(len(survey.Runs), survey.IsCut, s.requests()), "7 true 1")
	survey = expect.Must(s.source().Survey(t.Context(), shopPipeline, longAgo, 2))
	expect.Equal(t, fmt.Sprint(len(survey.Runs), survey.IsCut, s.requests()), "10 false 2")

	// This server ignores minTime, and refuses a second page.
	s.azdo.Intercept("/builds", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("continuationToken") {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.Header().Set("x-ms-continuationtoken", "next")
		const build = `{"id":%d,"queueTime":%q,"definition":{"id":129}}`
		page := fmt.Sprintf(`{"value":[`+build+`,`+build+`]}`, 2, time.Now().Format(time.RFC3339), 1, weekAgo.Add(-time.Minute).Format(time.RFC3339))
		fake.Body("application/json", page)(w, r)
	})
	survey = expect.Must(s.source().Survey(t.Context(), shopPipeline, weekAgo, 10))
	expect.Equal(t, fmt.Sprint(idsOf(survey), survey.IsCut, s.requests()), "[2] false 1")
	survey = expect.Must(s.source().Survey(t.Context(), shopPipeline, longAgo, 10))
	expect.Equal(t, fmt.Sprint(idsOf(survey), survey.IsCut), "[2 1] true")
	expect.Has(t, strings.Join(survey.Gaps, " "), "older builds could not be listed")

	s.azdo.Intercept("/builds", fake.Status(http.StatusNotFound))
	_, err := s.source().Survey(t.Context(), shopPipeline, weekAgo, 10)
	expect.Error(t, err, azdo.ErrNotFound)
}

func TestKeepReadsOnce(t *testing.T) {
	s := serve(t, nil, nil)
	s.cache = expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer s.cache.Close()
	keep := func(ctx context.Context, id int64) int64 {
		return expect.Must(s.source().Keep(ctx, "build", func() (*ci.Record, error) { return &ci.Record{Run: &ci.Run{ID: id}}, nil })).Run.ID
	}
	expect.Equal(t, []int64{keep(t.Context(), 1), keep(t.Context(), 2)}, []int64{1, 1})
}
