package diagnose

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/internal/triage"
)

// drawnWeek has a break in its last quarter and a flake. Every third run is the branch's, and one was not read.
func drawnWeek(runs int) *Triage {
	start := time.Date(2026, 3, 2, 6, 0, 0, 0, time.UTC)
	grid := &triage.Grid{Marks: map[string][]triage.Mark{}}
	t := &Triage{Target: "acme/widget", Branch: "main", Since: start, Summary: "2 causes.", Runs: runs, grid: grid}
	for i := range runs {
		run := &ci.Run{Name: fmt.Sprint("run ", i), URL: fmt.Sprint("http://127.0.0.1:9/runs/", i), Result: ci.Passed}
		run.Created = start.Add(160 * time.Hour / time.Duration(runs) * time.Duration(i))
		column, broken, flaky := triage.Column{Run: run}, triage.Passed, triage.Passed
		if i%3 > 0 {
			column.Change = fmt.Sprint("#", i/4)
		}
		switch {
		case i >= runs*3/4:
			broken, run.Result = triage.Failed, ci.Failed
			t.FailedRuns++
		case i%7 == 3:
			flaky = triage.Retried
		case i == 1:
			broken, flaky, run.Result = triage.Unread, triage.Unread, ci.Failed
			t.FailedRuns++
		}
		grid.Runs = append(grid.Runs, column)
		grid.Marks["a1"], grid.Marks["b2"] = append(grid.Marks["a1"], broken), append(grid.Marks["b2"], flaky)
	}
	t.Causes = []TriageCause{
		{Title: "TestEvict", Category: classify.TestFailure, Signature: "a1", State: StateBroken, Rate: 0.25, Next: "Run `hlx diagnose`."},
		{Title: "TestDial", Category: classify.TestFailure, Signature: "b2", State: StateFlaky, Rate: 0.001},
	}
	return t
}

func found(pattern, text string) (all []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, m[1])
	}
	return all
}

func TestThePageDrawsEachRunInItsLane(t *testing.T) {
	page := drawnWeek(8).HTML()
	var lanes []string
	for _, lane := range found(`<div class="lane.*?</span>(.*)</div>`, page) {
		lanes = append(lanes, strings.Join(found(`class="(\w+)`, lane), " "))
	}
	expect.Equal(t, lanes, []string{
		"passed none none passed none none failed none", "none unread passed none passed passed none failed",
		"passed none none retried none none passed none", "none unread passed none passed passed none passed",
	})
	expect.Has(t, page, `href="http://127.0.0.1:9/runs/7" title="Failed: #1 run 7, Sun 8 Mar 02:00"`, `href="http://127.0.0.1:9/runs/3" title="Passed on a retry`)
	expect.Has(t, page, "25% of those", "under 1% of those", "Run <code>hlx diagnose</code>.", "<b>1</b> broken now", "<b>2</b> unfixed")
	expect.Equal(t, found(`</div><b>(\d+)</b>`, page), []string{"0", "1", "0", "0", "0", "1", "1"})
}

func TestThePageStaysSmallHoweverManyRuns(t *testing.T) {
	for _, runs := range []int{1000, 10_000} {
		page := drawnWeek(runs).HTML()
		expect.Has(t, page, fmt.Sprintf(`class="failed q4" href="http://127.0.0.1:9/runs/%d"`, runs-1), `class="retried q1"`, `class="unread`)
		if len(page) > 50_000 {
			t.Errorf("%d runs take %d bytes", runs, len(page))
		}
	}
}

func TestAPageWithoutRunsHasNoCharts(t *testing.T) {
	var decoded Triage
	expect.Equal(t, json.Unmarshal([]byte(expect.JSON(drawnWeek(8))), &decoded), nil)
	expect.Has(t, decoded.HTML(), "<h3>TestEvict</h3>")
	for _, page := range []string{decoded.HTML(), drawnWeek(0).HTML(), new(Triage).HTML()} {
		expect.Lacks(t, page, "<table", "Failures by day")
	}
}

// domOf returns a page's document as Chromium builds it.
func domOf(t *testing.T, page string) string {
	needs.Program(t, "chromium")
	file := filepath.Join(t.TempDir(), "page.html")
	expect.Equal(t, os.WriteFile(file, []byte(page), 0o600), nil)
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), needs.Program(t, "bash"), "../.ci/chromium", file, "--dump-dom")
	command.Stderr = &stderr
	dom, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return string(dom)
}

func TestMarkupStaysTextInChromium(t *testing.T) {
	const test = `Test<img src=x onerror="document.title='ran'">/"><script>document.title='ran'</script>`
	const commit, branch = `</bdi></li><iframe src="x"></iframe> &amp; more`, `</title><marquee>main`
	week := drawnWeek(30)
	week.Target, week.Branch, week.Summary = branch, branch, test
	week.Gaps, week.Notes = []string{test}, []string{test}
	week.UnmatchedIssues = []Issue{{ID: "acme/widget#1", Title: commit, URL: "mailto:a@example.invalid"}}
	week.grid.Runs[29].Change, week.grid.Runs[28].URL = test, "javascript:document.title='ran'"
	cause := &week.Causes[0]
	cause.Title, cause.Tests, cause.File, cause.Example = test, []string{test, commit}, test, "//127.0.0.1:9/x"
	cause.Evidence = []string{"</pre>" + test, "\x1b[31mPassword=hunter2hunter2"}
	cause.Suspects = []Suspect{{Commit: "9f2c", Title: commit, Author: test, URL: "data:text/html,x", Touches: test}}
	cause.KnownIssues = []KnownIssue{{ID: "acme/widget#2", Title: test, URL: "http://me:hunter2@127.0.0.1:9/2", Doubt: test}}

	dom := domOf(t, week.HTML())
	texts := func(pattern string) []string {
		all := found(pattern, dom)
		for i := range all {
			all[i] = html.UnescapeString(all[i])
		}
		return all
	}
	expect.Equal(t, texts(`<title>([^<]*)</title>`), []string{"Triage of " + branch})
	expect.Equal(t, texts(`<h3>([^<]*)</h3>`), []string{test, "TestDial"})
	expect.Equal(t, texts(`9f2c</code> <bdi>([^<]*)</bdi>`), []string{commit})
	expect.Equal(t, texts(`<div class="lane branch"><span>([^<]*)</span>`), []string{branch, branch})
	expect.Lacks(t, dom, "hunter2", "\x1b", "url(", "@import")

	tags := regexp.MustCompile(`="[^"]*"`).ReplaceAllString(dom, "=")
	const ours = "a article b bdi body br code dd div dl dt footer h1 h2 h3 head header html i li main meta ol p pre section span style table tbody td th thead title tr ul"
	expect.Equal(t, slices.Compact(slices.Sorted(slices.Values(found(`<(\w+)`, tags)))), strings.Fields(ours))
	for _, tag := range found(`<\w+( [^>]*)>`, tags) {
		expect.Lacks(t, tag, " on", " src")
	}
	for _, link := range texts(` href="([^"]*)"`) {
		isOnPage := strings.HasPrefix(link, "#") && strings.Contains(dom, `id="`+link[1:]+`"`)
		if !isOnPage && !strings.HasPrefix(link, "http://127.0.0.1:9/") {
			t.Errorf("a link leads to %s", link)
		}
	}
}
