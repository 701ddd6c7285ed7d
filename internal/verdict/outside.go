package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
)

// A fault is a kind of trouble that may be outside the repository.
type fault int

const (
	noFault      fault = iota
	localFault         // of a server that the job itself starts
	lastingFault       // something is missing, denied or full, which a change can cause too
	remoteFault        // a remote host failed for the moment
	machineFault       // a runner, a queue or a device was lost
	billingFault
)

type faultKind struct {
	kind    fault
	pattern *regexp.Regexp
}

// The first that matches gives the kind.
var faults = []faultKind{
	{billingFault, regexp.MustCompile(`^Billing `)},
	{localFault, loopback},
	{localFault, container},
	{machineFault, regexp.MustCompile(`(?i)runner was lost|lost communication|shutdown signal|not acquired by runner|hosted runner|dead-lettered|` +
		`\bdevice (?:was )?not found|no devices|device offline|suitable (?:device|simulator)|unable to boot`)},
	{remoteFault, regexp.MustCompile(`(?i)rate limit`)}, // which some hosts tell with a 403
	{lastingFault, regexp.MustCompile(`(?i)\b40[134]\b|not found|denied|unauthorized|could not resolve host|no such host|ENOTFOUND|no space left|refused`)},
	{remoteFault, regexp.MustCompile(`(?i)\b(?:429|50[0234])\b|too ?many ?requests|reset|timed? ?out|ETIMEDOUT|hang up|hung up|early EOF|RPC failed|` +
		`hash sum mismatch|unreachable|no route to host`)},
}

func (o *Occurrence) fault() fault {
	if o.knownFault == nil {
		o.knownFault = new(o.findFault())
	}
	return *o.knownFault
}

func (o *Occurrence) findFault() fault {
	if o.Failure.Infrastructure != "" {
		return machineFault
	} else if o.Failure.Category != classify.InfrastructureError {
		return noFault
	}
	// Some tools give the status on the line under their error.
	under := lists.Map(lists.First(o.linesAfter(), 2), func(l digest.Line) string { return l.Text })
	for _, text := range []string{o.text(), strings.Join(under, "\n")} {
		for _, f := range faults {
			if isIt := f.pattern.MatchString(text); isIt && f.kind == remoteFault && o.isOfOwnServer() {
				return localFault
			} else if isIt {
				return f.kind
			}
		}
	}
	return lastingFault
}

// linesAfter returns the end of the step's log, after the last time that it has the failure's first line.
func (o *Occurrence) linesAfter() []digest.Line {
	if o.Digest == nil || len(o.Failure.Evidence) == 0 {
		return nil
	}
	first, _, _ := strings.Cut(strings.TrimSpace(o.Failure.Evidence[0]), "…")
	for i, l := range slices.Backward(o.Digest.End) {
		if strings.Contains(l.Text, first[:min(len(first), 100)]) {
			return o.Digest.End[i+1:]
		}
	}
	return nil
}

var host = regexp.MustCompile(`(?:://|\b(?:host|to|tcp|lookup)[:=]? ?'?)([\w-]+(?:\.[\w-]+)+)`)

var (
	loopback = regexp.MustCompile(`(?i)\blocalhost\b|\b127\.\d+\.\d+\.\d+\b|\[::1?\]|(?:^|\s)::1\b|\b0\.0\.0\.0\b|host\.docker\.internal`)
	// A host with no dot is a container beside the job.
	container = regexp.MustCompile(`(?i)connect to [\w-]+ port|https?://[\w-]+(?::\d+)?(?:/|$|\s)|failed to start: container`)
	serves    = regexp.MustCompile(`(?i)smoke|health|\bstart(?:ing|ed)? (?:the )?(?:\w+ )?server|listening on`)
)

// isOfOwnServer is true of an error that names no host, in a step that talks to a server of its own.
func (o *Occurrence) isOfOwnServer() bool {
	if host.MatchString(o.text()) {
		return false
	}
	isOwn := func(text string) bool { return loopback.MatchString(text) || serves.MatchString(text) }
	return slices.ContainsFunc(o.commands(), isOwn) || o.Digest != nil && slices.ContainsFunc(o.Digest.End, func(l digest.Line) bool { return isOwn(l.Text) })
}

var (
	// aboutFault is what tools say as they give up after such a fault.
	aboutFault = regexp.MustCompile(`(?i)connect|network|download|upload|fetch|resol[uv]|retriev|transfer|request|response|registry|repositor|mirror|proxy|socket|` +
		`\b(?:https?|tls|ssl|dns|git|apt|curl|wget|tar|pull|clone|solve)\b|://|retr(?:y|ie)|attempt|giving up|time ?out|timed out|space|disk|writ|recoverable|` +
		`dependenc|install|package|distribution|requirement|restore|runner|agent|device|credential|auth|caused by|\b(?:429|[45]0\d)\b|\bE[A-Z]{4,}\b`)
	sentence = regexp.MustCompile(`^\pL[\pL\d ,./_-]*$`)
	wentOn   = regexp.MustCompile(`(?i)^\W*(?:ok\b|done\b|success|downloaded|fetched|installed|restored|compiling|running|checking)|\bsucce(?:ss|eded)(?:fully)?\b(?:$|[^ ]| [^s])|\b\d+ passed\b`)
)

// lineAfterFault returns one which shows that the step outlived the fault, or nil.
func (o *Occurrence) lineAfterFault() *digest.Line {
	if kind := o.fault(); kind == noFault || kind >= machineFault {
		return nil
	}
	lines := slices.DeleteFunc(slices.Clone(o.linesAfter()), func(l digest.Line) bool { return l.IsEcho })
	for i, l := range slices.Backward(lines) {
		isAboutFault := aboutFault.MatchString(l.Text)
		// A tool that gives up says so last.
		endsCalmly := i == len(lines)-1 && !isAboutFault && sentence.MatchString(l.Text)
		if l.IsError && !isAboutFault || !l.IsError && (wentOn.MatchString(l.Text) || endsCalmly) {
			return &lines[i]
		} else if l.IsError && slices.ContainsFunc(faults[1:], func(f faultKind) bool { return f.pattern.MatchString(l.Text) }) {
			break // the fault itself, once more
		}
	}
	return nil
}

// doubtOfFault says why a fault may be the change's doing. It is empty if it cannot be.
func (f *facts) doubtOfFault() string {
	kind, line := f.fault(), f.lineAfterFault()
	switch {
	case kind == billingFault:
		return ""
	case kind == localFault:
		return "The host that failed is the job's own machine."
	case line != nil:
		return fmt.Sprintf("The step went on after this error, with %q.", line.Text)
	case f.link.strength > unlinked:
		return f.link.reason
	case kind == lastingFault && f.e.Patch.MayEditInputs(f.commands()):
		return "This change may edit a workflow, script or manifest, which can cause such an error."
	case f.isSeenElsewhere():
		return ""
	case f.repeatsOfFault() > 0 && (kind != remoteFault || f.passedMeanwhile() || !f.e.HasRest):
		return "It happened in each attempt or push, and in no other run that was read."
	case kind == machineFault && f.At.Kind == ci.Step && f.jobCount() > 2 && f.Failure.Infrastructure == "" && f.e.failsInEveryJob(f.Occurrence):
		return "Every job that ran this step lost its machine, which a change can cause by starving it."
	}
	return ""
}

// repeatsOfFault leaves out the green runs that could not be read, if a job lost its machine: that would have failed them.
func (f *facts) repeatsOfFault() int {
	if f.fault() != machineFault || f.At.Kind != ci.Step {
		return f.repeats()
	}
	isGreen := func(seen Observation) bool {
		return seen.isLost() && seen.Run.Result == ci.Passed && !seen.Run.IsAttempt
	}
	return f.repeats() - lists.Count(f.sameCode, isGreen) - lists.Count(f.pushes, isGreen)
}

var permissions = regexp.MustCompile(`(?i)permissions|secrets\.|token|: (?:read|write|none)$`)
var saysDenied = regexp.MustCompile(`(?i)\b40[13]\b|denied|not accessible|not authorized|unauthorized|credentials`)

// linkByWorkflow ties a failure to an edit of the workflow that concerns its step.
func (f *facts) linkByWorkflow() link {
	file := f.e.Patch.Workflow(f.Run.PipelineFile)
	if file == nil || f.Failure.Test != "" || f.fault() >= remoteFault {
		return link{}
	}
	isEdited := func(command string) bool {
		command = strings.TrimPrefix(command, "Run ")
		return len(command) > 5 && strings.ContainsAny(command, " /") && file.Edits(regexp.MustCompile(regexp.QuoteMeta(command)))
	}
	switch {
	case saysDenied.MatchString(f.text()) && file.Edits(permissions):
		return linkf(named, file, "The step was denied something, and this change edits permissions or secrets in %s.", file.Path)
	case f.isNewStep() && !host.MatchString(f.text()):
		return linkf(written, file, "%s does not have this step, and this change edits %s.", f.e.Change.Branch, file.Path)
	case f.MayCancelRun() && file.Edits(timeLimit):
		return linkf(related, file, "This change edits a time limit in %s.", file.Path)
	case f.fault() == noFault && slices.ContainsFunc(f.commands(), isEdited):
		return linkf(related, file, "This change edits the step, in %s.", file.Path)
	}
	return link{}
}

// isNewStep is true if the base's run was read, and has no such job or step.
func (f *facts) isNewStep() bool {
	if len(f.before) == 0 || f.before[0].Unasked || !f.before[0].Other.IsOnBase || f.At.Kind != ci.Step || f.nearest() >= 0 {
		return false
	}
	run := f.before[0].Run
	return run.Result == ci.Passed && len(run.Jobs)+len(run.Gaps) == 0
}
