package azdo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Repo is a Git repository in Azure Repos.
type Repo struct {
	URL string // its page

	project project
	name    string
}

func (p project) repo(name string) *Repo {
	return &Repo{URL: p.client.api.URL(p.path()+"/_git/"+httpx.Segment(name), nil), project: p, name: name}
}

// Repo reads the web or API URL of a repository, or of one of its pull requests, whose number
// it then returns too. It makes no request.
func (c *Client) Repo(link string) (repo *Repo, pullRequest int, err error) {
	link = names.TrimPasted(link)
	if !strings.Contains(link, "://") {
		link = "https://" + link
	}
	base := c.api.URL("", nil)
	ref, ok := parseRepoURL(link, base)
	switch {
	case !ok:
		const message = "%q is not in Azure Repos: give a URL such as https://dev.azure.com/org/project/_git/repo/pullrequest/42"
		return nil, 0, fault.New(fault.ErrUnrecognized, fmt.Sprintf(message, httpx.Quotable(link)))
	case base == publicBaseURL && !c.Serves(link):
		return nil, 0, fault.Invalid(fmt.Sprintf("%q is not on dev.azure.com: set HLX_AZDO_URL to its server", httpx.Quotable(link)))
	}
	p, err := c.projectOf(Ref{Org: ref.org, Project: ref.project})
	if err != nil {
		return nil, 0, err
	}
	return p.repo(ref.name), ref.pullRequest, nil
}

type repoRef struct {
	org, project, name string
	pullRequest        int
}

var repoPath = regexp.MustCompile(`(?i)^(.*?)/(?:_git|_apis/git/repositories)/([^/\\]+)(?:/pullrequests?/([^/]+))?(?:/|$)`)

// parseRepoURL takes the configured base, whose own path names no organization.
func parseRepoURL(link, base string) (ref repoRef, ok bool) {
	u, err := httpx.ParseURL(link)
	if err != nil {
		return ref, false
	}
	path := u.Path
	if own, err := httpx.ParseURL(base); err == nil && httpx.Origin(own) == httpx.Origin(u) {
		if n := len(own.Path); len(path) > n && path[n] == '/' && strings.EqualFold(path[:n], own.Path) {
			path = path[n:]
		}
	}
	m := repoPath.FindStringSubmatch(path)
	if m == nil {
		return ref, false
	}
	owners := strings.FieldsFunc(m[1], func(r rune) bool { return r == '/' })
	if org, old := strings.CutSuffix(strings.ToLower(u.Hostname()), ".visualstudio.com"); old {
		owners = append([]string{org}, slices.DeleteFunc(owners, func(s string) bool { return strings.EqualFold(s, "DefaultCollection") })...)
	}
	ref.name, ref.pullRequest = m[2], positive(m[3])
	if len(owners) == 1 { // a project that is named as its repository may be left out
		owners = append(owners, ref.name)
	}
	if len(owners) == 0 || strings.Trim(ref.name, ".") == "" || m[3] != "" && ref.pullRequest == 0 {
		return repoRef{}, false
	}
	ref.org, ref.project = owners[len(owners)-2], owners[len(owners)-1]
	return ref, ref.org != ""
}

// Repo returns the repository that the build is of, or nil if that is not in Azure Repos.
func (s *Snapshot) Repo() *Repo {
	w := s.repository
	if !strings.EqualFold(w.Type, azureReposType) {
		return nil
	}
	// A pipeline may build a repository of another project.
	ref, _ := parseRepoURL(w.URL, s.client.api.URL("", nil))
	p, err := s.client.projectOf(Ref{Org: s.org, Project: cmp.Or(ref.project, s.name)})
	if name := cmp.Or(w.Name, ref.name, w.ID); err == nil && name != "" {
		return p.repo(name)
	}
	return nil
}

const azureReposType = "TfsGit"

func (r *Repo) route(path string, query url.Values) string {
	return r.project.route("git/repositories/"+httpx.Segment(r.name)+path, query)
}

// getWhole refuses, and does not store, an answer that lacks what it was asked for.
func getWhole[T any](ctx context.Context, r *Repo, address string, lifetime time.Duration, isWhole func(T) bool) (T, error) {
	w, err := httpx.GetJSON(ctx, r.project.client.api, address, func(w T) time.Duration {
		if !isWhole(w) {
			return 0
		}
		return lifetime
	})
	switch {
	case errors.Is(err, ErrUnauthorized):
		err = fault.New(err, err.Error()+". For Azure Repos, it must be able to read code too")
	case err == nil && !isWhole(w):
		err = fault.New(httpx.ErrEmpty, "Azure DevOps sent an answer that lacks what was asked for: try again")
	}
	return w, err
}

func getList[T any](ctx context.Context, r *Repo, address string, lifetime time.Duration) ([]T, error) {
	list, err := getWhole(ctx, r, address, lifetime, func(list wireList[T]) bool { return list.Value != nil })
	return list.Value, err
}

func branchName(ref string) string { return shown(strings.TrimPrefix(ref, "refs/heads/")) }

// DefaultBranch returns a name such as main.
func (r *Repo) DefaultBranch(ctx context.Context) (string, error) {
	type wireRepo struct{ DefaultBranch string }
	w, err := getWhole(ctx, r, r.route("", nil), time.Hour, func(w wireRepo) bool { return w.DefaultBranch != "" })
	return branchName(w.DefaultBranch), err
}
