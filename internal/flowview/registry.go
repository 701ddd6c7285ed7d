package flowview

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/maestro"
)

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// labelled is empty if the value is.
func labelled(label, value string) string { return either(value == "", "", label+value) }

func id(n int) string { return either(n == 0, "", strconv.Itoa(n)) }

// tabulate takes its headings as a comma list.
func tabulate[T any](list *maestro.List[T], headings string, row func(T) []string) *Page {
	p, rows := &Page{}, table{strings.Split(headings, ",")}
	for _, entry := range list.Results {
		rows = append(rows, row(entry))
	}
	if len(list.Results) > 0 {
		p.add(rows)
	}
	return p.note(list.Note)
}

// Channels leaves out the classifications if the list has none.
func Channels(list *maestro.List[maestro.Channel]) *Page {
	if len(list.Results) > 0 && list.Results[0].Classification == "" {
		return tabulate(list, "Id,Name", func(c maestro.Channel) []string { return []string{id(c.ID), c.Name} })
	}
	return tabulate(list, "Id,Name,Classification", func(c maestro.Channel) []string { return []string{id(c.ID), c.Name, c.Classification} })
}

// Channel shows one channel.
func Channel(c *maestro.Channel) *Page {
	return new(Page).add(fields{"Channel", c.Name, "Id", id(c.ID), "Classification", c.Classification})
}

// DefaultChannels shows a table.
func DefaultChannels(list *maestro.List[maestro.DefaultChannel]) *Page {
	return tabulate(list, "Repository,Branch,Channel", func(d maestro.DefaultChannel) []string {
		return []string{english.Repository(d.Repository), d.Branch, d.Channel + either(d.Enabled, "", " (disabled)")}
	})
}

// Build shows one build.
func Build(b *maestro.Build) *Page {
	var channels []string
	for _, c := range b.Channels {
		channels = append(channels, c.Name)
	}
	return new(Page).add(fields{
		"Build", id(b.ID), "Repository", b.Repository, "Branch", b.Branch, "Commit", b.Commit, "Produced", when(b.DateProduced), "Number", b.BuildNumber,
		"Stable", either(b.Stable, "yes", "no"), "Released", either(b.Released, "yes", "no"),
		"Channels", cmp.Or(strings.Join(channels, ", "), either(b.Channels == nil, "not read", "none")), "Run", b.URL,
	})
}

// Builds shows a table.
func Builds(list *maestro.List[maestro.Build]) *Page {
	return tabulate(list, "Build,Produced,Repository,Branch,Number,Commit", func(b maestro.Build) []string {
		return []string{id(b.ID), when(b.DateProduced), english.Repository(b.Repository), b.Branch, b.BuildNumber, b.Commit}
	})
}

// Freshness shows a daily build's age.
func Freshness(f *maestro.Freshness) *Page {
	return new(Page).add(fields{"Channel", f.Channel, "Age", fmt.Sprintf("%.1f hours", f.AgeHours), "Last modified", when(f.LastModified), "Link", f.Link, "Leads to", f.ResolvedURL})
}

// Trigger says whether it was sent.
func Trigger(t *maestro.Trigger) *Page { return new(Page).add(paragraph(t.Message)) }

// History shows a table.
func History(list *maestro.List[maestro.HistoryItem]) *Page {
	return tabulate(list, "Time,Action", func(h maestro.HistoryItem) []string {
		return []string{when(h.Timestamp), h.Action + labelled(": ", h.Error)}
	})
}

// Outcomes shows a list.
func Outcomes(list *maestro.List[maestro.Outcome]) *Page {
	p := &Page{}
	for _, o := range list.Results {
		flow := either(o.SourceRepository == "", "a deleted subscription", route(o.SourceRepository, o.TargetRepository, o.TargetBranch))
		p.add(item{
			word: string(o.Type), title: when(o.Date) + ", " + flow,
			alarming: o.Type == maestro.OutcomeFailure || o.Type == maestro.OutcomeUserError || o.Type == maestro.OutcomeHasConflict,
			details:  []string{o.Message, "subscription " + o.SubscriptionID + labelled(", build ", id(o.BuildID)), o.PullRequestURL},
		})
	}
	return p.note(list.Note)
}

func route(source, target, branch string) string {
	return fmt.Sprintf("%s → %s (%s)", english.Repository(source), english.Repository(target), branch)
}

func (p *Page) pullRequest(pr maestro.PullRequest) *Page {
	details := fields{
		"Into", pr.TargetBranch + labelled(" from ", pr.HeadBranch), "Channel", pr.Channel, "Kind", either(pr.CodeFlow, "code flow", "dependency update"),
		"Opened", when(pr.Created), "Updated", when(pr.LastUpdate), "Checked", when(pr.LastCheck) + labelled(", next at ", when(pr.NextCheck)),
	}
	for _, u := range pr.Updates {
		details = append(details, "Holds", fmt.Sprintf("build %d of %s, for subscription %s%s", u.BuildID, english.Repository(u.SourceRepository), u.SubscriptionID, labelled("; next is build ", id(u.NextBuildID))))
	}
	return p.add(append(fields{"Pull request", pr.URL}, details...))
}

// PullRequests shows each in turn.
func PullRequests(list *maestro.List[maestro.PullRequest]) *Page {
	p := &Page{}
	for _, pr := range list.Results {
		p.pullRequest(pr)
	}
	return p.note(list.Note)
}

// Tracked shows a subscription's pull request, or says that there is none.
func Tracked(t *maestro.Tracked) *Page {
	if t.PullRequest == nil {
		return new(Page).add(paragraph(t.Note))
	}
	return new(Page).pullRequest(*t.PullRequest)
}

// Codeflows shows both directions of each mapping.
func Codeflows(list *maestro.List[maestro.Codeflow]) *Page {
	p := &Page{}
	for _, c := range list.Results {
		p.add(heading(c.Mapping + labelled(": ", english.Repository(c.Repository)) + labelled(" ", c.Branch)))
		p.flow("forward", c.ForwardFlow)
		p.flow("back", c.Backflow)
	}
	return p.note(list.Note)
}

func (p *Page) flow(direction string, f *maestro.Flow) {
	if f == nil {
		return
	}
	lag := either(f.BuildsBehind == nil, "never applied", english.Lag(f.BuildsBehind, false, nil))
	entry := item{
		word: direction, alarming: f.Conflict || f.BuildsBehind == nil || *f.BuildsBehind > 0, details: []string{f.PullRequestURL},
		title: lag + either(f.Conflict, ", in conflict", "") + either(f.Enabled, "", ", disabled") + ", subscription " + f.SubscriptionID,
	}
	if o := f.LatestOutcome; o != nil {
		entry.details = append(entry.details, fmt.Sprintf("%s at %s%s", o.Type, when(o.Date), labelled(": ", o.Message)))
	}
	p.add(entry)
}

// Backflow shows a table, or says that nothing was computed.
func Backflow(s *maestro.BackflowStatus) *Page {
	if !s.Computed {
		return new(Page).add(paragraph(s.Note))
	}
	p := tabulate(&s.List, "VMR branch,Target,Branch,Commits behind,Last commit,Subscription", func(b maestro.Backflow) []string {
		distance := "unknown"
		if b.CommitDistance != nil {
			distance = strconv.Itoa(*b.CommitDistance)
		}
		return []string{b.VMRBranch, english.Repository(b.TargetRepository), b.TargetBranch, distance, b.LastCommit, b.SubscriptionID}
	})
	p.blocks = append([]block{fields{"Build", id(s.VMRBuildID), "Commit", s.VMRCommit, "Computed", when(s.ComputedAt)}}, p.blocks...)
	return p
}

// Clearing is the result of clearing the cache.
type Clearing struct {
	Cleared bool `json:"cleared"`
}

// Cleared confirms it.
func Cleared(*Clearing) *Page {
	return new(Page).add(paragraph("The cache is cleared. The triggers' cooldowns stay."))
}
