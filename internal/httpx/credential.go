package httpx

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

// Credential is how a caller is signed in. The zero value is anonymous.
type Credential struct {
	Authorization string // the header's value
	Token         string // the secret in it, which must never be shown or stored
	// Account, if set, names the caller's part of the cache in place of
	// Authorization, so that a new token for one account keeps its data.
	Account string
}

// owner names the credential's part of the cache.
func (c Credential) owner() string { return cmp.Or(c.Account, c.Authorization) }

// secrets returns the token as it was given and as it is sent.
func (c Credential) secrets() []string {
	_, sent, _ := strings.Cut(c.Authorization, " ")
	return slices.DeleteFunc([]string{sent, c.Token}, func(secret string) bool { return secret == "" })
}

// ErrUnusableToken is the kind of error for a token that was not sent, since it cannot be one.
var ErrUnusableToken = fault.New(fault.ErrUnauthorized, "unusable token")

// CheckToken trims a pasted token, and refuses one that cannot be sent. source is where it came from, if known.
func CheckToken(service, source, token string) (string, error) {
	token = names.Trim(token)
	setting := "the " + service + " token"
	if source != "" {
		setting += " from " + source
	}
	if problem := names.Unexpanded(setting, token); problem != "" {
		return "", fault.New(ErrUnusableToken, problem)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.New(ErrUnusableToken, setting+" holds a space or another character that no token has: copy it again, with nothing around it")
	}
	return token, nil
}

type tokenOnlyKey struct{}

// WithTokenOnly turns off [Config.RetryAnonymously], for a request that is a trial of the token.
func WithTokenOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, tokenOnlyKey{}, true)
}
