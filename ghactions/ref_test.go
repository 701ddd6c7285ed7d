package ghactions_test

import (
	"regexp"
	"testing"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
)

func TestParseRef(t *testing.T) {
	const web, api = "https://github.com/acme/app.js", "https://api.github.com/repos/acme/app.js"
	for text, want := range map[string]ghactions.Ref{
		" acme/app.js\r\n": {}, web + ".git": {}, web + "/": {}, "git@github.com:acme/app.js.git": {}, web + "/actions/workflows/ci.yml": {},
		"acme/app.js#42":                           {PullRequest: 42},
		"(" + web + "/pull/42/files#diff-1).":      {PullRequest: 42},
		web + "/pull/42/checks?check_run_id=7":     {PullRequest: 42, Job: 7},
		web + "/commit/ABCDEF1/checks":             {Commit: "abcdef1"},
		"github.com/acme/app.js/actions/runs/5":    {Run: 5},
		web + "/actions/runs/41000000001/workflow": {Run: 41000000001},
		web + "/actions/runs/5/attempts/2":         {Run: 5, Attempt: 2},
		web + "/actions/runs/5/jobs/9":             {Run: 5},
		web + "/actions/runs/5/artifacts/9":        {Run: 5},
		web + "/runs/118000000007":                 {Job: 118000000007},
		api + "/actions/runs/5/jobs?per_page=1":    {Run: 5},
		api + "/actions/jobs/7/logs":               {Job: 7},
		api + "/pulls/42":                          {PullRequest: 42},

		web + "/actions/runs/5/job/7?pr=42#step:3:204":               {Run: 5, Job: 7, Step: 3},
		"https://git.example/api/v3/repos/acme/app.js/check-runs/7":  {Job: 7},
		"https://git.example/acme/app.js/Actions/Runs/5#summary-123": {Run: 5},
	} {
		want.Repo = "acme/app.js"
		if got, err := ghactions.ParseRef(text); err != nil || got != want {
			t.Errorf("ParseRef(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "widget", "a/b/c", "../x", "a/b?x=secret", "a b/c", "https://github.com/acme", "acme/%2e%2e"} {
		_, err := ghactions.ParseRef(text)
		expect.Error(t, err, ghactions.ErrInvalidInput, "owner/name")
		expect.Lacks(t, err.Error(), "secret")
	}
}

// The name goes into a path as it is.
func FuzzParseRef(f *testing.F) {
	f.Add("https://github.com/acme/app/actions/runs/5/attempts/2/job/7#step:3:1")
	f.Add("acme/...git#1")
	safe := regexp.MustCompile(`^\.*[\w-][\w.-]*/\.*[\w-][\w.-]*$`)
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := ghactions.ParseRef(text); err == nil && !safe.MatchString(ref.Repo) {
			t.Errorf("got %+v", ref)
		}
	})
}
