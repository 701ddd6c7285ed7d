package trx

import (
	"fmt"
	"strconv"
	"strings"
)

// outcomeNamed reads a word from any runner's vocabulary, in any letter case.
// It returns "" for a word that it does not know.
func outcomeNamed(word string) Outcome {
	if word == "" {
		return ""
	}
	// NUnit may add the site or a label, as in "Failed(Child)".
	if i := strings.IndexAny(word, "(:"); i >= 0 {
		word = word[:i]
	}
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "passed", "pass", "success", "completed", "warning", "passedbutrunaborted":
		return Passed
	case "failed", "fail", "failure", "error", "errored", "timeout", "timedout", "aborted", "cancelled", "canceled", "disconnected":
		return Failed
	case "skipped", "skip", "ignored", "disabled", "suppressed", "explicit", "inconclusive",
		"notexecuted", "notrun", "notrunnable", "pending", "todo", "inprogress":
		return Skipped
	}
	return ""
}

// concluded returns r with its outcome and failure. An unknown outcome fails,
// since a result that cannot be read is no evidence of a pass.
func concluded(r Result, outcome string, f failure) Result {
	r.Outcome, r.ErrorMessage, r.StackTrace = outcomeNamed(outcome), f.message, f.stack
	if r.Outcome == "" {
		r.Outcome = Failed
		if r.ErrorMessage == "" {
			r.ErrorMessage = fmt.Sprintf("The report gives this test no known outcome (%.40q).", outcome)
		}
	}
	return r
}

// reportUnlisted records a run error when one of the named counters claims
// failures. It is for suites that hold no other evidence.
func reportUnlisted(t *tally, suite element, counters ...string) {
	for _, counter := range counters {
		if n, _ := strconv.Atoi(suite.attr(counter)); n > 0 {
			t.addRunError(suite.attr("name"), unlisted(counter, n))
			return
		}
	}
}

func unlisted(counter string, n int) failure {
	return failure{message: fmt.Sprintf("The report counts %s=%d here but gives no detail. Read the run's log.", counter, n)}
}

const interruptedRun = "The run was interrupted before its tests finished. Read the run's log."
