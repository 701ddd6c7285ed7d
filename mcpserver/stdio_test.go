package mcpserver_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/mcpserver"
)

func TestStdioSurvivesBadLinesAndAnswersAfterInputEnds(t *testing.T) {
	server, _ := newServer(t, helix.Options{})
	in := strings.Join([]string{
		"\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		"", "not json", "[]", strings.Repeat("x", 5<<20),
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"helix_status","arguments":{` + job + `}}}`,
	}, "\r\n")
	var out strings.Builder
	if err := mcpserver.ServeStdio(t.Context(), server, strings.NewReader(in), &out); err != nil {
		t.Fatal(err)
	}
	expect.Has(t, out.String(), `"name":"hlx"`, "not JSON", "not one JSON-RPC", "at most 4 MB", `"failedCount":6`)
	expect.Equal(t, strings.Count(out.String(), "\n"), 5)
	for line := range strings.Lines(out.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not protocol: %s", line)
		}
	}
}
