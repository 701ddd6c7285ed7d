package digest

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxLines       = 50_000 // distinct ones
	maxOpen        = 2000
	maxScriptLines = 100
	maxTextBytes   = 300
	// A file is named beside an error if it is within so many lines.
	linesBefore, linesAfter = 3, 6
)

// A Builder makes a digest of the lines that it is given. Its zero value is ready.
type Builder struct {
	digest   Digest
	lines    []Line // each distinct one, as it was first printed
	numbers  map[int]uint64
	recent   [linesBefore][]byte // by line number; empty for one that was kept or reports no error
	errorAt  int
	inScript bool
	// outputAt is the line after which the latest step's own output starts.
	outputAt int
}

// Add takes the next line, without its time. Numbers start at 1.
func (b *Builder) Add(number int, text []byte) {
	slot := &b.recent[number%linesBefore]
	if b.digest.Cut || b.takeScript(number, text) {
		*slot = (*slot)[:0]
		return
	}
	b.digest.StoppedEarly = b.digest.StoppedEarly || saysStopped(text)
	switch toneOf(text) {
	case reportsError:
		for n := max(number-linesBefore, 1); n < number; n++ {
			before := &b.recent[n%linesBefore]
			b.keepIfFile(n, *before)
			*before = (*before)[:0]
		}
		b.keep(number, text, true)
		b.errorAt = number
	case neutral:
		if b.errorAt == 0 || number > b.errorAt+linesAfter {
			*slot = append((*slot)[:0], text...)
			return
		}
		b.keepIfFile(number, text)
	}
	*slot = (*slot)[:0]
}

// takeScript reports whether a line is the runner's own, as its echo of the step's script is.
func (b *Builder) takeScript(number int, text []byte) bool {
	command, opens := bytes.CutPrefix(text, []byte("##[group]Run "))
	switch {
	case opens, string(text) == "Script contents:":
		b.inScript, b.outputAt, text = true, number, bytes.TrimPrefix(command, []byte("Script contents:"))
	case bytes.HasPrefix(text, []byte("====")) && bytes.Contains(text, []byte("= Starting Command Output =")):
		b.inScript, b.outputAt = false, number
		return true
	case bytes.HasPrefix(text, []byte("##[")):
		b.inScript = false
		return !bytes.HasPrefix(text, []byte("##[error]"))
	case !b.inScript || len(b.digest.Script) == maxScriptLines:
		b.inScript = false
		return false
	}
	if b.outputAt = number; len(text) > 0 {
		b.digest.Script = append(b.digest.Script, shown(string(text)))
	}
	return true
}

func shown(text string) string {
	return logtext.Cut(strings.TrimSpace(logtext.Clean(text)), maxTextBytes)
}

func (b *Builder) keepIfFile(number int, text []byte) {
	if len(text) > 0 && fileName.Match(text) && !progress.Match(text) {
		b.keep(number, text, false)
	}
}

func (b *Builder) keep(number int, raw []byte, isError bool) {
	if b.digest.Seen == nil {
		b.digest.Seen, b.numbers = map[uint64]Tally{}, map[int]uint64{}
	}
	text := string(raw)
	count, isSum := countIn(text)
	hash := hashOf(text, isError && !isSum)
	tally := b.digest.Seen[hash]
	if tally.Times == 0 {
		b.lines = append(b.lines, Line{Hash: hash, Number: number, Text: shown(text), IsError: isError})
	}
	if len(b.numbers) < 4*maxLines {
		b.numbers[number] = hash
	}
	b.digest.Seen[hash] = Tally{tally.Times + 1, max(tally.Count, count)}
	b.digest.Cut = len(b.lines) == maxLines
}

// Found is what the rules made of the same log.
type Found struct {
	Named int
	// Own has the text of the named failures' lines, by their numbers.
	Own map[int]string
	// Names are the failures' tests and files, and Errors the first lines of their messages.
	Names, Errors []string
	// IsEcho is true of a line that a rule knows to say nothing new.
	IsEcho func(text string) bool
	// End is the last lines that are not the runner's own, already safe to show, with their numbers and IsEcho.
	End []Line
}

// Finish returns the digest.
func (b *Builder) Finish(found Found) *Digest {
	d, own, said := &b.digest, map[uint64]bool{}, vocabulary{}
	for number, text := range found.Own {
		own[b.numbers[number]] = true
		said.add(text)
	}
	for _, name := range found.Names {
		said.add(name)
	}
	for _, l := range b.lines {
		shared, novel := said.compare(l.Text)
		retells := found.Named > 0 && shared > 1 && novel == 0 && d.Seen[l.Hash].Count == 0 && !position.MatchString(l.Text)
		if own[l.Hash] || retells || repeatsError(l.Text, found.Errors) {
			continue
		}
		if l.IsEcho = novel == 0 || found.IsEcho(l.Text) || advice.MatchString(l.Text); len(d.Open) < maxOpen {
			d.Open = append(d.Open, l)
		} else if !l.IsEcho {
			d.Cut = true
		}
	}
	for _, l := range found.End {
		if tone := toneOf([]byte(l.Text)); l.Number > b.outputAt && tone != reportsWarning {
			l.Text, l.IsError = logtext.Cut(l.Text, maxTextBytes), tone == reportsError
			l.IsEcho = l.IsEcho || tone != reportsPass && advice.MatchString(l.Text)
			d.End = append(d.End, l)
		}
	}
	d.Named = found.Named
	return d
}

// repeatsError is true of a summary's line for a failure, which may hold a value that varies.
func repeatsError(text string, errors []string) bool {
	const mostCompared, shortest = 100, 12
	for _, message := range errors[:min(len(errors), mostCompared)] {
		if len(message) >= shortest && strings.Contains(text, message) && !startsWithPosition([]byte(text)) {
			return true
		}
	}
	return false
}

// advice is what tools print under any failure.
var advice = regexp.MustCompile(`(?i)\b(?:re-?run|for more (?:info|detail)|to see|(?:please )?refer to|see (?:the|above|also|https?)|` +
	`there (?:are test failures|were failing tests)|required from|run with|complete log|get more help|help \d|resume the build|to debug|stack ?trace)`)

// A vocabulary is the words of the failures that were found, in lower case.
type vocabulary map[string]bool

var letters = regexp.MustCompile(`\pL{3,}`)

func (v vocabulary) add(text string) {
	for _, word := range letters.FindAllString(text, -1) {
		v[strings.ToLower(word)] = true
	}
}

// What any tool says of any failure.
var commonWords = func() vocabulary {
	v := vocabulary{}
	v.add(`the and for with was were are has have had been there this that these some all one more from out not did does due during after
		following above below test tests testing case cases suite suites spec specs example examples assertion assertions run runs ran
		running build task tasks target targets step job process command script execution result results summary report total time
		elapsed duration seconds sec finished completed done exit exited code status returned non zero short what went detected found
		file files check checks pending todo ignored excluded filtered measured flaky retry attempt try while listed generated
		collected collection interrupted items subprocess subtests detailed explanations worker make npm yarn pnpm ctest`)
	return v
}()

// compare counts a line's words that the vocabulary has, and those that it lacks. Common words count as neither.
func (v vocabulary) compare(text string) (shared, novel int) {
	for _, word := range letters.FindAllString(logtext.Stable(text), -1) {
		switch word = strings.ToLower(word); {
		case commonWords[word] || wordKinds[word] != 0:
		case v[word] || v[word+"exception"] || v[word+"error"]:
			shared++
		default:
			novel++
		}
	}
	return shared, novel
}
