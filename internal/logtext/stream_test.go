package logtext

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

var lineEnd = regexp.MustCompile(`\r*\n|\r`)

func naiveLines(text string) []string {
	lines := lineEnd.Split(text, -1)
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func naiveSearch(text string, q Query) *Found {
	lines := naiveLines(text)
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(q.Pattern))
	found := &Found{TotalLines: len(lines)}
	for i, line := range lines {
		if !pattern.Match(stripEscapes([]byte(line))) {
			continue
		}
		if found.TotalMatches++; found.TotalMatches > q.MaxMatches {
			continue
		}
		m := Match{LineNumber: i + 1, Line: cleanLine(line)}
		for j := max(i-q.ContextLines, 0); q.ContextLines > 0 && j <= min(i+q.ContextLines, len(lines)-1); j++ {
			m.Context = append(m.Context, cleanLine(lines[j]))
		}
		found.Matches = append(found.Matches, m)
	}
	return found
}

func cleanLine(line string) string { return Clean(string(stripEscapes([]byte(line)))) }

func checkAgainstNaive(t failer, text string, r io.Reader, q Query) {
	t.Helper()
	got, err := Search(context.Background(), r, q)
	if errors.Is(err, ErrBinary) {
		return
	}
	if err != nil {
		t.Fatalf("Search: %v", err)
	}
	if diff := cmp.Diff(naiveSearch(text, q), got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("Search(%.200q, %+v) (-naive +got):\n%s", text, q, diff)
	}

	lines := naiveLines(text)
	want := &Ending{TotalLines: len(lines)}
	for _, line := range lines[max(len(lines)-q.MaxMatches, 0):] {
		want.Lines = append(want.Lines, cleanLine(line))
	}
	ending, err := Tail(context.Background(), strings.NewReader(text), q.MaxMatches, 0)
	if diff := cmp.Diff(want, ending, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Fatalf("Tail(%.200q): %v (-naive +got):\n%s", text, err, diff)
	}
}

func TestSearchAndTailAgreeWithNaiveVersions(t *testing.T) {
	text := textOf("a", "B", "ab", "É", "é", " ", "\n", "\r", "\r\n", "\x1b[0m", "\xff")
	patterns := []string{"ab", "Ba", "é", "A É", " ", "0m", "aBa", "m"}
	for seed := range 800 {
		s := text.Example(seed)
		q := Query{Pattern: patterns[seed%len(patterns)], ContextLines: seed % 3, MaxMatches: 1 + seed%4}
		checkAgainstNaive(t, s, iotest.OneByteReader(strings.NewReader(s)), q)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("one\r\r\nTwo \x1b[1mtwo\rthree\r\r", "tWo", uint8(1))
	f.Add("e\x1b[1m\x1b[31mrr\x1b[0mor\n\x1b]0;error\a\n", "error", uint8(1))
	f.Add("Ärger\närger\xff", "är", uint8(0))
	f.Fuzz(func(t *testing.T, text, pattern string, contextLines uint8) {
		hasBOM := strings.HasPrefix(text, "\ufeff") || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
		// Only Unicode folding equates the Kelvin sign and long s with ASCII letters.
		if hasBOM || len(text) > MaxLineBytes/3 || strings.ContainsAny(text, "\u212a\u017f") ||
			pattern == "" || len(pattern) > maxPatternBytes || strings.ContainsAny(pattern, "\r\n\ufffd") {
			t.Skip()
		}
		checkAgainstNaive(t, text, strings.NewReader(text), Query{pattern, int(contextLines % 4), 3})
	})
}

func TestContextCrossesBlocks(t *testing.T) {
	const width = 1024
	var log strings.Builder
	for i := range 2*blockBytes/width + 5 {
		word := "hay"
		if n := i % (blockBytes / width); n < 2 || n > blockBytes/width-3 {
			word = "Needle"
		}
		fmt.Fprintf(&log, "%-*s\r\n", width-1, fmt.Sprint(word, i))
	}
	checkAgainstNaive(t, log.String(), strings.NewReader(log.String()), Query{"needle", 3, 300})
}

func TestEncodingsGiveTheSameLines(t *testing.T) {
	const text = "première\r\nÉCHEC 日本\r\n"
	for name, e := range map[string]interface{ String(string) (string, error) }{
		"UTF-8 BOM": unicode.UTF8BOM.NewEncoder(),
		"UTF-16LE":  unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder(),
		"UTF-16BE":  unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder(),
	} {
		t.Run(name, func(t *testing.T) {
			encoded, err := e.String(text)
			if err != nil {
				t.Fatal(err)
			}
			checkAgainstNaive(t, text, strings.NewReader(encoded), Query{"échec", 1, 5})
			checkAgainstNaive(t, text, iotest.OneByteReader(strings.NewReader(encoded)), Query{"échec", 1, 5})
			if _, err := Tail(t.Context(), strings.NewReader(encoded), 1, 0); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestMatchInsideAnOverlongLine(t *testing.T) {
	slide := blockBytes - 2*lineMargin
	for _, offset := range []int{0, 3000, slide + lineMargin - 3, blockBytes - 3, blockBytes + slide - 3, 50 << 20} {
		log := "first\n" + strings.Repeat("x", offset) + fakeGitHubToken + " NEEDLE " + strings.Repeat("y", blockBytes) + "\nlast"
		found, err := Search(t.Context(), strings.NewReader(log), Query{Pattern: "needle", ContextLines: 1})
		if err != nil || found.TotalLines != 3 || found.TotalMatches != 1 {
			t.Fatalf("offset %d: %.200v, %v", offset, found, err)
		}
		m := found.Matches[0]
		if !strings.Contains(m.Line, "*** NEEDLE y") || len(m.Line) > MaxLineBytes || !cmp.Equal(m.Context, []string{"first", m.Line, "last"}) {
			t.Errorf("offset %d: %+v", offset, m)
		}
	}
}

func TestTailBounds(t *testing.T) {
	long := strings.Repeat("x", MaxLineBytes-12) + " "
	for name, c := range map[string]struct {
		log                string
		maxLines, maxBytes int
		want               Ending
	}{
		"empty":         {"", 5, 100, Ending{[]string{}, 0}},
		"by lines":      {"a\nb\nc\n", 2, 100, Ending{[]string{"b", "c"}, 3}},
		"by bytes":      {"a\nbbb\nc\nd", 0, 7, Ending{[]string{"c", "d"}, 4}},
		"one long line": {"a\nabcdefghij", 0, 8, Ending{[]string{"abcd…"}, 2}},
		"stray NUL":     {"a\x00b\n", 0, 0, Ending{[]string{"a␀b"}, 1}},
		"masked first":  {long + fakeGitHubToken, 1, 0, Ending{[]string{long + "***"}, 1}},
		"many blocks":   {strings.Repeat("0123456\n", blockBytes/2) + "z", 0, 10, Ending{[]string{"0123456", "z"}, blockBytes/2 + 1}},
		"overlong line": {strings.Repeat("x", 3*blockBytes), 0, 7, Ending{[]string{"xxx…"}, 1}},
	} {
		got, err := Tail(t.Context(), strings.NewReader(c.log), c.maxLines, c.maxBytes)
		if diff := cmp.Diff(&c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestStreamErrors(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for i := range 500 {
		fmt.Fprintln(w, "line", i*i)
	}
	w.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	for name, c := range map[string]struct {
		ctx  context.Context
		r    io.Reader
		want error
	}{
		"gzip":               {t.Context(), &packed, ErrBinary},
		"UTF-16 with no BOM": {t.Context(), strings.NewReader("e\x00r\x00r\x00o\x00r\x00"), ErrBinary},
		"cancelled":          {cancelled, strings.NewReader("a"), context.Canceled},
		"fails only once":    {t.Context(), iotest.TimeoutReader(iotest.OneByteReader(strings.NewReader("a log"))), iotest.ErrTimeout},
		"cut short":          {t.Context(), io.MultiReader(strings.NewReader("a\r"), iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF},
		"cut in a long line": {t.Context(), io.MultiReader(strings.NewReader(strings.Repeat("a", 2*blockBytes)), iotest.ErrReader(io.ErrClosedPipe)), io.ErrClosedPipe},
	} {
		if _, err := Tail(c.ctx, c.r, 1, 0); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	for size, want := range map[int]error{100: nil, 101: ErrTooLarge} {
		var got error
		for _, got = range blocks(decode(t.Context(), strings.NewReader(strings.Repeat("a", size)), 100), nil) {
		}
		if !errors.Is(got, want) {
			t.Errorf("%d bytes: got %v, want %v", size, got, want)
		}
	}
}

func TestSearchRefusesUselessPatterns(t *testing.T) {
	for _, pattern := range []string{"", "a\nb", strings.Repeat("a", maxPatternBytes+1)} {
		if _, err := Search(t.Context(), strings.NewReader("a\nb"), Query{Pattern: pattern}); err == nil {
			t.Errorf("pattern %.20q was accepted", pattern)
		}
	}
}
