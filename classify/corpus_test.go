package classify_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
)

type labelledLog struct {
	File, Set, Green string
	Evidence         []string
	Chunk            string
	Category         classify.Category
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
