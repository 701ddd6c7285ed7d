package local

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/unpack"
)

const failedLine = "2026-03-04T10:00:00.1234567Z ##[error]Process completed with exit code 1.\n"

// readAll takes names and contents in turn, and checks what holds for any input.
func readAll(t *testing.T, files ...string) {
	run, err := Read(t.Context(), "top", func(visit func(unpack.File) error) error {
		for i := 0; i < len(files); i += 2 {
			if err := unpack.WalkReader(t.Context(), "top/"+files[i], strings.NewReader(files[i+1]), visit); err != nil {
				return err
			}
		}
		return nil
	}, func(_, _ int64) {})
	if err != nil {
		return
	}
	for _, job := range run.Jobs {
		expect.Equal(t, job.HasFailures(), true)
		if name := job.Parts[0].Name; strings.ContainsAny(name, "\n\x1b") || name != logtext.Clean(name) {
			t.Errorf("the place %q is not fit to show", name)
		}
	}
}

func FuzzRunView(f *testing.F) {
	f.Add("$ gh\na\tUNKNOWN STEP\t\uFEFF" + failedLine + "a\tUNKNOWN STEP\tmore\nb\tMake\t" + failedLine)
	f.Add("a\t\t" + failedLine + "a\t\t\n\t\t")
	f.Fuzz(func(t *testing.T, log string) { readAll(t, "run.log", log) })
}

func FuzzArchive(f *testing.F) {
	f.Add("0_a.txt", failedLine, "a/2_Make.txt", failedLine)
	f.Add("x/1_a (1).txt", "##[section]Starting: a\n"+failedLine, "x/a/system.txt", "##[section]Finishing: a")
	f.Fuzz(func(t *testing.T, name, log, otherName, otherLog string) { readAll(t, name, log, otherName, otherLog) })
}
