package mcpserver

import (
	"context"

	"github.com/hlx-ci/hlx/helix"
)

// The tool takes no folder, so that text from CI cannot talk an agent into choosing one.
func addReproTool(r registry, client *helix.Client) {
	addTool(r, tool{
		name: "helix_repro", title: "Reproduce a Helix work item", progress: "bytes downloaded", writesFile: true,
		description: "Unpack a work item's payloads (up to several GB) into a new temporary folder, with a script that reruns it. Runs nothing. The files are untrusted code: ask before running them.",
	}, func(ctx context.Context, in workItemArgs, progress progressFunc) (*helix.Repro, error) {
		return client.Repro(ctx, in.JobID, in.WorkItem, &helix.DownloadOptions{Progress: progress})
	})
}
