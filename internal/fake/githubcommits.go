package fake

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Commit is one of a repository's history.
type Commit struct {
	SHA, Parent   string
	Branch        string // whose tip it became, if any
	Title, Author string
	Landed        time.Time
	Patches       Patches
	Checks        []Check
}

// Patches gives the hunks of each changed file, by its path. GitHub leaves out those that are [TooLarge].
type Patches map[string]string

// TooLarge stands for hunks that GitHub does not send.
const TooLarge = "too large"

// AnyEdit is a hunk far from every line that the samples name.
const AnyEdit = "@@ -900,2 +900,2 @@ func other() {\n-\tsize := 1\n+\tsize := 2\n }\n\\ No newline at end of file"

func (p Patches) entries() (entries []string) {
	for _, path := range slices.Sorted(maps.Keys(p)) {
		added, removed, hunks := strings.Count(p[path], "\n+"), strings.Count(p[path], "\n-"), `,"patch":`+quote(p[path])
		if p[path] == TooLarge {
			added, hunks = 9000, ""
		}
		entries = append(entries, fmt.Sprintf(`{"filename":%s,"status":"modified","additions":%d,"deletions":%d,"changes":%d%s}`, quote(path), added, removed, added+removed, hunks))
	}
	return entries
}

// CommitOf returns the commit that a run or a build of a branch has by default.
func CommitOf(id int64) string { return commitOf(id) }

// lineage returns a commit and its ancestors, newest first. The ref may be a branch.
func (repo Repo) lineage(ref string) (commits []Commit) {
	for _, c := range slices.Backward(repo.Commits) {
		if c.SHA == ref || c.Branch == ref && commits == nil {
			commits, ref = append(commits, c), c.Parent
		}
	}
	return commits
}

func (c Commit) fields() string {
	parents := "[]"
	if c.Parent != "" {
		parents = fmt.Sprintf(`[{"sha":%q}]`, c.Parent)
	}
	person := fmt.Sprintf(`{"name":%s,"date":%s}`, quote(cmp.Or(c.Author, "Octo Cat")), timeJSON(cmp.Or(c.Landed, runStart.Add(-24*time.Hour))))
	return fmt.Sprintf(`"sha":%q,"parents":%s,"author":null,"commit":{"message":%s,"author":%s,"committer":%[4]s}`, c.SHA, parents, quote(c.Title+"\n\nIts reason."), person)
}

func commitJSON(c Commit) string { return "{" + c.fields() + "}" }

func serveCommit(w http.ResponseWriter, r *http.Request, repo Repo) {
	found := repo.lineage(r.PathValue("sha"))
	if found == nil {
		githubError(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+r.PathValue("sha"))
		return
	}
	writeTagged(w, r, fmt.Sprintf(`{%s,"files":[%s]}`, found[0].fields(), strings.Join(found[0].Patches.entries(), ",")))
}

func (g *GitHub) listCommits(w http.ResponseWriter, r *http.Request, repo Repo) {
	found := repo.lineage(r.FormValue("sha"))
	if found == nil {
		githubError(w, http.StatusNotFound, "Not Found")
		return
	}
	until, err := time.Parse(time.RFC3339, r.FormValue("until"))
	writePage(g, w, r, "", only(found, func(c Commit) bool { return err != nil || !c.Landed.After(until) }), commitJSON)
}

// compareCommits reports whether the repository has both.
func compareCommits(w http.ResponseWriter, r *http.Request, repo Repo) bool {
	from, to, _ := strings.Cut(r.PathValue("commits"), "...")
	base, head := repo.lineage(from), repo.lineage(to)
	isShared := func(c Commit) bool {
		return slices.ContainsFunc(base, func(other Commit) bool { return other.SHA == c.SHA })
	}
	ahead := slices.IndexFunc(head, isShared)
	if ahead < 0 {
		return false
	}
	commits, files := slices.Clone(head[:ahead]), Patches{}
	slices.Reverse(commits)
	for _, c := range commits {
		maps.Copy(files, c.Patches)
	}
	writeTagged(w, r, fmt.Sprintf(`{"ahead_by":%d,"behind_by":%d,"merge_base_commit":%s,"commits":%s,"files":[%s]}`,
		ahead, len(base)-len(head[ahead:]), commitJSON(head[ahead]), array(commits, commitJSON), strings.Join(files.entries(), ",")))
	return true
}

func serveBranch(w http.ResponseWriter, r *http.Request, repo Repo) {
	level := map[bool]string{true: "off", false: "non_admins"}[repo.Required == nil]
	writeTagged(w, r, fmt.Sprintf(`{"name":%s,"protected":%t,"protection":{"required_status_checks":{"enforcement_level":%q,"contexts":%s}}}`,
		quote(r.PathValue("branch")), repo.Required != nil, level, array(repo.Required, quote)))
}

func (g *GitHub) listRules(w http.ResponseWriter, r *http.Request, repo Repo) {
	checks := array(repo.RequiredByRule, func(name string) string { return `{"context":` + quote(name) + `,"integration_id":15368}` })
	rules := []string{`{"type":"deletion"}`, `{"type":"required_status_checks","parameters":{"strict_required_status_checks_policy":false,"required_status_checks":` + checks + `}}`}
	writePage(g, w, r, "", rules, func(rule string) string { return rule })
}

func (g *GitHub) searchIssues(w http.ResponseWriter, r *http.Request) {
	repos, _ := g.current()
	filter, phrase, _ := strings.Cut(r.FormValue("q"), `"`)
	repo, isKnown := firstOf(repos, func(repo Repo) bool { return strings.EqualFold(filter, "repo:"+repo.Name+" is:issue is:open ") })
	if !isKnown || repo.Private && r.Header.Get("Authorization") == "" {
		githubError(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	w.Header().Set("X-RateLimit-Resource", "search")
	w.Header().Set("X-RateLimit-Remaining", "2")
	found := only(slices.Concat(repo.Issues, repo.Unlabelled), func(i Issue) bool { return strings.Contains(i.Title+i.Body, strings.TrimSuffix(phrase, `"`)) })
	writePage(g, w, r, "items", found, func(issue Issue) string { return issueJSON(repo, issue) })
}
