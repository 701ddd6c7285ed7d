package diagnose

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// A mention is a step's word of Helix work.
type mention struct {
	helix.Ref        // may be empty, or name only a job
	failed    bool   // the line relays a failure, and is no error of the step's own
	test      string // the test that failed, if it names one
	line      string
}

const (
	jobID      = `(?P<job>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})`
	consoleURL = `(?P<url>https?://\S+/jobs/\S+/workitems/\S+)`

	maxMentions = 5000 // in one log
)

// The first form that matches counts. None is anchored: a file position or a marker may come first.
var mentionForms = []struct {
	failed  bool
	pattern *regexp.Regexp
}{
	// The Helix SDK.
	{true, regexp.MustCompile(`Work item (?P<item>.+?) in job ` + jobID + ` has failed`)},
	{true, regexp.MustCompile(`\bTest (?P<test>.+?) has failed\. Check the Test tab(?: or this console log: ` + consoleURL + `)?`)},
	{true, regexp.MustCompile(`(?:Failure log|\bConsole): ` + consoleURL)},
	// The job monitor.
	{true, regexp.MustCompile(`Work item '(?P<item>.+?)' in job '.*` + jobID + `\)?' failed`)},
	{true, regexp.MustCompile(`[─-] (?P<item>\S.*?) \(Job: .*` + jobID + `\)+ \(`)},
	{true, regexp.MustCompile(`Failed work item information`)},
	// Jobs that were sent.
	{false, regexp.MustCompile(`/api/(?:[\d-]+/)?jobs/` + jobID)},
	{false, regexp.MustCompile(`(?:completion of job|\bJob) ` + jobID + ` on `)},
}

// Every form holds one of these, which spares most text the patterns.
var mentionHints = [][]byte{[]byte("ork item"), []byte("has failed"), []byte("/jobs/"), []byte("(Job: "), []byte("of job ")}

func mayMention(text []byte) bool {
	return slices.ContainsFunc(mentionHints, func(hint []byte) bool { return bytes.Contains(text, hint) })
}

func parseMention(line []byte) (m mention, ok bool) {
	if !mayMention(line) {
		return m, false
	}
	for _, form := range mentionForms {
		match := form.pattern.FindSubmatchIndex(line)
		if match == nil {
			continue
		}
		group := func(name string) string { return string(form.pattern.Expand(nil, []byte("${"+name+"}"), line, match)) }
		m.Job, m.failed = strings.ToLower(group("job")), form.failed
		// Older SDKs print "job/name".
		m.WorkItem = strings.TrimPrefix(group("item"), group("job")+"/")
		if address, _, _ := strings.Cut(group("url"), "?"); address != "" {
			m.Ref, _ = helix.ParseRef(address)
		}
		if _, standIn := itemOfStandIn(group("test")); !standIn {
			m.test = logtext.Field(group("test"))
		}
		m.WorkItem, m.line = logtext.Field(m.WorkItem), logtext.Field(strings.TrimSpace(string(line[match[0]:])))
		return m, true
	}
	return m, false
}

// itemOfStandIn knows the result that Helix adds for a failed work item. Its message is always the same.
func itemOfStandIn(test string) (item string, ok bool) {
	if item, ok = strings.CutSuffix(test, ".WorkItemExecution"); ok {
		return item, true
	}
	return strings.CutSuffix(test, " Work Item")
}
