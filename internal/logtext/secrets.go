package logtext

import (
	"bytes"
	"math/bits"
	"regexp"
	"sync"
)

const mask = "***"

// A secretShape is a pattern whose first group is kept and whose rest is masked.
// Its hint is lower-case text in every match, which spares most text the pattern.
type secretShape struct {
	hint    []byte
	pattern func() *regexp.Regexp
	after   string
}

func shape(hint, pattern, after string) secretShape {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return secretShape{[]byte(hint), compile, after}
}

const (
	bareValue = `[^\s;&"'<>]+`
	anyValue  = `(?:"[^"\n]+"|'[^'\n]+'|["']?` + bareValue + `)`
)

var secretShapes = []secretShape{
	shape("gh", `()gh[pousr]_[A-Za-z0-9]{20,}`, ""),
	shape("github_pat_", `()github_pat_\w{20,}`, ""),
	shape("npm_", `()npm_[A-Za-z0-9]{30,}`, ""),
	shape("eyj", `()eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?`, ""),
	shape("sig=", `(?i)((?:\b|%26|%3F|\\u0026)sig=)`+bareValue, ""),
	shape("token=", `(?i)((?:access|auth|refresh|api|github|gh|npm|azdo|bar)_?token=)`+anyValue, ""),
	shape("key=", `(?i)((?:account|sharedaccess|secret_access_|api_?)key=)`+anyValue, ""),
	shape("secret=", `(?i)(client_?secret=)`+anyValue, ""),
	shape("password=", `(?i)(password=)`+anyValue, ""),
	shape(`password"`, `(?i)(password"[ \t]*:[ \t]*")[^"\n]+`, ""),
	shape("pwd=", `(?i)(; ?pwd=)`+anyValue, ""),
	shape("authorization", `(?i)(authorization["']?[ \t]*[:=][ \t]*["'\[]?(?:bearer|basic|token|negotiate|ntlm|sharedkey)[ \t]+)[^\s"'\]]+`, ""),
	shape("authorization", `(?i)(authorization["']?[ \t]*[:=][ \t]*["'\[]?)[\w+/=.~-]{16,}`, ""),
	shape("@", `(://[^\s/:@]*:)[^\s/?#"']+@`, "@"),
}

func maskSecrets(s string) string {
	// Masking one secret can complete the shape of another.
	for {
		masked := maskOnce(s)
		if masked == s {
			return s
		}
		s = masked
	}
}

func maskOnce(s string) string {
	var lower []byte
	for candidates := possibleShapes(s); candidates != 0; candidates &= candidates - 1 {
		if lower == nil {
			lower = []byte(s)
			for i, c := range lower {
				lower[i] = lowerASCII(c)
			}
		}
		if shape := secretShapes[bits.TrailingZeros32(candidates)]; bytes.Contains(lower, shape.hint) && shape.pattern().MatchString(s) {
			s = shape.pattern().ReplaceAllString(s, "${1}"+mask+shape.after)
		}
	}
	return s
}

// hintEndings[n][c] has a bit for each shape whose hint has the byte c, in
// either case, n places before its end. A short hint takes any byte before its start.
var hintEndings = func() (endings [3][256]uint32) {
	for i, shape := range secretShapes {
		for n := range endings {
			for c := range endings[n] {
				if at := len(shape.hint) - 1 - n; at < 0 || shape.hint[at] == lowerASCII(byte(c)) {
					endings[n][c] |= 1 << i
				}
			}
		}
	}
	return endings
}()

// possibleShapes rules most shapes out in one pass, by the last three bytes of their hints.
func possibleShapes(s string) (shapes uint32) {
	var previous, beforeThat byte
	for i := range len(s) {
		shapes |= hintEndings[0][s[i]] & hintEndings[1][previous] & hintEndings[2][beforeThat]
		previous, beforeThat = s[i], previous
	}
	return shapes
}
