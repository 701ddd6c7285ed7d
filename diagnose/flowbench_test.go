package diagnose_test

import (
	"testing"
	"time"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/flowview"
)

// No two of the 100 subscriptions share both source and channel, so none shares its list of builds.
func BenchmarkSubscriptionHealth(b *testing.B) {
	const latency = 50 * time.Millisecond
	for _, kind := range []string{"whole", "staleOnly+compact"} {
		b.Run(kind, func(b *testing.B) {
			flows, brief := fake.ManyFlows(100, 30, 40), kind != "whole"
			s := serveFlows(b, flows, flows.Repos()...)
			s.maestro.Delay(latency)
			s.github.Delay(latency)
			var health *diagnose.FlowHealth
			for b.Loop() {
				health = expect.Must(s.FlowHealth(b.Context(), fake.BusyTarget, &diagnose.FlowHealthOptions{StaleOnly: brief, Compact: brief}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(latency), "serial-requests")
			b.ReportMetric(float64(len(s.maestro.Requests()))/float64(b.N), "maestro-requests")
			b.ReportMetric(float64(len(s.github.Requests()))/float64(b.N), "github-requests")
			b.ReportMetric(float64(len(flowview.Health(health, brief, "compact").Markdown())), "bytes")
			b.ReportMetric(float64(health.StaleCount), "stale")
		})
	}
}
