package trx

import "strings"

const raceHeading = "WARNING: DATA RACE"

// A goRace collects the race detector's reports until a test claims them.
type goRace struct {
	report          strings.Builder
	printedIn       *goTest
	inside, claimed bool
}

// take reports whether the line is the detector's.
func (r *goRace) take(t *goTest, line string) bool {
	switch text := strings.TrimSpace(line); {
	case text == "==================":
		r.inside = false
	case text == raceHeading:
		if r.claimed {
			r.report.Reset()
		}
		r.inside, r.claimed = true, false
		r.printedIn = t
	case !r.inside:
		return false
	case r.report.Len() < maxTextBytes:
		r.report.WriteString(line)
	}
	return true
}

func (r *goRace) isUnclaimed() bool { return r.report.Len() > 0 && !r.claimed }

// claim may be called again: one race fails every test that was running.
func (r *goRace) claim() string {
	r.claimed = true
	return r.report.String()
}
