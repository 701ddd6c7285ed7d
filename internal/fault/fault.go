// Package fault holds the kinds of error that all of hlx shares, so that one
// errors.Is test works whichever service an answer came from.
package fault

import (
	"context"
	"errors"
	"fmt"

	"github.com/hlx-ci/hlx/internal/param"
)

// The kinds. Public packages export them under the same names.
var (
	ErrNotFound       = errors.New("not found")
	ErrUnauthorized   = errors.New("sign-in needed")
	ErrRateLimited    = errors.New("rate limited")
	ErrInvalidInput   = errors.New("invalid input")
	ErrSearchDisabled = errors.New("reading logs and files is turned off (HLX_DISABLE_FILE_SEARCH); download the file instead")
)

// ErrUnrecognized is invalid input that is not meant for the service at all, so that another may take it.
var ErrUnrecognized = Invalid("not a reference to this service")

// New returns an error of the given kind whose text is the message alone.
func New(kind error, message string) error {
	return &kindError{kind, message}
}

// Invalid reports a mistake in what the caller passed.
func Invalid(message string) error {
	return New(ErrInvalidInput, message)
}

// IgnoreNotFound is for a read that can do without what it asked for.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Limit resolves an optional bound: zero selects the default, and a value
// above the ceiling is lowered to it.
func Limit(ctx context.Context, name string, value, standard, ceiling int) (int, error) {
	switch {
	case value < 0:
		return 0, Invalid(fmt.Sprintf("%s is %d: give a number from 1 to %d, or leave it out for %d",
			param.InError(ctx, name), value, ceiling, standard))
	case value == 0:
		return standard, nil
	}
	return min(value, ceiling), nil
}

// IsExpected reports whether err is one that hlx worded for its user, and not a
// surprise whose text nobody has vetted.
func IsExpected(err error) bool {
	_, worded := errors.AsType[interface {
		error
		Expected()
	}](err)
	return worded || errors.Is(err, ErrSearchDisabled) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

type kindError struct {
	kind    error
	message string
}

func (e *kindError) Error() string { return e.message }
func (e *kindError) Expected()     {}
func (e *kindError) Unwrap() error { return e.kind }
