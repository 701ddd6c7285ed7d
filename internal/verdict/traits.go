package verdict

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/patch"
)

// What a triage asks of a failure, apart from any one change.

// Outage reports whether a machine, network or service caused it. It needs the digest of the step's log.
func (o *Occurrence) Outage() (ci.Outage, bool) {
	kind := o.fault()
	if kind < lastingFault || o.lineAfterFault() != nil {
		return ci.Outage{}, false
	}
	outage := ci.Outage{Subject: o.Failure.Signature, MayLast: kind == lastingFault}
	if hosts := submatches(host, o.text()); kind == remoteFault && len(hosts) > 0 {
		outage.Subject = hosts[0] // a server that is down fails whatever is asked of it
	} else if o.Failure.Test != "" && o.Failure.Message != "" {
		outage.Subject = logtext.Stable(o.Failure.Message)
	}
	return outage, true
}

// Test is equal for the failures of one test. It is empty for a failure that is of none.
func (d *Distinct) Test() string {
	if f := &d.Failure.Finding; f.Test != "" {
		return fmt.Sprint(f.Category, "\n", f.Test, "\n", namesakesFile(f))
	}
	return ""
}

// Kin is equal for the failures of one test whose errors differ only in numbers. Others have it equal only if they are the same.
func (d *Distinct) Kin() string {
	if d.Test() == "" {
		return d.Failure.Signature
	}
	return d.Test() + "\n" + gistOf(logtext.Stable(d.Failure.Message))
}

// Resembles is true of two failures of one test whose errors may differ only in their values, such as a count or a random name.
func (d *Distinct) Resembles(other *Distinct) bool {
	words := func(d *Distinct) []string {
		return strings.FieldsFunc(gistOf(logtext.Stable(d.Failure.Message)), func(r rune) bool { return !unicode.IsLetter(r) })
	}
	a, b := words(d), words(other)
	shared := lists.Count(a, func(word string) bool { return slices.Contains(b, word) })
	return 3*shared >= 2*max(len(a), len(b))
}

// StoppedEarly is true if a step left other tests out after a failure. It needs the digest of its log.
func StoppedEarly(part *ci.Part) bool {
	return part.Digest != nil && (part.Digest.StoppedEarly || slices.ContainsFunc(part.Digest.Script, stopsFast.MatchString))
}

// IsCompileError is true of what the same code gives every time.
func (o *Occurrence) IsCompileError() bool {
	return o.Failure.Category == classify.BuildFailure && o.Failure.File != ""
}

// IsExact is false of a guess, and of an error without a position. Two changes may each cause one of those on their own.
func (o *Occurrence) IsExact() bool {
	return !o.Failure.Guessed && (o.Failure.Test != "" || o.Failure.File != "") || o.fault() > localFault
}

// TouchedBy returns a file of the patch that the failure concerns, or "". The closer the tie, the higher its rank.
func (o *Occurrence) TouchedBy(p *patch.Patch) (path string, rank int) {
	if l := o.linkTo(p); l.strength > unlinked {
		return l.file.Path, int(l.strength)
	} else if file := p.Find(o.Failure.File, o.Failure.Test); file != nil {
		return file.Path, int(related)
	}
	return "", 0
}

// IsRevert goes by a commit's title.
func IsRevert(title string) bool { return reverts.MatchString(title) }
