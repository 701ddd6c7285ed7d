package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/observe"
)

// A client may stop waiting for a call, and yet stay connected.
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
	if tokens := []string{r.Helix, r.AzDO, r.GitHub, r.Maestro}; cmp.Or(tokens...) != "" {
		r.ID = strings.Join(tokens, "\n")
	}
	return r
}

// A visit is one HTTP request to our handler. It reaches the calls that it holds as a value of
// their contexts, since go-sdk passes on a request's end only under the newest protocol.
type visit struct {
	id      string
	request context.Context
	metrics *metrics
}

type visitKey struct{}

func withVisit(request context.Context, m *metrics) context.Context {
	return context.WithValue(observe.With(request, m), visitKey{}, &visit{id: rand.Text(), request: request, metrics: m})
}

// markRemote takes whatever came with HTTP headers to be remote, so that the
// guards also hold under a handler that is not ours.
func (r registry) markRemote(storageOrigins []string) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			extra := req.GetExtra()
			if extra == nil || extra.Header == nil {
				return next(ctx, method, req)
			}
			v, ours := ctx.Value(visitKey{}).(*visit)
			if !ours {
				v = &visit{id: rand.Text(), request: ctx}
			}
			who := remoteCaller(extra.Header, storageOrigins)
			// Callers with no token may all come from one proxy's address, so each of their requests gets a share of the slots.
			who.ID = cmp.Or(who.ID, v.id)
			ctx, cancel := context.WithTimeout(caller.With(ctx, who), remoteCallTimeout)
			defer cancel()
			defer context.AfterFunc(v.request, cancel)()
			start := time.Now()
			result, err := next(ctx, method, req)
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
				var answer *mcp.CallToolResult
				if err == nil {
					answer, _ = result.(*mcp.CallToolResult)
				}
				r.record(v, call.Params.Name, answer, time.Since(start))
			}
			return result, err
		}
	}
}

// record takes a nil answer for a call that the protocol refused. Arguments and errors stay out, since they may quote a signed link.
func (r registry) record(v *visit, name string, answer *mcp.CallToolResult, took time.Duration) {
	failed := answer == nil || answer.IsError
	r.logger.Info("call", "tool", logtext.Cut(logtext.Clean(name), 60), "failed", failed, "ms", took.Milliseconds())
	if v.metrics == nil {
		return
	}
	// Only an answer shows that a name which is not ours is a tool's, and not just the caller's text.
	if _, ours := r.tools[name]; !ours && answer == nil {
		name = "unknown"
	}
	switch {
	case v.request.Err() != nil:
		v.metrics.call(name, outcomeCancelled, took)
	case failed:
		v.metrics.call(name, outcomeError, took)
	default:
		v.metrics.call(name, outcomeOK, took)
	}
}
