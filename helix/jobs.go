package helix

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

const (
	defaultMaxJobs = 20
	maxJobs        = 10_000
	// Helix has no paging, and a property filter is applied here too, so such
	// a query has to fetch all of a source's jobs.
	wholeSource = 100_000
)

// JobsOptions selects jobs. Every filter that is set must match.
type JobsOptions struct {
	Source  string // such as "pr/public/dotnet/runtime/refs/pull/42/merge"
	Creator string
	Type    string
	// Properties, such as BuildId for an Azure DevOps build, work best with a Source.
	Properties map[string]string
	MaxResults int // default 20
	// NoneAfter is a past time after which no matching job was sent, such as the
	// end of their build. It filters nothing, but lets the list stay cached.
	NoneAfter time.Time
}

// List is a bounded list.
type List[T any] struct {
	Results   []T    `json:"results"`
	Truncated bool   `json:"truncated"`
	Note      string `json:"note,omitempty"` // what was left out, and how to get it
}

// Jobs lists jobs, newest first.
func (c *Client) Jobs(ctx context.Context, opts *JobsOptions) (*List[Job], error) {
	opts = cmp.Or(opts, &JobsOptions{})
	maxResults, err := fault.Limit(ctx, "maxResults", opts.MaxResults, defaultMaxJobs, maxJobs)
	if err != nil {
		return nil, err
	}
	fetched := false
	listed, err := c.fetchJobs(ctx, opts, maxResults+1, func(listed []wireJob) time.Duration {
		fetched = true
		own := slices.DeleteFunc(slices.Clone(listed), func(w wireJob) bool { return !opts.mayMatch(w) || !opts.matches(c.describeJob(w)) })
		if opts.NoneAfter.IsZero() || len(own) == 0 || slices.ContainsFunc(own, func(w wireJob) bool { return !w.ended() }) {
			return whileRunning
		}
		return onceFinished
	})
	if err != nil {
		return nil, err
	}
	jobs := &List[Job]{Results: []Job{}}
	for _, w := range lists.Keep(listed, opts.mayMatch) {
		if job := c.describeJob(w); opts.matches(job) {
			jobs.Results = append(jobs.Results, job)
		}
	}
	slices.SortStableFunc(jobs.Results, func(a, b Job) int { return b.Created.Compare(a.Created) })
	if len(jobs.Results) > maxResults {
		jobs.Results, jobs.Truncated = jobs.Results[:maxResults], true
		jobs.Note = fmt.Sprintf("There are more than these %d jobs: raise %s, or narrow the filters.",
			maxResults, param.InResult(ctx, "maxResults"))
	}
	if len(listed) >= wholeSource && !jobs.Truncated {
		jobs.Truncated, jobs.Note = true, fmt.Sprintf("Only %d of the source's jobs were looked at.", len(listed))
	}
	for _, job := range jobs.Results {
		if fetched {
			c.api.Remember(ctx, jobFact+job.ID, asLongAsKept)
		}
	}
	return jobs, nil
}

func (c *Client) fetchJobs(ctx context.Context, opts *JobsOptions, count int, lifetime func([]wireJob) time.Duration) ([]wireJob, error) {
	query := url.Values{}
	for key, value := range map[string]string{"Source": opts.Source, "Creator": opts.Creator, "Type": opts.Type} {
		if value = names.Trim(value); value != "" {
			query.Set(key, value)
		}
	}
	fetch := func(query url.Values) ([]wireJob, error) {
		query.Set("count", strconv.Itoa(count))
		return httpx.GetJSON(ctx, c.api, fmt.Sprint(c.route("", query), "#", opts.NoneAfter.UnixMilli()), lifetime)
	}
	if len(opts.Properties) == 0 {
		return fetch(query)
	}
	if query.Has("Source") {
		count = wholeSource
	}
	narrow := maps.Clone(query)
	for key, value := range opts.Properties {
		narrow.Set("Properties["+names.Trim(key)+"]", names.Trim(value))
	}
	listed, err := fetch(narrow)
	// The property filter is known to fail at times.
	if httpx.StatusCode(err) >= 500 {
		if !query.Has("Source") {
			return nil, fmt.Errorf("%w, or give a source, which lets hlx do without Helix's property filter", err)
		}
		return fetch(query)
	}
	return listed, err
}

// mayMatch spares decoding the properties of other builds' jobs, of which a source has hundreds.
func (o *JobsOptions) mayMatch(w wireJob) bool {
	for _, wanted := range o.Properties {
		if isNumber := strings.Trim(wanted, "0123456789") == ""; isNumber && !bytes.Contains(w.Properties, []byte(wanted)) {
			return false
		}
	}
	return true
}

// matches repeats the filters, since Helix may ignore one.
func (o *JobsOptions) matches(job Job) bool {
	same := func(wanted, actual string) bool { return strings.EqualFold(names.Trim(wanted), actual) }
	for key, wanted := range o.Properties {
		found := false
		for name, actual := range job.Properties {
			found = found || (same(key, name) && same(wanted, actual))
		}
		if !found {
			return false
		}
	}
	allows := func(wanted, actual string) bool { return names.Trim(wanted) == "" || same(wanted, actual) }
	return allows(o.Source, job.Source) && allows(o.Creator, job.Creator) && allows(o.Type, job.Type)
}
