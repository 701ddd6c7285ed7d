// Package classify says why a CI log, a process or a test failed.
//
// [Log] reads a log of any size once, in bounded memory, and returns its
// distinct failures and the few lines that best explain them. [ExitCode], [Test]
// and [RunError] describe a failure that is known from elsewhere, such as a test
// report.
//
// Each [Finding] has a [Category] and a signature. The signature covers a test's
// whole name and whole error. It is equal for the same failure on another machine,
// platform or day, so findings from many logs and reports can be grouped by it.
// A later release may change signatures: compare only those that one version computed.
//
// CI output is untrusted. In all text that this package returns, terminal
// escapes are removed and well-known shapes of secret are masked.
package classify

import (
	"context"
	"hash/maphash"
	"io"
	"iter"
	"slices"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// A Category is a kind of failure.
type Category string

// The categories.
const (
	Timeout             Category = "Timeout"             // killed for time, or hung
	Crash               Category = "Crash"               // a signal, an unhandled exception, an out-of-memory kill
	BuildFailure        Category = "BuildFailure"        // a compile, link, restore, lint or format error
	TestFailure         Category = "TestFailure"         // tests ran and reported failures
	InfrastructureError Category = "InfrastructureError" // agent, network, disk, device, registry or credentials
	AssertionFailure    Category = "AssertionFailure"    // a runtime or native debug assert, not a test's own
	Unknown             Category = "Unknown"             // the evidence does not say
)

var (
	// ErrBinary reports a stream that does not hold text.
	ErrBinary = logtext.ErrBinary
	// ErrTooLarge reports a stream longer than 2 GB.
	ErrTooLarge = logtext.ErrTooLarge
)

const (
	defaultBudget = 4096
	maxFindings   = 20
)

// Options adjust [Log]. A nil *Options means the defaults.
type Options struct {
	// Budget bounds Result.Lines, in bytes. It is 4096 unless positive.
	Budget int
	// Exit says how the process that wrote the log ended, when that is known.
	// It adds a finding only where the log does not explain it.
	Exit *Exit
	// Known are matched in the same pass, and fill each finding's Known.
	Known *KnownRules
	// Digest fills Result.Digest.
	Digest bool
}

// A Result is what [Log] made of a log.
type Result struct {
	// Category, Signature and Title are those of the first finding. Without one,
	// Category is Unknown, Signature is empty and Title says that nothing failed.
	Category  Category `json:"category"`
	Signature string   `json:"signature"`
	Title     string   `json:"title"`

	TotalLines int `json:"totalLines"`
	// Lines best explain the failure, or are the end of a log that shows none.
	// They are in log order and, each with a newline, fit the budget.
	Lines []Line `json:"lines"`

	// Findings are the distinct failures, most important first and at most 20.
	// The cases of one test that fail alike are one finding, under the name of the first.
	Findings []Finding `json:"findings,omitempty"`
	// OmittedFindings counts the rest.
	OmittedFindings int `json:"omittedFindings,omitempty"`
	// Failures are all the failures in the same order, with each case of a test apart.
	// Past 100,000, the last is Unnamed and counts the rest.
	Failures []Finding `json:"-"`
	// Digest is what package diagnose needs to compare the log with another. Its form may change in any release.
	Digest []byte `json:"-"`
}

// A Line is a line of a log, without its timestamp. Numbers start at 1.
type Line struct {
	LineNumber int    `json:"lineNumber"`
	Line       string `json:"line"`
}

// A Finding is one failure, with its echoes folded away.
type Finding struct {
	Category  Category `json:"category"`
	Signature string   `json:"signature"`      // ten hexadecimal digits
	Title     string   `json:"title"`          // one short line; for a failed test, its name
	Test      string   `json:"test,omitempty"` // the full name of the test that failed, hung or crashed
	File      string   `json:"file,omitempty"` // the innermost position in the repository, from its root if that is known
	Line      int      `json:"line,omitempty"`
	// Runner is what ran Test, where the log shows that: go, gotestsum, pytest, jest, vitest, cargo, nextest, maven, gradle, dotnet or ctest.
	Runner string `json:"runner,omitempty"`
	// Target is what the runner needs beside the name to find Test: cargo's options, nextest's binary, Gradle's task or CTest's folder.
	Target string `json:"target,omitempty"`
	// Count is how many test cases or source positions share the signature.
	Count int `json:"count"`
	// Guessed is true when no line proves a failure, and this is only the likeliest
	// explanation near the end. Better evidence from elsewhere should replace it.
	Guessed bool `json:"guessed,omitempty"`
	// Unnamed is true when only a count shows these failures, as when a runner's summary
	// has more failed tests than its log names. Count is then how many are missing.
	Unnamed bool `json:"unnamed,omitempty"`
	// Message is the whole error without its stack, cut at 2,000 bytes. Result.Findings leave it out.
	Message string `json:"message,omitempty"`
	// Evidence is at most eight lines in reading order, indented as they were
	// relative to each other. To shorten it, cut from the end.
	Evidence []string `json:"evidence,omitempty"`
	// Known are the known issues' rules that match.
	Known []KnownMatch `json:"known,omitempty"`
}

// Log reads r to its end and explains the failures that it shows.
// The text is UTF-8, or UTF-16 with a byte order mark. The error is [ErrBinary],
// [ErrTooLarge], or that of r or ctx.
func Log(ctx context.Context, r io.Reader, opts *Options) (*Result, error) {
	return explainBlocks(logtext.Blocks(ctx, r), usualPace, opts)
}

func explainBlocks(blocks iter.Seq2[[]byte, error], pace pace, opts *Options) (*Result, error) {
	var o Options
	if opts != nil {
		o = *opts
	}
	if o.Budget <= 0 {
		o.Budget = defaultBudget
	}
	s, known := newScanner(), newKnownScan(o.Known)
	var digested digester
	steps := []func(*piece){s.scan}
	if known != nil {
		steps = append(steps, func(p *piece) { known.scan(p.block) })
	}
	if o.Digest {
		steps = append(steps, func(p *piece) { digested.scan(p.block) })
	}
	if err := readPieces(blocks, pace, steps...); err != nil {
		return nil, err
	}
	log := s.finish()
	causes := log.causes(o.Exit)
	if known != nil {
		known.credit(causes)
	}

	result := &Result{
		Category:   Unknown,
		Title:      "No failure found in the log",
		TotalLines: log.totalLines,
		Lines:      excerpt(log, causes, o.Budget),
	}
	result.Failures = slices.Grow(result.Failures, len(causes))
	for _, c := range causes {
		result.Failures = append(result.Failures, c.finding)
	}
	if o.Digest {
		result.Digest = digested.finish(causes, log.last.ending)
	}
	result.Findings, result.OmittedFindings = shortList(causes)
	if len(causes) > 0 {
		first := causes[0].finding
		result.Category, result.Signature, result.Title = first.Category, first.Signature, first.Title
	} else if log.totalLines == 0 {
		result.Title = "The log is empty"
	}
	return result, nil
}

// shortList folds the cases of a test that have one error, and returns the first findings.
func shortList(causes []*event) (findings []Finding, omitted int) {
	index := map[uint64]int{} // by the test without its arguments, and its error
	for _, e := range causes {
		f := e.finding
		method := withoutArguments(f.Test)
		at, seen := 0, false
		if method != f.Test {
			key := maphash.Comparable(keySeed, [2]string{method, e.errorSignature})
			if at, seen = index[key]; !seen {
				index[key] = len(findings)
			}
		}
		switch {
		case seen && at < maxFindings:
			findings[at].Count += f.Count
		case seen:
		case len(findings) == maxFindings:
			omitted++
		default:
			f.Message = ""
			findings = append(findings, f)
		}
	}
	return findings, omitted
}
