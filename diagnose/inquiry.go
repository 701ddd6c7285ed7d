package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	knownLabel = "Known Build Error"
	// Its issues apply to every build in the dnceng organizations.
	infrastructureRepo = "dotnet/dnceng"
)

// inquiry is one call, and what its parts share.
type inquiry struct {
	*Client
	DiagnoseOptions
	// baseBranch is the one that the change is meant for, and landed whether it may be on it by now.
	baseBranch string
	landed     bool

	rules   memo[string, []*classify.KnownRule]
	changed memo[change, []string]
	pulls   memo[string, []ghactions.PullRequest] // by repository and commit

	mu     sync.Mutex
	read   int64
	issues map[string]knownIssue // by the id of the rule, owner/name#42 in lower case
	// What is wrong with the known issues matters only if something failed.
	knownGaps, unreadable []string
}

type knownIssue struct {
	ghactions.Issue
	repo string
	rule *classify.KnownRule // nil if it cannot be used
}

func (c *Client) inquire(opts DiagnoseOptions) *inquiry {
	return &inquiry{Client: c, DiagnoseOptions: opts, issues: map[string]knownIssue{}}
}

// limited applies the cutoff.
func (q *inquiry) limited(ctx context.Context) context.Context {
	if q.Cutoff <= 0 {
		return ctx
	}
	return httpx.WithCutoff(ctx, time.Now().Add(q.Cutoff))
}

// countLog joins the progress of all parts into one count.
func (q *inquiry) countLog(_, _ int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.read++; q.Progress != nil {
		q.Progress(q.read, 0)
	}
}

// knownRules reads each repository's issues once, however many parts ask.
func (q *inquiry) knownRules(ctx context.Context, repos ...string) *classify.KnownRules {
	for i := range repos {
		repos[i] = strings.ToLower(repos[i])
	}
	lists, _ := parallel.Map(ctx, distinct(repos), 2, nil, func(repo string) ([]*classify.KnownRule, error) {
		return q.rules.get(repo, func() ([]*classify.KnownRule, error) { return q.readRules(ctx, repo), nil })
	})
	var rules []*classify.KnownRule
	for _, list := range lists {
		rules = append(rules, list.Value...)
	}
	return classify.NewKnownRules(rules)
}

func (q *inquiry) readRules(ctx context.Context, repo string) (rules []*classify.KnownRule) {
	issues, err := resultsOf(q.github.Issues(ctx, repo, knownLabel))
	q.mu.Lock()
	defer q.mu.Unlock()
	// A repository that GitHub does not show has no issues to miss.
	if err != nil && !errors.Is(err, ErrNotFound) {
		q.knownGaps = append(q.knownGaps, fmt.Sprintf("The known issues of %s could not be read: %v.", repo, err))
	}
	for _, issue := range issues {
		id := fmt.Sprintf("%s#%d", repo, issue.Number)
		rule, err := classify.ParseKnownRule(id, issue.Body)
		switch q.issues[id] = (knownIssue{issue, repo, rule}); {
		case errors.Is(err, classify.ErrNoRule):
		case err != nil:
			q.unreadable = append(q.unreadable, fmt.Sprintf("%s (%v)", id, err))
		case rule.Forgiven:
			q.unreadable = append(q.unreadable, id+" (its JSON is not valid)")
			fallthrough
		default:
			rules = append(rules, rule)
		}
	}
	return rules
}

func (q *inquiry) gapsOfKnownIssues() []string {
	gaps := slices.Sorted(slices.Values(q.knownGaps))
	if len(q.unreadable) > 0 {
		gaps = append(gaps, "Known issues whose rule is unreadable, and so explains nothing: "+english.Some(slices.Sorted(slices.Values(q.unreadable)), 5)+".")
	}
	return gaps
}

// knownIssuesOf returns the issues that match a cause, and of those the first that explains it.
func (q *inquiry) knownIssuesOf(g *group) (issues []KnownIssue, explains string) {
	own := map[string]int{}
	lines := map[string]string{}
	var ids []string
	for _, o := range g.occurrences {
		counted := map[string]bool{}
		for _, m := range o.known {
			if ids = append(ids, m.ID); !m.Elsewhere && !counted[m.ID] {
				own[m.ID], counted[m.ID] = own[m.ID]+1, true
			}
			if lines[m.ID] == "" || (!m.Elsewhere && own[m.ID] == 1) {
				lines[m.ID] = m.Line
			}
		}
	}
	for _, id := range distinct(ids) {
		known := q.issues[id]
		issue := KnownIssue{ID: id, Title: known.Title, URL: known.URL, Line: lines[id]}
		switch {
		case own[id] == 0:
			issue.Doubt = "It matches the same log, but not this failure's own lines."
		case known.rule.Doubt != "":
			issue.Doubt = known.rule.Doubt + "."
		case own[id] < len(g.occurrences):
			issue.Doubt = fmt.Sprintf("It matches only %d of the %d occurrences.", own[id], len(g.occurrences))
		case explains == "":
			issues, explains = slices.Insert(issues, 0, issue), id
			continue
		}
		issues = append(issues, issue)
	}
	return issues, explains
}

func (q *inquiry) pullsOf(ctx context.Context, repo, commit string) ([]ghactions.PullRequest, error) {
	return q.pulls.get(repo+"@"+commit, func() ([]ghactions.PullRequest, error) { return resultsOf(q.github.PullRequests(ctx, repo, commit)) })
}

func resultsOf[T any](list *ghactions.List[T], err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	return list.Results, nil
}
