package trx

import (
	"context"
	"fmt"
	"io"
	"math"
)

// Coverage is the line coverage of one file.
type Coverage struct {
	Format       Format `json:"format"`
	LinesCovered int    `json:"linesCovered"`
	// LinesValid counts the lines that could have been covered.
	LinesValid int `json:"linesValid"`
	// Percent is from 0 to 100, rounded to two decimals. It is 0 without lines.
	Percent float64 `json:"percent"`
}

// ParseCoverage reads a Cobertura or lcov file to its end. Its errors are those
// of [Parse].
func ParseCoverage(ctx context.Context, r io.Reader) (*Coverage, error) {
	src := newSource(ctx, r)
	coverage, err := readCoverage(src)
	if err := src.explain(err); err != nil {
		return nil, err
	}
	return coverage, nil
}

func readCoverage(r io.Reader) (*Coverage, error) {
	text, format, err := open(r)
	if err != nil {
		return nil, err
	}
	c := &Coverage{Format: format}
	switch format {
	case Cobertura:
		err = readXML(text, c, readCobertura)
	case LCOV:
		err = readLCOV(text, c)
	default:
		err = fmt.Errorf("%w: the file holds %s test results, not coverage; read it as a test report", ErrFormat, format)
	}
	if err != nil {
		return nil, err
	}
	if c.LinesValid > 0 {
		c.Percent = math.Round(10000*float64(c.LinesCovered)/float64(c.LinesValid)) / 100
	}
	return c, nil
}
