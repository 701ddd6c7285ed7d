package mcpserver

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

const (
	defaultMaxCalls = 128
	// A caller who is slow to send or to read holds one of the places for no longer than these.
	readTimeout  = 30 * time.Second
	writeTimeout = remoteCallTimeout + 30*time.Second
)

// HandlerOptions configures [NewHandler]. The zero value suits a server on loopback.
type HandlerOptions struct {
	// APIKey, if set, must be in the X-Api-Key header of every request but the health check.
	APIKey string
	// AllowedHosts are the names that the Host header may have beside localhost, such
	// as a reverse proxy's. With none, it is checked only on loopback connections.
	AllowedHosts []string
	// AllowedOrigins are the other web origins whose pages may call, such as https://tools.example.
	AllowedOrigins []string
	// MaxCalls bounds the requests in flight; default 128. One more is refused with 503.
	// The last eighth are kept from a caller who holds all the others.
	MaxCalls int
	// Logger is told of each refusal. Nil discards them.
	Logger *slog.Logger
}

type handler struct {
	HandlerOptions
	protocol http.Handler
	origins  *http.CrossOriginProtection
	places   *places
	metrics  *metrics
}

// NewHandler serves streamable HTTP at / and /mcp, a health check at /healthz, and
// Prometheus metrics at /metrics. It keeps no session, so replicas can share an
// address. A call to a server from [New] ends when its client disconnects. opts may be nil.
//
// A caller's own tokens come from the headers Authorization (Helix), X-AzDO-Token,
// X-GitHub-Token and X-Maestro-Token. Without them it acts with the tokens of
// the server's clients, though never with a sign-in that DefaultToken would get from git, az, gh or darc.
func NewHandler(server *mcp.Server, opts *HandlerOptions) (http.Handler, error) {
	h := &handler{HandlerOptions: *cmp.Or(opts, &HandlerOptions{}), origins: http.NewCrossOriginProtection()}
	if h.MaxCalls < 0 {
		return nil, fault.Invalid("the most calls in flight cannot be negative")
	}
	h.places = &places{size: cmp.Or(h.MaxCalls, defaultMaxCalls), held: map[visitor]int{}}
	h.metrics = newMetrics(h.places.count)
	h.Logger = cmp.Or(h.Logger, slog.New(slog.DiscardHandler))
	h.AllowedHosts = slices.Clone(h.AllowedHosts)
	for i, host := range h.AllowedHosts {
		if h.AllowedHosts[i] = hostname(names.Trim(host)); h.AllowedHosts[i] == "" {
			return nil, fault.Invalid(fmt.Sprintf("the allowed host %q must be a name such as hlx.example.com", httpx.Quotable(host)))
		}
	}
	for _, origin := range h.AllowedOrigins {
		if h.origins.AddTrustedOrigin(strings.ToLower(strings.TrimSuffix(names.Trim(origin), "/"))) != nil {
			return nil, fault.Invalid(fmt.Sprintf("the allowed origin %q must look like https://host", httpx.Quotable(origin)))
		}
	}
	h.protocol = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: maxMessageBytes, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // allowsHost does that, and lets a proxy's name through
	})
	return h, nil
}

// hostname takes a name with or without a scheme and a port.
func hostname(host string) string {
	if !strings.Contains(host, "://") {
		host = "//" + host
	}
	u, err := url.Parse(host)
	if err != nil {
		return ""
	}
	return strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
}

func (h *handler) allowsHost(r *http.Request) bool {
	host := hostname(r.Host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	unchecked := len(h.AllowedHosts) == 0 && local != nil && !local.IP.IsLoopback()
	return unchecked || host == "localhost" || net.ParseIP(host).IsLoopback() || slices.Contains(h.AllowedHosts, host)
}

// hasKey compares digests, so that not even the key's length shows in the time taken.
func (h *handler) hasKey(r *http.Request) bool {
	want, got := sha256.Sum256([]byte(h.APIKey)), sha256.Sum256([]byte(r.Header.Get("X-Api-Key")))
	return h.APIKey == "" || subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A writer that has no deadlines leaves them to its own server.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	_ = control.SetReadDeadline(time.Now().Add(readTimeout))
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case path == "/healthz":
		io.WriteString(w, "ok\n")
	case !h.allowsHost(r):
		h.refuse(w, r, http.StatusForbidden, "this server does not go by that Host: behind a proxy, start it with --allow-host")
	case h.origins.Check(r) != nil:
		h.refuse(w, r, http.StatusForbidden, "pages of that Origin may not call this server: start it with --allow-origin")
	case !h.hasKey(r):
		h.refuse(w, r, http.StatusUnauthorized, "send this server's key in the X-Api-Key header")
	case path == "/metrics":
		h.metrics.page.ServeHTTP(w, r)
	case path != "" && path != "/mcp":
		h.refuse(w, r, http.StatusNotFound, "the MCP endpoint is / or /mcp")
	default:
		h.serveCall(w, r)
	}
}

func (h *handler) serveCall(w http.ResponseWriter, r *http.Request) {
	who := visitorOf(r)
	if err := h.places.take(who); err != nil {
		w.Header().Set("Retry-After", "1")
		h.refuse(w, r, http.StatusServiceUnavailable, err.Error())
		return
	}
	defer h.places.giveBack(who)
	h.protocol.ServeHTTP(w, r.WithContext(withVisit(r.Context(), h.metrics)))
}

func (h *handler) refuse(w http.ResponseWriter, r *http.Request, status int, reason string) {
	h.metrics.refusal(status)
	h.Logger.Warn("request refused", "status", status, "reason", reason, "from", r.RemoteAddr)
	message, _ := json.Marshal(reason)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%s}}`+"\n", jsonrpc.CodeInvalidRequest, message)
}
