package ghactions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/report"
)

// jobReader reads the jobs of one run.
type jobReader struct {
	*repository
	known *classify.KnownRules
	// needsToken spares an anonymous caller's small quota.
	needsToken atomic.Bool
	// limit is the first refusal for a rate limit. Asking on would only prolong it.
	limit atomic.Pointer[error]
}

// isLimit notes a rate limit, which is one gap for the whole run.
func (r *jobReader) isLimit(err error) bool {
	limited := errors.Is(err, ErrRateLimited)
	if limited {
		r.limit.CompareAndSwap(nil, &err)
	}
	return limited
}

// examined is a job, and what was read of it. The cache keeps the exported fields.
type examined struct {
	FailedJob
	OnlyCancelled bool
	// WholeLog is true if its steps were not found in the log, and RoughSteps if their bounds are in doubt.
	WholeLog, RoughSteps bool

	log    *stepsLog // nil if it was not read
	logErr error
	// passedOver is an error that leaves no gap, but keeps the reading out of the cache.
	passedOver error

	annotations []wireAnnotation
	asked       bool
	askErr      error
}

func (w wireProgress) cancelled() bool { return w.Conclusion == "cancelled" }

// examine reads a finished job only once. A reading that missed something is not kept.
func (r *jobReader) examine(ctx context.Context, job wireJob) *examined {
	if !job.completed() || r.searchDisabled {
		return r.read(ctx, job)
	}
	e, _ := httpx.Derived(ctx, r.api, r.readingName(job)+" "+r.known.Fingerprint(), forGood, func() (*examined, error) {
		e := r.read(ctx, job)
		return e, cmp.Or(e.logErr, e.askErr, e.passedOver)
	})
	return e
}

// readingName holds all of the job, since the list of its steps can lag behind its end.
func (r *repository) readingName(job wireJob) string {
	return fmt.Sprintf("%s job %x", strings.ToLower(r.Repo), sha256.Sum256(fmt.Append(nil, job)))
}

func (r *jobReader) read(ctx context.Context, job wireJob) *examined {
	e := &examined{FailedJob: job.unread()}
	stopped := func() bool { return job.cancelled() || slices.ContainsFunc(e.annotations, wireAnnotation.stopsJob) }
	// What fails after a cancellation, such as an upload that always runs, fails because of it.
	steps, cancelledAt := job.Steps, slices.IndexFunc(job.Steps, wireStep.cancelled)
	if job.cancelled() || cancelledAt >= 0 {
		if r.annotate(ctx, job, e); stopped() && cancelledAt >= 0 {
			steps = steps[:cancelledAt]
		}
	}
	failed := slices.DeleteFunc(slices.Clone(steps), func(s wireStep) bool { return !s.failed() })
	if e.OnlyCancelled = stopped() && len(failed) == 0 && e.askErr == nil && !slices.ContainsFunc(e.annotations, wireAnnotation.explains); e.OnlyCancelled {
		return e
	}
	r.readLog(ctx, job, failed, e)
	if e.log == nil || len(failed) == 0 || !report.HasProof(e.log.Failures) || slices.ContainsFunc(failed, e.log.wasInterrupted) {
		r.annotate(ctx, job, e)
	}

	ownFailures := len(failed)
	if stopped() {
		ownFailures = e.failuresBeforeCancellation(failed)
		// An interrupted step still shows what was running.
		if counted := max(ownFailures, 1); counted < len(failed) {
			if failed = failed[:counted]; e.log != nil {
				r.readLog(ctx, job, failed, e)
			}
		}
	}
	aftermath := len(failed) < len(e.FailedSteps)
	e.FailedSteps = e.FailedSteps[:len(failed)]
	e.keepOwnAnnotations(aftermath)
	interrupted := stopped() && ownFailures == 0
	if e.OnlyCancelled = interrupted && !slices.ContainsFunc(e.annotations, wireAnnotation.explains); e.OnlyCancelled {
		return e
	}
	if e.weigh(r.known, interrupted); e.log != nil {
		e.passedOver = cmp.Or(r.tellStepsApart(ctx, job, e), e.log.wideErr, e.passedOver)
		e.WholeLog = e.log.split == nil
		e.RoughSteps = !e.WholeLog && e.log.split.approximate
	}
	return e
}

func (r *jobReader) annotate(ctx context.Context, job wireJob, e *examined) {
	switch limit := r.limit.Load(); {
	case e.asked:
	case limit != nil:
		e.askErr = *limit
	default:
		e.annotations, e.askErr = r.failureAnnotations(ctx, job)
		r.isLimit(e.askErr)
		if httpx.StatusCode(e.askErr) == http.StatusNotFound { // it has none, or none yet
			e.passedOver, e.askErr = e.askErr, nil
		}
	}
	e.asked = true
}

// readLog weighs the failed steps or, with none, those that did not end.
func (r *jobReader) readLog(ctx context.Context, job wireJob, steps []wireStep, e *examined) {
	if len(steps) == 0 {
		steps = slices.DeleteFunc(slices.Clone(job.Steps), func(s wireStep) bool { return !s.cancelled() && s.completed() })
	}
	switch limit := r.limit.Load(); {
	case r.searchDisabled:
		e.logErr = ErrSearchDisabled
	case r.needsToken.Load():
		e.logErr = errLogsNeedToken
	case limit != nil:
		e.logErr = *limit
	default:
		e.log, e.logErr = r.classifySteps(ctx, job, steps)
		r.needsToken.CompareAndSwap(false, e.logErr == errLogsNeedToken)
		r.isLimit(e.logErr)
	}
	if e.logErr != nil {
		e.log = nil
	}
}

// failuresBeforeCancellation allows for an interrupted step that is recorded as failed.
func (e *examined) failuresBeforeCancellation(failed []wireStep) int {
	if e.log != nil {
		if at := slices.IndexFunc(failed, e.log.wasInterrupted); at >= 0 {
			return at
		}
	} else if len(e.annotations) > 0 && !slices.ContainsFunc(e.annotations, func(a wireAnnotation) bool { return !a.cancels() }) {
		return 0
	}
	return len(failed)
}

// keepOwnAnnotations leaves out those of steps that may fail, or that failed after a cancellation.
func (e *examined) keepOwnAnnotations(aftermath bool) {
	switch {
	case e.log != nil && e.askErr != nil:
		e.annotations = e.log.endings()
	case e.log != nil && e.log.split != nil:
		e.annotations = slices.DeleteFunc(e.annotations, e.log.isForeign)
	case aftermath:
		e.annotations = slices.DeleteFunc(e.annotations, func(a wireAnnotation) bool { return a.explains() && !a.endsJob() && !a.inFile() })
	}
}

// weigh makes the job's findings of its log and its annotations.
func (e *examined) weigh(known *classify.KnownRules, interrupted bool) {
	var logged []classify.Finding
	if e.log != nil {
		logged, e.Excerpt, e.Unread = e.log.Failures, e.log.Lines, false
		e.Digests, e.BaseSHA = map[int][]byte{0: e.log.Digest}, e.log.base
	}
	ending := findingsOf(slices.DeleteFunc(slices.Clone(e.annotations), func(a wireAnnotation) bool { return !a.endsJob() }), known)
	if ending = ending[:min(len(ending), 1)]; interrupted || len(ending) > 0 {
		// The log of such a job only stops, or says that it was cancelled.
		logged = slices.DeleteFunc(logged, func(f classify.Finding) bool {
			return f.Guessed || f.Category == classify.Timeout || (len(ending) > 0 && f.Signature == ending[0].Signature)
		})
	}
	switch {
	case len(ending) > 0:
		e.Findings = append(ending, logged...)
	case len(logged) == 0, !report.HasProof(logged) && slices.ContainsFunc(e.annotations, wireAnnotation.explains):
		annotated := findingsOf(e.annotations, known)
		logged = slices.DeleteFunc(logged, func(guess classify.Finding) bool {
			return (guess.Category == classify.Unknown && len(e.FailedSteps) < 2) || slices.ContainsFunc(annotated, func(f classify.Finding) bool {
				return f.Signature == guess.Signature || sameAsLogged(f, guess)
			})
		})
		e.Findings = append(append(e.Findings, annotated...), logged...)
	default:
		e.Findings = logged
	}
}

// gaps says what could not be read of the jobs, and each shared reason once.
func (r *jobReader) gaps(jobs []*examined) (gaps []string) {
	add := func(gap string) {
		if !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	if limit := r.limit.Load(); limit != nil {
		add(fmt.Sprintf("Not every log, annotation and report was read: %v.", *limit))
	}
	var refused, whole, rough []string
	for _, e := range jobs {
		switch err := e.askErr; {
		case err == nil || errors.Is(err, ErrRateLimited):
		case errors.Is(err, ErrUnauthorized) && e.Conclusion == "cancelled":
			add("The token may not read annotations, which takes the Checks permission, so a job that ran out of time can look only cancelled.")
		case errors.Is(err, ErrUnauthorized):
			add("The token may not read annotations, which takes the Checks permission, so only logs were weighed.")
		default:
			add(fmt.Sprintf("The annotations of %s could not be read: %v.", e.Name, err))
		}
		switch err := e.logErr; {
		case e.OnlyCancelled || errors.Is(err, ErrRateLimited):
		case err == ErrSearchDisabled:
			add("No log was read, since HLX_DISABLE_FILE_SEARCH is set: only annotations were weighed.")
		case err == errLogsNeedToken:
			add("Logs need a token, even in a public repository, so only annotations were weighed. " + signInRemedy + ".")
		case err == errLogRefused:
			refused = append(refused, e.Name)
		case errors.Is(err, ErrNotFound):
			add(strings.ToUpper(err.Error()[:1]) + err.Error()[1:] + ".")
		case err != nil:
			add(fmt.Sprintf("The log of the job %s could not be read: %v.", e.Name, err))
		case e.WholeLog:
			whole = append(whole, e.Name)
		case e.RoughSteps:
			rough = append(rough, e.Name)
		}
	}
	gaps = english.FewGaps(gaps)
	if len(refused) > 0 {
		add(fmt.Sprintf("The token lacks permission to read the log of %s. %s.", english.Some(refused, 3), signInRemedy))
	}
	if len(whole) > 0 {
		add(fmt.Sprintf("No failed step was found in it, so the whole log of %s was weighed: an error may be from a step that may fail.", english.Some(whole, 3)))
	}
	if len(rough) > 0 {
		add(fmt.Sprintf("The steps of %s could be told apart only roughly: an error may be from another step.", english.Some(rough, 3)))
	}
	return gaps
}
