package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/knownissue"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/param"
	"github.com/hlx-ci/hlx/internal/triage"
)

// TestKnownIssue says what a rule would have excused. The target is as for [Client.DraftKnownIssue].
func (c *Client) TestKnownIssue(ctx context.Context, target string, rule KnownIssueRule, opts *KnownIssueOptions) (*Backtest, error) {
	compiled, err := rule.compile(ctx)
	if err != nil {
		return nil, err
	}
	ctx, notes := note.Collect(ctx)
	t, err := c.openTrial(ctx, target, "", opts)
	if err != nil {
		return nil, err
	}
	rules := []*classify.KnownRule{compiled}
	if err := t.try(ctx, rules); err != nil {
		return nil, err
	}
	// The places where it matched come first. Without any, those that fail are the ones in which it may match one day.
	var matched, rest []sighting
	for _, cause := range t.causes {
		for _, s := range cause.sightings {
			if _, isInLog := s.match(compiled.ID); isInLog {
				matched = append(matched, s)
			} else {
				rest = append(rest, s)
			}
		}
	}
	t.tryOnGreen(ctx, rules, append(matched, rest...), nil)
	b := t.backtest(ctx, compiled)
	if len(b.Matches) == 0 {
		b.addDoubt("It matches the lines of no failure that was read.")
	}
	b.Notes = append(notes.All(), b.Notes...)
	return b, ctx.Err()
}

func (r KnownIssueRule) compile(ctx context.Context) (*classify.KnownRule, error) {
	const mostBodyBytes = 256 << 10 // GitHub takes 65,536 characters
	given := lists.Keep([]string{r.Message, r.Pattern, r.Body}, func(text string) bool { return strings.TrimSpace(text) != "" })
	switch {
	case len(given) != 1:
		const message = "give the rule in exactly one of %s, %s and %s"
		return nil, fault.Invalid(fmt.Sprintf(message, param.InError(ctx, "message"), param.InError(ctx, "pattern"), param.InError(ctx, "body")))
	case len(given[0]) > mostBodyBytes:
		return nil, fault.Invalid("the rule is longer than any issue: give only the issue's body")
	}
	body := given[0]
	if body != r.Body {
		// The line end of a pasted text is in no line of a log.
		body = knownissue.Rule{Texts: []string{strings.Trim(body, "\r\n\ufeff")}, IsPattern: body == r.Pattern}.Block()
	}
	rule, err := classify.ParseKnownRule("the rule under test", body)
	switch {
	case errors.Is(err, classify.ErrNoRule):
		return nil, fault.Invalid("the issue's rule is empty: fill in ErrorMessage or ErrorPattern")
	case err != nil && given[0] == r.Body:
		const message = "the issue has no rule that can be used, since %v. It needs one block of strict JSON, fenced as json, with ErrorMessage or ErrorPattern"
		return nil, fault.Invalid(fmt.Sprintf(message, err))
	case err != nil:
		return nil, fault.Invalid(fmt.Sprintf("the rule cannot be used, since %v. Give a short text, or a pattern with no lookaround and no backreference", err))
	}
	return rule, nil
}

// excused returns the causes whose own lines a rule matches, and counts those that only share a log with a match.
func (t *trial) excused(id string) (matches []MatchedCause, neighbours int) {
	for _, c := range t.causes {
		match, runs := MatchedCause{Title: logtext.Cut(logtext.OneLine(c.title), 150), Signature: c.signature}, map[string]bool{}
		isNeighbour := false
		for _, s := range c.sightings {
			line, isInLog := s.match(id)
			if isNeighbour = isNeighbour || isInLog; line != "" {
				runs[fmt.Sprint(s.listed.Owner, " ", s.listed.ID)] = true
			}
			if line != "" && match.Line == "" {
				match.Example, match.Line = s.Run.URL, logtext.Cut(line, 200)
			}
		}
		if match.FailedRuns = len(runs); len(runs) > 0 {
			matches = append(matches, match)
		} else if isNeighbour {
			neighbours++
		}
	}
	return matches, neighbours
}

// coveredBy returns the open issues that explain a failure which a rule matches.
func (t *trial) coveredBy(id string) (issues []Issue) {
	for _, c := range t.causes {
		for _, s := range c.sightings {
			line, _ := s.match(id)
			for _, m := range s.Failure.Known {
				if issue, isOpen := t.known.issues[m.ID]; line != "" && isOpen && issue.Doubt == "" && !m.Elsewhere {
					issues = lists.AppendNew(issues, Issue{issue.ID, issue.Title, issue.URL})
				}
			}
		}
	}
	return issues
}

func (t *trial) backtest(ctx context.Context, rule *classify.KnownRule) *Backtest {
	const mostMatches, mostIssues, mostGaps = 12, 5, 8
	matches, neighbours := t.excused(rule.ID)
	green := t.passingLines(rule.ID)
	b := &Backtest{
		Matches: append([]MatchedCause{}, lists.First(matches, mostMatches)...), MoreMatches: max(len(matches)-mostMatches, 0),
		PassingRuns: len(green), PassingRunsTried: len(t.passing), CoveredBy: lists.First(t.coveredBy(rule.ID), mostIssues),
		Runs: len(t.window.Entries), UnreadRuns: lists.Count(t.window.Entries, (*triage.Entry).IsUnread),
		Gaps: append([]string{}, lists.First(names.Distinct(slices.Concat(t.coverage(ctx), t.known.gaps())), mostGaps)...),
	}
	if rule.Doubt != "" {
		b.addDoubt(rule.Doubt + ".")
	}
	if len(green) > 0 {
		b.addDoubt(fmt.Sprintf("It is too broad, since a green run has it too: %s", logtext.Cut(green[0], 200)))
	}
	if len(matches) > 1 {
		b.addDoubt(fmt.Sprintf("It would excuse %d different causes.", len(matches)))
	}
	if neighbours > 0 {
		const note = "Build Analysis credits a match to its whole log, so it may also excuse %s beside it. hlx does not."
		b.Notes = append(b.Notes, fmt.Sprintf(note, english.Count(neighbours, "other cause")))
	}
	b.Summary = t.sumUp(b, len(matches))
	return b
}

func (b *Backtest) addDoubt(sentence string) { b.Doubt = strings.TrimSpace(b.Doubt + " " + sentence) }

func (t *trial) sumUp(b *Backtest, causes int) string {
	summary := fmt.Sprintf("It matches %s", english.Count(causes, "cause"))
	if b.PassingRunsTried > 0 {
		summary += fmt.Sprintf(", and %d of %s.", b.PassingRuns, english.Count(b.PassingRunsTried, "green run"))
	} else {
		summary += ". No green run had a log to try it on."
	}
	window := fmt.Sprintf("%s and its pull requests since %s", t.window.Branch, t.since.Format(minuteLayout))
	switch {
	case b.Runs == 0:
		summary += " There is no finished run of " + window + "."
	case b.UnreadRuns > 0 || t.isCut:
		summary += fmt.Sprintf(" Only part of the window was covered: %s of %s.", english.Count(b.Runs-b.UnreadRuns, "run"), window)
	default:
		summary += fmt.Sprintf(" The whole window was covered: %s of %s.", english.Count(b.Runs, "run"), window)
	}
	if len(b.CoveredBy) > 0 {
		summary += " Already covered by " + english.Some(lists.Map(b.CoveredBy, func(i Issue) string { return i.ID }), 3) + "."
	}
	return summary
}
