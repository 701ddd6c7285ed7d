package classify_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/needs"
)

// floors are percentages a little under those measured.
var floors = map[string]float64{
	"logchunks at 4096":   98,
	"logchunks at 8192":   98.5,
	"gha+logdx at 4096":   97,
	"gha-pytorch at 4096": 96,
	"category":            94,
	"a failure is found":  98,
}

type tally struct{ right, total int }

func (t *tally) add(right bool) {
	if t.total++; right {
		t.right++
	}
}

func (t tally) isUnder(percent float64) bool { return 100*float64(t.right) < percent*float64(t.total) }

func (t tally) String() string {
	if t.total == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%% of %d", 100*float64(t.right)/float64(t.total), t.total)
}

type score struct {
	tally
	sizes []int
}

type evaluation struct {
	scores    map[string]*score
	confusion map[[2]classify.Category]int // by label and answer
	misses    []string
}

func (e *evaluation) record(measure string, right bool) *score {
	s := e.scores[measure]
	if s == nil {
		s = &score{}
		e.scores[measure] = s
	}
	s.add(right)
	return s
}

func (e *evaluation) miss(l labelledLog, what string, got *classify.Result) {
	e.misses = append(e.misses, fmt.Sprintf("%s\t%s\t%s: %.70s", l.File, what, got.Category, got.Title))
}

func (e *evaluation) add(t *testing.T, l labelledLog, text []byte) {
	sets := []string{l.Set}
	if l.Set == "gha" || l.Set == "logdx" {
		sets = append(sets, "gha+logdx")
	}
	var result *classify.Result
	for _, budget := range []int{4096, 8192} {
		var err error
		if result, err = classify.Log(t.Context(), bytes.NewReader(text), &classify.Options{Budget: budget}); err != nil {
			t.Fatalf("%s: %v", l.File, err)
		}
		output := shown(result)
		if len(output) > budget {
			t.Errorf("%s: %d bytes exceed the budget of %d", l.File, len(output), budget)
		}
		hit := l.isHit(output)
		for _, set := range sets {
			s := e.record(fmt.Sprint(set, " at ", budget), hit)
			s.sizes = append(s.sizes, len(output))
		}
		if !hit {
			e.miss(l, fmt.Sprint("no hit at ", budget), result)
		}
	}
	e.record("a failure is found", len(result.Findings) > 0)
	if l.Category != "" {
		e.record("category", result.Category == l.Category)
		e.confusion[[2]classify.Category{l.Category, result.Category}]++
		if result.Category != l.Category {
			e.miss(l, "labelled "+string(l.Category), result)
		}
	}
}

func (e *evaluation) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\nMeasure\tRight\tMedian bytes")
	for _, measure := range slices.Sorted(maps.Keys(e.scores)) {
		s, median := e.scores[measure], "-"
		if len(s.sizes) > 0 {
			median = fmt.Sprint(slices.Sorted(slices.Values(s.sizes))[len(s.sizes)/2])
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", measure, s.tally, median)
	}

	categories := []classify.Category{classify.BuildFailure, classify.TestFailure, classify.AssertionFailure,
		classify.Crash, classify.Timeout, classify.InfrastructureError, classify.Unknown}
	fmt.Fprint(w, "\nLabel \\ answer")
	for _, answer := range categories {
		fmt.Fprintf(w, "\t%s", answer)
	}
	for _, label := range categories {
		fmt.Fprintf(w, "\n%s", label)
		for _, answer := range categories {
			fmt.Fprintf(w, "\t%d", e.confusion[[2]classify.Category{label, answer}])
		}
	}
	fmt.Fprintf(w, "\n\nMisses\n%s\n", strings.Join(e.misses, "\n"))
}

func TestCorpus(t *testing.T) {
	if testing.Short() {
		t.Skip("reads hundreds of logs")
	}
	dir := needs.Corpus(t, "logs")
	e := evaluation{scores: map[string]*score{}, confusion: map[[2]classify.Category]int{}}
	for _, l := range readLabels(t, dir) {
		e.add(t, l, l.read(t, dir))
	}
	e.print(t.Output())
	for measure, floor := range floors {
		if s := e.scores[measure]; s == nil || s.isUnder(floor) {
			t.Errorf("%q is under its floor of %.1f%%", measure, floor)
		}
	}
}
