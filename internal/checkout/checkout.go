// Package checkout asks git what the working folder is a checkout of.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Checkout is the current branch, as far as CI can know it.
type Checkout struct {
	// Repos are the remotes. The one that takes a fork's pull requests comes first.
	Repos []Remote
	// Commit is the branch as it was last pushed, or else HEAD, and Repo where it was pushed to.
	Commit string
	Repo   Remote
	// Branch is set if it was pushed.
	Branch string
	// Unpushed is true if HEAD is another commit.
	Unpushed bool
	// PullRequest is set if the branch was fetched from one, of Repo.
	PullRequest int
}

var pullRef = regexp.MustCompile(`^refs/pull/(\d+)/`)

// output is "" if the program fails.
func output(ctx context.Context, program string, args ...string) string {
	out, _ := exec.CommandContext(ctx, program, args...).Output()
	return strings.TrimSpace(string(out))
}

// Read never quotes a remote's URL in an error, since it may hold a token.
func Read(ctx context.Context) (*Checkout, error) {
	git := func(args ...string) string { return output(ctx, "git", args...) }
	head := git("rev-parse", "--verify", "--quiet", "HEAD")
	if head == "" {
		return nil, errors.New("this folder is no git checkout with a commit")
	}
	branch := git("symbolic-ref", "--quiet", "--short", "HEAD")
	setting := func(name string) string { return git("config", "--get", "branch."+branch+"."+name) }
	repoOf := func(remote string) Remote {
		return parseRemote(ctx, cmp.Or(git("config", "--get", "remote."+remote+".url"), remote))
	}
	c, remotes := &Checkout{Commit: head}, strings.Fields(git("remote"))
	for _, remote := range slices.Concat([]string{"upstream", "origin"}, remotes) {
		if repo := repoOf(remote); repo.Name != "" && !slices.Contains(c.Repos, repo) {
			c.Repos = append(c.Repos, repo)
		}
	}
	if len(c.Repos) == 0 {
		return nil, errors.New("this checkout has no remote on GitHub")
	}
	c.Repo = cmp.Or(repoOf(setting("remote")), c.Repos[0])
	if m := pullRef.FindStringSubmatch(setting("merge")); m != nil {
		c.PullRequest, _ = strconv.Atoi(m[1])
		return c, nil
	}
	// By its own name, since the branch that it tracks may be the one that it began from.
	for _, remote := range slices.Concat([]string{setting("pushRemote"), setting("remote"), "origin"}, remotes) {
		if pushed := git("rev-parse", "--verify", "--quiet", "refs/remotes/"+remote+"/"+branch); pushed != "" && repoOf(remote).Name != "" {
			c.Commit, c.Repo, c.Unpushed = pushed, repoOf(remote), pushed != head
			c.Branch = branch
			break
		}
	}
	return c, nil
}
