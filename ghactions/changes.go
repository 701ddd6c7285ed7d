package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// A FileDiff is what a change does to one file.
type FileDiff struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"` // if it was renamed
	Added   bool   `json:"added,omitempty"`
	Removed bool   `json:"removed,omitempty"`
	// Patch is the hunks of a unified diff, as they were written: not masked, and not
	// safe to show. It is empty for a file that is binary, very large or only renamed.
	Patch string `json:"patch,omitempty"`
	// Changes counts the added and removed lines, even if Patch lacks them.
	Changes int `json:"changes"`
}

type wireDiff struct {
	Filename, Status, Patch       string
	PreviousFilename              string `json:"previous_filename"`
	Additions, Deletions, Changes int
}

func (w wireDiff) describe() FileDiff {
	return FileDiff{
		Path: shown(w.Filename), OldPath: shown(w.PreviousFilename), Added: w.Status == "added", Removed: w.Status == "removed",
		Patch: w.Patch, Changes: max(w.Changes, w.Additions+w.Deletions),
	}
}

// Diff lists the files that a pull request changes, up to 2,999.
func (c *Client) Diff(ctx context.Context, repo string, pr int) (*List[FileDiff], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if pr, err = chosen(pr, r.Ref.PullRequest, "pull request"); err != nil {
		return nil, err
	}
	files, err := list(ctx, r, fmt.Sprintf("/pulls/%d/files", pr), nil, 2999, "", whileRunning, func(page []wireDiff) []wireDiff { return page })
	if err == nil && len(files) == 0 {
		if pull, _ := r.fetchPull(ctx, pr); pull.ChangedFiles > 0 {
			err = fault.New(httpx.ErrEmpty, "GitHub lists no changed file, though it counts some: try again in a minute")
		}
	}
	// A list of all that GitHub gives is taken to be cut.
	return listOf(lists.Map(files, wireDiff.describe), 2999, err)
}

// ChangedFiles lists the paths of a pull request's [Client.Diff].
func (c *Client) ChangedFiles(ctx context.Context, repo string, pr int) (*List[string], error) {
	diff, err := c.Diff(ctx, repo, pr)
	if err != nil {
		return nil, err
	}
	paths := &List[string]{Results: make([]string, len(diff.Results)), Truncated: diff.Truncated, Note: diff.Note}
	for i, file := range diff.Results {
		paths.Results[i] = file.Path
	}
	return paths, nil
}

// Changes is what leads from one commit to another.
type Changes struct {
	// Base is the newest commit that both have. It is empty for a repository's first commit.
	Base string
	// Behind counts the commits that the head lacks.
	Behind  int
	Commits []CommitSummary // newest first, and at most 250
	Files   List[FileDiff]  // at most 300
}

type wireCommit struct {
	SHA     string
	Parents []struct{ SHA string }
	Commit  struct {
		Message           string
		Author, Committer struct{ Name, Date string }
	}
	Files []wireDiff
}

func (w wireCommit) describe() CommitSummary {
	subject, _, _ := strings.Cut(w.Commit.Message, "\n")
	return CommitSummary{shown(w.SHA), logtext.Cut(shown(subject), 200), shown(w.Commit.Author.Name), httpx.ParseTime(w.Commit.Author.Date)}
}

// landed dates a commit by when it was last written, which for a merged one is when it reached its branch.
func (w wireCommit) landed() CommitSummary {
	summary := w.describe()
	summary.Date = cmp.Or(httpx.ParseTime(w.Commit.Committer.Date), summary.Date)
	return summary
}

// refSegments keeps the slashes of a branch's name, which GitHub's routes take as they are.
func refSegments(ref string) (string, error) {
	segments := strings.Split(ref, "/")
	if strings.Contains(ref, "..") || slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." }) {
		return "", fault.Invalid(fmt.Sprintf("%q is not the name of a branch or a commit", httpx.Quotable(ref)))
	}
	return strings.Join(lists.Map(segments, httpx.Segment), "/"), nil
}

func lifetimeOf(ref string) time.Duration {
	if len(ref) >= 40 && commitID.MatchString(ref) {
		return forGood
	}
	return finishedRun
}

// Changes compares a commit, named by its SHA, with a branch or another commit. With base "", that is its first parent.
func (c *Client) Changes(ctx context.Context, repo, base, head string) (*Changes, error) {
	const maxFiles = 300
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if !commitID.MatchString(head) {
		return nil, fault.Invalid("a commit is named by 7 to 64 hexadecimal digits")
	}
	type wireChanges struct {
		wireCommit
		MergeBase wireCommit `json:"merge_base_commit"`
		BehindBy  int        `json:"behind_by"`
		Commits   []wireCommit
	}
	route := "/commits/" + head
	if base != "" {
		if route, err = refSegments(base); err != nil {
			return nil, err
		}
		route = "/compare/" + route + "..." + head
	}
	w, err := httpx.GetJSON(ctx, c.api, r.route(route, nil), always[wireChanges](lifetimeOf(cmp.Or(base, head))))
	if err != nil {
		return nil, r.ifUnknownCommit(err, head)
	} else if w.SHA == "" && w.MergeBase.SHA == "" {
		return nil, fault.New(ErrNotFound, "GitHub's answer names no commit: check GITHUB_API_URL")
	}
	if base == "" {
		if w.Commits = []wireCommit{w.wireCommit}; len(w.Parents) > 0 {
			w.MergeBase.SHA = w.Parents[0].SHA
		}
	}
	slices.Reverse(w.Commits)
	files := List[FileDiff]{Results: lists.Map(w.Files, wireDiff.describe), Truncated: w.Files == nil || len(w.Files) >= maxFiles}
	return &Changes{shown(w.MergeBase.SHA), w.BehindBy, lists.Map(w.Commits, wireCommit.landed), files}, nil
}

// Commits lists the newest 100 commits of a branch, or of a commit's history, that were committed by a time. A zero time means now.
func (c *Client) Commits(ctx context.Context, repo, ref string, until time.Time) (*List[CommitSummary], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	query := url.Values{"sha": {ref}, "per_page": {"100"}}
	if !until.IsZero() {
		query.Set("until", until.UTC().Format(time.RFC3339))
	}
	listed, next, err := httpx.GetPage(ctx, c.api, r.route("/commits", query), always[[]wireCommit](lifetimeOf(ref)))
	return newest(lists.Map(listed, wireCommit.landed), next != "", r.ifUnknownCommit(err, ref))
}
