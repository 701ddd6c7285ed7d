package report

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

func TestSameName(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"tests/test_a.py::TestA::test_b[1]", "tests.test_a.TestA.test_b[1]"}: true,
		{"tests/test_a.py::test_b[1]", "tests/test_a.py::test_b[-1]"}:         false,
		{"tests/test_a.py::test_b", "tests/test_c.py::test_b"}:                false,
		{`A.Opens(path: "a")`, `Opens(path: \"a\")`}:                          true,
		{"A.Opens(port: 80)", "A.Opens(port: 81)"}:                            false,
		{"A.Opens(port: 80)", "A.Opens"}:                                      true,
		{"opens a port (IPv4)", "opens a port (IPv6)"}:                        false,
		{"[webkit] › a.spec.ts:3:5 › opens", "a.spec.ts › opens"}:             true,
		{"[webkit] › a.spec.ts › opens", "[chromium] › a.spec.ts › opens"}:    false,
		{"", ""}: false,
	} {
		if SameName(pair[0], pair[1]) != want || SameName(pair[1], pair[0]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func TestIndexFindsWhatSameNameMatches(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "ab", ".", "::", " ", "(1)", "(2)", "[x]", "py"})
	name := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	property.Check(t, func(t *rapid.T) {
		all, wanted := rapid.SliceOfN(name, 0, 30).Draw(t, "all"), name.Draw(t, "wanted")
		var want []int
		for i, other := range all {
			if SameName(wanted, other) {
				want = append(want, i)
				expect.Equal(t, TestKey(other), TestKey(wanted))
			}
		}
		expect.Equal(t, IndexNames(all, func(s string) string { return s }).Find(wanted), want)
	})
}
