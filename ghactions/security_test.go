package ghactions_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

func TestAllowlistRefusesBeforeAnyRequest(t *testing.T) {
	s := serve(t, fake.SampleRepos()...)
	for list, allowed := range map[string]bool{
		" ACME/Widget ": true, "other/app,acme/*": true, "*": true, "acme/widge": false, "acme/widget2": false, "acm/*": false, "widget/acme": false,
	} {
		client := s.connect(ghactions.Options{Token: token(myToken), Repos: strings.Split(list, ",")})
		s.Requests()
		_, errs := calls(t.Context(), client, "https://github.com/Acme/Widget")
		for _, err := range errs {
			if !allowed {
				expect.Error(t, err, ghactions.ErrNotAllowed, "allowlist")
			} else if err != nil {
				t.Errorf("with %q: %v", list, err)
			}
		}
		if !allowed {
			expect.Equal(t, len(s.Requests()), 0)
		}
	}
	for _, entry := range []string{"acme", "acme/wid*", "*/widget", ""} {
		_, err := ghactions.New(&ghactions.Options{Repos: []string{entry}})
		expect.Error(t, err, ghactions.ErrInvalidInput, "owner/*")
	}
}

func TestPublicOnlyAsksNothingElseOfAPrivateRepository(t *testing.T) {
	private := fake.SampleRepos()[0]
	private.Name, private.Private = "acme/secret", true
	s := serve(t, append(fake.SampleRepos(), private)...)
	calls(t.Context(), s.Client, private.Name) // so that the cache has it
	s.Requests()

	client := s.connect(ghactions.Options{Token: token(myToken), PublicOnly: true})
	for _, name := range []string{private.Name, "acme/absent"} {
		_, errs := calls(t.Context(), client, name)
		for _, err := range errs {
			expect.Error(t, err, ghactions.ErrNotAllowed, "allowlist", "CI_CONTEXT_REPOS")
		}
		for _, request := range s.Requests() {
			expect.Equal(t, request.Path, "/api/v3/repos/"+name)
		}
	}
	_, errs := calls(t.Context(), client, repo)
	expect.Equal(t, errors.Join(errs...) == nil, true)
}

func TestOnlyGETsAndNoSecretGoesAstray(t *testing.T) {
	s := serve(t, fake.SampleRepos()...)
	results, _ := calls(t.Context(), s.Client, repo)
	downloads := 0
	for _, request := range s.Requests() {
		if request.Method != http.MethodGet || request.Storage == (request.Header.Get("Authorization") != "") {
			t.Errorf("%s %s with %v", request.Method, request.Path, request.Header)
		}
		if request.Storage {
			downloads++
		}
	}
	expect.Equal(t, downloads, 8)

	// Storage quotes the link, and then drops the connection.
	for i, broken := range []http.HandlerFunc{
		func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintf(w, "<Error><Message>%s</Message></Error>", strings.ReplaceAll(r.RequestURI, "&", " "))
		},
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) },
	} {
		undo := s.Intercept(fmt.Sprint("/log/", firstJob), broken)
		more, errs := calls(t.Context(), s.connect(ghactions.Options{Token: token(fmt.Sprint(myToken, i))}), repo)
		undo()
		expect.Error(t, errs[4], nil)
		results = append(append(results, more...), errors.Join(errs...).Error())
	}
	expect.Lacks(t, strings.Join(results, "\n"), fake.Signature, s.StorageURL, myToken)
	s.store.Close()
	expect.NotOnDisk(t, s.dir, fake.Signature, myToken)
}

func TestNextPageOnAnotherHostIsNotFollowed(t *testing.T) {
	s := serve(t, withJobs())
	s.Intercept("/jobs", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "<"+s.StorageURL+`/more>; rel="next"`)
		fmt.Fprint(w, `{"jobs":[]}`)
	})
	_, err := s.Run(t.Context(), repo, runID)
	expect.Error(t, err, nil, "another host")
	expect.Equal(t, len(s.Requests()), 2)
}

func TestRefusalsAreToldApart(t *testing.T) {
	reset := fmt.Sprint(time.Now().Add(30*time.Minute + 30*time.Second).Unix())
	for _, c := range []struct {
		status       int
		header, body string
		kind         error
		says         string
	}{
		{403, "Retry-After: 90", "", ghactions.ErrRateLimited, "secondary rate limit, on bursts of requests: try again in 1m30s"},
		{403, "X-RateLimit-Remaining: 0", "", ghactions.ErrRateLimited, "primary rate limit, on requests an hour: try again in 30m"},
		{429, "X-RateLimit-Remaining: 0", "", ghactions.ErrRateLimited, "primary"},
		{403, "X-RateLimit-Remaining: 9", `{"message":"You have exceeded a secondary rate limit."}`, ghactions.ErrRateLimited, "try again in 1m0s"},
		{403, "X-RateLimit-Remaining: 9", `{"documentation_url":"https://docs.github.com/rest#abuse-rate-limits"}`, ghactions.ErrRateLimited, "secondary"},
		{429, "X-Other: 1", "", ghactions.ErrRateLimited, "secondary"},
		{403, "X-RateLimit-Remaining: 9", `{"message":"Resource not accessible"}`, ghactions.ErrUnauthorized, "permission"},
		{401, "X-RateLimit-Remaining: 9", `{"message":"Bad credentials"}`, ghactions.ErrUnauthorized, "gh auth login"},
	} {
		s := serve(t)
		s.Intercept("/runs", func(w http.ResponseWriter, _ *http.Request) {
			name, value, _ := strings.Cut(c.header, ": ")
			w.Header().Set(name, value)
			w.Header().Set("X-RateLimit-Reset", reset)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := s.Runs(t.Context(), repo, nil)
		expect.Error(t, err, c.kind, c.says)
		expect.Equal(t, len(s.Requests()), 1)
	}
}

func TestBriefRefusalsAreTriedAgain(t *testing.T) {
	s := serve(t, withJobs(job("test", fake.ActionsStep{Name: "Test"})))
	refuseOnce := func(path, retryAfter, body string) {
		var refused atomic.Bool
		s.Intercept(path, func(w http.ResponseWriter, _ *http.Request) {
			if !refused.Swap(true) {
				w.Header().Set("Retry-After", retryAfter)
				w.WriteHeader(http.StatusForbidden)
			}
			fmt.Fprint(w, body)
		})
	}
	refuseOnce("/runs", "0", `{"workflow_runs":[{"id":7}]}`)
	expect.Equal(t, expect.Must(s.Runs(t.Context(), repo, nil)).Results[0].ID, 7)
	refuseOnce(fmt.Sprint("/log/", firstJob), "", "from a new link\n")
	expect.Equal(t, expect.Must(s.JobLog(t.Context(), repo, firstJob, nil)).Results, []string{"from a new link"})
}

func TestDefaultToken(t *testing.T) {
	if runtime.GOOS == "windows" {
		needs.Missing(t, "the stand-in for gh is a shell script")
	}
	sh, dir := needs.Program(t, "/bin/sh"), t.TempDir()
	t.Setenv("PATH", dir)
	for _, name := range []string{"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"} {
		t.Setenv(name, "")
	}
	source := ghactions.DefaultToken()
	found := func(base string) string { return expect.Must(source(credential.WithService(t.Context(), base))).Value }
	expect.Equal(t, found("https://other.example"), "")

	if err := os.WriteFile(filepath.Join(dir, "gh"), []byte("#!"+sh+"\necho \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for base, host := range map[string]string{
		"": "github.com", "https://API.github.com:443": "github.com", "https://api.acme.ghe.com/": "acme.ghe.com",
		"https://api.example/api/v3": "api.example", "https://Git.example:443/api/v3": "git.example",
	} {
		expect.Equal(t, found(base), "auth token --hostname "+host)
	}
	t.Setenv("GH_TOKEN", "second\r\n")
	expect.Equal(t, found(""), "second")
	t.Setenv("GITHUB_TOKEN", "first")
	expect.Equal(t, found(""), "first")

	const server = "https://git.example/api/v3"
	expect.Equal(t, found(server), "first")
	t.Setenv("GITHUB_ENTERPRISE_TOKEN", "company's second")
	expect.Equal(t, found(server), "company's second")
	t.Setenv("GH_ENTERPRISE_TOKEN", "company's first")
	expect.Equal(t, found(server), "company's first")
	t.Setenv("GITHUB_TOKEN", "")
	t.Setenv("GH_TOKEN", "")
	for _, base := range []string{"", "https://API.GitHub.com.:443/", "https://github.com/api/v3", "https://api.acme.ghe.com"} {
		expect.Lacks(t, found(base), "company")
	}
}

func TestARefusalOnAnEnterpriseServerNamesItsSignIn(t *testing.T) {
	refuse := fake.Transport(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	_, err := expect.Must(ghactions.New(&ghactions.Options{BaseURL: "https://git.example/api/v3", Transport: refuse})).Runs(t.Context(), repo, nil)
	expect.Error(t, err, ghactions.ErrUnauthorized, "gh auth login --hostname git.example", "GH_ENTERPRISE_TOKEN")
}

func TestDisableFileSearch(t *testing.T) {
	s := serve(t, fake.SampleRepos()...)
	client := s.connect(ghactions.Options{Token: token(myToken), DisableFileSearch: true})
	_, patternErr := client.JobLog(t.Context(), repo, firstJob, &ghactions.JobLogOptions{Pattern: "ok"})
	_, coverageErr := client.Coverage(t.Context(), repo, runID)
	_, resultsErr := client.TestResults(t.Context(), repo, runID, nil)
	for _, err := range []error{patternErr, coverageErr, resultsErr} {
		expect.Error(t, err, ghactions.ErrSearchDisabled)
	}
	expect.Has(t, expect.JSON(expect.Must(client.FailureSummary(t.Context(), repo, runID, nil))), "HLX_DISABLE_FILE_SEARCH", "exit code 1")
	for _, request := range s.Requests() {
		expect.Lacks(t, request.Path, "log", "artifact")
	}
	expect.Has(t, expect.JSON(expect.Must(client.JobLog(t.Context(), repo, firstJob, nil))), "orphan")
}
