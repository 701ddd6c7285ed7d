package diagnose_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// bigPull has 130 checks and 100 known issues. In each of its 3 builds, 10 legs
// send a Helix job of 50 items, 2 of which fail from 6 causes in all, with
// consoles of 200 kB. Each pipeline has 10 builds on main, half with the first cause.
func bigPull() pull {
	chatter := "  Starting:    Widget.Part.Tests\n" + strings.Repeat("    Widget.Part.Tests.Streams.CopiesToAnother(length: 4096, async: True) [PASS] 0.01s\n", 2400)
	causes := []struct {
		exit                   int
		test, message, console string
	}{
		{1, "A.B.Adds", notEqual, ""}, {1, "A.B.Dials", refused, ""}, {1, "A.B.Parses", "System.FormatException : The date is not valid", ""},
		{134, "", "", nativeCrash}, {134, "", "", "Process terminated. Assertion failed.\nindex < length\n   at A.Buffer.Get()\n"}, {-3, "", "", ""},
	}
	p := pull{Pull: edits("src/Parser.cs"), issues: rule(refusedRule)}
	for i := range 99 {
		fields := []string{`"ErrorMessage": "Widget.Old%d.Tests failed to start"`, `"ErrorPattern": "socket \\d+ of pool%d .* was reset"`, `"ErrorMessage": ["Starting:", "lost device %d."]`}[i%3]
		p.infrastructure = append(p.infrastructure, fake.KnownIssue(100+i, "An old failure", fmt.Sprintf(fields, i)))
	}
	build := func(id, pipeline int, fails func(leg, item int) bool) fake.Build {
		b := fake.Build{Pipeline: fmt.Sprint("pipeline", pipeline), Result: "succeeded"}
		for i := range 42 {
			l := leg(fmt.Sprint("leg ", i), fake.Step{Name: "Build", Output: "done\n"})
			if i < 10 {
				job := fake.Job{ID: fmt.Sprintf("%08d-2222-4333-8444-%012d", id, i), Queue: fmt.Sprint("queue", i)}.SentBy(id, i, 1)
				run := fake.Run{Name: l.Name, Leg: l.Name, Passed: 90_000}
				for k := range 50 {
					it := fake.Item{Name: fmt.Sprintf("Widget.Part%d.Tests", k)}
					if fails(i, k) {
						cause := causes[k]
						run.Results, b.Result = append(run.Results, fake.StandIn(job.ID, it.Name)), "failed"
						if cause.test != "" {
							cause.console = failedTest(cause.test, cause.message)
							run.Results = append(run.Results, fake.Result{Name: cause.test, Message: cause.message, Job: job.ID, Item: it.Name})
						}
						it.Exit, it.Console = cause.exit, fake.Console(job.ID, it.Name, chatter+cause.console, cause.exit)
					}
					job.Items = append(job.Items, it)
				}
				if id < buildID {
					job = job.OnMain()
				}
				l.Steps, p.jobs, b.Runs = append(l.Steps, fake.SendToHelix(job)), append(p.jobs, job), append(b.Runs, run)
			}
			b.Legs = append(b.Legs, l)
		}
		return b
	}
	for pipeline := range 3 {
		p.builds = append(p.builds, build(buildID+pipeline, pipeline, func(leg, item int) bool { return item/2 == (10*pipeline+leg)%3 }))
		for n := range 10 {
			onMain := build(mainID(len(p.main)), pipeline, func(_, item int) bool { return item == 0 && n%2 == 1 })
			if pipeline > 0 {
				onMain.Commit = fake.CommitOf(int64(mainID(n)))
			}
			p.main = append(p.main, onMain)
		}
	}
	p.Statuses = []fake.Check{{Name: "license/cla", Conclusion: "success"}}
	return p
}

func TestBigPullRequestIsCheap(t *testing.T) {
	p := bigPull()
	p.cache = openCache(t)
	s := p.serve(t)
	d := s.diagnose(t)
	var counts []int
	for _, cause := range d.Causes {
		counts = append(counts, cause.Count)
	}
	expect.Equal(t, counts, []int{10, 10, 10, 10, 10, 10})
	expect.Has(t, expect.JSON(d), "of 130 checks: 4 unexplained, 1 already failing on main, 1 known.", noGaps, `"omitted":0`)
	if requests := len(s.requests()); requests > 400 {
		t.Errorf("%d requests", requests)
	}
	expect.Equal(t, s.diagnose(t), d)
	expect.Equal(t, logsAmong(s.requests()), nil)
}

// Each repeat comes ten minutes later by the cache's clock, and so asks anew for what can change.
func BenchmarkBigPullRequest(b *testing.B) {
	const latency = 50 * time.Millisecond
	for _, kind := range []string{"first", "repeat"} {
		b.Run(kind, func(b *testing.B) {
			p := bigPull()
			var later atomic.Int64
			p.cache = expect.Must(cache.Open(&cache.Options{Dir: b.TempDir(), Now: func() time.Time { return time.Now().Add(time.Duration(later.Load())) }}))
			defer p.cache.Close()
			s := p.serve(b)
			d := s.diagnose(b)
			s.requests()
			s.delay(latency)
			for b.Loop() {
				if b.StopTimer(); kind == "first" {
					if err := p.cache.Clear(b.Context()); err != nil {
						b.Fatal(err)
					}
				}
				later.Add(int64(10 * time.Minute))
				b.StartTimer()
				d = s.diagnose(b)
			}
			requests := s.requests()
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(latency), "serial-requests")
			b.ReportMetric(float64(len(requests))/float64(b.N), "requests")
			b.ReportMetric(float64(len(logsAmong(requests)))/float64(b.N), "logs")
			b.ReportMetric(float64(len(expect.JSON(d))), "bytes")
			b.ReportMetric(float64(len(d.Causes)), "causes")
		})
	}
}
