package fake

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// ReadOnlyToken may not write, like the token of a fork's pull request.
const ReadOnlyToken = "read-only-token"

// JobLogin is the author of every comment that the fake is sent.
const JobLogin = "github-actions[bot]"

// Comment is one on a pull request. Its id is its place in the repository's list, from firstCommentID.
type Comment struct {
	Pull         int
	Author, Body string
}

const firstCommentID = 3_000_000_001

// routeWrites adds the routes that the action uses through gh.
func (g *GitHub) routeWrites(api *http.ServeMux) {
	const repo = "/api/v3/repos/{owner}/{name}"
	for _, root := range []string{repo, "/api/v3/repositories/{index}"} {
		api.HandleFunc("GET "+root+"/issues/{pull}/comments", g.guard(withPull(g.listComments), ""))
	}
	api.HandleFunc("POST "+repo+"/issues/{pull}/comments", g.guard(needsWrite(withPull(g.addComment)), ""))
	api.HandleFunc("PATCH "+repo+"/issues/comments/{comment}", g.guard(needsWrite(g.editComment), ""))
	api.HandleFunc("POST "+repo+"/actions/runs/{run}/rerun-failed-jobs", g.guard(needsWrite(withRun(rerunFailedJobs)), ""))
}

// Comments returns a repository's comments as they now are.
func (g *GitHub) Comments(name string) []Comment {
	repos, _ := g.current()
	return repos[slices.IndexFunc(repos, func(repo Repo) bool { return repo.Name == name })].Comments
}

func needsWrite(next githubHandler) githubHandler {
	return func(w http.ResponseWriter, r *http.Request, repo Repo) {
		switch _, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); token {
		case "":
			githubError(w, http.StatusUnauthorized, "Requires authentication")
		case ReadOnlyToken:
			githubError(w, http.StatusForbidden, "Resource not accessible by integration")
		default:
			next(w, r, repo)
		}
	}
}

func commentJSON(place int, c Comment) string {
	user := "null" // the account is gone
	if c.Author != "" {
		user = fmt.Sprintf(`{"login":%q}`, c.Author)
	}
	return fmt.Sprintf(`{"id":%d,"user":%s,"body":%s}`, firstCommentID+int64(place), user, quote(c.Body))
}

func (g *GitHub) listComments(w http.ResponseWriter, r *http.Request, repo Repo, p Pull) {
	var entries []string
	for place, c := range repo.Comments {
		if c.Pull == p.Number {
			entries = append(entries, commentJSON(place, c))
		}
	}
	writePage(g, w, r, "", entries, func(entry string) string { return entry })
}

func (g *GitHub) addComment(w http.ResponseWriter, r *http.Request, repo Repo, p Pull) {
	repo.Comments = append(slices.Clone(repo.Comments), Comment{Pull: p.Number, Author: JobLogin})
	g.saveComment(w, r, repo, len(repo.Comments)-1, http.StatusCreated)
}

// editComment lets a writer edit anybody's comment, as GitHub does.
func (g *GitHub) editComment(w http.ResponseWriter, r *http.Request, repo Repo) {
	place := int(id64(r, "comment") - firstCommentID)
	if place < 0 || place >= len(repo.Comments) {
		githubError(w, http.StatusNotFound, "Not Found")
		return
	}
	repo.Comments = slices.Clone(repo.Comments)
	g.saveComment(w, r, repo, place, http.StatusOK)
}

func (g *GitHub) saveComment(w http.ResponseWriter, r *http.Request, repo Repo, place, code int) {
	var sent struct{ Body string }
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || sent.Body == "" || utf8.RuneCountInString(sent.Body) > 65536 {
		githubError(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	repo.Comments[place].Body = sent.Body
	g.Put(repo)
	writeJSON(w, code, commentJSON(place, repo.Comments[place]))
}

func rerunFailedJobs(w http.ResponseWriter, _ *http.Request, _ Repo, run WorkflowRun) {
	if run.Conclusion == "" {
		githubError(w, http.StatusForbidden, "This workflow is already running")
		return
	}
	writeJSON(w, http.StatusCreated, "{}")
}
