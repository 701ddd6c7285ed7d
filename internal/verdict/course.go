package verdict

import (
	"math"
	"slices"
)

// A Course is how a failure has gone in a branch's runs. Its places are in the [Series].
type Course struct {
	// First and Last are the ends of the latest streak, and Length counts its failures. That is 0 if there was none.
	First, Last, Length int
	Ongoing             bool // no pass has followed
	// HasFlaked is true if the runs' pattern is that of a flake.
	HasFlaked bool
	// ComesAndGoes is true if the streak may then be chance. No commit is to blame for it.
	ComesAndGoes bool
}

// Course finds the latest streak: failures with no pass between them.
func (s Series) Course() (c Course) {
	var lengths []int // oldest first
	for i, o := range slices.Backward(s) {
		if c.HasFlaked = c.HasFlaked || o.Flaked; o.Outcome.Failed() {
			if !c.Ongoing {
				c.First, lengths = i, append(lengths, 0)
			}
			lengths[len(lengths)-1]++
			c.Last, c.Length = i, lengths[len(lengths)-1]
		}
		c.Ongoing = o.Outcome.Failed() || c.Ongoing && !o.Outcome.Passed()
	}
	// A branch is broken and mended now and then, but seldom for a single run.
	const mostBreaks = 3
	earlier := lengths[:max(len(lengths)-1, 0)]
	isNewBreak := c.Ongoing && c.Length > 1 && len(earlier) == 1
	c.HasFlaked = c.HasFlaked || len(lengths) > mostBreaks || slices.Contains(earlier, 1) && !isNewBreak || c.Length == 1 && slices.Contains(earlier, 2)
	c.ComesAndGoes = c.HasFlaked && !(c.Ongoing && IsUnlikely(c.Length, s.Count(Outcome.Failed)-c.Length, s.Count(Outcome.Passed), 1))
	return c
}

// IsUnlikely is true of a streak that is too long for the rate at which other runs failed, though it had so many chances to occur.
func IsUnlikely(streak, failed, passed, chances int) bool {
	const shortest, oneIn = 3, 30
	rate := float64(failed+1) / float64(failed+passed+2)
	return streak >= shortest && math.Pow(rate, float64(streak))*float64(chances*oneIn) < 1
}
