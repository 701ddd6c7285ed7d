package cli

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/editor"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
)

// openCommands is no query, whose progress line would be drawn over the editor.
func (p *program) openCommands() []*cli.Command {
	perFile := func(name, usage string) cli.Flag { return &cli.StringSliceFlag{Name: name, Usage: usage} }
	return []*cli.Command{p.action(spec{
		name: "open", category: otherCategory, args: "FILE[:LINE]...", minArgs: 1, maxArgs: -1,
		summary: "open files in the Helix editor (hx), and say which were modified",
		help: "Give --ref, --label or --line once for all files, or once for each, with '' for none:\n" +
			"  " + p.name + " open main.go:40 main.go:52 --ref HEAD~1 --ref ''",
		flags: []cli.Flag{
			perFile("ref", "open a read-only copy as of `REF`: a commit, branch or tag"),
			perFile("label", "`TEXT` for the result, and for the name of a copy"),
			perFile("line", "jump to line `N`, and take every FILE as a plain name"),
			toggle("json", "print the result as JSON"),
			&cli.BoolFlag{Name: "no-cache", Hidden: true},
		},
	}, func(c call) error {
		files, err := filesToOpen(c)
		if err != nil {
			return err
		}
		result, err := (&editor.Editor{Terminal: editor.OwnTerminal}).Open(c.ctx, files, nil)
		if err != nil {
			return err
		}
		if c.Bool("json") {
			err = printJSON(p.stdout, result)
		} else {
			text := &view{Style: p.stdout.Style}
			renderOpened(text, result)
			p.stdout.print(text.String())
		}
		if err == nil && result.ExitCode != 0 {
			return exitCode(exitFailed)
		}
		return err
	})}
}

func filesToOpen(c call) ([]editor.File, error) {
	for _, flag := range []string{"ref", "label", "line"} {
		if given := len(c.StringSlice(flag)); given > 1 && given != c.NArg() {
			return nil, fault.Invalid(fmt.Sprintf("--%s is given %d times for %s: give it once for all, or once for each, with '' for none", flag, given, english.Count(c.NArg(), "file")))
		}
	}
	var files []editor.File
	for i, name := range c.Args().Slice() {
		value := func(flag string) string {
			if values := c.StringSlice(flag); len(values) > 0 {
				return values[i%len(values)]
			}
			return ""
		}
		line := value("line")
		if !c.IsSet("line") {
			name, line = splitLine(name)
		}
		file := editor.File{FilePath: name, GitRef: value("ref"), Label: value("label")}
		if line != "" {
			number, err := strconv.Atoi(line)
			if err != nil {
				return nil, fault.Invalid(fmt.Sprintf("%q is no line number: give a whole number, 1 or more", line))
			}
			file.LineNumber = &number
		}
		files = append(files, file)
	}
	return files, nil
}

var (
	nameAndLine = regexp.MustCompile(`(?s)^(.+):(\d+):?$`)
	// As a compiler prints it. The column is dropped.
	nameLineAndColumn = regexp.MustCompile(`(?s)^(.+):(\d+):\d+:?$`)
)

// splitLine prefers the longest name that exists, since a name may itself end in :7.
func splitLine(argument string) (name, line string) {
	name = argument
	for _, form := range []*regexp.Regexp{nameAndLine, nameLineAndColumn} {
		if _, err := os.Lstat(name); err == nil {
			break
		}
		if parts := form.FindStringSubmatch(argument); parts != nil {
			name, line = parts[1], parts[2]
		}
	}
	return name, line
}

func renderOpened(v *view, r *editor.Result) {
	v.linef("hx ended with exit code %d after %s. %s modified.", r.ExitCode,
		english.Duration(time.Duration(r.DurationMS)*time.Millisecond), english.Count(len(r.ModifiedFiles), "file"))
	var rows [][]string
	for _, file := range r.Files {
		var line, ref string
		if file.LineNumber != nil {
			line = ":" + strconv.Itoa(*file.LineNumber)
		}
		if file.Temporary {
			ref = "a copy at " + file.GitRef
		}
		rows = append(rows, []string{v.Dim("Opened"), cell(file.FilePath + line), cell(ref), cell(file.Label)})
	}
	for _, path := range r.ModifiedFiles {
		rows = append(rows, []string{v.Yellow("Modified"), cell(path)})
	}
	v.table("", rows)
	if r.Note != "" {
		v.WriteString(v.Hang("", cell(r.Note)))
	}
}
