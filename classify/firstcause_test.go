package classify_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

// reasons returns the labelled strings or, of a labelled chunk, the start of each line that has words.
func (l labelledLog) reasons() []string {
	const leastLetters, mostBytes = 8, 100
	reasons := l.Evidence
	for line := range strings.Lines(l.Chunk) {
		letters := strings.Map(func(r rune) rune {
			if 'a' <= r|0x20 && r|0x20 <= 'z' {
				return r
			}
			return -1
		}, line)
		if line = strings.TrimSpace(line); len(letters) >= leastLetters {
			reasons = append(reasons, line[:min(len(line), mostBytes)])
		}
	}
	return reasons
}

// TestCorpusFirstCause scores what a person reads first: the title and the evidence of a diagnosis's first cause.
func TestCorpusFirstCause(t *testing.T) {
	if testing.Short() {
		t.Skip("reads hundreds of logs")
	}
	client := expect.Must(diagnose.New(nil))
	for folder, floor := range map[string]struct{ reason, category float64 }{"first-cause": {97, 94}, "logs": {83, 94}} {
		t.Run(folder, func(t *testing.T) {
			dir := needs.Corpus(t, folder)
			causes := func(file string) []diagnose.Cause {
				return expect.Must(client.DiagnosePath(t.Context(), filepath.Join(dir, file), nil)).Causes
			}
			var reason, category tally
			for _, l := range readLabels(t, dir) {
				first := append(causes(l.File), diagnose.Cause{})[0]
				shown := strings.Join(append([]string{first.Title}, first.Evidence...), "\n")
				hit := slices.ContainsFunc(l.reasons(), func(text string) bool { return strings.Contains(shown, text) })
				if reason.add(hit); l.Category != "" {
					category.add(first.Category == l.Category)
				}
				if !hit || l.Category != "" && first.Category != l.Category {
					t.Logf("%s: reason %v, labelled %s, %s: %.110s", l.File, hit, l.Category, first.Category, first.Title)
				}
				if l.Green != "" && len(causes(l.Green)) > 0 {
					t.Errorf("the green log %s has a cause", l.Green)
				}
			}
			fmt.Fprintf(t.Output(), "The first cause holds the reason in %s, and has the right category in %s\n", reason, category)
			if reason.isUnder(floor.reason) || category.isUnder(floor.category) {
				t.Errorf("that is under the floor of %v%% or %v%%", floor.reason, floor.category)
			}
		})
	}
}
