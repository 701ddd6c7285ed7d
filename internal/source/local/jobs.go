package local

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/report"
)

type jobKey struct{ origin, name string }

// A job is the logs of one job: its own, its steps', or both.
type job struct {
	key          jobKey
	whole, steps []*log
}

// joinJobs returns one log for each job, and the other logs as they are.
func joinJobs(logs []*log) (joined []*log) {
	var jobs []*job
	byKey := map[jobKey]*job{}
	red := map[string]bool{} // origins
	for _, l := range logs {
		if l.job == "" {
			joined = append(joined, l)
			continue
		}
		key := jobKey{l.origin, strings.TrimRight(l.job, " .")} // which Windows drops from a folder's name
		if byKey[key] == nil {
			byKey[key] = &job{key: key}
			jobs = append(jobs, byKey[key])
		}
		byKey[key].add(l)
		red[l.origin] = red[l.origin] || l.marks.failed
	}
	stepsOf := map[jobKey][]*log{}
	namesakes := map[string]int{}
	for _, j := range jobs {
		stepsOf[j.family()] = append(stepsOf[j.family()], j.steps...)
		namesakes[j.key.name]++
	}
	for _, j := range jobs {
		steps := stepsOf[j.family()]
		l := j.join(steps, red[j.key.origin])
		if namesakes[j.key.name] > 1 {
			l.name = path.Join(j.key.origin, l.name)
		}
		if isCopy := len(j.steps) == 0 && len(steps) > 0; !isCopy || len(l.failures) > 0 {
			joined = append(joined, l)
		}
	}
	return joined
}

func (j *job) add(l *log) {
	if l.step == 0 {
		j.whole = append(j.whole, l)
	} else {
		j.steps = append(j.steps, l)
	}
}

var copyNumber = regexp.MustCompile(` \(\d+\)$`)

// family is equal for a job's file and the folder of its steps. Azure DevOps cuts a file's name
// shorter than a folder's, and numbers the files and the folders of one name independently.
func (j *job) family() jobKey {
	const keptRunes = 50
	if !slices.ContainsFunc(slices.Concat(j.whole, j.steps), func(l *log) bool { return l.marks.azureSteps > 0 }) {
		return j.key
	}
	name := []rune(copyNumber.ReplaceAllString(j.key.name, ""))
	return jobKey{j.key.origin, string(name[:min(len(name), keptRunes)])}
}

// join takes the failed steps' failures, and then those that only the job's own log has, such as a timeout.
// Where another log of the run is marked as failed, one without a mark has passed.
func (j *job) join(familySteps []*log, runIsRed bool) *log {
	slices.SortStableFunc(j.steps, func(a, b *log) int { return cmp.Compare(a.step, b.step) })
	all := slices.Concat(j.steps, j.whole)
	ended := slices.ContainsFunc(all, func(l *log) bool { return l.marks.endsJob() })
	hasPassed := func(l *log) bool { return !l.marks.failed && (runIsRed || ended || l.marks.endsStep()) }
	joined := &log{name: all[0].job, job: all[0].job, folder: all[0].folder, fileOf: map[string]string{}}
	if last := all[len(all)-1]; hasPassed(last) && !ended && !last.marks.endsStep() {
		joined.inDoubt = report.HasProof(last.failures)
	}
	told := map[string]bool{}
	take := func(l *log, mayGuess bool) {
		if hasPassed(l) {
			return
		}
		for _, f := range l.failures {
			if !told[f.Signature] && (mayGuess || !f.Guessed) {
				joined.failures = append(joined.failures, f)
				joined.fileOf[f.Signature] = l.file
			}
		}
		for _, f := range l.failures {
			told[f.Signature] = true
		}
		if joined.excerpt == nil {
			joined.excerpt, joined.marks = l.excerpt, l.marks
		}
	}
	// A step that fails after another for no clear reason mostly fails because of it.
	for _, step := range j.steps {
		take(step, len(joined.failures) == 0)
	}
	if len(j.whole) == 0 {
		return joined
	}
	stepFailed := slices.ContainsFunc(familySteps, func(step *log) bool { return !hasPassed(step) && len(step.failures) > 0 })
	// With no failed step, the job's log may tell of one whose file is missing.
	for _, step := range familySteps {
		for _, f := range step.failures {
			told[f.Signature] = told[f.Signature] || stepFailed
		}
	}
	for _, whole := range j.whole {
		take(whole, !stepFailed)
	}
	return joined
}
