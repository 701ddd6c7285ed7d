package report

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// A testName is a name in the form in which consoles and reports agree.
type testName struct {
	// words are those before the arguments, last first, each followed by a space.
	words     string
	arguments string
}

var (
	sourceEndings  = []string{"py", "js", "ts", "jsx", "tsx", "rb"}
	sourcePosition = regexp.MustCompile(`:\d+:\d+ › `)
	// Consoles and reports differ in how they quote arguments.
	quoting = strings.NewReplacer(" ", "", `"`, "", "'", "", `\`, "", "(", "", ")", "", "{", "", "}", "")
)

func parseName(test string) (name testName) {
	const comparedBytes = 200 // services cut long names
	if strings.Contains(test, " › ") {
		test = sourcePosition.ReplaceAllString(test, " ")
	}
	// A bracket at the start holds Playwright's project.
	if at := strings.IndexAny(test[min(len(test), 1):], "([{") + 1; at > 0 {
		arguments := quoting.Replace(test[at:])
		test, name.arguments = test[:at], arguments[:min(len(arguments), comparedBytes)]
	}
	var words strings.Builder
	for _, word := range slices.Backward(strings.FieldsFunc(test, isSeparator)) {
		if !slices.Contains(sourceEndings, word) {
			words.WriteString(word)
			words.WriteByte(' ')
		}
	}
	name.words = words.String()
	return name
}

func isSeparator(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// SameName reports whether two names may be of one test case. Either may lack
// its class, its package or its arguments, or have other separators.
func SameName(a, b string) bool {
	x, y := parseName(a), parseName(b)
	return x.endsLike(y) && (x.arguments == y.arguments || x.arguments == "" || y.arguments == "")
}

// SameTestInAnyCase is [SameName] whatever the arguments.
func SameTestInAnyCase(a, b string) bool { return parseName(a).endsLike(parseName(b)) }

func (n testName) endsLike(other testName) bool {
	return n.words != "" && other.words != "" && (strings.HasPrefix(n.words, other.words) || strings.HasPrefix(other.words, n.words))
}

// HasArguments is true of the name of one case of a test.
func HasArguments(test string) bool { return parseName(test).arguments != "" }

// TestKey is equal for any two names that [SameName] may match.
func TestKey(test string) string {
	last, _, _ := strings.Cut(parseName(test).words, " ")
	return last
}

// Names finds, among many tests, those that [SameName] matches with a name.
type Names struct {
	// Each is sorted by key, so that the names which end alike are together.
	byWords, byArguments []nameEntry
}

type nameEntry struct {
	key string
	at  int
}

// IndexNames takes the tests' names from a list.
func IndexNames[T any](all []T, nameOf func(T) string) *Names {
	n := &Names{}
	for i, item := range all {
		if name := parseName(nameOf(item)); name.words != "" {
			key := name.arguments + "\n" + name.words
			n.byArguments = append(n.byArguments, nameEntry{key, i})
			n.byWords = append(n.byWords, nameEntry{key[len(name.arguments)+1:], i})
		}
	}
	for _, entries := range [][]nameEntry{n.byWords, n.byArguments} {
		slices.SortStableFunc(entries, func(a, b nameEntry) int { return strings.Compare(a.key, b.key) })
	}
	return n
}

// Find returns the places in the list of the tests that match, in order.
// A name that matches very many says nothing of any, so there is a limit.
func (n *Names) Find(test string) (found []int) {
	name := parseName(test)
	switch {
	case name.words == "" || len(n.byWords) == 0:
	case name.arguments == "":
		found = endingAlike(n.byWords, "", name.words)
	default:
		found = append(endingAlike(n.byArguments, name.arguments+"\n", name.words), endingAlike(n.byArguments, "\n", name.words)...)
	}
	slices.Sort(found)
	return found
}

// Has reports whether any test matches.
func (n *Names) Has(test string) bool { return len(n.Find(test)) > 0 }

func endingAlike(entries []nameEntry, prefix, words string) (found []int) {
	const most = 500
	for end := range len(words) {
		if words[end] != ' ' {
			continue
		}
		// Shorter names must equal an ending of this one. Longer ones need only end with all of it.
		key, isWhole := prefix+words[:end+1], end+1 == len(words)
		first := sort.Search(len(entries), func(i int) bool { return entries[i].key >= key })
		for _, e := range entries[first:min(first+most, len(entries))] {
			if e.key != key && !(isWhole && strings.HasPrefix(e.key, key)) {
				break
			}
			found = append(found, e.at)
		}
	}
	return found
}
