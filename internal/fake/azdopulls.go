package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// GitPull is a pull request in Azure Repos. A field left empty gets a usual value.
type GitPull struct {
	Number              int
	Pushes              []string // the head after each, oldest first
	Target, Merge       string   // the commits of its last trial merge
	Branch, Into        string
	Author              string
	Status, MergeStatus string
	Draft               bool
	Policies            []Evaluation
	Statuses            []PullStatus
}

// Evaluation is what a policy makes of a pull request.
type Evaluation struct {
	Type               string // Build, Status or another display name
	Name               string // of the pipeline or the status
	Status             string
	Optional, Disabled bool
	Build              int    // with none, it has no context
	Head               string // that was built
	Expired, Behind    bool
}

// PullStatus is one that a service posted, in the genre ci.
type PullStatus struct {
	Name, State, URL string
	Iteration        int
}

func (p GitPull) head() string   { return p.Pushes[len(p.Pushes)-1] }
func (p GitPull) source() string { return "refs/heads/" + cmp.Or(p.Branch, "fix") }

func (a *AzDO) withPull(next func(http.ResponseWriter, *http.Request, GitRepo, GitPull)) http.HandlerFunc {
	return a.withRepo(func(w http.ResponseWriter, r *http.Request, repo GitRepo) {
		id := cmp.Or(r.PathValue("pull"), strings.TrimPrefix(r.URL.Query().Get("artifactId"), "vstfs:///CodeReview/CodeReviewId/"+ProjectID+"/"))
		if at := slices.IndexFunc(repo.Pulls, func(p GitPull) bool { return strconv.Itoa(p.Number) == id }); at >= 0 {
			next(w, r, repo, repo.Pulls[at])
		} else {
			azdoError(w, http.StatusNotFound, "GitPullRequestNotFoundException", "TF401180: no such pull request.")
		}
	})
}

func (repo GitRepo) pullJSON(p GitPull) string {
	merge := ""
	if p.Merge != "" && p.MergeStatus != "conflicts" {
		merge = fmt.Sprintf(`"lastMergeCommit":{"commitId":%q},`, p.Merge)
	}
	return fmt.Sprintf(`{"repository":{%s},"pullRequestId":%d,"codeReviewId":%[2]d,"status":%q,"isDraft":%t,"createdBy":{"displayName":%s},`+
		`"title":"Retry failed dials","description":null,"sourceRefName":%s,"targetRefName":%s,"mergeStatus":%q,%s`+
		`"lastMergeSourceCommit":{"commitId":%q},"lastMergeTargetCommit":{"commitId":%q},"supportsIterations":true,`+
		`"artifactId":"vstfs:///Git/PullRequestId/%s%%2f%s%%2f%[2]d"}`,
		repo.fields(), p.Number, cmp.Or(p.Status, "active"), p.Draft, quote(cmp.Or(p.Author, "Normal Paulk")), quote(p.source()),
		quote("refs/heads/"+cmp.Or(p.Into, "main")), cmp.Or(p.MergeStatus, "succeeded"), merge, p.head(), p.Target, ProjectID, gitRepoID)
}

func serveGitPull(w http.ResponseWriter, _ *http.Request, repo GitRepo, p GitPull) {
	writeJSON(w, http.StatusOK, repo.pullJSON(p))
}

func serveGitPulls(w http.ResponseWriter, r *http.Request, repo GitRepo) {
	differs := func(p GitPull) bool {
		return p.Status != "" || p.source() != r.URL.Query().Get("searchCriteria.sourceRefName")
	}
	writeList(w, slices.DeleteFunc(slices.Clone(repo.Pulls), differs), repo.pullJSON)
}

func (repo GitRepo) forkOf(p GitPull, head string) string {
	common, _, _ := fork(repo.lineage(p.Target, "commit"), repo.lineage(head, "commit"))
	return common
}

func serveIterations(w http.ResponseWriter, _ *http.Request, repo GitRepo, p GitPull) {
	writeList(w, p.Pushes, func(head string) string {
		return fmt.Sprintf(`{"id":%d,"sourceRefCommit":{"commitId":%q},"targetRefCommit":{"commitId":%q},"commonRefCommit":{"commitId":%q},"hasMoreCommits":false}`,
			slices.Index(p.Pushes, head)+1, head, p.Target, repo.forkOf(p, head))
	})
}

func serveIterationChanges(w http.ResponseWriter, r *http.Request, repo GitRepo, p GitPull) {
	iteration := number(r, "iteration")
	if iteration < 1 || iteration > len(p.Pushes) || number(r, "$top") > 2000 {
		azdoError(w, http.StatusBadRequest, "InvalidArgumentValueException", "No such iteration, or too large a page.")
		return
	}
	head := p.Pushes[iteration-1]
	page, next := cut(r, repo.changes(repo.forkOf(p, head), head, true))
	more := ""
	if next > 0 {
		more = fmt.Sprintf(`,"nextSkip":%d,"nextTop":50`, next)
	}
	writeJSON(w, http.StatusOK, `{"changeEntries":[`+page+`]`+more+`}`)
}

// servePullStatuses lists every one that was ever posted. The state notSet is left out.
func servePullStatuses(w http.ResponseWriter, _ *http.Request, _ GitRepo, p GitPull) {
	id := 0
	writeList(w, p.Statuses, func(s PullStatus) string {
		id++
		text := fmt.Sprintf(`{"id":%d,"description":"Sample status","context":{"name":%s,"genre":"ci"},"targetUrl":%s`, id, quote(s.Name), quote(s.URL))
		if s.State != "" {
			text += `,"state":` + quote(s.State)
		}
		if s.Iteration > 0 {
			text += fmt.Sprint(`,"iterationId":`, s.Iteration)
		}
		return text + "}"
	})
}

func serveEvaluations(w http.ResponseWriter, _ *http.Request, _ GitRepo, p GitPull) {
	writeList(w, p.Policies, func(e Evaluation) string {
		kind, settings, context := "fa4e907d-c16b-4a4c-9dfa-4906e5d171dd", `"minimumApproverCount":1`, "null"
		switch e.Type {
		case "Build":
			kind = "0609b952-1397-4640-95ec-e00a01b2c241"
			settings = fmt.Sprintf(`"buildDefinitionId":%d,"displayName":null,"validDuration":720.0`, numberOf(e.Name, 129))
		case "Status":
			kind, settings = "cbdc66da-9728-4af8-aada-9a5a32e4a226", `"statusGenre":"ci","statusName":`+quote(e.Name)
		}
		if e.Build > 0 {
			context = fmt.Sprintf(`{"lastMergeSourceCommitId":%q,"buildId":%d,"buildDefinitionId":%d,"buildDefinitionName":%s,`+
				`"buildIsNotCurrent":%t,"isExpired":%t,"buildOutputPreview":null}`,
				cmp.Or(e.Head, p.head()), e.Build, numberOf(e.Name, 129), quote(cmp.Or(e.Name, "widget-ci")), e.Behind || e.Expired, e.Expired)
		}
		return fmt.Sprintf(`{"status":%q,"configuration":{"isEnabled":%t,"isBlocking":%t,"isDeleted":false,"type":{"id":%q,"displayName":%s},`+
			`"settings":{%s,"scope":[{"refName":"refs/heads/main","matchKind":"Exact","repositoryId":null}]}},"context":%s}`,
			e.Status, !e.Disabled, !e.Optional, kind, quote(e.Type), settings, context)
	})
}

func (b Build) isInAzureRepos() bool { return !strings.Contains(b.repository(), "/") }

func (b Build) repositoryID() string {
	if b.isInAzureRepos() {
		return gitRepoID
	}
	return b.repository()
}

// policyTrigger is that of a pull request in Azure Repos, which tells less than one on GitHub.
func (b Build) policyTrigger() string {
	parameters := `{"system.pullRequest.targetBranch":"refs/heads/main"`
	if b.Head != "" {
		parameters += `,"system.pullRequest.sourceCommitId":` + quote(b.Head)
	}
	return fmt.Sprintf(`"reason":"pullRequest","parameters":%s,"triggerInfo":{"pr.number":%q,"pr.isFork":"False"}`, quote(parameters+"}"), strings.Split(b.branch(), "/")[2])
}
