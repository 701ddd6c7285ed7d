package ghactions

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/logtext"
)

type examined struct {
	FailedJob
	onlyCancelled bool
	gaps          []string
}

// jobReader reads the jobs of one run.
type jobReader struct {
	*repository
	known *classify.KnownRules
	// logsRefused spares an anonymous caller's small quota.
	logsRefused atomic.Bool
}

func isProven(f classify.Finding) bool { return !f.Guessed }

func (r *jobReader) examine(ctx context.Context, job wireJob) examined {
	e := examined{FailedJob: job.unread()}
	var annotations []wireAnnotation
	annotate := func(loss string) {
		var err error
		if annotations, err = r.failureAnnotations(ctx, job); errors.Is(err, ErrUnauthorized) {
			e.gaps = append(e.gaps, "The token may not read annotations, which takes the Checks permission, so "+loss+".")
		} else if err != nil {
			e.gaps = append(e.gaps, fmt.Sprintf("The annotations of %s could not be read: %v.", e.Name, err))
		}
	}
	stepFailed := slices.ContainsFunc(job.Steps, wireStep.failed)
	if job.Conclusion == "cancelled" {
		if annotate("a job that ran out of time looks only cancelled"); !stepFailed && !slices.ContainsFunc(annotations, wireAnnotation.endsJob) {
			e.onlyCancelled = true
			return e
		}
	}
	r.readLog(ctx, job, &e)
	if job.Conclusion != "cancelled" && (!stepFailed || !slices.ContainsFunc(e.Findings, isProven)) {
		annotate("only logs were weighed")
	}

	annotated := findingsOf(annotations, r.known)
	ending := findingsOf(slices.DeleteFunc(annotations, func(a wireAnnotation) bool { return !a.endsJob() }), r.known)
	switch {
	case len(ending) > 0:
		// The log of such a job only stops, or says that it was cancelled.
		e.Findings = append(ending[:1], slices.DeleteFunc(e.Findings, func(f classify.Finding) bool {
			return f.Guessed || f.Category == classify.Timeout || f.Signature == ending[0].Signature
		})...)
	case len(e.Findings) == 0:
		e.Findings = append(e.Findings, annotated...)
	}
	return e
}

func (r *jobReader) readLog(ctx context.Context, job wireJob, e *examined) {
	var result *classify.Result
	var err error
	switch {
	case r.searchDisabled:
		e.gaps = append(e.gaps, "No log was read, since HLX_DISABLE_FILE_SEARCH is set: only annotations were weighed.")
		return
	case r.logsRefused.Load():
		err = errLogsNeedToken
	default:
		result, err = r.classifyFailedSteps(ctx, job)
	}
	switch {
	case err == errLogsNeedToken:
		r.logsRefused.Store(true)
		e.gaps = append(e.gaps, "Logs need a token, even in a public repository, so only annotations were weighed. "+signInRemedy+".")
	case errors.Is(err, ErrNotFound):
		e.gaps = append(e.gaps, strings.ToUpper(err.Error()[:1])+err.Error()[1:]+".")
	case err != nil:
		e.gaps = append(e.gaps, fmt.Sprintf("The log of the job %s could not be read: %v.", e.Name, err))
	default:
		e.Findings, e.Excerpt, e.Unread = append(e.Findings, result.Findings...), result.Lines, false
		if result.OmittedFindings > 0 {
			e.gaps = append(e.gaps, fmt.Sprintf("The log of the job %s has %s: search it.", e.Name, english.Count(result.OmittedFindings, "more failure")))
		}
	}
}

// classifyFailedSteps leaves the other steps out, since one that may fail prints errors too.
func (r *jobReader) classifyFailedSteps(ctx context.Context, job wireJob) (*classify.Result, error) {
	wanted := wireStep.failed
	if !slices.ContainsFunc(job.Steps, wanted) {
		wanted = func(s wireStep) bool { return s.Conclusion == "cancelled" || !s.completed() }
	}
	if !slices.ContainsFunc(job.Steps, wanted) {
		return r.classifyLog(ctx, job, nil)
	}
	split := newSplitter(job.Steps)
	var errorInside, errorOutside bool
	result, err := r.classifyLog(ctx, job, func(line []byte) bool {
		inside := split.belongs(line, wanted)
		if _, text := cutStamp(line); bytes.HasPrefix(text, []byte("##[error]")) {
			errorInside, errorOutside = errorInside || inside, errorOutside || !inside
		}
		return inside
	})
	// A failed step ends with an error. Without one, the steps were not found.
	if err == nil && !errorInside && (result.TotalLines == 0 || (errorOutside && slices.ContainsFunc(job.Steps, wireStep.failed))) {
		return r.classifyLog(ctx, job, nil)
	}
	return result, err
}

func (r *jobReader) classifyLog(ctx context.Context, job wireJob, keep func(line []byte) bool) (*classify.Result, error) {
	log, err := r.openLog(ctx, job)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// A step opens with a group that repeats its script and environment, which is no output of it.
	var scripts [][2]int
	number, opened := 0, 0
	kept := logtext.Filter(ctx, log, func(line []byte) bool {
		if keep != nil && !keep(line) {
			return false
		}
		number++
		switch _, text := cutStamp(line); {
		case openerOf(text) == runOpener:
			opened = number
		case opened > 0 && bytes.HasPrefix(text, []byte("##[")):
			if bytes.HasPrefix(text, []byte("##[endgroup]")) {
				scripts = append(scripts, [2]int{opened, number})
			}
			opened = 0
		}
		return true
	})
	defer kept.Close()
	result, err := classify.Log(ctx, kept, &classify.Options{Known: r.known})
	if err != nil {
		return nil, err
	}
	result.Lines = slices.DeleteFunc(result.Lines, func(l classify.Line) bool {
		return slices.ContainsFunc(scripts, func(script [2]int) bool { return script[0] <= l.LineNumber && l.LineNumber <= script[1] })
	})
	return result, nil
}
