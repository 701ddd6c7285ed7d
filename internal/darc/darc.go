// Package darc borrows the Entra sign-in that darc, Maestro's own command
// line, has stored. It only reads: a renewed token stays in memory.
package darc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/AzureAD/microsoft-authentication-library-for-go/apps/cache"
	"github.com/AzureAD/microsoft-authentication-library-for-go/apps/public"
)

const (
	// Where .NET's Azure.Identity keeps the cache that darc calls "maestro".
	storeService = "Microsoft.Developer.IdentityService"
	storeName    = "maestro.nocae"

	storeTimeout = 10 * time.Second
	entraTimeout = 15 * time.Second
)

// App is the Entra application to get a token for.
type App struct {
	ID, Tenant string
	Authority  string // Entra's address; "" for the public one
}

// AccessToken is a token, and whose it is.
type AccessToken struct {
	Value, Account string
	Expires        time.Time
}

// Token returns darc's token, renewed if need be. It never prompts. Its error
// is a clause that names darc and holds no secret.
func Token(ctx context.Context, app App) (AccessToken, error) {
	account, err := readRecord(app.ID)
	if err != nil {
		return AccessToken{}, err
	}
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stored, err := readStore(limited)
	if limited.Err() != nil {
		err = errors.New("its keyring did not answer within " + storeTimeout.String())
	}
	if err != nil {
		return AccessToken{}, fmt.Errorf("darc has signed in, but %w", err)
	}
	err = errNoToken
	// Other programs keep their tokens under the same attributes.
	for _, content := range stored {
		if tokens := tokensOf(content, app.ID); tokens != nil {
			var token AccessToken
			if token, err = acquire(ctx, app, account, tokens); err == nil {
				return token, nil
			}
		}
	}
	return AccessToken{}, fmt.Errorf("darc has signed in, but %w", err)
}

var errNoToken = errors.New("its store holds no token for Maestro")

// readRecord returns the id of the account that darc last signed in with.
func readRecord(appID string) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("darc has not signed in")
	}
	content, err := os.ReadFile(filepath.Join(home, ".darc", ".auth-record-"+appID))
	var record struct{ HomeAccountID string }
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", errors.New("darc has not signed in")
	case err != nil || json.Unmarshal(withoutBOM(content), &record) != nil || record.HomeAccountID == "":
		return "", errors.New("darc's record of its sign-in is unreadable")
	}
	return record.HomeAccountID, nil
}

func withoutBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\uFEFF")) }

// readOnly gives MSAL a cache, and drops what it would write back.
type readOnly []byte

func (r readOnly) Replace(_ context.Context, into cache.Unmarshaler, _ cache.ReplaceHints) error {
	return into.Unmarshal(r)
}

func (readOnly) Export(context.Context, cache.Marshaler, cache.ExportHints) error { return nil }

// tokensOf is nil unless the content is an MSAL cache that knows the app.
func tokensOf(content []byte, appID string) readOnly {
	var sections map[string]json.RawMessage
	if !bytes.Contains(content, []byte(appID)) || json.Unmarshal(withoutBOM(content), &sections) != nil || sections == nil {
		return nil
	}
	// MSAL for Go finds no refresh token without this entry.
	if !bytes.Contains(sections["AppMetadata"], []byte(appID)) {
		sections["AppMetadata"] = fmt.Appendf(nil, `{"appmetadata-%s-%s":{"environment":"%[1]s","client_id":"%[2]s"}}`, entraHost, appID)
	}
	content, _ = json.Marshal(sections) // it was valid a moment ago
	return content
}

var entraCode = regexp.MustCompile(`AADSTS\d+`)

func acquire(ctx context.Context, app App, account string, tokens readOnly) (AccessToken, error) {
	ctx, cancel := context.WithTimeout(ctx, entraTimeout)
	defer cancel()
	service, err := newEntra(app)
	if err != nil {
		return AccessToken{}, err
	}
	client, err := public.New(app.ID, public.WithAuthority("https://"+entraHost+"/"+app.Tenant), public.WithCache(tokens), public.WithHTTPClient(service))
	if err != nil {
		return AccessToken{}, errNoToken
	}
	result, err := client.AcquireTokenSilent(ctx, []string{"api://" + app.ID + "/Maestro.User"}, public.WithSilentAccount(public.Account{HomeAccountID: account}))
	// MSAL's errors quote whole answers, so only Entra's code is passed on.
	switch {
	case err == nil:
		return AccessToken{Value: result.AccessToken, Account: account, Expires: result.ExpiresOn}, nil
	case !service.asked:
		return AccessToken{}, errNoToken
	case !service.answered:
		return AccessToken{}, errors.New("its token has expired and Entra could not be reached")
	}
	return AccessToken{}, fmt.Errorf("its token has expired and Entra would not renew it (%s)", cmp.Or(entraCode.FindString(err.Error()), "no code given"))
}
