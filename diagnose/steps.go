package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/parallel"
)

const (
	maxStepLogs = 50
	logsAtOnce  = 16
	// A record keeps only this many errors.
	maxIssues = 10
)

// step is a record, and what its issues or its log say.
type step struct {
	*azdo.Record
	findings []classify.Finding
	excerpt  []classify.Line
	mentions []mention
	testRun  int // that holds the tests which its log shows
}

func isProven(f classify.Finding) bool { return !f.Guessed }

// relays is true of a step that reports failures which happened on Helix.
func (s *step) relays() bool {
	return slices.ContainsFunc(s.mentions, func(m mention) bool { return m.failed })
}

// onlyRelays is true if the issues are all there is to know. The job monitor's may be cut short.
func (s *step) onlyRelays() bool {
	return s.Result == "failed" && s.relays() && max(s.ErrorCount, len(s.Errors())) < maxIssues && s.ErrorCount <= len(s.Errors()) && !slices.ContainsFunc(s.findings, isProven) && !isMonitor(s.Record)
}

func isMonitor(r *azdo.Record) bool {
	name := strings.ToLower(r.Name)
	return strings.Contains(name, "helix") && strings.Contains(name, "monitor")
}

func mentionsIn(r *azdo.Record) []mention {
	var mentions []mention
	for _, issue := range r.Issues {
		for line := range strings.Lines(issue.Message) {
			if m, ok := parseMention([]byte(line)); ok {
				mentions = append(mentions, m)
			}
		}
	}
	return mentions
}

// stepFromIssues reads a record's errors as the lines that they are in its log.
func stepFromIssues(ctx context.Context, r *azdo.Record, known *classify.KnownRules) *step {
	s := &step{Record: r, mentions: mentionsIn(r)}
	if messages := r.Errors(); len(messages) > 0 {
		// Cleaned text in memory can fail only with the context, which the caller checks.
		if result, _, err := classifyOwn(ctx, strings.NewReader("##[error]"+strings.Join(messages, "\n##[error]")), known); err == nil {
			s.findings = result.Findings
			matchIssues(s.findings, messages, known)
		}
	}
	return s
}

// matchIssues tests each error as one field, in which a pattern can cross lines.
func matchIssues(findings []classify.Finding, messages []string, known *classify.KnownRules) {
	for i, f := range findings {
		for _, message := range messages {
			if len(f.Evidence) > 0 && strings.HasPrefix(strings.TrimSpace(message), strings.TrimSpace(f.Evidence[0])) {
				findings[i].Known = slices.Concat(findings[i].Known, known.Match(message))
			}
		}
	}
}

// classifyOwn leaves out the lines that relay Helix's failures, so that what it
// finds is the step's own. It gathers all mentions.
func classifyOwn(ctx context.Context, log io.Reader, known *classify.KnownRules) (result *classify.Result, mentions []mention, err error) {
	own := logtext.Filter(ctx, log, func(line []byte) bool {
		m, ok := parseMention(line)
		if ok && len(mentions) < maxMentions {
			mentions = append(mentions, m)
		}
		return !m.failed
	})
	defer own.Close()
	result, err = classify.Log(ctx, own, &classify.Options{Known: known})
	return result, mentions, err
}

// readLogs reads a bounded number of logs, one of each kind of step before a second of any.
func (b *build) readLogs(ctx context.Context, steps []*step) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.Log.ID == 0 })
	turn, seen := map[*step]int{}, map[string]int{}
	for _, s := range steps {
		kind := s.Name + "\n" + s.Result
		if len(s.findings) > 0 {
			kind += s.findings[0].Signature
		}
		// Canceled steps come last: they seldom hold the cause.
		if turn[s] = seen[kind]; s.Result != "failed" {
			turn[s] += 2
		}
		seen[kind]++
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(turn[a], turn[b]) })
	outcomes, _ := parallel.Map(ctx, steps[:min(len(steps), maxStepLogs)], logsAtOnce, b.countLog, func(s *step) (int, error) { return b.readLog(ctx, s, b.known()) })
	var gaps []string
	for i, outcome := range outcomes {
		switch name := b.placeOf(steps[i].Record).Name; {
		case errors.Is(outcome.Err, azdo.ErrSearchDisabled):
			b.gap("No log of the build was read, since HLX_DISABLE_FILE_SEARCH is set: only the timeline's issues were weighed.")
			return
		case errors.Is(outcome.Err, azdo.ErrNotFound):
			gaps = append(gaps, fmt.Sprintf("The log of %s has expired or was never uploaded.", name))
		case outcome.Err != nil:
			gaps = append(gaps, fmt.Sprintf("The log of %s could not be read: %v.", name, outcome.Err))
		case outcome.Value > 0:
			gaps = append(gaps, fmt.Sprintf("The log of %s has %s: search it.", name, english.Count(outcome.Value, "more failure")))
		}
	}
	b.gap(english.FewGaps(gaps)...)
	if len(steps) > maxStepLogs {
		b.gap(fmt.Sprintf("Only %d of %d logs were read, and the other steps judged by their issues.", maxStepLogs, len(steps)))
	}
}

func (b *build) readLog(ctx context.Context, s *step, known *classify.KnownRules) (omitted int, err error) {
	log, err := b.OpenLog(ctx, s.Log.ID)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	result, mentions, err := classifyOwn(ctx, log, known)
	if err != nil {
		return 0, err
	}
	s.mentions, s.excerpt = append(s.mentions, mentions...), result.Lines
	// The log knows more, unless it is cut off before what the issues tell.
	if slices.ContainsFunc(result.Findings, isProven) || (len(result.Findings) > 0 && !slices.ContainsFunc(s.findings, isProven)) {
		s.findings = result.Findings
		matchIssues(s.findings, s.Errors(), known)
	}
	return result.OmittedFindings, nil
}
