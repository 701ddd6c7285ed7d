package verdict

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
)

// NotCompared is the reason of a failure that has no history.
const NotCompared = "Not compared with other runs."

// unexplained says what was checked, what hints either way, and what would settle it.
func (f *facts) unexplained() *Verdict {
	said := []string{cmp.Or(f.Failure.Because, f.describeBranch())}
	if f.fault() != noFault && f.doubtOfFault() != "" {
		said = append(said, f.doubtOfFault())
	} else if f.link.strength > unlinked {
		said = append(said, f.link.reason)
	}
	if others := lists.Keep(f.inOtherPulls(), func(seen Observation) bool { return !f.isCopy(seen.Other) }); len(others) > 0 {
		said = append(said, "Another pull request has it too, in "+others[0].Run.Name+", but that is not proof enough.")
	}
	if f.e.Patch.OnlyDocs() {
		said = append(said, "This change edits only documentation.")
	}
	if issue, ok := f.e.Mentions[f.Failure.Test]; ok {
		said = append(said, "The open issue "+issue.ID+" names the test.")
	}
	if len(said) > 1 && said[0] == NotCompared {
		said = said[1:]
	}
	v := &Verdict{Attribution: Unexplained, Because: strings.Join(said, " "), Next: f.nextStep(), IsFinal: !f.IsComparable()}
	switch isRepeatable := f.Failure.Next == "" && f.e.HasBranch && f.IsComparable() && !f.IsCompileError() && f.fault() == noFault; {
	case isRepeatable && f.baseLacksIt() && f.failedTries() == 1 && !f.hasPassed():
		v.Next = "Run the job again: a pass shows a flake, and the same error points to this change. " + v.Next
	case isRepeatable && !f.baseLacksIt() && !f.base().Outcome.Failed():
		v.Next = "Run the job on " + f.e.Change.Branch + " to see whether it fails there too. " + v.Next
	}
	return v
}

// what names the thing that failed.
func (f *facts) what() string {
	if f.Failure.Test != "" {
		return "test"
	} else if f.At.Kind == ci.WorkItem {
		return "work item"
	}
	return "step"
}

func (f *facts) describeBase() string {
	if f.base().Other.IsOnBase {
		return "at the base of this change"
	}
	return "the last to run this " + f.what() + " before the base of this change"
}

// describeGreen is empty unless the base is known to lack the failure.
func (f *facts) describeGreen() string {
	if !f.baseLacksIt() {
		return ""
	}
	return fmt.Sprintf("%s does not have it in %s, %s.", f.e.Change.Branch, f.base().Run.Name, f.describeBase())
}

func (f *facts) describeBranch() string {
	base, branch := f.base(), f.e.Change.Branch
	switch {
	case !f.e.HasBranch || !f.IsComparable() || branch == "" || base.Unasked:
		return NotCompared
	case len(f.before) == 0:
		return "There is no run on " + branch + " to compare with."
	case base.Other == nil:
		return NoResultIn(len(f.before), branch)
	case base.Outcome == Unread:
		return fmt.Sprintf("It is not known whether %s has it, since %s could not be read.", branch, base.Run.Name)
	case base.Outcome == SameError && f.Failure.Silent:
		return fmt.Sprintf("It fails without a word in %s on %s too, but nothing shows that the reason is the same.", base.Run.Name, branch)
	case base.Outcome == SameError:
		return fmt.Sprintf("%s had the same error in %s, but may have fixed it before the base of this change.", branch, base.Run.Name)
	case !f.baseLacksIt():
		return fmt.Sprintf("This %s fails on %s too, in %s, but with another error.", f.what(), branch, base.Run.Name)
	case len(f.comesAndGoes()) > 0:
		return f.describeGreen() + " It comes and goes there, but this change may have made it worse."
	case len(f.episodes()) > 0:
		return f.describeGreen() + " It has had the same error, but not so as to show that it comes and goes in this job."
	case !f.isBaseTested():
		return f.describeGreen() + " The commits since then were not tested."
	}
	return f.describeGreen()
}

func (o *Occurrence) nextStep() string {
	f, position := o.Failure, o.Failure.File
	if f.File != "" && f.Line > 0 {
		position = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	switch {
	case f.Next != "":
		return f.Next
	case f.Category == classify.InfrastructureError:
		return "Run it again, and report it if it repeats."
	case f.Category == classify.Timeout:
		return "Look for a hang in what ran last; if it was only slow, run it again."
	case f.Category == classify.Unknown:
		return "Read the log: it does not say why in a way that hlx knows."
	case position != "" && f.Category == classify.BuildFailure:
		return "Fix the error at " + position + "."
	case position != "":
		return "Start at " + position + "."
	case f.Category == classify.BuildFailure:
		return "Build locally and fix this error."
	case f.Category == classify.TestFailure:
		return "Run the test locally."
	}
	return "Read the stack, and look for a dump among the uploads."
}
