package azdo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	defaultTailLines = 500
	maxTailBytes     = 4 << 20
	// A shorter log is fetched whole, since a search or a diagnosis is likely to follow.
	minLinesForRange = 2000
)

// LogOptions adjusts [Client.Log].
type LogOptions struct {
	TailLines int // default 500; negative for all
}

// Log is the end of a log.
type Log struct {
	LogID      int    `json:"logId"`
	Text       string `json:"text"`
	TotalLines int    `json:"totalLines"`
	Truncated  bool   `json:"truncated"`
	Note       string `json:"note,omitempty"` // what was left out, and how to get it
}

// Log returns the last lines of one of a build's logs, and at most 4 MB. The
// id may be 0 when build is the URL of a log, a job or a task.
func (c *Client) Log(ctx context.Context, build string, id int, opts *LogOptions) (*Log, error) {
	lines := cmp.Or(cmp.Or(opts, &LogOptions{}).TailLines, defaultTailLines)
	s, id, err := c.findLog(ctx, build, id)
	if err != nil {
		return nil, err
	}
	ending, err := s.tail(ctx, id, lines)
	if err != nil {
		return nil, err
	}
	log := &Log{LogID: id, TotalLines: ending.TotalLines, Truncated: len(ending.Lines) < ending.TotalLines}
	if len(ending.Lines) > 0 {
		log.Text = strings.Join(ending.Lines, "\n") + "\n"
	}
	switch {
	case log.Truncated:
		log.Note = fmt.Sprintf("These are the last %d of %d lines. For the rest, ask for a longer tail or search the log.", len(ending.Lines), ending.TotalLines)
	case ending.TotalLines == 0:
		log.Note = "The log is empty."
	}
	return log, nil
}

func (s *Snapshot) tail(ctx context.Context, id, lines int) (*logtext.Ending, error) {
	read := func(stream *httpx.Stream, err error) (*logtext.Ending, error) {
		if stream, err = httpx.Searchable(stream, err); err != nil {
			return nil, err
		}
		defer stream.Close()
		return logtext.Tail(ctx, asNumbered(stream), lines, maxTailBytes)
	}
	if total := s.linesOfLongLog(ctx, id, lines); total > 0 {
		// One line early, so that enough comes back however the service counts.
		start := total - lines - 1
		ending, err := read(s.client.api.Cached(ctx, s.finalLogName(id)+" from "+strconv.Itoa(start), asLongAsUsed, func(ctx context.Context) (*httpx.Stream, error) {
			return s.fetchLines(ctx, id, start)
		}))
		if err != nil {
			return nil, err
		}
		if ending.TotalLines >= lines {
			ending.TotalLines = total
			return ending, nil
		}
	}
	return read(s.openLog(ctx, id))
}

// linesOfLongLog returns a log's length if only its end is worth fetching, or else 0.
func (s *Snapshot) linesOfLongLog(ctx context.Context, id, wanted int) int {
	if wanted < 0 || s.lifetime() != onceFinished {
		return 0
	}
	if stored := s.client.api.Stored(ctx, s.finalLogName(id)); stored != nil {
		stored.Close()
		return 0
	}
	logs, _ := s.listLogs(ctx) // without the list, the whole log does as well
	for _, log := range logs {
		if total := int(log.LineCount); int(log.ID) == id && total > minLinesForRange && total/4 > wanted {
			return total
		}
	}
	return 0
}

// asNumbered makes lines count as on the build's page, where only LF ends one.
// It also drops the byte order marks that join a log's pages.
func asNumbered(r io.Reader) io.Reader {
	return transform.NewReader(r, runes.Remove(runes.Predicate(func(r rune) bool { return r == '\r' || r == '\uFEFF' })))
}

type wireLog struct{ ID, LineCount wireNumber }

func (s *Snapshot) listLogs(ctx context.Context) ([]wireLog, error) {
	list, err := getJSON(ctx, s.client, s.address(s.part("logs"))(nil), followsBuild[wireList[wireLog]](s))
	return list.Value, err
}

// findLog prefers an id given on its own to what the URL names.
func (c *Client) findLog(ctx context.Context, build string, id int) (*Snapshot, int, error) {
	ref, err := ParseRef(build)
	if err != nil {
		return nil, 0, err
	}
	if id = cmp.Or(id, ref.Log); id < 0 || (id == 0 && ref.Record == "") {
		return nil, 0, fault.Invalid("no log was named: give its id, which the timeline lists, or the URL of a task. One can also search all of a build's logs")
	}
	s, err := c.Snapshot(ctx, build)
	if err != nil || id > 0 {
		return s, id, err
	}
	records, err := s.Records(ctx)
	if err != nil {
		return nil, 0, err
	}
	switch record := byID(records)[ref.Record]; {
	case record == nil:
		return nil, 0, fault.New(ErrNotFound, "the URL names a job or task that is not in the build's latest attempt: give a log id from the timeline")
	case record.Log.ID == 0:
		return nil, 0, fault.New(ErrNotFound, fmt.Sprintf("%s has no log: it is %s", record.Name, cmp.Or(record.Result, record.State, "not started")))
	default:
		return s, record.Log.ID, nil
	}
}
