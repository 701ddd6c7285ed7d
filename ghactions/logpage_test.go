package ghactions_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestJobLogContextNumbersAndOffset(t *testing.T) {
	s := serve(t, withJobs(job("test", fake.ActionsStep{Name: "Test", Output: "a\nb\nX1\nX2\nc\nd\ne\nX3\nf\n"})))
	s.Intercept("/logs", fake.Body("text/plain", "a\nb\nX1\nX2\nc\nd\ne\nX3\nf\n"))
	for want, opts := range map[string]ghactions.JobLogOptions{
		"b X1 X2 c -- e X3 f":               {Pattern: "X", ContextLines: 1},
		"2-b 3:X1 4:X2 5-c -- 7-e 8:X3 9-f": {Pattern: "X", ContextLines: 1, LineNumbers: true},
		"a b X1 X2 c d e X3 f":              {Pattern: "X", ContextLines: 50},
		"3:X1 4:X2":                         {Pattern: "X", Offset: 1, LineNumbers: true},
		"6:d 7:e":                           {TailLines: 2, Offset: 2, LineNumbers: true},
		"a":                                 {TailLines: 2, Offset: 8},
		"":                                  {Offset: 1 << 30},
	} {
		expect.Equal(t, strings.Join(s.log(t, opts).Results, " "), want)
	}
	expect.Has(t, s.log(t, ghactions.JobLogOptions{TailLines: 2, Offset: 2}).Note, "give offset 4")
	expect.Has(t, s.log(t, ghactions.JobLogOptions{Offset: 9}).Note, "skips all of the 9 lines")
	for _, opts := range []ghactions.JobLogOptions{{Offset: -1}, {ContextLines: -1}, {ContextLines: 51}} {
		_, err := s.JobLog(t.Context(), repo, firstJob, &opts)
		expect.Error(t, err, ghactions.ErrInvalidInput, "give")
	}
}

func TestPagesOfAStepAddUpToIt(t *testing.T) {
	s := serve(t, withJobs(job("test", fake.ActionsStep{Name: "Build", Output: "built\n"}, fake.ActionsStep{Name: "Test", Output: "a\nb\nc\nd\ne\n"})))
	var joined []string
	for offset, more := 0, true; more; offset += 2 {
		page := s.log(t, ghactions.JobLogOptions{Step: "Test", TailLines: 2, Offset: offset, LineNumbers: true})
		joined, more = append(page.Results, joined...), page.Truncated
	}
	expect.Equal(t, joined, s.log(t, ghactions.JobLogOptions{Step: "Test", LineNumbers: true}).Results)
	expect.Equal(t, joined[len(joined)-1:], s.log(t, ghactions.JobLogOptions{Pattern: "^e$", LineNumbers: true}).Results)
}

func TestDownloadJobLogIsExact(t *testing.T) {
	raw := "\uFEFF2026-03-04T10:00:00.0000000Z \x1b[31mred\x1b[0m \r\n\xff ghp_" + strings.Repeat("A1b2", 9)
	s := serve(t, withJobs(job("test", fake.ActionsStep{Name: "Test"})))
	s.Intercept("/logs", fake.Body("text/plain", raw))
	dir := t.TempDir()
	for range 2 { // the second comes from the cache
		saved := expect.Must(s.DownloadJobLog(t.Context(), repo, firstJob, &ghactions.DownloadOptions{Dir: dir}))
		expect.Equal(t, saved.Path, filepath.Join(dir, fmt.Sprintf("job-%d.log", firstJob)))
		expect.Equal(t, expect.Content(saved.Path), raw)
	}
}
