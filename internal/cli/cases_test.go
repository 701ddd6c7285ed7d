package cli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
)

// Each case has the trait of a public bug report against another tool. Its answer is model-labelled.
func TestFieldCases(t *testing.T) {
	m, folder := newMachine(t.TempDir(), t.Cleanup), filepath.Join("testdata", "field")
	for line := range strings.Lines(expect.Content(filepath.Join(folder, "cases.jsonl"))) {
		var c struct {
			File                           string
			Command, MustShow, MustNotShow []string
			Want                           map[string]json.RawMessage
		}
		expect.Equal(t, json.Unmarshal([]byte(line), &c), nil)
		t.Run(c.File, func(t *testing.T) {
			said := output(t, m.command(t, "hlx", append(c.Command, filepath.Join(folder, c.File), "--json")...))
			var got map[string]json.RawMessage
			expect.Equal(t, json.Unmarshal([]byte(said), &got), nil)
			for field, want := range c.Want {
				expect.Equal(t, string(got[field]), string(want))
			}
			expect.Has(t, said, c.MustShow...)
			expect.Lacks(t, said, c.MustNotShow...)
		})
	}
}
