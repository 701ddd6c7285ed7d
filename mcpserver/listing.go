package mcpserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/caller"
)

const onePage = 1 << 30

// listing resolves aliases, and completes and orders the list. Others' tools pass untouched.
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
	slices.SortStableFunc(shown, func(a, b *mcp.Tool) int { return cmp.Compare(r.rankOf(a), r.rankOf(b)) })
	return shown
}

// rankOf puts others' tools after ours.
func (r registry) rankOf(listed *mcp.Tool) int {
	if t, ours := r.tools[listed.Name]; ours {
		return t.rank
	}
	return len(toolsets)
}
