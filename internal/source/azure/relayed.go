package azure

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/report"
)

// addRelayed keeps a failure that a step or a stand-in only passes on, where its origin could not be read.
func (j *joiner) addRelayed() {
	add := func(name, url string, f ci.Failure) {
		j.run.Add(&ci.Part{Kind: ci.Relayed, Name: name, URL: url, Failures: []ci.Failure{f}})
	}
	isSuperseded := func(ref helix.Ref) bool { return j.build.helixByID[ref.Job].superseded(ref.WorkItem) }
	isKnown := func(ref helix.Ref) bool { return ref.WorkItem != "" && (j.explainedItems[ref] || isSuperseded(ref)) }
	explained := j.explained()
	// Tests come first, since a named test explains its work item.
	for _, tests := range []bool{true, false} {
		for _, s := range slices.Concat(j.build.steps, j.build.senders) {
			told := map[string]bool{}
			for _, m := range s.Mentions {
				failure := unreadItem(m.WorkItem, m.Line)
				isNew := m.WorkItem != "" && !isKnown(refOf(m))
				if m.Test != "" {
					failure = ci.Failure{Finding: classify.Test(m.Test, "", "")}
					failure.Evidence = []string{m.Line}
					isNew = !told[m.Test] && !explained.Has(m.Test) && !isSuperseded(refOf(m))
				}
				if isRelayed := m.Failed && !succeeded(s.Record); isRelayed && isNew && (m.Test != "") == tests {
					add(j.timeline.nameOf(s.Record), j.urlOf(s.Record), failure)
					told[m.Test], j.explainedItems[refOf(m)], j.explainedNames[m.WorkItem] = true, true, true
					j.blame(j.timeline.jobOf(s.Record))
				}
			}
		}
	}
	for _, result := range j.standIns {
		name, _ := report.ItemOfStandIn(testName(result))
		if ref := itemOfResult(result); !isKnown(ref) && (ref.Job != "" || !j.explainedNames[name]) {
			place := cmp.Or(j.build.tests.Runs[result.RunID].Name, "tests") + " / " + name
			add(place, j.run.URL, unreadItem(name, "The test results mark this work item as failed."))
			j.explainedItems[ref] = true
		}
	}
}

// How the job monitor says that a work item ended, such as "(Finished, exit code 1)".
var (
	relayedExit    = regexp.MustCompile(`(?i)\(\w+, exit code (-?\d+)\)`)
	relayedTimeout = regexp.MustCompile(`(?i) \(Timed ?Out[,)]`)
)

// unreadItem takes a timeout or a crash from the line that relays it. It takes no fault of the
// infrastructure, which would clear the change on the word of an exit code that a test can give too.
func unreadItem(name, line string) ci.Failure {
	const next = "Its console was not read, or does not say why: see the gaps, or open it."
	title := "The Helix work item " + name + " failed"
	if relayedTimeout.MatchString(line) {
		return ci.Declare(classify.Timeout, title+": it timed out", next, line)
	}
	if m := relayedExit.FindStringSubmatch(line); m != nil {
		code, _ := strconv.Atoi(m[1])
		if exit := classify.ExitCode(classify.Exit{Code: code}); exit.Category == classify.Timeout || exit.Category == classify.Crash {
			return ci.Declare(exit.Category, title+": "+exit.Title, next, line)
		}
	}
	return ci.Declare(classify.Unknown, title, next, line)
}
