package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const benchValueSize = 2 << 10

var benchSizes = []int{10_000, 100_000}

func benchKey(i int) string {
	return fmt.Sprintf("https://ci.example/api/jobs/%08x/details", uint32(i)*2654435761)
}

func populated(b *testing.B, dir string, entries int) *Store {
	s := open(b, Options{Dir: dir})
	value := content("", benchValueSize)
	for i := range entries {
		s.Scope("").Put(benchKey(i), value, time.Hour)
	}
	settle(b, s)
	return s
}

// BenchmarkValues shows how cost grows with the number of entries. Put includes
// the synced commit: of each write alone, and of batches of 500.
func BenchmarkValues(b *testing.B) {
	for _, entries := range benchSizes {
		b.Run(strconv.Itoa(entries), func(b *testing.B) {
			s := populated(b, b.TempDir(), entries)
			c, value := s.Scope(""), content("", benchValueSize)
			r := rand.New(rand.NewPCG(1, 0))
			b.Run("Get", func(b *testing.B) {
				for b.Loop() {
					if _, ok := c.Get(b.Context(), benchKey(r.IntN(entries))); !ok {
						b.Fatal("miss")
					}
				}
			})
			for _, batch := range []int{1, 500} {
				b.Run(fmt.Sprint("Put", batch), func(b *testing.B) {
					for b.Loop() {
						for range batch {
							c.Put(benchKey(r.IntN(entries)), value, time.Hour)
						}
						settle(b, s)
					}
				})
			}
			b.Run("Sweep", func(b *testing.B) {
				for b.Loop() {
					s.sweep(b.Context())
				}
			})
		})
	}
}

const (
	loadEntries    = 10_000
	loadOperations = 500
	loadInterval   = 10 * time.Millisecond
)

// BenchmarkSixteenProcesses runs each process at 100 operations a second, for
// five seconds, and reports the latency of Get.
func BenchmarkSixteenProcesses(b *testing.B) {
	for _, putPercent := range []int{10, 50} {
		b.Run(fmt.Sprintf("%d%%Put", putPercent), func(b *testing.B) {
			dir := b.TempDir()
			populated(b, dir, loadEntries)
			var latencies []int
			misses := 0
			for b.Loop() {
				for _, c := range startTogether(b, 16, func(i int) *child {
					return startTest(b, "steadyLoad", dir, fmt.Sprint(i, putPercent))
				}) {
					for field := range strings.FieldsSeq(c.hear()) {
						nanos, missed := strings.CutSuffix(field, "!")
						latency, err := strconv.Atoi(nanos)
						check(b, err)
						latencies = append(latencies, latency)
						if missed {
							misses++
						}
					}
					c.wait()
				}
			}
			slices.Sort(latencies)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(latencies[len(latencies)/2])/1e6, "p50-ms")
			b.ReportMetric(float64(latencies[len(latencies)*99/100])/1e6, "p99-ms")
			b.ReportMetric(float64(misses), "misses")
		})
	}
}

// steadyLoad is a child that says each Get's nanoseconds, with "!" for a miss.
func steadyLoad() error {
	var seed uint64
	var putPercent int
	if _, err := fmt.Sscan(childArg(), &seed, &putPercent); err != nil {
		return err
	}
	s, err := Open(&Options{Dir: childDir()})
	if err != nil {
		return err
	}
	c, value := s.Scope(""), content("", benchValueSize)
	r := rand.New(rand.NewPCG(seed, 0))
	say("ready")
	awaitParent()
	time.Sleep(time.Duration(r.Int64N(int64(loadInterval))))
	var report bytes.Buffer
	ticks := time.Tick(loadInterval)
	for range loadOperations {
		<-ticks
		key := benchKey(r.IntN(loadEntries))
		if r.IntN(100) < putPercent {
			c.Put(key, value, time.Hour)
			continue
		}
		start := time.Now()
		_, ok := c.Get(context.Background(), key)
		fmt.Fprintf(&report, " %d", time.Since(start))
		if !ok {
			report.WriteByte('!')
		}
	}
	if err := s.Close(); err != nil {
		return err
	}
	say(&report)
	return nil
}

func TestMain(m *testing.M) {
	if os.Getenv(childTestVar) != "steadyLoad" {
		m.Run()
	} else if err := steadyLoad(); err != nil {
		log.Fatal(err)
	}
}

func BenchmarkBodyHit(b *testing.B) {
	const size = 20 << 20
	c := open(b, Options{}).Scope("")
	fetch(b, c, "log", size)
	b.SetBytes(size)
	for b.Loop() {
		body, err := c.Body(b.Context(), "log", time.Hour, nil)
		check(b, err)
		_, err = io.Copy(io.Discard, body)
		check(b, errors.Join(err, body.Close()))
	}
}

func BenchmarkOpenAndClose(b *testing.B) {
	opts := &Options{Dir: b.TempDir()}
	b.ReportAllocs()
	for b.Loop() {
		s, err := Open(opts)
		check(b, err)
		check(b, s.Close())
	}
}
