package valkey

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/fault"
)

var (
	errSilent = fault.New(nil, "Valkey did not answer in time")
	errSlow   = fault.New(nil, "Valkey takes over "+slowAnswer.String()+" to answer")
)

var refusals = map[string]string{
	"WRONGPASS": "Valkey refused the user or the password",
	"NOAUTH":    "Valkey wants a password",
	"LATE":      errSilent.Error(),
	"NOPERM":    "Valkey does not let this user run scripts, or use the keys hlx:*, as hlx must",
	"OOM":       "Valkey is out of memory",
	"READONLY":  "this Valkey is a read-only copy",
	"LOADING":   "Valkey is still loading its data",
	"MISCONF":   "Valkey refuses writes because it cannot save to its disk",
	"MOVED":     "this Valkey is a cluster, which hlx cannot use",
	"CROSSSLOT": "this Valkey is a cluster, which hlx cannot use",
}

// explain never repeats a server's words, since an error about a command can quote its password.
func explain(err error) error {
	if refusal, ok := errors.AsType[*valkeygo.ValkeyError](err); ok {
		code, _, _ := strings.Cut(refusal.Error(), " ")
		if reason, known := refusals[code]; known {
			return fault.New(nil, reason)
		}
		return fault.New(nil, "Valkey refused a command, as it does if the URL has a wrong database number or it has too many clients")
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return errSilent
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fault.New(nil, "Valkey's host name was not found")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(nil, "Valkey's certificate is not trusted, or is for another name")
	}
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return fault.New(nil, "Valkey cannot be reached: "+cause.Error())
	}
	return fault.New(nil, "the connection to Valkey broke, or something else answered")
}
