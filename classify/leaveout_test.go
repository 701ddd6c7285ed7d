package classify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
)

// reasonsIn returns what shows each failure: the start of its error, and the end of its test's name.
func reasonsIn(findings []classify.Finding) (reasons []string) {
	const most = 40
	for _, f := range findings {
		said, _, _ := strings.Cut(f.Message, "\n")
		if said == "" && f.Test == "" {
			said = f.Evidence[0]
		}
		// A message may join a heading to its detail, and a name to its scope.
		if at := strings.LastIndex(said, ": "); at >= 0 && len(said)-at > most/2 {
			said = said[at+2:]
		}
		name := f.Test[strings.LastIndexAny(f.Test, ".:/#›>")+1:]
		for _, reason := range []string{said[:min(len(said), most)], strings.ToValidUTF8(name, "")} {
			if reason = strings.TrimSpace(reason); len(reason) > 3 {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

// TestWithoutOwnRules stands in for a tool that hlx has never seen.
func TestWithoutOwnRules(t *testing.T) {
	if testing.Short() {
		t.Skip("reads hundreds of logs")
	}
	var shownFirst, inTitle tally
	for _, s := range readSamples(t) {
		if s.isForShapes() {
			continue
		}
		log := s.inJob(s.output)
		reasons := reasonsIn(read(t, log, nil).Failures)
		t.Run(s.name, func(t *testing.T) {
			classify.DisableRulesOf(t, s.output)
			first := read(t, log, nil).Findings[0]
			holds := func(text string) bool {
				return slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(text, reason) })
			}
			inTitle.add(holds(first.Title))
			shown := holds(first.Title) || slices.ContainsFunc(first.Evidence, holds)
			if shownFirst.add(shown); !shown {
				t.Logf("%q lacks %q", first.Title, reasons)
			}
		})
	}
	fmt.Fprintf(t.Output(), "The reason is in the first finding of %s, and in the title of %s\n", shownFirst, inTitle)
	if shownFirst.isUnder(88) {
		t.Error("that is under the floor")
	}
}
