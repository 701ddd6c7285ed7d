package parallel_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/parallel"
)

func TestPipelineKeepsTheOrderAndTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var first, second []int
		// Later pieces are ready sooner.
		line := parallel.NewPipeline(func(n *int) { time.Sleep(time.Duration(10 - *n)) },
			func(n *int) { first = append(first, *n) }, func(n *int) { second = append(second, *n) })
		defer line.Close()
		pieces := map[*int]bool{}
		for n := range 6 {
			line.Go(3, func(piece *int) { *piece, pieces[piece] = n, true })
		}
		line.Do(new(6))
		want := []int{0, 1, 2, 3, 4, 5, 6}
		expect.Equal(t, [][]int{first, second}, [][]int{want, want})
		expect.Equal(t, len(pieces), 3)
	})
}

func TestPipelineRaisesAPanicInTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer func() { expect.Has(t, fmt.Sprint(recover()), "a bad piece", "pipeline_test.go") }()
		line := parallel.NewPipeline(func(*int) {}, func(n *int) {
			if *n == 2 {
				panic("a bad piece")
			} else if *n > 2 {
				t.Error("a step ran after the panic")
			}
		})
		defer line.Close()
		for n := range 10 {
			line.Go(4, func(piece *int) { *piece = n })
		}
		line.Wait()
	})
}
