package classify

import (
	"bytes"
	"strings"

	"github.com/hlx-ci/hlx/internal/digest"
)

// A digester gives each line of a log to a digest.
type digester struct {
	builder digest.Builder
	read    int
}

func (d *digester) scan(block []byte) {
	for line := range bytes.Lines(block) {
		d.read++
		// An event of `go test -json` that holds no output only repeats what its output says.
		if p := unwrap(line[:len(line)-1]); !isGoEvent(p.content) {
			if bytes.HasPrefix(p.text, []byte("##[")) {
				p.content = p.text
			}
			d.builder.Add(d.read, p.content)
		}
	}
}

func (d *digester) finish(causes []*event, ending []Line) []byte {
	const endLines = 100
	found := digest.Found{Own: map[int]string{}, IsEcho: isEcho}
	for _, e := range causes {
		if f := e.finding; !f.Guessed && !f.Unnamed {
			found.Named += max(f.Count, 1)
			message, _, _ := strings.Cut(f.Message, "\n")
			if found.Names = append(found.Names, f.Test, f.File, e.scope); f.Test != "" {
				found.Errors = append(found.Errors, message)
			}
			for _, l := range e.block {
				found.Own[l.LineNumber] = l.Line
			}
		} else if f.Category == InfrastructureError {
			found.Names = append(found.Names, f.Evidence...)
		}
	}
	for _, l := range lastMeaningful(ending, endLines) {
		if r := logRules().match(l.Line); r == nil || !r.failsStep && !r.aftermath {
			found.End = append(found.End, digest.Line{Number: l.LineNumber, Text: l.words()})
		}
	}
	return d.builder.Finish(found).Encode()
}

// isEcho is true of a line that a rule knows, unless as something that may be a failure of its own.
func isEcho(text string) bool {
	r := logRules().match(text)
	return r != nil && r.role != clue && r.role != proof || r == nil && routine().MatchString(strings.TrimPrefix(text, errorAnnotation))
}
