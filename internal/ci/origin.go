package ci

import (
	"context"
	"io"
)

// An Origin leads back to where a failure was read, for one that is to be shown in full. Any field may be unset.
type Origin struct {
	OpenLog     func(context.Context) (io.ReadCloser, error)
	ReadReports func(context.Context) error // reads again the test reports that may hold it
	ListDumps   func(context.Context) ([]Dump, error)
	Repro       string // a command that fetches what it takes to run its part again
}

// A Dump is a file that a process left when it crashed or hung.
type Dump struct{ Name, URL string }

// SetOrigin gives it to each failure that the part has.
func (p *Part) SetOrigin(origin *Origin) {
	for i := range p.Failures {
		p.Failures[i].Origin = origin
	}
}
