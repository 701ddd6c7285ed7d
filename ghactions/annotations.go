package ghactions

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

const maxAnnotations = 99

type wireAnnotation struct {
	Path, Title, Message string
	StartLine            int    `json:"start_line"`
	Level                string `json:"annotation_level"`
}

// failureAnnotations are all that a caller with no token can read of a job's errors.
func (r *repository) failureAnnotations(ctx context.Context, job wireJob) ([]wireAnnotation, error) {
	check, lifetime := job.ID, whileRunning
	if id := large(path.Base(job.CheckRunURL)); id > 0 {
		check = id
	}
	if job.completed() {
		lifetime = forGood
	}
	all, err := list(ctx, r, fmt.Sprintf("/check-runs/%d/annotations", check), nil, maxAnnotations, job.Status, lifetime, func(page []wireAnnotation) []wireAnnotation { return page })
	if httpx.StatusCode(err) == 404 {
		return nil, nil
	}
	return slices.DeleteFunc(all, func(a wireAnnotation) bool { return a.Level != "failure" && !a.endsJob() }), err
}

var (
	jobEnding    = regexp.MustCompile(`(?i)exceeded the maximum execution time|lost communication with the server|received a shutdown signal`)
	jobCancelled = regexp.MustCompile(`(?i)^(?:the \w+(?: \w+)? was cancell?ed|cancell?ing since)`)
	exitCodeEcho = regexp.MustCompile(`^Process completed with exit code \S+$`)
	compilerCode = regexp.MustCompile(`^[A-Z]{2,}\d{3,}: `)
)

// endsJob is true of a time limit or a lost runner, which show in nothing else.
func (a wireAnnotation) endsJob() bool { return jobEnding.MatchString(a.Message) }

func (a wireAnnotation) finding() classify.Finding {
	inFile := a.Path != "" && a.Path != ".github"
	text := "##[error]" + a.Message
	if inFile && compilerCode.MatchString(a.Message) {
		// As the compiler printed it, so that it has the signature that it has in a log.
		text = fmt.Sprintf("%s(%d,1): error %s", a.Path, a.StartLine, a.Message)
	}
	f := classify.RunError(text)
	if f.Guessed || f.Category == classify.Unknown {
		// The annotation itself says that this is an error.
		if titled := classify.RunError("##[error]" + strings.TrimPrefix(a.Title+": "+a.Message, ": ")); f.Category == classify.Unknown {
			f = titled
		}
		f.Guessed = exitCodeEcho.MatchString(a.Message) || !inFile
	}
	if inFile && f.File == "" {
		f.File, f.Line = shown(a.Path), a.StartLine
	}
	f.Evidence = nil
	for line := range strings.Lines(strings.TrimSpace(logtext.Clean(a.Message))) {
		if len(f.Evidence) < 8 {
			f.Evidence = append(f.Evidence, shown(strings.TrimRight(line, "\n")))
		}
	}
	return f
}

// findingsOf leaves out the exit code and the cancellation, unless they are all there is.
func findingsOf(annotations []wireAnnotation, known *classify.KnownRules) []classify.Finding {
	var findings, echoes []classify.Finding
	for _, a := range annotations {
		f := a.finding()
		f.Known = known.Match(a.Message)
		at := slices.IndexFunc(findings, func(seen classify.Finding) bool { return seen.Signature == f.Signature })
		switch {
		case jobCancelled.MatchString(a.Message):
		case exitCodeEcho.MatchString(a.Message):
			echoes = append(echoes, f)
		case at >= 0:
			findings[at].Count++
		default:
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		return echoes[:min(len(echoes), 1)]
	}
	return findings
}
