package helix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

const (
	tokenVariable = "HELIX_ACCESS_TOKEN"
	// Asking git costs a process, yet a server should notice a login.
	storedTokenRecheck = 30 * time.Second
)

// The entry that helix.mcp uses, so that one login serves both.
var storedToken = credential.Git{Host: "helix.dot.net", Username: "helix-api-token"}

// Token is a Helix API token. The zero value is anonymous.
type Token struct {
	Value  string `json:"-"`
	Source string // where it came from, for [AuthStatus]
}

// String keeps the value out of logs.
func (t Token) String() string {
	if t.Value == "" {
		return "no Helix token"
	}
	return "a Helix token"
}

// GoString does the same for %#v.
func (t Token) GoString() string { return t.String() }

// DefaultToken returns the usual source for [Options.Token]: the variable
// HELIX_ACCESS_TOKEN, then the token stored by [Client.Login], then none.
func DefaultToken() func(context.Context) (Token, error) {
	var (
		mu     sync.Mutex
		stored string
		asked  time.Time
	)
	return func(ctx context.Context) (Token, error) {
		if value := names.Trim(os.Getenv(tokenVariable)); value != "" {
			return Token{Value: value, Source: tokenVariable}, nil
		}
		if caller.IsRemote(ctx) {
			return Token{}, nil
		}
		mu.Lock()
		defer mu.Unlock()
		if time.Since(asked) > storedTokenRecheck {
			value := storedToken.Fill(ctx)
			if ctx.Err() != nil {
				return Token{}, ctx.Err()
			}
			stored, asked = value, time.Now()
		}
		return Token{Value: stored, Source: "git credential"}, nil
	}
}

// tokenKey carries a token under test in place of the client's own.
type tokenKey struct{}

func (c *Client) token(ctx context.Context) (Token, error) {
	token, given := ctx.Value(tokenKey{}).(Token)
	if own := caller.Of(ctx).Helix; own != "" {
		token = Token{Value: own, Source: caller.TokenSource}
	} else if !given && c.tokenSource != nil {
		var err error
		if token, err = c.tokenSource(ctx); err != nil {
			return Token{}, fmt.Errorf("getting the Helix token: %w", err)
		}
	}
	var err error
	token.Value, err = httpx.CheckToken("Helix", token.Source, token.Value)
	return token, err
}

func (c *Client) signedIn(ctx context.Context) bool {
	token, _ := c.token(ctx)
	return token.Value != ""
}

func (c *Client) credential(ctx context.Context) (httpx.Credential, error) {
	token, err := c.token(ctx)
	if token.Value == "" {
		return httpx.Credential{}, err
	}
	return httpx.Credential{Authorization: "token " + token.Value, Token: token.Value}, nil
}

// AuthStatus says how the client is signed in. It never holds the token.
type AuthStatus struct {
	// IsAuthenticated is true when there is a token and Helix did not refuse it.
	IsAuthenticated bool   `json:"isAuthenticated"`
	Source          string `json:"source"` // of the token, or "none"
	// Accepted is true when Helix answered a request that carried the token.
	Accepted bool   `json:"accepted"`
	Note     string `json:"note,omitempty"` // why not, and what to do
}

// AuthStatus looks for a token and tries it on Helix.
func (c *Client) AuthStatus(ctx context.Context) (*AuthStatus, error) {
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	if token.Value == "" {
		return &AuthStatus{Source: "none", Note: "Public jobs need no token. For private ones, run `hlx login` or set " + tokenVariable + "."}, nil
	}
	status := &AuthStatus{Source: cmp.Or(token.Source, "the caller")}
	switch err := c.Ping(ctx); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == nil:
		status.IsAuthenticated, status.Accepted = true, true
	case errors.Is(err, ErrUnauthorized):
		status.Note = "Helix refused the token. " + signInRemedy + "."
	default:
		status.IsAuthenticated, status.Note = true, fmt.Sprintf("The token could not be checked: %v.", err)
	}
	return status, nil
}

// BaseURL returns the address of the service.
func (c *Client) BaseURL() string { return c.api.URL("", nil) }

// Ping makes one small request, past the cache. It fails with [ErrUnauthorized] if the token is refused.
func (c *Client) Ping(ctx context.Context) error {
	// For a job that cannot exist, anything but a refusal will do.
	_, err := httpx.GetJSON[[]wireItem](ctx, c.api, c.route("/00000000-0000-0000-0000-000000000000/workitems", nil), nil)
	if errors.Is(err, httpx.ErrEmpty) {
		return nil
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	// Any web server would say that in HTML, and Helix might.
	if httpx.IsPage(err) {
		if _, err := c.Jobs(cache.WithRefresh(ctx), &JobsOptions{MaxResults: 1}); errors.Is(err, ErrNotFound) {
			return fault.New(nil, c.BaseURL()+" is not Helix: check the base URL")
		}
	}
	return nil
}

// Login gets a token from ask, tries it on Helix and stores it through
// `git credential`, where [DefaultToken] finds it. ask is given the address of
// the page that issues tokens.
//
// Login fails before asking if git has no credential helper, or has one that
// would write the token to a plaintext file.
func (c *Client) Login(ctx context.Context, ask func(tokenPage string) (string, error)) error {
	if err := storedToken.CheckHelpers(ctx); err != nil {
		return fmt.Errorf("%w\nOr set %s, which needs no login", err, tokenVariable)
	}
	page := c.api.URL("/Account/Tokens", nil)
	value, err := ask(page)
	if err != nil {
		return err
	}
	if value = names.Trim(value); value == "" {
		return fault.Invalid("no token was entered: create one at " + page + " and paste it")
	}
	switch err := c.Ping(context.WithValue(ctx, tokenKey{}, Token{Value: value})); {
	case httpx.StatusCode(err) != 0 && errors.Is(err, ErrUnauthorized):
		return fault.New(ErrUnauthorized, "Helix refused that token, so it was not stored: create a new one at "+page)
	case err != nil:
		return fmt.Errorf("the token was not stored: %w", err)
	}
	return storedToken.Store(ctx, value)
}

// Logout erases the token that [Client.Login] stored, and reports whether there was one.
func (c *Client) Logout(ctx context.Context) (bool, error) {
	return storedToken.Erase(ctx)
}
