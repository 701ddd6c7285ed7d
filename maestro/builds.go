package maestro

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
	"github.com/hlx-ci/hlx/internal/param"
)

// BuildSummary names a build in the registry.
type BuildSummary struct {
	// ID is from one sequence over all repositories, so a difference of two means nothing.
	ID           int       `json:"id"`
	Commit       string    `json:"commit"`
	DateProduced time.Time `json:"dateProduced,omitzero"`
	// URL is the page of the Azure DevOps run that made it, which the packages azdo and diagnose accept.
	URL string `json:"url,omitempty"`
}

// Build is an official build, as the registry has it.
type Build struct {
	BuildSummary
	Repository  string `json:"repository"`
	Branch      string `json:"branch"`
	BuildNumber string `json:"buildNumber"`
	Stable      bool   `json:"stable"`
	Released    bool   `json:"released"`
	// Channels is not filled in lists and graphs.
	Channels []Channel `json:"channels,omitzero"`
}

func (w wireBuild) summarize() BuildSummary {
	b := BuildSummary{ID: w.ID, Commit: shown(w.Commit), DateProduced: w.DateProduced.Time}
	if w.AzureDevOpsBuildID > 0 && w.AzureDevOpsAccount != "" && w.AzureDevOpsProject != "" {
		b.URL = shown(fmt.Sprintf("https://dev.azure.com/%s/%s/_build/results?buildId=%d", httpx.Segment(w.AzureDevOpsAccount), httpx.Segment(w.AzureDevOpsProject), w.AzureDevOpsBuildID))
	}
	return b
}

func (w wireBuild) branch() string { return branchName(cmp.Or(w.GitHubBranch, w.AzureDevOpsBranch)) }

func (w wireBuild) describe() Build {
	b := Build{
		BuildSummary: w.summarize(), Repository: shown(cmp.Or(w.GitHubRepository, w.AzureDevOpsRepository)), Branch: shown(w.branch()),
		BuildNumber: shown(w.AzureDevOpsBuildNumber), Stable: w.Stable, Released: w.Released,
	}
	if w.Channels != nil {
		b.Channels = each(w.Channels, wireChannel.describe)
	}
	return b
}

func (c *Client) fetchBuild(ctx context.Context, id int, lifetime time.Duration) (wireBuild, error) {
	if err := checkID("build", id); err != nil {
		return wireBuild{}, err
	}
	path := fmt.Sprint("/builds/", id)
	w, err := get[wireBuild](ctx, c, read{path: path, lifetime: lifetime, version: lifetime.String()})
	if err == nil && w.ID == 0 {
		err = emptyAnswer(path)
	}
	return w, noSuchBuild(err, id)
}

func noSuchBuild(err error, id int) error {
	return notFoundAs(err, "Maestro has no build %d: give its id in the registry (BAR), not that of its Azure DevOps run", id)
}

// Build describes one build.
func (c *Client) Build(ctx context.Context, id int) (*Build, error) {
	w, err := c.fetchBuild(ctx, id, buildLifetime)
	if err != nil {
		return nil, err
	}
	return new(w.describe()), nil
}

// fetchLatest gives one build or none.
func (c *Client) fetchLatest(ctx context.Context, query url.Values, lifetime time.Duration) ([]wireBuild, error) {
	const path = "/builds/latest"
	switch w, err := get[wireBuild](ctx, c, read{path: path, query: query, lifetime: lifetime}); {
	case errors.Is(err, ErrNotFound):
		return nil, nil
	case err == nil && w.ID == 0:
		return nil, emptyAnswer(path)
	default:
		return []wireBuild{w}, err
	}
}

// LatestBuild describes a repository's newest build on a channel, or with channel "" on any or none.
func (c *Client) LatestBuild(ctx context.Context, repository, channel string) (*Build, error) {
	repository, err := parseRepository(repository)
	if err != nil {
		return nil, err
	}
	query := url.Values{"repository": {repository}}
	on, err := c.setChannel(ctx, query, channel)
	if err != nil {
		return nil, err
	}
	latest, hint, err := respelled(ctx, c, query, func() ([]wireBuild, error) { return c.fetchLatest(ctx, query, flowLifetime) })
	if err != nil {
		return nil, err
	}
	if len(latest) == 0 {
		if on.ID != 0 {
			repository += " on " + on.Name
		}
		return nil, fault.New(ErrNotFound, fmt.Sprintf("Maestro has no build of %s. %s", shown(repository), cmp.Or(hint, "Its default channels say where its builds go")))
	}
	// Only the build's own route gives its channels. The rest of the answer stands without them.
	if whole, err := c.fetchBuild(ctx, latest[0].ID, flowLifetime); err == nil {
		latest[0] = whole
	}
	return new(latest[0].describe()), ctx.Err()
}

// BuildsOptions selects builds. Every filter that is set must match.
type BuildsOptions struct {
	MaxResults int // default 20, at most 1,000
	Repository string
	Channel    string
	// Commit may be shortened if Repository is set. Its last 1,000 builds are then searched.
	Commit      string
	BuildNumber string
}

const maxBuildPages = 10

// fetchBuilds gives each build once: a new one shifts the pages while they are read.
func (c *Client) fetchBuilds(ctx context.Context, query url.Values, perPage int, enough func([]wireBuild) bool) (builds []wireBuild, more bool, err error) {
	builds, more, err = getPages(ctx, c, read{path: "/builds", query: query, lifetime: flowLifetime}, perPage, maxBuildPages,
		func(all []wireBuild) bool { return enough(distinctBuilds(all)) })
	return distinctBuilds(builds), more, err
}

func distinctBuilds(builds []wireBuild) []wireBuild {
	seen := map[int]bool{}
	return slices.DeleteFunc(slices.Clone(builds), func(w wireBuild) (repeated bool) {
		repeated, seen[w.ID] = seen[w.ID], true
		return repeated
	})
}

var commitText = regexp.MustCompile(`^(?:\S*/commits?/)?([0-9a-f]{4,64})(?:[/?#]\S*)?$`)

// setCommit returns a shortened commit, which the service cannot filter by.
func setCommit(query url.Values, text string) (prefix string, err error) {
	const wholeSHA = 40
	text = strings.ToLower(names.TrimPasted(text))
	switch m := commitText.FindStringSubmatch(text); {
	case text == "":
	case m == nil:
		return "", fault.Invalid(fmt.Sprintf("%q is not a commit: give its hexadecimal SHA", httpx.Quotable(text)))
	case len(m[1]) >= wholeSHA:
		query.Set("commit", m[1])
	case !query.Has("repository"):
		return "", fault.Invalid("Maestro finds no build by a shortened commit: give all 40 digits, or the repository too")
	default:
		return m[1], nil
	}
	return "", nil
}

// Builds lists builds, newest first.
func (c *Client) Builds(ctx context.Context, opts *BuildsOptions) (*List[Build], error) {
	opts = cmp.Or(opts, &BuildsOptions{})
	query := url.Values{}
	top, err := fault.Limit(ctx, "count", opts.MaxResults, 20, maxBuildPages*maxPerPage)
	if err = cmp.Or(err, setRepository(query, "repository", opts.Repository)); err != nil {
		return nil, err
	}
	prefix, err := setCommit(query, opts.Commit)
	if err != nil {
		return nil, err
	}
	if _, err := c.setChannel(ctx, query, opts.Channel); err != nil {
		return nil, err
	}
	if number := names.Trim(opts.BuildNumber); number != "" {
		query.Set("buildNumber", number)
	}
	matching := func(builds []wireBuild) []wireBuild {
		return slices.DeleteFunc(builds, func(w wireBuild) bool { return !strings.HasPrefix(strings.ToLower(w.Commit), prefix) })
	}
	perPage, more := top, false
	if prefix != "" {
		perPage = maxPerPage
	}
	listed, hint, err := respelled(ctx, c, query, func() (builds []wireBuild, err error) {
		builds, more, err = c.fetchBuilds(ctx, query, perPage, func(all []wireBuild) bool { return len(matching(all)) >= top })
		return builds, err
	})
	if err != nil {
		return nil, err
	}
	listed = matching(listed)
	list := &List[Build]{Results: each(listed[:min(len(listed), top)], wireBuild.describe), Truncated: more || len(listed) > top}
	switch {
	case more && prefix != "" && len(listed) < top:
		list.Note = "Older builds were not searched: give the commit's 40 digits."
	case list.Truncated:
		list.Note = fmt.Sprintf("There are more builds than these %d: raise %s, or add a filter.",
			len(list.Results), param.InResult(ctx, "count"))
	}
	return list.ifEmpty("No build matches.", hint), nil
}
