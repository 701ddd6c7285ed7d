package ghactions

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// allowlist is in lower case. An empty one allows everything.
type allowlist []string

var allowlistEntry = regexp.MustCompile(`^(?:\*|[\w.-]+/(?:\*|[\w.-]+))$`)

func parseAllowlist(entries []string) (allowlist, error) {
	var list allowlist
	for _, entry := range entries {
		entry = strings.ToLower(names.Trim(entry))
		if !allowlistEntry.MatchString(entry) {
			return nil, fault.Invalid(fmt.Sprintf("the allowlist has the entry %q: write owner/name, owner/* or *", httpx.Quotable(entry)))
		}
		list = append(list, entry)
	}
	return list, nil
}

func (a allowlist) allows(repo string) bool {
	repo = strings.ToLower(repo)
	owner, _, _ := strings.Cut(repo, "/")
	return len(a) == 0 || slices.Contains(a, "*") || slices.Contains(a, owner+"/*") || slices.Contains(a, repo)
}

// repository is one that may be read. Only [Client.open] makes one, and every
// address is built from one, so no request can pass the allowlist by.
type repository struct {
	*Client
	Ref
}

func (c *Client) open(ctx context.Context, text string) (*repository, error) {
	ref, err := ParseRef(text)
	if err != nil {
		return nil, err
	}
	if err := c.checkHost(ctx, text); err != nil {
		return nil, err
	}
	if !c.allowed.allows(ref.Repo) {
		return nil, fault.New(ErrNotAllowed, ref.Repo+" is not in the allowlist: add it to CI_CONTEXT_REPOS to read it")
	}
	r := &repository{c, ref}
	// Without a token, nothing private can be read anyway.
	if who, err := c.credential(ctx); err != nil || !c.publicOnly || who.Token == "" {
		return r, err
	}
	type wireRepository struct{ Private *bool }
	w, err := httpx.GetJSON(ctx, c.api, r.route("", nil), always[wireRepository](finishedRun))
	// One answer for a private repository and a missing one, which tells nothing of either.
	if httpx.StatusCode(err) == 404 || (err == nil && (w.Private == nil || *w.Private)) {
		return nil, fault.New(ErrNotAllowed, ref.Repo+" is not a public repository, and no allowlist is set: check the name, or add it to CI_CONTEXT_REPOS")
	}
	return r, err
}

var repositoryRoute = regexp.MustCompile(`^/(?:repos/([^/]+/[^/]+)|repositories/[^/]+)(?:/|$)`)

// repoAt returns the name in one of a repository's routes, or "" for a route by id.
func (c *Client) repoAt(u *url.URL) (name string, ok bool) {
	route, under := strings.CutPrefix(path.Clean(u.Path), c.base.Path)
	if m := repositoryRoute.FindStringSubmatch(route); m != nil && under && httpx.Origin(u) == httpx.Origin(c.base) {
		return m[1], true
	}
	return "", false
}

// isStorage goes by the route, since Enterprise Server can keep its storage on the API's origin.
func (c *Client) isStorage(u *url.URL) bool {
	_, ok := c.repoAt(u)
	isSearch := strings.HasPrefix(u.String(), c.api.URL(searchRoute, nil)+"?")
	return !ok && !isSearch && u.String() != c.pingURL()
}

// checkMove holds a renamed or transferred repository to the allowlist. Only "*" allows one that is named by id.
func (c *Client) checkMove(to *url.URL) error {
	if name, ok := c.repoAt(to); ok && !c.allowed.allows(name) {
		return fault.New(ErrNotAllowed, "the repository has moved, and may have left the allowlist: give its new name, and have that in CI_CONTEXT_REPOS")
	}
	return nil
}

// route is in lower case, so that every spelling shares the cache.
func (r *repository) route(path string, query url.Values) string {
	return r.api.URL("/repos/"+strings.ToLower(r.Repo)+path, query)
}

func always[T any](lifetime time.Duration) func(T) time.Duration {
	return func(T) time.Duration { return lifetime }
}

const maxPages = 100

// list follows a route's pages until it has more than want entries, or all.
// entries finds them in a page. Pages are stored under the version.
func list[Page, T any](ctx context.Context, r *repository, path string, query url.Values, want int, version string, lifetime time.Duration, entries func(Page) []T) ([]T, error) {
	if query == nil {
		query = url.Values{}
	}
	query.Set("per_page", fmt.Sprint(min(want+1, 100)))
	var all, previous []T
	address := r.route(path, query)
	for range maxPages {
		page, next, err := httpx.GetPage(ctx, r.api, address+"#"+version, always[Page](lifetime))
		if err != nil {
			return nil, err
		}
		listed := entries(page)
		if len(listed) > 0 && reflect.DeepEqual(listed, previous) {
			break
		}
		if all = append(all, listed...); next == "" || len(all) > want {
			return all, nil
		}
		if !r.api.IsOwn(next) {
			return nil, fault.New(nil, "GitHub's link to the next page leads to another host, and was not followed: check GITHUB_API_URL")
		}
		if next == address {
			break
		}
		address, previous = next, listed
	}
	return nil, fault.New(nil, fmt.Sprintf("GitHub's list repeats a page or has more than %d: try again later", maxPages))
}

// listAll is list for a caller that would take the start of a list for all of it.
func listAll[Page, T any](ctx context.Context, r *repository, path string, query url.Values, most int, version string, lifetime time.Duration, entries func(Page) []T) ([]T, error) {
	all, err := list(ctx, r, path, query, most, version, lifetime, entries)
	if len(all) > most {
		return nil, fault.New(nil, fmt.Sprintf("GitHub's list has more than %d entries, which is more than hlx reads", most))
	}
	return all, err
}

// listOf cuts what [list] gave to the most that was wanted.
func listOf[T any](entries []T, most int, err error) (*List[T], error) {
	if err != nil {
		return nil, err
	}
	result := &List[T]{Results: append([]T{}, entries[:min(len(entries), most)]...)}
	if result.Truncated = len(entries) > most; result.Truncated {
		result.Note = fmt.Sprintf("Only the first %d were read.", most)
	}
	return result, nil
}

// newest lists what was picked from a route's first page.
func newest[T any](entries []T, more bool, err error) (*List[T], error) {
	result, err := listOf(entries, len(entries), err)
	if err == nil && more {
		result.Truncated, result.Note = true, "Only the newest 100 were looked at."
	}
	return result, err
}

// List is a list, in the form that ci-context-mcp gives one.
type List[T any] struct {
	Results   []T      `json:"result"`
	Truncated bool     `json:"truncated"`
	Note      string   `json:"note,omitempty"` // what was left out, or why there is nothing
	Gaps      []string `json:"gaps,omitempty"` // what could not be read
}
