package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/unpack"
)

func FuzzKindOf(f *testing.F) {
	for _, seed := range []string{
		`{"status":"passed","failedTests":[]}`, `[{"a":[1,null,{}]}]`, `{"a":{"statementMap":{`, "\xff\xfe{\x00}\x00",
		`<?xml version="1.0" encoding="latin1"?><summary result="255"><failures>1</failures></summary>`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, head []byte) {
		for _, name := range []string{"a.json", "a.xml"} {
			if KindOf(name, head) == Text {
				t.Errorf("%s is taken for a plain log", name)
			}
		}
	})
}

// Each line is a report's path and its tests, of which the capitals failed.
func FuzzFoldRetries(f *testing.F) {
	f.Add("Retries/k/1/m aBC\nRetries/k/2/m BC\nm bC")
	f.Add("o/Retries/j/1/m BBb\no/Retries/k/1/n B\no/m bB\nm b")
	f.Fuzz(func(t *testing.T, layout string) {
		var files []*File
		outcomes := map[uint64]bool{} // true if the test passed anywhere
		for line := range strings.Lines(layout) {
			name, tests, _ := strings.Cut(line, " ")
			text := "<testsuite>"
			for _, test := range []byte(tests) {
				lower := string(rune('a' + test%32%26))
				failed := test < 'a'
				outcomes[testID(lower)] = outcomes[testID(lower)] || !failed
				text += fmt.Sprintf(`<testcase name="%s">%s</testcase>`, lower, map[bool]string{true: "<failure/>"}[failed])
			}
			files = append(files, expect.Must(ReadFile(t.Context(), unpack.File{Reader: strings.NewReader(text + "</testsuite>"), Name: name}, MaxFailures)))
		}
		FoldRetries(files)
		for _, file := range files {
			r := file.Report
			expect.Equal(t, []int{r.Failed, r.Failed, r.Passed, r.Flaky, r.TotalTests},
				[]int{len(r.Results), len(file.Failed), len(file.Passed) + len(file.Flaky), len(file.Flaky), r.Passed + r.Failed})
			for _, id := range file.Failed {
				delete(outcomes, id)
			}
		}
		for _, passed := range outcomes {
			if !passed {
				t.Error("a test that never passed is no longer a failure")
			}
		}
	})
}
