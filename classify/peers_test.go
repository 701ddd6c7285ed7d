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

func build(b *testing.B, pkg string) (program string) {
	program = filepath.Join(b.TempDir(), "program.exe")
	cpuTime(b, needs.Program(b, "go"), "build", "-o", program, pkg)
	return program
}

func BenchmarkBesideGrep(b *testing.B) {
	grep, hlx := needs.Program(b, "grep"), build(b, "../cmd/hlx")
	path, size := writeLog(b, joinLogs(b))
	race(b, size, "grep",
		func() time.Duration { return cpuTime(b, hlx, "classify", path) },
		func() time.Duration { return cpuTime(b, grep, "-ciE", failureWords, path) })
}

func BenchmarkBesideRipgrep(b *testing.B) {
	rg, search := needs.Program(b, "rg"), build(b, "./testdata/search")
	raceOn := func(name string, text []byte) {
		path, size := writeLog(b, text)
		for _, literal := range []string{"error", "exception", "timed out", "segmentation fault"} {
			b.Run(name+"/"+literal, func(b *testing.B) {
				race(b, size, "rg",
					func() time.Duration { return cpuTime(b, search, literal, path) },
					func() time.Duration { return cpuTime(b, rg, "-j1", "-i", "--line-number", literal, path) })
			})
		}
	}
	all, actions := joinLogs(b), joinLogs(b, "gha", "logdx")
	raceOn("corpus", all)
	// Most of the corpus is from Travis CI, and far fuller of CRs and colour codes than these.
	raceOn("actions", bytes.Repeat(actions, len(all)/len(actions)))
}
