package httpx

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fault"
)

func TestARemoteCallerReachesOnlyTheServiceAndItsStorage(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) { io.WriteString(w, "inside") })
	service := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	})
	// Every name leads to one of these two listeners, as after a hostile DNS answer.
	c := newClient(t, Config{BaseURL: service.URL, Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != service.Listener.Addr().String() {
			address = other.Listener.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}})
	remote := caller.With(t.Context(), caller.Remote{})
	for _, address := range []string{other.URL, "https://a.blob.core.windows.net/log", "https://blob.core.windows.net.example/log"} {
		for _, first := range []string{address, service.URL + "/?to=" + address} {
			_, err := download(remote, c, first)
			expect.Error(t, err, fault.ErrInvalidInput, "HLX_STORAGE_ORIGINS")
		}
	}
	expect.Equal(t, other.hits.Load(), 0)
	for _, allowed := range []context.Context{t.Context(), caller.With(t.Context(), caller.Remote{StorageOrigins: []string{other.URL}})} {
		expect.Equal(t, expect.Must(download(allowed, c, service.URL+"/?to="+other.URL)), "inside")
	}
	_, err := dialPublic(nil)(t.Context(), "tcp", other.Listener.Addr().String())
	expect.Error(t, err, errFenced)
}

// These addresses are only parsed.
func TestPublicAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"203.0.113.9:443": true, "[2001:db8::1]:443": true,
		"10.1.2.3:443": false, "[::ffff:127.0.0.1]:443": false, "169.254.1.1:443": false, "[fd00::1]:443": false, "100.64.0.1:443": false, "pipe": false,
	} {
		if got := checkPublic(address) == nil; got != want {
			t.Errorf("%s: %t", address, got)
		}
	}
}

func TestOneTokensPauseHoldsNoOtherBack(t *testing.T) {
	service := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		if r.Header.Get("Authorization") == "busy" {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	c := expect.Must(New(Config{BaseURL: service.URL, Credential: func(ctx context.Context) (Credential, error) {
		return Credential{Authorization: caller.Of(ctx).Helix}, nil
	}}))
	for _, token := range []string{"busy", "idle", "busy"} {
		_, err := download(caller.With(t.Context(), caller.Remote{Helix: token}), c, service.URL)
		expect.Equal(t, err == nil, token == "idle")
	}
	expect.Equal(t, service.hits.Load(), 2)
}
