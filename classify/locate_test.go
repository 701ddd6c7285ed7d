package classify_test

import (
	"io"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
)

func TestLocate(t *testing.T) {
	const tests = "a\nb\nc\n--- FAIL: TestA (0s)\n    a_test.go:1: got 1\n--- FAIL: TestB (0s)\n    b_test.go:1: got 1\nFAIL\nd\ne\n"
	const unsaid = "one\nthe limit is 5\nmake: *** [Makefile:3: all] Error 1\n"
	failure := func(log string, at int) classify.Finding {
		return expect.Must(classify.Log(t.Context(), strings.NewReader(log), nil)).Failures[at]
	}
	for name, c := range map[string]struct {
		log  string
		f    classify.Finding
		want [3][]int
	}{
		"by signature":             {tests, failure(tests, 1), [3][]int{{4, 5}, {6, 7}, {8, 9}}},
		"by a report's name":       {tests, classify.Test("pkg.TestA", "other words", ""), [3][]int{{2, 3}, {4, 5}, {6, 7}}},
		"a test that is not in it": {tests, classify.Test("pkg.TestC", "got 1", ""), [3][]int{}},
		"by its words":             {tests, classify.Finding{Evidence: []string{"got 1"}}, [3][]int{{5, 6}, {7}, {8, 9}}},
		"a guess":                  {unsaid, failure(unsaid, 0), [3][]int{nil, {1, 2, 3}, nil}},
		"an exit code":             {"a\nb\n", classify.ExitCode(classify.Exit{Code: 139}), [3][]int{{1}, {2}, nil}},
	} {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(c.log)), nil }
		before, own, after, err := classify.Locate(t.Context(), open, c.f, 2)
		numbers := func(lines []classify.Line) []int {
			return lists.Map(lines, func(l classify.Line) int { return l.LineNumber })
		}
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, err, nil)
			expect.Equal(t, [3][]int{numbers(before), numbers(own), numbers(after)}, c.want)
		})
	}
}
