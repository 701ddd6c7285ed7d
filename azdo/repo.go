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
	ID  string // a GUID, known only from [Snapshot.Repo]

	project project
	name    string
}

func (p project) repo(name string) *Repo {
	return &Repo{URL: p.client.api.URL(p.path()+"/_git/"+httpx.Segment(name), nil), project: p, name: name}
}

// Repo reads the web or API URL of a repository, or of one of its pull requests, whose number
// it then returns too. It makes no request.
func (c *Client) Repo(ctx context.Context, link string) (repo *Repo, pullRequest int, err error) {
	link = names.TrimPasted(link)
	ref, ok := parseRepoURL(link)
	if !ok {
		const message = "%q is not in Azure Repos: give a URL such as https://dev.azure.com/org/project/_git/repo/pullrequest/42"
		return nil, 0, fault.New(fault.ErrUnrecognized, fmt.Sprintf(message, httpx.Quotable(link)))
	}
	p, err := c.projectAt(ctx, link, Ref{Org: ref.org, Project: ref.project})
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

func parseRepoURL(link string) (ref repoRef, ok bool) {
	if !strings.Contains(link, "://") {
		link = "https://" + link
	}
	u, err := httpx.ParseURL(link)
	if err != nil {
		return ref, false
	}
	m := repoPath.FindStringSubmatch(u.Path)
	if m == nil {
		return ref, false
	}
	owners := strings.FieldsFunc(m[1], func(r rune) bool { return r == '/' })
	if org, old := strings.CutSuffix(strings.ToLower(u.Hostname()), ".visualstudio.com"); old {
		owners = append([]string{org}, slices.DeleteFunc(owners, func(s string) bool { return strings.EqualFold(s, "DefaultCollection") })...)
	}
	ref.name, ref.pullRequest = m[2], positive(m[3])
	// A project that is named as its repository may be left out. On a company's server, /tfs may come before the collection.
	isOfServer := len(owners) > 1 && strings.EqualFold(owners[len(owners)-2], "tfs") && !strings.EqualFold(u.Hostname(), "dev.azure.com")
	if len(owners) == 1 || isOfServer {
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
	ref, _ := parseRepoURL(w.URL)
	p, err := s.client.projectOf(Ref{Org: s.org, Project: cmp.Or(ref.project, s.name)})
	if name := cmp.Or(w.Name, ref.name, w.ID); err == nil && name != "" {
		repo := p.repo(name)
		repo.ID = shown(w.ID)
		return repo
	}
	return nil
}

const azureReposType = "TfsGit"

func (r *Repo) route(path string, query url.Values) string {
	return r.project.route("git/repositories/"+httpx.Segment(r.name)+path, query)
}

// getWhole refuses, and does not store, an answer that lacks what it was asked for.
func getWhole[T any](ctx context.Context, r *Repo, address string, lifetime time.Duration, isWhole func(T) bool) (T, error) {
	w, err := getJSON(ctx, r.project.client, address, func(w T) time.Duration {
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
