package logtext

import (
	"bytes"
	"math/bits"
	"regexp"
	"strings"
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

// There is room for 64, since possibleShapes gives each a bit.
var secretShapes = append([]secretShape{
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
	shape("signature=", `(?i)((?:\b|%26|%3F|\\u0026)signature=)[\w%+/=.~-]{16,}`, ""),
	shape("credential=", `(?i)(x-(?:amz|goog)-credential=)`+bareValue, ""),
	shape("x-amz-security-t", `(?i)(x-amz-security-token["']?[ \t]*[:=][ \t]*["'\[]?)[\w%+/=]{16,}`, ""),
	shape("azdo", `()[A-Za-z0-9]{75,76}AZDO[A-Za-z0-9]{4,5}`, ""),
	shape("oy2", `()oy2[a-z0-9]{43}\b`, ""),
	shape("pypi-ag", `()pypi-Ag[\w-]{50,}`, ""),
	shape("gr1348941", `()GR1348941[\w-]{20,}`, ""),
	shape("xox", `()(?:xoxe\.)?xox[a-z]-\d[\w-]{10,}`, ""),
	shape("xapp-", `()xapp-\d-[A-Z0-9]+-[\w-]{10,}`, ""),
	shape("hooks.slack", `(hooks\.slack\.com/(?:services|workflows|triggers)/)[\w/-]{16,}`, ""),
	shape("@", `(://[^\s/:@]*:)[^\s/?#"']+@`, "@"),
}, gitLabShapes()...)

// gitLabShapes has a shape for each prefix, since "gl" is too common to be a hint.
func gitLabShapes() (shapes []secretShape) {
	for prefix := range strings.FieldsSeq("glpat gloas gldt glrt glrtr glcbt glptt glft glimt glagent glsoat glffct glwt") {
		shapes = append(shapes, shape(prefix+"-", `()`+prefix+`-[\w-]{20,}(?:\.\w+)*`, ""))
	}
	return shapes
}

func maskSecrets(s string) string {
	// Masking one secret can complete the shape of another.
	for {
		masked := maskOldAzDOTokens(maskShapes(maskKeys(s)))
		if masked == s {
			return s
		}
		s = masked
	}
}

func maskShapes(s string) string {
	var lower []byte
	for candidates := possibleShapes(s); candidates != 0; candidates &= candidates - 1 {
		if lower == nil {
			lower = append(make([]byte, 0, 512), s...) // most lines then stay on the stack
			for i, c := range lower {
				lower[i] = lowerASCII(c)
			}
		}
		if shape := secretShapes[bits.TrailingZeros64(candidates)]; bytes.Contains(lower, shape.hint) && shape.pattern().MatchString(s) {
			s = shape.pattern().ReplaceAllString(s, "${1}"+mask+shape.after)
		}
	}
	return s
}

// hintEndings[n][c] has a bit for each shape whose hint has the byte c, in
// either case, n places before its end. A short hint takes any byte before its start.
var hintEndings = func() (endings [3][256]uint64) {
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
func possibleShapes(s string) (shapes uint64) {
	var previous, beforeThat byte
	for i := range len(s) {
		shapes |= hintEndings[0][s[i]] & hintEndings[1][previous] & hintEndings[2][beforeThat]
		previous, beforeThat = s[i], previous
	}
	return shapes
}
