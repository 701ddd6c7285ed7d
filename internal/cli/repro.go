package cli

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
)

func (p *program) reproCommand() *cli.Command {
	return query(p, spec{
		name: "repro", args: "JOB ITEM", minArgs: 1, maxArgs: 2, progress: bytesDownloaded,
		summary: "download a work item's payloads, and write a script that runs it again",
		help:    "Nothing is run. Everything goes into a new subfolder named after the work item.",
		flags:   []cli.Flag{dirFlag()},
	}, func(c call) (*helix.Repro, error) {
		return p.Helix.Repro(c.ctx, c.arg(0), c.arg(1), downloadOptions(c))
	}, plain(renderRepro))
}

func renderRepro(v *view, r *helix.Repro) {
	var limit string
	if r.TimeoutSeconds > 0 {
		limit = english.Duration(time.Duration(r.TimeoutSeconds) * time.Second)
	}
	v.fields("Work item", r.WorkItem, "Queue", r.QueueID, "Image", r.DockerTag, "Time limit", limit, "Command", r.Command, "Script", r.Script)
	v.gaps(r.Gaps)
	v.line("")
	v.WriteString(v.Hang("", r.Next))
}
