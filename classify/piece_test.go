package classify

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/property"
)

// inBlocks yields the lines in runs of the given sizes, and spoils each block after its turn.
func inBlocks(log string, sizes []int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for i, lines := 0, slices.Collect(strings.Lines(log)); len(lines) > 0; i++ {
			n := min(sizes[i%len(sizes)], len(lines))
			block := []byte(strings.Join(lines[:n], ""))
			if !yield(block, nil) {
				return
			}
			clear(block)
			lines = lines[n:]
		}
	}
}

func alone(int) int { return 0 }

func TestPiecesAndWorkersChangeNothing(t *testing.T) {
	known := NewKnownRules([]*KnownRule{
		expect.Must(ParseKnownRule("words", "```json\n"+`{"ErrorMessage": ["FAIL", "error"]}`+"\n```")),
		expect.Must(ParseKnownRule("pattern", "```json\n"+`{"ErrorPattern": "exit code \\d+"}`+"\n```")),
	})
	opts := &Options{Known: known, Digest: true, Exit: &Exit{Code: 1}}
	parts := rapid.OneOf(exampleLogs(), exampleLogs(), rapid.SampledFrom([]string{
		strings.Repeat("plain text\n", historyLines),
		"not\u00a0ok 1 opens\n",
		`{"Action":"output","Package":"example.org/dial","Test":"TestDial","Output":"--- FAIL: TestDial (0.00s)\n"}` + "\n",
	}))
	property.Check(t, func(t *rapid.T) {
		log := strings.Join(rapid.SliceOfN(parts, 1, 8).Draw(t, "parts"), "")
		sizes := rapid.SliceOfN(rapid.IntRange(1, 100), 1, 5).Draw(t, "lines in a piece")
		workers := rapid.SliceOfN(rapid.IntRange(0, 16), 1, 3).Draw(t, "workers")
		changing := func(read int) int { return workers[read*len(workers)/len(log)] }
		want := expect.Must(explainBlocks(inBlocks(log, []int{len(log)}), alone, opts))
		expect.Equal(t, expect.Must(explainBlocks(inBlocks(log, sizes), changing, opts)), want)
	})
}

// largeLog is past the size at which pieces go to workers, and has a failure on each side of it.
func largeLog() string {
	output := strings.Repeat(strings.Repeat("output ", 100)+"\n", (smallLogBytes+2<<20)/700)
	return "--- FAIL: TestFirst (0.00s)\n" + output + "--- FAIL: TestLast (0.00s)\n"
}

// slowReader waits before each read.
type slowReader struct{ r io.Reader }

func (s slowReader) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	return s.r.Read(p[:min(len(p), 9973)])
}

// A synctest bubble fails if a goroutine outlives it.
func TestLargeReadLeavesNoGoroutine(t *testing.T) {
	log, broken := largeLog(), errors.New("the connection broke")
	t.Run("slow", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			got := expect.Must(Log(t.Context(), slowReader{strings.NewReader(log)}, nil))
			expect.Equal(t, len(got.Failures), 2)
			expect.Equal(t, got, expect.Must(explainBlocks(logtext.Blocks(t.Context(), strings.NewReader(log)), alone, nil)))
		})
	})
	t.Run("failed", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			_, err := Log(t.Context(), io.MultiReader(strings.NewReader(log), iotest.ErrReader(broken)), nil)
			expect.Error(t, err, broken)
		})
	})
	t.Run("cancelled", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
			defer cancel()
			_, err := Log(ctx, io.MultiReader(strings.NewReader(log), slowReader{strings.NewReader(log)}), nil)
			expect.Error(t, err, context.DeadlineExceeded)
		})
	})
}
