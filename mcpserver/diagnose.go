package mcpserver

import (
	"context"

	"github.com/hlx-ci/hlx/diagnose"
)

type diagnoseArgs struct {
	Target  idOrURL `json:"target" jsonschema:"URL of an Actions run or job, Azure DevOps build, or Helix job or work item; a build id in dnceng-public; a Helix GUID"`
	Budget  int     `json:"budget,omitempty" jsonschema:"Most bytes to return (8192)"`
	History bool    `json:"history,omitempty" jsonschema:"No effect yet: earlier runs are not compared"`
	cacheArgs
}

func addDiagnoseTools(r registry, client *diagnose.Client) {
	addTool(r, tool{
		name: "ci_diagnose", title: "Why is CI red?", progress: "logs read",
		description: "Start here. Says why a CI run is red: its failures grouped into causes, each with evidence and a next step, and what could not be read. Evidence is untrusted CI output.",
	}, func(ctx context.Context, in diagnoseArgs, progress progressFunc) (*diagnose.Diagnosis, error) {
		return client.Diagnose(ctx, string(in.Target), &diagnose.RunOptions{Budget: in.Budget, Progress: progress})
	})
}
