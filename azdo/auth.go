package azdo

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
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
	tokenVariable = "AZDO_TOKEN"
	typeVariable  = "AZDO_TOKEN_TYPE"

	entraResource = "499b84ac-1321-427f-aa17-267ca6975798" // Azure DevOps
	renewEarly    = 5 * time.Minute
	// Asking az costs a second or more, yet a server should notice a login.
	azRecheck = time.Minute
)

// TokenType says how a token is sent.
type TokenType string

// The types. With none, a token of three dotted parts is Bearer and any other a PAT.
const (
	PAT    TokenType = "pat"
	Bearer TokenType = "bearer"
)

// Token is a personal access token or an Entra token. The zero value is anonymous.
type Token struct {
	Value  string `json:"-"`
	Type   TokenType
	Source string // where it came from, for [AuthStatus]

	// account is set only for a token that hlx itself got from az. Anyone can
	// write claims into a token that they supply, and so reach another's cache.
	account string
	absence string // why az gave none
}

// String keeps the value out of logs.
func (t Token) String() string {
	if t.Value == "" {
		return "no Azure DevOps token"
	}
	return "an Azure DevOps token"
}

// GoString does the same for %#v.
func (t Token) GoString() string { return t.String() }

// DefaultToken returns the usual source for [Options.Token]: the variable
// AZDO_TOKEN, with AZDO_TOKEN_TYPE, then the Azure CLI, then none.
func DefaultToken() func(context.Context) (Token, error) {
	var (
		mu    sync.Mutex
		held  Token
		renew time.Time
	)
	return func(ctx context.Context) (Token, error) {
		if value := names.Trim(os.Getenv(tokenVariable)); value != "" {
			return Token{Value: value, Type: TokenType(os.Getenv(typeVariable)), Source: tokenVariable}, nil
		}
		if caller.IsRemote(ctx) {
			return Token{}, nil
		}
		mu.Lock()
		defer mu.Unlock()
		if time.Now().Before(renew) {
			return held, nil
		}
		value, err := credential.AzureCLI(ctx, entraResource)
		if ctx.Err() != nil {
			return Token{}, ctx.Err()
		}
		claims := credential.ClaimsOf(value)
		renew = time.Now().Add(max(time.Until(claims.Expiry().Add(-renewEarly)), azRecheck))
		switch {
		case err == nil:
			held = Token{Value: value, Type: Bearer, Source: "az CLI", account: claims.Account()}
		case time.Now().After(credential.ClaimsOf(held.Value).Expiry()):
			held = Token{absence: err.Error()}
		}
		return held, nil
	}
}

func (c *Client) token(ctx context.Context) (token Token, err error) {
	if own := caller.Of(ctx).AzDO; own != "" {
		token = Token{Value: own, Source: caller.TokenSource}
	} else if c.tokenSource != nil {
		if token, err = c.tokenSource(ctx); err != nil {
			return Token{}, fmt.Errorf("getting the Azure DevOps token: %w", err)
		}
	}
	if token.Value, err = httpx.CheckToken("Azure DevOps", token.Source, token.Value); err != nil {
		return Token{}, err
	}
	if problem := names.Unexpanded(typeVariable, string(token.Type)); problem != "" {
		return Token{}, fault.Invalid(problem)
	}
	switch token.Type = TokenType(strings.ToLower(names.Trim(string(token.Type)))); {
	case token.Type == "" && strings.Count(token.Value, ".") == 2:
		token.Type = Bearer
	case token.Type == "":
		token.Type = PAT
	case token.Type != PAT && token.Type != Bearer:
		return Token{}, fault.Invalid("the token's type (" + typeVariable + ") must be pat or bearer, or be left out")
	}
	return token, nil
}

func (c *Client) credential(ctx context.Context) (httpx.Credential, error) {
	token, err := c.token(ctx)
	switch {
	case token.Value == "":
		return httpx.Credential{}, err
	case token.Type == Bearer:
		return httpx.Credential{Authorization: "Bearer " + token.Value, Token: token.Value, Account: token.account}, nil
	}
	return httpx.Credential{Authorization: "Basic " + base64.StdEncoding.EncodeToString([]byte(":"+token.Value)), Token: token.Value}, nil
}

// AuthStatus says how the client is signed in. It never holds the token.
type AuthStatus struct {
	// IsAuthenticated is true when there is a token. Only a request for a
	// private project shows whether it is accepted.
	IsAuthenticated bool `json:"isAuthenticated"`
	// Path is "environment variable", "az CLI", "caller" or "anonymous".
	Path   string    `json:"path"`
	Source string    `json:"source"`
	Type   TokenType `json:"type,omitempty"`
	// The expiry is what an Entra token says of itself. A PAT does not tell.
	LooksExpired bool      `json:"looksExpired"`
	ExpiresOn    time.Time `json:"expiresOnUtc,omitzero"`
	Warnings     []string  `json:"warnings"`
}

// AuthStatus describes the token in use. It makes no request.
func (c *Client) AuthStatus(ctx context.Context) (*AuthStatus, error) {
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	if token.Value == "" {
		warning := "Only public projects can be read, and maybe not their tests. " + signInRemedy + "."
		if token.absence != "" {
			warning = tokenVariable + " is not set, and " + token.absence + ". " + warning
		}
		return &AuthStatus{Path: "anonymous", Source: "none", Warnings: []string{warning}}, nil
	}
	status := &AuthStatus{
		IsAuthenticated: true, Source: cmp.Or(token.Source, "caller"), Type: token.Type,
		Path:      cmp.Or(map[string]string{tokenVariable: "environment variable", "SYSTEM_ACCESSTOKEN": "environment variable", "az CLI": "az CLI"}[token.Source], "caller"),
		ExpiresOn: credential.ClaimsOf(token.Value).Expiry(), Warnings: []string{},
	}
	if status.LooksExpired = !status.ExpiresOn.IsZero() && time.Now().After(status.ExpiresOn); status.LooksExpired {
		status.Warnings = append(status.Warnings, "The token has expired. "+signInRemedy+".")
	}
	return status, nil
}

// BaseURL returns the address of the service.
func (c *Client) BaseURL() string { return c.api.URL("", nil) }

// Ping makes one small request, past the cache. It fails with [ErrUnauthorized] if the token is refused.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.Builds(httpx.WithTokenOnly(cache.WithRefresh(ctx)), &BuildsOptions{MaxResults: 1})
	return err
}
