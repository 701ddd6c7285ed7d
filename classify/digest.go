package classify

import (
	"bytes"
	"slices"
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
	const endLines = 60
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
	for _, l := range slices.Backward(ending) {
		if len(found.End) == endLines {
			break
		} else if l.isMarkup() || routine().MatchString(l.words()) {
			continue
		}
		r := logRules().match(l.Line)
		isRunners := r != nil && (r.failsStep || r.aftermath || r.role == stepEnded || r.role == echo && r.category == "")
		if !isRunners {
			found.End = append(found.End, digest.Line{Number: l.LineNumber, Text: l.words(), IsEcho: r != nil && r.saysNothingNew()})
		}
	}
	slices.Reverse(found.End)
	return d.builder.Finish(found).Encode()
}

func isEcho(text string) bool {
	if r := logRules().match(text); r != nil {
		return r.saysNothingNew()
	}
	return routine().MatchString(strings.TrimPrefix(text, errorAnnotation))
}

// saysNothingNew is false of a rule whose line may be a failure of its own, though it did not become one.
func (r *rule) saysNothingNew() bool { return r.role != clue && r.role != proof && r.role != raised }
