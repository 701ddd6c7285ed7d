package classify

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (s *ruleSet) rules() []*rule {
	var rules []*rule
	for _, f := range s.forms {
		rules = append(rules, f.rule)
	}
	return slices.Compact(rules)
}

func TestEveryRuleClaimsItsExample(t *testing.T) {
	for _, set := range []*ruleSet{logRules(), endingRules()} {
		for _, r := range set.rules() {
			first, _, _ := strings.Cut(r.example, "\n")
			if got := set.match(first); got == nil {
				t.Errorf("no rule matches %q", first)
			} else if got != r {
				t.Errorf("%q is taken by the earlier rule %s", first, got.pattern)
			}
		}
	}
}

func TestEveryExampleGivesItsCategory(t *testing.T) {
	for _, r := range slices.Concat(logRules().rules(), endingRules().rules()) {
		if r.category == "" {
			continue
		}
		log := r.example
		if r.role == listItem {
			log = "Failures:\n" + log
		} else if r.role == echo && r.aftermath {
			log = "the last words\n" + log
		}
		result, err := Log(t.Context(), strings.NewReader(log), &Options{Exit: &Exit{Code: 1}})
		if err != nil {
			t.Fatal(err)
		}
		if result.Category != r.category || len(result.Findings) != 1 || result.Title == "" || len(result.Findings[0].Evidence) == 0 {
			t.Errorf("%q gave %+v, want one %s with a title and evidence", log, result.Findings, r.category)
		}
	}
}

func TestEveryPatternHasASelectiveLiteral(t *testing.T) {
	for set, least := range map[*ruleSet]int{logRules(): 3, endingRules(): 1} {
		for _, f := range set.forms {
			if len(f.needs) == 0 || f.needs[0].selectivity() < least {
				t.Errorf("%s would run on too many lines: its keys are %q", f.regexp(), f.needs.keys())
			}
		}
		if states := len(set.filter.forms); states >= accepting {
			t.Errorf("the prefilter's %d states overflow its table", states)
		}
	}
}

func TestContent(t *testing.T) {
	for line, want := range map[string]string{
		"tests-1  |   indented":          "  indented",
		"@acme/dial:test:unit: ok":       "ok",
		"@acme/dial:test:":               "",
		"packages/dial typecheck: ok":    "ok",
		"##[error]web:build: ok":         "ok",
		"#9 4.102 ok":                    "ok",
		"[npm run test] ok":              "ok",
		"[@acme/dial]: ok":               "ok",
		"@acme/dial: ok":                 "ok",
		"tests  | ok":                    "ok",
		"[ERROR] ok":                     "[ERROR] ok",
		"[3/40] ok":                      "[3/40] ok",
		"go test: ok":                    "go test: ok",
		"dial.go:14: ok":                 "dial.go:14: ok",
		"Dial::test_opens: ok":           "Dial::test_opens: ok",
		"dial.py:test_opens: ok":         "dial.py:test_opens: ok",
		"widget | a table's second cell": "widget | a table's second cell",
	} {
		if got := content(line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestAlternatives(t *testing.T) {
	got := alternatives(`(?i)a(b|c)|[|(]\||[[:digit:]|]d`)
	if want := []string{`(?i)a(b|c)`, `(?i)[|(]\|`, `(?i)[[:digit:]|]d`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// checkPrefilter compares the filtered search with running every pattern.
func checkPrefilter(t *testing.T, set *ruleSet, line string) {
	t.Helper()
	// Only Unicode folding equates the Kelvin sign and long s with ASCII letters.
	if strings.ContainsAny(line, "\n\u212a\u017f") {
		return
	}
	var want *form
	if i := slices.IndexFunc(set.forms, func(f form) bool { return f.regexp().MatchString(content(line)) }); i >= 0 {
		want = &set.forms[i]
	}
	if got := set.formOf(line); got != want {
		t.Fatalf("%q: the prefilter hid %s", line, want.regexp())
	}
}

func TestPrefilterHidesNoMatch(t *testing.T) {
	for _, set := range []*ruleSet{logRules(), endingRules()} {
		for _, f := range set.forms {
			re, err := syntax.Parse(f.regexp().String(), syntax.Perl)
			if err != nil {
				t.Fatal(err)
			}
			for choice := range 3 {
				checkPrefilter(t, set, sampleOf(re, choice))
			}
		}
	}
}

// sampleOf spells a short text that follows re, taking another branch for each choice.
func sampleOf(re *syntax.Regexp, choice int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return string(re.Rune[len(re.Rune)-1-choice%2])
	case syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCapture:
		return sampleOf(re.Sub[0], choice)
	case syntax.OpAlternate:
		return sampleOf(re.Sub[choice%len(re.Sub)], choice)
	case syntax.OpQuest, syntax.OpStar:
		return strings.Repeat(sampleOf(re.Sub[0], choice), choice%2)
	case syntax.OpPlus:
		return strings.Repeat(sampleOf(re.Sub[0], choice), 1+choice)
	case syntax.OpRepeat:
		return strings.Repeat(sampleOf(re.Sub[0], choice), re.Min)
	}
	var text strings.Builder
	for _, sub := range re.Sub {
		text.WriteString(sampleOf(sub, choice))
	}
	return text.String()
}

func FuzzPrefilter(f *testing.F) {
	for _, r := range logRules().rules() {
		first, _, _ := strings.Cut(r.example, "\n")
		f.Add(first)
	}
	f.Fuzz(func(t *testing.T, line string) { checkPrefilter(t, logRules(), line) })
}

// exampleLogs shuffles the lines of the rules' examples into logs.
func exampleLogs() *rapid.Generator[string] {
	lines := []string{"", "    indented", "plain text", "make test", "##[endgroup]", errorAnnotation + "failed"}
	for _, r := range slices.Concat(logRules().rules(), endingRules().rules()) {
		lines = append(append(lines, r.example), strings.Split(r.example, "\n")...)
	}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(lines), 1, 40), func(l []string) string { return strings.Join(l, "\n") + "\n" })
}

func TestLanesFindWhatOneLaneFinds(t *testing.T) {
	filter, logs := logRules().filter, exampleLogs()
	for seed := range 100 {
		block := bytes.Repeat([]byte(logs.Example(seed)), 1+seed%20)
		if got, want := filter.scan(block, nil), filter.scanLane(nil, block, 0); !slices.Equal(got, want) {
			t.Fatalf("%q: got hits %v, want %v", bytes.TrimSpace(block), got, want)
		}
	}
}
