package azure

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
)

// timeline is a build's records, indexed.
type timeline struct {
	records []azdo.Record
	jobs    []*azdo.Record
	byID    map[string]*azdo.Record
	byKey   map[string]*azdo.Record // jobs, by the id of any of their attempts or by their identifier
	byName  map[string]*azdo.Record // jobs; nil for a name that several have
	keys    map[*azdo.Record]string // of the steps
}

func indexTimeline(records []azdo.Record) *timeline {
	type index = map[string]*azdo.Record
	t := &timeline{records: records, byID: index{}, byKey: index{}, byName: index{}, keys: map[*azdo.Record]string{}}
	var keys ci.StepKeys
	for i := range records {
		r := &records[i]
		if r.ID != "" && t.byID[r.ID] == nil {
			t.byID[r.ID] = r
		}
		if r.Type == "Task" && keys != nil { // each job comes just before its steps
			t.keys[r] = keys.Next(r.Name)
		}
		if r.Type != "Job" {
			continue
		}
		keys = ci.StepKeys{}
		t.jobs = append(t.jobs, r)
		t.byKey[r.ID], t.byKey[strings.ToLower(t.identifierOf(r))] = r, r
		name := strings.ToLower(r.Name)
		if _, taken := t.byName[name]; taken || name == "" {
			t.byName[name] = nil
		} else {
			t.byName[name] = r
		}
		for _, earlier := range r.PreviousAttempts {
			t.byKey[earlier.RecordID] = r
		}
	}
	delete(t.byKey, "")
	return t
}

// latestAttempt is the highest of any job. Each job counts its own attempts, and a run stands for one number of all of them.
func (t *timeline) latestAttempt() int {
	latest := 1
	for _, job := range t.jobs {
		latest = max(latest, job.Attempt)
	}
	return latest
}

// earlierAttempts returns the numbers of the last few, newest first.
func (t *timeline) earlierAttempts(most int) (numbers []int) {
	for n := t.latestAttempt() - 1; n > 0 && len(numbers) < most; n-- {
		numbers = append(numbers, n)
	}
	return numbers
}

// defaultStage holds the jobs of a pipeline without stages.
const defaultStage = "__default"

// identifierOf returns a job's Stage.Phase.Job. The service leaves out the default stage.
func (t *timeline) identifierOf(job *azdo.Record) string {
	inDefault := t.stageOf(job).Identifier == defaultStage && job.Identifier != "" && !strings.HasPrefix(job.Identifier, defaultStage+".")
	if inDefault || strings.Count(job.Identifier, ".") == 1 {
		return defaultStage + "." + job.Identifier
	}
	return job.Identifier
}

// jobOf returns the job that holds a step, or else the record itself.
func (t *timeline) jobOf(r *azdo.Record) *azdo.Record {
	if parent := t.byID[r.ParentID]; parent != nil && r.Type == "Task" {
		return parent
	}
	return r
}

func (t *timeline) nameOf(r *azdo.Record) string {
	if job := t.jobOf(r); job != r {
		return t.nameOf(job) + " / " + r.Name
	}
	return cmp.Or(r.Name, r.Type)
}

// stageOf returns the record at the top of a job's branch.
func (t *timeline) stageOf(r *azdo.Record) *azdo.Record {
	for range t.records { // bounded, in case of a repeated id
		if t.byID[r.ParentID] == nil {
			break
		}
		r = t.byID[r.ParentID]
	}
	return r
}

// deepestFailures leaves out the ancestors, which only repeat a failure.
func (t *timeline) deepestFailures() map[*azdo.Record]bool {
	deepest, failsBelow := map[*azdo.Record]bool{}, map[string]bool{}
	for i := range slices.Backward(t.records) {
		r := &t.records[i]
		below := r.ID != "" && failsBelow[r.ID]
		deepest[r] = r.Failed() && !below && !succeeded(t.jobOf(r))
		failsBelow[r.ParentID] = failsBelow[r.ParentID] || below || deepest[r]
	}
	return deepest
}

func succeeded(r *azdo.Record) bool { return strings.HasPrefix(r.Result, "succeeded") } // with issues or not

// senderOf returns the job that sent a Helix job, or nil, and whether it has since been run again.
func (t *timeline) senderOf(sent helix.Job) (job *azdo.Record, retried bool) {
	property := func(name string) string { return strings.ToLower(sent.Properties["System."+name]) }
	id, identifier := property("JobId"), cmp.Or(property("StageName"), defaultStage)+"."+property("PhaseName")+"."+property("JobName")
	job = cmp.Or(t.byKey[id], t.byKey[identifier], t.byName[property("JobDisplayName")])
	if job == nil {
		return nil, false
	}
	if attempt, _ := strconv.Atoi(property("JobAttempt")); attempt > 0 && job.Attempt > 0 {
		return job, attempt < job.Attempt
	}
	return job, t.byKey[id] != nil && id != job.ID
}

// publishersOf returns the jobs that may have published a test run. Many jobs share
// the last part of their identifier, so without a phase there are several, unless the run has one's name.
func (t *timeline) publishersOf(run azdo.TestRun) []*azdo.Record {
	jobs := slices.DeleteFunc(slices.Clone(t.jobs), func(job *azdo.Record) bool {
		stage, rest, _ := strings.Cut(t.identifierOf(job), ".")
		phase, name, _ := strings.Cut(rest, ".")
		differs := func(ofRun, ofJob string) bool { return ofRun != "" && ofJob != "" && !strings.EqualFold(ofRun, ofJob) }
		return differs(run.Stage, stage) || differs(run.Phase, phase) || differs(run.Job, name)
	})
	if namesake := t.byName[strings.ToLower(run.Name)]; slices.Contains(jobs, namesake) {
		return []*azdo.Record{namesake}
	}
	return jobs
}

// wasRetried is false in doubt: a test run is dropped only when no job that could still own it has failed or is running.
func (t *timeline) wasRetried(run azdo.TestRun) bool {
	jobs := t.publishersOf(run)
	isLater := func(job *azdo.Record) bool { return job.Attempt > run.Attempt }
	mayOwn := func(job *azdo.Record) bool { return !isLater(job) && !succeeded(job) && job.Result != "skipped" }
	return run.Attempt > 0 && slices.ContainsFunc(jobs, isLater) && !slices.ContainsFunc(jobs, mayOwn)
}
