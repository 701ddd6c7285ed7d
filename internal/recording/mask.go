package recording

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const stars = "***"

// A masker takes the secrets out of text and files.
type masker struct {
	tokens *strings.Replacer
	folder string // for a zip inside another file
}

func newMasker(tokens []string, folder string) *masker {
	var pairs []string
	for _, token := range tokens {
		pairs = append(pairs, token, stars)
	}
	return &masker{strings.NewReplacer(pairs...), folder}
}

const secretNames = `[\w-]*(?:token|password|secret|authorization|cookie)`

var (
	cookieOrSignature = regexp.MustCompile(`(?i)(\bcookie: *)[^\s=;]+=[^\r\n]*|((?:%26|%3F)sig%3D)[^\s&"'<>\\]+`)
	signedParameter   = regexp.MustCompile(`(?i)^[?&;](?:[\w-]*(?:token|signature|secret)|sig|jwt|key)$`)
	parameter         = regexp.MustCompile(`[?&;][\w-]+=[^\s&"'<>\\]+`)
	secretField       = regexp.MustCompile(`(?i)"(` + secretNames + `)"(\s*:\s*)"(?:[^"\\]|\\.)+"`)
	jsonString        = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// isForPaging is true of the one kind of token that is no secret, and that a replay needs.
func isForPaging(name string) bool { return strings.Contains(strings.ToLower(name), "continuation") }

// Mask masks the well-known shapes of secret, and whatever may sign a link. Masking twice changes nothing more.
func Mask(text string) string {
	if strings.Contains(text, "?") {
		text = parameter.ReplaceAllStringFunc(text, func(pair string) string {
			if name, _, _ := strings.Cut(pair, "="); signedParameter.MatchString(name) && !isForPaging(name) {
				return name + "=" + stars
			}
			return pair
		})
	}
	if lower := strings.ToLower(text); strings.Contains(lower, "cookie:") || strings.Contains(lower, "sig%3d") {
		text = cookieOrSignature.ReplaceAllString(text, "${1}${2}"+stars)
	}
	return logtext.Mask(text)
}

func (m *masker) text(s string) string { return Mask(m.tokens.Replace(s)) }

// json masks each string on its own, since a mask that ran over a quote would break the JSON.
func (m *masker) json(document string) string {
	return jsonStrings(secretField.ReplaceAllStringFunc(document, func(field string) string {
		if parts := secretField.FindStringSubmatch(field); !isForPaging(parts[1]) {
			return `"` + parts[1] + `"` + parts[2] + `"` + stars + `"`
		}
		return field
	}), m.text)
}

func jsonStrings(document string, mask func(string) string) string {
	return jsonString.ReplaceAllStringFunc(document, func(literal string) string {
		var value string
		_ = json.Unmarshal([]byte(literal), &value) // the document is valid
		if masked := mask(value); masked != value {
			encoded, _ := json.Marshal(masked)
			return string(encoded)
		}
		return literal
	})
}

// lines masks them together, as a private key needs, and keeps whole those that are JSON.
func (m *masker) lines(block string) string {
	masked := m.text(block)
	before, after := strings.Split(block, "\n"), strings.Split(masked, "\n")
	if masked == block || len(before) != len(after) {
		return masked
	}
	for i, line := range before {
		if line != after[i] && json.Valid([]byte(line)) && !json.Valid([]byte(after[i])) {
			after[i] = m.json(line)
		}
	}
	return strings.Join(after, "\n")
}

var printable = regexp.MustCompile(`[ -~\n]{8,}`)

// binary keeps every length, so that a format such as tar can still be read.
func (m *masker) binary(block string) string {
	return printable.ReplaceAllStringFunc(block, func(run string) string {
		masked := m.text(run)
		if missing := len(run) - len(masked); missing > 0 {
			return strings.Replace(masked, stars, stars+strings.Repeat("*", missing), 1)
		}
		return masked[:len(run)]
	})
}
