package ghactions

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// A log holds no step names or numbers. A splitter finds them from the lines
// that open a step, and from the steps' times, which are whole seconds.

const secondLayout = "2006-01-02T15:04:05"

// An opener is the kind of line with which a step begins.
type opener int

const (
	noOpener opener = iota
	runOpener
	postOpener
	endOpener
)

var runnersOwnStep = regexp.MustCompile(`^(?:Set up job|Set up runner|Complete runner|Initialize containers|Stop containers|(?:Build|Pull) \S+/\S+[@:]\S+)$`)

func (w wireStep) opener() opener {
	switch {
	case w.Name == "Complete job":
		return endOpener
	case strings.HasPrefix(w.Name, "Post "):
		return postOpener
	case runnersOwnStep.MatchString(w.Name):
		return noOpener
	}
	return runOpener
}

func openerOf(text []byte) opener {
	switch {
	case bytes.HasPrefix(text, []byte("##[group]Run ")):
		return runOpener
	case bytes.HasPrefix(text, []byte("Post job cleanup.")):
		return postOpener
	case bytes.HasPrefix(text, []byte("Cleaning up orphan processes")):
		return endOpener
	}
	return noOpener
}

// cutStamp returns a line's time to the second, as text that sorts, or nil for
// a later line of a message. Each block of a log may open with a byte order mark.
func cutStamp(line []byte) (second, text []byte) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	const longest = len(secondLayout) + 12
	if len(line) <= len(secondLayout) || line[4] != '-' || line[10] != 'T' || line[13] != ':' {
		return nil, line
	}
	end := bytes.IndexByte(line[:min(len(line), longest)], 'Z')
	if end < len(secondLayout) {
		return nil, line
	}
	return line[:len(secondLayout)], bytes.TrimPrefix(line[end+1:], []byte(" "))
}

var errorMark = []byte("##[error]")

// span is a step that ran, with its times as cutStamp gives them.
type span struct {
	wireStep
	kind             opener
	start, end, late string // late is a second past the end
	wanted           bool

	openedBy opener
	byTime   bool // it was entered before any opener
	erred    bool
}

func (s span) holds(second string) bool { return s.start <= second && second <= s.end }

// opensWith allows for a step of the user's own whose name starts with "Post".
func (s span) opensWith(kind opener) bool {
	return s.kind == kind || (s.kind == postOpener && kind == runOpener && !strings.HasPrefix(s.Name, "Post Run "))
}

// A method is a way to split a log.
type method int

const (
	byTimes   method = iota
	byOpeners        // each opener starts the next step, whenever it comes
	// widely is byTimes, but gives a wanted step all of its last second.
	widely
)

// splitter serves one reading of a log.
type splitter struct {
	method
	spans []span
	// overlapping steps ran side by side, so only their times can tell their lines apart.
	overlapping bool

	// approximate is true unless both times and openers bear the split out, and lost if neither does.
	approximate, lost bool
	// disputed is true if a wanted step may go on past the opener at which it was left.
	disputed bool
	// clockAgrees is true if the log starts when its first step does.
	clockAgrees bool
	// surplus is true if there were more openers than steps.
	surplus bool

	current     int
	now         string
	wantedUntil string // the end of the last wanted step that was left
	exited      bool   // the current step has told its exit code
	actionDepth int
}

func newSplitter(steps []wireStep, wanted func(wireStep) bool, m method) *splitter {
	s := &splitter{method: m}
	for _, step := range slices.SortedStableFunc(slices.Values(steps), func(a, b wireStep) int { return cmp.Compare(a.Number, b.Number) }) {
		if step.Conclusion == "skipped" || (step.StartedAt.IsZero() && step.Conclusion == "") {
			continue
		}
		next := span{wireStep: step, kind: step.opener(), wanted: wanted(step), start: step.StartedAt.Format(secondLayout), end: "9", late: "9"}
		if end := step.CompletedAt.Time; !end.IsZero() {
			next.end, next.late = end.Format(secondLayout), end.Add(time.Second).Format(secondLayout)
		}
		if n := len(s.spans); m != byOpeners && n > 0 && !step.StartedAt.IsZero() && s.spans[n-1].CompletedAt.Sub(step.StartedAt.Time) > time.Second {
			s.overlapping, s.approximate = true, true
		}
		s.spans = append(s.spans, next)
	}
	return s
}

// readSteps has read go through a log by the steps' times and, if those do not
// fit it, once more by openers alone. It returns the better reading.
func readSteps[T any](steps []wireStep, wanted func(wireStep) bool, read func(*splitter) (T, error)) (T, *splitter, error) {
	timed, counted := newSplitter(steps, wanted, byTimes), newSplitter(steps, wanted, byOpeners)
	first, err := read(timed)
	if err != nil || timed.timesFit() {
		return first, timed, err
	}
	second, err := read(counted)
	switch {
	case err != nil || counted.openersFit():
	case timed.clockAgrees:
		timed.approximate = true
		return first, timed, nil
	default:
		counted.approximate, counted.lost = true, true
	}
	return second, counted, err
}

// timesFit is true if no step was missed on the way to the wanted ones, and openers bound those.
func (s *splitter) timesFit() bool {
	if s.overlapping {
		return s.clockAgrees
	}
	missed := false
	for i, step := range s.spans {
		missed = missed || (step.kind != noOpener && step.openedBy == noOpener)
		bounds := (step.wanted && step.kind != noOpener) || (i > 0 && s.spans[i-1].wanted && step.kind == runOpener)
		if (step.wanted && (missed || i > s.current)) || (bounds && (missed || step.byTime)) {
			return false
		}
	}
	return !s.missesError()
}

// openersFit is true if each step has one opener.
func (s *splitter) openersFit() bool {
	return !s.surplus && !s.missesError() && !slices.ContainsFunc(s.spans, func(step span) bool {
		return step.openedBy == noOpener && (step.kind == runOpener || step.wanted)
	})
}

// missesError is true if the error with which a failed step ends was taken for another step's.
func (s *splitter) missesError() bool {
	isFailed := func(step span) bool { return step.wanted && step.failed() }
	return !s.overlapping && slices.ContainsFunc(s.spans, isFailed) && slices.ContainsFunc(s.spans, func(step span) bool { return step.erred }) &&
		!slices.ContainsFunc(s.spans, func(step span) bool { return isFailed(step) && step.erred })
}

// belongs takes each line in turn, and reports whether it is of a wanted step.
func (s *splitter) belongs(line []byte) bool {
	if len(s.spans) == 0 {
		return false
	}
	second, text := cutStamp(line)
	if second != nil && s.now != string(second) {
		if first := s.spans[0]; s.now == "" {
			s.clockAgrees = first.StartedAt.Add(-time.Second).Format(secondLayout) <= string(second) && string(second) <= first.late
		}
		s.now = string(second)
	}
	// Among lines with a time, one without goes on the message above it.
	if second != nil || (s.now == "" && s.method == byOpeners) {
		s.advance(text)
	}
	if s.overlapping {
		return slices.ContainsFunc(s.spans, func(step span) bool { return step.wanted && step.start <= s.now && s.now <= step.late })
	}
	return s.spans[s.current].wanted || (s.method == widely && s.now <= s.wantedUntil)
}

func (s *splitter) advance(text []byte) {
	if s.method == byOpeners {
		s.followOpeners(openerOf(text))
	} else {
		s.followTimes(openerOf(text))
	}
	switch {
	case !bytes.HasPrefix(text, []byte("##[")):
	case bytes.HasPrefix(text, errorMark):
		s.spans[s.current].erred = true
		s.exited = s.exited || bytes.HasPrefix(text[len(errorMark):], []byte("Process completed with exit code"))
	case bytes.HasPrefix(text, []byte("##[start-action")):
		s.actionDepth++
	case bytes.HasPrefix(text, []byte("##[end-action")):
		s.actionDepth = max(s.actionDepth-1, 0)
	}
}

func (s *splitter) followTimes(kind opener) {
	current := &s.spans[s.current]
	over := s.now > current.end
	// A composite action opens each of its parts as a step does, and a part can print an error and go on.
	mayEnd := s.actionDepth == 0 && (current.Conclusion != "failure" || s.exited || (current.erred && kind != runOpener))
	switch {
	case kind != noOpener && kind == current.kind && current.openedBy == noOpener && !over:
		current.openedBy = kind
	case kind != noOpener && (over || mayEnd):
		moved := s.moveTo(kind, func(next span) bool { return next.start <= s.now && s.now <= next.late && next.opensWith(kind) })
		s.disputed = s.disputed || (!moved && kind == runOpener && s.now <= s.wantedUntil)
	case over:
		// Some steps have no opener. Otherwise one was missed, which shows a second later.
		s.moveTo(noOpener, func(next span) bool { return next.holds(s.now) && (next.kind == noOpener || s.now > current.late) })
	}
}

func (s *splitter) followOpeners(kind opener) {
	switch current := &s.spans[s.current]; {
	case kind == noOpener || s.actionDepth > 0:
		return
	case kind == current.kind && current.openedBy == noOpener:
		current.openedBy = kind
	case !s.moveTo(kind, func(next span) bool { return next.opensWith(kind) }):
		// A composite action cleans up after each of its parts.
		s.surplus = s.surplus || kind == runOpener || (current.kind == postOpener && current.openedBy == runOpener && kind == postOpener)
		return
	}
	step := s.spans[s.current]
	s.approximate = s.approximate || s.now < step.start || s.now > step.StartedAt.Add(2*time.Second).Format(secondLayout)
}

// moveTo takes the first later step that fits. By times, it prefers one that has not ended yet.
func (s *splitter) moveTo(by opener, fits func(span) bool) bool {
	later := s.spans[s.current+1:]
	at := slices.IndexFunc(later, func(next span) bool { return fits(next) && (s.method == byOpeners || s.now <= next.end) })
	if at < 0 {
		if at = slices.IndexFunc(later, fits); at < 0 {
			return false
		}
	}
	if left := s.spans[s.current]; left.wanted && !left.CompletedAt.IsZero() {
		s.wantedUntil = left.end
	}
	later[at].openedBy, later[at].byTime = by, by == noOpener
	s.current, s.exited, s.actionDepth = s.current+1+at, false, 0
	return true
}

// lines yields the lines of a log that keep accepts, each with its time and its
// newline, and valid only until the next.
func lines(ctx context.Context, log io.Reader, keep func(line []byte) bool) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for block, err := range logtext.Blocks(ctx, log) {
			if err != nil {
				yield(nil, err)
				return
			}
			for line := range bytes.Lines(block) {
				if (keep == nil || keep(line)) && !yield(line, nil) {
					return
				}
			}
		}
	}
}
