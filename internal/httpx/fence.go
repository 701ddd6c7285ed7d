package httpx

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/fault"
)

// Where the services keep logs, uploads and builds.
var storageDomains = []string{
	"blob.core.windows.net", "githubusercontent.com", "vsassets.io", "visualstudio.com",
	"ci.dot.net", "builds.dotnet.microsoft.com", "dotnetcli.azureedge.net", "dotnetbuilds.azureedge.net",
}

var errFenced = errors.New("a shared server fetches only from the services and their storage. Its operator can add a host to HLX_STORAGE_ORIGINS")

func isUsualStorage(u *url.URL) bool {
	origin := Origin(u)
	return strings.HasPrefix(origin, "https://") && slices.ContainsFunc(storageDomains, func(domain string) bool {
		return origin == "https://"+domain+":443" || strings.HasSuffix(origin, "."+domain+":443")
	})
}

// isConfigured is true of an address that the operator has named, and so may be a private one.
func (c *Client) isConfigured(ctx context.Context, u *url.URL) bool {
	return Origin(u) == Origin(c.base) || slices.Contains(caller.Of(ctx).StorageOrigins, Origin(u)) || (c.isOwn(u) && !isUsualStorage(u))
}

// CheckReach refuses an address that the caller may not have fetched.
func (c *Client) CheckReach(ctx context.Context, u *url.URL) error {
	if caller.IsRemote(ctx) && !c.isConfigured(ctx, u) && !isUsualStorage(u) {
		return c.fenced(u)
	}
	return nil
}

func (c *Client) fenced(u *url.URL) error {
	return fault.New(fault.ErrInvalidInput, c.display(u)+" is refused: "+errFenced.Error())
}

// fence sees every hop of a remote caller's request.
type fence struct {
	client *Client
	open   http.RoundTripper
	// public has its own connections, and dials no private address.
	public http.RoundTripper
}

func newFence(c *Client, open http.RoundTripper) *fence {
	f := &fence{client: c, open: open, public: open}
	if transport, ok := open.(*http.Transport); ok {
		guarded := transport.Clone()
		guarded.DialContext = dialPublic(transport.DialContext)
		f.public = guarded
	}
	return f
}

func (f *fence) RoundTrip(req *http.Request) (*http.Response, error) {
	switch ctx := req.Context(); {
	case !caller.IsRemote(ctx) || f.client.isConfigured(ctx, req.URL):
		return f.open.RoundTrip(req)
	case !isUsualStorage(req.URL):
		return nil, errFenced
	case f.isProxied(req):
		return f.open.RoundTrip(req) // only the proxy is dialled
	}
	return f.public.RoundTrip(req)
}

func (f *fence) isProxied(req *http.Request) bool {
	transport, ok := f.open.(*http.Transport)
	if !ok || transport.Proxy == nil {
		return false
	}
	proxy, _ := transport.Proxy(req)
	return proxy != nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialPublic checks the address that a name resolved to: before connecting or,
// with a dialer that is not ours, before anything is sent.
func dialPublic(dial dialFunc) dialFunc {
	if dial == nil {
		return (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkPublic(address) }}).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if err := checkPublic(conn.RemoteAddr().String()); err != nil {
			conn.Close()
			return nil, err
		}
		return conn, nil
	}
}

// Global by their form, but not on the internet: shared and reserved ranges, IPv4 inside IPv6, and Azure's host agent.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("2002::/16"), netip.MustParsePrefix("168.63.129.16/32"),
}

func checkPublic(address string) error {
	at, _ := netip.ParseAddrPort(address)
	if ip := at.Addr().Unmap(); !ip.IsGlobalUnicast() || ip.IsPrivate() || slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return errFenced
	}
	return nil
}
