// Package knownissue drafts the rule and the text of a known issue, and tries rules on logs.
package knownissue

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/lists"
)

// A Rule is the JSON block of an issue.
type Rule struct {
	Texts                         []string // must match in order, each on a later line
	IsPattern                     bool
	BuildRetry, ExcludeConsoleLog bool
	Tie                           Tie // of a draft
}

// Block returns the rule in its fence, with all four keys.
func (r Rule) Block() string {
	message, pattern := strings.Join(lists.Map(r.Texts, quote), ", "), `""`
	if len(r.Texts) != 1 {
		message = "[" + message + "]"
	}
	if r.IsPattern {
		message, pattern = pattern, message
	}
	const block = "```json\n{\n  \"ErrorMessage\": %s,\n  \"ErrorPattern\": %s,\n  \"BuildRetry\": %t,\n  \"ExcludeConsoleLog\": %t\n}\n```\n"
	return fmt.Sprintf(block, message, pattern, r.BuildRetry, r.ExcludeConsoleLog)
}

// Compile reads the rule back as it would be read from an issue.
func (r Rule) Compile(id string) (*classify.KnownRule, error) {
	return classify.ParseKnownRule(id, r.Block())
}

// The service finds the rule by its fence, and its own sections by their HTML comments.
var jsonEscapes = strings.NewReplacer("`", `\u0060`, "<!--", `\u003c!--`, "@", `\u0040`)

func quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	return jsonEscapes.Replace(strings.TrimSpace(b.String()))
}
