package verdict

import (
	"slices"

	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
)

// DecoysLast moves to the end the failures whose line a green log of the same step has too. It reads no log.
func (e *Evidence) DecoysLast(failures []*Distinct) []*Distinct {
	isDecoy := func(d *Distinct) bool { return slices.ContainsFunc(d.Occurrences, e.isInGreenLog) }
	decoys := lists.Keep(failures, isDecoy)
	return append(slices.DeleteFunc(failures, isDecoy), decoys...)
}

func (e *Evidence) isInGreenLog(o *Occurrence) bool {
	// A test that passes may log the error with which it fails elsewhere.
	if o.Run != e.Run || o.Failure.Test != "" || len(o.Failure.Evidence) == 0 {
		return false
	}
	green, ok := e.greenOf(o)
	return ok && slices.ContainsFunc(e.logsOf(green), func(d *digest.Digest) bool { return d != nil && d.HasError(o.Failure.Evidence[0]) })
}
