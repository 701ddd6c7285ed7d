package trx

import (
	"errors"
	"fmt"
)

// The reasons to refuse a file, for use with [errors.Is].
var (
	// ErrFormat means that the file is empty, binary or of another format.
	ErrFormat = errors.New("unsupported file")
	// ErrMalformed means that the file is truncated or not well-formed.
	ErrMalformed = errors.New("malformed file")
	// ErrTooLarge means that the file is over 500 MB or 200 levels deep.
	ErrTooLarge = errors.New("file too large")
)

const (
	maxFileBytes = 500 << 20
	maxDepth     = 200
)

var (
	errTooLong  = fmt.Errorf("%w: it is over %d MB; have the runner write one report per project or shard", ErrTooLarge, maxFileBytes>>20)
	errTooDeep  = fmt.Errorf("%w: it nests more than %d levels deep; check the tool that wrote it", ErrTooLarge, maxDepth)
	errCutShort = fmt.Errorf("%w: it is truncated; download it again, or look in the log for a runner that died while writing it", ErrMalformed)
	errTrailing = fmt.Errorf("%w: more content follows the end of the report; give each run a file of its own", ErrMalformed)
)

func foreign(what string) error {
	return fmt.Errorf("%w: %s; expected a TRX, xUnit, JUnit, NUnit, TestNG, go test, Jest, Playwright or CTRF report, or Cobertura or lcov coverage", ErrFormat, what)
}

// malformed bounds the detail, because parsers quote the input in it.
func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s; check the tool that wrote it", ErrMalformed, clip(fmt.Sprintf(format, args...), 300))
}
