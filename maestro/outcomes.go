package maestro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

// OutcomeType says how an update ended.
type OutcomeType string

// The types. One that the service adds later passes through.
const (
	OutcomeUpdated      OutcomeType = "updated"
	OutcomeNoUpdate     OutcomeType = "noUpdate"     // the build changes nothing in the target
	OutcomeNotUpdatable OutcomeType = "notUpdatable" // the open pull request must be left alone for now
	OutcomeFailure      OutcomeType = "failure"
	OutcomeUserError    OutcomeType = "userError"
	OutcomeHasConflict  OutcomeType = "hasConflict"
	OutcomeRescheduled  OutcomeType = "rescheduled"
)

var outcomeTypes = []OutcomeType{OutcomeUpdated, OutcomeNoUpdate, OutcomeNotUpdatable, OutcomeFailure, OutcomeUserError, OutcomeHasConflict, OutcomeRescheduled}

func knownOutcomeType(text string) (OutcomeType, bool) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace(text)
	if at := slices.IndexFunc(outcomeTypes, func(t OutcomeType) bool { return strings.EqualFold(string(t), plain) }); at >= 0 {
		return outcomeTypes[at], true
	}
	return OutcomeType(shown(text)), false
}

// Outcome is the result of one attempt to update a subscription's target.
type Outcome struct {
	OperationID    string      `json:"operationId,omitempty"`
	SubscriptionID string      `json:"subscriptionId"`
	BuildID        int         `json:"buildId,omitempty"`
	Date           time.Time   `json:"date,omitzero"`
	Type           OutcomeType `json:"type"`
	Message        string      `json:"message,omitempty"`
	PullRequestURL string      `json:"prUrl,omitempty"`
	// These three are empty once the subscription is deleted.
	SourceRepository string `json:"sourceRepository,omitempty"`
	TargetRepository string `json:"targetRepository,omitempty"`
	TargetBranch     string `json:"targetBranch,omitempty"`
}

func (w wireOutcome) describe() Outcome {
	kind, _ := knownOutcomeType(w.Type)
	return Outcome{
		OperationID: shown(w.OperationID), SubscriptionID: shown(strings.ToLower(w.SubscriptionID)), BuildID: max(w.BuildID, 0), Date: w.Date.Time,
		Type: kind, Message: shown(w.Message), PullRequestURL: link(w.PRURL),
		SourceRepository: shown(w.SourceRepository), TargetRepository: shown(w.TargetRepository), TargetBranch: shown(w.TargetBranch),
	}
}

// OutcomesOptions selects outcomes. Every filter that is set must match.
type OutcomesOptions struct {
	MaxResults   int // default 20, at most 100
	Subscription string
	BuildID      int
	Type         OutcomeType // in any letter case
	// After and Before are inclusive. Each is a date, or a time in RFC 3339
	// form, whose seconds may be left out; with no zone it is UTC.
	After, Before string
}

// fetchOutcomes takes a 404 for none, which is how some versions of the service say it.
func (c *Client) fetchOutcomes(ctx context.Context, query url.Values, limit int) ([]Outcome, error) {
	query.Set("limit", strconv.Itoa(limit))
	listed, err := get[[]wireOutcome](ctx, c, read{path: "/subscription-trigger-outcomes", query: query, lifetime: flowLifetime})
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return each(listed, wireOutcome.describe), err
}

// Outcomes lists how updates ended, newest first.
func (c *Client) Outcomes(ctx context.Context, opts *OutcomesOptions) (*List[Outcome], error) {
	opts = cmp.Or(opts, &OutcomesOptions{})
	top, err := fault.Limit(ctx, "count", opts.MaxResults, 20, 100)
	if err != nil {
		return nil, err
	}
	query, err := opts.query()
	if err != nil {
		return nil, err
	}
	outcomes, err := c.fetchOutcomes(ctx, query, top+1)
	if err != nil {
		return nil, err
	}
	list := listOf(outcomes, top, "outcomes", "")
	if list.Truncated {
		list.Note = fmt.Sprintf(
			"There are more outcomes than these %d: raise %s, up to 100, or ask for those before the last one.",
			top, param.InResult(ctx, "count"))
	}
	return list.ifEmpty("No outcome matches."), nil
}

// parseBound also takes the forms in which hlx prints a time, since those get pasted back.
func parseBound(text string) time.Time {
	text = strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	return httpx.ParseTime(text)
}

func (o *OutcomesOptions) query() (url.Values, error) {
	query := url.Values{}
	if names.Trim(o.Subscription) != "" {
		id, err := ParseSubscriptionID(o.Subscription)
		if err != nil {
			return nil, err
		}
		query.Set("subscriptionId", id)
	}
	if o.BuildID != 0 {
		if err := checkID("build", o.BuildID); err != nil {
			return nil, err
		}
		query.Set("buildId", strconv.Itoa(o.BuildID))
	}
	if text := names.Trim(string(o.Type)); text != "" {
		kind, known := knownOutcomeType(text)
		if !known {
			return nil, fault.Invalid(fmt.Sprintf("the outcome type %q is unknown: use %s", httpx.Quotable(text), strings.Join(each(outcomeTypes, func(t OutcomeType) string { return string(t) }), ", ")))
		}
		query.Set("subscriptionOutcomeType", string(kind))
	}
	for _, bound := range [][2]string{{"after", names.Trim(o.After)}, {"before", names.Trim(o.Before)}} {
		if t := parseBound(bound[1]); !t.IsZero() {
			query.Set(bound[0], t.Format(time.RFC3339))
		} else if bound[1] != "" {
			return nil, fault.Invalid(fmt.Sprintf("%q is no time for %q: write it as 2026-03-04 or 2026-03-04T09:30:00Z", httpx.Quotable(bound[1]), bound[0]))
		}
	}
	if query.Has("before") && query.Get("after") > query.Get("before") {
		return nil, fault.Invalid(`"after" is later than "before": swap them`)
	}
	return query, nil
}
