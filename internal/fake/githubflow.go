package fake

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// FlowPullBody is what Maestro writes in a pull request for these subscriptions.
func FlowPullBody(subscriptions ...string) (body string) {
	for _, id := range subscriptions {
		body += fmt.Sprintf("[marker]: <> (Begin:%s)\r\n## From the source\r\n- **Subscription**: %[1]s\r\n[marker]: <> (End:%[1]s)\r\n", id)
	}
	return body
}

// SourceManifest is a VMR's list of what it holds: here one folder, at a build's commit.
func SourceManifest(folder string, build int) File {
	return File{"src/source-manifest.json", fmt.Sprintf(`{"repositories":[{"barId":%d,"path":%q,"remoteUri":"https://github.com/acme/%[2]s","commitSha":%[3]q}],`+
		`"submodules":[{"path":%[2]q,"remoteUri":"https://github.com/other/library","commitSha":%[4]q}]}`, build, folder, BARCommit(build), HeadSHA)}
}

// sampleSources are the repositories that flow into the sample's.
func sampleSources() []Repo {
	return []Repo{{Name: "acme/arcade"}, {Name: "acme/core"}, {Name: "acme/dialer"}, {Name: "acme/parser"}}
}

var barCommits = regexp.MustCompile(`^[0-9a-f]{32}(\d{8})\.\.\.[0-9a-f]{32}(\d{8})$`)

// serveComparison knows the commits of BARCommit too.
func serveComparison(w http.ResponseWriter, r *http.Request, repo Repo) {
	if compareCommits(w, r, repo) {
		return
	}
	m := barCommits.FindStringSubmatch(r.PathValue("commits"))
	if m == nil {
		githubError(w, http.StatusNotFound, "Not Found")
		return
	}
	base, _ := strconv.Atoi(m[1])
	head, _ := strconv.Atoi(m[2])
	ahead, behind := max(commitsBetween(base, head), 0), max(commitsBetween(head, base), 0)
	var commits []string
	// A page starts at the oldest commit, but the unpaged list ends at the newest.
	first, end := max(ahead-250, 0), ahead
	if size := number(r, "per_page"); size > 0 {
		first, end = 0, min(ahead, size)
	}
	for i := first; i < end; i++ {
		commits = append(commits, fmt.Sprintf(`{"sha":%q,"commit":{"message":"Change %d\n\nIts reason.","author":{"name":"Octo Cat","date":"2026-03-03T07:00:00Z"}}}`, BARCommit(base+i+1), i+1))
	}
	writeTagged(w, r, fmt.Sprintf(`{"status":"ahead","ahead_by":%d,"behind_by":%d,"total_commits":%[1]d,"commits":[%[3]s],"files":[]}`, ahead, behind, strings.Join(commits, ",")))
}

func serveContents(w http.ResponseWriter, r *http.Request, repo Repo) {
	file, ok := firstOf(repo.Contents, func(f File) bool { return f.Name == r.PathValue("path") })
	if !ok {
		githubError(w, http.StatusNotFound, "Not Found")
		return
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(file.Content))
	writeTagged(w, r, fmt.Sprintf(`{"type":"file","encoding":"base64","content":%s}`, quote(encoded[:len(encoded)/2]+"\n"+encoded[len(encoded)/2:]+"\n")))
}

func (g *GitHub) findPulls(w http.ResponseWriter, r *http.Request, repo Repo) {
	found := only(repo.Pulls, func(p Pull) bool {
		owner, _, _ := strings.Cut(cmp.Or(p.HeadRepo, repo.Name), "/")
		hasState := r.FormValue("state") == "all" || p.Merged == (r.FormValue("state") == "closed")
		return hasState && (cmp.Or(p.Base, "main") == r.FormValue("base") || owner+":"+p.head() == r.FormValue("head"))
	})
	writePage(g, w, r, "", found, func(p Pull) string { return pullJSON(repo, p) })
}

// Repos returns the repositories on GitHub that the subscriptions name, with the tracked pull requests.
func (f Flows) Repos() (repos []Repo) {
	const github = "https://github.com/"
	var addresses []string
	for _, s := range f.Subscriptions {
		addresses = append(addresses, s.Source, s.Target)
	}
	slices.Sort(addresses)
	for _, address := range only(slices.Compact(addresses), func(a string) bool { return strings.HasPrefix(a, github) }) {
		repo := Repo{Name: strings.TrimPrefix(address, github)}
		for _, p := range f.PullRequests {
			if number, err := strconv.Atoi(strings.TrimPrefix(p.URL, address+"/pull/")); err == nil {
				repo.Pulls = append(repo.Pulls, Pull{Number: number, Body: FlowPullBody(p.Subscriptions...), Checks: []Check{{Name: "build", Conclusion: "success"}}})
			}
		}
		repos = append(repos, repo)
	}
	return repos
}
