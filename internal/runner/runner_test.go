package runner_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
	"github.com/hlx-ci/hlx/internal/runner"
)

// command is what a model of a runner's parser makes of a line.
type command struct {
	Name       string
	Properties map[string]string
	Data       string
}

var (
	lineEnd = regexp.MustCompile("\r\n|\r|\n")
	// What .NET's default comparison skips, of the pieces below.
	ignored = strings.NewReplacer("\x00", "", "\u200b", "", "\ufeff", "", "\u00ad", "")

	githubLine = regexp.MustCompile(`(?s)^::(\S*?)(?: (.*?))?::(.*)`)
	azureLine  = regexp.MustCompile(`(?is)##vso\[([^ \]]*) ?([^\]]*)\](.*)`)
	anyPrefix  = regexp.MustCompile(`(?i)^::|##\[|##vso\[`)
)

// lines splits a stream as both runners do.
func lines(output string) (all []string) {
	for _, line := range lineEnd.Split(ignored.Replace(strings.ToValidUTF8(output, "")), -1) {
		all = append(all, strings.TrimLeftFunc(line, unicode.IsSpace))
	}
	return all
}

func parse(output string, form *regexp.Regexp, separator string, escapes ...string) (commands []command) {
	decode := func(text string) string {
		for i := 0; i < len(escapes); i += 2 {
			text = strings.ReplaceAll(text, escapes[i], escapes[i+1])
		}
		return text
	}
	for _, line := range lines(output) {
		m := form.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		c := command{Name: m[1], Properties: map[string]string{}, Data: decode(m[3])}
		for pair := range strings.SplitSeq(m[2], separator) {
			if name, value, ok := strings.Cut(pair, "="); ok {
				c.Properties[name] = decode(value)
			}
		}
		commands = append(commands, c)
	}
	return commands
}

func onGitHub(output string) []command {
	return parse(output, githubLine, ",", "%0D", "\r", "%0A", "\n", "%3A", ":", "%2C", ",", "%25", "%")
}

func onAzure(output string) []command {
	return parse(output, azureLine, ";", "%0D", "\r", "%0A", "\n", "%3B", ";", "%5D", "]", "%AZP25", "%")
}

// prefixed returns the lines that either runner would try to parse.
func prefixed(output string) (found []string) {
	for _, line := range lines(output) {
		if anyPrefix.MatchString(line) {
			found = append(found, line)
		}
	}
	return found
}

var (
	visible = []string{
		"#", "##", "[", "]", "vso", "VsO", "v", "##vso", "##[", ":", "::", " ", "\t", "\r", "\n", "\u00a0", "\u2003", "\u0085",
		"x", "error", ",", ";", "=", "%", "%0A", "%AZP25", `\`, `"`, "é", "ſo",
	}
	hidden = []string{"\x00", "\u200b", "\ufeff", "\u00ad", "\xff", "\xe2"}
)

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40), func(drawn []string) string { return strings.Join(drawn, "") })
}

// written sends text through a filter, size bytes at a time.
func written(text string, size int, asJSON bool) string {
	var out strings.Builder
	filter := runner.NewFilter(&out)
	for size = max(size, 1); text != ""; text = text[min(size, len(text)):] {
		if piece := text[:min(size, len(text))]; asJSON {
			expect.Must(filter.Write([]byte(piece)))
		} else if err := filter.Print(piece); err != nil {
			panic(err)
		}
	}
	return out.String()
}

func checkInert(t expect.T, text string, size int) {
	expect.Equal(t, written(text, size, false), runner.Inert(text))
	expect.Equal(t, prefixed(runner.Inert(text)), nil)
	expect.Equal(t, prefixed(written(text, size, true)), nil)
	expect.Equal(t, strings.ReplaceAll(runner.Inert(text), " ", ""), strings.ReplaceAll(text, " ", ""))

	encoded := expect.JSON(map[string][]string{text: {text}})
	var before, after map[string][]string
	expect.Equal(t, json.Unmarshal([]byte(encoded), &before), nil)
	expect.Equal(t, json.Unmarshal([]byte(written(encoded, size, true)), &after), nil)
	expect.Equal(t, after, before)
	expect.Equal(t, written(encoded, size, true), runner.InertJSON(encoded))
	expect.Equal(t, prefixed(runner.InertJSON(encoded)), nil)
}

func TestNoTextCommandsARunner(t *testing.T) {
	property.Default(t, "rapid.checks", "3000")
	property.Check(t, func(t *rapid.T) {
		text := textOf(append(hidden, visible...)...).Draw(t, "text")
		checkInert(t, text, rapid.IntRange(1, 9).Draw(t, "size"))
	})
}

func FuzzFilter(f *testing.F) {
	f.Add("a\r \t::error::x ###[group] ##VSO[task.complete]", 3)
	f.Fuzz(func(t *testing.T, text string, size int) { checkInert(t, text, size) })
}

func TestOnlyPrefixesChange(t *testing.T) {
	for text, want := range map[string]string{
		"a ##[error]b":             "a ## [error]b",
		"###vso[a] ##Vso[b]":       "###vso [a] ##Vso [b]",
		"a\r  ::b::c\n:::d":        "a\r  : :b::c\n: ::d",
		"#\u200b#[a]":              "#\u200b# [a]",
		"std::vec ## [a] #[b] ##v": "std::vec ## [a] #[b] ##v",
	} {
		expect.Equal(t, runner.Inert(text), want)
	}
}

// printed has commands follow a line that is not ended.
func printed(t expect.T, commands ...runner.Command) string {
	var out strings.Builder
	filter := runner.NewFilter(&out)
	expect.Equal(t, filter.Print("text"), nil)
	for _, c := range commands {
		expect.Equal(t, filter.Command(c), nil)
	}
	return out.String()
}

func TestAnAnnotationIsOneCommandWhateverItQuotes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := textOf(visible...)
		a := runner.Annotation{IsError: true, Title: text.Draw(t, "title"), Message: text.Draw(t, "message"), File: "a" + text.Draw(t, "file"), Line: 7}
		if len(a.Title) > 160 {
			t.Skip("it would be cut")
		}
		github := printed(t, runner.GitHub([]runner.Annotation{a})...)
		properties := map[string]string{"file": runner.Inert(a.File), "line": "7", "title": runner.Inert(a.Title)}
		expect.Equal(t, onGitHub(github), []command{{"error", properties, runner.Inert(a.Message)}})
		expect.Equal(t, prefixed(strings.Replace(github, "::", "", 1)), nil)

		azure := printed(t, runner.Azure([]runner.Annotation{a})...)
		properties = map[string]string{"type": "error", "sourcepath": runner.Inert(a.File), "linenumber": "7"}
		expect.Equal(t, onAzure(azure), []command{{"task.logissue", properties, runner.Inert(a.Title + "\n" + a.Message)}})
		expect.Equal(t, prefixed(strings.Replace(azure, "##vso[", "", 1)), nil)
	})
}

func TestAnnotationsStayWithinTheRunnersLimits(t *testing.T) {
	var annotations []runner.Annotation
	for i := range 60 {
		annotations = append(annotations, runner.Annotation{IsError: i < 15, Title: fmt.Sprint(i), Message: strings.Repeat("::\n##[", 2000)})
	}
	count := map[string]int{}
	for _, c := range append(onGitHub(printed(t, runner.GitHub(annotations)...)), onAzure(printed(t, runner.Azure(annotations)...))...) {
		count[c.Name+c.Properties["type"]]++
		expect.Equal(t, len(c.Data) <= 4096, true)
	}
	expect.Equal(t, count, map[string]int{"error": 10, "warning": 10, "notice": 10, "task.logissueerror": 10, "task.logissuewarning": 10})
}
