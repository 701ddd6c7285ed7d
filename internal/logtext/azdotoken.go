package logtext

import (
	"regexp"
	"strings"
	"sync"
)

// Azure DevOps's older tokens have no prefix: they are 32 bytes in lower-case base32.
const oldAzDOTokenLength = 52

var hashLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:sha-?256|hash|digest|checksum)\W{1,4}$`)
})

func maskOldAzDOTokens(s string) string {
	var masked strings.Builder
	from := 0
	// A token covers one of any 52 places in a row, so most text is never looked at.
	for at := oldAzDOTokenLength - 1; at < len(s); at += oldAzDOTokenLength {
		if !isLetterOrDigit(s[at]) {
			continue
		}
		start := at
		for start > 0 && isLetterOrDigit(s[start-1]) {
			start--
		}
		for at < len(s) && isLetterOrDigit(s[at]) {
			at++
		}
		if start > 0 && s[start-1] == '\\' && at-start > oldAzDOTokenLength {
			start++ // the n of \n
		}
		if isOldAzDOToken(s[start:at]) && !isUsedAsHash(s[:start], s[at:]) {
			masked.WriteString(s[from:start] + mask)
			from = at
		}
	}
	if from == 0 {
		return s
	}
	return masked.String() + s[from:]
}

func isOldAzDOToken(word string) bool {
	const letters, digits = "abcdefghijklmnopqrstuvwxyz", "234567"
	if len(word) != oldAzDOTokenLength || strings.Trim(word, letters+digits) != "" {
		return false
	}
	isHex := strings.Trim(word, "abcdef"+digits) == ""
	return !isHex && strings.ContainsAny(word, digits)
}

// isUsedAsHash goes by what is around a word, since a SHA-256 in base32 has the very shape of a token.
func isUsedAsHash(before, after string) bool {
	const longestLabel = 12
	isURLUser := strings.HasPrefix(after, "@")
	inPath := strings.HasSuffix(before, "/") || strings.HasPrefix(after, "/")
	hasExtension := len(after) > 1 && after[0] == '.' && isLetterOrDigit(after[1])
	isLabelled := hashLabel().MatchString(before[max(len(before)-longestLabel, 0):])
	return !isURLUser && (inPath || hasExtension || isLabelled)
}
