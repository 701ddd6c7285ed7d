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

// A timing is how long a program ran, and the processor time of all its threads.
type timing struct{ wall, cpu time.Duration }

func timed(b *testing.B, program string, args ...string) timing {
	cmd := exec.CommandContext(b.Context(), program, args...)
	// grep is at its fastest when it reads bytes.
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	// Through a pipe: grep stops at its first match when it writes to the null device.
	cmd.Stdout = io.Discard
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v", cmd, err)
	}
	return timing{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

// race runs two contenders in turn, so that both meet the same load, and reports their medians.
func race(b *testing.B, size int, peer string, ours, theirs func() timing) {
	var ourWall, ourCPU, theirWall, theirCPU []time.Duration
	for b.Loop() {
		our, their := ours(), theirs()
		ourWall, ourCPU = append(ourWall, our.wall), append(ourCPU, our.cpu)
		theirWall, theirCPU = append(theirWall, their.wall), append(theirCPU, their.cpu)
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/1e6/median(ourWall), "MB/s")
	b.ReportMetric(float64(size)/1e6/median(theirWall), peer+"-MB/s")
	b.ReportMetric(median(ourWall)/median(theirWall), "wall-times-"+peer)
	b.ReportMetric(median(ourCPU)/median(theirCPU), "cpu-times-"+peer)
}

func build(b *testing.B, pkg string) (program string) {
	program = filepath.Join(b.TempDir(), "program.exe")
	timed(b, needs.Program(b, "go"), "build", "-o", program, pkg)
	return program
}

func BenchmarkBesideGrep(b *testing.B) {
	grep, hlx := needs.Program(b, "grep"), build(b, "../cmd/hlx")
	path, size := writeLog(b, joinLogs(b))
	race(b, size, "grep",
		func() timing { return timed(b, hlx, "classify", path) },
		func() timing { return timed(b, grep, "-aciE", failureWords, path) })
}

func BenchmarkBesideRipgrep(b *testing.B) {
	rg, search := needs.Program(b, "rg"), build(b, "./testdata/search")
	raceOn := func(name string, text []byte) {
		path, size := writeLog(b, text)
		for _, literal := range []string{"error", "exception", "timed out", "segmentation fault"} {
			b.Run(name+"/"+literal, func(b *testing.B) {
				race(b, size, "rg",
					func() timing { return timed(b, search, literal, path) },
					func() timing { return timed(b, rg, "-j1", "-i", "--line-number", literal, path) })
			})
		}
	}
	all, actions := joinLogs(b), joinLogs(b, "gha", "logdx")
	raceOn("corpus", all)
	// Most of the corpus is from Travis CI, and far fuller of CRs and colour codes than these.
	raceOn("actions", bytes.Repeat(actions, len(all)/len(actions)))
}
