package azdo

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
)

// StepFailuresOptions adjusts [Snapshot.StepFailures].
type StepFailuresOptions struct {
	// Known are matched against the log and the issues.
	Known *classify.KnownRules
	// IssuesOnly does without the log, and so makes no request.
	IssuesOnly bool
}

// StepFailures is what went wrong in one record of a timeline.
type StepFailures struct {
	// Findings are all its own failures, the main one first. Those that it relays from Helix are among Mentions.
	Findings []classify.Finding `json:"findings,omitempty"`
	// Excerpt is the lines of the log that best explain them, in about 4 kB.
	Excerpt []classify.Line `json:"excerpt,omitempty"`
	// Digest is that of [classify.Result], if the log was read.
	Digest []byte `json:"digest,omitempty"`
	// Mentions are those of the issues, and the first 5,000 of the log.
	Mentions []HelixMention `json:"mentions,omitempty"`
}

// StepFailures reads a record's issues and its log. For a finished build, what the log shows is cached.
func (s *Snapshot) StepFailures(ctx context.Context, r Record, opts *StepFailuresOptions) (*StepFailures, error) {
	opts = cmp.Or(opts, &StepFailuresOptions{})
	failures, err := failuresInIssues(ctx, r, opts.Known)
	if err != nil {
		return nil, err
	}
	if !opts.IssuesOnly && r.Log.ID > 0 {
		logged, err := s.failuresInLog(ctx, r.Log.ID, opts.Known)
		if err != nil {
			return nil, err
		}
		// The log knows more, unless it is cut off before what the issues tell.
		if !report.HasProof(logged.Findings) && (len(logged.Findings) == 0 || report.HasProof(failures.Findings)) {
			logged.Findings = failures.Findings
		}
		logged.Mentions = append(failures.Mentions, logged.Mentions...)
		failures = logged
	}
	// Each error is also tested as one field, in which a rule's pattern can cross lines.
	for i, f := range failures.Findings {
		for _, message := range r.Errors() {
			if len(f.Evidence) > 0 && strings.HasPrefix(strings.TrimSpace(message), strings.TrimSpace(f.Evidence[0])) {
				failures.Findings[i].Known = slices.Concat(failures.Findings[i].Known, opts.Known.Match(message))
			}
		}
	}
	return failures, nil
}

// failuresInIssues reads a failed record's errors as the lines that they are in its log.
func failuresInIssues(ctx context.Context, r Record, known *classify.KnownRules) (*StepFailures, error) {
	failures := &StepFailures{}
	if messages := r.Errors(); len(messages) > 0 && r.Failed() {
		own, err := classifyOwn(ctx, strings.NewReader("##[error]"+strings.Join(messages, "\n##[error]")), known)
		if err != nil {
			return nil, err
		}
		failures.Findings = own.Findings
	}
	for _, issue := range r.Issues {
		for line := range strings.Lines(issue.Message) {
			if m, ok := parseMention([]byte(line)); ok {
				failures.Mentions = append(failures.Mentions, m)
			}
		}
	}
	return failures, nil
}

func (s *Snapshot) failuresInLog(ctx context.Context, id int, known *classify.KnownRules) (*StepFailures, error) {
	read := func() (*StepFailures, error) {
		log, err := s.OpenLog(ctx, id)
		if err != nil {
			return nil, err
		}
		defer log.Close()
		return classifyOwn(ctx, log, known)
	}
	if s.client.searchDisabled || s.lifetime() != onceFinished {
		return read()
	}
	return httpx.Derived(ctx, s.client.api, s.finalLogName(id)+" "+known.Fingerprint(), asLongAsUsed, read)
}

// classifyOwn leaves out the lines that relay Helix's failures, so that what it finds is the step's own.
func classifyOwn(ctx context.Context, log io.Reader, known *classify.KnownRules) (*StepFailures, error) {
	var mentions []HelixMention
	lines, preamble := 0, 0
	own := logtext.Filter(ctx, log, func(line []byte) bool {
		if lines++; preamble == 0 && bytes.Contains(line, []byte("= Starting Command Output =")) {
			preamble = lines
		}
		m, ok := parseMention(line)
		if ok && len(mentions) < maxMentions {
			mentions = append(mentions, m)
		}
		return !m.Failed
	})
	defer own.Close()
	result, err := classify.Log(ctx, own, &classify.Options{Known: known, Digest: true})
	if err != nil {
		return nil, err
	}
	dropPreamble(result, preamble)
	return &StepFailures{Findings: result.Failures, Excerpt: result.Lines, Digest: result.Digest, Mentions: mentions}, nil
}

// dropPreamble takes the log's first lines from the evidence of an unclassified failure. The agent
// prints them before a script runs, so they are the same whatever went wrong. The excerpt keeps them.
func dropPreamble(result *classify.Result, lines int) {
	inPreamble := map[string]bool{} // a text that recurs later is output too
	for _, l := range result.Lines {
		inPreamble[strings.TrimSpace(l.Line)] = l.LineNumber < lines
	}
	for i, f := range result.Failures {
		if f.Category == classify.Unknown {
			result.Failures[i].Evidence = slices.DeleteFunc(f.Evidence, func(line string) bool { return inPreamble[strings.TrimSpace(line)] })
		}
	}
}
