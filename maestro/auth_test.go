package maestro_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/maestro"
)

// user is a machine on which nobody has signed in to anything.
type user struct {
	*service
	home  string
	entra *fake.Entra
}

func newUser(t *testing.T) *user {
	u := &user{service: sample(t), home: t.TempDir(), entra: fake.NewEntra()}
	t.Cleanup(u.entra.Close)
	for name, value := range map[string]string{
		"HOME": u.home, "USERPROFILE": u.home, "PATH": u.home, "MAESTRO_BAR_TOKEN": "", "AZURE_AUTHORITY_HOST": u.entra.URL,
		"DBUS_SESSION_BUS_ADDRESS": "unix:path=" + filepath.Join(u.home, "bus"),
	} {
		t.Setenv(name, value)
	}
	return u
}

// useAz makes az a script that prints the token, or fails if that is "". Each run adds a line to calls.
func (u *user) useAz(t *testing.T, token string) (calls string) {
	if runtime.GOOS == "windows" {
		needs.Missing(t, "the stand-in for az is a shell script")
	}
	calls = filepath.Join(u.home, "calls")
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>'%s'\ntest -n '%s' && echo '{\"accessToken\":\"%[2]s\"}'\n", calls, token)
	expect.Equal(t, os.WriteFile(filepath.Join(u.home, "az"), []byte(script), 0o700), nil)
	return calls
}

func (u *user) usualClient() *maestro.Client {
	return u.connect(maestro.Options{Token: maestro.DefaultToken(u.URL)})
}

// sent returns the tokens that Maestro has seen since the last call.
func (u *user) sent() string {
	return each(u.Requests(), func(r fake.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") })
}

func TestVariableComesFirstAndAlone(t *testing.T) {
	u := newUser(t)
	calls := u.useAz(t, "from-az")
	t.Setenv("MAESTRO_BAR_TOKEN", " bearer  "+myToken+"\n")
	expect.Must(u.usualClient().Channels(t.Context(), nil))
	expect.Equal(t, u.sent(), myToken)

	const expired = "e30.eyJleHAiOjE3MDAwMDAwMDB9.signature"
	u.Intercept("/default-channels", fake.Status(401))
	t.Setenv("MAESTRO_BAR_TOKEN", expired)
	err := failure(u.usualClient().DefaultChannels(t.Context(), nil))
	expect.Error(t, err, maestro.ErrUnauthorized, "token from MAESTRO_BAR_TOKEN with 401", "expired at 2023-11-14")
	expect.Lacks(t, err.Error(), expired)
	t.Setenv("MAESTRO_BAR_TOKEN", fake.TokenWithoutRole)
	expect.Error(t, failure(u.usualClient().Channels(t.Context(), nil)), maestro.ErrUnauthorized, "403", "User role")
	expect.Error(t, failure(os.Stat(calls)), os.ErrNotExist)
}

func TestAzIsAskedOnce(t *testing.T) {
	u := newUser(t)
	calls, client := u.useAz(t, "token-from-az"), u.connect(maestro.Options{Token: maestro.DefaultToken(u.URL), Cache: u.store})
	expect.Must(client.Health(t.Context(), "acme/widget", nil))
	expect.Has(t, u.sent(), "token-from-az")
	expect.Equal(t, expect.Content(calls), "account get-access-token --resource "+fake.MaestroApp+" -o json --tenant "+fake.MaestroTenant+"\n")
	expect.Equal(t, u.store.Close(), nil)
	expect.NotOnDisk(t, u.dir, "token-from-az")
}

func TestRefusalSaysWhatEachSourceAnswered(t *testing.T) {
	u := newUser(t)
	says := func(parts ...string) {
		t.Helper()
		expect.Error(t, failure(u.usualClient().Channels(t.Context(), nil)), maestro.ErrUnauthorized, append(parts, "MAESTRO_BAR_TOKEN is not set", "`darc login` or `az login`")...)
	}
	says("401", "darc has not signed in", "Azure CLI is not installed")
	u.useAz(t, "")
	u.writeRecord(t, "{")
	says("record of its sign-in is unreadable", "Azure CLI is not signed in")
	u.useAz(t, fake.RefusedToken)
	says("refused the token from az CLI")
}

func (u *user) writeRecord(t *testing.T, content string) {
	expect.Equal(t, os.MkdirAll(filepath.Join(u.home, ".darc"), 0o700), nil)
	expect.Equal(t, os.WriteFile(filepath.Join(u.home, ".darc", ".auth-record-"+fake.MaestroApp), []byte(content), 0o600), nil)
}

// The chain is asked directly: no request is made to any of these hosts.
func TestFoundTokensAreOnlyForMaestrosHosts(t *testing.T) {
	u := newUser(t)
	calls := u.useAz(t, "from-az")
	for base, want := range map[string]string{
		"": "from-az", "https://Maestro.int-dot.net/": "from-az", "http://localhost:8004": "from-az",
		"http://maestro.dot.net": "", "https://maestro.dot.net.invalid": "", "https://proxy.invalid": "",
	} {
		found := expect.Must(maestro.DefaultToken(base)(t.Context()))
		expect.Equal(t, found.Value, want)
		expect.Lacks(t, fmt.Sprintf("%v %+v", found, &found), "from-az")
	}
	expect.Has(t, expect.Content(calls), "--resource baf98f1b-374e-487d-af42-aa33807f11e4")
}
