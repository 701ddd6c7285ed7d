package ghactions_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

func (s *service) log(t *testing.T, opts ghactions.JobLogOptions) *ghactions.List[string] {
	return expect.Must(s.JobLog(t.Context(), repo, firstJob, &opts))
}

func TestJobLog(t *testing.T) {
	secret := "ghp_" + strings.Repeat("A1b2", 9)
	s := serve(t, withJobs(job("test",
		fake.ActionsStep{Name: "Build", Output: strings.Repeat("built\n", 600)},
		fake.ActionsStep{Name: "Unit tests", Output: "\x1b[31mError\x1b[0m one  \nerror two " + secret + "\nError three\n", Exit: 1},
		fake.ActionsStep{Name: "Slow tests", Conclusion: "skipped"},
	)))
	for want, opts := range map[string]ghactions.JobLogOptions{
		"Cleaning up orphan processes": {TailLines: 1},
		"Error one, Error three":       {Pattern: "^Error"},
		"Error three":                  {Pattern: `^Error (?!one)`},
		"error two ***":                {Pattern: "two"},
		"built":                        {Pattern: `^(?=(?P<b>bu))(?P=b)ilt`, TailLines: 1},
		"built, built":                 {Step: "build", TailLines: 2},
		"Post job cleanup.":            {Step: "9"},

		"Error three, ##[error]Process completed with exit code 1.": {Step: "unit", TailLines: 2},
	} {
		expect.Equal(t, strings.Join(s.log(t, opts).Results, ", "), want)
	}
	expect.Equal(t, []int{len(s.log(t, ghactions.JobLogOptions{}).Results), len(s.log(t, ghactions.JobLogOptions{TailLines: 9999}).Results), len(s.log(t, ghactions.JobLogOptions{TailLines: -1}).Results)}, []int{200, 500, 500})
	expect.Equal(t, expect.Must(s.JobLog(t.Context(), fmt.Sprintf("https://github.com/%s/actions/runs/1/job/%d#step:1:1", repo, firstJob), 0, nil)).Results, []string{"Current runner version: '2.330.0'"})

	for says, opts := range map[string]ghactions.JobLogOptions{
		"regular expression": {Pattern: "("}, "several steps": {Step: "tests"}, "3 Build, 5 Unit tests": {Step: "2"}, "skipped": {Step: "slow"},
	} {
		_, err := s.JobLog(t.Context(), repo, firstJob, &opts)
		expect.Error(t, err, nil, says)
	}
}

func TestMissingLogIsExplainedAndNotRemembered(t *testing.T) {
	s := serve(t)
	for says, j := range map[string]fake.ActionsJob{
		"has not finished": {Conclusion: "running"}, "was skipped": {Conclusion: "skipped"}, "has expired": {LogStatus: 410}, "never uploaded": {LogStatus: 404},
	} {
		s.Put(withJobs(j))
		s.wait(31 * 24 * time.Hour)
		_, err := s.JobLog(t.Context(), repo, firstJob, nil)
		expect.Error(t, err, ghactions.ErrNotFound, says)
		expect.Lacks(t, err.Error(), "Server Error")
	}
	s.wait(31 * 24 * time.Hour)
	s.Put(withJobs(fake.ActionsJob{Log: "late\n", LogStatus: 404}))
	_, err := s.JobLog(t.Context(), repo, firstJob, nil)
	expect.Error(t, err, ghactions.ErrNotFound)
	s.Put(withJobs(fake.ActionsJob{Log: "late\n"}))
	expect.Equal(t, s.log(t, ghactions.JobLogOptions{}).Results, []string{"late"})

	_, err = s.connect(ghactions.Options{}).JobLog(t.Context(), repo, firstJob, nil)
	expect.Error(t, err, ghactions.ErrUnauthorized, "logs need a token")
	expect.Lacks(t, err.Error(), "admin")
}

// Each line of a log here is "SECOND text", and each step "NAME START END [failed]".
// A line whose text ends in a step's name belongs to that step.
func TestStepsOfAwkwardLogs(t *testing.T) {
	const run = "##[group]Run "
	for name, c := range map[string]struct {
		steps, log  []string
		approximate bool
	}{
		"all in one second":       {steps: []string{"A 0 0", "B 0 0", "C 0 0"}, log: []string{"0 " + run + "A", "0 A", "0 " + run + "B", "0 " + run + "C", "0 C"}},
		"composite action":        {steps: []string{"A 0 5", "B 5 6"}, log: []string{"0 " + run + "A", "1 " + run + "A", "4 " + run + "A", "5 A", "5 " + run + "B"}},
		"marked composite":        {steps: []string{"A 0 0", "B 0 1"}, log: []string{"0 " + run + "A", "0 ##[start-action A", "0 " + run + "A", "0 ##[end-action A", "0 " + run + "B"}},
		"composite fails at once": {steps: []string{"A 0 1 failed", "B 1 1"}, log: []string{"0 " + run + "A", "1 " + run + "A", "1 ##[error]A", "1 " + run + "A", "1 ##[error]Process completed with exit code 1. A", "1 " + run + "B"}},
		"action fails":            {steps: []string{"A 0 1 failed", "B 1 1"}, log: []string{"0 " + run + "A", "1 ##[error]A", "1 " + run + "B"}},
		"clock a little off":      {steps: []string{"A 0 9", "B 9 20"}, log: []string{"3 " + run + "A", "12 A", "12 " + run + "B"}, approximate: true},
		"no times at all":         {steps: []string{"A 0 1", "B 1 2"}, log: []string{"- " + run + "A", "- A", "- " + run + "B"}, approximate: true},
		"line with no time":       {steps: []string{"A 0 1", "B 1 2"}, log: []string{"0 " + run + "A", "1 ##[error]A", "- " + run + "A", "1 " + run + "B"}},
		"step with no opener":     {steps: []string{"A 0 0", "Stop_containers 1 3", "B 3 4"}, log: []string{"0 " + run + "A", "1 Stop_containers", "3 " + run + "B"}},
		"opener is missing":       {steps: []string{"A 0 1", "B 1 9"}, log: []string{"0 " + run + "A", "1 A", "5 B"}, approximate: true},
		"wrong clock":             {steps: []string{"A 9000 9001", "B 9001 9002"}, log: []string{"0 " + run + "A", "7 A", "7 " + run + "B"}, approximate: true},
		"steps side by side":      {steps: []string{"A 0 9", "B 3 4"}, log: []string{"0 " + run + "A", "3 " + run + "A B", "5 A B", "8 A"}, approximate: true},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(second string) time.Time {
				return time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC).Add(expect.Must(time.ParseDuration(second + "s")))
			}
			var j fake.ActionsJob
			var texts []string
			for _, line := range c.log {
				second, text, _ := strings.Cut(line, " ")
				if texts = append(texts, text); second != "-" {
					j.Log += at(second).Format("2006-01-02T15:04:05.0000000Z ")
				}
				j.Log += text + "\n"
			}
			for _, step := range c.steps {
				f := strings.Fields(step)
				j.Steps = append(j.Steps, fake.ActionsStep{Name: strings.ReplaceAll(f[0], "_", " "), Start: at(f[1]), End: at(f[2]), Exit: len(f) - 3})
			}
			s := serve(t, withJobs(j))
			for i, step := range c.steps {
				own := regexp.MustCompile(`\b` + strings.Fields(step)[0] + `\b`)
				got := s.log(t, ghactions.JobLogOptions{Step: fmt.Sprint(2*i + 1)})
				expect.Equal(t, got.Results, slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !own.MatchString(text) }))
				expect.Equal(t, len(got.Gaps) > 0, c.approximate)
			}
		})
	}
}

var stepOpener = regexp.MustCompile(`(?m)^\x{FEFF}?(\d{4}-\S+Z) (##\[group\]Run |Post job cleanup\.|Cleaning up orphan processes)`)

// The corpus has no lists of steps, so one is made from each log's openers and
// their real times. With composite set, every other opener is taken to be a
// part of the step before, wherever whole seconds can show that.
func stepsOf(log string, composite bool) (steps []fake.ActionsStep, parts []string) {
	when := func(m []int) time.Time {
		return expect.Must(time.Parse(time.RFC3339, log[m[2]:m[3]])).Truncate(time.Second)
	}
	all := stepOpener.FindAllStringSubmatchIndex(log, -1)
	steps, from := []fake.ActionsStep{{Name: "Set up job", Start: when(all[0]).Add(-time.Minute)}}, 0
	for i, m := range all {
		name := map[string]string{"##[group]Run ": "Step", "Post job cleanup.": "Post Run action", "Cleaning up orphan processes": "Complete job"}[log[m[4]:m[5]]]
		if composite && i%2 == 1 && name == "Step" && steps[len(steps)-1].Name == name && (i+1 == len(all) || when(all[i+1]).After(when(m))) {
			continue
		}
		steps[len(steps)-1].End = when(m)
		steps, parts, from = append(steps, fake.ActionsStep{Name: name, Start: when(m)}), append(parts, log[from:m[0]]), m[0]
	}
	parts = append(parts, log[from:])
	for i, part := range parts {
		if strings.Contains(part, "##[error]Process completed") {
			steps[i].Exit = 1
		}
	}
	return steps, parts
}

func TestRealLogsAreSplitIntoSteps(t *testing.T) {
	dir := needs.Corpus(t, "logs")
	files := slices.Concat(expect.Must(filepath.Glob(filepath.Join(dir, "gha", "*.gz"))), expect.Must(filepath.Glob(filepath.Join(dir, "logdx", "*.gz"))))
	expect.Equal(t, len(files) > 30, true)
	for _, file := range files {
		log := string(expect.Must(io.ReadAll(expect.Must(gzip.NewReader(strings.NewReader(string(expect.Must(os.ReadFile(file)))))))))
		for _, composite := range []bool{false, true} {
			steps, parts := stepsOf(log, composite)
			// Each step's lines are also served alone, as the log of a further job.
			jobs := []fake.ActionsJob{{Log: log, Steps: steps}}
			for _, part := range parts {
				jobs = append(jobs, fake.ActionsJob{Log: part})
			}
			s := serve(t, withJobs(jobs...))
			for i := range steps {
				got := s.log(t, ghactions.JobLogOptions{Step: fmt.Sprint(2*i + 1), TailLines: 5})
				if strings.Trim(parts[i], "\uFEFF\r\n") == "" { // which as a whole log is refused
					expect.Has(t, expect.JSON(got), `"result":[]`)
					continue
				}
				want := expect.Must(s.JobLog(t.Context(), repo, fake.JobID(runID, i+1), &ghactions.JobLogOptions{TailLines: 5}))
				if expect.JSON(got) != expect.JSON(want) { // the note counts the lines
					t.Errorf("%s, step %d, composite %t: got %s, want %s", filepath.Base(file), i, composite, expect.JSON(got), expect.JSON(want))
				}
			}
			s.Close()
		}
	}
}
