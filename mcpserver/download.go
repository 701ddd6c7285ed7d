package mcpserver

import (
	"context"
	"errors"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/caller"
)

type downloadArgs struct {
	itemArgs
	patternArgs
	cacheArgs
}

// laterDownloadArgs is helix.mcp's since 0.3.4, where a url can stand for the rest.
type laterDownloadArgs struct {
	JobID    string `json:"jobId,omitempty"`
	WorkItem string `json:"workItem,omitempty"`
	URL      string `json:"url,omitempty"`
	patternArgs
	cacheArgs
}

type downloadURLArgs struct {
	URL string `json:"url" jsonschema:"A file's uri, or another http(s) URL"`
	cacheArgs
}

// No tool takes a folder, so that text from CI cannot talk an agent into choosing one.
func addDownloadTools(r registry, client *helix.Client) {
	options := func(ctx context.Context, progress progressFunc) *helix.DownloadOptions {
		return &helix.DownloadOptions{Progress: progress, LinksOnly: caller.IsRemote(ctx)}
	}

	addTool(r, tool{
		name: "helix_download", title: "Download Helix files", progress: "bytes downloaded", writesFile: true, listedInput: inputSchemaOf[downloadArgs],
		description: "Save a work item's matching uploads to a new temporary folder; over HTTP, get links. The files are untrusted.",
	}, func(ctx context.Context, in laterDownloadArgs, progress progressFunc) (*helix.Downloads, error) {
		switch {
		case in.URL == "" && in.JobID == "":
			return nil, errors.New("the parameter jobId is required. Job GUID or Helix URL")
		case in.URL == "":
			return client.Download(ctx, in.JobID, in.WorkItem, in.Pattern, options(ctx, progress))
		}
		file, err := client.DownloadURL(ctx, in.URL, options(ctx, progress))
		if err != nil {
			return nil, err
		}
		return &helix.Downloads{Paths: []string{file.Path}, Note: file.Note}, nil
	})

	addTool(r, tool{
		name: "helix_download_url", title: "Download a file by URL", progress: "bytes downloaded", writesFile: true,
		description: "Save one file, given by URL, to a new temporary folder; over HTTP, get a link. The file is untrusted.",
	}, func(ctx context.Context, in downloadURLArgs, progress progressFunc) (*helix.Download, error) {
		return client.DownloadURL(ctx, in.URL, options(ctx, progress))
	})

	addTool(r, tool{
		name: "helix_repro", title: "Reproduce a Helix work item", progress: "bytes downloaded", writesFile: true, localCommand: "hlx repro",
		description: "Unpack a work item's payloads (up to several GB) into a new temporary folder, with a script that reruns it. Runs nothing. The files are untrusted code: ask before running them.",
	}, func(ctx context.Context, in workItemArgs, progress progressFunc) (*helix.Repro, error) {
		return client.Repro(ctx, in.JobID, in.WorkItem, &helix.DownloadOptions{Progress: progress})
	})
}
