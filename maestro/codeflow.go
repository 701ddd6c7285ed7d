package maestro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

const usualVMR = "https://github.com/dotnet/dotnet"

// Codeflow is the flow of one repository into the VMR (the virtual monolithic
// repository, dotnet/dotnet) and back.
type Codeflow struct {
	Mapping     string `json:"mapping"` // its folder under src
	Repository  string `json:"repository,omitempty"`
	Branch      string `json:"branch,omitempty"`
	ForwardFlow *Flow  `json:"forwardFlow,omitempty"`
	Backflow    *Flow  `json:"backflow,omitempty"`
}

// Flow is one direction of a [Codeflow].
type Flow struct {
	SubscriptionID     string `json:"subscriptionId"`
	Channel            string `json:"channel"`
	Enabled            bool   `json:"enabled"`
	LastAppliedBuildID int    `json:"lastAppliedBuildId,omitempty"`
	// BuildsBehind is nil if no build was ever applied.
	BuildsBehind    *int      `json:"buildsBehind"`
	NewestBuildID   int       `json:"newestBuildId,omitempty"` // only if it is behind
	NewestBuildDate time.Time `json:"newestBuildDate,omitzero"`
	PullRequestURL  string    `json:"prUrl,omitempty"`
	LatestOutcome   *Outcome  `json:"latestOutcome,omitempty"`
	// Conflict is true if Maestro's code flow check fails on the pull request.
	Conflict bool `json:"conflict"`
}

func (w *wireFlow) describe() *Flow {
	if w == nil || w.Subscription == nil {
		return nil
	}
	s := w.Subscription.describe()
	flow := &Flow{SubscriptionID: s.ID, Channel: s.Channel, Enabled: s.Enabled, NewestBuildID: w.NewestBuildID, NewestBuildDate: w.NewestBuildDate.Time, Conflict: w.HasFailingCodeflowCheck}
	if applied := w.Subscription.LastAppliedBuild; applied != nil {
		flow.LastAppliedBuildID, flow.BuildsBehind = applied.ID, &applied.Staleness
	}
	if w.ActivePullRequest != nil {
		flow.PullRequestURL = link(w.ActivePullRequest.URL)
	}
	if w.LatestOutcome != nil {
		flow.LatestOutcome = new(w.LatestOutcome.describe())
	}
	return flow
}

// CodeflowsOptions names a branch of a VMR.
type CodeflowsOptions struct {
	MaxResults int    // default 200
	Repository string // default dotnet/dotnet
	Branch     string // default main
}

func (c *Client) fetchCodeflows(ctx context.Context, query url.Values) ([]wireCodeflow, error) {
	return get[[]wireCodeflow](ctx, c, read{path: "/codeflows", query: query, lifetime: flowLifetime})
}

// Codeflows gives both directions of flow for every repository in a branch of the VMR.
func (c *Client) Codeflows(ctx context.Context, opts *CodeflowsOptions) (*List[Codeflow], error) {
	opts = cmp.Or(opts, &CodeflowsOptions{})
	query := url.Values{"branch": {cmp.Or(branchName(opts.Branch), "main")}}
	top, err := resolveTop(ctx, opts.MaxResults, usualCount)
	if err = cmp.Or(err, setRepository(query, "repositoryUrl", cmp.Or(names.Trim(opts.Repository), usualVMR))); err != nil {
		return nil, err
	}
	listed, hint, err := respelled(ctx, c, query, func() ([]wireCodeflow, error) { return c.fetchCodeflows(ctx, query) })
	if err != nil {
		return nil, err
	}
	all := each(listed, func(w wireCodeflow) Codeflow {
		return Codeflow{shown(w.MappingName), shown(w.RepositoryURL), shown(w.RepositoryBranch), w.ForwardFlow.describe(), w.Backflow.describe()}
	})
	slices.SortStableFunc(all, func(a, b Codeflow) int { return cmp.Compare(a.Mapping, b.Mapping) })
	none := fmt.Sprintf("No code flows through %s of %s: name the VMR, not one of the repositories in it.", shown(query.Get("branch")), shown(query.Get("repositoryUrl")))
	return listOf(all, top, "mappings", "raise "+param.InResult(ctx, "count")).ifEmpty(none, hint), nil
}

// BackflowStatus says how far a build of the VMR has flowed back into its repositories.
type BackflowStatus struct {
	VMRBuildID int `json:"vmrBuildId"`
	// Computed is false for most builds: the service works it out only on request.
	Computed   bool      `json:"computed"`
	VMRCommit  string    `json:"vmrCommit,omitempty"`
	ComputedAt time.Time `json:"computedAt,omitzero"`
	List[Backflow]
}

// Backflow is where one subscription out of the VMR stands.
type Backflow struct {
	VMRBranch        string `json:"vmrBranch"`
	SubscriptionID   string `json:"subscriptionId"`
	TargetRepository string `json:"targetRepository"`
	TargetBranch     string `json:"targetBranch"`
	LastCommit       string `json:"lastBackflowedSha,omitempty"`
	// CommitDistance is nil if it is unknown.
	CommitDistance *int `json:"commitDistance"`
}

// BackflowStatus reads what the service has computed for a build of the VMR.
// [Client.Codeflows] is the better source, since it always has an answer.
func (c *Client) BackflowStatus(ctx context.Context, vmrBuildID int) (*BackflowStatus, error) {
	if err := checkID("build", vmrBuildID); err != nil {
		return nil, err
	}
	type wireStatus struct {
		VMRCommitSHA         string
		ComputationTimestamp httpx.Time
		BranchStatuses       map[string]struct {
			Branch               string
			SubscriptionStatuses []struct {
				SubscriptionID, TargetRepository, TargetBranch, LastBackflowedSHA string
				CommitDistance                                                    int
			}
		}
	}
	w, err := get[wireStatus](ctx, c, read{path: fmt.Sprint("/backflow-status/", vmrBuildID), lifetime: flowLifetime})
	status := &BackflowStatus{VMRBuildID: vmrBuildID, Computed: w.VMRCommitSHA != "", VMRCommit: shown(w.VMRCommitSHA), ComputedAt: w.ComputationTimestamp.Time}
	switch {
	case errors.Is(err, ErrInvalidInput):
		return nil, noSuchBuild(ErrNotFound, vmrBuildID)
	case err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, httpx.ErrNoContent):
		return nil, err
	case !status.Computed:
		status.Results, status.Note = []Backflow{}, "Maestro has not computed the backflow status of this build, which is usual. The codeflow statuses say where each backflow stands."
		return status, nil
	}
	var all []Backflow
	for key, branch := range w.BranchStatuses {
		for _, s := range branch.SubscriptionStatuses {
			flow := Backflow{shown(cmp.Or(branch.Branch, key)), shown(s.SubscriptionID), shown(s.TargetRepository), shown(s.TargetBranch), shown(s.LastBackflowedSHA), nil}
			// The service also says 0 when it could not count.
			if s.CommitDistance > 0 || s.LastBackflowedSHA == w.VMRCommitSHA {
				flow.CommitDistance = &s.CommitDistance
			}
			all = append(all, flow)
		}
	}
	slices.SortFunc(all, func(a, b Backflow) int {
		return cmp.Or(cmp.Compare(a.VMRBranch, b.VMRBranch), cmp.Compare(a.TargetRepository, b.TargetRepository), cmp.Compare(a.TargetBranch, b.TargetBranch))
	})
	status.List = *listOf(all, 500, "backflows", "see the codeflow statuses of one branch").ifEmpty("No subscription flows back from this build.")
	return status, nil
}
