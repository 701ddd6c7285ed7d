package azdo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

const defaultMaxRecords = 200

func failedOrInError(r Record) bool { return r.Failed() || len(r.Errors()) > 0 }

func recordFilter(given string) (func(Record) bool, error) {
	name, err := choice("filter", given, "failed", []string{"failed", "all", "running", "pending", "incomplete", "issues", "inProgress", "active", "notStarted"})
	switch name {
	case "all":
		return func(Record) bool { return true }, err
	case "running", "inProgress", "active":
		return func(r Record) bool { return r.State == "inProgress" }, err
	case "pending", "notStarted":
		return func(r Record) bool { return r.State == "pending" }, err
	case "incomplete":
		return func(r Record) bool { return r.State != "completed" }, err
	case "issues":
		return func(r Record) bool { return len(r.Issues) > 0 }, err
	}
	return failedOrInError, err
}

// TimelineOptions adjusts [Client.Timeline].
type TimelineOptions struct {
	// Filter is failed (the default: failed, canceled, abandoned or with an
	// error), all, running, pending, incomplete or issues.
	Filter string
	// MaxRecords bounds the records beyond the failed ones, which are never
	// left out. Default 200.
	MaxRecords int
}

// Timeline is the records that match a filter, with their ancestors, in the
// order of [Snapshot.Records].
type Timeline struct {
	ID           string   `json:"id,omitempty"`
	Records      []Record `json:"records"`
	TotalRecords int      `json:"totalRecords"` // of the build, whatever the filter
	Truncated    bool     `json:"truncated"`
	Note         string   `json:"note,omitempty"` // what was left out, or why there is nothing
}

// Timeline returns a build's stages, phases, jobs and tasks.
func (c *Client) Timeline(ctx context.Context, build string, opts *TimelineOptions) (*Timeline, error) {
	opts = cmp.Or(opts, &TimelineOptions{})
	matches, err := recordFilter(opts.Filter)
	if err != nil {
		return nil, err
	}
	room, err := fault.Limit(ctx, "maxRecords", opts.MaxRecords, defaultMaxRecords, maxTop)
	if err != nil {
		return nil, err
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	id, records, err := s.timeline(ctx, "timeline")
	if err != nil {
		return nil, err
	}

	index, kept := byID(records), map[*Record]bool{}
	keep := func(r *Record) (added int) {
		for ; r != nil && !kept[r]; r = index[r.ParentID] {
			kept[r] = true
			added++
		}
		return added
	}
	for i, r := range records {
		if matches(r) && failedOrInError(r) {
			keep(&records[i])
		}
	}
	// In a build too big to list, every job says more than the first few jobs' tasks.
	for _, tasks := range []bool{false, true} {
		for i, r := range records {
			if matches(r) && (r.Type == "Task") == tasks && room > 0 {
				room -= keep(&records[i])
			}
		}
	}
	timeline, omitted := &Timeline{ID: id, Records: []Record{}, TotalRecords: len(records)}, 0
	for i, r := range records {
		if kept[&records[i]] {
			timeline.Records = append(timeline.Records, r)
		} else if matches(r) {
			omitted++
		}
	}
	switch {
	case len(records) == 0:
		timeline.Note = s.Build.whyNoTimeline()
	case omitted > 0:
		timeline.Truncated = true
		timeline.Note = fmt.Sprintf("%s left out, none of them failed: raise %s.",
			english.Count(omitted, "record"), param.InResult(ctx, "maxRecords"))
	case len(timeline.Records) == 0:
		timeline.Note = fmt.Sprintf("None of the %d records matches the filter. The build's status is %s.", len(records), cmp.Or(s.Build.Result, s.Build.Status))
	}
	return timeline, nil
}

func (b Build) whyNoTimeline() string {
	switch {
	case len(b.ValidationErrors) > 0:
		return "The build never started, because its pipeline is not valid: " + strings.Join(b.ValidationErrors, " ")
	case b.Result == "canceled" || b.Status == "cancelling":
		return "The build was canceled before it started."
	case !b.Completed():
		return "The build has not started yet: ask again later."
	}
	return "Azure DevOps has no timeline of this build: it ended before it started, or its records were deleted."
}

// SearchTimelineOptions adjusts [Client.SearchTimeline].
type SearchTimelineOptions struct {
	RecordType string // Stage, Phase, Job, Task or Checkpoint; default any
	Filter     string // as in TimelineOptions
	MaxMatches int    // default 100
}

// TimelineMatches is the answer to a search of a timeline.
type TimelineMatches struct {
	Build        string          `json:"build"` // its id
	Pattern      string          `json:"pattern"`
	TotalRecords int             `json:"totalRecords"`
	MatchCount   int             `json:"matchCount"` // of those listed
	Matches      []TimelineMatch `json:"matches"`
	Truncated    bool            `json:"truncated"`
	Note         string          `json:"note,omitempty"`
}

// TimelineMatch is a record whose name or issues hold the pattern.
type TimelineMatch struct {
	RecordID      string   `json:"recordId"`
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	State         string   `json:"state,omitempty"`
	Result        string   `json:"result,omitempty"`
	Duration      string   `json:"duration,omitempty"` // such as "2m 14s"
	LogID         int      `json:"logId,omitempty"`
	MatchedIssues []string `json:"matchedIssues"`
	ParentName    string   `json:"parentName,omitempty"`
}

// SearchTimeline finds plain text, in any letter case, in the names and issues of records.
func (c *Client) SearchTimeline(ctx context.Context, build, pattern string, opts *SearchTimelineOptions) (*TimelineMatches, error) {
	opts = cmp.Or(opts, &SearchTimelineOptions{})
	if pattern = names.Trim(pattern); pattern == "" {
		return nil, fault.Invalid("the pattern is empty: give a part of a record's name or of an issue")
	}
	matches, filterErr := recordFilter(opts.Filter)
	recordType, typeErr := choice("record type", opts.RecordType, "", recordTypes)
	most, limitErr := fault.Limit(ctx, "maxMatches", opts.MaxMatches, 100, maxTop)
	if err := cmp.Or(filterErr, typeErr, limitErr); err != nil {
		return nil, err
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	records, err := s.Records(ctx)
	if err != nil {
		return nil, err
	}

	found := &TimelineMatches{Build: fmt.Sprint(s.Build.ID), Pattern: shown(pattern), TotalRecords: len(records), Matches: []TimelineMatch{}}
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(pattern)) }
	index, filtered := byID(records), 0
	for _, r := range records {
		issues := []string{}
		for _, issue := range r.Issues {
			if holds(issue.Message) {
				issues = append(issues, issue.Message)
			}
		}
		switch {
		case (!holds(r.Name) && len(issues) == 0) || (recordType != "" && r.Type != recordType):
		case !matches(r):
			filtered++
		default:
			found.Matches = append(found.Matches, TimelineMatch{
				RecordID: r.ID, Name: r.Name, Type: r.Type, State: r.State, Result: r.Result, Duration: english.Between(r.StartTime, r.FinishTime),
				LogID: r.Log.ID, MatchedIssues: issues, ParentName: cmp.Or(index[r.ParentID], &Record{}).Name,
			})
		}
	}
	switch {
	case len(records) == 0:
		found.Note = s.Build.whyNoTimeline()
	case len(found.Matches) > most:
		found.Truncated = true
		found.Note = fmt.Sprintf("These are %d of %d matches, failed ones first: raise %s.",
			most, len(found.Matches), param.InResult(ctx, "maxMatches"))
		failed := slices.DeleteFunc(slices.Clone(found.Matches), func(m TimelineMatch) bool { return !(Record{Result: m.Result}).Failed() })
		others := slices.DeleteFunc(found.Matches, func(m TimelineMatch) bool { return Record{Result: m.Result}.Failed() })
		found.Matches = append(failed, others...)[:most]
	case len(found.Matches) == 0 && filtered > 0:
		found.Note = fmt.Sprintf("The filter hid %s: ask with the filter all.", english.Count(filtered, "match"))
	}
	found.MatchCount = len(found.Matches)
	return found, nil
}
