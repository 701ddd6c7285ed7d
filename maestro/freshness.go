package maestro

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Freshness says when a channel's daily build was last published.
type Freshness struct {
	Channel      string    `json:"channel"`
	Link         string    `json:"link"`
	ResolvedURL  string    `json:"resolvedUrl"`
	LastModified time.Time `json:"lastModified"`
	AgeHours     float64   `json:"ageHours"`
}

var linkChannel = regexp.MustCompile(`^(?:\S*aka\.ms/dotnet/([^/]+)/\S*|([^/]+))$`)
var linkName = regexp.MustCompile(`^[0-9a-z]+(?:[.-][0-9a-z]+)*$`)

// BuildFreshness follows a channel's link to its daily build. The channel is
// the link's short name, such as "10.0.1xx", not a name from [Client.Channels].
// It needs no token, and sends none.
func (c *Client) BuildFreshness(ctx context.Context, channel string) (*Freshness, error) {
	typed := strings.ToLower(names.Trim(channel))
	m := linkChannel.FindStringSubmatch(typed)
	if m == nil || !linkName.MatchString(m[1]+m[2]) {
		return nil, fault.Invalid(fmt.Sprintf("%q is not the short name of a daily build's link: give one such as 10.0.1xx", httpx.Quotable(channel)))
	}
	f := &Freshness{Channel: m[1] + m[2]}
	start := c.links.base.JoinPath("dotnet", f.Channel, "daily", "productCommit-win-x64.txt")
	f.Link = start.String()
	lifetime, version := c.shortened(freshnessLifetime)
	key := "freshness " + f.Link + version
	if !c.recall(ctx, key, f) {
		end, modified, err := c.links.follow(ctx, start)
		if err != nil {
			return nil, err
		}
		f.ResolvedURL, f.LastModified = httpx.Display(end), modified.UTC()
		if stored, err := json.Marshal(f); err == nil && c.store != nil {
			c.store.Scope("").Put(key, stored, lifetime)
		}
	}
	f.AgeHours = math.Round(max(c.now().Sub(f.LastModified).Hours(), 0)*10) / 10
	return f, nil
}

func (c *Client) recall(ctx context.Context, key string, f *Freshness) bool {
	if c.store == nil {
		return false
	}
	entry, ok := c.store.Scope("").Get(ctx, key)
	return ok && json.Unmarshal(entry.Value, f) == nil
}

// links follows short links one hop at a time, so that each is checked before it is asked.
type links struct {
	base    *url.URL
	origins []string // trusted beside the download hosts
	api     *httpx.Client
}

func newLinks(opts *Options) (*links, error) {
	base, err := httpx.ParseBase("aka.ms", cmp.Or(opts.AkaURL, publicAkaURL))
	if err != nil {
		return nil, err
	}
	l := &links{base: base, origins: []string{httpx.Origin(base)}}
	if l.api, err = httpx.New(httpx.Config{Service: "aka.ms", BaseURL: base.String(), Transport: opts.Transport}); err != nil {
		return nil, err
	}
	storage, err := httpx.ParseOrigins(opts.StorageOrigins)
	if err != nil {
		return nil, err
	}
	l.origins = append(l.origins, storage...)
	return l, nil
}

var downloadHost = regexp.MustCompile(`^https://(?:ci\.dot\.net|builds\.dotnet\.microsoft\.com|[a-z0-9.-]+\.(?:blob\.core\.windows\.net|azureedge\.net)):443$`)

func (l *links) trusts(u *url.URL) bool {
	return u.User == nil && (slices.Contains(l.origins, httpx.Origin(u)) || downloadHost.MatchString(httpx.Origin(u)))
}

func (l *links) follow(ctx context.Context, start *url.URL) (end *url.URL, modified time.Time, err error) {
	const maxHops = 5
	missing := fault.New(ErrNotFound, fmt.Sprintf("there is no such link as %s: give a short name such as 10.0.1xx, of a version that has daily builds", httpx.Display(start)))
	at, method := start, http.MethodGet
	for range maxHops + 1 {
		resp, err := l.ask(ctx, method, at)
		if err != nil {
			return nil, modified, err
		}
		next, noLocation := resp.Location()
		switch redirects := resp.StatusCode/100 == 3 && noLocation == nil; {
		case redirects && l.trusts(next):
			at, method = next, http.MethodHead
			continue
		// A link that does not exist leads to a search page.
		case redirects && resp.StatusCode == http.StatusFound && httpx.Origin(at) == httpx.Origin(l.base), at == start && resp.StatusCode == http.StatusNotFound:
			return nil, modified, missing
		case redirects:
			return nil, modified, fault.New(nil, fmt.Sprintf("the link leads to %s, which is not one of .NET's https download hosts, and was not followed. If you trust it, add it to HLX_STORAGE_ORIGINS", httpx.Display(next)))
		case resp.StatusCode == http.StatusNotFound:
			return nil, modified, fault.New(ErrNotFound, fmt.Sprintf("the link leads to %s, which is gone (404): the channel may no longer have daily builds", httpx.Display(at)))
		case resp.StatusCode != http.StatusOK:
			return nil, modified, fault.New(nil, fmt.Sprintf("%s answered %d %s: try again in a few minutes", httpx.Display(at), resp.StatusCode, http.StatusText(resp.StatusCode)))
		}
		if modified, err = http.ParseTime(resp.Header.Get("Last-Modified")); err != nil {
			return nil, modified, fault.New(nil, httpx.Display(at)+" does not say when it was modified: ask for the channel's latest build instead")
		}
		return at, modified, nil
	}
	return nil, modified, fault.New(nil, fmt.Sprintf("%s redirects more than %d times: check the address of the link service and any proxy", httpx.Display(start), maxHops))
}

func (l *links) ask(ctx context.Context, method string, u *url.URL) (*http.Response, error) {
	resp, err := l.api.Hop(ctx, method, u)
	if err == nil && method == http.MethodHead && (resp.StatusCode == http.StatusMethodNotAllowed || resp.StatusCode == http.StatusNotImplemented) {
		return l.api.Hop(ctx, http.MethodGet, u)
	}
	return resp, err
}
