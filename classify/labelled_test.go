package classify_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/trx"
)

// A toolLog is what a real tool printed for a toy project. The labels are model-labelled.
type toolLog struct {
	File        string
	ExitCode    *int
	Failures    []label
	NotFailures []string
}

type label struct{ Name, At, Evidence string }

func readToolLogs(t *testing.T, folder string) (logs []toolLog) {
	text, err := os.ReadFile(filepath.Join(folder, "labels.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var log toolLog
		if err := json.Unmarshal([]byte(line), &log); err != nil {
			t.Fatal(err)
		}
		logs = append(logs, log)
	}
	return logs
}

func (l toolLog) read(t *testing.T, folder string) (failures []classify.Finding) {
	text, err := os.ReadFile(filepath.Join(folder, l.File))
	if err != nil {
		t.Fatal(err)
	}
	if filepath.Ext(l.File) == ".log" {
		exit := code(1)
		if l.ExitCode != nil {
			exit = code(*l.ExitCode)
		}
		return read(t, string(text), exit).Failures
	}
	report, err := trx.Parse(t.Context(), strings.NewReader(string(text)), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range report.Results {
		if r.Outcome == trx.Failed {
			failures = append(failures, classify.Test(r.TestName, r.ErrorMessage, r.StackTrace))
		}
	}
	return failures
}

var separators = regexp.MustCompile(` › | > |::`)

// matches lets a name be more qualified than its label.
func (l label) matches(f classify.Finding) bool {
	plain := func(name string) string { return separators.ReplaceAllString(name, " ") }
	at := fmt.Sprintf("%s:%d", f.File, f.Line)
	shown := f.Title + "\n" + strings.Join(f.Evidence, "\n")
	return strings.HasSuffix(plain(f.Test), plain(l.Name)) && (l.At == "" || at == l.At) && strings.Contains(shown, l.Evidence)
}

func TestLabelledLogsGiveExactlyTheirFailures(t *testing.T) {
	for _, folder := range []string{"testdata/tools", "testdata/runners"} {
		for _, log := range readToolLogs(t, folder) {
			t.Run(log.File, func(t *testing.T) {
				found := log.read(t, folder)
				all, _ := json.Marshal(found)
				for _, noise := range log.NotFailures {
					if strings.Contains(string(all), noise) {
						t.Errorf("a failure shows %q, which a passing test printed", noise)
					}
				}
				for _, want := range log.Failures {
					if i := slices.IndexFunc(found, want.matches); i >= 0 {
						found = slices.Delete(found, i, i+1)
					} else {
						t.Errorf("missing: %+v", want)
					}
				}
				for _, f := range found {
					t.Errorf("not labelled: %s %q, test %q at %s:%d, %q", f.Category, f.Title, f.Test, f.File, f.Line, f.Evidence)
				}
			})
		}
	}
}

func TestFailuresThatLookAlikeDiffer(t *testing.T) {
	firsts, _ := filepath.Glob("testdata/alike/*-a.log")
	if len(firsts) == 0 {
		t.Fatal("there are no pairs")
	}
	for _, first := range firsts {
		a, b := toolLog{File: first}.read(t, ""), toolLog{File: strings.Replace(first, "-a.log", "-b.log", 1)}.read(t, "")
		if len(a) != 1 || len(b) != 1 || a[0].Signature == b[0].Signature || a[0].Title == b[0].Title {
			t.Errorf("%s: got %+v and %+v", first, a, b)
		}
	}
}
