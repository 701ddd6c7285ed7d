package classify

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

func signature(parts ...string) string {
	sum := sha256.Sum256([]byte(norm.NFC.String(strings.Join(parts, "\x00"))))
	return hex.EncodeToString(sum[:5])
}

var (
	// Runners differ in whether they name the exception that carries an assertion's message.
	assertionType = lazyRegexp(`^(?:(?:Xunit|NUnit|Microsoft\.(?:Testing|VisualStudio\.TestTools))\.[\w.]*Exception ?: |E {3,})+`)
	// xUnit's XML and some of its consoles spell a message's line breaks as \r\n.
	spelledBreak = lazyRegexp(`\\r\\n|\\n(?:[A-Z -]|\\n|$)`)
	// Playwright's names hold the browser. They and rustdoc's hold a position that any edit moves.
	placeInName = lazyRegexp(`^\[[^\]]+\] › |:\d+:\d+\b| \(line \d+\)`)
	guid        = lazyRegexp(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	randomName  = lazyRegexp(`^(?:tmp\.?\w{6,}(?:\.\w+)?|[a-z0-5]{8}\.[a-z0-5]{3})$`)
)

// testSignature identifies a test's failure by the first line of its error.
// Later lines hold values, which vary between runs and between a test's cases.
func testSignature(name, firstLine string) string {
	firstLine = assertionType().ReplaceAllString(firstLine, "")
	if at := spelledBreak().FindStringIndex(firstLine); at != nil {
		firstLine = firstLine[:at[0]]
	}
	if strings.Contains(name, " › ") || strings.Contains(name, " (line ") {
		name = placeInName().ReplaceAllString(name, "")
	}
	return signature("test", strings.ReplaceAll(withoutArguments(name), `\`, "/"), normalize(firstLine, foldNames))
}

// withoutArguments cuts the arguments from a test's name, but not brackets from a name in prose.
func withoutArguments(name string) string {
	name, _, _ = strings.Cut(name, " with data set ")
	if i := strings.IndexAny(name, "(["); i > 0 {
		if method := strings.TrimSuffix(name[:i], " "); !strings.Contains(method, " ") {
			// A fixture's arguments come before the method: Suite(1).Method(2).
			if _, rest, ok := strings.Cut(name[i:], ")."); ok && !strings.ContainsAny(name[i:len(name)-len(rest)], `":`) {
				return method + "." + withoutArguments(rest)
			}
			return method
		}
	}
	return name
}

func baseName(path string) string {
	path = strings.TrimRight(strings.TrimSpace(path), `/\`)
	return path[strings.LastIndexAny(path, `/\`)+1:]
}

// A namePolicy says what digits in a word are taken for.
type namePolicy bool

const (
	keepNames namePolicy = true  // part of an identifier, as in a compiler's message
	foldNames namePolicy = false // part of a machine's name or a generated id
)

// normalize reduces a message to the words that stay the same from run to run.
// Folders, numbers, ids, dates, platforms and punctuation all go.
func normalize(message string, policy namePolicy) string {
	const maxWords = 32
	if strings.Count(message, "-") >= 4 {
		message = guid().ReplaceAllString(message, "0")
	}
	tokens := strings.FieldsFunc(norm.NFC.String(message), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("'\"`‘’()[]<>,;=", r)
	})
	var words []string
	previous := ""
	for i, token := range tokens {
		// A Windows path with a space in it goes on in the next token.
		if i+1 < len(tokens) && strings.Contains(token, `:\`) && strings.Contains(tokens[i+1], `\`) && !strings.Contains(tokens[i+1], `:\`) {
			continue
		}
		for word := range strings.FieldsFuncSeq(stablePart(token), isSeparator) {
			if stable := stableWord(word, previous, policy); stable != "" && len(words) < maxWords {
				words = append(words, stable)
			}
			previous = word
		}
	}
	return strings.Join(words, " ")
}

func isSeparator(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// stablePart reduces a URL to its host and a path to its file name.
func stablePart(token string) string {
	if _, address, ok := strings.Cut(token, "://"); ok && !strings.HasPrefix(address, "/") {
		host, _, _ := strings.Cut(address, "/")
		return host
	}
	if !strings.ContainsAny(token, `/\`) {
		return token
	}
	name := baseName(strings.TrimRight(token, ".:"))
	if randomName().MatchString(name) && (strings.HasPrefix(name, "tmp") || isTemporary(token) || strings.ContainsAny(name, "012345")) {
		return ""
	}
	return name
}

func isTemporary(path string) bool {
	folder := strings.ToLower(baseName(path[:strings.LastIndexAny(path, `/\`)]))
	return folder == "tmp" || folder == "temp" || folder == "t"
}

func stableWord(word, previous string, policy namePolicy) string {
	firstDigit := strings.IndexAny(word, "0123456789")
	if firstDigit < 0 {
		if isCircumstance(word) {
			return ""
		}
		return word
	}
	letters, rest := word[:firstDigit], word[firstDigit:]
	numbered := strings.Trim(rest, "0123456789") == ""
	switch {
	case isCircumstance(word):
		return ""
	case letters == "" && isCode(word, previous):
		return strings.ToLower(word)
	case letters == "", len(word) >= 7 && strings.Trim(word, "0123456789abcdefABCDEF") == "":
		return ""
	case policy == keepNames, numbered && isDiagnosticID(letters, rest):
		return word
	case numbered && len(letters) > 1:
		return letters
	}
	return ""
}

// isCode recognises a status, an errno or an HRESULT, which tell failures apart.
func isCode(number, previous string) bool {
	switch strings.ToLower(previous) {
	case "status", "code", "http", "errno", "error", "success", "signal":
		return len(number) <= 3
	}
	return len(number) == 10 && hasAnyPrefix(strings.ToLower(number), "0x800", "0x8013", "0xc0000")
}

// isDiagnosticID recognises the likes of CS0103, NETSDK1045 and Int32.
func isDiagnosticID(letters, digits string) bool {
	return len(letters) <= 6 && letters == strings.ToUpper(letters) && len(digits) == 4 || strings.HasSuffix(letters, "Int")
}

// isCircumstance recognises a word that says when or where, not what.
func isCircumstance(word string) bool {
	switch word {
	case "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
		"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "AM", "PM", "UTC", "GMT", "PST", "PDT", "EST", "EDT",
		"ms", "s", "exe", "dll", "so", "dylib", "sh", "cmd", "localhost", "ffff":
		return true
	}
	switch strings.ToLower(word) {
	case "linux", "windows", "win", "osx", "macos", "darwin", "musl", "x64", "x86", "x86_64", "amd64", "arm", "arm64", "aarch64":
		return true
	}
	return false
}
