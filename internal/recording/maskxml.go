package recording

import (
	"html"
	"regexp"
	"strings"
)

var (
	xmlPiece     = regexp.MustCompile(`(?s)<!\[CDATA\[.*?\]\]>|<!--.*?-->|<[^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*)*>|<?[^<]*`)
	xmlAttribute = regexp.MustCompile(`([\w:.-]+)(\s*=\s*)("[^"]*"|'[^']*')`)
	secretName   = regexp.MustCompile(`(?i)^` + secretNames + `$`)
	xmlEscapes   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;", "\n", "&#10;", "\r", "&#13;", "\t", "&#9;")
)

// xml masks each text and attribute on its own and decoded, since an entity can hide a secret and a mask can break the markup.
func (m *masker) xml(document string) string {
	return xmlPiece.ReplaceAllStringFunc(document, func(piece string) string {
		for _, ends := range [][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}} {
			if inner, ok := strings.CutPrefix(piece, ends[0]); ok && strings.HasSuffix(inner, ends[1]) {
				return ends[0] + m.text(strings.TrimSuffix(inner, ends[1])) + ends[1]
			}
		}
		if !strings.HasPrefix(piece, "<") || !strings.HasSuffix(piece, ">") {
			return m.xmlText(piece)
		}
		return m.tokens.Replace(xmlAttribute.ReplaceAllStringFunc(piece, m.attribute))
	})
}

func (m *masker) attribute(attribute string) string {
	parts := xmlAttribute.FindStringSubmatch(attribute)
	quote, value := parts[3][:1], parts[3][1:len(parts[3])-1]
	if secretName.MatchString(parts[1]) && value != "" {
		value = stars
	}
	return parts[1] + parts[2] + quote + m.xmlText(value) + quote
}

func (m *masker) xmlText(encoded string) string {
	decoded := html.UnescapeString(m.tokens.Replace(encoded))
	if masked := m.text(decoded); masked != decoded {
		return xmlEscapes.Replace(masked)
	}
	return m.tokens.Replace(encoded)
}
