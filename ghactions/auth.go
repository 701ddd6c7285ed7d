package ghactions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/internal/fault"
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
func DefaultToken() func(context.Context) (Token, error) {
	var (
		mu               sync.Mutex
		stored, storedBy string
		asked            time.Time
	)
	return func(ctx context.Context) (Token, error) {
		for _, variable := range []string{"GITHUB_TOKEN", "GH_TOKEN"} {
			if value := names.Trim(os.Getenv(variable)); value != "" {
				return Token{Value: value, Source: variable}, nil
			}
		}
		if caller.IsRemote(ctx) {
			return Token{}, nil
		}
		base, err := httpx.ParseBase("GitHub", cmp.Or(credential.Service(ctx), publicBaseURL))
		if err != nil {
			return Token{}, err
		}
		// Only Enterprise Server has its API on its web host, under a path.
		host := strings.ToLower(base.Host)
		if base.Path == "" {
			host = strings.TrimPrefix(host, "api.")
		}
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

func (c *Client) credential(ctx context.Context) (httpx.Credential, error) {
	token := caller.Of(ctx).GitHub
	if token == "" && c.tokenSource != nil {
		found, err := c.tokenSource(credential.WithService(ctx, c.BaseURL()))
		if err != nil {
			return httpx.Credential{}, fmt.Errorf("getting the GitHub token: %w", err)
		}
		token = found.Value
	}
	token, err := httpx.CheckToken("GitHub", token)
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
