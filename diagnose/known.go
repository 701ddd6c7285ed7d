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
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// knownIssues reads each repository's issues once, however many runs ask.
type knownIssues struct {
	host  ci.Host
	rules parallel.Memo[string, []*classify.KnownRule]
	sets  parallel.Memo[string, *classify.KnownRules] // by their repositories
	// limit is the time that a set of rules may take, if it is positive.
	limit time.Duration

	mu                 sync.Mutex
	issues             map[string]ci.Issue // by id
	unread, unreadable []string            // repositories, and rules
	slow               []string            // rules that were given up
}

func (k *knownIssues) rulesFor(ctx context.Context) func(*ci.Run) *classify.KnownRules {
	return func(run *ci.Run) *classify.KnownRules {
		set, _ := k.sets.Get(strings.Join(reposOf(run), " "), func() (*classify.KnownRules, error) { return k.newSet(ctx, k.listFor(ctx, run)), nil })
		return set
	}
}

func reposOf(run *ci.Run) []string {
	return names.Distinct(lists.Map(issueRepos(run), strings.ToLower))
}

func (k *knownIssues) listFor(ctx context.Context, run *ci.Run) []*classify.KnownRule {
	read, _ := parallel.Map(ctx, reposOf(run), 2, nil, func(repo string) ([]*classify.KnownRule, error) {
		return k.rules.Get(repo, func() ([]*classify.KnownRule, error) { return k.read(ctx, repo), nil })
	})
	return slices.Concat(parallel.Values(read)...)
}

func (k *knownIssues) newSet(ctx context.Context, rules []*classify.KnownRule) *classify.KnownRules {
	set := classify.NewKnownRules(rules)
	if k.limit <= 0 {
		return set
	}
	return set.Within(k.limit, func(id string) {
		httpx.MarkIncomplete(ctx)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.slow = append(k.slow, id)
	})
}

func (k *knownIssues) read(ctx context.Context, repo string) (rules []*classify.KnownRule) {
	issues, err := k.host.Issues(httpx.AsOptional(ctx), repo, knownIssueLabel)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err != nil {
		k.unread = append(k.unread, fmt.Sprintf("The known issues of %s could not be read: %v.", repo, err))
	}
	start := time.Now()
	for _, issue := range issues {
		if k.limit > 0 && time.Since(start) > k.limit/2 || ctx.Err() != nil { // a pattern can be slow to compile too
			k.slow = append(k.slow, issue.ID)
			continue
		}
		rule, err := classify.ParseKnownRule(issue.ID, issue.Body)
		if err == nil {
			rules = append(rules, rule)
			issue.Doubt = rule.Doubt
		}
		if err == nil && rule.Forgiven {
			err = errors.New("its JSON is not valid")
		}
		if err != nil && !errors.Is(err, classify.ErrNoRule) {
			k.unreadable = append(k.unreadable, fmt.Sprintf("%s (%v)", issue.ID, err))
		}
		k.issues[issue.ID] = issue
	}
	return rules
}

func (k *knownIssues) gaps() []string {
	gaps := slices.Sorted(slices.Values(k.unread))
	if rules := slices.Sorted(slices.Values(k.unreadable)); len(rules) > 0 {
		gaps = append(gaps, "Known issues whose rule is unreadable, and so explains nothing: "+english.Some(rules, 5)+".")
	}
	if rules := names.Distinct(slices.Sorted(slices.Values(k.slow))); len(rules) > 0 {
		gaps = append(gaps, "Known issues whose rule took too long, and was not matched against everything: "+english.Some(rules, 5)+".")
	}
	return gaps
}
