package ghactions

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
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
	return slices.DeleteFunc(all, func(a wireAnnotation) bool { return a.Level != "failure" && !a.endsJob() }), err
}

var (
	outOfTime  = regexp.MustCompile(`(?i)exceeded the maximum execution time`)
	runnerLost = regexp.MustCompile(`(?i)lost communication with the server|received a shutdown signal|was not acquired by runner|hosted runner encountered an error|` +
		`job was not started because`)
	// cancellation also matches what the interrupted step says, which gives no reason.
	cancellation = regexp.MustCompile(`(?i)^(?:error: )?(?:the \w+(?: \w+)? was cancell?ed|(?:failfast: )?cancell?ing since)`)
	cancelReason = regexp.MustCompile(`(?i)\b(?:because|by|since)\b`)
	exitCodeEcho = regexp.MustCompile(`^(?:Process completed|The process '.*' failed) with exit code \S+$`)
	compilerCode = regexp.MustCompile(`^[A-Z]{2,}\d{3,}: `)
)

// endsJob is true of a time limit, a lost runner or an unpaid bill, which show in nothing else.
func (a wireAnnotation) endsJob() bool {
	return outOfTime.MatchString(a.Message) || runnerLost.MatchString(a.Message)
}

func (a wireAnnotation) cancels() bool { return cancellation.MatchString(a.Message) && !a.endsJob() }

// stopsJob is true of fail-fast, a newer run or a person.
func (a wireAnnotation) stopsJob() bool { return a.cancels() && cancelReason.MatchString(a.Message) }

// explains is false of the exit code and the cancellation, which are only effects.
func (a wireAnnotation) explains() bool { return !a.cancels() && !exitCodeEcho.MatchString(a.Message) }

func (a wireAnnotation) inFile() bool { return a.Path != "" && a.Path != ".github" }

func (a wireAnnotation) finding() classify.Finding {
	inFile := a.inFile()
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
	if runnerLost.MatchString(a.Message) {
		f.Category, f.Guessed = classify.InfrastructureError, false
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
		case a.cancels():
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

// sameAsLogged reports whether an annotation's finding is a failure that a log
// tells. An annotation often lacks the parts from which a signature is made.
func sameAsLogged(annotated, logged classify.Finding) bool {
	if len(annotated.Evidence) == 0 {
		return false
	}
	message := strings.TrimSpace(annotated.Evidence[0])
	if annotated.File == "" {
		return report.Shows(logged, message)
	}
	base := func(file string) string { return file[strings.LastIndexAny(file, `/\`)+1:] }
	return base(annotated.File) == base(logged.File) && annotated.Line == logged.Line &&
		slices.ContainsFunc(logged.Evidence, func(line string) bool { return strings.Contains(line, message) })
}

// unify gives a job that has only annotations the findings of other jobs' logs for the same failures.
func unify(jobs []FailedJob) {
	var logged []classify.Finding
	for _, job := range jobs {
		if !job.Unread {
			logged = append(logged, job.Findings...)
		}
	}
	for _, job := range jobs {
		if !job.Unread {
			continue
		}
		for i, own := range job.Findings {
			same := lists.Keep(logged, func(f classify.Finding) bool { return sameAsLogged(own, f) })
			if len(same) > 0 && !slices.ContainsFunc(same, func(f classify.Finding) bool { return f.Signature != same[0].Signature }) {
				job.Findings[i] = same[0]
				job.Findings[i].Count = own.Count
			}
		}
	}
}
