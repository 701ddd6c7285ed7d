package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Job is a Helix job to serve.
type Job struct {
	ID, Queue, Source string
	Created, Finished string            // a default is used if empty
	Properties        map[string]string // such as BuildId
	Errors            []string
	Items             []Item
	DockerTag         string
	Correlation       []Payload // shared by its items; nil for a default

	Running  bool // it has no Finished time
	Unlisted int  // items that it counts but does not list yet
	// Private makes anonymous callers see false data, and storage want a signature.
	Private bool
	// UnsignedLinks leaves the signature out of a private job's links.
	UnsignedLinks bool
	// OldList leaves exit codes and console links out of the work item list.
	OldList bool

	hidden bool // it is private, and the caller anonymous
}

// Item is a work item to serve.
type Item struct {
	Name    string
	State   string // "Finished" if empty
	Exit    int    // shown only when State is empty
	Console string
	Files   []File
	Errors  []string
	Command string // by default it prints Console and exits with Exit
	Payload string // an archive, such as Zip makes; a default is used if empty

	NoPayload    bool // it was sent with a command alone
	NoConsole    bool // its console has expired, or was never written
	DeadLettered bool
	SaysPassed   bool // its details give that state, with its exit code
}

// File is an upload.
type File struct{ Name, Content string }

// Helix is the Helix API and, on another origin, its blob storage.
type Helix struct {
	recorder
	URL        string // has a path, which exposes a client that drops it
	StorageURL string

	state sync.Mutex
	jobs  []Job

	filtersByBuild atomic.Bool
}

// What the fake takes for a bad token, and the signature of private links.
const (
	RefusedToken = "refused-token"
	Signature    = "c2lnbmVkLWJ5LWZha2U"
)

const (
	helixPrefix    = "/helix"
	helixVersion   = "2019-06-17"
	deadLetterPath = "/core-eng/helix-workitem-deadletter.txt"
	consoleName    = "console.9f8e7d6c.log"
)

// NewHelix starts the servers on loopback.
func NewHelix(jobs ...Job) *Helix {
	h := &Helix{jobs: jobs}
	api := http.NewServeMux()
	for _, root := range []string{helixPrefix + "/api", helixPrefix + "/api/" + helixVersion} {
		api.HandleFunc("GET "+root+"/jobs", h.guard(h.listJobs, "Source", "Creator", "Type", "Build", "Name", "count"))
		job, item := "GET "+root+"/jobs/{job}", "GET "+root+"/jobs/{job}/workitems/{item}"
		api.HandleFunc(job, h.guard(h.withJob(h.summaryJSON)))
		api.HandleFunc(job+"/details", h.guard(h.withJob(h.detailsJSON)))
		api.HandleFunc(job+"/pf", h.guard(h.withJob(passFailJSON)))
		api.HandleFunc(job+"/results", h.guard(h.withJob(h.resultsJSON)))
		api.HandleFunc(job+"/workitems", h.guard(h.withJob(h.itemListJSON)))
		api.HandleFunc(item, h.guard(h.withItem(h.serveItem)))
		api.HandleFunc(item+"/console", h.guard(h.withItem(h.serveConsole)))
		api.HandleFunc(item+"/files", h.guard(h.withItem(h.serveFileList), "latestOnly"))
		api.HandleFunc(item+"/files/{file}", h.guard(h.withItem(h.serveFile), "latestOnly"))
	}
	api.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { helixError(w, http.StatusBadRequest, "No such route.") })
	h.StorageURL = h.serve(true, http.HandlerFunc(h.serveBlob))
	h.URL = h.serve(false, api) + helixPrefix
	h.start()
	return h
}

// Put adds a job, or replaces the one with its id.
func (h *Helix) Put(job Job) {
	h.state.Lock()
	defer h.state.Unlock()
	h.jobs = append(slices.DeleteFunc(slices.Clone(h.jobs), func(j Job) bool { return j.ID == job.ID }), job)
}

// Replace makes these the only jobs.
func (h *Helix) Replace(jobs []Job) {
	h.state.Lock()
	defer h.state.Unlock()
	h.jobs = jobs
}

func (h *Helix) allJobs() []Job {
	h.state.Lock()
	defer h.state.Unlock()
	return h.jobs
}

func (h *Helix) job(id string) (Job, bool) {
	jobs := h.allJobs()
	if i := slices.IndexFunc(jobs, func(j Job) bool { return j.ID == id }); i >= 0 {
		return jobs[i], true
	}
	return Job{}, false
}

func (j Job) item(name string) (Item, bool) {
	if i := slices.IndexFunc(j.Items, func(it Item) bool { return it.Name == name }); i >= 0 {
		return j.Items[i], true
	}
	return Item{}, false
}

func helixError(w http.ResponseWriter, code int, message string) {
	writeJSON(w, code, fmt.Sprintf(`{"Message":%s,"ActivityId":"0HN4FAKE","Errors":["%d"]}`, quote(message), code))
}

// guard checks what all routes share: version, parameters, escaping and token.
func (h *Helix) guard(next http.HandlerFunc, parameters ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("api-version") != helixVersion && !strings.Contains(r.URL.Path, "/api/"+helixVersion+"/") {
			helixError(w, http.StatusBadRequest, "An API version is required.")
			return
		}
		for name := range query {
			isProperty := strings.HasPrefix(name, "Properties[") && slices.Contains(parameters, "count")
			if name != "api-version" && !isProperty && !slices.Contains(parameters, name) {
				helixError(w, http.StatusBadRequest, "Unknown parameter "+name)
				return
			}
		}
		if rawPath, _, _ := strings.Cut(r.RequestURI, "?"); strings.ContainsAny(rawPath, "+:@=&$") {
			helixError(w, http.StatusBadRequest, "The path is not fully escaped.")
			return
		}
		if header := r.Header.Get("Authorization"); header != "" && (!strings.HasPrefix(header, "token ") || header == "token "+RefusedToken) {
			helixError(w, http.StatusUnauthorized, "Invalid credential: "+header)
			return
		}
		next(w, r)
	}
}

// seenBy is the job as a caller sees it: without a token, a private job's
// items look as if they had never started.
func (h *Helix) seenBy(w http.ResponseWriter, r *http.Request) (Job, bool) {
	job, ok := h.job(r.PathValue("job"))
	if !ok {
		helixError(w, http.StatusNotFound, "Job not found.")
	}
	if job.Private && r.Header.Get("Authorization") == "" {
		job.hidden, job.Items = true, slices.Clone(job.Items)
		for i, it := range job.Items {
			job.Items[i] = Item{Name: it.Name, State: "Unscheduled", NoConsole: true}
		}
	}
	return job, ok
}

func (h *Helix) withJob(body func(Job) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if job, ok := h.seenBy(w, r); ok {
			writeJSON(w, http.StatusOK, body(job))
		}
	}
}

func (h *Helix) withItem(next func(http.ResponseWriter, *http.Request, Job, Item)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		job, ok := h.seenBy(w, r)
		if !ok {
			return
		}
		if it, ok := job.item(r.PathValue("item")); ok {
			next(w, r, job, it)
		} else {
			helixError(w, http.StatusNotFound, "Work item not found.")
		}
	}
}

// FilterByBuild makes a list of jobs heed that property.
func (h *Helix) FilterByBuild() { h.filtersByBuild.Store(true) }

// listJobs by default ignores the property filter, which a client cannot rely on.
func (h *Helix) listJobs(w http.ResponseWriter, r *http.Request) {
	source := r.URL.Query().Get("Source")
	jobs := only(h.allJobs(), func(j Job) bool { return source == "" || j.Source == source })
	if build := r.URL.Query().Get("Properties[BuildId]"); build != "" && h.filtersByBuild.Load() {
		jobs = only(jobs, func(j Job) bool { return j.Properties["BuildId"] == build })
	}
	slices.Reverse(jobs)
	count, _ := strconv.Atoi(r.URL.Query().Get("count"))
	writeJSON(w, http.StatusOK, array(jobs[:min(len(jobs), cmp.Or(count, 2))], h.summaryJSON))
}

func (h *Helix) serveItem(w http.ResponseWriter, _ *http.Request, job Job, it Item) {
	writeJSON(w, http.StatusOK, h.itemDetailsJSON(job, it))
}

func (h *Helix) serveConsole(w http.ResponseWriter, r *http.Request, job Job, it Item) {
	job.UnsignedLinks = false
	switch {
	case it.NoConsole:
		helixError(w, http.StatusNotFound, "No console log.")
	case it.DeadLettered && it.Console == "":
		http.Redirect(w, r, h.StorageURL+deadLetterPath, http.StatusFound)
	default:
		http.Redirect(w, r, h.blobLink(job, it, consoleName), http.StatusFound)
	}
}

func (h *Helix) serveFileList(w http.ResponseWriter, r *http.Request, job Job, it Item) {
	if !r.URL.Query().Has("latestOnly") {
		helixError(w, http.StatusBadRequest, "The default of latestOnly is not known: send it.")
		return
	}
	writeJSON(w, http.StatusOK, array(it.uploads(), func(f File) string {
		return fmt.Sprintf(`{"Name":%s,"Link":%s}`, quote(f.Name), quote(h.blobLink(job, it, f.Name)))
	}))
}

func (h *Helix) serveFile(w http.ResponseWriter, r *http.Request, job Job, it Item) {
	name := r.PathValue("file")
	if strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		helixError(w, http.StatusBadRequest, "The file name is not ASCII.")
		return
	}
	http.Redirect(w, r, h.blobLink(job, it, name), http.StatusFound)
}

// uploads holds the console too, as the real list does.
func (it Item) uploads() []File {
	if it.NoConsole || (it.DeadLettered && it.Console == "") {
		return it.Files
	}
	return append([]File{{consoleName, it.Console}}, it.Files...)
}
