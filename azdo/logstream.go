package azdo

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/slots"
)

// OpenLog returns a log as the service has it: not masked, and not safe to
// show. The caller closes it.
func (s *Snapshot) OpenLog(ctx context.Context, id int) (io.ReadCloser, error) {
	if s.client.searchDisabled {
		return nil, ErrSearchDisabled
	}
	stream, err := httpx.Searchable(s.openLog(ctx, id))
	if err != nil {
		return nil, err
	}
	return stream, nil
}

func (s *Snapshot) logName(id int) string { return fmt.Sprint(s.path(), "/", s.part("logs/"), id) }

// finalLogName is that of a log which can no longer grow.
func (s *Snapshot) finalLogName(id int) string { return s.logName(id) + " " + s.version }

func (s *Snapshot) openLog(ctx context.Context, id int) (*httpx.Stream, error) {
	api, growing := s.client.api, s.logName(id)
	// The refresh below must not reach the fetch, which builds on what is stored.
	fetch := func(shared context.Context) (*httpx.Stream, error) {
		return s.fetchNewLines(slots.PartyOf(shared).In(ctx), id)
	}
	switch {
	case s.lifetime() == onceFinished:
		return api.Cached(ctx, s.finalLogName(id), asLongAsUsed, fetch)
	case api.Remembers(ctx, "fresh "+s.finalLogName(id)):
		return api.Cached(ctx, growing, onceFinished, fetch)
	}
	stream, err := api.Cached(cache.WithRefresh(ctx), growing, onceFinished, fetch)
	if err == nil {
		api.Remember(ctx, "fresh "+s.finalLogName(id), whileRunning)
	}
	return stream, err
}

// overlap is how many stored lines are asked for again. Whether startLine counts
// from 0 or from 1 is not documented, so all of them come back, or all but the first.
const overlap = 3

// fetchNewLines returns the whole log. If a start of it is stored, only what follows is fetched.
func (s *Snapshot) fetchNewLines(ctx context.Context, id int) (*httpx.Stream, error) {
	known, ok := measure(s.client.api.Stored(ctx, s.logName(id)))
	if !ok || known.lines <= overlap {
		return s.fetchLines(ctx, id, 0)
	}
	answer, err := s.fetchLines(ctx, id, known.lines-overlap+1)
	if err != nil {
		return nil, err
	}
	rest := bufio.NewReader(answer)
	stored := s.client.api.Stored(ctx, s.logName(id))
	if stored != nil && stored.Size == known.size && known.skipOverlap(rest) {
		return &httpx.Stream{ReadCloser: joined{io.MultiReader(io.LimitReader(stored, known.wholeLineBytes), rest), stored, answer}, Size: -1}, nil
	}
	if answer.Close(); stored != nil {
		stored.Close()
	}
	return s.fetchLines(ctx, id, 0)
}

// storedLog is the extent of a log's stored start. Its last line may be unfinished, and then does not count.
type storedLog struct {
	size, wholeLineBytes int64
	lines                int
	first                uint32   // the checksum of the first line
	last                 []uint32 // and of the last ones
}

func measure(stream *httpx.Stream) (log storedLog, ok bool) {
	if stream == nil {
		return log, false
	}
	defer stream.Close()
	log.size = stream.Size
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return log, err == io.EOF
		}
		if log.lines++; log.lines == 1 {
			log.first = checksum(line)
		}
		log.wholeLineBytes += int64(len(line))
		log.last = append(log.last[max(len(log.last)-overlap+1, 0):], checksum(line))
	}
}

func checksum(line string) uint32 {
	return crc32.ChecksumIEEE([]byte(strings.Trim(line, "\r\n\uFEFF")))
}

// skipOverlap reads the lines that are already stored, and reports whether it is sure of having found their end.
func (log storedLog) skipOverlap(answer *bufio.Reader) bool {
	var read []uint32
	for range overlap {
		line, err := answer.ReadString('\n')
		if err != nil && (err != io.EOF || line == "") {
			return false
		}
		// The log's first line may mean that startLine was ignored.
		if read = append(read, checksum(line)); read[0] == log.first {
			return false
		}
		if slices.Equal(read, log.last[1:]) {
			// Among equal lines, one cannot tell which of them came back.
			return !slices.Equal(read, log.last[:overlap-1])
		}
	}
	return slices.Equal(read, log.last)
}

type joined struct {
	io.Reader
	first, second io.Closer
}

func (j joined) Close() error {
	j.first.Close()
	return j.second.Close()
}

// fetchLines starts at about the given line, or at the first for 0.
func (s *Snapshot) fetchLines(ctx context.Context, id, start int) (*httpx.Stream, error) {
	query := url.Values{}
	if start > 0 {
		query.Set("startLine", strconv.Itoa(start))
	}
	// A start past the end gives nothing, and so may a task that has only just begun.
	opts := httpx.StreamOptions{Accept: "text/plain", NotEmpty: start == 0 && s.Build.Completed()}
	stream, err := s.client.open(ctx, s.route(s.part("logs/"+strconv.Itoa(id)), query), opts)
	if err != nil || !strings.HasPrefix(stream.ContentType, "application/json") {
		return stream, err
	}
	text, w := io.Pipe()
	go func() {
		defer stream.Close()
		w.CloseWithError(copyJSONLines(w, stream))
	}()
	return &httpx.Stream{ReadCloser: text, Size: -1}, nil
}

// copyJSONLines reads the log's other form, {"count":n,"value":["line",…]}.
func copyJSONLines(w io.Writer, r io.Reader) error {
	decoder, out := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), bufio.NewWriter(w)
	for inLines := false; ; {
		token, err := decoder.Token()
		if err != nil {
			return fmt.Errorf("the log came as JSON that holds no whole list of lines: %s", httpx.Quotable(err.Error()))
		}
		switch line, isText := token.(string); {
		case token == json.Delim('['):
			inLines = true
		case token == json.Delim(']'):
			return out.Flush()
		case inLines && isText:
			if _, err := out.WriteString(line + "\n"); err != nil {
				return err
			}
		}
	}
}
