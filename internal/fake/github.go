package fake

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Repo is a GitHub repository to serve.
type Repo struct {
	Name     string // owner/name
	Private  bool
	Runs     []WorkflowRun // oldest first
	Pulls    []Pull
	Contents []File  // on every branch
	Issues   []Issue // open, and labelled Known Build Error
	// Unlabelled is its other open issues.
	Unlabelled []Issue
	Commits    []Commit // oldest first
	// The checks that every branch requires, by its protection and by a ruleset.
	Required, RequiredByRule []string
	Comments                 []Comment // on its pull requests, oldest first
}

// GitHubQuirks are the ways in which the service may behave, where that is not known.
type GitHubQuirks struct {
	// OnlyRepeatedJobs leaves the other jobs out of a partial re-run's list.
	OnlyRepeatedJobs bool
	// NoChecks refuses checks and annotations, as for a fine-grained token.
	NoChecks bool
	// Quota, unless 0, is what every answer says is left of it.
	Quota int
}

// GitHub is the API, under the path of an Enterprise Server, and its storage.
type GitHub struct {
	recorder
	URL, StorageURL string

	state  sync.Mutex
	repos  []Repo
	quirks GitHubQuirks
}

// HeadSHA is the commit of every pull request, and of its runs.
const HeadSHA = "1f2e3d4c5b6a79881f2e3d4c5b6a79881f2e3d4c"

type githubHandler func(http.ResponseWriter, *http.Request, Repo)

// NewGitHub starts the servers on loopback.
func NewGitHub(repos ...Repo) *GitHub {
	g := &GitHub{repos: repos}
	api := http.NewServeMux()
	for path, route := range map[string]struct {
		handler    githubHandler
		parameters string
	}{
		"":                                       {serveRepo, ""},
		"/actions/runs":                          {g.listRuns, "branch head_sha event created"},
		"/actions/workflows/{workflow}/runs":     {g.listRuns, "branch head_sha event created"},
		"/commits":                               {g.listCommits, "sha until"},
		"/commits/{sha}":                         {serveCommit, ""},
		"/branches/{branch...}":                  {serveBranch, ""},
		"/rules/branches/{branch...}":            {g.listRules, ""},
		"/compare/{commits...}":                  {serveComparison, ""},
		"/contents/{path...}":                    {serveContents, "ref"},
		"/pulls":                                 {g.findPulls, "base head state sort direction"},
		"/issues":                                {g.listIssues, "labels state"},
		"/pulls/{pull}/files":                    {withPull(g.listFiles), ""},
		"/commits/{sha}/pulls":                   {g.listPulls, ""},
		"/actions/runs/{run}":                    {withRun(serveRun), ""},
		"/actions/runs/{run}/attempts/{attempt}": {withRun(serveRun), ""},
		"/actions/runs/{run}/jobs":               {withRun(g.listJobs), "filter"},
		"/actions/runs/{run}/attempts/{attempt}/jobs": {withRun(g.listJobs), ""},
		"/actions/runs/{run}/artifacts":               {withRun(g.listArtifacts), ""},
		"/actions/artifacts/{artifact}/zip":           {g.redirectToArtifact, ""},
		"/actions/jobs/{job}":                         {withActionsJob(serveJob), ""},
		"/actions/jobs/{job}/logs":                    {withActionsJob(g.redirectToLog), ""},
		"/check-runs/{job}/annotations":               {g.needsChecks(withActionsJob(g.listAnnotations)), ""},
		"/pulls/{pull}":                               {withPull(servePull), ""},
		"/commits/{sha}/check-runs":                   {g.needsChecks(withCommit(g.listChecks)), ""},
		"/commits/{sha}/status":                       {withCommit(g.listStatuses), ""},
	} {
		// Later pages come under another path.
		for _, root := range []string{"/repos/{owner}/{name}", "/repositories/{index}"} {
			api.HandleFunc("GET /api/v3"+root+path, g.guard(route.handler, route.parameters))
		}
	}
	g.routeWrites(api)
	api.HandleFunc("GET /api/v3/search/issues", g.searchIssues)
	api.HandleFunc("GET /api/v3/rate_limit", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+RefusedToken {
			githubError(w, http.StatusUnauthorized, "Bad credentials")
			return
		}
		writeJSON(w, http.StatusOK, `{"resources":{"core":{"limit":5000,"used":1,"remaining":4999,"reset":1767225600}}}`)
	})
	api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { githubError(w, http.StatusBadRequest, "No such route.") })
	g.StorageURL = g.serve(true, http.HandlerFunc(g.serveStorage))
	g.URL = g.serve(false, api) + "/api/v3"
	g.start()
	return g
}

// Put adds a repository, or replaces the one with its name.
func (g *GitHub) Put(repo Repo) {
	g.state.Lock()
	defer g.state.Unlock()
	g.repos = append(slices.DeleteFunc(slices.Clone(g.repos), func(r Repo) bool { return r.Name == repo.Name }), repo)
}

// Behave sets the quirks.
func (g *GitHub) Behave(quirks GitHubQuirks) {
	g.state.Lock()
	defer g.state.Unlock()
	g.quirks = quirks
}

func (g *GitHub) current() ([]Repo, GitHubQuirks) {
	g.state.Lock()
	defer g.state.Unlock()
	return g.repos, g.quirks
}

func githubError(w http.ResponseWriter, code int, message string) {
	writeJSON(w, code, fmt.Sprintf(`{"message":%s,"documentation_url":"https://docs.github.com/rest","status":"%d"}`, quote(message), code))
}

// writeTagged answers 304 to a caller who already has the body.
func writeTagged(w http.ResponseWriter, r *http.Request, body string) {
	tag := fmt.Sprintf(`W/"%x"`, crc32.ChecksumIEEE([]byte(body)))
	if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
		w.Header().Del("Link")
		w.WriteHeader(http.StatusNotModified)
		return
	}
	writeJSON(w, http.StatusOK, body)
}

// guard checks what all routes share: headers, parameters, token and repository.
func (g *GitHub) guard(next githubHandler, parameters string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name := range r.URL.Query() {
			if !slices.Contains(strings.Fields("page per_page "+parameters), name) {
				githubError(w, http.StatusUnprocessableEntity, "Unknown parameter "+name)
				return
			}
		}
		repos, quirks := g.current()
		if quirks.Quota > 0 {
			w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(quirks.Quota))
		}
		at := slices.IndexFunc(repos, func(repo Repo) bool {
			return strings.EqualFold(repo.Name, r.PathValue("owner")+"/"+r.PathValue("name"))
		})
		if r.PathValue("index") != "" {
			at = number(r, "index")
		}
		// gh says "token" for "Bearer", and GitHub takes both.
		switch token := strings.Replace(r.Header.Get("Authorization"), "token ", "Bearer ", 1); {
		case r.Header.Get("X-GitHub-Api-Version") != "2022-11-28" || r.Header.Get("Accept") != "application/vnd.github+json":
			githubError(w, http.StatusBadRequest, "The version or the media type is wrong.")
		case token != "" && (!strings.HasPrefix(token, "Bearer ") || token == "Bearer "+RefusedToken):
			githubError(w, http.StatusUnauthorized, "Bad credentials")
		case at < 0 || (repos[at].Private && token == ""):
			githubError(w, http.StatusNotFound, "Not Found")
		default:
			r.SetPathValue("index", strconv.Itoa(at))
			next(w, r, repos[at])
		}
	}
}

func (g *GitHub) needsChecks(next githubHandler) githubHandler {
	return func(w http.ResponseWriter, r *http.Request, repo Repo) {
		if _, quirks := g.current(); quirks.NoChecks {
			githubError(w, http.StatusForbidden, "Resource not accessible by personal access token")
			return
		}
		next(w, r, repo)
	}
}

// writePage sends one page, as a bare array if key is "".
func writePage[T any](g *GitHub, w http.ResponseWriter, r *http.Request, key string, entries []T, text func(T) string) {
	size, page := min(cmp.Or(number(r, "per_page"), 30), 100), max(number(r, "page"), 1)
	if page*size < len(entries) {
		path, query := r.URL.Path, r.URL.Query()
		if owner := r.PathValue("owner"); owner != "" {
			path = strings.Replace(path, "/repos/"+owner+"/"+r.PathValue("name"), "/repositories/"+r.PathValue("index"), 1)
		}
		query.Set("page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<%s/first>; rel="first", <%s%s?%s>; rel="next"`, g.URL, g.URL, strings.TrimPrefix(path, "/api/v3"), query.Encode()))
	}
	body := array(entries[min((page-1)*size, len(entries)):min(page*size, len(entries))], text)
	if key != "" {
		body = fmt.Sprintf(`{"state":"pending","sha":%q,"total_count":%d,%q:%s}`, HeadSHA, len(entries), key, body)
	}
	writeTagged(w, r, body)
}

func serveRepo(w http.ResponseWriter, r *http.Request, repo Repo) {
	writeTagged(w, r, fmt.Sprintf(`{"full_name":%q,"private":%t,"default_branch":"main"}`, repo.Name, repo.Private))
}

func stateJSON(conclusion string) string {
	if conclusion == "" {
		return `"status":"in_progress","conclusion":null`
	}
	return fmt.Sprintf(`"status":"completed","conclusion":%q`, conclusion)
}

func quoteOrNull(text string) string {
	if text == "" {
		return "null"
	}
	return quote(text)
}
