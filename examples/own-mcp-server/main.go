// Command own-mcp-server serves hlx's Helix tools over stdio, with one tool of its own.
//
//	go run ./examples/own-mcp-server
package main

import (
	"context"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/mcpserver"
)

type input struct {
	Job string `json:"job" jsonschema:"A Helix job's id or URL"`
}

type output struct {
	Failures map[string]int `json:"failures" jsonschema:"The number of failed work items on each machine"`
}

func main() {
	// An empty base URL means the public service.
	client, err := helix.New(&helix.Options{BaseURL: os.Getenv("HLX_HELIX_URL"), Token: helix.DefaultToken()})
	if err != nil {
		log.Fatal(err)
	}
	server, err := mcpserver.New(&mcpserver.Options{Helix: client, Toolsets: []string{"helix"}, ReadOnly: true})
	if err != nil {
		log.Fatal(err)
	}

	tool := &mcp.Tool{Name: "failures_by_machine", Description: "Count a Helix job's failures by machine, to find a broken one."}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, *output, error) {
		status, err := client.Status(ctx, in.Job, nil)
		if err != nil {
			return nil, nil, err
		}
		out := &output{Failures: map[string]int{}}
		for _, item := range status.Failed {
			if item.MachineName != "" {
				out.Failures[item.MachineName]++
			}
		}
		return nil, out, nil
	})

	if err := mcpserver.ServeStdio(context.Background(), server, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
