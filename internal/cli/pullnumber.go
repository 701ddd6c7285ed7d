package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/hlx-ci/hlx/internal/checkout"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/note"
)

var pullNumber = regexp.MustCompile(`^(#?)0*([1-9]\d{0,8})$`)

// namedTarget returns a target as it was given, but for #42, which is a pull request of the checkout.
func (p *program) namedTarget(c call, target string) (string, error) {
	m := pullNumber.FindStringSubmatch(names.TrimPasted(target))
	if m == nil || m[1] == "" || isLocal(target) {
		return target, nil
	}
	// A recording may be anyone's, so it never names a file to read.
	if replay := p.tape.replay; replay != nil && regexp.MustCompile(`^https?://.*/pull/`+m[2]+`$`).MatchString(replay.Target) && !isLocal(replay.Target) {
		return replay.Target, nil
	}
	target, err := inTime(c, failsLate, func(c call) (string, error) { return p.pullOfCheckout(c, m[2]) })
	if p.tape.recorder != nil {
		p.tape.recorder.Target = target
	}
	return target, err
}

// pullOfCheckout returns the URL of a pull request in the first remote that has it, which for a fork is its upstream.
func (p *program) pullOfCheckout(c call, number string) (string, error) {
	here, err := checkout.Read(c.ctx)
	if err != nil {
		return "", fault.Invalid(fmt.Sprintf("#%s is a pull request of the checkout, but %v: give it as owner/name#%[1]s", number, err))
	}
	quiet, _ := note.Collect(c.ctx) // any note comes with the answer
	var notFound, otherHost error
	for _, repo := range here.Repos {
		origin := cmp.Or(repo.Origin, hosts.GitHubPages(p.GitHub.BaseURL()))
		if err := hosts.GitHub.Check(quiet, p.GitHub.BaseURL(), origin); err != nil {
			otherHost = cmp.Or(otherHost, err)
			continue
		}
		url := fmt.Sprintf("%s/%s/pull/%s", origin, repo.Name, number)
		_, err := p.GitHub.PullRequest(quiet, url, 0)
		if !errors.Is(err, fault.ErrNotFound) {
			return url, err
		}
		notFound = cmp.Or(notFound, fmt.Errorf("%w. If this is a fork, add the original as the remote upstream, or give owner/name#%s", err, number))
	}
	return "", cmp.Or(notFound, otherHost)
}

// suggestingPull adds to the error for a bare number, which means a build, how to name a pull request. The target is argument i.
func suggestingPull[T any](i int, run func(call) (T, error)) func(call) (T, error) {
	return func(c call) (T, error) {
		result, err := run(c)
		m := pullNumber.FindStringSubmatch(names.TrimPasted(c.arg(i)))
		_, wasFound := errors.AsType[afterResult](err)
		if err == nil || wasFound || m == nil || m[1] != "" || errors.Is(err, fault.ErrInvalidInput) {
			return result, err
		}
		if _, noCheckout := checkout.Read(c.ctx); noCheckout != nil {
			return result, err
		}
		command := c.Command.HelpName
		if i > 0 {
			command += " TEST"
		}
		return result, fmt.Errorf("%w\nA number alone means an Azure DevOps build. For the pull request, run `%s '#%s'`", err, command, m[2])
	}
}
