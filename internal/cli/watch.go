package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/checkout"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/pace"
)

// watch tells its news on stderr, which leaves stdout to the last diagnosis.
func (p *program) watch(c call, client *diagnose.Client, opts diagnose.DiagnoseOptions) (*diagnose.Diagnosis, error) {
	opts.Progress = nil // each look would count the same logs again
	// Only what has ended comes from the cache, so its age is no news.
	c.ctx, _ = cache.WithTrace(c.ctx)
	tell := func(text string) { c.say(p.stderr.Hang(p.stderr.Dim(time.Now().Format(time.TimeOnly))+"  ", text)) }
	watching := &diagnose.WatchOptions{
		DiagnoseOptions: opts, Interval: c.Duration("interval"), Timeout: c.Duration("timeout"),
		OnSummary: func(summary string) { tell(cell(summary)) },
		OnCause: func(cause diagnose.Cause) {
			tell(fmt.Sprintf("%s (%s)", p.stderr.Red(cell(cause.Title)), cause.Attribution))
			for _, line := range cause.Evidence[:min(len(cause.Evidence), 3)] {
				c.say(p.stderr.Quote("          ", cell(line)))
			}
		},
		OnDelay: func(reason string, pause time.Duration) {
			tell(fmt.Sprintf("Looking again in %s, since %s.", english.Duration(pause), cell(reason)))
		},
	}
	target, err := p.watchedTarget(c, watching)
	if err != nil {
		return nil, err
	}
	if target == "-" || isLocal(target) {
		return nil, fault.Invalid("--watch follows a pull request, a run, a build or a job, and not a local file: leave it out")
	}
	d, err := client.Watch(c.ctx, target, watching)
	if d != nil && err != nil {
		return d, afterResult{err}
	}
	return d, err
}

// watchedTarget finds the target and sets opts.Commit, with the patience of a first look. The time comes off opts.Timeout.
func (p *program) watchedTarget(c call, opts *diagnose.WatchOptions) (string, error) {
	var spell pace.Spell
	deadline := time.Now().Add(opts.Timeout)
	for {
		try := c
		var conditions *httpx.Conditions
		try.ctx, conditions = httpx.WithConditions(httpx.WithFresh(c.ctx))
		target, err := p.target(try, 0)
		if err == nil {
			opts.Commit, err = inTime(try, failsLate, func(c call) (string, error) { return p.pushedTo(c, target) })
		}
		if opts.Timeout > 0 {
			opts.Timeout = max(time.Until(deadline), min(opts.Timeout, time.Second))
		}
		setback := conditions.Setback()
		if err == nil || setback == nil || setback.IsUnreachable() {
			return target, err
		}
		pause, goesOn := spell.Pause(setback, cmp.Or(max(opts.Interval, 0), pace.Interval))
		if !goesOn || opts.Timeout > 0 && pause > time.Until(deadline) {
			return "", err
		}
		opts.OnDelay(err.Error(), pause)
		if err := pace.Sleep(c.ctx, pause); err != nil {
			return "", err
		}
	}
}

// pushedTo returns the commit that the checkout last pushed, if the target is that branch's pull request.
func (p *program) pushedTo(c call, target string) (string, error) {
	if ref, _ := ghactions.ParseRef(target); ref.PullRequest == 0 || ref.Commit != "" || ref.Run != 0 || isLocal(target) {
		return "", nil
	}
	here, err := checkout.Read(c.ctx)
	if err != nil || here.Branch == "" {
		return "", nil
	}
	if c.NArg() == 0 {
		return here.Commit, nil
	}
	quiet, _ := note.Collect(c.ctx) // any note comes with the diagnosis
	pull, err := p.GitHub.PullRequest(quiet, target, 0)
	if errors.Is(err, fault.ErrInvalidInput) {
		return "", nil // it is on another host
	}
	if err != nil {
		return "", err
	}
	if isOfBranch := pull.HeadBranch == here.Branch && strings.EqualFold(pull.HeadRepo, here.Repo.Name); !isOfBranch || !pull.Open {
		return "", nil
	}
	return here.Commit, nil
}
