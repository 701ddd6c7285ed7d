package azdo

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

const maxChangedFiles, changesPerPage, maxChangePages = 3000, 1000, 40

// Diff is what leads from one commit to another.
type Diff struct {
	Base      string // the newest commit that both have
	Behind    int    // how many commits the head lacks; only [Repo.Compare] counts them
	Files     []FileDiff
	Truncated bool // it may have more files than these, which are at most 3,000
}

// FileDiff is one changed file.
type FileDiff struct {
	Path           string
	OldPath        string // if it was renamed
	Added, Removed bool
	// Patch is the hunks of a unified diff, as they were written: not masked, and not safe to show.
	// Azure Repos has none, so they are made from the file's two versions. A binary file has none.
	Patch string
	// Unread says why Patch is missing. Only the first 100 files are read, and none over 1 MiB.
	Unread string
}

type wireFileChange struct {
	ChangeType                     string // flags, such as "edit, rename"
	OriginalPath, SourceServerItem string
	Item                           struct {
		Path, ObjectID, OriginalObjectID, GitObjectType string
		IsFolder                                        bool
	}
}

func (w wireFileChange) is(flag string) bool {
	return slices.ContainsFunc(strings.Split(w.ChangeType, ","), func(s string) bool { return strings.EqualFold(strings.TrimSpace(s), flag) })
}

// path allows for a deleted file, which may have only its old one.
func (w wireFileChange) path() string { return cmp.Or(w.Item.Path, w.oldPath()) }

func (w wireFileChange) oldPath() string {
	return cmp.Or(w.OriginalPath, w.SourceServerItem, w.Item.Path)
}

func (w wireFileChange) isFile() bool {
	return !w.Item.IsFolder && !strings.EqualFold(w.Item.GitObjectType, "tree")
}

// Diff returns what the pull request changes.
func (p *Pull) Diff(ctx context.Context) (*Diff, error) {
	last, err := p.lastIteration(ctx)
	var changes []wireFileChange
	var truncated bool
	if err == nil {
		changes, truncated, err = p.changesOf(ctx, last)
	}
	// An old pull request has no iterations.
	if errors.Is(err, ErrNotFound) && p.HeadCommit != "" && p.TargetCommit != "" {
		return p.Repo.Compare(ctx, p.TargetCommit, p.HeadCommit)
	} else if err != nil {
		return nil, err
	}
	d := &Diff{Base: shown(last.CommonRefCommit.CommitID), Truncated: truncated}
	return d, p.Repo.addFiles(ctx, d, cmp.Or(last.SourceRefCommit.CommitID, p.HeadCommit), changes)
}

// changesOf lists all that an iteration changes since it left the target branch.
func (p *Pull) changesOf(ctx context.Context, iteration wireIteration) (changes []wireFileChange, truncated bool, err error) {
	type wirePage struct {
		ChangeEntries     []wireFileChange
		NextSkip, NextTop int
	}
	skip, top := 0, changesPerPage
	for range maxChangePages {
		address := p.route("/iterations/"+strconv.Itoa(int(iteration.ID))+"/changes", url.Values{"$top": {strconv.Itoa(top)}, "$skip": {strconv.Itoa(skip)}})
		page, err := getWhole(ctx, p.Repo, address, onceFinished, func(w wirePage) bool { return len(w.ChangeEntries) > 0 || skip > 0 && w.ChangeEntries != nil })
		if changes = append(changes, page.ChangeEntries...); err != nil || page.NextSkip == 0 {
			return changes, false, err
		} else if page.NextSkip <= skip || len(changes) > maxChangedFiles {
			break
		}
		skip, top = page.NextSkip, cmp.Or(page.NextTop, top)
	}
	return changes, true, nil
}

// Compare returns what a commit changes since it left base, which is a branch or another commit.
func (r *Repo) Compare(ctx context.Context, base, commit string) (*Diff, error) {
	type wirePage struct {
		Changes            []wireFileChange
		CommonCommit       string
		BehindCount        int
		AllChangesIncluded bool
	}
	query := url.Values{
		"baseVersion": {base}, "baseVersionType": {versionType(base)}, "targetVersion": {commit}, "targetVersionType": {"commit"},
		"diffCommonCommit": {"true"}, "$top": {strconv.Itoa(changesPerPage)},
	}
	d := &Diff{Truncated: true}
	var changes []wireFileChange
	for range maxChangePages {
		query.Set("$skip", strconv.Itoa(len(changes)))
		page, err := getWhole(ctx, r, r.route("/diffs/commits", query), lifetimeOf(base, commit), func(w wirePage) bool { return w.Changes != nil })
		if err != nil {
			return nil, err
		}
		d.Base, d.Behind = cmp.Or(d.Base, shown(page.CommonCommit)), max(d.Behind, page.BehindCount)
		if repeats := len(page.Changes) > 0 && slices.Contains(changes, page.Changes[0]); repeats {
			break
		}
		changes = append(changes, page.Changes...)
		// A short page need not be the last, and the flag may be left out.
		d.Truncated = len(page.Changes) > 0 && !page.AllChangesIncluded
		if !d.Truncated || lists.Count(changes, wireFileChange.isFile) > maxChangedFiles {
			break
		}
	}
	return d, r.addFiles(ctx, d, commit, changes)
}
