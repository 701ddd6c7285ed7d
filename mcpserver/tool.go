package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/caller"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/replicas"
)

type registry struct {
	server *mcp.Server
	logger *slog.Logger
	// tools holds those registered, also under their aliases.
	tools map[string]tool
	// described gives each registered tool with its schemas. Building and checking those would be most of the time to start.
	described map[*mcp.Tool]func() *mcp.Tool
	readOnly  bool
	// rank is that of the tools being added.
	rank int
	// hideUnexpected sends the text of an unforeseen error to the log, and not to the model.
	hideUnexpected bool
}

// tool describes one tool. Its parameters and result are the types of its handler.
type tool struct {
	name, title, description string
	// progress words a progress notification, such as "failed work items read".
	progress   string
	writesFile bool
	// acts is for any other change, starts for one that a second call makes again, and destroys for one that can lose work.
	acts, starts, destroys bool
	// datesText opens the text with when its data was fetched.
	datesText bool
	// alias is the name that a later release of the tool's first server gave it.
	alias    string
	unlisted bool
	// listedInput is for a tool that accepts more than it lists, such as parameters that only such a release has.
	listedInput schemaFunc
	// rank is its toolset's place in the list of tools.
	rank int
	// localCommand is what a remote caller is told to run instead.
	localCommand string
}

func (t tool) changesNothing() bool { return !t.writesFile && !t.acts }

// progressFunc is what the SDK's options take. It is nil unless the client asked.
type progressFunc = func(done, total int64)

// addTool registers a tool with a structured result.
func addTool[In, Out any](r registry, t tool, run func(context.Context, In, progressFunc) (*Out, error)) {
	addDescribedTool(r, t, schemaOf[Out], run)
}

// addDescribedTool is addTool for a result whose schema says more than its type does.
func addDescribedTool[In, Out any](r registry, t tool, output schemaFunc, run func(context.Context, In, progressFunc) (*Out, error)) {
	register(r, t, output, func(ctx context.Context, in In, progress progressFunc) (*mcp.CallToolResult, error) {
		out, err := run(ctx, in, progress)
		if err != nil {
			return nil, err
		}
		return structuredResult(out)
	})
}

// structuredResult writes the text form itself: go-sdk's would sort the keys and escape < > &.
func structuredResult[Out any](out *Out) (*mcp.CallToolResult, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(out); err != nil {
		return nil, err
	}
	encoded := bytes.TrimSpace(text.Bytes())
	result := textResult(string(encoded))
	result.StructuredContent = json.RawMessage(encoded)
	return result, nil
}

// register is for a tool that builds its result itself. output is nil for plain text.
func register[In any](r registry, t tool, output schemaFunc, run func(context.Context, In, progressFunc) (*mcp.CallToolResult, error)) {
	if r.readOnly && !t.changesNothing() {
		return
	}
	t.rank = r.rank
	r.tools[t.name] = t
	if t.alias != "" {
		r.tools[t.alias] = t
	}
	input := sync.OnceValue(inputSchemaOf[In])
	bare := &mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description, InputSchema: json.RawMessage(`{"type":"object"}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.changesNothing(), IdempotentHint: !t.starts, DestructiveHint: &t.destroys, OpenWorldHint: new(true)},
	}
	r.described[bare] = sync.OnceValue(func() *mcp.Tool {
		whole := *bare
		if whole.InputSchema = input(); t.listedInput != nil {
			whole.InputSchema = t.listedInput()
		}
		if output != nil {
			whole.OutputSchema = output()
		}
		return &whole
	})
	r.server.AddTool(bare, func(ctx context.Context, req *mcp.CallToolRequest) (result *mcp.CallToolResult, _ error) {
		defer func() {
			if cause := recover(); cause != nil {
				r.logger.Error("tool panicked", "tool", t.name, "panic", logtext.Clean(fmt.Sprint(cause)), "stack", string(debug.Stack()))
				result = errorResult(errors.New("internal error in " + t.name + "; the server's log has the details. Other calls still work"))
			}
		}()
		if t.localCommand != "" && caller.IsRemote(ctx) {
			return errorResult(fmt.Errorf("%s is not offered over HTTP: run `%s` on your own machine", t.name, t.localCommand)), nil
		}
		in, err := decodeArguments[In](req.Params.Arguments, input())
		if err != nil {
			return errorResult(err), nil
		}
		if read, ok := any(in).(interface{ refresh() bool }); ok && read.refresh() {
			ctx = cache.WithRefresh(ctx)
		}
		ctx, end := replicas.Begin(ctx)
		defer end()
		ctx, trace := cache.WithTrace(ctx)
		ctx, notes := note.Collect(ctx)
		if result, err = run(ctx, in, notifier(ctx, req, t.progress)); err != nil {
			if r.hideUnexpected && !fault.IsExpected(err) {
				r.logger.Error("tool failed", "tool", t.name, "error", logtext.Clean(err.Error()))
				err = errors.New("unexpected error in " + t.name + "; the server's log has the details")
			}
			if caller.IsRemote(ctx) && errors.Is(err, fault.ErrUnauthorized) {
				err = errors.New(strings.TrimSuffix(err.Error(), ".") + headersHint)
			}
			return errorResult(err), nil
		}
		fetched, cached := trace.Fetched()
		result.Meta = mcp.Meta{"fetchedAt": fetched.UTC().Format(time.RFC3339), "cached": cached}
		if t.datesText {
			dateText(result, fetched, cached)
		}
		addNotes(result, notes.All())
		return result, nil
	})
}

// cacheArgs is embedded in the parameters of every tool that reads a service.
type cacheArgs struct {
	NoCache bool `json:"noCache,omitempty"`
}

func (a cacheArgs) refresh() bool { return a.NoCache }

func textResult(texts ...string) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	for _, text := range texts {
		result.Content = append(result.Content, &mcp.TextContent{Text: text})
	}
	return result
}

// logResult gives a note a block of its own, apart from the log's words.
func logResult(text, note string) *mcp.CallToolResult {
	if note == "" {
		return textResult(text)
	}
	return textResult(text, note)
}

// addNotes puts them after the answer, and in _meta for a client that reads only the structured result.
func addNotes(result *mcp.CallToolResult, notes []string) {
	if len(notes) > 0 {
		result.Content = append(result.Content, textResult(notes...).Content...)
		result.Meta["notes"] = notes
	}
}

func errorResult(err error) *mcp.CallToolResult {
	result := textResult(logtext.Clean(err.Error()))
	result.IsError = true
	return result
}

const progressInterval = 250 * time.Millisecond

// notifier relies on the SDK never reporting progress concurrently.
func notifier(ctx context.Context, req *mcp.CallToolRequest, unit string) progressFunc {
	token := req.Params.GetProgressToken()
	if token == nil {
		return nil // TypeScript clients report a notification without a token as an error
	}
	var last time.Time
	return func(done, total int64) {
		if time.Since(last) < progressInterval {
			return
		}
		last = time.Now()
		// A lost notification must not fail the call.
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: token, Progress: float64(done), Total: float64(total), Message: fmt.Sprintf("%d %s", done, unit),
		})
	}
}
