package mcpserver

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/fault"
)

type knownIssueArgs struct {
	Target      string `json:"target" jsonschema:"As for ci_diagnose or ci_triage"`
	Cause       string `json:"cause,omitempty" jsonschema:"Signature to draft for"`
	Message     string `json:"message,omitempty" jsonschema:"Substring to test"`
	Pattern     string `json:"pattern,omitempty" jsonschema:"Regex to test"`
	Body        string `json:"body,omitempty" jsonschema:"Issue text to test"`
	Branch      string `json:"branch,omitempty"`
	Since       string `json:"since,omitempty" jsonschema:"7d"`
	MaxRequests int    `json:"maxRequests,omitempty" jsonschema:"1000"`
	cacheArgs
}

// knownIssueSchema sums up the back-test, whose fields would take more of a model's context than they explain.
func knownIssueSchema() *jsonschema.Schema {
	schema := schemaOf[diagnose.KnownIssueDraft]()
	const about = "matches: causes it would excuse. passingRuns: green runs it matched. doubt: why not to file it"
	schema.Properties["backtest"] = &jsonschema.Schema{Type: "object", Description: about}
	return schema
}

func addKnownIssueTool(r registry, client *diagnose.Client) {
	addDescribedTool(r, tool{
		name: "ci_known_issue", title: "Draft or test a known issue", progress: "runs read",
		description: "Drafts a Known Build Error issue for a cause, or takes your rule, and says what it would excuse in recent runs. Files nothing. Quotes untrusted CI output.",
	}, knownIssueSchema, func(ctx context.Context, in knownIssueArgs, progress progressFunc) (*diagnose.KnownIssueDraft, error) {
		opts := &diagnose.KnownIssueOptions{Branch: in.Branch, Since: in.Since, MaxRequests: in.MaxRequests, Cutoff: cutoff, Progress: progress}
		rule := diagnose.KnownIssueRule{Message: in.Message, Pattern: in.Pattern, Body: in.Body}
		if hasRule := rule != (diagnose.KnownIssueRule{}); hasRule == (in.Cause != "") {
			return nil, fault.Invalid("give either cause, to draft an issue, or one of message, pattern and body, to test a rule")
		} else if !hasRule {
			return client.DraftKnownIssue(ctx, in.Target, in.Cause, opts)
		}
		backtest, err := client.TestKnownIssue(ctx, in.Target, rule, opts)
		if err != nil {
			return nil, err
		}
		return &diagnose.KnownIssueDraft{Backtest: *backtest}, nil
	})
}
