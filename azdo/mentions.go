package azdo

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/report"
)

// A HelixMention is a line in which a step speaks of work on Helix. It may name no job at all.
type HelixMention struct {
	Job      string `json:"job,omitempty"`
	WorkItem string `json:"workItem,omitempty"`
	// ConsoleURL names the job and the work item in some lines, in place of those fields.
	ConsoleURL string `json:"consoleUrl,omitempty"`
	// Failed is true if the line relays a failure, and is no error of the step's own.
	Failed bool   `json:"failed,omitempty"`
	Test   string `json:"test,omitempty"` // that failed, if it names one
	Line   string `json:"line"`
}

const (
	helixJobID   = `(?P<job>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})`
	helixConsole = `(?P<url>https?://\S+/jobs/\S+/workitems/\S+)`

	maxMentions = 5000 // in one log
)

// The first form that matches counts. None is anchored: a file position or a marker may come first.
var mentionForms = []struct {
	failed  bool
	pattern *regexp.Regexp
}{
	// The Helix SDK.
	{true, regexp.MustCompile(`Work item (?P<item>.+?) in job ` + helixJobID + ` has failed`)},
	{true, regexp.MustCompile(`\bTest (?P<test>.+?) has failed\. Check the Test tab(?: or this console log: ` + helixConsole + `)?`)},
	{true, regexp.MustCompile(`(?:Failure log|\bConsole): ` + helixConsole)},
	// The job monitor.
	{true, regexp.MustCompile(`Work item '(?P<item>.+?)' in job '.*` + helixJobID + `\)?' failed`)},
	{true, regexp.MustCompile(`[─-] (?P<item>\S.*?) \(Job: .*` + helixJobID + `\)+ \(`)},
	{true, regexp.MustCompile(`Failed work item information`)},
	// Jobs that were sent.
	{false, regexp.MustCompile(`/api/(?:[\d-]+/)?jobs/` + helixJobID)},
	{false, regexp.MustCompile(`(?:completion of job|\bJob) ` + helixJobID + ` on `)},
}

// Every form holds one of these, which spares most text the patterns.
var mentionHints = [][]byte{[]byte("ork item"), []byte("has failed"), []byte("/jobs/"), []byte("(Job: "), []byte("of job ")}

func parseMention(line []byte) (HelixMention, bool) {
	if !slices.ContainsFunc(mentionHints, func(hint []byte) bool { return bytes.Contains(line, hint) }) {
		return HelixMention{}, false
	}
	for _, form := range mentionForms {
		match := form.pattern.FindSubmatchIndex(line)
		if match == nil {
			continue
		}
		group := func(name string) string { return string(form.pattern.Expand(nil, []byte("${"+name+"}"), line, match)) }
		m := HelixMention{Job: strings.ToLower(group("job")), Failed: form.failed}
		m.Line = logtext.Field(strings.TrimSpace(string(line[match[0]:])))
		m.WorkItem = logtext.Field(strings.TrimPrefix(group("item"), group("job")+"/")) // older SDKs print "job/name"
		address, _, _ := strings.Cut(group("url"), "?")
		m.ConsoleURL = logtext.Field(address)
		if _, standIn := report.ItemOfStandIn(group("test")); !standIn {
			m.Test = logtext.Field(group("test"))
		}
		return m, true
	}
	return HelixMention{}, false
}
