// Package report joins test reports to the rest of hlx: it makes them fit to
// show, and turns them into findings.
package report

import (
	"context"
	"fmt"
	"io"
	"regexp"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/trx"
)

const (
	// MaxBytes is the limit of trx, known here so that a file of known size is
	// refused before it is read.
	MaxBytes = 500 << 20

	maxNameBytes    = 1000
	maxMessageBytes = 2000
	maxStackBytes   = 4000
)

// ErrTooLarge refuses a report over MaxBytes.
var ErrTooLarge = fault.New(trx.ErrTooLarge, fmt.Sprintf("the report is over the limit of %d MB: split the test run, or leave passed tests' output out of it", MaxBytes>>20))

// Parse is trx.Parse for a stream whose size may be known.
func Parse(ctx context.Context, r io.Reader, size int64, opts *trx.Options) (*trx.Report, error) {
	if size > MaxBytes {
		return nil, ErrTooLarge
	}
	parsed, err := trx.Parse(ctx, r, opts)
	if err == nil && WantsWholeText(ctx) {
		offerReport(ctx, parsed)
	}
	return parsed, err
}

// Clean masks and shortens a report's text in place.
func Clean(r *trx.Report) {
	for i := range r.RunErrors {
		clean(&r.RunErrors[i], maxMessageBytes)
	}
	for i := range r.Results {
		result := &r.Results[i]
		clean(&result.TestName, maxNameBytes)
		clean(&result.ComputerName, maxNameBytes)
		clean(&result.ErrorMessage, maxMessageBytes)
		clean(&result.StackTrace, maxStackBytes)
	}
}

func clean(text *string, maxBytes int) {
	*text = logtext.Cut(logtext.Clean(uncolored(*text)), maxBytes)
}

// XML forbids the escape character, so a colour code arrives with it replaced.
var colorRemains = regexp.MustCompile(`\x{FFFD}\[[0-9;]*m`)

func uncolored(text string) string { return colorRemains.ReplaceAllString(text, "") }

// Unlisted says how many failed tests a report counts but does not list, or is "".
func Unlisted(r *trx.Report) string {
	// Failed tests are listed first.
	if r.Failed <= len(r.Results) {
		return ""
	}
	return fmt.Sprintf("only the first %d of %d failed tests were weighed", len(r.Results), r.Failed)
}
