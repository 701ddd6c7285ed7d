package flowview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/maestro"
)

// Subscriptions shows a table.
func Subscriptions(list *maestro.List[maestro.Subscription]) *Page {
	return tabulate(list, "Subscription,Source,Target,Branch,Channel,Applied", func(s maestro.Subscription) []string {
		applied := "none"
		if s.LastAppliedBuild != nil {
			applied = id(s.LastAppliedBuild.ID)
		}
		return []string{s.ID, english.Repository(s.SourceRepository), english.Repository(s.TargetRepository), s.TargetBranch, s.Channel, applied + either(s.Enabled, "", " (disabled)")}
	})
}

func build(b *maestro.BuildSummary) string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("build %d of %s, commit %.10s", b.ID, when(b.DateProduced), b.Commit)
}

// Subscription shows one, and where it stands.
func Subscription(s *maestro.SubscriptionHealth) *Page {
	details := fields{
		"Subscription", s.ID, "Source", s.SourceRepository, "Target", s.TargetRepository, "Branch", s.TargetBranch, "Channel", s.Channel,
		"Schedule", s.UpdateFrequency + either(s.Batchable, ", batched", ""), "Code flow", labelled("into src/", s.TargetDirectory) + labelled("back from src/", s.SourceDirectory),
		"Merge policy", cmp.Or(strings.Join(s.MergePolicies, ", "), either(s.MergePolicies == nil, "not read", "none")),
		"Ignored checks", english.Some(s.IgnoredChecks, 10), "Excluded", english.Some(s.ExcludedAssets, 10),
		"Applied", cmp.Or(build(s.LastAppliedBuild), "nothing"), "Latest", build(s.LatestBuild),
	}
	if newest := cmp.Or(s.LatestBuild, s.LastAppliedBuild); newest != nil {
		details = append(details, "Its run", newest.URL)
	}
	if s.PullRequest != nil {
		details = append(details, "Pull request", s.PullRequest.URL)
	}
	p := new(Page).add(item{
		word: string(s.State), alarming: s.Stale, details: []string{s.Reason, s.Error},
		title: english.Lag(s.BuildsBehind, s.MoreBehind, nil) + either(s.Stale, ", stale", ""),
	}, details)
	if s.State == maestro.PROpen {
		p.note("The pull request's checks were not read: diagnose the subscription for those.")
	}
	return p
}

// Health groups the rows by branch and channel. Compact rows take one line each.
// option is the front end's own name for compact.
func Health(h *diagnose.FlowHealth, compact bool, option string) *Page {
	p := &Page{}
	if h.Total > 0 {
		p.add(paragraph(fmt.Sprintf("%s, %d stale.", english.Count(h.Total, "subscription"), h.StaleCount)))
	}
	group := func(row diagnose.FlowRow) heading {
		return heading(row.TargetBranch + labelled(", from ", row.Channel))
	}
	rows := slices.Clone(h.Results)
	slices.SortStableFunc(rows, func(a, b diagnose.FlowRow) int { return cmp.Compare(group(a), group(b)) })
	var problems []string
	for i, row := range rows {
		if i == 0 || group(row) != group(rows[i-1]) {
			p.add(group(row))
		}
		entry := item{word: string(row.State), alarming: row.Stale || row.Error != "", title: english.Repository(row.SourceRepository)}
		if lag := english.Lag(row.BuildsBehind, row.MoreBehind, row.CommitsBehind); row.BuildsBehind == nil || *row.BuildsBehind > 0 {
			entry.title += ", " + lag
		}
		if compact {
			entry.title += either(row.Error != "" && row.State != maestro.Unknown, ", partly unread", "") + " (" + row.ID + ")"
			problems = append(problems, row.Error, row.CommitsNote)
		} else {
			entry.details = details(row)
		}
		for _, c := range row.Commits {
			entry.details = append(entry.details, fmt.Sprintf("%.10s %s (%s)", c.SHA, c.Subject, c.Author))
		}
		entry.details = append(entry.details, row.Validation...)
		p.add(entry)
	}
	for _, problem := range problems {
		p.note(logtext.Cut(problem, 240))
	}
	// An outage gives each row its own error.
	const most = 3
	if len(p.Notes) > most {
		more := english.Count(len(p.Notes)-most, "more such note")
		p.Notes = append(p.Notes[:most], fmt.Sprintf("%s: leave out %s to see them.", more, option))
	}
	return p.note(h.Note)
}

func details(row diagnose.FlowRow) []string {
	lines := []string{row.Reason, row.Error}
	if row.PullRequest != nil {
		lines = append(lines, row.PullRequest.URL)
	}
	lines = append(lines, "subscription "+row.ID, labelled("applied ", build(row.LastAppliedBuild)), labelled("latest ", build(row.LatestBuild)))
	if row.LatestBuild != nil {
		lines = append(lines, row.CommitsNote)
	}
	return lines
}
