package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// BaseSHA is where the base branch of every pull request stands.
const BaseSHA = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"

// Pull is a pull request, and what reports on its head.
type Pull struct {
	Number         int
	Base           string // by default main
	Body           string
	Files          []string // each with [AnyEdit]
	Patches        Patches
	Title, Author  string
	Head, HeadRepo string // by default the branch fix of the repository itself
	Commit         string // by default HeadSHA
	BaseCommit     string // by default BaseSHA
	Conflicts      bool
	Merged         bool
	Checks         []Check
	Statuses       []Check
}

// Check is a check run, or a commit status.
type Check struct {
	ID                     int64
	Name, App              string
	Conclusion             string // a status's state; a check is running without one
	DetailsURL, ExternalID string
	Summary, Text          string
}

// Issue is an issue or, as the same list also holds, a pull request.
type Issue struct {
	Number      int
	Title, Body string
	IsPull      bool
}

// KnownIssue returns an issue with the fields of a rule, among what the template and the service put around them.
func KnownIssue(number int, title, fields string) Issue {
	return Issue{Number: number, Title: title, Body: "## Build Information\nBuild error leg or test failing: {any}\n\n## Error Message\n\n```json\r\n{\r\n  " + fields +
		"\r\n}\r\n```\n\r\n<!--Known issue error report start -->\r\n|24-Hour Hit Count|\r\n|---|\r\n|3|\r\n<!--Known issue error report end -->"}
}

// ChecksOf returns the checks that the latest attempt of a run posts.
func ChecksOf(repo string, run WorkflowRun) (checks []Check) {
	for _, place := range run.asOf(run.attempt(), false) {
		job, id := run.Jobs[place], JobID(run.ID, place)
		checks = append(checks, Check{
			ID: id, Name: job.Name, App: "github-actions", Conclusion: job.conclusion(),
			DetailsURL: fmt.Sprintf("https://github.com/%s/actions/runs/%d/job/%d", repo, run.ID, id),
		})
	}
	return checks
}

// Checks returns those that Azure Pipelines posts: one for the build, and one for each leg.
func (b Build) Checks() []Check {
	conclusions := map[string]string{"succeeded": "success", "failed": "failure", "canceled": "cancelled", "partiallySucceeded": "neutral", "succeededWithIssues": "neutral"}
	link := fmt.Sprintf("https://dev.azure.com/%s/%s/_build/results?buildId=%d", cmp.Or(b.Org, "dnceng-public"), ProjectID, b.ID)
	checks := []Check{{Name: b.pipeline(), App: "azure-pipelines", Conclusion: conclusions[b.Result], DetailsURL: link}}
	for i, leg := range b.Legs {
		checks = append(checks, Check{
			Name: fmt.Sprintf("%s (Build %s)", b.pipeline(), leg.Name), App: "azure-pipelines", Conclusion: conclusions[leg.result()],
			DetailsURL: link + "&view=logs&jobId=" + LegID(i, max(leg.Attempt, 1)),
		})
	}
	return checks
}

type pullHandler func(http.ResponseWriter, *http.Request, Repo, Pull)

func withPull(next pullHandler) githubHandler {
	return func(w http.ResponseWriter, r *http.Request, repo Repo) {
		if at := slices.IndexFunc(repo.Pulls, func(p Pull) bool { return p.Number == number(r, "pull") }); at >= 0 {
			next(w, r, repo, repo.Pulls[at])
		} else {
			githubError(w, http.StatusNotFound, "Not Found")
		}
	}
}

// withCommit gives the usual head to the first pull request, if there is one.
func withCommit(next pullHandler) githubHandler {
	return func(w http.ResponseWriter, r *http.Request, repo Repo) {
		switch own, ok := firstOf(repo.Commits, func(c Commit) bool { return c.SHA == r.PathValue("sha") && c.Checks != nil }); {
		case ok:
			next(w, r, repo, Pull{Commit: own.SHA, Checks: own.Checks})
		case !strings.HasPrefix(HeadSHA, strings.ToLower(r.PathValue("sha"))):
			githubError(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+r.PathValue("sha"))
		case len(repo.Pulls) == 0:
			next(w, r, repo, Pull{})
		default:
			next(w, r, repo, repo.Pulls[0])
		}
	}
}

func pullJSON(repo Repo, p Pull) string {
	state, mergeable := `"state":"open","merged_at":null`, "null"
	if p.Merged {
		state = `"state":"closed","merged_at":"2026-03-05T08:00:00Z"`
	}
	if p.Conflicts {
		mergeable = "false"
	}
	return fmt.Sprintf(`{"number":%d,"title":%s,"html_url":"https://github.com/%s/pull/%[1]d",%[4]s,"mergeable":%s,"base":{"ref":%q,"sha":%q},`+
		`"merge_commit_sha":"9a8b7c6d5e4f30219a8b7c6d5e4f30219a8b7c6d","user":{"login":%q},"head":{"ref":%q,"sha":%q,"repo":{"full_name":%q}},"body":%s,"changed_files":%d}`,
		p.Number, quote(cmp.Or(p.Title, "Retry failed dials")), repo.Name, state, mergeable, cmp.Or(p.Base, "main"), cmp.Or(p.BaseCommit, BaseSHA),
		cmp.Or(p.Author, "octo"), p.head(), cmp.Or(p.Commit, HeadSHA), cmp.Or(p.HeadRepo, repo.Name), quoteOrNull(p.Body), len(p.Files)+len(p.Patches))
}

func (p Pull) head() string { return cmp.Or(p.Head, "fix") }

func servePull(w http.ResponseWriter, r *http.Request, repo Repo, p Pull) {
	writeTagged(w, r, pullJSON(repo, p))
}

// listPulls leaves out a fork's open pull request, as GitHub does.
func (g *GitHub) listPulls(w http.ResponseWriter, r *http.Request, repo Repo) {
	found := only(repo.Pulls, func(p Pull) bool {
		return strings.HasPrefix(cmp.Or(p.Commit, HeadSHA), strings.ToLower(r.PathValue("sha"))) && (p.HeadRepo == "" || p.Merged)
	})
	writePage(g, w, r, "", found, func(p Pull) string { return pullJSON(repo, p) })
}

func (g *GitHub) listFiles(w http.ResponseWriter, r *http.Request, _ Repo, p Pull) {
	entries := p.Patches.entries()
	for _, name := range p.Files {
		entries = append(entries, Patches{name: AnyEdit}.entries()...)
	}
	writePage(g, w, r, "", entries, func(entry string) string { return entry })
}

func (g *GitHub) listChecks(w http.ResponseWriter, r *http.Request, repo Repo, p Pull) {
	writePage(g, w, r, "check_runs", p.Checks, func(c Check) string {
		app := "null"
		if c.App != "" {
			app = fmt.Sprintf(`{"id":9426,"slug":%q}`, c.App)
		}
		return fmt.Sprintf(`{"id":%d,"name":%s,%s,"app":%s,"external_id":%s,"details_url":%s,"html_url":"https://github.com/%s/runs/%[1]d",`+
			`"output":{"title":null,"summary":%[8]s,"text":%s,"annotations_count":0}}`,
			cmp.Or(c.ID, 118000000101), quote(c.Name), stateJSON(c.Conclusion), app, quoteOrNull(c.ExternalID), quoteOrNull(c.DetailsURL), repo.Name, quoteOrNull(c.Summary), quoteOrNull(c.Text))
	})
}

func (g *GitHub) listStatuses(w http.ResponseWriter, r *http.Request, _ Repo, p Pull) {
	writePage(g, w, r, "statuses", p.Statuses, func(c Check) string {
		return fmt.Sprintf(`{"id":43000000001,"context":%s,"state":%q,"description":%s,"target_url":%s}`, quote(c.Name), c.Conclusion, quoteOrNull(c.Summary), quoteOrNull(c.DetailsURL))
	})
}

func (g *GitHub) listIssues(w http.ResponseWriter, r *http.Request, repo Repo) {
	if r.URL.Query().Get("labels") != "Known Build Error" {
		repo.Issues = nil
	}
	writePage(g, w, r, "", repo.Issues, func(issue Issue) string { return issueJSON(repo, issue) })
}

func issueJSON(repo Repo, issue Issue) string {
	pull := ""
	if issue.IsPull {
		pull = `,"pull_request":{"merged_at":null}`
	}
	return fmt.Sprintf(`{"number":%d,"title":%s,"state":"open","html_url":"https://github.com/%s/issues/%[1]d","labels":[{"name":"Known Build Error"}],"body":%[4]s%s}`,
		issue.Number, quote(issue.Title), repo.Name, quoteOrNull(issue.Body), pull)
}
