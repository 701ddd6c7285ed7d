package mcpserver

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// Older clients do not cancel a call when they leave.
const remoteCallTimeout = 2 * time.Minute

const headersHint = ". On this shared server, send your own token in a header: Authorization (Helix), X-AzDO-Token, X-GitHub-Token or X-Maestro-Token"

// withoutScheme reports whether a header's value began with Bearer or token.
func withoutScheme(value string) (token string, had bool) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(value), " ")
	if strings.EqualFold(scheme, "bearer") || strings.EqualFold(scheme, "token") {
		return strings.TrimSpace(rest), true
	}
	return strings.TrimSpace(value), false
}

func remoteCaller(header http.Header, storageOrigins []string) caller.Remote {
	r := caller.Remote{StorageOrigins: storageOrigins}
	// Another scheme is meant for a proxy on the way.
	if token, had := withoutScheme(header.Get("Authorization")); had {
		r.Helix = token
	}
	r.AzDO, _ = withoutScheme(header.Get("X-AzDO-Token"))
	r.GitHub, _ = withoutScheme(header.Get("X-GitHub-Token"))
	r.Maestro, _ = withoutScheme(header.Get("X-Maestro-Token"))
	return r
}

// markRemote takes whatever came with HTTP headers to be remote, so that the
// guards also hold under a handler that is not ours.
func markRemote(storageOrigins []string, logger *slog.Logger) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			extra := req.GetExtra()
			if extra == nil || extra.Header == nil {
				return next(ctx, method, req)
			}
			ctx, cancel := context.WithTimeout(caller.With(ctx, remoteCaller(extra.Header, storageOrigins)), remoteCallTimeout)
			defer cancel()
			start := time.Now()
			result, err := next(ctx, method, req)
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
				// Arguments and errors stay out, since they may quote a signed link.
				outcome, _ := result.(*mcp.CallToolResult)
				logger.Info("call", "tool", logtext.Cut(logtext.Clean(call.Params.Name), 60), "failed", err != nil || outcome == nil || outcome.IsError, "ms", time.Since(start).Milliseconds())
			}
			return result, err
		}
	}
}
