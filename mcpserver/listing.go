package mcpserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/caller"
)

// listing resolves aliases, and leaves out of the list what is unlisted and, for a
// remote caller, what needs the caller's own machine. Others' tools pass untouched.
func (r registry) listing(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			call.Params.Name = cmp.Or(r.tools[call.Params.Name].name, call.Params.Name)
		}
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(listed *mcp.Tool) bool {
				t := r.tools[listed.Name]
				return t.unlisted || (t.localCommand != "" && caller.IsRemote(ctx))
			})
		}
		return result, err
	}
}
