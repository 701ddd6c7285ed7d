package trx_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

const (
	coberturaClasses = `<packages><package><classes><class filename="a.cs">
<methods><method><lines><line number="1" hits="2"/></lines></method></methods>
<lines><line number="1" hits="2"/><line number="2" hits="0"/><line number="3" hits="9999999999999999999999"/></lines>
</class></classes></package></packages>`
	lcovRecord = "TN:unit\nSF:a.c\nFN:1,main\nDA:1,3,c2hh\nDA:2,0\nDA:3,0\nLF:3\nLH:1\nend_of_record\n"
)

func TestCoverage(t *testing.T) {
	for _, tc := range []struct {
		name, text string
		want       trx.Coverage
	}{
		{"Cobertura totals", `<coverage lines-covered="1" lines-valid="8">` + coberturaClasses + "</coverage>", trx.Coverage{Format: trx.Cobertura, LinesCovered: 1, LinesValid: 8, Percent: 12.5}},
		{"Cobertura lines", "<coverage>" + coberturaClasses + "</coverage>", trx.Coverage{Format: trx.Cobertura, LinesCovered: 2, LinesValid: 3, Percent: 66.67}},
		{"Cobertura without lines", `<coverage line-rate="1"/>`, trx.Coverage{Format: trx.Cobertura}},
		{"lcov with CRLF", strings.ReplaceAll(lcovRecord, "\n", "\r\n"), trx.Coverage{Format: trx.LCOV, LinesCovered: 1, LinesValid: 3, Percent: 33.33}},
		{"lcov records of one file merge", lcovRecord + "SF:a.c\nDA:1,0\nDA:2,1e+06\nDA:4,0\nend_of_record", trx.Coverage{Format: trx.LCOV, LinesCovered: 2, LinesValid: 4, Percent: 50}},
		{"lcov summary alone", lcovRecord + "SF:b.c\nLF:7\nLH:7\nend_of_record\n", trx.Coverage{Format: trx.LCOV, LinesCovered: 8, LinesValid: 10, Percent: 80}},
		{"lcov with a long line", "SF:a.c\nFN:1," + strings.Repeat("f", 200_000) + "\nDA:1,1\nend_of_record\n", trx.Coverage{Format: trx.LCOV, LinesCovered: 1, LinesValid: 1, Percent: 100}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := trx.ParseCoverage(t.Context(), strings.NewReader(tc.text))
			if err != nil {
				t.Fatal(err)
			}
			equal(t, *got, tc.want)
			equal(t, got.Format.IsCoverage(), true)
		})
	}
}

func TestStrayLinesAfterTheLastLCOVRecord(t *testing.T) {
	for _, stray := range []string{"Done\n", "Done", "lines: 33.3% (1 of 3)\n", "TN:\n", "LH:1\n", "\x00\x00", "wrote lcov.info\r\nin 3 s\r\n"} {
		got, err := trx.ParseCoverage(t.Context(), strings.NewReader(lcovRecord+stray))
		if err != nil {
			t.Fatalf("after %q: %v", stray, err)
		}
		equal(t, *got, trx.Coverage{Format: trx.LCOV, LinesCovered: 1, LinesValid: 3, Percent: 33.33})
	}
}

func TestCoverageRefusals(t *testing.T) {
	for text, kind := range map[string]error{
		"":          trx.ErrFormat,
		junitReport: trx.ErrFormat,
		`<coverage lines-covered="1" lines-valid="8">` + coberturaClasses: trx.ErrMalformed,
		`<coverage><packages><line hits="many"/></packages></coverage>`:   trx.ErrMalformed,
		lcovRecord + "SF:b.c\nDA:1,1\n":                                   trx.ErrMalformed,
		lcovRecord + "SF:b.c\nDA:1,1\nend_of_re":                          trx.ErrMalformed,
		"SF:b.c\nDA:1,1\n" + lcovRecord:                                   trx.ErrMalformed,
		lcovRecord + "SF":                                                 trx.ErrMalformed,
		lcovRecord + "Done\n" + lcovRecord:                                trx.ErrMalformed,
		"SF:b.c\nDA:one,1\nend_of_record\n":                               trx.ErrMalformed,
		lcovRecord + "DA:1,1\nend_of_record\n":                            trx.ErrMalformed,
	} {
		if got, err := trx.ParseCoverage(t.Context(), strings.NewReader(text)); got != nil || !errors.Is(err, kind) {
			t.Errorf("ParseCoverage(%q) = %v, %v; want %v", text, got, err, kind)
		}
	}
}
