package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/fault"
)

const defaultTimeout = 10 * time.Minute

// A deadline is how a command keeps to --timeout.
type deadline int

const (
	failsLate   deadline = iota // it gives an error
	givesGaps                   // it hands the time to the SDK, which returns what it has by then
	onlyIfAsked                 // it gives an error too, but has no default, since a download may take hours
)

func (d deadline) flag() cli.Flag {
	usage, standard := "give up after so much `TIME`, such as 90s", "10m"
	if d == givesGaps {
		usage = "answer with what there is after so much `TIME`, such as 90s"
	} else if d == onlyIfAsked {
		standard = "none"
	}
	return &cli.DurationFlag{Name: "timeout", Usage: usage, DefaultText: standard}
}

func (c call) timeout() time.Duration { return cmp.Or(c.Duration("timeout"), defaultTimeout) }

// inTime runs a query under its deadline.
func inTime[T any](c call, d deadline, run func(call) (T, error)) (result T, err error) {
	switch isSet := c.IsSet("timeout"); {
	case isSet && c.Duration("timeout") <= 0:
		return result, fault.Invalid("--timeout must be positive: give a time such as 90s or 5m")
	case d == givesGaps || d == onlyIfAsked && !isSet:
		return run(c)
	}
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(c.ctx, c.timeout())
	defer cancel()
	if result, err = run(c); err != nil && errors.Is(c.ctx.Err(), context.DeadlineExceeded) {
		err = fault.New(context.DeadlineExceeded, fmt.Sprintf("there was no answer within %s: try again, or raise --timeout", c.timeout()))
	}
	return result, err
}
