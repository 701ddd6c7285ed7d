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
	// ComesAndGoes is true if the streak may be chance. No commit is then to blame.
	ComesAndGoes bool
}

// Course finds the latest streak: failures with no pass between them. flakes says that other runs show it to be flaky.
func (s Series) Course(flakes bool) (c Course) {
	var lengths []int // oldest first
	for i, o := range slices.Backward(s) {
		if flakes = flakes || o.Flaked; o.Outcome.Failed() {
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
	flakes = flakes || len(lengths) > mostBreaks || slices.Contains(earlier, 1) && !isNewBreak || c.Length == 1 && slices.Contains(earlier, 2)
	c.ComesAndGoes = flakes && !(c.Ongoing && s.isUnlikely(c.Length))
	return c
}

// isUnlikely is true of a streak that is too long for the rate at which the other runs failed.
func (s Series) isUnlikely(streak int) bool {
	const shortest, oneIn = 3, 30
	failed := s.Count(Outcome.Failed) - streak
	rate := float64(failed+1) / float64(failed+s.Count(Outcome.Passed)+2)
	return streak >= shortest && math.Pow(rate, float64(streak))*oneIn < 1
}
