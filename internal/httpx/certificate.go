package httpx

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"runtime"

	"github.com/hlx-ci/hlx/internal/fault"
)

func isCertificateError(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

func (c *Client) certificateError(u *url.URL, err error) error {
	err = withoutURL(err)
	return fault.New(err, fmt.Sprintf("cannot read %s: %s. %s", c.display(u), Quotable(err.Error()), certificateRemedy(err, c.config.Service, runtime.GOOS)))
}

func certificateRemedy(err error, service, system string) string {
	if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
		return "The certificate is for another name: use that name in the " + service + " base URL, and check any proxy"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "Check this machine's clock. If it is right, the server's owner must renew the certificate"
	}
	// macOS words most refusals itself, so any other one is taken for an unknown authority.
	const private = "If your company or its proxy has a private certificate authority (CA), "
	switch system {
	case "darwin":
		return private + "add the CA's certificate to the System keychain, and mark it as trusted"
	case "windows":
		return private + "add the CA's certificate to the system's store of Trusted Root Certification Authorities"
	}
	return private + "set SSL_CERT_FILE to a PEM file of the CA's certificate, or SSL_CERT_DIR to a folder that holds one"
}
