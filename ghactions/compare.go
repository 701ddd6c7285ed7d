package ghactions

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

// Comparison says how one commit stands to another.
type Comparison struct {
	// Ahead counts the commits that only the head has, and Behind those that only the base has.
	Ahead, Behind int
	// Commits are the newest of those ahead, newest first.
	Commits []CommitSummary
}

// CommitSummary is one line of a history.
type CommitSummary struct {
	SHA     string    `json:"sha"`
	Subject string    `json:"subject"`
	Author  string    `json:"author"`
	Date    time.Time `json:"date,omitzero"`
}

// CompareOptions adjusts [Client.Compare].
type CompareOptions struct {
	Commits int // how many to describe: by default none, and at most 250
}

// Compare counts the commits between two, each named by its SHA.
func (c *Client) Compare(ctx context.Context, repo, base, head string, opts *CompareOptions) (*Comparison, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if !commitID.MatchString(base) || !commitID.MatchString(head) {
		return nil, fault.Invalid("a commit is named by 7 to 64 hexadecimal digits")
	}
	// Paged, the list starts at the oldest commit; unpaged, it ends at the newest.
	query, wanted := url.Values{"per_page": {"1"}}, 0
	if opts != nil && opts.Commits > 0 {
		query, wanted = nil, opts.Commits
	}
	type wireComparison struct {
		AheadBy  *int `json:"ahead_by"`
		BehindBy int  `json:"behind_by"`
		Commits  []wireCommit
	}
	w, err := httpx.GetJSON(ctx, c.api, r.route("/compare/"+base+"..."+head, query), always[wireComparison](forGood))
	if err != nil {
		return nil, err
	}
	if w.AheadBy == nil {
		return nil, fault.New(nil, "GitHub's comparison has no count: check GITHUB_API_URL")
	}
	comparison := &Comparison{Ahead: *w.AheadBy, Behind: w.BehindBy}
	for i := len(w.Commits) - 1; i >= 0 && len(comparison.Commits) < wanted; i-- {
		comparison.Commits = append(comparison.Commits, w.Commits[i].describe())
	}
	return comparison, nil
}

// What a branch holds, or has had merged, is asked for only to check something slower.
const branchLifetime = 15 * time.Minute

// MergedPullRequest is a [PullRequest], and when it was merged.
type MergedPullRequest struct {
	PullRequest
	MergedAt time.Time
}

// MergedPullRequests lists those that were merged into a branch, among the last 100 to be closed.
func (c *Client) MergedPullRequests(ctx context.Context, repo, branch string) (*List[MergedPullRequest], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	type wireClosed struct {
		wirePull
		MergedAt string `json:"merged_at"`
	}
	query := url.Values{"base": {branch}, "state": {"closed"}, "sort": {"updated"}, "direction": {"desc"}, "per_page": {"100"}}
	closed, err := httpx.GetJSON(ctx, c.api, r.route("/pulls", query), always[[]wireClosed](branchLifetime))
	var merged []MergedPullRequest
	for _, w := range closed {
		if at := httpx.ParseTime(w.MergedAt); !at.IsZero() {
			merged = append(merged, MergedPullRequest{w.describe(), at})
		}
	}
	return newest(merged, len(closed) >= 100, err)
}

// File returns a file of up to 1 MB on a branch, as it is: not masked, and not safe to show.
func (c *Client) File(ctx context.Context, repo, branch, path string) ([]byte, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	route := "/contents"
	for segment := range strings.SplitSeq(path, "/") {
		if strings.Trim(segment, ".") == "" {
			return nil, fault.Invalid(fmt.Sprintf("%q is not a file's path: give it from the repository's root, such as src/main.go", httpx.Quotable(path)))
		}
		route += "/" + httpx.Segment(segment)
	}
	type wireFile struct{ Encoding, Content string }
	w, err := httpx.GetJSON(ctx, c.api, r.route(route, url.Values{"ref": {branch}}), always[wireFile](branchLifetime))
	if err != nil {
		return nil, err
	}
	content, err := base64.StdEncoding.DecodeString(w.Content)
	if err != nil || w.Encoding != "base64" {
		return nil, fault.New(nil, fmt.Sprintf("GitHub did not send the content of %s, which may be over 1 MB: read it in a clone", httpx.Quotable(path)))
	}
	return content, nil
}
