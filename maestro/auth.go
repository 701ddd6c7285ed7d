package maestro

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/credential"
	"github.com/hlx-ci/hlx/internal/darc"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

const (
	tokenVariable = "MAESTRO_BAR_TOKEN"
	fromDarc      = "darc"
	fromAz        = "az CLI"

	tenant        = "72f988bf-86f1-41af-91ab-2d7cd011db47"
	productionApp = "54c17f3d-7325-4eca-9db7-f090bfc765a8"
	stagingApp    = "baf98f1b-374e-487d-af42-aa33807f11e4"

	renewEarly = 5 * time.Minute
	// Asking the sources costs a second or more, yet a server should notice a login.
	recheck = time.Minute

	signInRemedy = "Run `darc login` or `az login`, or set " + tokenVariable + " to a current Entra access token for Maestro"
	roleRemedy   = "The account lacks Maestro's User role, which another sign-in does not give: ask .NET's engineering services for it"
)

var errSignInPage = fault.New(ErrUnauthorized, "Maestro answered with a redirect or a web page, as it does to ask for a sign-in. "+signInRemedy)

// Token is an Entra access token. The zero value is anonymous.
type Token struct {
	Value  string `json:"-"`
	Source string // where it came from, for the error if it is refused

	// The rest is set only for what hlx itself has looked for.
	account string // names its part of the cache
	passed  string // what the sources before this one answered
	chain   *chain
}

// String keeps the value out of logs.
func (t Token) String() string {
	if t.Value == "" {
		return "no Maestro token"
	}
	return "a Maestro token"
}

// GoString does the same for %#v.
func (t Token) GoString() string { return t.String() }

// DefaultToken returns the usual source for [Options.Token]: the variable
// MAESTRO_BAR_TOKEN, then the sign-in that darc has stored, then the Azure CLI,
// then none. It never prompts, and changes nothing of darc's.
// AZURE_AUTHORITY_HOST replaces Entra's address.
//
// darc and the Azure CLI are asked only for a client of Maestro's own hosts or of loopback.
func DefaultToken() func(context.Context) (Token, error) {
	chains := map[string]*chain{"": {}, productionApp: {app: productionApp}, stagingApp: {app: stagingApp}}
	return func(ctx context.Context) (Token, error) {
		return chains[appOf(cmp.Or(credential.Service(ctx), publicBaseURL))].token(ctx)
	}
}

// appOf is "" for a host that must not be given a token that hlx found by itself.
func appOf(baseURL string) string {
	base, err := httpx.ParseBase("Maestro", baseURL)
	if err != nil {
		return ""
	}
	address, _ := netip.ParseAddr(base.Hostname())
	switch origin := httpx.Origin(base); {
	case origin == "https://maestro.int-dot.net:443":
		return stagingApp
	case origin == publicBaseURL+":443", address.IsLoopback(), strings.EqualFold(base.Hostname(), "localhost"):
		return productionApp
	}
	return ""
}

type chain struct {
	app string

	mu    sync.Mutex
	held  Token
	renew time.Time
	// darc's token that Maestro refused, and how.
	refused, refusal string
	// Each renewal gives darc another token, so the search that follows a refusal does not ask it.
	justRefused bool
}

func (c *chain) token(ctx context.Context) (Token, error) {
	if value := names.Trim(os.Getenv(tokenVariable)); value != "" {
		return Token{Value: value, Source: tokenVariable}, nil
	}
	if caller.IsRemote(ctx) {
		return Token{passed: "the request has no token, and a shared server does not lend its own sign-ins"}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.renew) {
		return c.held, nil
	}
	token, expires := c.search(ctx)
	if ctx.Err() != nil {
		return Token{}, ctx.Err()
	}
	token.chain, c.justRefused = c, false
	c.held, c.renew = token, time.Now().Add(max(time.Until(expires.Add(-renewEarly)), recheck))
	return token, nil
}

func (c *chain) search(ctx context.Context) (_ Token, expires time.Time) {
	passed := tokenVariable + " is not set"
	if c.app == "" {
		return Token{passed: passed + "; darc and the Azure CLI are asked only for Maestro's own hosts"}, expires
	}
	var found darc.AccessToken
	var err error
	if !c.justRefused {
		found, err = darc.Token(ctx, darc.App{ID: c.app, Tenant: tenant, Authority: names.Trim(os.Getenv("AZURE_AUTHORITY_HOST"))})
	}
	switch {
	case err != nil:
		passed += "; " + err.Error()
	case c.justRefused || found.Value == c.refused:
		passed += "; darc's token was refused" + c.refusal
	default:
		return Token{Value: found.Value, Source: fromDarc, account: "darc\n" + found.Account, passed: passed}, found.Expires
	}
	value, err := credential.AzureCLI(ctx, c.app, "--tenant", tenant)
	if err != nil {
		return Token{passed: passed + "; " + err.Error()}, expires
	}
	claims := credential.ClaimsOf(value)
	return Token{Value: value, Source: fromAz, account: claims.Account(), passed: passed}, claims.Expiry()
}

// refuse tells the token's chain of a refusal, and reports whether it has another source to try.
func (t Token) refuse(err error) (another bool) {
	c := t.chain
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.Source != fromDarc {
		c.renew = slices.MinFunc([]time.Time{c.renew, time.Now().Add(recheck)}, time.Time.Compare)
		return false
	}
	if c.held.Value == t.Value {
		c.refused, c.refusal, c.justRefused, c.renew = t.Value, "", true, time.Time{}
		if httpx.StatusCode(err) == http.StatusForbidden {
			c.refusal = " with 403, so its account lacks Maestro's User role"
		}
	}
	return true
}

// explain rewords a refusal to say what each source answered.
func (t Token) explain(refusal error) error {
	answer, remedy := "a sign-in page", signInRemedy
	code := httpx.StatusCode(refusal)
	if code != 0 {
		answer = fmt.Sprint(code, " ", http.StatusText(code))
	}
	problem := "Maestro needs a sign-in, and answered with " + answer
	if t.Value != "" {
		problem = fmt.Sprintf("Maestro refused the token from %s with %s", cmp.Or(t.Source, "the caller"), answer)
	}
	switch expiry := credential.ClaimsOf(t.Value).Expiry(); {
	case code == http.StatusForbidden && t.Value != "":
		remedy = roleRemedy
	case !expiry.IsZero() && time.Now().After(expiry):
		problem += ": it expired at " + minute(expiry)
	}
	if t.Source == tokenVariable && remedy == signInRemedy {
		remedy = "Set it to a current Entra access token for Maestro, or unset it and run `darc login` or `az login`"
	}
	if t.passed != "" {
		problem += ". Sources tried: " + t.passed
	}
	return fault.New(ErrUnauthorized, problem+". "+remedy)
}

func (c *Client) token(ctx context.Context) (token Token, err error) {
	if own := caller.Of(ctx).Maestro; own != "" {
		token = Token{Value: own, Source: caller.TokenSource}
	} else if c.tokenSource != nil {
		if token, err = c.tokenSource(credential.WithService(ctx, c.BaseURL())); err != nil {
			return Token{}, fmt.Errorf("getting the Maestro token: %w", err)
		}
	}
	if scheme, rest, _ := strings.Cut(names.Trim(token.Value), " "); strings.EqualFold(scheme, "Bearer") {
		token.Value = rest
	}
	token.Value, err = httpx.CheckToken("Maestro", token.Source, token.Value)
	return token, err
}

type tokenKey struct{}

// withToken fixes a request's token beforehand, so that a refusal is laid at the right source.
func withToken(ctx context.Context, token Token) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}

func credentialOf(ctx context.Context) (httpx.Credential, error) {
	token, _ := ctx.Value(tokenKey{}).(Token)
	if token.Value == "" {
		return httpx.Credential{}, nil
	}
	return httpx.Credential{Authorization: "Bearer " + token.Value, Token: token.Value, Account: token.account}, nil
}
