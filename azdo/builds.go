package azdo

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

const defaultMaxBuilds = 10

var queryOrders = []string{
	"queueTimeDescending", "queueTimeAscending", "startTimeDescending", "startTimeAscending", "finishTimeDescending", "finishTimeAscending",
}

// BuildsOptions selects builds. Every filter that is set must match.
type BuildsOptions struct {
	MaxResults int    // default 10
	Branch     string // "main" or a full ref
	// PullRequest is a number or a GitHub URL, and wins over Branch. A project
	// can hold several repositories, so a number alone may need Repository.
	PullRequest  string
	Repository   string // owner/name on GitHub, or the id of one in Azure Repos
	DefinitionID int
	Status       string // as in Build, or "all"
	Result       string // as in Build; a comma list
	// MinTime and MaxTime bound the time that Order names. Each is a date, or
	// a time in RFC 3339 form; with no zone it is UTC.
	MinTime, MaxTime string
	// Order is queueTime, startTime or finishTime, then Ascending or
	// Descending. The default is queueTimeDescending.
	Order string
}

// BuildSummary is an entry in a list of builds.
type BuildSummary struct {
	ID            int        `json:"id"`
	BuildNumber   string     `json:"buildNumber"`
	Status        string     `json:"status"`
	Result        string     `json:"result,omitempty"`
	Definition    Definition `json:"definition"`
	Repository    string     `json:"repository,omitempty"`
	SourceBranch  string     `json:"sourceBranch"`
	SourceVersion string     `json:"sourceVersion"`
	QueueTime     time.Time  `json:"queueTime,omitzero"`
	StartTime     time.Time  `json:"startTime,omitzero"`
	FinishTime    time.Time  `json:"finishTime,omitzero"`
	RequestedFor  Identity   `json:"requestedFor"`
	// TriggerInfo has ci.message, pr.number and pr.sourceSha, where they apply.
	TriggerInfo map[string]string `json:"triggerInfo,omitempty"`
	URL         string            `json:"url"` // its page
}

// Definition is a pipeline.
type Definition struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// Builds lists the builds of the client's project.
func (c *Client) Builds(ctx context.Context, opts *BuildsOptions) (*List[BuildSummary], error) {
	opts = cmp.Or(opts, &BuildsOptions{})
	top, err := resolveTop(ctx, opts.MaxResults, defaultMaxBuilds)
	if err != nil {
		return nil, err
	}
	query, err := opts.query(ctx)
	if err != nil {
		return nil, err
	}
	p, err := c.projectAt(ctx, "", Ref{})
	if err != nil {
		return nil, err
	}
	listed, err := pageByToken[wireBuild](ctx, c, func(query url.Values) string { return p.route("build/builds", query) }, query, top, 2*whileRunning)
	isCut, err := acceptStart(listed, err)
	if err != nil {
		return nil, err
	}
	list := listOf(ctx, listed, top, "builds", p.summarizeBuild).noteCut(isCut)
	var repositories []string
	for _, b := range list.Results {
		repositories = append(repositories, b.Repository)
	}
	slices.Sort(repositories)
	switch repositories = slices.Compact(repositories); {
	case len(list.Results) == 0:
		list.addNote(fmt.Sprintf("No build in %s/%s matches: check the organization and the project too.", shown(p.org), shown(p.name)))
	case len(repositories) > 1 && pullRef.MatchString(query.Get("branchName")):
		list.addNote("Several repositories have a pull request of that number (" + english.Some(repositories, 5) + "): name the repository.")
	}
	return list, nil
}

func (p project) summarizeBuild(w wireBuild) BuildSummary {
	b := p.describeBuild(w)
	summary := BuildSummary{
		ID: b.ID, BuildNumber: b.BuildNumber, Status: b.Status, Result: b.Result, Definition: Definition{b.DefinitionID, b.DefinitionName},
		Repository: b.Repository, SourceBranch: b.SourceBranch, SourceVersion: b.SourceVersion,
		QueueTime: b.QueueTime, StartTime: b.StartTime, FinishTime: b.FinishTime,
		RequestedFor: Identity{b.RequestedFor}, TriggerInfo: map[string]string{}, URL: b.WebURL,
	}
	for _, key := range []string{"ci.message", "pr.number", "pr.sourceSha"} {
		if value := w.TriggerInfo[key]; value != "" {
			summary.TriggerInfo[key] = shown(value)
		}
	}
	return summary
}

var pullRequestText = regexp.MustCompile(`(?i)^(?:(?:\S*github\.com/)?([\w.-]+/[\w.-]+)(?:/pull/|#)|#)?(\d+)(?:[/?#]\S*)?$`)

func (o *BuildsOptions) query(ctx context.Context) (url.Values, error) {
	query := url.Values{}
	branch, repository := names.Trim(o.Branch), names.Trim(o.Repository)
	if text := names.TrimPasted(o.PullRequest); text != "" {
		m := pullRequestText.FindStringSubmatch(text)
		if m == nil || positive(m[2]) == 0 {
			return nil, fault.Invalid(fmt.Sprintf("%q is not a pull request: give its number or its GitHub URL", httpx.Quotable(text)))
		}
		branch, repository = fmt.Sprintf("refs/pull/%d/merge", positive(m[2])), cmp.Or(m[1], repository)
	}
	if branch != "" {
		query.Set("branchName", fullRef(branch))
	}
	if guid.MatchString(repository) {
		query.Set("repositoryId", repository)
		query.Set("repositoryType", azureReposType)
	} else if repository != "" {
		if strings.Count(repository, "/") != 1 {
			return nil, fault.Invalid(fmt.Sprintf("%q is not a GitHub repository: write owner/name, or filter by definition", httpx.Quotable(repository)))
		}
		query.Set("repositoryId", repository)
		query.Set("repositoryType", "GitHub")
	}
	if o.DefinitionID < 0 {
		return nil, fault.Invalid("a definition id is a positive number")
	} else if o.DefinitionID > 0 {
		query.Set("definitions", strconv.Itoa(o.DefinitionID))
	}
	for _, filter := range []struct {
		parameter, noun, given string
		known                  []string
	}{
		{"statusFilter", "status", o.Status, slices.Concat(buildStatuses, []string{"all"})},
		{"resultFilter", "result", o.Result, buildResults},
		{"queryOrder", "order", cmp.Or(names.Trim(o.Order), queryOrders[0]), queryOrders},
	} {
		values, err := choices(filter.noun, filter.given, filter.known)
		if err != nil {
			return nil, err
		}
		if len(values) > 0 {
			query.Set(filter.parameter, strings.Join(values, ","))
		}
	}
	for parameter, text := range map[string]string{"minTime": o.MinTime, "maxTime": o.MaxTime} {
		if text = names.Trim(text); text == "" {
			continue
		}
		t := httpx.ParseTime(text)
		if t.IsZero() {
			return nil, fault.Invalid(fmt.Sprintf("%s is %q: write it as 2026-03-04 or 2026-03-04T09:30:00Z",
				param.InError(ctx, parameter), httpx.Quotable(text)))
		}
		query.Set(parameter, t.Format(time.RFC3339Nano))
	}
	return query, nil
}

func fullRef(branch string) string {
	if strings.HasPrefix(branch, "refs/") {
		return branch
	}
	return "refs/heads/" + branch
}

// choices reads a comma list of known values, in any letter case.
func choices(noun, given string, known []string) ([]string, error) {
	var values []string
	for word := range strings.SplitSeq(given, ",") {
		if word = names.Trim(word); word == "" {
			continue
		}
		value, ok := canonical(strings.NewReplacer("-", "", "_", "", " ", "", "cancelled", "canceled").Replace(strings.ToLower(word)), known)
		if !ok {
			return nil, fault.Invalid(fmt.Sprintf("the %s %q is unknown: use %s", noun, httpx.Quotable(word), strings.Join(known, ", ")))
		}
		values = append(values, value)
	}
	return values, nil
}

// choice is choices for exactly one value.
func choice(noun, given, standard string, known []string) (string, error) {
	values, err := choices(noun, given, known)
	if len(values) > 1 {
		err = fault.Invalid(fmt.Sprintf("give only one %s", noun))
	}
	return cmp.Or(append(values, standard)...), err
}
