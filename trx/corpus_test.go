package trx_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/trx"
)

type corpusEntry struct {
	File                           string
	Format                         trx.Format
	Total, Passed, Failed, Skipped int
	FailedNames                    []string
	Error, RunError                string
	LinesCovered, LinesValid       int
}

func eachCorpusFile(t *testing.T, folder string, check func(*testing.T, corpusEntry, []byte)) {
	dir := needs.Corpus(t, folder)
	index, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var entries []corpusEntry
	if err := json.Unmarshal(index, &entries); err != nil || len(entries) == 0 {
		t.Fatalf("expected.json gave %d entries and error %v", len(entries), err)
	}
	for _, want := range entries {
		t.Run(want.File, func(t *testing.T) {
			content, err := os.ReadFile(filepath.Join(dir, want.File))
			if err != nil {
				t.Fatal(err)
			}
			if want.Format == "unknown" {
				want.Format = ""
			}
			if got := trx.Detect(content[:min(len(content), 64<<10)]); got != want.Format {
				t.Errorf("Detect = %q, want %q", got, want.Format)
			}
			check(t, want, content)
		})
	}
}

func TestReportCorpus(t *testing.T) {
	eachCorpusFile(t, "reports", func(t *testing.T, want corpusEntry, content []byte) {
		got, err := trx.Parse(t.Context(), bytes.NewReader(content), nil)
		if want.Error != "" {
			kind := trx.ErrMalformed
			if want.Format == "" {
				kind = trx.ErrFormat
			}
			if !errors.Is(err, kind) {
				t.Fatalf("error = %v, want %v because: %s", err, kind, want.Error)
			}
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		counts := [...]int{got.TotalTests, got.Passed, got.Failed, got.Skipped}
		if wanted := [...]int{want.Total, want.Passed, want.Failed, want.Skipped}; counts != wanted {
			t.Errorf("total, passed, failed, skipped = %v, want %v", counts, wanted)
		}
		for _, name := range want.FailedNames {
			if !slices.ContainsFunc(got.Results, func(r trx.Result) bool {
				return r.Outcome == trx.Failed && strings.Contains(r.TestName, name)
			}) {
				t.Errorf("no failed test is named %q", name)
			}
		}
		runErrors := strings.Join(got.RunErrors, "\n")
		if !strings.Contains(runErrors, want.RunError) || want.RunError == "" && runErrors != "" {
			t.Errorf("run errors = %q, want %q", runErrors, want.RunError)
		}
	})
}

func TestCoverageCorpus(t *testing.T) {
	eachCorpusFile(t, "coverage", func(t *testing.T, want corpusEntry, content []byte) {
		got, err := trx.ParseCoverage(t.Context(), bytes.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		if got.LinesCovered != want.LinesCovered || got.LinesValid != want.LinesValid {
			t.Errorf("covered %d of %d, want %d of %d", got.LinesCovered, got.LinesValid, want.LinesCovered, want.LinesValid)
		}
	})
}
