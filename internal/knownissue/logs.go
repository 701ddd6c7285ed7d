package knownissue

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// An Opener opens a log as its service has it.
type Opener = func(context.Context) (io.ReadCloser, error)

// RawLines returns the lines that tell a failure and a few around them, with their times and colours. They are not safe to show.
func RawLines(ctx context.Context, open Opener, f classify.Finding) (lines []string, err error) {
	const reach, around = 60, 3
	before, own, after, err := classify.Locate(ctx, func() (io.ReadCloser, error) { return open(ctx) }, f, reach)
	if err != nil || len(own) == 0 {
		return nil, err
	}
	if f.Test == "" {
		// Its evidence may come from further off, as a guess does. Beside a test are only other tests.
		own = slices.Concat(before, own, after[:min(len(after), around)])
	}
	log, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	number := 0
	for block, err := range logtext.Blocks(ctx, hiddenEscapes{log}) {
		if err != nil {
			return nil, err
		}
		for raw := range bytes.Lines(block) {
			if number++; number == own[len(lines)].LineNumber {
				lines = append(lines, strings.ReplaceAll(string(raw[:min(len(raw)-1, 2*maxLineBytes)]), string(standIn), string(escape)))
			}
			if len(lines) == len(own) {
				return lines, nil
			}
		}
	}
	return lines, nil
}

const escape, standIn = '\x1b', '\x7f'

// hiddenEscapes keeps a log's colour codes from being stripped, while its lines are numbered as usual.
type hiddenEscapes struct{ log io.Reader }

func (h hiddenEscapes) Read(p []byte) (int, error) {
	n, err := h.log.Read(p)
	for i := range p[:n] {
		if p[i] == escape {
			p[i] = standIn
		}
	}
	return n, err
}

// Search returns a line for each rule that matches anywhere in a log, by the rule's id. It leaves out
// a match in a failure of the given tests, since a green log has those if its runner tried them again.
func Search(ctx context.Context, log io.Reader, rules *classify.KnownRules, tests ...string) (map[string]string, error) {
	// With an exit code even a green log has a failure, and each failure is told of every match that none owns.
	result, err := classify.Log(ctx, log, &classify.Options{Known: rules, Exit: &classify.Exit{Code: 1}})
	if err != nil {
		return nil, err
	}
	lines := map[string]string{}
	for _, f := range result.Failures {
		for _, match := range f.Known {
			if match.Elsewhere || !slices.Contains(tests, f.Test) {
				lines[match.ID] = match.Line
			}
		}
	}
	return lines, nil
}

var saysFailedToo = lazyRegexp(`\b(?:FAIL|FAILED|Error|error)\b`)

var saysPassed = lazyRegexp(`\[(?:PASS|SKIP)\]|--- (?:PASS|SKIP): |(?:^|Z )\s*(?:Passed|Skipped|PASS|ok) |\b(?:PASSED|SKIPPED)\b|\.\.\. (?:ok|ignored)\b|[✓✔√]`)

// WithoutPassing drops each rule of which any one text matches a line which says that a test passed or was skipped.
// The file beside a test's name may, since pytest gives a skipped test's position.
func WithoutPassing(ctx context.Context, open Opener, rules []Rule) ([]Rule, error) {
	var texts []*classify.KnownRule
	for _, rule := range rules {
		for _, text := range rule.Texts {
			alone, err := Rule{Texts: []string{text}, IsPattern: rule.IsPattern}.Compile(text)
			if err != nil {
				return rules, err
			}
			texts = append(texts, alone)
		}
	}
	log, err := open(ctx)
	if err != nil {
		return rules, err
	}
	defer log.Close()
	lines := passingLines(ctx, log)
	defer lines.Close()
	matched, err := Search(ctx, lines, classify.NewKnownRules(texts))
	return slices.DeleteFunc(rules, func(rule Rule) bool {
		return slices.ContainsFunc(rule.Texts, func(text string) bool {
			return matched[text] != "" && (rule.Tie != ByName || !strings.HasSuffix(text, beforeLineNumber))
		})
	}), err
}

func passingLines(ctx context.Context, log io.Reader) io.ReadCloser {
	marks := [][]byte{[]byte("PASS"), []byte("SKIP"), []byte("ed"), []byte("ok"), {0xe2}}
	return logtext.Filter(ctx, log, func(line []byte) bool {
		return slices.ContainsFunc(marks, func(mark []byte) bool { return bytes.Contains(line, mark) }) &&
			saysPassed().Match(line) && !saysFailedToo().Match(line)
	})
}
