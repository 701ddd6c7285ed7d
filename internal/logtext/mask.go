package logtext

import "strings"

// Mask is [Clean] for text that is kept and not shown: it masks secrets and changes nothing else.
// Only where a colour code splits a secret does the text lose its escapes.
func Mask(s string) string {
	if s = maskSecrets(s); strings.IndexByte(s, escape) < 0 {
		return s
	}
	plain := string(stripEscapes([]byte(s)))
	if masked := maskSecrets(plain); masked != plain {
		return masked
	}
	return s
}
