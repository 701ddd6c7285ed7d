package mcpserver

import (
	"context"
	"fmt"

	"github.com/hlx-ci/hlx/internal/editor"
)

type openArgs struct {
	Files []fileArgs `json:"files" jsonschema:"1 to 100, shown in order"`
}

type fileArgs editor.File

// UnmarshalJSON treats a file's fields like parameters: a misspelt gitRef must not open the working file.
func (f *fileArgs) UnmarshalJSON(data []byte) error {
	file, err := decodeArguments[editor.File](data, inputSchemaOf[editor.File]())
	if err != nil {
		return fmt.Errorf(`each entry of files is an object such as {"filePath":"a.go","lineNumber":7}: %w`, err)
	}
	*f = fileArgs(file)
	return nil
}

func addEditorTool(r registry, terminal string) {
	hx := &editor.Editor{Terminal: terminal}
	addTool(r, tool{
		name: "helix_open", title: "Open files in the Helix editor", progress: "s in the editor", writesFile: true, localCommand: "hlx open",
		description: "Show files to the user in the Helix editor (hx). Waits until they quit, and reports what they modified. " +
			"Lines count from 1. gitRef opens a read-only copy at that commit, branch or tag, and label goes in its name.",
	}, func(ctx context.Context, in openArgs, progress progressFunc) (*editor.Result, error) {
		var files []editor.File
		for _, file := range in.Files {
			files = append(files, editor.File(file))
		}
		return hx.Open(ctx, files, progress)
	})
}
