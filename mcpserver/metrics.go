package mcpserver

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// From an answer in the cache to the longest that a call may run, in seconds.
var callBuckets = []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 20, 45, remoteCallTimeout.Seconds()}

// metrics is one handler's. Every label's value is from a small set that no caller can add to.
type metrics struct {
	page                               http.Handler
	calls, refusals, requests, lookups *prometheus.CounterVec
	latency                            *prometheus.HistogramVec
	quota, slotsInUse, slotsAwaited    *prometheus.GaugeVec
}

func newMetrics(callsInFlight func() int) *metrics {
	registry := prometheus.NewRegistry()
	//lint:ignore SA1019 Package collectors only wraps these, and would compile its patterns at every start of the program.
	registry.MustRegister(prometheus.NewGoCollector(), prometheus.NewProcessCollector(prometheus.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "hlx_calls_in_flight", Help: "Calls under way."}, func() float64 { return float64(callsInFlight()) })
	return &metrics{
		page:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		calls: counter("hlx_tool_calls_total", "Tool calls that have ended.", "tool", "outcome"),
		latency: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hlx_tool_call_duration_seconds", Help: "How long tool calls took.", Buckets: callBuckets,
		}, []string{"tool"}),
		refusals:     counter("hlx_refusals_total", "HTTP requests that this server refused.", "status"),
		requests:     counter("hlx_service_requests_total", "Requests to the services and their storage, with each retry and redirect.", "service", "target", "status"),
		quota:        gauge("hlx_service_quota_remaining", "The quota left, as the service last told it.", "service", "credential"),
		lookups:      counter("hlx_cache_lookups_total", "Searches of the cache.", "service", "kind", "result"),
		slotsInUse:   gauge("hlx_slots_in_use", "Slots that work is holding.", "service", "pool"),
		slotsAwaited: gauge("hlx_slots_waiting", "Work that is waiting for a slot.", "service", "pool"),
	}
}

const (
	outcomeOK        = "ok"
	outcomeError     = "error"
	outcomeCancelled = "cancelled"
)

func (m *metrics) call(tool, outcome string, took time.Duration) {
	// A rate misses a series' first event unless the series was there before, at zero.
	m.calls.WithLabelValues(tool, outcomeError)
	m.calls.WithLabelValues(tool, outcome).Inc()
	m.latency.WithLabelValues(tool).Observe(took.Seconds())
}

func (m *metrics) refusal(status int) { m.refusals.WithLabelValues(strconv.Itoa(status)).Inc() }

// The rest is [observe.Observer].

func (m *metrics) Request(service, target string, status int) {
	label := "none"
	if status != 0 {
		label = strconv.Itoa(status)
	}
	m.requests.WithLabelValues(service, target, label).Inc()
}

func (m *metrics) Quota(service string, isCallers bool, left float64) {
	credential := "server"
	if isCallers {
		credential = "caller"
	}
	m.quota.WithLabelValues(service, credential).Set(left)
}

func (m *metrics) Lookup(service, kind string, isHit bool) {
	result := "miss"
	if isHit {
		result = "hit"
	}
	m.lookups.WithLabelValues(service, kind, result).Inc()
}

func (m *metrics) Slots(service, pool string, inUse, waiting int) {
	m.slotsInUse.WithLabelValues(service, pool).Add(float64(inUse))
	m.slotsAwaited.WithLabelValues(service, pool).Add(float64(waiting))
}
