package diagnose_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// bigBuild has, for each unit of scale, 5,000 records and 20 Helix jobs of 500
// items, 40 of them failed from 5 causes. Each failed item has a console of 200 kB and a report.
func bigBuild(scale int) world {
	chatter := strings.Repeat("  Starting:    Widget.Part.Tests (parallel test collections = on, max threads = 2)\n", 2400)
	causes := []struct {
		exit          int
		test, console string
	}{
		{1, "A.B.Adds", failedTest("A.B.Adds", notEqual)},
		{1, "A.B.Dials", failedTest("A.B.Dials", notEqual)},
		{134, "", "Fatal error. System.AccessViolationException: Attempted to read or write protected memory.\n   at A.Native.Copy()\n"},
		{134, "", "Process terminated. Assertion failed.\nindex < length\n   at A.Buffer.Get()\n"},
		{-3, "", ""},
	}
	w := world{build: red(), viaRedirect: true}
	for i := range 100 * scale {
		l := leg(fmt.Sprint("leg ", i), slices.Repeat([]fake.Step{{Name: "Prepare", Output: "done\n"}}, 48)...)
		if i%5 == 0 {
			job := fake.Job{ID: fmt.Sprintf("%08d-2222-4333-8444-555555555555", i)}.SentBy(buildID, i, 1)
			run := fake.Run{ID: i + 1, Name: l.Name, Leg: l.Name, Passed: 90_000}
			for k := range 500 {
				it := fake.Item{Name: fmt.Sprintf("Widget.Part%d.Tests", k)}
				if cause := causes[(2*len(w.jobs)+k)%len(causes)]; k < 2 {
					it.Exit, it.Console = cause.exit, fake.Console(job.ID, it.Name, chatter+cause.console, cause.exit)
					it.Files = []fake.File{{Name: "testResults.xml", Content: xunitReport("A.B.Other", "")}}
					run.Results = append(run.Results, fake.StandIn(job.ID, it.Name))
					if cause.test != "" {
						run.Results = append(run.Results, fake.Result{Name: cause.test, Message: notEqual, Job: job.ID, Item: it.Name})
					}
				}
				job.Items = append(job.Items, it)
			}
			l.Steps[47] = fake.SendToHelix(job)
			w.jobs, w.build.Runs = append(w.jobs, job), append(w.build.Runs, run)
		}
		w.build.Legs = append(w.build.Legs, l)
	}
	return w
}

func (s served) requests() []fake.Request { return append(s.azdo.Requests(), s.helix.Requests()...) }

func TestBigBuildIsCheap(t *testing.T) {
	w := bigBuild(1)
	w.cache = expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer w.cache.Close()
	s := w.serve(t)
	d := s.diagnose(t)
	var counts []int
	for _, cause := range d.Causes {
		counts = append(counts, cause.Count)
	}
	expect.Equal(t, counts, []int{8, 8, 8, 8, 8})
	expect.Has(t, expect.JSON(d), noGaps, `"omitted":0`)
	if requests := len(s.requests()); requests > 200 {
		t.Errorf("%d requests", requests)
	}
	expect.Equal(t, s.diagnose(t), d)
	expect.Equal(t, len(s.requests()), 0)
}

// BenchmarkBigBuild starts each diagnosis with an empty cache. The fakes run in
// this process, so its time and its memory include theirs.
func BenchmarkBigBuild(b *testing.B) {
	const latency = 50 * time.Millisecond
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprint("x", scale), func(b *testing.B) {
			w := bigBuild(scale)
			w.cache = expect.Must(cache.Open(&cache.Options{Dir: b.TempDir()}))
			defer w.cache.Close()
			s := w.serve(b)
			s.azdo.Delay(latency)
			s.helix.Delay(latency)
			var size, causes int
			for b.Loop() {
				d := s.diagnose(b)
				size, causes = len(expect.JSON(d)), len(d.Causes)
				b.StopTimer()
				if err := w.cache.Clear(b.Context()); err != nil {
					b.Fatal(err)
				}
				b.StartTimer()
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(latency), "serial-requests")
			b.ReportMetric(float64(len(s.requests()))/float64(b.N), "requests")
			b.ReportMetric(float64(memory.Sys)/1e6, "process-MB")
			b.ReportMetric(float64(size), "bytes")
			b.ReportMetric(float64(causes), "causes")
		})
	}
}
