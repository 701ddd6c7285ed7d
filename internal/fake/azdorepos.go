package fake

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// GitRepo is a repository in Azure Repos. A [Build] of it has its name as Repository.
type GitRepo struct {
	Name    string
	Project string      // in dnceng-public; by default public
	Commits []GitCommit // oldest first
	Pulls   []GitPull
	Private bool
	NoIDs   bool // a list of changes does not name blobs, as in the specification's examples
}

// GitCommit is one of a repository's history.
type GitCommit struct {
	SHA, Parent string
	Merges      string // its second parent
	Branch      string // whose tip it became, if any
	Title       string
	Writes      map[string]string // contents, by path
	Deletes     []string
	Moves       map[string]string // old paths, by new path
}

const gitRepoID = "44444444-0000-4000-8000-000000000000"

// PutRepo sets the one repository in Azure Repos.
func (a *AzDO) PutRepo(repo GitRepo) {
	a.state.Lock()
	defer a.state.Unlock()
	a.repo = repo
}

func (a *AzDO) routeRepos(api *http.ServeMux) {
	const root, pull = "GET /azdo/{org}/{project}/_apis/", "/pullRequests/{pull}"
	const ofBranch = "searchCriteria.itemVersion.version searchCriteria.itemVersion.versionType searchCriteria.$top searchCriteria.toDate"
	for path, route := range map[string]azdoRoute{
		"":                  {a.withRepo(serveGitRepo), ""},
		"/commits":          {a.withRepo(serveGitCommits), ofBranch},
		"/commits/{commit}": {a.withRepo(serveGitCommit), ""},
		"/diffs/commits":    {a.withRepo(serveGitDiff), "baseVersion baseVersionType targetVersion targetVersionType diffCommonCommit $top $skip"},
		"/blobs/{blob}":     {a.withRepo(serveGitBlob), "$format"},
		"/items":            {a.withRepo(serveGitItem), "path versionDescriptor.version versionDescriptor.versionType $format"},
		"/pullrequests":     {a.withRepo(serveGitPulls), "searchCriteria.sourceRefName"},

		"/pullrequests/{pull}":                   {a.withPull(serveGitPull), ""},
		pull + "/statuses":                       {a.withPull(servePullStatuses), ""},
		pull + "/iterations":                     {a.withPull(serveIterations), ""},
		pull + "/iterations/{iteration}/changes": {a.withPull(serveIterationChanges), "$top $skip"},
	} {
		api.HandleFunc(root+"git/repositories/{repo}"+path, a.guard("7.1", route))
	}
	api.HandleFunc(root+"policy/evaluations", a.guard("7.1-preview.1", azdoRoute{a.withPull(serveEvaluations), "artifactId $top"}))
}

func (repo GitRepo) project() string { return cmp.Or(repo.Project, "public") }

func (a *AzDO) withRepo(next func(http.ResponseWriter, *http.Request, GitRepo)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.state.Lock()
		repo := a.repo
		a.state.Unlock()
		name := cmp.Or(r.PathValue("repo"), gitRepoID)
		isInProject := r.PathValue("org") == "dnceng-public" && strings.EqualFold(r.PathValue("project"), repo.project())
		switch {
		case !isInProject || name != gitRepoID && !strings.EqualFold(name, repo.Name):
			azdoError(w, http.StatusNotFound, "GitRepositoryNotFoundException", "TF401019: no such repository.")
		case repo.Private && r.Header.Get("Authorization") == "":
			a.refuse(w, r)
		default:
			next(w, r, repo)
		}
	}
}

func (repo GitRepo) fields() string {
	return fmt.Sprintf(`"id":%q,"name":%s,"project":{"id":%q,"name":%s,"state":"wellFormed"}`, gitRepoID, quote(repo.Name), ProjectID, quote(repo.project()))
}

func serveGitRepo(w http.ResponseWriter, _ *http.Request, repo GitRepo) {
	writeJSON(w, http.StatusOK, `{`+repo.fields()+`,"defaultBranch":"refs/heads/main"}`)
}

// lineage returns a commit and its ancestors by first parents, newest first. A version is a branch unless its type says otherwise.
func (repo GitRepo) lineage(version, versionType string) (commits []GitCommit) {
	for _, c := range slices.Backward(repo.Commits) {
		if versionType == "commit" && c.SHA == version || versionType != "commit" && c.Branch == version {
			commits, version, versionType = append(commits, c), c.Parent, "commit"
		}
	}
	return commits
}

// A gitFile remembers the path that it had when it was first written, so that a rename shows.
type gitFile struct{ content, origin string }

func (f gitFile) id() string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(f.content), f.content)))
}

func (repo GitRepo) tree(commit string) map[string]gitFile {
	files := map[string]gitFile{}
	for _, c := range slices.Backward(repo.lineage(commit, "commit")) {
		for path, old := range c.Moves {
			files[path] = files[old]
			delete(files, old)
		}
		for path, content := range c.Writes {
			files[path] = gitFile{content, cmp.Or(files[path].origin, path)}
		}
		for _, path := range c.Deletes {
			delete(files, path)
		}
	}
	return files
}

// fork returns the newest commit that both have, and how many each has after it.
func fork(base, head []GitCommit) (common string, ahead, behind int) {
	for ahead, c := range head {
		if behind := slices.IndexFunc(base, func(other GitCommit) bool { return other.SHA == c.SHA }); behind >= 0 {
			return c.SHA, ahead, behind
		}
	}
	return "", len(head), len(base)
}

// changes lists what differs. An iteration's list and a comparison's tell a rename and a deletion in different ways.
func (repo GitRepo) changes(base, head string, ofIteration bool) (entries []string) {
	before, after := repo.tree(base), repo.tree(head)
	add := func(kind, path, more, id, oldID string) {
		item := `"path":` + path
		for name, id := range map[string]string{"objectId": id, "originalObjectId": oldID} {
			if id != "" && !repo.NoIDs {
				item += fmt.Sprintf(`,%q:%q`, name, id)
			}
		}
		entries = append(entries, fmt.Sprintf(`{"changeType":%q,"item":{%s}%s}`, kind, item, more))
	}
	moved := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(after)) {
		file := after[path]
		old, isOld := before[path]
		source, isMoved := before[file.origin]
		switch {
		case isOld && old.content != file.content:
			add("edit", quote("/"+path), "", file.id(), old.id())
		case isOld:
		case isMoved:
			kind := map[bool]string{true: "rename", false: "edit, rename"}[source.content == file.content]
			field := map[bool]string{true: "originalPath", false: "sourceServerItem"}[ofIteration]
			add(kind, quote("/"+path), fmt.Sprintf(`,%q:%s`, field, quote("/"+file.origin)), file.id(), source.id())
			moved[file.origin] = true
		default:
			add("add", quote("/"+path), "", file.id(), "")
		}
	}
	for _, path := range slices.Sorted(maps.Keys(before)) {
		switch _, stays := after[path]; {
		case stays || moved[path] && ofIteration:
		case moved[path]:
			add("delete, sourceRename", quote("/"+path), "", "", before[path].id())
		case ofIteration:
			add("delete", "null", `,"originalPath":`+quote("/"+path), "", before[path].id())
		default:
			add("delete", quote("/"+path), "", "", before[path].id())
		}
	}
	return entries
}

// cut gives short pages, whatever $top asks for. next is 0 after the last.
func cut(r *http.Request, entries []string) (page string, next int) {
	const size = 60
	start := min(number(r, "$skip"), len(entries))
	end := min(start+min(cmp.Or(number(r, "$top"), size), size), len(entries))
	return strings.Join(entries[start:end], ","), end % max(len(entries), 1)
}

func noSuchVersion(w http.ResponseWriter) {
	azdoError(w, http.StatusNotFound, "GitUnresolvableToCommitException", "TF401175: the version could not be resolved.")
}

func serveGitDiff(w http.ResponseWriter, r *http.Request, repo GitRepo) {
	q := r.URL.Query()
	base, head := repo.lineage(q.Get("baseVersion"), q.Get("baseVersionType")), repo.lineage(q.Get("targetVersion"), q.Get("targetVersionType"))
	if base == nil || head == nil {
		noSuchVersion(w)
		return
	}
	common, ahead, behind := fork(base, head)
	from := map[bool]string{true: common, false: base[0].SHA}[q.Get("diffCommonCommit") == "true"]
	const folder = `{"item":{"gitObjectType":"tree","path":"/src","isFolder":true},"changeType":"edit"}`
	page, next := cut(r, append([]string{folder}, repo.changes(from, head[0].SHA, false)...))
	isWhole := map[bool]string{true: `"allChangesIncluded":true,`}[next == 0 && number(r, "$skip") == 0]
	writeJSON(w, http.StatusOK, fmt.Sprintf(`{%s"changes":[%s],"commonCommit":%q,"aheadCount":%d,"behindCount":%d}`, isWhole, page, common, ahead, behind))
}

func (c GitCommit) fields() string {
	const person = `{"name":"Normal Paulk","date":"2026-03-03T09:00:00Z"}`
	return fmt.Sprintf(`"commitId":%q,"author":%s,"committer":%s,"comment":%s`, c.SHA, person, person, quote(c.Title+"\n\nMore words."))
}

// serveGitCommits leaves out the parents, as the service does.
func serveGitCommits(w http.ResponseWriter, r *http.Request, repo GitRepo) {
	commits := repo.lineage(r.URL.Query().Get("searchCriteria.itemVersion.version"), r.URL.Query().Get("searchCriteria.itemVersion.versionType"))
	if commits == nil {
		noSuchVersion(w)
		return
	}
	writeList(w, commits, func(c GitCommit) string { return "{" + c.fields() + "}" })
}

func serveGitCommit(w http.ResponseWriter, r *http.Request, repo GitRepo) {
	commits := repo.lineage(r.PathValue("commit"), "commit")
	if commits == nil {
		noSuchVersion(w)
		return
	}
	parents := strings.Fields(commits[0].Parent + " " + commits[0].Merges)
	writeJSON(w, http.StatusOK, fmt.Sprintf(`{%s,"parents":%s}`, commits[0].fields(), array(parents, quote)))
}

// writeGitFile describes the file, unless its bytes were asked for.
func writeGitFile(w http.ResponseWriter, r *http.Request, file gitFile) {
	if r.URL.Query().Get("$format") == "octetstream" {
		write(w, http.StatusOK, "application/octet-stream", file.content)
	} else {
		writeJSON(w, http.StatusOK, fmt.Sprintf(`{"objectId":%q,"size":%d}`, file.id(), len(file.content)))
	}
}

func serveGitBlob(w http.ResponseWriter, r *http.Request, repo GitRepo) {
	for _, c := range repo.Commits {
		for _, content := range c.Writes {
			if file := (gitFile{content: content}); file.id() == r.PathValue("blob") {
				writeGitFile(w, r, file)
				return
			}
		}
	}
	azdoError(w, http.StatusNotFound, "GitObjectDoesNotExistException", "TF401035: no such object.")
}

func serveGitItem(w http.ResponseWriter, r *http.Request, repo GitRepo) {
	q := r.URL.Query()
	file, exists := repo.tree(q.Get("versionDescriptor.version"))[strings.TrimPrefix(q.Get("path"), "/")]
	if !exists || q.Get("versionDescriptor.versionType") != "commit" {
		azdoError(w, http.StatusNotFound, "GitItemNotFoundException", "TF401174: no such item.")
		return
	}
	writeGitFile(w, r, file)
}
