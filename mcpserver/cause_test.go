package mcpserver_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func TestTwoCallsLeadFromAPullRequestToAWholeStack(t *testing.T) {
	c := connectWith(t, func(o *mcpserver.Options) { o.Toolsets = []string{"diagnose"} })
	expect.Lacks(t, c.toolNames(), "helix_", "azdo_", "job_log")
	const innermost, outermost = "Widget.Interop.Native.CopyFrame", "System.Threading.Thread.StartCallback"

	var overview diagnose.Diagnosis
	first := c.answer("ci_diagnose", `{"target":"acme/widget#42"}`)
	expect.Equal(t, json.Unmarshal([]byte(first), &overview), nil)
	expect.Has(t, first, innermost, "ask again with cause ")
	expect.Lacks(t, first, outermost)

	crash := overview.Causes[slices.IndexFunc(overview.Causes, func(c diagnose.Cause) bool { return c.Category == classify.Crash })]
	second := c.answer("ci_diagnose", fmt.Sprintf(`{"target":"acme/widget#42","cause":%q}`, crash.Signature))
	expect.Has(t, second, innermost, "FrameReader.Read()", outermost, `"omitted":0`, `"blocked":true`)
	expect.Has(t, second, `"name":"core.1000.2291"`, "hlx repro "+fake.SampleJob+" Widget.Interop.Tests", `"kind":"targetBranch"`)
	expect.Lacks(t, second, "omittedLines", "CS0103", "sig=")

	expect.Has(t, c.refusal("ci_diagnose", `{"target":"acme/widget#42","cause":"zz"}`), crash.Signature)
}
