package verdict

import (
	"slices"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
)

// Evidence is all that the judge knows of one run beside its failures. It grows as more is read.
type Evidence struct {
	Run    *ci.Run
	Change ci.Change
	Patch  *patch.Patch
	Issues map[string]ci.Issue // the known ones, by id

	// HasBranch is true once Before and After have been listed, and HasRest once the other kinds have too.
	HasBranch, HasRest bool
	Before             []*Other // the target branch's runs at or before the base, newest first
	After              []*Other // its later runs, newest first, unless they have the change
	SameCode           []*Other // the run's earlier attempts, and other runs of the same commit and base
	Pushes             []*Other // runs of the change's earlier commits, newest first
	Others             []*Other // runs of other pull requests at about the same time, the nearest first
	Self               *Other   // the run itself, for its other test reports

	Onsets   map[Onset][]ci.Commit
	Mentions map[string]ci.Issue         // an open issue that names a test, by the test
	Logs     map[Output][]*digest.Digest // beyond those that came with a run

	observer Observer
	related  map[ci.Location]relatedJobs
}

// An Other is a run to compare with, and as much of it as has been read.
type Other struct {
	Run      *ci.Run // as it was listed
	Attempts []*Other
	// IsOnBase is true of a branch's run of the base itself, and of an earlier push that was built on it.
	IsOnBase bool
	// IsForeign is true of another pipeline's run, in which a job may only share its name.
	IsForeign bool
	// Patch is what its own commit or pull request does. Since is what lies between it and the
	// base or, for an earlier push, the run under diagnosis. Each is nil until it has been read.
	Patch, Since *patch.Patch
	Change       ci.Change // of another pull request, once that has been read

	readings []reading
}

type reading struct {
	run     *ci.Run
	lookups map[ci.Lookup]bool
}

// Add takes what was read of the run for some lookups.
func (o *Other) Add(read *ci.Run, lookups []ci.Lookup) {
	asked := make(map[ci.Lookup]bool, len(lookups))
	for _, l := range lookups {
		asked[l] = true
	}
	o.readings = append(o.readings, reading{read, asked})
}

// ReadFor returns what was read of the run for a lookup, or nil.
func (o *Other) ReadFor(l ci.Lookup) *ci.Run {
	for _, r := range o.readings {
		if r.lookups[l] {
			return r.run
		}
	}
	return nil
}

// Lookup asks for the failure at a location.
func (o *Occurrence) Lookup(at ci.Location) ci.Lookup {
	if IsTest(o.Failure.Finding) {
		return ci.Lookup{At: at, Test: o.Failure.Test}
	}
	if o.Digest != nil {
		return ci.Lookup{At: at, Uploads: o.Digest.Uploads}
	}
	return ci.Lookup{At: at}
}

// Lookups asks for the failure in its own job, which includes the job's other shards.
func (e *Evidence) Lookups(o *Occurrence) []ci.Lookup { return lists.Map(e.shardsOf(o), o.Lookup) }

// SiblingLookups asks for it in the other jobs of its matrix.
func (e *Evidence) SiblingLookups(o *Occurrence) []ci.Lookup {
	return lists.Map(e.relatedTo(o.At).siblings, o.Lookup)
}

// see returns the failure's outcome in some runs, in the job that has these locations.
func (e *Evidence) see(o *Occurrence, others []*Other, job ...ci.Location) Series {
	seen := make(Series, len(others))
	for i, other := range others {
		seen[i] = e.seeRun(o, other, job)
	}
	for i := range seen.allowingVariation(o.Failure.Finding, o.link.strength > unlinked) {
		e.demandProof(o, &seen[i])
		e.addAttempts(o, &seen[i], job)
		if others[i].IsForeign && seen[i].Outcome != SameError && !seen[i].Unasked {
			seen[i].Outcome = NotRun
		}
	}
	return seen
}

func (e *Evidence) seeRun(o *Occurrence, other *Other, job []ci.Location) Observation {
	var seen Series
	for i, at := range job {
		read := other.ReadFor(o.Lookup(at))
		if read == nil {
			return Observation{Run: other.Run, Other: other, Outcome: Unread, Unasked: true}
		}
		seen = append(seen, e.observer.Observe(read, o.Failure.Finding, at))
		seen[i].At = at
	}
	merged := Merge(seen[0].Run, seen...)
	// A test is in just one shard, and so a pass of the others says nothing of it.
	if merged.Other = other; len(job) > 1 {
		merged.Proof = merged.Outcome.Passed() && seen[0].Proof
		if !merged.Outcome.Failed() && seen.Count(func(o Outcome) bool { return o == Unread }) > 0 {
			merged.Outcome = Unread
		}
	}
	return merged
}

// addAttempts notes a failure and a pass of one commit.
func (e *Evidence) addAttempts(o *Occurrence, seen *Observation, job []ci.Location) {
	if len(seen.Other.Attempts) == 0 && !seen.Proof {
		return
	}
	tries := append(e.see(o, seen.Other.Attempts, job...), *seen)
	failed := slices.IndexFunc(tries, Observation.isSame)
	if passed := slices.ContainsFunc(tries, func(try Observation) bool { return try.Proof }); failed >= 0 && passed {
		other := seen.Other
		*seen = tries[failed]
		seen.Other, seen.Outcome, seen.Proof, seen.Flaked = other, Passed, true, true
	}
}

// demandProof takes back a match of signatures, unless the rest of what is known agrees too.
func (e *Evidence) demandProof(o *Occurrence, seen *Observation) {
	if seen.Outcome != SameError {
		return
	}
	f, own, theirs := o.Failure, o.Digest, digestAt(seen.Run, seen.At)
	if seen.AtOtherLine = !e.isSameLine(f.Finding, *seen); seen.AtOtherLine || isOnMoreLines(f.Finding, *seen.Failure) {
		seen.Outcome = OtherError
		return
	}
	agrees := true
	switch isSilent := own != nil && len(own.End) == 0; {
	case !IsTest(f.Finding) && mayDifferInUploads(own, theirs):
		seen.Outcome = Unread
	case f.Category == classify.InfrastructureError || !isVague(f.Finding) && !f.Guessed && !o.lacksReason():
	case own == nil || theirs == nil:
		seen.Outcome = Unread
	case f.Category == classify.Timeout && !(isSilent && o.At.Kind == ci.WorkItem):
		agrees = own.StopsLike(theirs)
	default:
		agrees = own.EndsLike(theirs)
	}
	if !agrees {
		seen.Outcome = OtherError
	}
}

// mayDifferInUploads is true of two work items if a crash report or a binlog that was not read may show their failures to differ.
func mayDifferInUploads(own, theirs *digest.Digest) bool {
	return own != nil && theirs != nil && (own.UploadsUnread || theirs.UploadsUnread || own.UploadsUnlisted != theirs.UploadsUnlisted)
}

// isOnMoreLines is true of a diagnostic that a file has more often than before, so that one of those is new.
func isOnMoreLines(own, theirs classify.Finding) bool {
	return own.Test == "" && own.File != "" && own.Count > max(theirs.Count, 1)
}

// lacksReason is true of a test that a step's log only names. Its reason is somewhere in the lines around it.
func (o *Occurrence) lacksReason() bool {
	return IsTest(o.Failure.Finding) && o.Failure.Message == "" && o.At.Kind == ci.Step && o.At.Report.Key == "" && o.Digest != nil
}

// isSameLine allows for the lines that the change moved, and the branch's commits since a run if those are known.
// A diagnostic's line counts only if the change wrote it.
func (e *Evidence) isSameLine(own classify.Finding, seen Observation) bool {
	theirs, file := *seen.Failure, e.Patch.Find(own.File, own.Test)
	if own.Line == 0 || theirs.Line == 0 || own.Test == "" && (file == nil || !file.EditsWithin(own.Line, 0)) {
		return true
	}
	line := own.Line
	if file != nil {
		line = file.OldLine(line)
	}
	if since := seen.Other.Since; since != nil && line > 0 && slices.Contains(e.Before, seen.Other) {
		if moved := since.Find(own.File, own.Test); moved != nil {
			line = moved.OldLine(line)
		}
	}
	// Another try of the change has its edits too.
	isOwnCode := seen.Run.Head() == e.Run.Head() && seen.Run.Head() != "" || slices.Contains(e.SameCode, seen.Other) || slices.Contains(e.Pushes, seen.Other)
	return line == theirs.Line || isOwnCode && own.Line == theirs.Line || file == nil && sharesFrame(own, theirs)
}

// AtOtherLines returns the branch's earlier runs that have a failure at another line, which its commits may have moved.
func (e *Evidence) AtOtherLines(o *Occurrence) []*Other {
	found := lists.Keep(e.factsOf(o).before, func(seen Observation) bool { return seen.AtOtherLine && !seen.Other.IsOnBase })
	return lists.Map(found, func(seen Observation) *Other { return seen.Other })
}

// digestAt returns that of a step's log, or nil.
func digestAt(run *ci.Run, at ci.Location) *digest.Digest {
	for _, job := range run.Jobs {
		if found := digestIn(job, at.Part); job.Key == at.Job && found != nil {
			return found
		}
	}
	return nil
}

func digestIn(job *ci.Job, key string) *digest.Digest {
	if at := slices.IndexFunc(job.Parts, func(part *ci.Part) bool { return part.Key == key && part.Digest != nil }); at >= 0 {
		return job.Parts[at].Digest
	}
	return nil
}
