package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// collectSoonerOnceLarge checks the heap after each collection. A log of 50,000 failures keeps much of
// what it allocates, and by default the heap may grow to twice that. Small heaps keep the faster default.
func collectSoonerOnceLarge() {
	const largeBytes, percent = 12 << 20, 50
	runtime.AddCleanup(new(metrics.Sample), func(live []metrics.Sample) {
		if metrics.Read(live); live[0].Value.Uint64() > largeBytes {
			debug.SetGCPercent(percent)
		} else {
			collectSoonerOnceLarge()
		}
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
