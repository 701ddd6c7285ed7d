package classify_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/needs"
)

var listMisses = flag.Bool("misses", false, "list the tuning logs whose cause or category was missed")

type labelledLog struct {
	File, Set, Project string
	Evidence           []string
	Chunk              string
	Category           classify.Category
}

// part keeps a third of the projects out of sight of whoever tunes the rules.
func (l labelledLog) part() string {
	if sha256.Sum256([]byte(l.Project))[0]%3 == 0 {
		return "held-out"
	}
	return "tuning"
}

// isHit is the corpus's metric: any one piece of evidence, or enough of the chunk's lines.
func (l labelledLog) isHit(output string) bool {
	if l.Chunk == "" {
		return slices.ContainsFunc(l.Evidence, func(e string) bool { return strings.Contains(output, e) })
	}
	wanted, found := map[string]bool{}, 0
	for line := range strings.Lines(l.Chunk) {
		if line = strings.TrimSpace(line); line != "" && !wanted[line] {
			wanted[line] = true
			if strings.Contains(output, line) {
				found++
			}
		}
	}
	return found >= min(10, (len(wanted)+1)/2)
}

func readLabels(t testing.TB, dir string) []labelledLog {
	data, err := os.ReadFile(filepath.Join(dir, "labels.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var logs []labelledLog
	for line := range bytes.Lines(data) {
		var l labelledLog
		if err := json.Unmarshal(line, &l); err != nil {
			t.Fatal(err)
		}
		logs = append(logs, l)
	}
	return logs
}

func (l labelledLog) read(t testing.TB, dir string) []byte {
	packed, err := os.ReadFile(filepath.Join(dir, l.File))
	if err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

type tally struct {
	right, total int
	sizes        []int
}

func (t *tally) percent() float64 { return 100 * float64(t.right) / float64(t.total) }

type scores map[string]*tally

func (s scores) record(measure string, l labelledLog, right bool, size int) {
	for _, key := range []string{measure + " " + l.part(), measure + " all"} {
		if s[key] == nil {
			s[key] = &tally{}
		}
		s[key].total++
		s[key].sizes = append(s[key].sizes, size)
		if right {
			s[key].right++
		}
	}
}

// floors are percentages a little under those measured.
var floors = map[string]float64{
	"logchunks 4096 all": 96, "logchunks 4096 held-out": 95, "logchunks 8192 all": 97,
	"gha 4096 all": 94, "logdx 4096 all": 94, "gha-pytorch 4096 all": 96,
	"category all": 90, "failure seen all": 96,
}

func TestCorpus(t *testing.T) {
	dir := needs.Corpus(t, "logs")
	s, confusion := scores{}, map[string]int{}
	for _, l := range readLabels(t, dir) {
		text := l.read(t, dir)
		listed := *listMisses && l.part() == "tuning"
		var result *classify.Result
		for _, budget := range []int{4096, 8192} {
			var err error
			if result, err = classify.Log(t.Context(), bytes.NewReader(text), &classify.Options{Budget: budget}); err != nil {
				t.Fatalf("%s: %v", l.File, err)
			}
			var output strings.Builder
			for _, line := range result.Lines {
				output.WriteString(line.Line + "\n")
			}
			if output.Len() > budget {
				t.Errorf("%s: %d bytes exceed the budget of %d", l.File, output.Len(), budget)
			}
			hit := l.isHit(output.String())
			s.record(fmt.Sprint(l.Set, " ", budget), l, hit, output.Len())
			if listed && !hit {
				t.Logf("missed at %d: %s: %s", budget, l.File, result.Title)
			}
		}
		s.record("failure seen", l, len(result.Findings) > 0, 0)
		if l.Category != "" {
			s.record("category", l, result.Category == l.Category, 0)
			confusion[fmt.Sprintf("%s read as %s", l.Category, result.Category)]++
			if listed && result.Category != l.Category {
				t.Logf("%s read as %s: %s: %s", l.Category, result.Category, l.File, result.Title)
			}
		}
	}

	for _, key := range slices.Sorted(maps.Keys(s)) {
		score := s[key]
		row := fmt.Sprintf("%-26s %5.1f%% of %3d", key, score.percent(), score.total)
		if median := slices.Sorted(slices.Values(score.sizes))[score.total/2]; median > 0 {
			row += fmt.Sprintf(", median %d bytes", median)
		}
		t.Log(row)
	}
	for _, pair := range slices.Sorted(maps.Keys(confusion)) {
		t.Logf("%3d %s", confusion[pair], pair)
	}
	for key, floor := range floors {
		if s[key] == nil || s[key].percent() < floor {
			t.Errorf("%s is under its floor of %.0f%%", key, floor)
		}
	}
}
