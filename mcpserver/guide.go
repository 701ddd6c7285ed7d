package mcpserver

import (
	"context"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/guide"
)

const (
	profilesURI  = "ci://profiles"
	markdownType = "text/markdown"
)

type guideArgs struct {
	Repo string `json:"repo,omitempty" jsonschema:"Such as runtime, dotnet/sdk or a GitHub URL (the general guide)"`
}

func addGuide(r registry) {
	register(r, tool{
		name: "helix_ci_guide", title: "Guide to a .NET repository's CI",
		description: "How a .NET repository's CI is laid out: pipelines, work item names, log text worth searching for, and traps. For when ci_diagnose leaves a question open.",
	}, nil, func(_ context.Context, in guideArgs, _ progressFunc) (*mcp.CallToolResult, error) {
		return textResult(guide.For(in.Repo).Markdown), nil
	})
	r.server.AddResource(&mcp.Resource{
		URI: profilesURI, Name: "ci-profiles", Title: "Guide to .NET CI", MIMEType: markdownType,
		Description: "How to read a red .NET build, and which repositories have a guide of their own.",
	}, readGuide)
	r.server.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: profilesURI + "/{repo}", Name: "ci-profile", Title: "Guide to a .NET repository's CI", MIMEType: markdownType,
		Description: "repo is one of " + strings.Join(guide.Repos(), ", ") + ".",
	}, readGuide)
	// A variable does not match a slash.
	r.server.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: profilesURI + "/{owner}/{repo}", Name: "ci-profile-by-owner", Title: "Guide to a .NET repository's CI", MIMEType: markdownType,
		Description: "The same, by a full name such as dotnet/runtime.",
	}, readGuide)
}

func readGuide(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	uri := req.Params.URI
	repo, err := url.PathUnescape(strings.TrimPrefix(uri, profilesURI))
	if err != nil {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: markdownType, Text: guide.For(repo).Markdown}}}, nil
}
