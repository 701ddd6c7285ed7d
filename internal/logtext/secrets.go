package logtext

import (
	"bytes"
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
	var small [256]byte
	lower := append(small[:0], s...)
	for i, c := range lower {
		lower[i] = lowerASCII(c)
	}
	for _, shape := range secretShapes {
		if bytes.Contains(lower, shape.hint) && shape.pattern().MatchString(s) {
			s = shape.pattern().ReplaceAllString(s, "${1}"+mask+shape.after)
		}
	}
	return s
}
