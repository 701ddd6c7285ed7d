package fake

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// WorkflowRun is a run of GitHub Actions.
type WorkflowRun struct {
	ID             int64
	Branch         string
	Event          string // by default push on main, and otherwise pull_request
	Workflow       string // by default CI
	Commit         string // by default HeadSHA for a pull request, and otherwise one of its own
	HeadRepo       string // a fork
	Conclusion     string // it is running without one
	Title          string
	Pull           int       // that it names, as one of a fork does not
	Created, Ended time.Time // by default on one morning long ago, which no filter of time leaves out
	Jobs           []ActionsJob
	Artifacts      []RunArtifact
}

// ActionsJob is a job of a run. Its id is [JobID] of its place.
type ActionsJob struct {
	Name        string
	Conclusion  string // "running" for none; by default "failure" if a step failed
	Runner      string // the name of its machine
	Attempt     int
	Start       time.Duration // after the run's
	Steps       []ActionsStep
	Annotations []Annotation // beside one for each step's exit code
	LogStatus   int          // in place of its log
	Log         string       // in place of the one made from its steps
}

// ActionsStep is a step. It takes two seconds, unless it has times of its own.
type ActionsStep struct {
	Name       string
	Output     string
	Exit       int
	Conclusion string // "running" for none; by default "failure" if Exit is not 0
	Start, End time.Time
}

// Annotation is one of the level "failure".
type Annotation struct {
	Path, Title, Message string
	Line                 int
}

// RunArtifact is an upload. Its id is [JobID] of its place too.
type RunArtifact struct {
	Name    string
	Files   []File
	Raw     bool // its one file is not zipped
	Expired bool
	Size    int           // as claimed
	Created time.Duration // after the run's start
}

// JobID returns an id beyond 32 bits for a run's job.
func JobID(run int64, place int) int64 { return 118_000_000_000 + run%100_000*10_000 + int64(place) }

var runStart = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

func (s ActionsStep) conclusion() string {
	if s.Conclusion == "running" {
		return ""
	}
	if s.Exit != 0 {
		return cmp.Or(s.Conclusion, "failure")
	}
	return cmp.Or(s.Conclusion, "success")
}

func (j ActionsJob) conclusion() string {
	switch {
	case j.Conclusion == "running":
		return ""
	case slices.ContainsFunc(j.Steps, func(s ActionsStep) bool { return s.conclusion() == "failure" }):
		return cmp.Or(j.Conclusion, "failure")
	}
	return cmp.Or(j.Conclusion, "success")
}

// timedSteps adds the runner's own steps, unless the job has a log of its own.
func (j ActionsJob) timedSteps() []ActionsStep {
	if j.Log != "" || len(j.Steps) == 0 {
		return j.Steps
	}
	steps := slices.Concat([]ActionsStep{{Name: "Set up job"}}, j.Steps, []ActionsStep{{Name: "Post Checkout"}, {Name: "Complete job"}})
	for i := range steps {
		steps[i].Start = runStart.Add(j.Start + time.Duration(2*i)*time.Second)
		steps[i].End = steps[i].Start.Add(2 * time.Second)
	}
	return steps
}

// log has CRLF, colours, and a byte order mark before each step.
func (j ActionsJob) log() string {
	if j.Log != "" {
		return j.Log
	}
	var log strings.Builder
	for _, s := range j.timedSteps() {
		opening := map[string]string{"Set up job": "Current runner version: '2.330.0'", "Post Checkout": "Post job cleanup.", "Complete job": "Cleaning up orphan processes"}[s.Name]
		opening = cmp.Or(opening, "##[group]Run ./ci.sh\n\x1b[36;1m./ci.sh || echo \"error: it failed\"\x1b[0m\nshell: /usr/bin/bash -e {0}\n##[endgroup]") + "\n"
		closing := ""
		if s.Exit != 0 {
			closing = fmt.Sprintf("##[error]Process completed with exit code %d.\n", s.Exit)
		} else if s.Conclusion == "cancelled" {
			closing = "##[error]The operation was canceled.\n"
		}
		if s.Conclusion == "skipped" {
			continue
		}
		log.WriteString("\uFEFF")
		// A step ends in the very second in which the next one starts.
		for i, part := range []string{opening, s.Output, closing} {
			stamp := s.Start.Add(time.Duration(i)*time.Second).Format("2006-01-02T15:04:05") + []string{".6000000Z ", ".0000000Z ", ".1000000Z "}[i]
			for line := range strings.Lines(part) {
				log.WriteString(stamp + strings.TrimSuffix(line, "\n") + "\r\n")
			}
		}
	}
	return log.String()
}

// WithLogsMade makes each job's log once, and not at every request.
func WithLogsMade(run WorkflowRun) WorkflowRun {
	run.Jobs = slices.Clone(run.Jobs)
	for i, job := range run.Jobs {
		run.Jobs[i].Log, run.Jobs[i].Steps = job.log(), job.timedSteps()
		for k := range run.Jobs[i].Steps {
			run.Jobs[i].Steps[k].Output = ""
		}
	}
	return run
}

// job returns one that starts with the run.
func (run WorkflowRun) job(place int) ActionsJob {
	job := run.Jobs[place]
	job.Start += cmp.Or(run.Created, runStart).Sub(runStart)
	return job
}

func (run WorkflowRun) attempt() int {
	attempt := 1
	for _, job := range run.Jobs {
		attempt = max(attempt, job.Attempt)
	}
	return attempt
}

// asOf returns the places of the jobs that stand in an attempt.
func (run WorkflowRun) asOf(attempt int, onlyRepeated bool) []int {
	var places []int
	for i, job := range run.Jobs {
		own := max(job.Attempt, 1)
		repeated := slices.ContainsFunc(run.Jobs, func(later ActionsJob) bool {
			return later.Name == job.Name && later.Attempt > own && later.Attempt <= attempt
		})
		if own == attempt || (own < attempt && !repeated && !onlyRepeated) {
			places = append(places, i)
		}
	}
	return places
}

func id64(r *http.Request, name string) int64 {
	id, _ := strconv.ParseInt(r.PathValue(name), 10, 64)
	return id
}

func withRun(next func(http.ResponseWriter, *http.Request, Repo, WorkflowRun)) githubHandler {
	return func(w http.ResponseWriter, r *http.Request, repo Repo) {
		id := id64(r, "run")
		if at := slices.IndexFunc(repo.Runs, func(run WorkflowRun) bool { return run.ID == id }); at >= 0 {
			next(w, r, repo, repo.Runs[at])
		} else {
			githubError(w, http.StatusNotFound, "Not Found")
		}
	}
}

// find returns the run and the place that an id made by JobID stands for.
func (repo Repo) find(id int64, count func(WorkflowRun) int) (run WorkflowRun, place int, ok bool) {
	for _, run := range repo.Runs {
		if place := id - JobID(run.ID, 0); place >= 0 && place < int64(count(run)) {
			return run, int(place), true
		}
	}
	return run, 0, false
}

func jobCount(run WorkflowRun) int      { return len(run.Jobs) }
func artifactCount(run WorkflowRun) int { return len(run.Artifacts) }

func withActionsJob(next func(http.ResponseWriter, *http.Request, Repo, WorkflowRun, int)) githubHandler {
	return func(w http.ResponseWriter, r *http.Request, repo Repo) {
		if run, place, ok := repo.find(id64(r, "job"), jobCount); ok {
			next(w, r, repo, run, place)
		} else {
			githubError(w, http.StatusNotFound, "Not Found")
		}
	}
}

func (run WorkflowRun) event() string {
	if run.Branch == "main" {
		return cmp.Or(run.Event, "push")
	}
	return cmp.Or(run.Event, "pull_request")
}

func (run WorkflowRun) commit() string {
	if run.event() == "pull_request" {
		return cmp.Or(run.Commit, HeadSHA)
	}
	return cmp.Or(run.Commit, commitOf(run.ID))
}

func commitOf(id int64) string { return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, id))) }

// numberOf gives a named workflow or pipeline an id, counted from the default one's.
func numberOf(name string, standard int) int {
	return standard + int(crc32.ChecksumIEEE([]byte(name))%1000)
}

func runJSON(repo Repo, run WorkflowRun, attempt int) string {
	if attempt < run.attempt() {
		run.Conclusion = "failure"
	}
	pulls := "null"
	if run.Pull > 0 {
		pulls = fmt.Sprintf(`[{"number":%d,"base":{"ref":"main","repo":{"id":7001}}}]`, run.Pull)
	}
	return fmt.Sprintf(`{"id":%d,"name":%q,"display_title":%s,"path":".github/workflows/ci.yml","workflow_id":%d,"run_attempt":%d,"event":%q,%s,"head_branch":%s,"head_sha":%q,`+
		`"repository":{"id":7001},"head_repository":{"full_name":%q},"pull_requests":%s,"created_at":%q,"updated_at":%q,"html_url":"https://github.com/%s/actions/runs/%[1]d"}`,
		run.ID, cmp.Or(run.Workflow, "CI"), quote(cmp.Or(run.Title, "Retry failed dials")), numberOf(run.Workflow, 5501), attempt, run.event(), stateJSON(run.Conclusion),
		quoteOrNull(run.Branch), run.commit(), cmp.Or(run.HeadRepo, repo.Name), pulls,
		timeOr(run.Created, "2026-03-02T01:40:00.000-08:00"), timeOr(run.Ended, "2026-03-02T10:04:10Z"), repo.Name)
}

func (g *GitHub) listRuns(w http.ResponseWriter, r *http.Request, repo Repo) {
	query, workflow := r.URL.Query(), number(r, "workflow")
	if file := r.PathValue("workflow"); workflow == 0 && file != "" && file != "ci.yml" { // which holds every workflow
		githubError(w, http.StatusNotFound, "Not Found")
		return
	}
	runs := slices.DeleteFunc(slices.Clone(repo.Runs), func(run WorkflowRun) bool {
		return (query.Has("branch") && run.Branch != query.Get("branch")) || (query.Has("head_sha") && run.commit() != query.Get("head_sha")) ||
			(query.Has("event") && run.event() != query.Get("event")) || !isWithin(run.Created, "", strings.TrimPrefix(query.Get("created"), "<=")) ||
			(workflow != 0 && workflow != numberOf(run.Workflow, 5501))
	})
	slices.Reverse(runs)
	writePage(g, w, r, "workflow_runs", runs, func(run WorkflowRun) string { return runJSON(repo, run, run.attempt()) })
}

func serveRun(w http.ResponseWriter, r *http.Request, repo Repo, run WorkflowRun) {
	writeTagged(w, r, runJSON(repo, run, cmp.Or(number(r, "attempt"), run.attempt())))
}

func timeJSON(t time.Time) string {
	if t.IsZero() {
		return "null"
	}
	return quote(t.Format(time.RFC3339))
}

func jobJSON(repo Repo, run WorkflowRun, place int) string {
	job, id := run.job(place), JobID(run.ID, place)
	steps, start, number := job.timedSteps(), runStart.Add(job.Start), -1
	end := start.Add(time.Duration(2*len(steps)) * time.Second)
	if job.conclusion() == "" {
		end = time.Time{}
	}
	return fmt.Sprintf(`{"id":%d,"run_id":%d,"run_attempt":%d,"name":%s,%s,"started_at":%s,"completed_at":%s,"html_url":"https://github.com/%s/actions/runs/%[2]d/job/%[1]d",`+
		`"check_run_url":"https://api.github.com/repos/%[8]s/check-runs/%[1]d","head_sha":%[9]q,"runner_name":%s,"steps":%s}`,
		id, run.ID, max(job.Attempt, 1), quote(job.Name), stateJSON(job.conclusion()), timeJSON(start), timeJSON(end), repo.Name, run.commit(), quoteOrNull(job.Runner),
		array(steps, func(s ActionsStep) string {
			number += 2 // they have gaps
			return fmt.Sprintf(`{"number":%d,"name":%s,%s,"started_at":%s,"completed_at":%s}`, number, quote(s.Name), stateJSON(s.conclusion()), timeJSON(s.Start), timeJSON(s.End))
		}))
}

func (g *GitHub) listJobs(w http.ResponseWriter, r *http.Request, repo Repo, run WorkflowRun) {
	_, quirks := g.current()
	places := run.asOf(cmp.Or(number(r, "attempt"), run.attempt()), quirks.OnlyRepeatedJobs)
	if r.URL.Query().Get("filter") == "all" {
		places = nil
		for i := range run.Jobs {
			places = append(places, i)
		}
	}
	writePage(g, w, r, "jobs", places, func(place int) string { return jobJSON(repo, run, place) })
}

func serveJob(w http.ResponseWriter, r *http.Request, repo Repo, run WorkflowRun, place int) {
	writeTagged(w, r, jobJSON(repo, run, place))
}

func (g *GitHub) listAnnotations(w http.ResponseWriter, r *http.Request, _ Repo, run WorkflowRun, place int) {
	entries := []string{`{"path":".github","start_line":1,"annotation_level":"warning","title":null,"message":"error: Node 16 is deprecated"}`}
	annotations := slices.Clone(run.Jobs[place].Annotations)
	for _, s := range run.Jobs[place].Steps {
		if s.Exit != 0 {
			annotations = append(annotations, Annotation{Message: fmt.Sprintf("Process completed with exit code %d.", s.Exit)})
		}
	}
	for _, a := range annotations {
		entries = append(entries, fmt.Sprintf(`{"path":%s,"start_line":%d,"start_column":null,"annotation_level":"failure","title":%s,"message":%s,"raw_details":null}`,
			quote(cmp.Or(a.Path, ".github")), a.Line, quoteOrNull(a.Title), quote(a.Message)))
	}
	writePage(g, w, r, "", entries, func(entry string) string { return entry })
}

func (g *GitHub) listArtifacts(w http.ResponseWriter, r *http.Request, _ Repo, run WorkflowRun) {
	var entries []string
	for i, a := range run.Artifacts {
		entries = append(entries, fmt.Sprintf(`{"id":%d,"name":%s,"size_in_bytes":%d,"expired":%t,"digest":null,"created_at":%s}`,
			JobID(run.ID, i), quote(a.Name), cmp.Or(a.Size, 20480), a.Expired, timeJSON(runStart.Add(cmp.Or(a.Created, 3*time.Second)))))
	}
	writePage(g, w, r, "artifacts", entries, func(entry string) string { return entry })
}

func (g *GitHub) redirect(w http.ResponseWriter, r *http.Request, kind string, id int64) {
	http.Redirect(w, r, fmt.Sprintf("%s/%s/%s/%d?rsct=text%%2Fplain&sig=%s", g.StorageURL, r.PathValue("index"), kind, id, Signature), http.StatusFound)
}

func (g *GitHub) redirectToLog(w http.ResponseWriter, r *http.Request, _ Repo, run WorkflowRun, place int) {
	switch status := run.Jobs[place].LogStatus; {
	case r.Header.Get("Authorization") == "":
		githubError(w, http.StatusForbidden, "Must have admin rights to Repository.")
	case status != 0:
		githubError(w, status, "Server Error")
	default:
		g.redirect(w, r, "log", JobID(run.ID, place))
	}
}

func (g *GitHub) redirectToArtifact(w http.ResponseWriter, r *http.Request, repo Repo) {
	switch run, place, ok := repo.find(id64(r, "artifact"), artifactCount); {
	case r.Header.Get("Authorization") == "":
		githubError(w, http.StatusForbidden, "You must have the actions scope to download artifacts.")
	case !ok || run.Artifacts[place].Expired:
		githubError(w, http.StatusGone, "Artifact has expired")
	default:
		g.redirect(w, r, "artifact", id64(r, "artifact"))
	}
}

func (g *GitHub) serveStorage(w http.ResponseWriter, r *http.Request) {
	var index int
	var kind string
	var id int64
	_, err := fmt.Sscan(strings.ReplaceAll(r.URL.Path, "/", " "), &index, &kind, &id)
	if err != nil || r.Header.Get("Authorization") != "" || r.URL.RawQuery != "rsct=text%2Fplain&sig="+Signature {
		blobError(w, http.StatusForbidden, "AuthenticationFailed", "The signature of "+r.RequestURI+" did not match.")
		return
	}
	repos, _ := g.current()
	if kind == "artifact" {
		run, place, _ := repos[index].find(id, artifactCount)
		if a := run.Artifacts[place]; a.Raw {
			write(w, http.StatusOK, "application/octet-stream", a.Files[0].Content)
		} else {
			write(w, http.StatusOK, "application/zip", Zip(a.Files...))
		}
		return
	}
	if run, place, _ := repos[index].find(id, jobCount); run.Jobs[place].conclusion() == "" {
		blobError(w, http.StatusNotFound, "BlobNotFound", "There is no such blob.")
	} else {
		write(w, http.StatusOK, "text/plain", run.job(place).log())
	}
}
