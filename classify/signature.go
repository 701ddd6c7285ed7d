package classify

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/hlx-ci/hlx/internal/logtext"
)

func signature(parts ...string) string {
	sum := sha256.Sum256([]byte(norm.NFC.String(strings.Join(parts, "\x00"))))
	return hex.EncodeToString(sum[:5])
}

// rustdoc's names hold a position that any edit moves. Arguments may hold an address.
var varyingInName = lazyRegexp(` \(line \d+\)|\b0x[[:xdigit:]]{9,}|(\b[A-Z][\w$]*)@[[:xdigit:]]{6,8}([^\w.]|$)`)

// testSignature identifies a failure by its test's whole name and its error's signature.
func testSignature(name, errorSignature string) string {
	if name == "" {
		return errorSignature
	}
	if containsAny(name, " (line ", "0x", "@") {
		name = varyingInName().ReplaceAllString(name, "$1$2")
	}
	name = strings.Replace(name, " (", "(", 1)
	arguments := strings.IndexAny(name+"(", "([")
	return signature(errorSignature, strings.ReplaceAll(name[:arguments], `\`, "/"), name[arguments:])
}

// signatureOfError identifies a test's error, and the assertion that raised it if its source is shown.
func signatureOfError(whole, assertion string) string {
	stable := logtext.Stable(whole)
	// A Go test that takes its cases from a map reports them in another order each time.
	if strings.Count(whole, "_test.go:") > 1 {
		stable = strings.Join(slices.Sorted(strings.SplitSeq(stable, "\n")), "\n")
	}
	return signature("test", stable, logtext.Stable(assertion))
}
