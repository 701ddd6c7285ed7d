package classify

import (
	"slices"
	"strings"
	"testing"
)

// DisableRulesOf takes away, until the test ends, every rule that knows a line of a tool's output. The runners' own rules stay.
func DisableRulesOf(t *testing.T, output string) {
	all := logRules()
	own := map[*rule]bool{}
	for line := range strings.Lines(output) {
		text := content(string(trimLine([]byte(strings.TrimSuffix(line, "\n")))))
		for i := range all.forms {
			if f := &all.forms[i]; f.matches([]byte(text)) {
				own[f.rule] = true
			}
		}
	}
	rest := *all
	rest.forms = slices.Clone(all.forms)
	ofRunners := all.rules()[:len(runnerRules())]
	for i, f := range rest.forms {
		if own[f.rule] && !slices.Contains(ofRunners, f.rule) {
			rest.forms[i].regexp = lazyRegexp(`$.`)
		}
	}
	logRules = func() *ruleSet { return &rest }
	t.Cleanup(func() { logRules = func() *ruleSet { return all } })
}
