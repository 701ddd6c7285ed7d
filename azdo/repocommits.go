package azdo

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
)

type wireCommit struct {
	CommitID, Comment, RemoteURL string
	Parents                      []string
	Author                       struct{ Name string }
	Committer                    struct{ Date httpx.Time }
}

var commitID = regexp.MustCompile(`^[[:xdigit:]]{40}$`)

func versionType(ref string) string {
	if commitID.MatchString(ref) {
		return "commit"
	}
	return "branch"
}

// lifetimeOf is long for an answer about commits alone, since only a branch can move.
func lifetimeOf(refs ...string) time.Duration {
	if slices.ContainsFunc(refs, func(ref string) bool { return !commitID.MatchString(ref) }) {
		return whileRunning
	}
	return asLongAsUsed
}

// Parents returns a commit's. Those of a pull request's merge are the target branch's commit, and then the pull request's.
func (r *Repo) Parents(ctx context.Context, commit string) ([]string, error) {
	address := r.route("/commits/"+httpx.Segment(commit), nil)
	w, err := getWhole(ctx, r, address, lifetimeOf(commit), func(w wireCommit) bool { return w.CommitID != "" })
	return lists.Map(w.Parents, shown), err
}

// Commits returns the newest 100 of a branch, or of a commit's history. until may be zero.
func (r *Repo) Commits(ctx context.Context, ref string, until time.Time) ([]Change, error) {
	query := url.Values{
		"searchCriteria.itemVersion.version": {ref}, "searchCriteria.itemVersion.versionType": {versionType(ref)}, "searchCriteria.$top": {"100"},
	}
	if !until.IsZero() {
		query.Set("searchCriteria.toDate", until.UTC().Format(time.RFC3339))
	}
	listed, err := getList[wireCommit](ctx, r, r.route("/commits", query), lifetimeOf(ref))
	return lists.Map(listed, func(w wireCommit) Change {
		author := Identity{shown(w.Author.Name)}
		return Change{ID: shown(w.CommitID), Message: shown(w.Comment), Author: author, Timestamp: w.Committer.Date.Time, URL: link(w.RemoteURL)}
	}), err
}
