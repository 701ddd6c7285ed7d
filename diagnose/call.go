package diagnose

import (
	"context"
	"errors"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/history"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/source/azure"
	"github.com/hlx-ci/hlx/internal/source/azurerepos"
	"github.com/hlx-ci/hlx/internal/source/github"
)

// A call is one diagnosis. Its host and sources ask for nothing twice, and so must not outlive it.
type call struct {
	client  *Client
	opts    DiagnoseOptions
	host    ci.Host
	sources []ci.Source
	azure   *azure.Source
	known   *knownIssues
	judged  []judged // for the cause that is wanted in full

	// For a watch: the target, if it is a pull request or a commit, and the required checks that alone block it.
	commit  *reading
	missing []string
}

func (c *Client) newCall(opts DiagnoseOptions) *call {
	progress := parallel.Counter(opts.Progress)
	call := &call{client: c, opts: opts, host: codeHosts{&github.Host{Client: c.github}, &azurerepos.Host{Client: c.azdo}}}
	call.azure = &azure.Source{AzDO: c.azdo, Helix: c.helix, GitHubURL: c.github.BaseURL(), Progress: progress, DefaultOrg: dotnetPublicOrg, UsesHelix: isDotnetOrg}
	call.sources = []ci.Source{&github.Source{Client: c.github, Progress: progress}, call.azure}
	call.known = &knownIssues{host: call.host, issues: map[string]ci.Issue{}, limit: opts.Cutoff / 4}
	return call
}

// A reading is what has been read of a target.
type reading struct {
	whole   *ci.Run    // the target itself
	runs    []*sourced // of pipelines: the target, or those that report on its commit
	foreign []ci.Check // of no run that hlx can read
}

// sourced is a run of a pipeline.
type sourced struct {
	source  ci.Source
	service int // the source's place among the call's
	run     *ci.Run
	checks  []ci.Check // that it posted
	err     error      // of reading it
}

// read returns ci.ErrNotMine for a target that is of no pipeline. For a history, it reads runs that passed too.
func (c *call) read(ctx context.Context, target string, forHistory bool) (*reading, error) {
	if r, err := c.readCommit(ctx, target, forHistory); !errors.Is(err, ci.ErrNotMine) {
		return r, err
	}
	for _, source := range c.sources {
		run, err := source.Find(target)
		if errors.Is(err, ci.ErrNotMine) {
			continue
		} else if err != nil {
			return nil, err
		}
		run, err = source.Read(ctx, run, c.want(ctx, source, nil, forHistory))
		return &reading{whole: run, runs: []*sourced{{source: source, run: run}}}, err
	}
	return nil, ci.ErrNotMine
}

// want asks for every failure of a run, and starts on its history meanwhile. commit is nil for a run that is the target.
func (c *call) want(ctx context.Context, source ci.Source, commit *ci.Run, forHistory bool) ci.Want {
	want := ci.Want{Known: c.known.rulesFor(ctx), Pipeline: forHistory}
	if !c.opts.NoHistory && !forHistory {
		want.Meanwhile = func(run *ci.Run) {
			history.Prefetch(ctx, source, c.host, run, func() ci.Change { return c.changeOf(ctx, commit, run) })
		}
	}
	return want
}
