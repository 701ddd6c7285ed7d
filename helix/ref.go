package helix

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Ref is what a pasted id or URL names.
type Ref struct {
	Job      string // a dashed GUID in lower case
	WorkItem string // may be empty
	File     string // may be empty
}

const guid = `([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})`

var (
	jobURL    = regexp.MustCompile(`(?is)^[^?#]*?/api/(?:\d{4}-\d\d-\d\d/)?jobs/` + guid + `(/[^?#]*)?(?:[?#]|$)`)
	bareJob   = regexp.MustCompile(`(?i)^\{?` + guid + `\}?(?:/([^/]*))?$`)
	jobPrefix = regexp.MustCompile(`(?i)^[0-9a-f]{8}[0-9a-f-]{0,24}$`)
)

// ParseRef reads a job's GUID, "job/work item", or any Helix API URL of a job,
// a work item, its console or one of its files. Punctuation that came along
// from a log or a sentence is ignored, and so is the URL's host.
func ParseRef(text string) (Ref, error) {
	text = names.TrimPasted(text)
	if m := bareJob.FindStringSubmatch(text); m != nil {
		return Ref{Job: dashed(m), WorkItem: names.Trim(m[6])}, nil
	}
	m := jobURL.FindStringSubmatch(text)
	if m == nil {
		if _, err := httpx.ParseURL(text); err == nil {
			return Ref{}, fault.New(fault.ErrUnrecognized, fmt.Sprintf("%s names no Helix job: give the job's GUID or a URL with /api/jobs/<GUID>. If it links to a file, download it by URL", httpx.Quotable(text)))
		}
		return Ref{}, fault.New(fault.ErrUnrecognized, fmt.Sprintf("%q is not a Helix job: give its GUID, or a URL with /api/jobs/<GUID>", httpx.Quotable(text)))
	}
	ref := Ref{Job: dashed(m)}
	segments := strings.SplitN(strings.Trim(m[6], "/"), "/", 4)
	if len(segments) >= 2 && strings.EqualFold(segments[0], "workitems") {
		ref.WorkItem = unescape(segments[1])
		if len(segments) == 4 && strings.EqualFold(segments[2], "files") {
			ref.File = unescape(segments[3])
		}
	}
	return ref, nil
}

func dashed(match []string) string {
	return strings.ToLower(strings.Join(match[1:6], "-"))
}

// unescape keeps a name that was pasted already decoded, such as "100%".
func unescape(segment string) string {
	if name, err := url.PathUnescape(segment); err == nil {
		return name
	}
	return segment
}

// resolve is ParseRef, and also checks a URL's host and expands the start of a job id seen before.
func (c *Client) resolve(ctx context.Context, text string) (Ref, error) {
	ref, err := ParseRef(text)
	text = names.TrimPasted(text)
	if err == nil && jobURL.MatchString(text) {
		return ref, hosts.Helix.Check(ctx, c.BaseURL(), text)
	}
	prefix := strings.ToLower(text)
	if err == nil || !jobPrefix.MatchString(prefix) {
		return ref, err
	}
	seen, err := c.api.Recall(ctx, jobFact+prefix)
	for i := range seen {
		seen[i] = strings.TrimPrefix(seen[i], jobFact)
	}
	slices.Sort(seen)
	switch {
	case err != nil:
		return Ref{}, fmt.Errorf("cannot look up the short id %s; give the job's whole GUID: %w", prefix, err)
	case len(seen) == 0:
		return Ref{}, fault.New(ErrNotFound, fmt.Sprintf("no job in the cache starts with %s, and Helix cannot look up a short id: give the job's whole GUID", prefix))
	case len(seen) > 1:
		return Ref{}, fault.Invalid(fmt.Sprintf("the short id %s is ambiguous: give one of %s", prefix, english.Some(seen, 5)))
	}
	return Ref{Job: seen[0]}, nil
}

const jobFact = "job "

// resolveItem is resolve for a call that needs a work item. A name given on
// its own wins over one in the URL.
func (c *Client) resolveItem(ctx context.Context, job, workItem string) (Ref, error) {
	ref, err := c.resolve(ctx, job)
	if err != nil {
		return Ref{}, err
	}
	workItem = names.Trim(workItem)
	// Older Helix SDKs print a work item as "job/name".
	if named, err := ParseRef(workItem); err == nil && named.Job == ref.Job && named.WorkItem != "" {
		workItem = named.WorkItem
	}
	ref.WorkItem = cmp.Or(workItem, ref.WorkItem)
	switch {
	case ref.WorkItem == "":
		return Ref{}, fault.Invalid("no work item was named: give its name, or a URL with /workitems/<name>. The job's status lists the names")
	case strings.Contains(ref.WorkItem, "/"), strings.Trim(ref.WorkItem, ".") == "":
		return Ref{}, fault.Invalid(fmt.Sprintf("Helix cannot address a work item named %q. It replaces each / by - on submission; the job's status lists the names", httpx.Quotable(ref.WorkItem)))
	}
	return ref, nil
}
