//go:build unix

package helix_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

// useGit gives real git a home of its own, with the given configuration.
func useGit(t *testing.T, config string) (home string) {
	git := needs.Program(t, "git")
	// A socket's path must be short, which that of t.TempDir is not.
	home = expect.Must(os.MkdirTemp("", "hlx"))
	file := filepath.Join(home, ".gitconfig")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"HOME": home, "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_GLOBAL": file, "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_CONFIG_COUNT": "0", "GCM_CREDENTIAL_STORE": "", "HELIX_ACCESS_TOKEN": "",
	} {
		t.Setenv(name, value)
	}
	t.Chdir(home)
	t.Cleanup(func() {
		exec.Command(git, "credential-cache", "exit").Run()
		os.RemoveAll(home)
	})
	return home
}

func typed(value string) func(string) (string, error) {
	return func(string) (string, error) { return value, nil }
}

func TestLoginAndLogout(t *testing.T) {
	for name, config := range map[string]string{
		"cache":                    "[credential]\nhelper = cache --timeout=60\n",
		"store for another host":   "[credential]\nhelper = cache\n[credential \"https://example.test\"]\nhelper = store\n",
		"store replaced for Helix": "[credential]\nhelper = store\n[credential \"https://helix.dot.net\"]\nhelper =\nhelper = cache\n",
	} {
		t.Run(name, func(t *testing.T) {
			home, server := useGit(t, config), serve(t)
			fresh := func() *helix.Client { return connect(t, server, helix.Options{Token: helix.DefaultToken()}) }
			status := func() string { return expect.JSON(expect.Must(fresh().AuthStatus(t.Context()))) }
			expect.Has(t, status(), `"isAuthenticated":false,"source":"none"`)

			expect.Error(t, fresh().Login(t.Context(), typed(fake.RefusedToken)), helix.ErrUnauthorized, "not stored")
			expect.Error(t, fresh().Login(t.Context(), typed("two\nhost=elsewhere")), nil, "copy it again")
			expect.Error(t, fresh().Login(t.Context(), typed(" \n")), helix.ErrInvalidInput, "/Account/Tokens")
			expect.Has(t, status(), `"source":"none"`)

			if err := fresh().Login(t.Context(), typed(" "+myToken+"\r\n")); err != nil {
				t.Fatal(err)
			}
			server.Requests()
			expect.Has(t, status(), `"isAuthenticated":true,"source":"git credential","accepted":true`)
			expect.Has(t, expect.JSON(server.Requests()), `"token `+myToken+`"`)
			expect.NotOnDisk(t, home, myToken)

			t.Setenv("HELIX_ACCESS_TOKEN", fake.RefusedToken)
			expect.Has(t, status(), `"isAuthenticated":false,"source":"HELIX_ACCESS_TOKEN"`, "refused")
			t.Setenv("HELIX_ACCESS_TOKEN", "")

			if !expect.Must(fresh().Logout(t.Context())) || expect.Must(fresh().Logout(t.Context())) {
				t.Error("logout should erase the token once")
			}
			expect.Has(t, status(), `"source":"none"`)
		})
	}
}

func TestLoginRefusesPlaintextBeforeAsking(t *testing.T) {
	for config, reason := range map[string]string{
		"": "no credential helper",
		"[credential]\nhelper = cache\nhelper =\n":                                              "no credential helper",
		"[credential \"https://example.test\"]\nhelper = cache\n":                               "no credential helper",
		"[credential]\nhelper = store\n":                                                        "plaintext",
		"[credential]\nhelper = store --file=tokens\nhelper = cache\n":                          "plaintext",
		"[credential]\nhelper = !git credential-store\n":                                        "plaintext",
		"[credential]\nhelper = cache\n[credential \"https://*.dot.net\"]\nhelper = store\n":    "plaintext",
		"[credential]\nhelper = cache\n[credential \"helix.dot.net\"]\nhelper = store\n":        "plaintext",
		"[credential]\nhelper = /opt/gcm/git-credential-manager\ncredentialStore = plaintext\n": "plaintext",
	} {
		t.Run(reason, func(t *testing.T) {
			useGit(t, config)
			err := connect(t, serve(t), helix.Options{}).Login(t.Context(), func(string) (string, error) {
				t.Errorf("asked for a token with:\n%s", config)
				return "", nil
			})
			expect.Error(t, err, nil, reason, "git config --global", "HELIX_ACCESS_TOKEN")
		})
	}
}

func TestLoginNoticesAHelperThatKeepsNothing(t *testing.T) {
	useGit(t, "[credential]\nhelper = !true\n")
	expect.Error(t, connect(t, serve(t), helix.Options{}).Login(t.Context(), typed(myToken)), nil, "did not keep")
}

func TestLookingForATokenNeverPrompts(t *testing.T) {
	home := useGit(t, "")
	prompter := filepath.Join(home, "askpass")
	if err := os.WriteFile(prompter, []byte("#!/bin/sh\necho prompted\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_ASKPASS", prompter)
	t.Setenv("SSH_ASKPASS", prompter)
	if token := expect.Must(helix.DefaultToken()(t.Context())); token.Value != "" {
		t.Errorf("got %q", token.Value)
	}
}

func TestUncheckedTokenIsNeitherStoredNorCalledAccepted(t *testing.T) {
	useGit(t, "[credential]\nhelper = cache\n")
	server := serve(t)
	server.Intercept("/workitems", fake.Status(http.StatusServiceUnavailable))
	client := connect(t, server, helix.Options{Token: token(myToken)})
	expect.Error(t, client.Login(t.Context(), typed(myToken)), nil, "not stored", "503")
	expect.Has(t, expect.JSON(expect.Must(client.AuthStatus(t.Context()))), `"accepted":false`, "could not be checked")
	expect.Lacks(t, fmt.Sprintf("%v %+[1]v", helix.Token{Value: myToken}), myToken)
}
