// Package names matches what people type against the names that exist.
package names

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Trim removes the white space and invisible marks that come along with a paste.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// Split reads a list whose items are parted by commas or white space.
func Split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

var projectSuffix = regexp.MustCompile(`\s+\[[^\]]*\]$`) // added by MSBuild

// TrimPasted also removes the punctuation that comes along from a log or a sentence.
func TrimPasted(text string) string {
	if text = Trim(text); strings.HasSuffix(text, "]") {
		text = projectSuffix.ReplaceAllString(text, "")
	}
	text = strings.TrimLeft(text, "<(\"'`")
	// A name may end in a parenthesis of its own.
	unopened := strings.Count(text, ")") - strings.Count(text, "(")
	for {
		text = Trim(strings.TrimRight(text, ".,;>\"'` "))
		if unopened <= 0 || !strings.HasSuffix(text, ")") {
			return text
		}
		text, unopened = text[:len(text)-1], unopened-1
	}
}

// Base returns the last element of a name with either kind of slash.
func Base(name string) string {
	return path.Base(strings.ReplaceAll(name, `\`, "/"))
}

// Pattern returns a test for file names that ignores letter case. Plain text
// matches anywhere in a name. With * or ?, the pattern must match the whole
// name or its base name, and * crosses folders. "" matches everything.
func Pattern(pattern string) func(name string) bool {
	pattern = fold(Trim(pattern))
	if !strings.ContainsAny(pattern, "*?") {
		return func(name string) bool { return strings.Contains(fold(name), pattern) }
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	glob, err := regexp.Compile("(?s)^" + expression + "$")
	return func(name string) bool {
		return err == nil && (glob.MatchString(fold(name)) || glob.MatchString(fold(Base(name))))
	}
}

// Equal compares file names without regard to letter case or kind of slash.
func Equal(a, b string) bool {
	return fold(a) == fold(b)
}

func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, `\`, "/"))
}

// Nearest returns the candidate most like what was typed, or "" if there are none.
func Nearest(typed string, candidates []string) string {
	const longestCompared = 256 // the distance is quadratic
	typed = strings.ToLower(typed[:min(len(typed), longestCompared)])
	best, bestCost := "", 0
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		cost := levenshtein.ComputeDistance(typed, lower)
		// A part of a name, or a name with an addition, is a likelier slip than
		// as many wrong letters.
		if !strings.Contains(lower, typed) && !strings.Contains(typed, lower) {
			cost *= 4
		}
		if best == "" || cost < bestCost {
			best, bestCost = candidate, cost
		}
	}
	return best
}

// Close is [Nearest] among the candidates that what was typed may be a slip for, or the start of. It is "" if there are none.
func Close(typed string, candidates []string) string {
	typed = strings.ToLower(typed)
	return Nearest(typed, slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		shorter, longer := typed, strings.ToLower(candidate)
		if len(shorter) > len(longer) {
			shorter, longer = longer, shorter
		}
		isPart := len(shorter) >= 3 && strings.HasPrefix(longer, shorter) || candidate == "no-"+typed
		return !isPart && !isSlip(shorter, longer)
	}))
}

// isSlip allows one wrong letter in four, up to three, or two letters that changed places.
func isSlip(shorter, longer string) bool {
	const mostWrong = 3
	if len(longer)-len(shorter) > mostWrong {
		return false
	}
	wrong := levenshtein.ComputeDistance(shorter, longer)
	letters := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	return wrong <= min(max(len(longer)/4, 1), mostWrong) || wrong == 2 && slices.Equal(letters(shorter), letters(longer))
}

// Distinct returns the texts in their order, without repeats and empty ones.
func Distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
