package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/checkout"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/note"
)

// target is argument i, or without one the current branch's open pull request, or else its commit.
func (p *program) target(c call, i int) (string, error) {
	return p.targetOr(c, i, p.targetOfJobOrCheckout)
}

// targetOr is target with another default.
func (p *program) targetOr(c call, i int, byDefault func(call) (string, error)) (string, error) {
	if c.NArg() > i {
		return p.namedTarget(c, c.arg(i))
	}
	// A recording may be anyone's, so it never names a file to read.
	if replay := p.tape.replay; replay != nil && replay.Target != "" && !isLocal(replay.Target) && replay.Target != "-" {
		return replay.Target, nil
	} else if replay != nil {
		return "", fault.Invalid(fmt.Sprintf("no target was given: name the one of the recorded command, `%s`", cell(replay.Command)))
	}
	target, err := inTime(c, failsLate, byDefault)
	if p.tape.recorder != nil {
		p.tape.recorder.Target = target
	}
	return target, err
}

func (p *program) targetOfCheckout(c call) (string, error) {
	here, err := checkout.Read(c.ctx)
	if err != nil {
		return "", fault.Invalid(fmt.Sprintf("no target was given, and %v: name a pull request, a build, a run or a Helix job. See `%s --help`", err, c.Command.HelpName))
	}
	base := p.GitHub.BaseURL()
	originOf := func(repo checkout.Remote) string { return cmp.Or(repo.Origin, hosts.GitHubPages(base)) }
	origin := originOf(here.Repo)
	// The target is a URL on the same host, so any note comes with the answer.
	quiet, _ := note.Collect(c.ctx)
	if err := hosts.GitHub.Check(quiet, base, origin); err != nil {
		return "", fmt.Errorf("no target was given, so this checkout's remote was used, but %w", err)
	}
	if here.PullRequest > 0 {
		return fmt.Sprintf("%s/%s/pull/%d", origin, here.Repo.Name, here.PullRequest), nil
	}
	if here.Unpushed {
		c.say(fmt.Sprintf("HEAD is not what was last pushed, so this is about %.10s.\n", here.Commit))
	}
	for _, repo := range here.Repos {
		if !hosts.IsSame(originOf(repo), origin) {
			continue // a fork is on the host of its original
		}
		pulls, err := p.openPulls(c, repo.Name, here)
		if err != nil {
			return "", err
		}
		if len(pulls) > 0 {
			// Of a stack of pull requests, each of which holds the commit, it is the head of one.
			pull := pulls[max(slices.IndexFunc(pulls, func(pull ghactions.PullRequest) bool { return pull.HeadSHA == here.Commit }), 0)]
			return fmt.Sprintf("%s/%s/pull/%d", origin, repo.Name, pull.Number), nil
		}
	}
	return fmt.Sprintf("%s/%s/commit/%s", origin, here.Repo.Name, here.Commit), nil
}

// openPulls returns a repository's pull requests that hold the checkout's commit, or else its branch's.
// GitHub finds none by the commit if they are from a fork, or if the push was a moment ago.
func (p *program) openPulls(c call, repo string, here *checkout.Checkout) (pulls []ghactions.PullRequest, err error) {
	listed, err := p.GitHub.PullRequests(c.ctx, repo, here.Commit)
	if err == nil {
		pulls = lists.Keep(listed.Results, func(pull ghactions.PullRequest) bool { return pull.Open })
	} else if !errors.Is(err, fault.ErrNotFound) {
		return nil, err
	}
	if len(pulls) > 0 || here.Branch == "" {
		return pulls, nil
	}
	owner, _, _ := strings.Cut(here.Repo.Name, "/")
	if listed, err = p.GitHub.FindPullRequests(c.ctx, repo, owner, here.Branch); errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Only a watch waits for the head to move.
	return lists.Keep(listed.Results, func(pull ghactions.PullRequest) bool {
		return pull.Open && (pull.HeadSHA == here.Commit || c.Bool("watch"))
	}), nil
}
