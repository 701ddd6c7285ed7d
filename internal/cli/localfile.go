package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/dotnetfile"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/trx"
)

const stdinName = "standard input"

// localPath drops stray spaces, unless they really are part of the name.
func localPath(name string) string {
	if _, err := os.Lstat(name); err == nil {
		return name
	}
	return names.Trim(name)
}

// readOne hands read the one file that the command's argument stands for.
func (p *program) readOne(c call, read func(unpack.File) error) error {
	if p.DisableFileSearch {
		return fault.New(fault.ErrSearchDisabled, "reading logs and files is turned off: unset HLX_DISABLE_FILE_SEARCH to allow it")
	}
	name, files := localPath(c.arg(0)), 0
	several := fault.Invalid(fmt.Sprintf("it is a folder or an archive of several files: name one file, or use `%s diagnose`", p.name))
	visit := func(file unpack.File) error {
		if files++; files > 1 {
			return several
		}
		if file.Err != nil {
			return file.Err
		}
		return read(file)
	}
	var err error
	switch info, statErr := os.Stat(name); {
	case name == "-":
		name, err = stdinName, unpack.WalkReader(c.ctx, stdinName, interruptible(c.ctx, p.stdin), visit)
	case errors.Is(statErr, fs.ErrNotExist):
		err = errors.New("there is no such file: check the path")
	case statErr == nil && info.IsDir():
		err = several
	default:
		err = unpack.Walk(c.ctx, name, visit)
	}
	if err == nil && files == 0 {
		err = errors.New("the archive holds no files")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// interruptible lets Ctrl-C end a read that waits on a terminal or a pipe.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

func (p *program) classify(c call) (result *classify.Result, err error) {
	if c.Int("budget") < 0 {
		return nil, fault.Invalid("--budget is a number of bytes, and cannot be negative")
	}
	err = p.readOne(c, func(file unpack.File) (err error) {
		switch kind := dotnetfile.KindOf(file.Name, file.Head); {
		case kind != dotnetfile.Other:
			result, err = classifyDotnet(c, kind, file)
			return err
		case file.Binary:
			return unpack.ErrBinary
		case file.Size > logtext.MaxStreamBytes:
			return classify.ErrTooLarge
		}
		result, err = classify.Log(c.ctx, file, &classify.Options{Budget: c.Int("budget")})
		return err
	})
	return result, err
}

// classifyDotnet shows the failures that come before an error, with that as a note.
func classifyDotnet(c call, kind dotnetfile.Kind, file unpack.File) (*classify.Result, error) {
	read, err := dotnetfile.Read(c.ctx, kind, file)
	if err != nil && len(read.Failures) == 0 {
		return nil, err
	}
	if err != nil {
		note.Add(c.ctx, "Only part of the file was read: "+logtext.OneLine(err.Error())+".")
	}
	return read.Result(c.Int("budget")), nil
}

func renderClassification(v *view, r *classify.Result) {
	v.WriteString(v.Hang(v.Red(string(r.Category))+"  ", v.Bold(cell(r.Title))))
	v.line(v.Dim(fmt.Sprintf("%d of %s · %s", len(r.Lines), english.Count(r.TotalLines, "line"), r.Signature)))
	if len(r.Lines) == 0 {
		return
	}
	width, previous := len(strconv.Itoa(r.Lines[len(r.Lines)-1].LineNumber)), -1
	for _, line := range r.Lines {
		if line.LineNumber != previous+1 {
			v.line("")
		}
		v.line(v.Dim(fmt.Sprintf("%*d", width, line.LineNumber)) + "  " + line.Line)
		previous = line.LineNumber
	}
}

// parsed is a report or a coverage file, whichever the content turned out to be.
type parsed struct {
	report   *trx.Report
	coverage *trx.Coverage
}

func (p parsed) MarshalJSON() ([]byte, error) {
	if p.coverage != nil {
		return json.Marshal(p.coverage)
	}
	return json.Marshal(p.report)
}

func (p *program) parse(c call) (result parsed, err error) {
	if c.Int("max-results") < 0 {
		return result, fault.Invalid("--max-results cannot be negative")
	}
	err = p.readOne(c, func(file unpack.File) (err error) {
		if trx.Detect(file.Head).IsCoverage() {
			result.coverage, err = trx.ParseCoverage(c.ctx, file)
			return err
		}
		result.report, err = report.Parse(c.ctx, file, file.Size, &trx.Options{IncludePassed: c.Bool("include-passed"), MaxResults: c.Int("max-results")})
		if err == nil {
			report.Clean(result.report)
		}
		return err
	})
	return result, err
}

func renderParsed(v *view, p parsed) {
	if c := p.coverage; c != nil {
		v.linef("%s  %d of %s covered %s", v.Bold(fmt.Sprintf("%.2f%%", c.Percent)), c.LinesCovered, english.Count(c.LinesValid, "line"), v.Dim("("+string(c.Format)+")"))
		return
	}
	renderReport(v, p.report)
	if p.report.Omitted > 0 {
		v.note(fmt.Sprintf("%s left out: raise --max-results.", english.Count(p.report.Omitted, "result")))
	}
}
