package mcpserver_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

// BenchmarkSharedServer has callers with different tokens ask the same
// questions of a Helix whose every answer names the token that it was given.
func BenchmarkSharedServer(b *testing.B) {
	const callers, tokens, rounds, callsInRound = 100, 20, 4, 50
	service := fake.NewHelix(fake.SampleJobs()...)
	defer service.Close()
	service.Intercept("/files", func(w http.ResponseWriter, r *http.Request) {
		fake.Body("application/json", `[{"Name":"for `+r.Header.Get("Authorization")+`.log","Link":"`+service.StorageURL+`/a"}]`)(w, r)
	})
	store := expect.Must(cache.Open(&cache.Options{Dir: b.TempDir()}))
	defer store.Close()
	server := httptest.NewServer(expect.Must(mcpserver.NewHandler(expect.Must(mcpserver.New(&mcpserver.Options{
		Helix: expect.Must(helix.New(&helix.Options{BaseURL: service.URL, Cache: store})), Toolsets: []string{"helix"},
	})), nil)))
	defer server.Close()
	connections := http.DefaultTransport.(*http.Transport)
	defer func(usual int) { connections.MaxIdleConnsPerHost = usual }(connections.MaxIdleConnsPerHost)
	connections.MaxIdleConnsPerHost = callers

	for b.Loop() {
		for round := 1; round <= rounds; round++ {
			var all sync.WaitGroup
			for caller := range callers {
				all.Go(func() {
					token := fmt.Sprintf("token t%d", caller%tokens)
					for call := range callsInRound {
						request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"helix_files","arguments":{%s,"workItem":"Widget.Net.Tests","noCache":%t}}}`, job, call%10 == 9)
						expect.Has(b, post(server.URL, request, "Authorization: "+token), "for "+token+".log")
					}
				})
			}
			all.Wait()
			service.Requests() // or the fake's notes would count as growth
			runtime.GC()
			runtime.GC() // the second empties the pools
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			descriptors, _ := os.ReadDir("/dev/fd")
			b.Logf("after %d calls: heap %.1f MB, %d descriptors, %d goroutines", round*callers*callsInRound, float64(memory.HeapAlloc)/1e6, len(descriptors), runtime.NumGoroutine())
		}
	}
	b.ReportMetric(float64(b.N*rounds*callers*callsInRound)/b.Elapsed().Seconds(), "calls/s")
}
