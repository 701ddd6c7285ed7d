package ghactions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Asking gh costs a process, yet a server should notice a login.
const ghRecheck = time.Minute

// Token is a GitHub token of any kind. The zero value is anonymous.
type Token struct {
	Value  string `json:"-"`
	Source string // where it came from
}

// String keeps the value out of logs.
func (t Token) String() string {
	if t.Value == "" {
		return "no GitHub token"
	}
	return "a GitHub token"
}

// GoString does the same for %#v.
func (t Token) GoString() string { return t.String() }

// DefaultToken returns the usual source for [Options.Token]: the variable
// GITHUB_TOKEN, then GH_TOKEN, then the GitHub CLI's token for the client's host, then none.
// For any host but github.com and ghe.com, GH_ENTERPRISE_TOKEN and then
// GITHUB_ENTERPRISE_TOKEN come first.
func DefaultToken() func(context.Context) (Token, error) {
	var (
		mu               sync.Mutex
		stored, storedBy string
		asked            time.Time
	)
	return func(ctx context.Context) (Token, error) {
		base, err := httpx.ParseBase("GitHub", cmp.Or(credential.Service(ctx), publicBaseURL))
		if err != nil {
			return Token{}, err
		}
		for _, variable := range tokenVariables(base) {
			if value := names.Trim(os.Getenv(variable)); value != "" {
				return Token{Value: value, Source: variable}, nil
			}
		}
		if caller.IsRemote(ctx) {
			return Token{}, nil
		}
		host := ghHost(base)
		mu.Lock()
		defer mu.Unlock()
		if host != storedBy || time.Since(asked) > ghRecheck {
			value := credential.GitHubCLI(ctx, host)
			if ctx.Err() != nil {
				return Token{}, ctx.Err()
			}
			stored, storedBy, asked = value, host, time.Now()
		}
		return Token{Value: stored, Source: "gh CLI"}, nil
	}
}

func tokenVariables(base *url.URL) []string {
	if hosts.IsEnterpriseServer(base.String()) {
		return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"}
	}
	return []string{"GITHUB_TOKEN", "GH_TOKEN"}
}

// ghHost returns the name under which gh keeps a base's token.
func ghHost(base *url.URL) string {
	if !hosts.IsEnterpriseServer(base.String()) {
		// gh takes any other spelling, such as one with a port, for an Enterprise Server.
		return strings.TrimPrefix(hosts.GitHubPages(base.String()), "https://")
	}
	host := strings.TrimSuffix(strings.ToLower(base.Host), ":443")
	// Only Enterprise Server has its API on its web host, under a path.
	if base.Path == "" {
		return strings.TrimPrefix(host, "api.")
	}
	return host
}

// signInAt is the remedy for a refused token. On a company's host, a plain `gh auth login` would not help.
func signInAt(base *url.URL) string {
	if hosts.GitHubPages(base.String()) == hosts.GitHubPages(publicBaseURL) {
		return signInRemedy
	}
	return fmt.Sprintf("Run `gh auth login --hostname %s`, or set %s to a current token that can read the repository's Actions", ghHost(base), tokenVariables(base)[0])
}

func (c *Client) credential(ctx context.Context) (httpx.Credential, error) {
	token, source := caller.Of(ctx).GitHub, caller.TokenSource
	if token == "" && c.tokenSource != nil {
		found, err := c.tokenSource(credential.WithService(ctx, c.BaseURL()))
		if err != nil {
			return httpx.Credential{}, fmt.Errorf("getting the GitHub token: %w", err)
		}
		token, source = found.Value, found.Source
	}
	token, err := httpx.CheckToken("GitHub", source, token)
	if token == "" {
		return httpx.Credential{}, err
	}
	return httpx.Credential{Authorization: "Bearer " + token, Token: token}, nil
}

// BaseURL returns the address of the service.
func (c *Client) BaseURL() string { return c.api.URL("", nil) }

// Ping makes one small request, past the cache. It fails with [ErrUnauthorized] if the token is refused.
func (c *Client) Ping(ctx context.Context) error {
	// It costs no quota. An Enterprise Server without limits says 404, once it has checked the token.
	_, err := httpx.GetJSON[map[string]json.RawMessage](ctx, c.api, c.pingURL(), nil)
	switch {
	case !errors.Is(err, ErrNotFound):
		return err
	case httpx.IsPage(err):
		return fault.New(nil, c.BaseURL()+" is not GitHub's API: for Enterprise Server, the base URL is https://HOST/api/v3")
	}
	return nil
}

func (c *Client) pingURL() string { return c.api.URL("/rate_limit", nil) }
