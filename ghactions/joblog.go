package ghactions

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
)

// Each takes one more reading of the log.
const maxStepsToldApart = 5

// stepsLog is what a job's log says of some of its steps.
type stepsLog struct {
	*classify.Result
	steps []wireStep
	// split is nil if the steps were not found, and the whole log was weighed.
	split *splitter
	// errors holds the lines that the runner marks so, of every step, by its number.
	errors  map[int][]string
	wideErr error  // of a second, wider reading
	base    string // as in FailedJob.BaseSHA
	head    string // the job's commit
}

// classifySteps leaves the other steps out, since one that may fail prints errors too.
func (r *jobReader) classifySteps(ctx context.Context, job wireJob, steps []wireStep) (*stepsLog, error) {
	read := func(split *splitter) (log *stepsLog, err error) {
		log = &stepsLog{steps: steps, split: split, errors: map[int][]string{}, head: job.HeadSHA}
		log.Result, err = r.classifyLog(ctx, job, log.take)
		return log, err
	}
	if len(steps) == 0 {
		return read(nil)
	}
	wanted := func(s wireStep) bool { return slices.Contains(steps, s) }
	log, split, err := readSteps(job.Steps, wanted, read)
	switch {
	case err != nil:
	case split.lost || split.missesError() || log.TotalLines == 0:
		return read(nil)
	case split.disputed && !report.HasProof(log.Failures):
		wide, err := read(newSplitter(job.Steps, wanted, widely))
		log.wideErr = err
		if err == nil && report.HasProof(wide.Failures) {
			log, wide.split.approximate = wide, true
		}
	}
	return log, err
}

// Digest returns that of [classify.Result] for some steps of a job, by their numbers, whatever became of them.
func (c *Client) Digest(ctx context.Context, repo string, id int64, steps []int) ([]byte, error) {
	if c.searchDisabled {
		return nil, ErrSearchDisabled
	}
	r, job, err := c.openJob(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	read := func() (*[]byte, error) {
		log, err := (&jobReader{repository: r}).classifySteps(ctx, job, lists.Keep(job.Steps, numbered(steps...)))
		if err != nil {
			return nil, err
		}
		return &log.Digest, log.wideErr // only keeps it out of the cache
	}
	var digest *[]byte
	if job.completed() {
		digest, err = httpx.Derived(ctx, r.api, fmt.Sprint(r.readingName(job), " digest ", steps), forGood, read)
	} else {
		digest, err = read()
	}
	if digest == nil {
		return nil, worded(err)
	}
	return *digest, nil
}

// take notes a line's error, and reports whether the line is to be weighed.
func (l *stepsLog) take(line []byte) bool {
	// Annotations are made of a step's first errors, and its last say how it ended.
	const first, last, maxBytes = 20, 5, 2000
	inside, number := l.split == nil || l.split.belongs(line), 0
	_, text := cutStamp(line)
	// The first checkout comes before any code of the change has run.
	if l.base == "" && bytes.HasPrefix(text, []byte("HEAD is now at ")) {
		if m := testMerge.FindSubmatch(text); m != nil && string(m[1]) == l.head {
			l.base = string(m[2])
		}
	}
	if bytes.HasPrefix(text, errorMark) {
		if l.split != nil && len(l.split.spans) > 0 {
			number = l.split.spans[l.split.current].Number
		}
		kept := l.errors[number]
		if len(kept) == first+last {
			kept = slices.Delete(kept, first, first+1)
		}
		l.errors[number] = append(kept, string(bytes.TrimSpace(text[len(errorMark):min(len(text), maxBytes)])))
	}
	return inside
}

var testMerge = regexp.MustCompile(`^HEAD is now at \w+ Merge ([0-9a-f]{40,64}) into ([0-9a-f]{40,64})\s*$`)

var killed = regexp.MustCompile(`^Process completed with exit code (?:130|137|143|-1073741510)\.`)

// wasInterrupted is true of a step whose only error is its cancellation.
func (l *stepsLog) wasInterrupted(step wireStep) bool {
	said := l.errors[step.Number]
	return slices.ContainsFunc(said, cancellation.MatchString) &&
		!slices.ContainsFunc(said, func(line string) bool { return !cancellation.MatchString(line) && !killed.MatchString(line) })
}

func (l *stepsLog) printed(step wireStep, message string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(logtext.Clean(message)), "\n")
	return slices.ContainsFunc(l.errors[step.Number], func(line string) bool { return strings.Contains(line, strings.TrimSpace(first)) })
}

// isForeign is true of an annotation that was made only by steps that do not count.
func (l *stepsLog) isForeign(a wireAnnotation) bool {
	return l.split != nil && !l.split.overlapping && a.explains() && !a.endsJob() &&
		slices.ContainsFunc(l.split.spans, func(s span) bool { return l.printed(s.wireStep, a.Message) }) &&
		!slices.ContainsFunc(l.steps, func(s wireStep) bool { return l.printed(s, a.Message) })
}

// endings stands in for the annotations that would tell of a time limit or a lost runner.
func (l *stepsLog) endings() (annotations []wireAnnotation) {
	for _, number := range slices.Sorted(maps.Keys(l.errors)) {
		for _, line := range l.errors[number] {
			if a := (wireAnnotation{Message: line}); a.endsJob() {
				annotations = append(annotations, a)
			}
		}
	}
	return annotations
}

// tellStepsApart reads each failed step on its own, where there are several.
func (r *jobReader) tellStepsApart(ctx context.Context, job wireJob, e *examined) error {
	if e.log.split == nil || len(e.log.steps) < 2 {
		return nil
	}
	e.StepOf, e.StepFindings = map[string]string{}, map[int][]classify.Finding{}
	for _, step := range e.log.steps[:min(len(e.log.steps), maxStepsToldApart)] {
		alone, err := r.classifyLog(ctx, job, newSplitter(job.Steps, numbered(step.Number), e.log.split.method).belongs)
		if err != nil {
			return err
		}
		e.StepFindings[step.Number], e.Digests[step.Number] = alone.Failures, alone.Digest
		shows := map[string]bool{}
		for _, own := range alone.Failures {
			shows[own.Signature] = true
		}
		for _, f := range e.Findings {
			if e.StepOf[f.Signature] == "" && (shows[f.Signature] || len(f.Evidence) > 0 && e.log.printed(step, f.Evidence[0])) {
				e.StepOf[f.Signature] = shown(step.Name)
			}
		}
	}
	return nil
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
		if !keep(line) {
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
	result, err := classify.Log(ctx, kept, &classify.Options{Known: r.known, Digest: true})
	if err != nil {
		return nil, err
	}
	echoed := map[string]bool{}
	result.Lines = slices.DeleteFunc(result.Lines, func(l classify.Line) bool {
		inScript := slices.ContainsFunc(scripts, func(script [2]int) bool { return script[0] <= l.LineNumber && l.LineNumber <= script[1] })
		if inScript {
			echoed[strings.TrimSpace(l.Line)] = true
		}
		return inScript
	})
	for i, f := range result.Failures {
		if f.Guessed && f.Category == classify.Unknown {
			result.Failures[i].Evidence = slices.DeleteFunc(f.Evidence, func(line string) bool { return echoed[strings.TrimSpace(line)] })
		}
	}
	return result, nil
}
