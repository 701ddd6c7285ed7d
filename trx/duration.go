package trx

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// fromSeconds reads a number of seconds written in any locale. The last point
// or comma is the decimal mark, and any before it group thousands.
func fromSeconds(text string) string {
	text = strings.TrimSpace(text)
	if mark := strings.LastIndexAny(text, ".,"); mark >= 0 && strings.Contains(text, ",") {
		text = groupMarks.Replace(text[:mark]) + "." + text[mark+1:]
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return ""
	}
	return formatSeconds(seconds)
}

var groupMarks = strings.NewReplacer(",", "", ".", "", " ", "", "\u00a0", "", "\u202f", "")

// fromTimeSpan reads .NET's [d.]hh:mm:ss[.fffffff].
func fromTimeSpan(text string) string {
	hours, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	minutes, seconds, _ := strings.Cut(rest, ":")
	days := "0"
	if d, h, ok := strings.Cut(hours, "."); ok {
		days, hours = d, h
	}
	total, secondsIn := 0.0, [...]float64{86400, 3600, 60, 1}
	for i, field := range [...]string{days, hours, minutes, seconds} {
		n, err := strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
		if err != nil {
			return ""
		}
		total += n * secondsIn[i]
	}
	return formatSeconds(total)
}

// fromMilliseconds gives "" for a duration that the report left out.
func fromMilliseconds(ms *float64) string {
	if ms == nil {
		return ""
	}
	return formatSeconds(*ms / 1000)
}

func formatSeconds(seconds float64) string {
	if math.IsNaN(seconds) || seconds < 0 || seconds > math.MaxInt32 {
		return ""
	}
	d := time.Duration(math.Round(seconds*1e6)) * time.Microsecond
	if d >= time.Millisecond {
		d = d.Round(time.Millisecond)
	}
	return d.String()
}
