package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Asking gh costs a process, yet a server should notice a login.
const ghRecheck = time.Minute

// DefaultToken returns the usual source for [Options.Token]: the variable
// GITHUB_TOKEN, then GH_TOKEN, then the GitHub CLI's token for the service at
// baseURL, which is [Options.BaseURL], then none.
func DefaultToken(baseURL string) func(context.Context) (string, error) {
	var (
		mu     sync.Mutex
		stored string
		asked  time.Time
	)
	return func(ctx context.Context) (string, error) {
		if value := cmp.Or(names.Trim(os.Getenv("GITHUB_TOKEN")), names.Trim(os.Getenv("GH_TOKEN"))); value != "" {
			return value, nil
		}
		if caller.IsRemote(ctx) {
			return "", nil
		}
		base, err := httpx.ParseBase("GitHub", cmp.Or(baseURL, publicBaseURL))
		if err != nil {
			return "", err
		}
		// Only Enterprise Server has its API on its web host, under a path.
		host := strings.ToLower(base.Host)
		if base.Path == "" {
			host = strings.TrimPrefix(host, "api.")
		}
		mu.Lock()
		defer mu.Unlock()
		if time.Since(asked) > ghRecheck {
			value := credential.GitHubCLI(ctx, host)
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			stored, asked = value, time.Now()
		}
		return stored, nil
	}
}

func (c *Client) credential(ctx context.Context) (httpx.Credential, error) {
	var err error
	token := caller.Of(ctx).GitHub
	if token == "" && c.tokenSource != nil {
		if token, err = c.tokenSource(ctx); err != nil {
			return httpx.Credential{}, fmt.Errorf("getting the GitHub token: %w", err)
		}
	}
	if token, err = httpx.CheckToken("GitHub", token); token == "" {
		return httpx.Credential{}, err
	}
	return httpx.Credential{Authorization: "Bearer " + token, Token: token}, nil
}
