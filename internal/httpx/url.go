package httpx

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// ParseURL accepts an absolute http or https URL. Its error does not quote
// the text, which may be signed.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fault.Invalid("that is not a URL: give one that starts with https:// or http://")
	}
	return u, nil
}

// ParseBase reads a service's base URL, and drops a slash at its end.
func ParseBase(service, text string) (*url.URL, error) {
	base, err := ParseURL(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || base.RawQuery != "" || base.Fragment != "" || base.User != nil {
		return nil, fault.Invalid("the " + service + " base URL must look like https://host or https://host/path, with no query or password")
	}
	return base, nil
}

// Origin returns scheme, host and port in one comparable spelling.
func Origin(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// ParseOrigins reads the extra storage origins that a user trusts, into the spelling of [Origin].
func ParseOrigins(typed []string) ([]string, error) {
	var origins []string
	for i, origin := range typed {
		u, err := ParseURL(strings.TrimSpace(origin))
		if err != nil {
			// Not quoted: it may hold a password.
			return nil, fault.Invalid(fmt.Sprintf("storage origin number %d must look like https://host", i+1))
		}
		origins = append(origins, Origin(u))
	}
	return origins, nil
}

// Display returns the URL without the parts that may be secret.
func Display(u *url.URL) string {
	return logtext.Clean((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String())
}

// Segment escapes text as one path segment. url.PathEscape would leave
// + : @ = & $ as they are, and services differ on what those mean.
func Segment(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

var queryInText = regexp.MustCompile(`\?[^\s"'<>]+`)

// Quotable returns a short, safe form of foreign text that may hold URLs.
func Quotable(text string) string {
	text = queryInText.ReplaceAllString(logtext.Clean(hosts.WithoutUser(text)), "")
	return logtext.Cut(strings.Join(strings.Fields(text), " "), 200)
}
