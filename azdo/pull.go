package azdo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

type wirePull struct {
	PullRequestID                                                 wireNumber
	Status, MergeStatus, Title, Description                       string
	SourceRefName, TargetRefName                                  string
	IsDraft                                                       bool
	CreatedBy                                                     wireIdentity
	LastMergeSourceCommit, LastMergeTargetCommit, LastMergeCommit wireCommit
	ForkSource                                                    struct{ Name string }
	Repository                                                    struct {
		ID, Name string
		Project  struct{ ID, Name string }
	}
}

// Pull is a pull request in Azure Repos.
type Pull struct {
	Repo                       *Repo
	Number                     int
	URL                        string
	Title, Description, Author string
	Status                     string // active, completed or abandoned
	Draft                      bool
	// MergeStatus is that of its trial merge: notSet, queued, succeeded, conflicts, rejectedByPolicy or failure.
	MergeStatus              string
	HeadBranch, TargetBranch string
	// MergeCommit is the last trial merge, of HeadCommit into TargetCommit. There is none while they conflict.
	HeadCommit, TargetCommit, MergeCommit string

	repoID, projectID string
}

// Pull fetches a pull request.
func (r *Repo) Pull(ctx context.Context, number int) (*Pull, error) {
	address := r.route(fmt.Sprint("/pullrequests/", number), nil)
	w, err := getWhole(ctx, r, address, whileRunning, func(w wirePull) bool { return w.PullRequestID > 0 })
	if errors.Is(err, ErrNotFound) {
		const message = "Azure DevOps shows no pull request %d in %s. Check the URL: a private repository needs `az login` or AZDO_TOKEN"
		return nil, fault.New(err, fmt.Sprintf(message, number, r.URL))
	} else if err != nil {
		return nil, err
	}
	return r.describePull(w), nil
}

// PullFrom returns an active pull request from one of the repository's own branches, or nil if it has none.
func (r *Repo) PullFrom(ctx context.Context, branch string) (*Pull, error) {
	ref := "refs/heads/" + branch
	listed, err := getList[wirePull](ctx, r, r.route("/pullrequests", url.Values{"searchCriteria.sourceRefName": {ref}}), whileRunning)
	if at := slices.IndexFunc(listed, func(w wirePull) bool { return w.SourceRefName == ref && w.ForkSource.Name == "" }); at >= 0 {
		return r.describePull(listed[at]), nil
	}
	return nil, err
}

func (r *Repo) describePull(w wirePull) *Pull {
	// The service's own spelling, whatever was pasted, means one set of cache keys.
	if p, err := r.project.client.projectOf(Ref{Org: r.project.org, Project: cmp.Or(w.Repository.Project.Name, r.project.name)}); err == nil {
		r = p.repo(cmp.Or(w.Repository.Name, r.name))
	}
	return &Pull{
		Repo: r, Number: int(w.PullRequestID), URL: fmt.Sprint(r.URL, "/pullrequest/", w.PullRequestID),
		Title: shown(w.Title), Description: logtext.Clean(w.Description), Author: shown(w.CreatedBy.DisplayName),
		Status: spell(w.Status, []string{"active", "completed", "abandoned"}), Draft: w.IsDraft,
		MergeStatus: spell(cmp.Or(w.MergeStatus, "notSet"), []string{"notSet", "queued", "succeeded", "conflicts", "rejectedByPolicy", "failure"}),
		HeadBranch:  branchName(w.SourceRefName), TargetBranch: branchName(w.TargetRefName),
		HeadCommit: shown(w.LastMergeSourceCommit.CommitID), TargetCommit: shown(w.LastMergeTargetCommit.CommitID),
		MergeCommit: shown(w.LastMergeCommit.CommitID), repoID: w.Repository.ID, projectID: w.Repository.Project.ID,
	}
}

func (p *Pull) route(path string, query url.Values) string {
	return p.Repo.route(fmt.Sprint("/pullRequests/", p.Number, path), query)
}

// Builds returns the builds of the pull request's trial merges, newest first. Those of earlier pushes are among them.
func (p *Pull) Builds(ctx context.Context) ([]Build, error) {
	const maxBuilds = 999
	project, ref := p.Repo.project, fmt.Sprintf("refs/pull/%d/merge", p.Number)
	query := url.Values{"branchName": {ref}, "queryOrder": {queryOrders[0]}}
	if p.repoID != "" {
		query.Set("repositoryId", p.repoID)
		query.Set("repositoryType", azureReposType)
	}
	address := func(query url.Values) string { return project.route("build/builds", query) }
	listed, err := pageByToken[wireBuild](ctx, project.client, address, query, maxBuilds, whileRunning)
	// A repository on GitHub that the project builds may have a pull request of the same number.
	listed = lists.Keep(listed, func(w wireBuild) bool {
		isOfRepo := strings.EqualFold(w.Repository.ID, p.repoID) || strings.EqualFold(w.Repository.Name, p.Repo.name)
		return w.SourceBranch == ref && isOfRepo
	})
	slices.SortFunc(listed, func(a, b wireBuild) int { return cmp.Compare(b.ID, a.ID) })
	return lists.Map(listed, project.describeBuild), err
}

// An iteration is one push to a pull request.
type wireIteration struct {
	ID                               wireNumber
	SourceRefCommit, CommonRefCommit wireCommit
}

// lastIteration is stored under the head, so that it cannot be of an earlier push than the pull request is.
func (p *Pull) lastIteration(ctx context.Context) (wireIteration, error) {
	isWhole := func(list wireList[wireIteration]) bool { return len(list.Value) > 0 }
	list, err := getWhole(ctx, p.Repo, p.route("/iterations", nil)+"#"+url.PathEscape(p.HeadCommit), whileRunning, isWhole)
	if err != nil {
		return wireIteration{}, err
	}
	iterations := list.Value
	if ofHead := lists.Keep(iterations, func(w wireIteration) bool { return w.SourceRefCommit.CommitID == p.HeadCommit }); len(ofHead) > 0 {
		iterations = ofHead
	}
	return slices.MaxFunc(iterations, func(a, b wireIteration) int { return cmp.Compare(a.ID, b.ID) }), nil
}
