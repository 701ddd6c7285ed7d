package mcpserver_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
)

func TestGuideIsBothAToolAndResources(t *testing.T) {
	c := connect(t, helix.Options{})
	expect.Has(t, expect.JSON(expect.Must(c.ListResources(t.Context(), nil))), `"ci://profiles"`, "text/markdown")
	expect.Has(t, expect.JSON(expect.Must(c.ListResourceTemplates(t.Context(), nil))), `"ci://profiles/{repo}"`)
	for uri, want := range map[string]struct{ arguments, says string }{
		"ci://profiles":                {`{}`, "# CI in the .NET repositories"},
		"ci://profiles/Runtime":        {`{"repo":"runtime"}`, "# CI in dotnet/runtime"},
		"ci://profiles/dotnet%2Fsdk":   {`{"repo":"https://github.com/dotnet/sdk"}`, "# CI in dotnet/sdk"},
		"ci://profiles/dotnet/roslyn":  {`{"repo":"dotnet/roslyn"}`, "# CI in dotnet/roslyn"},
		"ci://profiles/something-else": {`{"repo":"something-else"}`, "There is no guide"},
	} {
		content := expect.Must(c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})).Contents[0]
		expect.Has(t, content.Text, want.says)
		expect.Equal(t, []string{content.URI, content.MIMEType, content.Text}, []string{uri, "text/markdown", c.answer("helix_ci_guide", want.arguments)})
	}
	expect.Equal(t, len(c.service.Requests()), 0)
}
