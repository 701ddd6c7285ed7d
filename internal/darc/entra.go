package darc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const entraHost = "login.microsoftonline.com"

// entra is all of the network that MSAL sees. Its two discovery questions have
// fixed answers, which are given here. So a stored token needs no request, and
// a refresh token can go nowhere but to the configured authority.
type entra struct {
	base   *url.URL
	tenant string
	// Whether a renewal was asked for, and whether any answer came.
	asked, answered bool
}

func newEntra(app App) (*entra, error) {
	address := cmp.Or(app.Authority, entraHost)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" {
		return nil, errors.New("AZURE_AUTHORITY_HOST is not a URL")
	}
	return &entra{base: base, tenant: app.Tenant}, nil
}

func (e *entra) Do(req *http.Request) (*http.Response, error) {
	switch own := "https://" + entraHost + "/" + e.tenant; {
	case strings.HasSuffix(req.URL.Path, "/discovery/instance"):
		// darc files its tokens under one of these names.
		return answer(req, fmt.Sprintf(`{"metadata":[{"preferred_network":%q,"preferred_cache":"login.windows.net",`+
			`"aliases":[%[1]q,"login.windows.net","login.microsoft.com","sts.windows.net",%q]}]}`, entraHost, e.base.Host))
	case strings.HasSuffix(req.URL.Path, "/openid-configuration"):
		return answer(req, fmt.Sprintf(`{"issuer":"%s/v2.0","authorization_endpoint":"%[1]s/oauth2/v2.0/authorize","token_endpoint":"%[1]s/oauth2/v2.0/token"}`, own))
	}
	req = req.Clone(req.Context())
	req.URL, req.Host = e.base.ResolveReference(&url.URL{Path: strings.TrimRight(e.base.Path, "/") + req.URL.Path}), ""
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	e.asked, e.answered = true, err == nil
	return resp, err
}

func (*entra) CloseIdleConnections() {}

func answer(req *http.Request, body string) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)), Request: req}, nil
}
