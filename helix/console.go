package helix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/replicas"
)

const (
	defaultTailLines = 500
	maxTailBytes     = 4 << 20

	// Part of the address of the notice that stands in for a dead-lettered item's console.
	deadLetterPage = "helix-workitem-deadletter"
	deadLetterFact = replicas.Common + "dead letter "
)

var errDeadLettered = fault.New(ErrNotFound, "the work item was dead-lettered: no machine finished it, so it has no console log. Run it again, and check that its queue still exists")

func refuseDeadLetterPage(next *url.URL) error {
	if strings.Contains(strings.ToLower(next.Path), deadLetterPage) {
		return errDeadLettered
	}
	return nil
}

func (it item) deadLettered() bool {
	return strings.Contains(strings.ToLower(it.ConsoleOutputURI), deadLetterPage)
}

func (c *Client) openConsole(ctx context.Context, it item, onRead func(int)) (*httpx.Stream, error) {
	opts := httpx.StreamOptions{OnRead: onRead, NotEmpty: !it.mayChange()}
	route := c.route(it.path()+"/console", nil)
	if it.mayChange() {
		stream, err := c.api.Open(ctx, route, opts)
		if httpx.StatusCode(err) == 404 {
			err = fault.New(ErrNotFound, fmt.Sprintf("%s is %s and has no console log yet: ask again later", shown(it.Name), shown(cmp.Or(it.State, "not started"))))
		}
		return stream, err
	}
	if c.api.Remembers(ctx, deadLetterFact+it.path()) {
		return nil, errDeadLettered
	}
	stream, err := c.api.Cached(ctx, it.path()+"/console", asLongAsKept, func(ctx context.Context) (*httpx.Stream, error) {
		// The list's link saves a redirect.
		direct := c.isStorage(it.ConsoleOutputURI) && !it.deadLettered()
		if direct {
			if stream, err := c.openLink(ctx, it.job, it.ConsoleOutputURI, opts); !refused(err) {
				return stream, err
			}
		}
		// This route has given real output even for a dead-lettered item.
		stream, err := c.api.Open(ctx, route, opts)
		// For a private job it may lead to a link that wants the job's signature.
		if _, notAPI := ParseRef(it.ConsoleOutputURI); refused(err) && notAPI != nil && it.ConsoleOutputURI != "" && !direct && !it.deadLettered() && c.signedIn(ctx) {
			return c.openLink(ctx, it.job, it.ConsoleOutputURI, opts)
		}
		return stream, err
	})
	if err == errDeadLettered || (it.deadLettered() && errors.Is(err, ErrNotFound)) {
		c.api.Remember(ctx, deadLetterFact+it.path(), onceFinished)
		return nil, errDeadLettered
	}
	return stream, err
}

const emptyConsoleNote = "Helix sent an empty console log. Either the item printed nothing, or a proxy dropped it."

// OpenConsole returns a work item's console log as Helix has it: not masked, and not
// safe to show. The caller closes it.
func (c *Client) OpenConsole(ctx context.Context, job, workItem string) (io.ReadCloser, error) {
	it, _, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	stream, err := httpx.Searchable(c.openConsole(ctx, it, nil))
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// ConsoleOptions adjusts [Client.Console].
type ConsoleOptions struct {
	TailLines int // default 500; negative for all
}

// Console is the end of a console log.
type Console struct {
	WorkItem   string `json:"workItem"`
	Text       string `json:"text"`
	TotalLines int    `json:"totalLines"`
	Truncated  bool   `json:"truncated"`
	Note       string `json:"note,omitempty"` // what was left out, and how to get it
}

// Console returns the last lines of a work item's console log, and at most 4 MB.
func (c *Client) Console(ctx context.Context, job, workItem string, opts *ConsoleOptions) (*Console, error) {
	opts = cmp.Or(opts, &ConsoleOptions{})
	it, _, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	stream, err := httpx.Searchable(c.openConsole(ctx, it, nil))
	if errors.Is(err, httpx.ErrEmpty) { // which Helix does send for some failed items
		return &Console{WorkItem: shown(it.Name), Note: emptyConsoleNote}, nil
	} else if err != nil {
		return nil, err
	}
	defer stream.Close()
	ending, err := logtext.Tail(ctx, stream, cmp.Or(opts.TailLines, defaultTailLines), maxTailBytes)
	if err != nil {
		return nil, fmt.Errorf("the console of %s: %w", shown(it.Name), err)
	}
	console := &Console{WorkItem: shown(it.Name), TotalLines: ending.TotalLines, Truncated: len(ending.Lines) < ending.TotalLines}
	if len(ending.Lines) > 0 {
		console.Text = strings.Join(ending.Lines, "\n") + "\n"
	}
	switch {
	case console.Truncated:
		console.Note = fmt.Sprintf("These are the last %d of %d lines. For the rest, ask for a longer tail, search the log or download it.", len(ending.Lines), ending.TotalLines)
	case it.verdict == inProgress:
		console.Note = "The work item is still running, so the log is not complete."
	case ending.TotalLines == 0:
		console.Note = "The console log is empty."
	}
	return console, nil
}

var consoleHeader = regexp.MustCompile(`(?i)Console log: '(.+)' from job ([0-9a-f-]{36})`)

// ownerOfConsole finds the work item behind a link into storage, which only
// the first line of a console log tells.
func (c *Client) ownerOfConsole(ctx context.Context, link *url.URL) (Ref, error) {
	notConsole := fault.Invalid(fmt.Sprintf("%s is not a console log that names its job: download it by URL, then diagnose the file", httpx.Display(link)))
	if !strings.HasPrefix(strings.ToLower(names.Base(link.Path)), "console") {
		return Ref{}, notConsole
	}
	if c.searchDisabled {
		return Ref{}, ErrSearchDisabled
	}
	stream, err := c.api.Open(ctx, link.String(), httpx.StreamOptions{})
	if err != nil {
		return Ref{}, err
	}
	defer stream.Close()
	head, err := io.ReadAll(io.LimitReader(stream, 4096))
	if err != nil {
		return Ref{}, err
	}
	m := consoleHeader.FindSubmatch(head)
	if m == nil {
		return Ref{}, notConsole
	}
	ref, err := ParseRef(string(m[2]))
	ref.WorkItem = string(m[1])
	return ref, err
}
