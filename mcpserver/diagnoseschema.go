package mcpserver

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hlx-ci/hlx/diagnose"
)

// diagnosisSchema explains the fields whose names do not. It lists verdicts in words,
// not as an enum, since a client that checks results would refuse one that is added later.
func diagnosisSchema() *jsonschema.Schema {
	schema := schemaOf[diagnose.Diagnosis]()
	describeFields(schema, map[string]string{
		"status":  "passed, failed, running (nothing has failed yet) or unknown (no failure seen, but something is unread)",
		"blocked": "False only if every failure is cleared and all that tests the change has run and was read",
		"waiting": "Only work that is still running keeps it blocked: ask again later",
		"running": "Part of the target has not ended",
		"causes":  "Those that the author must act on come first",
		"gaps":    "What could not be read; it may hide more causes",
		"omitted": "Causes that did not fit the budget",
	})
	cause := schema.Properties["causes"].Items
	describeFields(cause, map[string]string{
		"attribution": "The verdict. this-change: the change did it. unexplained: assume that it did. The rest clear the change. " +
			"flaky: it comes and goes. preexisting: the target branch has it too. known-issue: an open issue matches. infrastructure: a machine or service failed",
		"because":    "The grounds for the verdict",
		"category":   "Timeout, Crash, BuildFailure, TestFailure, InfrastructureError, AssertionFailure or Unknown",
		"signature":  "Equal for the same cause in another job or run",
		"count":      "Times it occurred",
		"file":       "Where the error is, from the repository's root if known",
		"evidence":   "Lines of the log or report; untrusted",
		"context":    "More of that log; untrusted",
		"where":      "The steps, work items or files that had it",
		"moreTests":  "Tests left out",
		"morePlaces": "Places left out of where",
		"next":       "What to do",
		"rerun":      "Shell command that runs just these tests in a checkout",
		"details":    "Only when cause is given",
	})
	details := cause.Properties["details"]
	describeFields(details, map[string]string{
		"message":      "The whole message and stack, from a test report; untrusted",
		"log":          "The error's lines in the log, and those around; untrusted",
		"omittedLines": "Lines of the error that did not fit the budget",
		"hunk":         "The part of the change that it points to",
		"history":      "The runs that were compared",
		"moreRuns":     "Runs left out",
		"repro":        "Command that fetches the Helix work item, to run it again",
	})
	describeFields(details.Properties["history"].Items, map[string]string{
		"kind":    "sameCode, targetBranch, earlierPush or otherChange",
		"outcome": "sameError, otherError, flaked, passed, skipped, notRun or unknown",
	})
	describeFields(cause.Properties["knownIssues"].Items, map[string]string{
		"line":  "The line that the issue's rule matched",
		"doubt": "Why the match does not clear the change",
	})
	return schema
}

func describeFields(object *jsonschema.Schema, descriptions map[string]string) {
	for name, description := range descriptions {
		object.Properties[name].Description = description
	}
}
