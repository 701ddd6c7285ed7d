// Package english words counts and lists for messages.
package english

import (
	"fmt"
	"strings"
	"time"
)

// Count returns "1 cause" or "2 causes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "sh"), strings.HasSuffix(noun, "ch"):
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some joins the first few items and counts the rest.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Duration returns "45s", "2m 14s" or "1h 5m".
func Duration(d time.Duration) string {
	switch seconds := int(d / time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm %ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh %dm", seconds/3600, seconds/60%60)
	}
}

// Between is Duration for two times, or "" unless both are set and in order.
func Between(start, end time.Time) string {
	if start.IsZero() || end.Before(start) {
		return ""
	}
	return Duration(end.Sub(start))
}

// FewGaps keeps an outage, which gives a gap for every part, from drowning the answer.
func FewGaps(gaps []string) []string {
	const most = 5
	if len(gaps) <= most+1 {
		return gaps
	}
	return append(gaps[:most:most], Count(len(gaps)-most, "more gap")+" not shown.")
}
