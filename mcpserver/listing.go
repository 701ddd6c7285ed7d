package mcpserver

import (
	"cmp"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/caller"
)

// listing resolves aliases, and completes the list. Others' tools pass untouched.
func (r registry) listing(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			call.Params.Name = cmp.Or(r.tools[call.Params.Name].name, call.Params.Name)
		}
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.Tools = r.shown(ctx, list.Tools)
		}
		return result, err
	}
}

// shown leaves out what is unlisted and, for a remote caller, what needs the caller's own machine.
func (r registry) shown(ctx context.Context, all []*mcp.Tool) []*mcp.Tool {
	shown := make([]*mcp.Tool, 0, len(all))
	for _, listed := range all {
		switch t, describe := r.tools[listed.Name], r.described[listed]; {
		case describe == nil:
			shown = append(shown, listed)
		case !t.unlisted && (t.localCommand == "" || !caller.IsRemote(ctx)):
			shown = append(shown, describe())
		}
	}
	return shown
}
