package credential

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// Claims are what an Entra token says of itself, unverified.
type Claims struct {
	Exp      float64
	Tid, Oid string
}

// ClaimsOf is empty for any other kind of token.
func ClaimsOf(token string) (c Claims) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return c
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &c) != nil {
		return Claims{}
	}
	return c
}

// Expiry is zero if the token does not tell.
func (c Claims) Expiry() time.Time {
	const year9999 = 253402300799 // JSON has no later time
	if c.Exp <= 0 {
		return time.Time{}
	}
	return time.Unix(int64(min(c.Exp, year9999)), 0).UTC()
}

// Account holds a line break, so that it can never equal a supplied token's header.
func (c Claims) Account() string {
	if c.Oid == "" {
		return ""
	}
	return "az\n" + c.Tid + "\n" + c.Oid
}
