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

// span is a step that ran, with its times as cutStamp gives them.
type span struct {
	wireStep
	kind             opener
	start, end, late string // late is a second past the end
}

func (s span) holds(second string) bool { return s.start <= second && second <= s.end }

type splitter struct {
	spans []span
	// overlapping steps ran side by side, so only their times can tell their lines apart.
	overlapping bool
	// approximate is set once times alone have had to decide.
	approximate bool

	current          int
	now              string
	opened, sawError bool // in the current step
	actionDepth      int
}

func newSplitter(steps []wireStep) *splitter {
	s := &splitter{}
	for _, step := range slices.SortedStableFunc(slices.Values(steps), func(a, b wireStep) int { return cmp.Compare(a.Number, b.Number) }) {
		if step.Conclusion == "skipped" || (step.StartedAt.IsZero() && step.Conclusion == "") {
			continue
		}
		next := span{wireStep: step, kind: step.opener(), start: step.StartedAt.Format(secondLayout), end: "9", late: "9"}
		if end := step.CompletedAt.Time; !end.IsZero() {
			next.end, next.late = end.Format(secondLayout), end.Add(time.Second).Format(secondLayout)
		}
		if n := len(s.spans); n > 0 && !step.StartedAt.IsZero() && s.spans[n-1].CompletedAt.Sub(step.StartedAt.Time) > time.Second {
			s.overlapping = true
		}
		s.spans = append(s.spans, next)
	}
	return s
}

// distrustTimes is for a log that lies wholly outside its steps' times, as under a wrong clock.
func (s *splitter) distrustTimes(first string) {
	const slack = time.Hour
	at, err := time.Parse(secondLayout, first)
	if err != nil || slices.ContainsFunc(s.spans, func(step span) bool { return step.StartedAt.Sub(at).Abs() < slack }) {
		return
	}
	s.overlapping, s.approximate = false, true
	for i := range s.spans {
		s.spans[i].start, s.spans[i].end, s.spans[i].late = "0", "9", "9"
	}
}

// belongs takes each line in turn, and reports whether it is of a wanted step.
func (s *splitter) belongs(line []byte, wanted func(wireStep) bool) bool {
	if len(s.spans) == 0 {
		return false
	}
	if second, text := cutStamp(line); second != nil {
		if s.now == "" {
			s.distrustTimes(string(second))
		}
		if s.now != string(second) {
			s.now = string(second)
		}
		s.advance(text)
	}
	if s.overlapping {
		s.approximate = true
		return slices.ContainsFunc(s.spans, func(step span) bool { return step.start <= s.now && s.now <= step.late && wanted(step.wireStep) })
	}
	return wanted(s.spans[s.current].wireStep)
}

func (s *splitter) advance(text []byte) {
	current, kind := s.spans[s.current], openerOf(text)
	over := s.now > current.end
	switch {
	case kind != noOpener && kind == current.kind && !s.opened && !over:
		s.opened = true
	// A composite action opens each of its parts as a step does. And a failed step ends only after its error.
	case kind != noOpener && (over || (s.actionDepth == 0 && (s.sawError || current.Conclusion != "failure"))):
		s.moveTo(true, func(next span) bool { return next.start <= s.now && s.now <= next.late && next.opensWith(kind) })
	case over:
		// Some steps have no opener. Otherwise one was missed, which shows a second later.
		if s.moveTo(false, func(next span) bool { return next.holds(s.now) && (next.kind == noOpener || s.now > current.late) }) {
			s.approximate = s.approximate || s.spans[s.current].kind != noOpener
		}
	}
	switch {
	case !bytes.HasPrefix(text, []byte("##[")):
	case bytes.HasPrefix(text, []byte("##[error]")):
		s.sawError = true
	case bytes.HasPrefix(text, []byte("##[start-action")):
		s.actionDepth++
	case bytes.HasPrefix(text, []byte("##[end-action")):
		s.actionDepth = max(s.actionDepth-1, 0)
	}
}

// opensWith allows for a step of the user's own whose name starts with "Post".
func (s span) opensWith(kind opener) bool {
	return s.kind == kind || (s.kind == postOpener && kind == runOpener && !strings.HasPrefix(s.Name, "Post Run "))
}

// moveTo takes the first later step that fits, preferring one that has not ended yet.
func (s *splitter) moveTo(opened bool, fits func(span) bool) bool {
	later := s.spans[s.current+1:]
	at := slices.IndexFunc(later, func(next span) bool { return fits(next) && s.now <= next.end })
	if at < 0 {
		at = slices.IndexFunc(later, fits)
	}
	if at >= 0 {
		s.current, s.opened, s.sawError, s.actionDepth = s.current+1+at, opened, false, 0
	}
	return at >= 0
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
