package classify_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// generatedLog repeats a text, and samples the heap as it is read.
type generatedLog struct {
	text     []byte
	at, size int
	peakHeap uint64
}

func (g *generatedLog) Read(p []byte) (int, error) {
	if g.at >= g.size {
		return 0, io.EOF
	}
	if g.at%len(g.text) == 0 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		g.peakHeap = max(g.peakHeap, stats.HeapInuse)
	}
	n := copy(p[:min(len(p), g.size-g.at)], g.text[g.at%len(g.text):])
	g.at += n
	return n, nil
}

func BenchmarkGigabyte(b *testing.B) {
	const size = 1 << 30
	var text bytes.Buffer
	for i := 0; text.Len() < 1<<20; i++ {
		output := fmt.Sprintf("  Widget.Part%d -> /src/artifacts/bin/Release/net10.0/Widget.Part%[1]d.dll\n", i)
		switch {
		case i%2000 == 0:
			output = failedTest + badName
		case i%20 == 0:
			output = fmt.Sprintf("  \x1b[32mPassed\x1b[0m Widget.Dial.ReportsErrorOnFailure(port: %d) [3 ms]\n", i)
		}
		for line := range strings.Lines(output) {
			text.WriteString("2026-03-04T10:00:00.1234567Z " + line)
		}
	}
	run := func(name string, read func(io.Reader) error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			log := generatedLog{text: text.Bytes(), size: size}
			for b.Loop() {
				if log.at = 0; read(&log) != nil || log.at != size {
					b.Fatal("the log was not read to its end")
				}
			}
			b.ReportMetric(float64(log.peakHeap)/1e6, "peak-heap-MB")
		})
	}
	run("classify", func(r io.Reader) error {
		_, err := classify.Log(b.Context(), r, nil)
		return err
	})
	run("search", func(r io.Reader) error {
		_, err := logtext.Search(b.Context(), r, logtext.Query{Pattern: "error cs", ContextLines: 2})
		return err
	})
	run("tail", func(r io.Reader) error {
		_, err := logtext.Tail(b.Context(), r, 500, 1<<20)
		return err
	})
}

// BenchmarkOnlyFailures is the worst case for memory: many steps, all of long, distinct failures.
func BenchmarkOnlyFailures(b *testing.B) {
	body := strings.Repeat("     "+strings.Repeat("output ", 100)+"\n", 60)
	var text bytes.Buffer
	for i := range 30 {
		for _, heading := range []string{"A.%s [FAIL]", "--- FAIL: %s", "failed %s (1ms)", "not ok 1 %s", "panic: %s", "CMake Error %s", "Exception in thread \"%s"} {
			fmt.Fprintf(&text, heading+"\n%s", strings.Repeat("x", i+1), body)
		}
	}
	text.WriteString(stepFailed + "##[section]Starting: Next\n")
	log := generatedLog{text: text.Bytes(), size: 12 * text.Len()}
	b.SetBytes(int64(log.size))
	for b.Loop() {
		log.at = 0
		if _, err := classify.Log(b.Context(), &log, nil); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(log.peakHeap)/1e6, "peak-heap-MB")
}

// BenchmarkDistinctFailures reads logs of 50,000 failures, each with its own name and error.
func BenchmarkDistinctFailures(b *testing.B) {
	const count = 50_000
	for name, parts := range map[string][]string{
		"go":    {"--- FAIL: TestCase%[1]d (0.00s)\n    case_test.go:%[1]d: got %[1]d, want 0\n"},
		"xunit": {"    Widget.Dial.Case%[1]d [FAIL]\n      Assert.Equal() Failure\n      Expected: 0\n      Actual:   %[1]d\n      Stack Trace:\n        /_/src/Dial.cs(%[1]d,0): at Widget.Dial.Case%[1]d()\n"},
		"pytest": {"______ test_case[%[1]d] ______\n\n    def test_case(n):\n>       assert n == 0\nE       assert %[1]d == 0\n\ntests/test_dial.py:4: AssertionError\n",
			"FAILED tests/test_dial.py::test_case[%[1]d] - assert %[1]d == 0\n"},
		"vstest": {"[xUnit.net 00:00:01.20]     Widget.Dial.Case%[1]d [FAIL]\n",
			"  Failed Widget.Dial.Case%[1]d [3 ms]\n  Error Message:\n   got %[1]d\n  Stack Trace:\n     at Widget.Dial.Case%[1]d() in /_/src/Dial.cs:line %[1]d\n"},
		"compiler": {"src/part%[1]d/dial.ts(3,7): error TS2304: Cannot find name 'port%[1]d'.\n"},
	} {
		b.Run(name, func(b *testing.B) {
			var text bytes.Buffer
			for _, part := range parts {
				for i := range count {
					fmt.Fprintf(&text, part, i+1)
				}
			}
			// In memory, the log itself would raise the heap at which collection starts.
			path := filepath.Join(b.TempDir(), "failures.log")
			if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
				b.Fatal(err)
			}
			log := expect.Must(os.Open(path))
			defer log.Close()
			peak := watchHeap(b)
			for b.Loop() {
				expect.Must(log.Seek(0, io.SeekStart))
				if got, err := classify.Log(b.Context(), log, nil); err != nil || len(got.Failures) != count {
					b.Fatalf("got %d failures, %v", len(got.Failures), err)
				}
			}
			b.ReportMetric(float64(peak.Load())/1e6, "peak-heap-MB")
		})
	}
}

// watchHeap samples the heap until the benchmark ends, less what it holds now.
func watchHeap(b *testing.B) *atomic.Int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	runtime.GC()
	metrics.Read(sample)
	peak, before := new(atomic.Int64), sample[0].Value.Uint64()
	go func() {
		for ; b.Context().Err() == nil; time.Sleep(time.Millisecond) {
			metrics.Read(sample)
			peak.Store(max(peak.Load(), int64(sample[0].Value.Uint64()-before)))
		}
	}()
	return peak
}
