package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/runner"
)

// filterForRunner makes all output inert, if a CI runner may read it.
func (p *program) filterForRunner(args []string) {
	if !config.InJob() && !asksForRunnerFormat(args) {
		return
	}
	for _, out := range []*output{p.stdout, p.stderr} {
		out.filter = runner.NewFilter(out.Writer)
		out.Writer = out.filter
	}
}

// asksForRunnerFormat does not wait for the flags to be parsed, since an error in them quotes them.
func asksForRunnerFormat(args []string) bool {
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		value = strings.ToLower(strings.TrimSpace(value))
		if strings.EqualFold(strings.TrimLeft(name, "-"), "format") && (value == githubFormat || value == azureFormat) {
			return true
		}
	}
	return false
}

// command needs the filter, which every format that has commands turns on.
func (o *output) command(commands []runner.Command) {
	for _, command := range commands {
		o.err = cmp.Or(o.err, o.filter.Command(command))
	}
}

// withOwnJob tells a diagnosis of the job that it runs in, or that its recording was made in.
func (p *program) withOwnJob(ctx context.Context) (context.Context, error) {
	job, err := config.OwnJob()
	if p.tape.replay != nil {
		job, err = p.tape.replay.Job, nil
	} else if p.tape.recorder != nil {
		p.tape.recorder.Job = job
	}
	if p.stdout.filter == nil && job == (runner.Job{}) {
		return ctx, err
	}
	return runner.With(ctx, job), err
}

func (p *program) targetOfJobOrCheckout(c call) (string, error) {
	if target, err := p.JobTarget(); target != "" || err != nil {
		return target, err
	}
	return p.targetOfCheckout(c)
}
