package diagnose_test

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const newRuns = 10

// busyWeek has so many runs, and newRuns more. A third are of main, and each pull request has four. Every
// fifth run fails in one of its two jobs, from one of 12 flaky tests, and one in a hundred passes only when it is run again.
func busyWeek(runs int, now time.Time) fake.Week {
	week := fake.SampleWeek("acme/gadget", now)
	week.Pushes = nil
	flake := func(n int) *fake.Trouble {
		test := fmt.Sprintf("Net.Tests.Pool.Case%c", 'A'+n%12)
		return &fake.Trouble{Test: test, File: "src/Net/tests/Pool.cs", Message: "System.InvalidOperationException : The pool is closed.", Only: "linux"}
	}
	start, apart := now.Add(-160*time.Hour), 155*time.Hour/time.Duration(runs+newRuns)
	for i := range runs + newRuns {
		p := fake.Push{At: start.Add(time.Duration(i) * apart), Commits: []fake.Edit{{Title: "Explain the settings", File: "docs/settings.md"}}}
		if i%3 > 0 {
			p.Pull = 1 + i/6
		}
		if i%5 == 2 {
			p.Trouble = flake(i / 15)
		} else if i%100 == 50 {
			p.Earlier = flake(i / 100)
		}
		week.Pushes = append(week.Pushes, p)
	}
	return week
}

func withoutNewRuns(week fake.Week) fake.Week {
	week.Pushes = week.Pushes[:len(week.Pushes)-newRuns]
	return week
}

// triageAll fails unless every run was read.
func (s *servedWeek) triageAll(t testing.TB, runs int) {
	got := expect.Must(s.Triage(t.Context(), s.target, &diagnose.TriageOptions{MaxRequests: 20 * runs}))
	expect.Equal(t, fmt.Sprint(got.Runs, got.FailedRuns, got.UnreadRuns, got.Gaps), fmt.Sprint(runs, runs/5, 0, []string{}))
}

// nextMorning adds the new runs, and lets all that the cache holds for a short time expire.
func (s *servedWeek) nextMorning(week fake.Week) {
	s.tell(week)
	s.later.Add(int64(24 * time.Hour))
	s.requests()
}

func TestTriageOfABusyWeekIsCheap(t *testing.T) {
	const runs = 100
	for service, most := range map[string]struct{ cold, repeated int }{weekOnActions: {90, 20}, weekOnPipelines: {160, 25}, weekOnHelix: {290, 40}} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			week := busyWeek(runs, time.Now())
			s := serveWeek(t, service, withoutNewRuns(week))
			s.triageAll(t, runs)
			cold := len(s.requests())
			s.nextMorning(week)
			s.triageAll(t, runs+newRuns)
			if repeated := len(s.requests()); cold > most.cold || repeated > most.repeated {
				t.Errorf("%d requests, and then %d", cold, repeated)
			}
		})
	}
}

// The fakes run in this process, so its time and its memory include theirs.
func BenchmarkTriage(b *testing.B) {
	const latency = 50 * time.Millisecond
	for _, service := range []string{weekOnActions, weekOnPipelines, weekOnHelix} {
		for _, c := range []struct {
			name       string
			runs       int
			isRepeated bool
		}{{"cold", 1000, false}, {"repeated", 1000, true}, {"tenfold", 10_000, false}} {
			b.Run(service+"/"+c.name, func(b *testing.B) {
				week := busyWeek(c.runs, time.Now())
				s := serveWeek(b, service, withoutNewRuns(week))
				var requests int
				var memory uint64
				for b.Loop() {
					b.StopTimer()
					if err := s.cache.Clear(b.Context()); err != nil {
						b.Fatal(err)
					}
					runs := c.runs
					if c.isRepeated {
						s.delay(0)
						s.tell(withoutNewRuns(week))
						s.triageAll(b, runs)
						s.nextMorning(week)
						runs += newRuns
					}
					s.delay(latency)
					peak := watchMemory()
					b.StartTimer()
					s.triageAll(b, runs)
					requests, memory = len(s.requests()), max(memory, peak())
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(latency), "serial-requests")
				b.ReportMetric(float64(requests), "requests")
				b.ReportMetric(float64(memory)/1e6, "peak-MB")
			})
		}
	}
}

// watchMemory samples what the process holds of the system's memory, until it is asked for the peak.
func watchMemory() (peak func() uint64) {
	debug.FreeOSMemory()
	stop, result := make(chan struct{}), make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		var most uint64
		for {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-stop:
				result <- most
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() uint64 {
		close(stop)
		return <-result
	}
}
