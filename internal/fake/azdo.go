package fake

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Build is an Azure DevOps build to serve. A field left empty gets a usual value.
type Build struct {
	ID                 int
	Org, Project       string
	Repository, Branch string
	// EnterpriseHost is that of a repository on GitHub Enterprise.
	EnterpriseHost string
	Pipeline       string
	Commit         string    // that was built
	Head           string    // of its pull request; in Azure Repos, it is not told without one
	Queued, Ended  time.Time // by default on one morning long ago, which no filter of time leaves out
	Result         string    // the build is running without one
	Changed        string    // its lastChangedDate
	Invalid        string    // an error of its YAML
	Private        bool
	NoStages       bool // its pipeline has no "stages:"

	Legs      []Leg // with none, the timeline answers 204
	Runs      []Run
	Changes   []string // commit messages
	Artifacts []Artifact
}

// Leg is a job of a build, under a phase of its own in the one stage.
type Leg struct {
	Name    string
	Result  string // "running" and "pending" are states; by default its worst step's
	Attempt int
	Errors  []string
	Steps   []Step
	Earlier []Step // of the attempts before
	Closing bool   // it starts once the others have ended, and takes five seconds

	firstLog int // is added to the ids of its logs
}

// Step is a task.
type Step struct {
	Name     string
	Result   string // as in Leg; by default "failed" if it has errors
	Output   string
	Errors   []string // end its log, and the first ten are issues
	Warnings []string
	NoLog    bool // its log has been deleted
}

// Artifact is a folder of files.
type Artifact struct {
	Name      string
	Container bool // the older kind, which the API's own host serves
	Files     []File
}

// Quirks are the ways in which the service may behave, where that is not known.
type Quirks struct {
	FullPages      bool // a list of builds has as many as were asked for
	CountFromZero  bool // startLine
	LogsAsJSON     bool // whatever Accept says
	RunsNeedToken  bool
	TestsNeedToken bool   // on the second host too
	Refusal        string // "redirect" or "203", in place of 401
	// NewestVersion, such as "6.0", makes it an Azure DevOps Server that refuses any later one.
	NewestVersion string
	InPreview     string // a part of the paths that want "-preview"
}

// AzDO is the Azure DevOps API, its second host for test results, and its host of artifacts.
type AzDO struct {
	recorder
	URL, TestsURL, StorageURL string

	state  sync.Mutex
	builds []Build
	quirks Quirks
	repo   GitRepo
}

// ProjectID is the GUID that stands for any project.
const ProjectID = "cbb18261-c48f-4abb-8651-8cdcb5474649"

// A short page shows a client that does not follow the continuation header.
const shortPage = 7

// NewAzDO starts the servers on loopback.
func NewAzDO(builds ...Build) *AzDO {
	a := &AzDO{builds: builds}
	api, tests := http.NewServeMux(), http.NewServeMux()
	const root = "GET /azdo/{org}/{project}/_apis/"
	for path, route := range map[string]azdoRoute{
		"build/builds": {a.listBuilds, "$top continuationToken branchName definitions repositoryId repositoryType statusFilter resultFilter queryOrder minTime maxTime"},

		"build/builds/{build}":                     {a.withBuild(a.serveBuild), ""},
		"build/builds/{build}/timeline":            {a.withBuild(a.serveTimeline), ""},
		"build/builds/{build}/timeline/{timeline}": {a.withBuild(a.serveEarlierTimeline), ""},
		"build/builds/{build}/logs":                {a.withBuild(serveLogList), ""},
		"build/builds/{build}/logs/{log}":          {a.withBuild(a.serveLog), "startLine endLine"},
		"build/builds/{build}/changes":             {a.withBuild(serveChanges), "$top continuationToken"},
		"build/builds/{build}/artifacts":           {a.withBuild(a.serveArtifacts), "artifactName $format"},

		"test/runs":                        {a.withBuild(serveRuns), "buildUri includeRunDetails $top $skip"},
		"test/runs/{run}/results":          {a.withRun(serveResults), "outcomes $top $skip"},
		"test/runs/{run}/results/{result}": {a.withRun(serveResult), "detailsToInclude"},

		"test/runs/{run}/results/{result}/attachments":        {a.withRun(serveAttachments), ""},
		"test/runs/{run}/results/{result}/attachments/{file}": {a.withRun(serveAttachments), ""},
	} {
		api.HandleFunc(root+path, a.guard("7.1", route))
	}
	tests.HandleFunc(root+"testresults/resultsbybuild", a.guard("7.1-preview.1", azdoRoute{a.withBuild(serveResultsByBuild), "buildId outcomes $top continuationToken"}))
	tests.HandleFunc(root+"testresults/runs/{run}/results/{result}", a.guard("7.1-preview.1", azdoRoute{a.withRun(serveResult), "detailsToInclude"}))
	for _, path := range []string{"attachments", "attachments/{file}"} {
		tests.HandleFunc(root+"testresults/runs/{run}/results/{result}/"+path, a.guard("7.1-preview.1", azdoRoute{a.withRun(serveAttachments), ""}))
	}
	a.routeRepos(api)
	for _, mux := range []*http.ServeMux{api, tests} {
		mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
			azdoError(w, http.StatusBadRequest, "RouteException", "No such route.")
		})
	}
	a.StorageURL = a.serve(true, http.HandlerFunc(a.servePipelineArtifact))
	a.URL, a.TestsURL = a.serve(false, api)+"/azdo", a.serve(false, tests)+"/azdo"
	a.start()
	return a
}

// Put adds a build, or replaces the one with its id.
func (a *AzDO) Put(build Build) {
	a.state.Lock()
	defer a.state.Unlock()
	a.builds = append(slices.DeleteFunc(slices.Clone(a.builds), func(b Build) bool { return b.ID == build.ID }), build)
}

// Replace makes these the only builds.
func (a *AzDO) Replace(builds []Build) {
	a.state.Lock()
	defer a.state.Unlock()
	a.builds = builds
}

// Behave sets the quirks.
func (a *AzDO) Behave(quirks Quirks) {
	a.state.Lock()
	defer a.state.Unlock()
	a.quirks = quirks
}

func (a *AzDO) current() ([]Build, Quirks) {
	a.state.Lock()
	defer a.state.Unlock()
	return a.builds, a.quirks
}

type azdoRoute struct {
	handler    http.HandlerFunc
	parameters string
}

func azdoError(w http.ResponseWriter, code int, kind, message string) {
	writeJSON(w, code, fmt.Sprintf(`{"$id":"1","innerException":null,"message":%s,"typeKey":%q,"errorCode":0,"eventId":3000}`, quote(message), kind))
}

// writeList starts with a byte order mark, as an answer may.
func writeList[T any](w http.ResponseWriter, entries []T, text func(T) string) {
	writeJSON(w, http.StatusOK, fmt.Sprintf("\uFEFF"+`{"count":%d,"value":%s}`, len(entries), array(entries, text)))
}

// guard checks what all routes share: version, parameters and token.
func (a *AzDO) guard(version string, route azdoRoute) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, quirks := a.current()
		if kind, message := quirks.refuseVersion(r, version); kind != "" {
			azdoError(w, http.StatusBadRequest, kind, message)
			return
		}
		for name := range r.URL.Query() {
			if name != "api-version" && !slices.Contains(strings.Fields(route.parameters), name) {
				azdoError(w, http.StatusBadRequest, "ArgumentException", "Unknown parameter "+name)
				return
			}
		}
		needsToken := (quirks.RunsNeedToken && strings.Contains(r.URL.Path, "/_apis/test/")) || (quirks.TestsNeedToken && strings.Contains(r.URL.Path, "/_apis/test"))
		header := r.Header.Get("Authorization")
		refused := header == "Basic "+base64.StdEncoding.EncodeToString([]byte(":"+RefusedToken))
		if refused || (needsToken && header == "") {
			a.refuse(w, r)
			return
		}
		route.handler(w, r)
	}
}

// refuseVersion returns nothing for the one version that a route takes. Usually that is the given one.
func (q Quirks) refuseVersion(r *http.Request, version string) (kind, message string) {
	asked := r.URL.Query().Get("api-version")
	number, _, _ := strings.Cut(asked, "-")
	if q.NewestVersion != "" && number > q.NewestVersion {
		return "VssVersionOutOfRangeException", "The requested REST API version of " + number + " is out of range for this server. " +
			"The latest REST API version this server supports is " + q.NewestVersion + "."
	}
	version = strings.Replace(version, "7.1", cmp.Or(q.NewestVersion, "7.1"), 1)
	if q.InPreview != "" && strings.Contains(r.URL.Path, q.InPreview) && !strings.Contains(version, "-") {
		version += "-preview"
	}
	if asked != version {
		return "VssInvalidPreviewVersionException", fmt.Sprintf("The requested version %q of the resource is under preview. "+
			"The -preview flag must be supplied in the api-version for such requests.", asked)
	}
	return "", ""
}

func (a *AzDO) refuse(w http.ResponseWriter, r *http.Request) {
	switch _, quirks := a.current(); {
	case quirks.Refusal == "203":
		write(w, http.StatusNonAuthoritativeInfo, "text/html; charset=utf-8", "\r\n<!DOCTYPE html><title>Sign In</title>")
	case quirks.Refusal == "redirect" || r.Header.Get("X-TFS-FedAuthRedirect") != "Suppress":
		http.Redirect(w, r, a.StorageURL+"/_signin?realm=azdo", http.StatusFound)
	default:
		azdoError(w, http.StatusUnauthorized, "UnauthorizedRequestException", "TF400813: not authorized: "+r.Header.Get("Authorization"))
	}
}

func (b Build) project() string { return cmp.Or(b.Project, "public") }

// inProject returns the builds of the request's project, which are not to be changed, or false once it has refused the caller.
func (a *AzDO) inProject(w http.ResponseWriter, r *http.Request) ([]Build, bool) {
	builds, _ := a.current()
	org, project := r.PathValue("org"), r.PathValue("project")
	isElsewhere := func(b Build) bool {
		return !strings.EqualFold(org, cmp.Or(b.Org, "dnceng-public")) || (project != b.project() && project != ProjectID)
	}
	if slices.ContainsFunc(builds, isElsewhere) {
		builds = slices.DeleteFunc(slices.Clone(builds), isElsewhere)
	}
	if r.Header.Get("Authorization") == "" && slices.ContainsFunc(builds, func(b Build) bool { return b.Private }) {
		a.refuse(w, r)
		return nil, false
	}
	return builds, true
}

func (a *AzDO) withBuild(next func(http.ResponseWriter, *http.Request, Build)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		builds, ok := a.inProject(w, r)
		id := cmp.Or(r.PathValue("build"), r.URL.Query().Get("buildId"), strings.TrimPrefix(r.URL.Query().Get("buildUri"), "vstfs:///Build/Build/"))
		wanted, _ := strconv.Atoi(id)
		if at := slices.IndexFunc(builds, func(b Build) bool { return b.ID == wanted }); at >= 0 {
			next(w, r, builds[at])
		} else if ok {
			azdoError(w, http.StatusNotFound, "BuildNotFoundException", "The requested build "+id+" could not be found.")
		}
	}
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(cmp.Or(r.PathValue(name), r.URL.Query().Get(name)))
	return n
}

// page cuts a list, and says in a header how to go on. The token needs escaping.
func page[T any](w http.ResponseWriter, r *http.Request, entries []T, size int) []T {
	const prefix = "2026+03/04&="
	start, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Query().Get("continuationToken"), prefix))
	end := min(start+min(cmp.Or(number(r, "$top"), size), size), len(entries))
	if end < len(entries) {
		w.Header().Set("x-ms-continuationtoken", prefix+strconv.Itoa(end))
	}
	return entries[start:end]
}

func (a *AzDO) listBuilds(w http.ResponseWriter, r *http.Request) {
	builds, ok := a.inProject(w, r)
	if !ok {
		return
	}
	query := r.URL.Query()
	differs := func(parameter, value string) bool {
		return query.Has(parameter) && !slices.Contains(strings.Split(query.Get(parameter), ","), value)
	}
	builds = slices.DeleteFunc(slices.Clone(builds), func(b Build) bool {
		return differs("branchName", b.branch()) || differs("repositoryId", b.repositoryID()) || differs("resultFilter", b.Result) ||
			differs("definitions", strconv.Itoa(b.Definition())) || !isWithin(b.Queued, query.Get("minTime"), query.Get("maxTime"))
	})
	if query.Get("queryOrder") == "queueTimeDescending" {
		slices.Reverse(builds)
	}
	size := shortPage
	if _, quirks := a.current(); quirks.FullPages {
		size = 1000
	}
	writeList(w, page(w, r, builds, size), a.buildJSON)
}

// isWithin is true of a zero time. Either bound may be "".
func isWithin(t time.Time, earliest, latest string) bool {
	from, _ := time.Parse(time.RFC3339, earliest)
	to, err := time.Parse(time.RFC3339, latest)
	return t.IsZero() || !t.Before(from) && (err != nil || !t.After(to))
}

// timeOr writes a time, or a usual one in place of none.
func timeOr(t time.Time, usual string) string {
	if t.IsZero() {
		return usual
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// Definition returns the id of its pipeline.
func (b Build) Definition() int { return numberOf(b.Pipeline, 129) }

func (a *AzDO) serveBuild(w http.ResponseWriter, _ *http.Request, b Build) {
	writeJSON(w, http.StatusOK, a.buildJSON(b))
}

func (b Build) commit() string {
	if strings.HasPrefix(b.branch(), "refs/pull/") {
		return cmp.Or(b.Commit, "1111111111111111111111111111111111111111")
	}
	return cmp.Or(b.Commit, commitOf(int64(b.ID)))
}

func (b Build) stage() string {
	if b.NoStages {
		return "__default"
	}
	return "Build"
}

func (b Build) pipeline() string   { return cmp.Or(b.Pipeline, "widget-ci") }
func (b Build) branch() string     { return cmp.Or(b.Branch, "refs/pull/42/merge") }
func (b Build) repository() string { return cmp.Or(b.Repository, "acme/widget") }

func (a *AzDO) buildJSON(b Build) string {
	outcome := `"status":"inProgress","result":"failed","finishTime":"0001-01-01T00:00:00"` // the result of an attempt before
	if b.Result != "" {
		outcome = fmt.Sprintf(`"status":"completed","result":%q,"finishTime":%q`, b.Result, timeOr(b.Ended, "2026-03-04T10:44:27.38Z"))
	}
	repository := fmt.Sprintf(`{"id":%s,"type":"GitHub","clean":null}`, quote(b.repository()))
	if b.EnterpriseHost != "" {
		repository = fmt.Sprintf(`{"id":%s,"type":"GitHubEnterprise","url":%s}`, quote(b.repository()), quote("https://"+b.EnterpriseHost+"/"+b.repository()+".git"))
	}
	if b.isInAzureRepos() {
		repository = fmt.Sprintf(`{"id":%q,"type":"TfsGit","name":%s}`, gitRepoID, quote(b.repository()))
	}
	trigger := `"reason":"individualCI","triggerInfo":{"ci.message":"Update widgets"},"parameters":null`
	if pull, ok := strings.CutPrefix(b.branch(), "refs/pull/"); ok {
		trigger = `"reason":"pullRequest","parameters":"{\"system.pullRequest.targetBranch\":\"main\"}","triggerInfo":{"pr.number":"` + strings.TrimSuffix(pull, "/merge") + `",` +
			`"pr.id":"4000000042","pr.sourceSha":"` + cmp.Or(b.Head, HeadSHA) + `","pr.title":"Retry failed dials","pr.sender.name":"octo"}`
		if b.isInAzureRepos() {
			trigger = b.policyTrigger()
		}
	}
	validation := `{"result":"warning","message":"A task is deprecated."}`
	if b.Invalid != "" {
		validation += `,{"result":"error","message":` + quote(b.Invalid) + `}`
	}
	return fmt.Sprintf(`{"id":%d,"buildNumber":"20260304.7",%s,%s,"queueTime":%q,"startTime":%q,`+
		`"lastChangedDate":%q,"definition":{"id":%d,"name":%q},"project":{"id":%q,"name":%s},"repository":%s,"sourceBranch":%s,`+
		`"sourceVersion":%q,"requestedFor":{"displayName":"GitHub","uniqueName":null},"validationResults":[%s],"triggeredByBuild":null}`,
		b.ID, outcome, trigger, timeOr(b.Queued, "2026-03-04T09:30:08.1587704Z"), timeOr(b.Queued, "2026-03-04T09:31:20.5222247Z"),
		cmp.Or(b.Changed, timeOr(b.Ended, "2026-03-04T10:44:27.497Z")), b.Definition(), b.pipeline(), ProjectID, quote(b.project()), repository, quote(b.branch()), b.commit(), validation)
}

func serveChanges(w http.ResponseWriter, r *http.Request, b Build) {
	writeList(w, page(w, r, b.Changes, shortPage), func(message string) string {
		return `{"id":"2222222222222222222222222222222222222222","message":` + quote(message) + `,"type":"GitHub","author":{"displayName":"Octo Cat"},"timestamp":"2026-03-04T09:28:00Z"}`
	})
}

func (a *AzDO) serveArtifacts(w http.ResponseWriter, r *http.Request, b Build) {
	if r.URL.Query().Get("$format") == "zip" {
		serveArtifact(w, b, r.URL.Query().Get("artifactName"), "")
		return
	}
	writeList(w, b.Artifacts, func(artifact Artifact) string {
		kind, link := "PipelineArtifact", fmt.Sprintf("%s/%d/%x/content?format=zip", a.StorageURL, b.ID, artifact.Name)
		if artifact.Container {
			kind, link = "Container", fmt.Sprintf("http://%s%s?artifactName=%s&api-version=7.1&%%24format=zip", r.Host, r.URL.Path, strings.ReplaceAll(artifact.Name, " ", "%20"))
		}
		return fmt.Sprintf(`{"id":5501,"name":%s,"resource":{"type":%q,"data":"0A1B2C","properties":{"artifactsize":"48211"},"downloadUrl":%s}}`, quote(artifact.Name), kind, quote(link))
	})
}

func (a *AzDO) servePipelineArtifact(w http.ResponseWriter, r *http.Request) {
	var id int
	var name string
	_, _ = fmt.Sscanf(r.URL.Path, "/%d/%x/content", &id, &name)
	builds, _ := a.current()
	at := slices.IndexFunc(builds, func(b Build) bool { return b.ID == id })
	if at < 0 {
		write(w, http.StatusOK, "text/html", "<!DOCTYPE html><title>Sign In</title>")
		return
	}
	serveArtifact(w, builds[at], name, r.URL.Query().Get("subPath"))
}

func serveArtifact(w http.ResponseWriter, b Build, name, subPath string) {
	for _, artifact := range b.Artifacts {
		at := slices.IndexFunc(artifact.Files, func(f File) bool { return "/"+f.Name == subPath })
		switch {
		case artifact.Name == name && subPath == "":
			write(w, http.StatusOK, "application/zip", Zip(artifact.Files...))
			return
		case artifact.Name == name && at >= 0:
			write(w, http.StatusOK, "application/octet-stream", artifact.Files[at].Content)
			return
		}
	}
	azdoError(w, http.StatusNotFound, "ArtifactNotFoundException", "No such artifact or file.")
}
