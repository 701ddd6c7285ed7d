package httpx

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
)

func TestACertificateErrorSaysWhatToDoAndIsNotTriedAgain(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	afterExpiry := func() time.Time { return server.Certificate().NotAfter.Add(time.Hour) }

	for says, config := range map[string]*tls.Config{
		"private certificate authority": {RootCAs: x509.NewCertPool()},
		"for another name":              {RootCAs: trusted, ServerName: "git.corp.example"},
		"renew the certificate":         {RootCAs: trusted, Time: afterExpiry},
	} {
		dials := 0
		transport := &http.Transport{TLSClientConfig: config, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			dials++
			return (&net.Dialer{}).DialContext(ctx, network, address)
		}}
		_, err := download(t.Context(), newClient(t, Config{BaseURL: server.URL, Transport: transport}), server.URL+"/log?sig=hunter2")
		expect.Error(t, err, nil, says)
		expect.Lacks(t, err.Error(), "hunter2", "try again")
		expect.Equal(t, dials, 1)
	}
	for system, says := range map[string]string{"linux": "SSL_CERT_FILE", "darwin": "keychain", "windows": "Trusted Root", "freebsd": "SSL_CERT_DIR"} {
		expect.Has(t, certificateRemedy(x509.UnknownAuthorityError{}, "GitHub", system), says)
	}
}

func TestAHiddenLinkThatIsInsecureReadsAsASentence(t *testing.T) {
	secure := httptest.NewTLSServer(http.RedirectHandler("http://127.0.0.1:9/log", http.StatusFound))
	defer secure.Close()
	_, err := download(t.Context(), newClient(t, Config{BaseURL: secure.URL, HideStorage: true, Transport: secure.Client().Transport}), secure.URL)
	expect.Error(t, err, nil, "redirects to a download link, which is insecure")
}
