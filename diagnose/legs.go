package diagnose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/helix"
)

// timeline is a build's records, indexed. A leg is a record of the type Job.
type timeline struct {
	records []azdo.Record
	byID    map[string]*azdo.Record
	legs    []*azdo.Record
	// legsByKey finds a leg by the id of any of its attempts, or by its identifier.
	legsByKey  map[string]*azdo.Record
	legsByName map[string]*azdo.Record // nil for a name that several have
}

func indexTimeline(records []azdo.Record) *timeline {
	t := &timeline{records: records, byID: map[string]*azdo.Record{}, legsByKey: map[string]*azdo.Record{}, legsByName: map[string]*azdo.Record{}}
	for i := range records {
		r := &records[i]
		if r.ID != "" && t.byID[r.ID] == nil {
			t.byID[r.ID] = r
		}
		if r.Type != "Job" {
			continue
		}
		t.legs = append(t.legs, r)
		t.legsByKey[r.ID], t.legsByKey[strings.ToLower(r.Identifier)] = r, r
		name := strings.ToLower(r.Name)
		if _, taken := t.legsByName[name]; taken || name == "" {
			t.legsByName[name] = nil
		} else {
			t.legsByName[name] = r
		}
		for _, earlier := range r.PreviousAttempts {
			t.legsByKey[earlier.RecordID] = r
		}
	}
	delete(t.legsByKey, "")
	return t
}

// legAbove returns the leg that holds a task, or else the record itself.
func (t *timeline) legAbove(r *azdo.Record) *azdo.Record {
	if parent := t.byID[r.ParentID]; parent != nil && r.Type == "Task" {
		return parent
	}
	return r
}

// stageOf returns the record at the top of a leg's branch.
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
func (t *timeline) deepestFailures() []*azdo.Record {
	var deepest []*azdo.Record
	failsBelow := map[string]bool{}
	for i, r := range slices.Backward(t.records) {
		below := r.ID != "" && failsBelow[r.ID]
		if r.Failed() && !below && !succeeded(t.legAbove(&t.records[i])) {
			deepest, below = append(deepest, &t.records[i]), true
		}
		failsBelow[r.ParentID] = failsBelow[r.ParentID] || below
	}
	slices.Reverse(deepest)
	return deepest
}

func succeeded(r *azdo.Record) bool {
	return r.Result == "succeeded" || r.Result == "succeededWithIssues"
}

// legOfJob returns the leg that sent a Helix job, or nil, and whether that leg has since been run again.
func (t *timeline) legOfJob(job helix.Job) (leg *azdo.Record, retried bool) {
	property := func(name string) string { return strings.ToLower(job.Properties["System."+name]) }
	id := property("JobId")
	leg = cmp.Or(t.legsByKey[id], t.legsByKey[property("StageName")+"."+property("PhaseName")+"."+property("JobName")], t.legsByName[property("JobDisplayName")])
	if leg == nil {
		return nil, false
	}
	if attempt, err := strconv.Atoi(property("JobAttempt")); err == nil && attempt > 0 && leg.Attempt > 0 {
		return leg, attempt < leg.Attempt
	}
	return leg, t.legsByKey[id] != nil && id != leg.ID
}

// legsOfRun returns the legs that may have published a test run. Many legs
// share a job name, so without a phase there are several, unless the run has one's name.
func (t *timeline) legsOfRun(run azdo.TestRun) []*azdo.Record {
	legs := slices.DeleteFunc(slices.Clone(t.legs), func(leg *azdo.Record) bool {
		stage, rest, _ := strings.Cut(leg.Identifier, ".")
		phase, job, _ := strings.Cut(rest, ".")
		differs := func(ofRun, ofLeg string) bool { return ofRun != "" && ofLeg != "" && !strings.EqualFold(ofRun, ofLeg) }
		return differs(run.Stage, stage) || differs(run.Phase, phase) || differs(run.Job, job)
	})
	if namesake := t.legsByName[strings.ToLower(run.Name)]; slices.Contains(legs, namesake) {
		return []*azdo.Record{namesake}
	}
	return legs
}

// runWasRetried is false in doubt: a failure is dropped only when no leg that
// could still own it has failed or is running.
func (t *timeline) runWasRetried(run azdo.TestRun) bool {
	legs := t.legsOfRun(run)
	return run.Attempt > 0 &&
		slices.ContainsFunc(legs, func(leg *azdo.Record) bool { return leg.Attempt > run.Attempt }) &&
		!slices.ContainsFunc(legs, func(leg *azdo.Record) bool {
			return leg.Attempt <= run.Attempt && !succeeded(leg) && leg.Result != "skipped"
		})
}
