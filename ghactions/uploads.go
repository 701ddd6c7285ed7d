package ghactions

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// GitHub does not say which job or attempt uploaded an artifact. Its time and its name have to tell.

// An artifact can be recorded a moment after its job has ended.
const uploadSlack = 10 * time.Second

// upload is an artifact, and where it may be from.
type upload struct {
	wireArtifact
	// jobs are those that count and may have uploaded it, the likeliest first.
	jobs []int64
	// mayBeSuperseded is true if a job that has since been run again may have, and
	// likelySuperseded if that is the likeliest.
	mayBeSuperseded, likelySuperseded bool
}

// uploads leaves out the artifacts of other attempts.
func (r *run) uploads(all []wireArtifact) []upload {
	superseded := r.superseded()
	isSuperseded := map[int64]bool{}
	for _, job := range superseded {
		isSuperseded[job.ID] = true
	}
	candidates := slices.Concat(superseded, r.jobs, r.siblings)
	var uploads []upload
	for _, artifact := range all {
		u := upload{wireArtifact: artifact}
		for i, job := range uploaders(artifact, candidates) {
			if isSuperseded[job.ID] {
				u.mayBeSuperseded, u.likelySuperseded = true, u.likelySuperseded || i == 0
			} else {
				u.jobs = append(u.jobs, job.ID)
			}
		}
		uploads = append(uploads, u)
	}
	return slices.DeleteFunc(slices.Clone(uploads), func(u upload) bool {
		if len(u.jobs) == 0 && (u.mayBeSuperseded || r.isOfLaterAttempt(u)) {
			return true
		}
		return r.RunAttempt > 1 && u.isReplaced(uploads)
	})
}

// isOfLaterAttempt can be true only where a URL names an attempt.
func (r *run) isOfLaterAttempt(u upload) bool {
	return r.repo.Attempt > 0 && r.completed() && len(r.jobs) > 0 &&
		!slices.ContainsFunc(r.jobs, func(job wireJob) bool { return !u.CreatedAt.After(job.CompletedAt.Time) })
}

// isReplaced is true if a repeated job has uploaded it anew. Within an attempt, several jobs can use one name.
func (u upload) isReplaced(all []upload) bool {
	old, anew := 0, 0
	for _, other := range all {
		switch {
		case other.Name != u.Name:
		case other.mayBeSuperseded:
			old++
		case other.CreatedAt.After(u.CreatedAt.Time):
			anew++
		}
	}
	return anew > 0 && (len(u.jobs) == 0 || u.likelySuperseded || (u.mayBeSuperseded && anew >= old))
}

var commonWords = []string{"test", "tests", "result", "results", "report", "reports", "latest"}

func nameWords(name string) []string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(commonWords, word) })
}

// uploaders returns, of the jobs that were running, those whose names are most
// like the artifact's. An upload is among a job's last steps, so the one that ended soonest comes first.
func uploaders(artifact wireArtifact, jobs []wireJob) []wireJob {
	var found []wireJob
	words, best := nameWords(artifact.Name), 0
	for _, job := range jobs {
		if job.Conclusion == "skipped" || job.StartedAt.IsZero() || artifact.CreatedAt.Before(job.StartedAt.Time) ||
			(!job.CompletedAt.IsZero() && artifact.CreatedAt.After(job.CompletedAt.Add(uploadSlack))) {
			continue
		}
		switch likeness := len(slices.DeleteFunc(nameWords(job.Name), func(word string) bool { return !slices.Contains(words, word) })); {
		case likeness > best:
			found, best = []wireJob{job}, likeness
		case likeness == best:
			found = append(found, job)
		}
	}
	distance := func(job wireJob) time.Duration { return job.CompletedAt.Sub(artifact.CreatedAt.Time).Abs() }
	slices.SortStableFunc(found, func(a, b wireJob) int { return cmp.Compare(distance(a), distance(b)) })
	return found
}
