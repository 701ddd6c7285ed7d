package hosts

import (
	"cmp"
	"net/netip"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

// address is the parts of a URL that are safe to show: it has no user, password or query.
type address struct {
	scheme, host string // in lower case
	port         string // with its colon
	path         string
}

// These are looser than net/url, since the backends take ids from URLs that it refuses.
var (
	withScheme = regexp.MustCompile(`(?i)^[^?#]*?(https?)://(?:[^/]*@)?(\[[^\]/]*\]|[^/:?#]*)(:\d+)?([^?#]*)`)
	sshRemote  = regexp.MustCompile(`^[\w.-]+@([\w.-]+):`)
	noScheme   = regexp.MustCompile(`^(?:[^/]*@)?([^\s/:?#]+)(:\d+)?(/[^?#]*)`)
	user       = regexp.MustCompile(`://[^\s/]*@`)
)

// parse gives no host for text that names none.
func parse(text string) (a address) {
	text = names.TrimPasted(text)
	if m := withScheme.FindStringSubmatch(text); m != nil {
		a = address{scheme: m[1], host: m[2], port: m[3], path: m[4]}
	} else if m := noScheme.FindStringSubmatch(text); m != nil {
		a = address{host: m[1], port: m[2], path: m[3]}
	} else if m := sshRemote.FindStringSubmatch(text); m != nil {
		a = address{host: m[1]}
	}
	a.scheme = strings.ToLower(cmp.Or(a.scheme, "https"))
	a.host = shown(strings.TrimSuffix(strings.ToLower(a.host), "."))
	a.path = shown(strings.TrimRight(a.path, "/"))
	return a
}

func shown(text string) string { return logtext.Cut(logtext.OneLine(text), 255) }

func (a address) origin() string { return a.scheme + "://" + a.host + a.port }

func (a address) isUnder(domain string) bool {
	return a.host == domain || strings.HasSuffix(a.host, "."+domain)
}

func (a address) isLoopback() bool {
	ip, _ := netip.ParseAddr(strings.Trim(a.host, "[]"))
	return ip.IsLoopback() || a.isUnder("localhost")
}

// site is equal for two addresses of one service. Its pages and its API may differ in port, or by "api.".
func (a address) site() string {
	if a.isLoopback() {
		return "localhost"
	}
	return strings.TrimPrefix(strings.TrimPrefix(a.host, "www."), "api.")
}

// IsSame reports whether two URLs are on one host.
func IsSame(a, b string) bool { return parse(a).site() == parse(b).site() }

// WithoutUser drops the user and password of each URL in the text. A token may stand as either.
func WithoutUser(text string) string { return user.ReplaceAllString(text, "://") }
