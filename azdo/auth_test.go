package azdo_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
)

func entraToken(user string, expires time.Duration) string {
	claims := fmt.Sprintf(`{"tid":"tenant","oid":%q,"exp":%d}`, user, time.Now().Add(expires).Unix())
	return "header." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"
}

// useAz makes az a script that prints the token, or fails if that is "". Each run adds a line to calls.
func useAz(t *testing.T, token string) (calls string) {
	if runtime.GOOS == "windows" {
		needs.Missing(t, "the stand-in for az is a shell script")
	}
	sh, dir := needs.Program(t, "/bin/sh"), t.TempDir()
	calls = filepath.Join(dir, "calls")
	script := fmt.Sprintf("#!%s\necho \"$@\" >>'%s'\ntest -n '%s' && echo '{\"accessToken\": \"%[3]s\", \"tokenType\": \"Bearer\"}'\n", sh, calls, token)
	if err := os.WriteFile(filepath.Join(dir, "az"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("AZDO_TOKEN", "")
	return calls
}

func (s *service) usualClient() *azdo.Client {
	return s.connect(azdo.Options{Token: azdo.DefaultToken()})
}

func TestVariableGivesTheHeader(t *testing.T) {
	basic := func(token string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(":"+token)) }
	for _, c := range []struct{ token, kind, want string }{
		{" pat\r\n", "", basic("pat")}, {"a.b.c", "", "Bearer a.b.c"}, {"a.b.c", "PAT", basic("a.b.c")}, {"opaque", " Bearer", "Bearer opaque"},
	} {
		t.Setenv("AZDO_TOKEN", c.token)
		t.Setenv("AZDO_TOKEN_TYPE", c.kind)
		s := serve(t, failedBuild())
		expect.Must(s.usualClient().Build(t.Context(), build))
		expect.Equal(t, s.Requests()[0].Header.Get("Authorization"), c.want)
	}
	t.Setenv("AZDO_TOKEN_TYPE", "jwt")
	_, err := serve(t).usualClient().Build(t.Context(), build)
	expect.Error(t, err, azdo.ErrInvalidInput, "AZDO_TOKEN_TYPE")
}

func TestOnlyATokenFromAzIsCachedByAccount(t *testing.T) {
	b := failedBuild()
	b.Private = true
	s := serve(t, b)
	asks := func(client *azdo.Client) bool {
		expect.Must(client.Timeline(t.Context(), build, nil))
		return len(s.Requests()) > 0
	}
	first := entraToken("ada", time.Hour)
	calls := useAz(t, first)
	expect.Equal(t, asks(s.usualClient()), true)
	expect.Equal(t, expect.Content(calls), "account get-access-token --resource 499b84ac-1321-427f-aa17-267ca6975798 -o json\n")

	rotated := entraToken("ada", 2*time.Hour)
	useAz(t, rotated)
	expect.Must(s.usualClient().Build(t.Context(), build))
	expect.Equal(t, s.asked(""), nil)
	useAz(t, entraToken("bob", time.Hour))
	expect.Equal(t, asks(s.usualClient()), true)

	t.Setenv("AZDO_TOKEN", rotated)
	expect.Must(s.usualClient().Build(t.Context(), build))
	expect.Equal(t, len(s.asked("")), 1)
	s.store.Close()
	expect.NotOnDisk(t, s.dir, first, rotated)
}

func TestAuthStatus(t *testing.T) {
	s := serve(t)
	status := func() string { return expect.JSON(expect.Must(s.usualClient().AuthStatus(t.Context()))) }
	useAz(t, "")
	expect.Has(t, status(), `"isAuthenticated":false,"path":"anonymous"`, "not signed in", "az login")
	useAz(t, entraToken("ada", time.Hour))
	expect.Has(t, status(), `"isAuthenticated":true,"path":"az CLI"`, `"looksExpired":false,"expiresOnUtc"`, `"warnings":[]`)
	t.Setenv("AZDO_TOKEN", entraToken("ada", -time.Hour))
	expect.Has(t, status(), `"path":"environment variable","source":"AZDO_TOKEN"`, `"looksExpired":true`)
	expect.Lacks(t, status()+fmt.Sprint(azdo.Token{Value: "signature"}), "signature")
}

func TestEveryRefusalMeansSignIn(t *testing.T) {
	b := failedBuild(leg("linux", fake.Step{Name: "Build"}))
	b.Private = true
	for _, refusal := range []string{"401", "redirect", "203"} {
		s := serve(t, b)
		s.Behave(fake.Quirks{Refusal: refusal})
		for _, client := range []*azdo.Client{s.Client, s.signIn(fake.RefusedToken)} {
			_, err := client.Build(t.Context(), build)
			expect.Error(t, err, azdo.ErrUnauthorized, "az login", "AZDO_TOKEN")
			expect.Lacks(t, err.Error(), fake.RefusedToken, base64.StdEncoding.EncodeToString([]byte(":"+fake.RefusedToken)))
		}
		expect.Equal(t, s.asked("_signin"), nil)
	}

	s := serve(t, b)
	client := s.signIn(myToken)
	undo := s.Intercept("/logs/101", fake.Body("text/html", "Sign in"))
	_, err := client.Log(t.Context(), build, firstLog, nil)
	expect.Error(t, err, azdo.ErrUnauthorized)
	undo()
	expect.Has(t, expect.Must(client.Log(t.Context(), build, firstLog, nil)).Text, "Starting: Build")
}

func TestForeignTokenDoesNotHideAPublicBuild(t *testing.T) {
	expect.Equal(t, expect.Must(serve(t, failedBuild()).signIn(fake.RefusedToken).Build(t.Context(), build)).ID, id)
}

func TestTokenGoesToArtifactHostsAndNoOthers(t *testing.T) {
	for origin, want := range map[string]bool{
		"https://prod.artifacts.visualstudio.com": true, "http://prod.artifacts.visualstudio.com": false, "https://prod.artifacts.visualstudio.com:8443": false,
		"https://notartifacts.visualstudio.com": false, "https://prod.artifacts.visualstudio.com.example": false,
	} {
		client := expect.Must(azdo.New(&azdo.Options{
			BaseURL: "http://127.0.0.1:9",
			Token:   func(context.Context) (azdo.Token, error) { return azdo.Token{Value: myToken}, nil },
			Transport: fake.Transport(func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.URL.Path, "_apis") {
					fmt.Fprintf(w, `{"id":1,"value":[{"name":"A","resource":{"downloadUrl":"%s/content"}}]}`, origin)
				} else {
					fmt.Fprint(w, r.Header.Get("Authorization") != "")
				}
			}),
		}))
		saved := expect.Must(client.DownloadArtifact(t.Context(), build, "A", "", &azdo.DownloadOptions{Dir: t.TempDir()}))
		if expect.Content(saved.Path) != fmt.Sprint(want) {
			t.Errorf("%s gets the token: %t", origin, !want)
		}
	}
}
