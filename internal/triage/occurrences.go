package triage

import (
	"iter"

	"github.com/hlx-ci/hlx/internal/verdict"
)

// Occurrences yields each place that had the cause, with its run. Of a run's attempts, it takes the last that had it.
func (c *Cause) Occurrences() iter.Seq2[*Entry, *verdict.Occurrence] {
	return func(yield func(*Entry, *verdict.Occurrence) bool) {
		for _, t := range c.troubles {
			for _, e := range t.seen {
				for _, o := range t.sightings[e].occurrences {
					if !yield(e, o) {
						return
					}
				}
			}
		}
	}
}
