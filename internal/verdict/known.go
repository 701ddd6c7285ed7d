package verdict

import (
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/names"
)

// A Match is a known issue whose rule matches a failure. With a doubt, it explains nothing.
type Match struct{ ID, Title, URL, Line, Doubt string }

// MatchIssues returns the issues that match a failure. If one explains it, that one comes first.
func MatchIssues(c *Distinct, issues map[string]ci.Issue) (matches []Match) {
	var ids []string
	own := map[string]int{} // how many occurrences a rule matches by their own lines
	lines := map[string]string{}
	for _, o := range c.Occurrences {
		counted := map[string]bool{}
		for _, m := range o.Failure.Known {
			ids = append(ids, m.ID)
			if !m.Elsewhere && !counted[m.ID] {
				own[m.ID]++
				counted[m.ID] = true
			}
			if lines[m.ID] == "" || (!m.Elsewhere && own[m.ID] == 1) {
				lines[m.ID] = m.Line
			}
		}
	}
	for _, id := range names.Distinct(ids) {
		issue := issues[id]
		match := Match{ID: id, Title: issue.Title, URL: issue.URL, Line: lines[id]}
		switch {
		case own[id] == 0:
			match.Doubt = "It matches the same log, but not this failure's own lines."
		case issue.Doubt != "":
			match.Doubt = issue.Doubt + "."
		case own[id] < len(c.Occurrences):
			match.Doubt = fmt.Sprintf("It matches only %d of the %d occurrences.", own[id], len(c.Occurrences))
		case len(matches) > 0 && matches[0].Doubt != "":
			matches = slices.Insert(matches, 0, match)
			continue
		}
		matches = append(matches, match)
	}
	return matches
}
