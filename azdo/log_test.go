package azdo_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/property"
)

var (
	firstLog  = fake.LogID(0, 0)
	wholeLog  = &azdo.LogOptions{TailLines: -1}
	logQuirks = []fake.Quirks{{}, {CountFromZero: true}, {LogsAsJSON: true}, {CountFromZero: true, LogsAsJSON: true}}
)

func unstamped(log *azdo.Log) string {
	return strings.ReplaceAll(log.Text, "2026-03-04T10:00:00.1234567Z ", "")
}

func TestOnlyTheEndOfALongLogIsFetched(t *testing.T) {
	for _, quirks := range logQuirks {
		s := serve(t, failedBuild(leg("linux", fake.Step{Name: "Build", Output: numbered(3000)})))
		s.Behave(quirks)
		log := expect.Must(s.Log(t.Context(), build, firstLog, &azdo.LogOptions{TailLines: 3}))
		expect.Equal(t, unstamped(log), "line 2999\nline 3000\n##[section]Finishing: Build\n")
		expect.Has(t, log.Note, "last 3 of 3002")
		expect.Has(t, strings.Join(s.asked("/logs/"), " "), "startLine=2998")

		expect.Equal(t, expect.Must(s.Log(t.Context(), build, firstLog, &azdo.LogOptions{TailLines: 3})), log)
		expect.Equal(t, s.asked(""), nil)
	}
}

func TestGrowingLogIsFetchedByItsNewLines(t *testing.T) {
	for _, quirks := range logQuirks {
		s := serve(t)
		s.Behave(quirks)
		for _, moment := range []struct {
			after time.Duration
			lines int
			ended bool
			shown int
			asks  string
		}{
			{0, 10, false, 10, "logs/101?api"},
			{10 * time.Second, 12, false, 10, ""},
			{10 * time.Second, 20, false, 20, "startLine=9&"},
			{20 * time.Second, 20, false, 20, "startLine=19&"},
			{20 * time.Second, 25, true, 25, "startLine=19&"},
			{time.Hour, 25, true, 25, ""},
		} {
			b, want := failedBuild(leg("linux", fake.Step{Name: "Build", Output: numbered(moment.lines)})), "##[section]Starting: Build\n"+numbered(moment.shown)
			if moment.ended {
				want += "##[section]Finishing: Build\n"
			} else {
				b.Result, b.Legs[0].Steps[0].Result = "", "running"
			}
			s.Put(b)
			s.wait(moment.after)
			expect.Equal(t, unstamped(expect.Must(s.Log(t.Context(), build, firstLog, wholeLog))), want)
			if asked := s.asked("/logs/"); len(asked) != min(len(moment.asks), 1) || !strings.Contains(strings.Join(asked, ""), moment.asks) {
				t.Errorf("%+v, %+v: asked for %q", quirks, moment, asked)
			}
		}
	}
}

// Lines repeat, a page may end in mid-line, and the service may count from 0, from 1 or not at all.
func TestGrowingLogIsRightHoweverItGrows(t *testing.T) {
	s := serve(t, fake.Build{ID: id})
	log := 0
	property.Check(t, func(t *rapid.T) {
		log++
		base, text := rapid.SampledFrom([]int{0, 1, 1 << 20}).Draw(t, "first line's number"), ""
		for _, more := range rapid.SliceOfN(rapid.StringMatching(`(a\n|a\n|b\n|\n|c){1,8}`), 1, 5).Draw(t, "pages") {
			text += more
			lines := strings.SplitAfter(text, "\n")
			undo := s.Intercept(fmt.Sprint("/logs/", log), func(w http.ResponseWriter, r *http.Request) {
				var start int
				fmt.Sscan(r.URL.Query().Get("startLine"), &start)
				w.Header().Set("Content-Type", "text/plain")
				fmt.Fprint(w, strings.Join(lines[min(max(start-base, 0), len(lines)):], ""))
			})
			s.wait(16 * time.Second)
			got := expect.Must(s.Log(t.Context(), build, log, wholeLog)).Text
			undo()
			expect.Equal(t, got, strings.TrimSuffix(text, "\n")+"\n")
		}
	})
}

func TestLogIsNamedByAnyURL(t *testing.T) {
	s := serve(t, failedBuild(leg("linux", fake.Step{Name: "Build"}, fake.Step{Name: "Test", Result: "skipped"})))
	const page = "https://dev.azure.com/dnceng-public/public/_build/results?buildId=900100&view=logs&j="
	for address, want := range map[string]int{
		"https://dev.azure.com/dnceng-public/public/_apis/build/builds/900100/logs/101": firstLog,
		page + fake.LegID(0, 1) + "&t=" + fake.StepID(0, 0):                             firstLog,
		page + fake.LegID(0, 1): fake.LogID(0, -1),
	} {
		expect.Equal(t, expect.Must(s.Log(t.Context(), address, 0, nil)).LogID, want)
	}
	_, err := s.Log(t.Context(), page+"x&t="+fake.StepID(0, 1), 0, nil)
	expect.Error(t, err, azdo.ErrNotFound, "Test has no log: it is skipped")
	_, err = s.Log(t.Context(), build, 0, nil)
	expect.Error(t, err, azdo.ErrInvalidInput, "timeline")
}

func TestSearchCountsLinesAsThePageDoes(t *testing.T) {
	secret := "ghp_" + strings.Repeat("A1b2", 9)
	s := serve(t, failedBuild(leg("linux", fake.Step{Name: "Build\x1b[2J", Output: "10%\r20%\r30%\n\x1b[31mERROR\x1b[0m with " + secret + "\n", Errors: []string{secret}})))
	found := expect.Must(s.SearchLog(t.Context(), build, firstLog, &azdo.SearchOptions{Pattern: "error with"}))
	expect.Equal(t, []int{found.Matches[0].LineNumber, found.TotalLines}, []int{3, 5})
	for _, result := range []string{expect.JSON(found), expect.JSON(expect.Must(s.Log(t.Context(), build, firstLog, nil))), expect.JSON(expect.Must(s.Timeline(t.Context(), build, nil)))} {
		expect.Lacks(t, result, secret, `\u001b`)
	}
}

func TestSearchLogsTakesLikelyFailuresFirstAndStops(t *testing.T) {
	output := func(lines int) string { return "needle\n" + numbered(lines) }
	s := serve(t, failedBuild(
		leg("linux", fake.Step{Name: "long", Output: output(50)}, fake.Step{Name: "short", Output: output(9)}, fake.Step{Name: "tiny", Output: output(0)},
			fake.Step{Name: "warned", Output: output(5), Warnings: []string{"old"}}, fake.Step{Name: "failed", Output: output(0), Result: "failed"}),
		fake.Leg{Name: "lost", Result: "failed", Steps: []fake.Step{{Name: "gone", Output: output(5), NoLog: true}}, Errors: []string{"needle"}},
	))
	search := func(opts azdo.SearchLogsOptions) (*azdo.StepMatches, string) {
		opts.Pattern = "needle"
		found := expect.Must(s.SearchLogs(t.Context(), build, &opts))
		return found, each(found.Steps, func(step azdo.Step) string { return step.StepName })
	}
	found, order := search(azdo.SearchLogsOptions{SearchOptions: azdo.SearchOptions{MaxMatches: 1}})
	expect.Equal(t, []int{len(s.asked("/logs/")), found.LogsSearched, found.LogsSkipped}, []int{1, 1, 7})
	expect.Equal(t, []bool{found.StoppedEarly, order == "failed"}, []bool{true, true})

	found, order = search(azdo.SearchLogsOptions{})
	expect.Equal(t, order, "failed, lost, warned, long, short")
	expect.Has(t, expect.JSON(found), `"stoppedEarly":false`, "(gone) could not be read")

	found, _ = search(azdo.SearchLogsOptions{MaxLogs: 2})
	expect.Has(t, expect.JSON(found), `"stoppedEarly":true`, "raise maxLogsToSearch")
	_, order = search(azdo.SearchLogsOptions{MinLogLines: new(20)})
	expect.Equal(t, order, "long")
}

func TestDisableFileSearch(t *testing.T) {
	s := serve(t, failedBuild(leg("linux", fake.Step{Name: "Build"})))
	client := s.connect(azdo.Options{DisableFileSearch: true})
	_, err := client.SearchLog(t.Context(), build, firstLog, nil)
	expect.Error(t, err, azdo.ErrSearchDisabled)
	_, err = client.SearchLogs(t.Context(), build, nil)
	expect.Error(t, err, azdo.ErrSearchDisabled)
	expect.Equal(t, s.asked(""), nil)
	expect.Equal(t, expect.Must(client.Log(t.Context(), build, firstLog, nil)).TotalLines, 2)
}
