package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/runner"
	"github.com/hlx-ci/hlx/internal/verdict"
)

const githubFormat, azureFormat = "github", "azure"

// GitHub drops a step's whole summary if it is any larger.
const maxSummaryBytes = 1<<20 - 1

// reportToRunner adds the annotations and writes the summary, if the format is a runner's.
// A summary that cannot be written is only a note, which leaves the exit code to the diagnosis.
func reportToRunner(format string, v *view, d *diagnose.Diagnosis) {
	var err error
	switch format {
	case githubFormat:
		v.commands = runner.GitHub(annotationsOf(d))
		err = appendSummary(os.Getenv("GITHUB_STEP_SUMMARY"), d)
	case azureFormat:
		v.commands = runner.Azure(annotationsOf(d))
		var path string
		if path, err = saveSummary(os.Getenv("AGENT_TEMPDIRECTORY"), d); err == nil {
			v.commands = append(v.commands, runner.AzureSummary(path))
		}
	}
	if err != nil {
		v.note(fmt.Sprintf("The summary was not written: %v.", err))
	}
}

func annotationsOf(d *diagnose.Diagnosis) []runner.Annotation {
	annotations := lists.Map(d.Causes, annotationOf)
	hasError := slices.ContainsFunc(annotations, func(a runner.Annotation) bool { return a.IsError })
	if d.Blocked && !d.Waiting && !hasError {
		// No cause says why, so the summary must.
		message := strings.Join(lists.Map(slices.Concat([]string{d.Summary}, d.Gaps), cell), "\n")
		return slices.Insert(annotations, 0, runner.Annotation{Title: "The change is blocked", Message: message})
	}
	return annotations
}

func annotationOf(c diagnose.Cause) runner.Annotation {
	const maxLines, maxLineBytes = 6, 240 // which leaves room for the verdict
	lines := lists.Map(lists.First(c.Evidence, maxLines), func(line string) string { return logtext.Cut(line, maxLineBytes) })
	if len(c.Where) > 0 {
		lines = append(lines, "In: "+logtext.Cut(c.Where[0].Name, maxLineBytes))
	}
	if c.Because != verdict.NotCompared {
		lines = append(lines, "Why: "+c.Because)
	}
	lines = append(lines, "Next: "+c.Next)
	a := runner.Annotation{
		IsError: c.Attribution == diagnose.ThisChange || c.Attribution == diagnose.Unexplained,
		Title:   cell(string(c.Attribution) + ": " + c.Title),
		Message: strings.Join(lists.Map(lines, cell), "\n"),
	}
	if isFromRoot(c.File) {
		a.File, a.Line = c.File, c.Line
	}
	return a
}

// isFromRoot doubts a file with no folder, since some tools print no more than the name.
// A checkout settles that. Without one, only the JVM's stacks are known never to have a folder.
func isFromRoot(file string) bool {
	if !fs.ValidPath(file) || file == "." || strings.ContainsAny(file, `:\`) {
		return false
	}
	if strings.Contains(file, "/") {
		return true
	}
	root := cmp.Or(os.Getenv("GITHUB_WORKSPACE"), os.Getenv("BUILD_SOURCESDIRECTORY"))
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(root, name))
		return err == nil
	}
	if root != "" && has(".git") {
		return has(file)
	}
	return !slices.Contains([]string{".java", ".kt", ".scala", ".groovy", ".clj"}, filepath.Ext(file))
}

func appendSummary(path string, d *diagnose.Diagnosis) error {
	if path == "" {
		return errors.New("GITHUB_STEP_SUMMARY is not set")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	gap := ""
	if info.Size() > 0 {
		gap = "\n\n" // what is there may end in the middle of a line
	}
	text := markdownWithin(d, maxSummaryBytes-int(info.Size())-len(gap))
	if text == "" {
		return errors.New("this step's summary is full, so run hlx in a step of its own")
	}
	_, err = file.WriteString(gap + text)
	return errors.Join(err, file.Close())
}

// saveSummary leaves its file in place, since the agent uploads it later. The file's name is the section's title.
func saveSummary(parent string, d *diagnose.Diagnosis) (string, error) {
	folder, err := os.MkdirTemp(parent, "hlx-summary-")
	if err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(folder, "hlx.md"))
	if err != nil {
		return "", err
	}
	// In a container job, the agent is another user.
	return path, errors.Join(os.Chmod(folder, 0o755), os.WriteFile(path, []byte(markdownWithin(d, maxSummaryBytes)), 0o644))
}

// markdownWithin drops whole causes, so that no quoted text loses its fence. It is "" if nothing fits.
func markdownWithin(d *diagnose.Diagnosis, room int) string {
	without := func(dropped int) string {
		shorter := *d
		shorter.Causes, shorter.Omitted = d.Causes[:len(d.Causes)-dropped], d.Omitted+dropped
		return shorter.Markdown()
	}
	dropped := sort.Search(len(d.Causes)+1, func(n int) bool { return len(without(n)) <= room })
	if dropped > len(d.Causes) {
		return ""
	}
	return without(dropped)
}
