package azdo

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
)

// apiVersion is what routes are written with. An older Azure DevOps Server is asked in its own.
const apiVersion = "7.1"

var (
	errVersion = errors.New("the API version was refused")

	versionInAddress = regexp.MustCompile(`[?&]api-version=(\d+\.\d+)(-preview[.\d]*)?`)
	versionInText    = regexp.MustCompile(`\b\d+\.\d+\b`)
	idInPath         = regexp.MustCompile(`/[[:xdigit:]-]*\d[[:xdigit:]-]*\b`)
)

// versions is what a server's refusals have told of the API versions that it takes.
type versions struct {
	mu        sync.Mutex
	newest    string          // empty unless it is older than apiVersion
	inPreview map[string]bool // by routeOf
}

// routeOf is the same for the addresses that differ only in their ids.
func routeOf(address string) string {
	_, route, _ := strings.Cut(address, "/_apis/")
	route, _, _ = strings.Cut(route, "?")
	return idInPath.ReplaceAllString(route, "/")
}

// learn is an [httpx.Config.Explain]. It goes by the kind of exception, since a server words its message in its own language.
func (v *versions) learn(resp *http.Response, body string) (remedy string, kind error) {
	if resp.StatusCode != http.StatusBadRequest {
		return "", nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case strings.Contains(body, "VssVersionOutOfRangeException"):
		v.newest = cmp.Or(v.newest, olderVersionIn(body))
	case strings.Contains(body, "VssInvalidPreviewVersionException"):
		v.inPreview[routeOf(resp.Request.URL.String())] = true
	default:
		return "", nil
	}
	return "This server does not have the route in an API version that hlx can use", errVersion
}

// olderVersionIn returns the version that a refusal names beside the one that was asked for, if any.
func olderVersionIn(body string) string {
	asked, _ := strconv.ParseFloat(apiVersion, 64)
	for _, version := range versionInText.FindAllString(body, -1) {
		if named, _ := strconv.ParseFloat(version, 64); named < asked {
			return version
		}
	}
	return ""
}

// apply gives an address the version that the server takes, as far as that is known.
func (v *versions) apply(address string) string {
	at := versionInAddress.FindStringSubmatchIndex(address)
	if at == nil || address[at[2]:at[3]] != apiVersion {
		return address
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	version := cmp.Or(v.newest, apiVersion)
	if saysPreview := at[4] >= 0; !saysPreview && v.inPreview[routeOf(address)] {
		version += "-preview"
	}
	return address[:at[2]] + version + address[at[3]:]
}

// send asks again whenever a refusal has told something new. That is at most twice: the version, and "-preview".
func (v *versions) send(address string, request func(address string) error) error {
	for {
		sent := v.apply(address)
		if err := request(sent); !errors.Is(err, errVersion) || v.apply(address) == sent {
			return err
		}
	}
}

// getPage, getJSON and open are those of httpx, in the server's version. Every request goes through one of them.
func getPage[T any](ctx context.Context, c *Client, address string, lifetime func(T) time.Duration) (value T, next string, err error) {
	err = c.versions.send(address, func(address string) (err error) {
		value, next, err = httpx.GetPage(ctx, c.api, address, lifetime)
		return err
	})
	return value, next, err
}

func getJSON[T any](ctx context.Context, c *Client, address string, lifetime func(T) time.Duration) (T, error) {
	value, _, err := getPage(ctx, c, address, lifetime)
	return value, err
}

func (c *Client) open(ctx context.Context, address string, opts httpx.StreamOptions) (stream *httpx.Stream, err error) {
	err = c.versions.send(address, func(address string) (err error) {
		stream, err = c.api.Open(ctx, address, opts)
		return err
	})
	return stream, err
}
