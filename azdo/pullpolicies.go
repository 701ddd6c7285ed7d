package azdo

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/lists"
)

// The ids of policy types, which are the same in every organization.
const (
	buildPolicyType  = "0609b952-1397-4640-95ec-e00a01b2c241"
	statusPolicyType = "cbdc66da-9728-4af8-aada-9a5a32e4a226"
)

// The specification leaves the keys of settings and context open.
type wireEvaluation struct {
	Status        string
	Configuration struct {
		IsBlocking, IsDeleted bool
		IsEnabled             *bool
		Type                  struct{ ID, DisplayName string }
		Settings              struct {
			DisplayName, StatusGenre, StatusName string
			BuildDefinitionID                    wireNumber
		}
	}
	Context struct {
		BuildID, BuildDefinitionID                   wireNumber
		BuildDefinitionName, LastMergeSourceCommitID string
		IsExpired, BuildIsNotCurrent                 bool
	}
}

// Policy is what a rule of the target branch makes of a pull request.
type Policy struct {
	// Kind is build or status if it asks for one of those, and otherwise "", as for reviewers.
	Kind string
	// Name is, for a status, that of the [PullStatus]. It may be "" for a build.
	Name     string
	Status   string // queued, running, approved, rejected or broken
	Blocking bool

	// The rest is of a build, and zero where it is not known.
	DefinitionID, BuildID int
	BuildURL              string
	HeadCommit            string // of the pull request, as it was built
	Expired               bool
}

// Policies returns those that apply to the pull request.
func (p *Pull) Policies(ctx context.Context) ([]Policy, error) {
	if p.projectID == "" {
		return nil, fault.New(nil, "the pull request does not name its project")
	}
	project := p.Repo.project
	query := url.Values{"artifactId": {fmt.Sprintf("vstfs:///CodeReview/CodeReviewId/%s/%d", p.projectID, p.Number)}, "$top": {strconv.Itoa(maxPageSize)}}
	address := project.client.api.URL(project.path()+"/_apis/policy/evaluations?"+withVersion(query, apiVersion+"-preview.1"), nil)
	listed, err := getList[wireEvaluation](ctx, p.Repo, address+"#"+url.PathEscape(p.HeadCommit), whileRunning)
	if len(listed) >= maxPageSize {
		return nil, fault.New(nil, fmt.Sprintf("the pull request has %d policies or more", maxPageSize))
	}
	return lists.Map(lists.Keep(listed, wireEvaluation.applies), project.describePolicy), err
}

func (w wireEvaluation) applies() bool {
	isOff := w.Configuration.IsDeleted || w.Configuration.IsEnabled != nil && !*w.Configuration.IsEnabled
	return !isOff && !strings.EqualFold(w.Status, "notApplicable")
}

func (p project) describePolicy(w wireEvaluation) Policy {
	kind, settings, built := w.Configuration.Type, w.Configuration.Settings, w.Context
	policy := Policy{
		Name: shown(cmp.Or(kind.DisplayName, kind.ID)), Blocking: w.Configuration.IsBlocking,
		Status:       spell(w.Status, []string{"queued", "running", "approved", "rejected", "broken"}),
		DefinitionID: int(cmp.Or(built.BuildDefinitionID, settings.BuildDefinitionID)), BuildID: int(built.BuildID),
	}
	switch {
	case strings.EqualFold(kind.ID, buildPolicyType) || kind.DisplayName == "Build" || policy.DefinitionID+policy.BuildID > 0:
		policy.Kind, policy.Name = "build", shown(cmp.Or(settings.DisplayName, built.BuildDefinitionName))
		policy.HeadCommit = shown(built.LastMergeSourceCommitID)
		// A build is not current once either branch has moved. A policy may allow that of the target, which only the head can show.
		policy.Expired = built.IsExpired || built.BuildIsNotCurrent && policy.HeadCommit == ""
	case strings.EqualFold(kind.ID, statusPolicyType) || settings.StatusName != "":
		policy.Kind, policy.Name = "status", cmp.Or(statusName(settings.StatusGenre, settings.StatusName), policy.Name)
	}
	if policy.BuildID > 0 {
		policy.BuildURL = p.webURL(policy.BuildID)
	}
	return policy
}

func statusName(genre, name string) string { return shown(strings.Trim(genre+"/"+name, "/")) }

type wireStatus struct {
	ID, IterationID               wireNumber
	State, Description, TargetURL string
	Context                       struct{ Genre, Name string }
}

// PullStatus is what a service has posted on a pull request.
type PullStatus struct {
	Name        string // genre/name
	State       string // notSet, pending, succeeded, failed, error or notApplicable
	Description string
	URL         string
}

// Statuses returns the last one of each name, but for those that were posted on an earlier push.
func (p *Pull) Statuses(ctx context.Context) (statuses []PullStatus, err error) {
	listed, err := getList[wireStatus](ctx, p.Repo, p.route("/statuses", nil), whileRunning)
	if slices.ContainsFunc(listed, func(w wireStatus) bool { return w.IterationID > 0 }) {
		last, err := p.lastIteration(ctx)
		if err != nil {
			return nil, fault.New(nil, "it is not known which push they are of: "+err.Error())
		}
		listed = lists.Keep(listed, func(w wireStatus) bool { return w.IterationID == 0 || w.IterationID >= last.ID })
	}
	slices.SortStableFunc(listed, func(a, b wireStatus) int { return cmp.Compare(a.ID, b.ID) })
	for _, w := range listed {
		status := PullStatus{
			Name: statusName(w.Context.Genre, w.Context.Name), Description: shown(w.Description), URL: statusLink(w.TargetURL),
			State: spell(cmp.Or(w.State, "notSet"), []string{"notSet", "pending", "succeeded", "failed", "error", "notApplicable"}),
		}
		statuses = append(slices.DeleteFunc(statuses, func(earlier PullStatus) bool { return earlier.Name == status.Name }), status)
	}
	return statuses, err
}

// statusLink is link, but keeps the id of a build.
func statusLink(address string) string {
	page, _, _ := strings.Cut(link(address), "?")
	if ref := parseURL(address); ref.Build > 0 && page != "" {
		return fmt.Sprint(page, "?buildId=", ref.Build)
	}
	return link(address)
}
