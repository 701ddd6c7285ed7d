package mcpserver_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/editor/editortest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/maestro"
	"github.com/hlx-ci/hlx/mcpserver"
)

func connectWithEditor(t *testing.T) *client {
	const nowhere = "http://127.0.0.1:9"
	return connectTo(t, expect.Must(mcpserver.New(&mcpserver.Options{
		Toolsets: []string{"editor"},
		Maestro:  expect.Must(maestro.New(&maestro.Options{BaseURL: nowhere, AkaURL: nowhere})),
		Helix:    expect.Must(helix.New(&helix.Options{BaseURL: nowhere})),
		AzDO:     expect.Must(azdo.New(&azdo.Options{BaseURL: nowhere})),
		GitHub:   expect.Must(ghactions.New(&ghactions.Options{BaseURL: nowhere})),
	})))
}

func (c *client) editorTool() *mcp.Tool {
	tools := expect.Must(c.ListTools(c.t.Context(), nil)).Tools
	if at := slices.IndexFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == "helix_open" }); at >= 0 {
		return tools[at]
	}
	return nil
}

func TestEditorToolIsListedOnlyOnRequest(t *testing.T) {
	expect.Equal(t, connect(t, helix.Options{}).editorTool(), nil)
	tool := connectWithEditor(t).editorTool()
	expect.Equal(t, tool.Annotations.ReadOnlyHint, false)
	input := expect.JSON(tool.InputSchema)
	expect.Has(t, input, `"required":["files"]`, `"required":["filePath"]`, `"lineNumber"`, `"gitRef"`, `"label"`)
	if size := len(tool.Name + tool.Description + input); size > 700 {
		t.Errorf("the tool costs a model %d bytes", size)
	}
}

func TestEditorArgumentsSayHowToMendTheCall(t *testing.T) {
	editortest.NewWorkspace(t)
	c := connectWithEditor(t)
	for arguments, says := range map[string]string{
		`{}`:                        "files is required",
		`{"files":[]}`:              "give from 1 to 100",
		`{"files":"a.go"}`:          "files must be an array",
		`{"files":["a.go"]}`:        `an object such as {"filePath"`,
		`{"files":[null]}`:          "filePath is required",
		`{"files":[{"label":"a"}]}`: "filePath is required",
		`{"files":[{"filePath":"a.go","git_ref":"main"}]}`: `did you mean "gitRef"`,
		`{"files":[{"filePath":"a.go","lineNumber":1.5}]}`: "whole number",
		`{"files":[{"filePath":"a.go","lineNumber":"0"}]}`: "the first line is 1",
		`{"files":[{"filePath":"a.go"}]}`:                  "there is no file",
	} {
		expect.Has(t, c.refusal("helix_open", arguments), says)
	}
}

func (c *client) beginOpen(ctx context.Context, files string) func() (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: "helix_open", Arguments: json.RawMessage(`{"files":` + files + `}`)}
	params.SetProgressToken("open")
	return editortest.Background(c.t, func() (*mcp.CallToolResult, error) { return c.CallTool(ctx, params) })
}

func TestEditorReportsRisingProgressUntilItQuits(t *testing.T) {
	w := editortest.NewWorkspace(t)
	path := w.Write("a.txt", editortest.Lines("line"))
	tmux := w.StartTmux()
	c := connectWithEditor(t)
	wait := c.beginOpen(t.Context(), `[{"filePath":"a.txt","lineNumber":"5","label":"Here"}]`)
	tmux.AwaitLine(5)
	if !editortest.Eventually(func() bool { return len(c.progress) >= 2 }) {
		t.Fatal("no progress was reported")
	}
	if first, second := <-c.progress, <-c.progress; second.Progress <= first.Progress {
		t.Errorf("progress went from %v to %v", first.Progress, second.Progress)
	}
	tmux.Insert("new ")
	tmux.Enter(":write-quit")
	expect.Has(t, expect.Must(wait()).Content[0].(*mcp.TextContent).Text, `{"exitCode":0,"durationMs":`,
		`"files":[{"filePath":"`+path+`","lineNumber":5,"label":"Here","temporary":false}],"modifiedFiles":["`+path+`"]}`)
}

func TestCancelledEditorCallRemovesItsCopies(t *testing.T) {
	w := editortest.NewWorkspace(t)
	w.Write("a.txt", editortest.Lines("line"))
	w.Commit()
	tmux := w.StartTmux()
	ctx, cancel := context.WithCancel(t.Context())
	wait := connectWithEditor(t).beginOpen(ctx, `[{"filePath":"a.txt","gitRef":"main"}]`)
	tmux.Await("a-main.txt")
	cancel()
	_, err := wait()
	expect.Error(t, err, context.Canceled)
	expect.Equal(t, editortest.Eventually(func() bool { return len(w.Leftovers()) == 0 }), true)
	tmux.Enter(":goto 9")
	tmux.AwaitLine(9)
}
