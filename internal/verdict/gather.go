package verdict

import (
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// Up to so many tests that fail only alike are shown apart, each with its own values and position.
const maxShownApart = 5

// A Judged failure has its verdict.
type Judged struct {
	*Distinct
	Verdict Verdict
	Matches []Match
}

// A Cause is failures of one verdict that are shown together: one test in many jobs, or many tests with one error.
type Cause struct {
	Failures  []*Judged // the first stands for all
	Signature string
	errorText string // of the first, without what varies between runs
}

// likeness is what the causes that are to be joined have in common.
type likeness struct {
	attribution      Attribution
	issue            string
	category         classify.Category
	test, text, file string
	line             int
}

// A way to join causes fills in what they must share, and reports whether it applies to one.
type way struct {
	moreThan int // failures, below which they stay apart
	describe func(c *Cause, f *classify.Finding, l *likeness) bool
}

var waysToJoin = []way{
	// One test in several jobs.
	{1, func(c *Cause, f *classify.Finding, l *likeness) bool {
		l.test, l.text, l.file = f.Test, gistOf(c.errorText), namesakesFile(f)
		return true
	}},
	// One test twice in a job, as in its body and its teardown.
	{1, func(c *Cause, f *classify.Finding, l *likeness) bool {
		l.test, l.text, l.file = f.Test, c.Failures[0].Places[0].Name, namesakesFile(f)
		return true
	}},
	// The cases of one test, with one error.
	{1, func(c *Cause, f *classify.Finding, l *likeness) bool {
		arguments := strings.IndexAny(f.Test, "([")
		l.test, l.text = f.Test[:max(arguments, 0)], c.errorText
		return arguments > 0 && c.errorText != ""
	}},
	// Tests with one error from one line.
	{1, func(c *Cause, f *classify.Finding, l *likeness) bool {
		l.text, l.file, l.line = c.errorText, f.File, f.Line
		return c.errorText != "" && f.File != ""
	}},
	// Many tests with one error.
	{maxShownApart, func(c *Cause, f *classify.Finding, l *likeness) bool {
		l.text = c.errorText
		return c.errorText != "" || IsTest(*f)
	}},
	// Many tests at one assertion, with other values.
	{maxShownApart, func(c *Cause, f *classify.Finding, l *likeness) bool {
		l.text, l.file, l.line = gistOf(c.errorText), f.File, f.Line
		return c.errorText != "" && f.File != ""
	}},
}

// Gather groups judged failures into causes, in the order of each one's first.
func Gather(failures []Judged) []*Cause {
	causes := make([]*Cause, len(failures))
	for i := range failures {
		f := failures[i].Failure
		causes[i] = &Cause{Failures: []*Judged{&failures[i]}, Signature: f.Signature}
		if f.Test != "" {
			causes[i].errorText = logtext.Stable(f.Message)
		}
	}
	for _, way := range waysToJoin {
		causes = join(causes, way)
	}
	signCauses(causes)
	return causes
}

// namesakesFile tells two tests of one name apart, unless the name itself has their file.
func namesakesFile(f *classify.Finding) string {
	if f.File == "" || strings.ContainsAny(f.Test, ": ") && namesFile.MatchString(f.Test) {
		return ""
	}
	return f.File
}

var namesFile = regexp.MustCompile(`\.(?:py|rb|[cm]?[jt]sx?)\b`)

// gistOf is equal for errors that may differ only in their values.
func gistOf(stable string) string {
	first, _, _ := strings.Cut(stable, "\n")
	return logtext.WithoutDigits(first)
}

func (c *Cause) first() *classify.Finding { return &c.Failures[0].Failure.Finding }

// join merges the causes of tests that are alike in one way.
func join(causes []*Cause, way way) []*Cause {
	// Each cause belongs to the first that is like it, and that one counts the failures of all.
	firstOf, failures := make([]int32, len(causes)), make([]int32, len(causes))
	byLikeness, seed := make(map[uint64]int32, len(causes)), maphash.MakeSeed()
	for i, c := range causes {
		j := c.Failures[0]
		l := likeness{attribution: j.Verdict.Attribution, category: j.Failure.Category}
		if j.Verdict.Attribution == Known {
			l.issue = j.Matches[0].ID
		}
		if firstOf[i] = int32(i); j.Failure.Test == "" || !way.describe(c, c.first(), &l) {
			continue
		}
		key := maphash.Comparable(seed, l)
		if first, ok := byLikeness[key]; ok {
			firstOf[i] = first
		} else {
			byLikeness[key] = int32(i)
		}
		failures[firstOf[i]] += int32(len(c.Failures))
	}
	joined := make([]*Cause, 0, len(causes))
	for i, c := range causes {
		if first := causes[firstOf[i]]; first != c && int(failures[firstOf[i]]) > way.moreThan {
			first.Failures = append(first.Failures, c.Failures...)
		} else {
			joined = append(joined, c)
		}
	}
	return joined
}

// signCauses signs a cause of many tests by its error, which stays as tests come and go. No two get one signature.
func signCauses(causes []*Cause) {
	hash := func(text string) string { return fmt.Sprintf("%.5x", sha256.Sum256([]byte(text))) }
	taken := make(map[string]int, len(causes))
	for _, c := range causes {
		if len(c.Failures) > 1 && len(c.Tests()) > 1 {
			file, _ := c.Position()
			c.Signature = hash(fmt.Sprint("tests\n", c.errorText, "\n", file))
		}
		if taken[c.Signature]++; taken[c.Signature] > 1 {
			c.Signature = hash(fmt.Sprint(c.Signature, taken[c.Signature]))
		}
	}
}

// Tests returns the whole name of each test, once.
func (c *Cause) Tests() (tests []string) {
	seen := map[string]bool{"": true}
	for _, f := range c.Failures {
		if !seen[f.Failure.Test] {
			tests, seen[f.Failure.Test] = append(tests, f.Failure.Test), true
		}
	}
	return tests
}

// Title names the first test, and counts the others.
func (c *Cause) Title() string {
	if others := len(c.Tests()) - 1; others > 0 && IsTest(*c.first()) {
		return c.first().Title + " and " + english.Count(others, "other test")
	}
	return c.first().Title
}

// Position is the first failure's, unless another test of the cause fails elsewhere.
func (c *Cause) Position() (file string, line int) {
	first := c.first()
	for _, f := range c.Failures {
		if f.Failure.Test != first.Test && (f.Failure.File != first.File || f.Failure.Line != first.Line) {
			return "", 0
		}
	}
	return first.File, first.Line
}

// Count is how often its failures occurred.
func (c *Cause) Count() (count int) {
	for _, f := range c.Failures {
		count += f.Count
	}
	return count
}

// Places returns each place of its failures, once.
func (c *Cause) Places() []Place {
	if len(c.Failures) == 1 {
		return c.Failures[0].Places
	}
	seen := map[Place]bool{}
	var places []Place
	for _, f := range c.Failures {
		places = append(places, slices.DeleteFunc(slices.Clone(f.Places), func(p Place) bool { return seen[p] })...)
		for _, p := range f.Places {
			seen[p] = true
		}
	}
	return places
}
