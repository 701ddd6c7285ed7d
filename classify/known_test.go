package classify_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

func fenced(fields string) string { return "## Error\r\n```json\r\n{" + fields + "}\r\n```\r\n" }

// matchesOf says whether a rule matches text as a log, and as a field.
func matchesOf(t expect.T, rule *classify.KnownRule, text string) (inLog, inField bool) {
	rules := classify.NewKnownRules([]*classify.KnownRule{rule})
	result, err := classify.Log(context.Background(), strings.NewReader(text+"\n##[error]Process completed with exit code 3.\n"), &classify.Options{Known: rules})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return len(result.Findings[0].Known) > 0, len(rules.Match(text)) > 0
}

func TestKnownRulesMatchAsUpstream(t *testing.T) {
	for _, c := range []struct {
		fields, text   string
		inLog, inField bool
	}{
		{`"ErrorMessage": "pool (3) is dry"`, "the pool (3) is dry.", true, true},
		{`"errormessage": "pool is dry"`, "Pool is dry", false, false},
		{`"ErrorMessage": " pool is dry"`, "pool is dry", false, false},
		{`"ErrorMessage": "pool is dry", "ErrorPattern": ["", "tap .* shut"]`, "pool is dry", false, false},
		{`"ErrorMessage": "pool is dry", "ErrorPattern": [""]`, "pool is dry", true, true},
		{`"ErrorPattern": "tap .* shut"`, "TAP 3 is SHUT", true, true},
		{`"ErrorPattern": "tap .* shut"`, "tap 3\nis shut", false, true},
		{`"ErrorPattern": "^tap is shut$"`, "2026-03-04T10:00:00.1234567Z tap is shut", true, false},
		{`"ErrorMessage": ["pool is", "tap is"]`, "pool is dry\r\nrain\r\ntap is shut", true, true},
		{`"ErrorMessage": ["pool is", "tap is"]`, "pool is dry\rtap is shut", true, true},
		{`"ErrorMessage": ["pool is", "tap is"]`, "tap is shut\npool is dry", false, false},
		{`"ErrorMessage": ["pool is", "tap is"]`, "pool is dry, tap is shut", false, false},
		{`"ErrorMessage": "tap 'a' is shut"`, "tap &#39;a&#39; is shut", false, true},
		{`"ErrorPattern": "(?#why)caf\\u00e9 (?'n'\\w+) shut\\Z"`, "café größe shut", true, true},
		{`"ErrorPattern": "tap [[:alpha:]] shut"`, "tap x shut", false, false},
	} {
		if inLog, inField := matchesOf(t, expect.Must(classify.ParseKnownRule("r", fenced(c.fields))), c.text); inLog != c.inLog || inField != c.inField {
			t.Errorf("%s against %q: %t in a log, %t in a field", c.fields, c.text, inLog, inField)
		}
	}
}

func TestKnownRuleBodies(t *testing.T) {
	const good, empty = `"ErrorMessage": "pool is dry"`, `"ErrorMessage": "", "ErrorPattern": ""`
	for body, want := range map[string]string{
		"<!--\n  ```\n  {" + good + "}```\n-->":           "trusted",
		fenced(`"ErrorMessage": "x", "Other": 1,` + good): "trusted",
		fenced(good + ","):                                "cannot read this rule",
		fenced(good) + fenced(empty):                      "cannot read this rule",
		strings.ToUpper(fenced(good)):                     "cannot read this rule",
		fenced(`"ErrorMessage": "57005"`):                 "very broad",
		fenced(`"ErrorPattern": "[\"tap\", \"shut\"]"`):   "very broad",
		fenced(`"ErrorPattern": "ran longer than .*"`):    "very broad",
		fenced(empty):                                 "error: its rule is empty",
		fenced(good + `, "BuildRetry": "true"`):       "error: its JSON is not valid",
		fenced(`"ErrorPattern": "tap \d is shut"`):    "error: its JSON is not valid",
		fenced(`"ErrorPattern": "(tap) \\1"`):         "error: its pattern cannot be evaluated",
		fenced(`"ErrorPattern": "tap [a-z-[aeiou]]"`): "error: its pattern cannot be evaluated",
		"It fails now and then.":                      "error: it has no JSON block",
	} {
		got := "trusted"
		if rule, err := classify.ParseKnownRule("r", body); err != nil {
			got = "error: " + err.Error()
		} else if rule.Doubt != "" {
			got = rule.Doubt
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: %s", body, got)
		}
	}
}

func TestThePrefilterLosesNoKnownMatch(t *testing.T) {
	words := rapid.SampledFrom([]string{"tap", "TAP", "pool", "dry", "7", " ", "é"})
	parts := rapid.OneOf(words, rapid.SampledFrom([]string{".*", "(tap|dry)", "(pool)?", "|", "[0-9]+", "(ta)+p"}))
	property.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(parts, 1, 4).Draw(t, "pattern"), "")
		line := "<" + strings.Join(rapid.SliceOfN(words, 0, 8).Draw(t, "line"), "") + ">"
		re := regexp.MustCompile("(?i)" + pattern)
		want := re.MatchString(line)
		inLog, inField := matchesOf(t, expect.Must(classify.ParseKnownRule("r", fenced(`"ErrorPattern": `+expect.JSON(pattern)))), line)
		expect.Equal(t, inField, want)
		expect.Equal(t, inLog, want || re.MatchString("##[error]Process completed with exit code 3."))
	})
}

func FuzzKnownRule(f *testing.F) {
	f.Add(fenced(`"ErrorPattern": ["tap [^]\\d-]+\\cA", "(?'a'x)\\u00e9"]`), "tap x\nshut")
	f.Add(fenced(`"ErrorMessage": "tap",`)+fenced(""), "tap \x1b[31m")
	f.Fuzz(func(t *testing.T, body, text string) {
		rule, err := classify.ParseKnownRule("r", body)
		if err != nil {
			return
		}
		matchesOf(t, rule, strings.ToValidUTF8(strings.ReplaceAll("log\n"+text, "\x00", ""), ""))
		for _, match := range classify.NewKnownRules([]*classify.KnownRule{rule}).Match(text) {
			expect.Lacks(t, match.Line, "\x1b")
		}
	})
}

func TestSlowRulesStopOnceTheirTimeIsSpent(t *testing.T) {
	rules := classify.NewKnownRules([]*classify.KnownRule{
		expect.Must(classify.ParseKnownRule("slow", fenced(`"ErrorPattern":"(\\w+\\s*){30}\\d"`))),
		expect.Must(classify.ParseKnownRule("unused", fenced(`"ErrorMessage":"no reply within"`))),
	})
	text := strings.Repeat("word ", 200) + "7"
	var stopped []string
	note := func(id string) { stopped = append(stopped, id) }
	generous, spent := rules.Within(time.Hour, note), rules.Within(time.Nanosecond, note)
	spent.Match(text)
	expect.Equal(t, []int{len(generous.Match(text)), len(spent.Match(text)), len(rules.Match(text))}, []int{1, 0, 1})
	expect.Equal(t, stopped, []string{"slow"})
}
