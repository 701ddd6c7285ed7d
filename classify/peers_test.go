package classify_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/needs"
)

const failureWords = "error|fail|fatal|exception|panic|assert|abort|timeout|timed out|killed|segmentation|crash|denied|cannot|unable|not found"

// joinLogs returns the logs of the named sets, or of all, one after another.
func joinLogs(b *testing.B, sets ...string) (joined []byte) {
	dir := needs.Corpus(b, "logs")
	for _, l := range readLabels(b, dir) {
		if len(sets) == 0 || slices.Contains(sets, l.Set) {
			joined = append(joined, l.read(b, dir)...)
		}
	}
	return joined
}

func writeLog(b *testing.B, text []byte) (path string, size int) {
	path = filepath.Join(b.TempDir(), "joined.log")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		b.Fatal(err)
	}
	return path, len(text)
}

// cpuTime runs a program and returns the processor time of all its threads.
func cpuTime(b *testing.B, program string, args ...string) time.Duration {
	cmd := exec.CommandContext(b.Context(), program, args...)
	// Through a pipe: grep stops at its first match when it writes to the null device.
	cmd.Stdout = io.Discard
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v", cmd, err)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// race runs two contenders in turn, so that both meet the same load, and reports their medians.
func race(b *testing.B, size int, peer string, ours, theirs func() time.Duration) {
	var ourTimes, theirTimes []time.Duration
	for b.Loop() {
		ourTimes, theirTimes = append(ourTimes, ours()), append(theirTimes, theirs())
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/1e6/median(ourTimes), "MB/s")
	b.ReportMetric(float64(size)/1e6/median(theirTimes), peer+"-MB/s")
	b.ReportMetric(median(ourTimes)/median(theirTimes), "times-"+peer)
}

func BenchmarkBesideGrep(b *testing.B) {
	grep := needs.Program(b, "grep")
	path, size := writeLog(b, joinLogs(b))
	hlx := filepath.Join(b.TempDir(), "hlx.exe")
	cpuTime(b, needs.Program(b, "go"), "build", "-o", hlx, "../cmd/hlx")
	race(b, size, "grep",
		func() time.Duration { return cpuTime(b, hlx, "classify", path) },
		func() time.Duration { return cpuTime(b, grep, "-ciE", failureWords, path) })
}

// No command searches a local file, so the search runs in this process. Its elapsed
// time is set against ripgrep's processor time, and load counts only against it.
func BenchmarkBesideRipgrep(b *testing.B) {
	rg := needs.Program(b, "rg")
	all, actions := joinLogs(b), joinLogs(b, "gha", "logdx")
	b.Run("corpus", func(b *testing.B) { raceRipgrep(b, rg, all) })
	// Most of the corpus is from Travis CI, and far fuller of CRs and colour codes than these.
	b.Run("actions", func(b *testing.B) { raceRipgrep(b, rg, bytes.Repeat(actions, len(all)/len(actions))) })
}

func raceRipgrep(b *testing.B, rg string, text []byte) {
	path, size := writeLog(b, text)
	for _, literal := range []string{"error", "exception", "timed out", "segmentation fault"} {
		search := func() time.Duration {
			start := time.Now()
			file, err := os.Open(path)
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			if found, err := logtext.Search(b.Context(), file, logtext.Query{Pattern: literal}); err != nil || found.TotalMatches == 0 {
				b.Fatalf("%q was not found: %v", literal, err)
			}
			return time.Since(start)
		}
		b.Run(literal, func(b *testing.B) {
			race(b, size, "rg", search, func() time.Duration { return cpuTime(b, rg, "-j1", "-i", "--line-number", literal, path) })
		})
	}
}
