package local

import (
	"bytes"
	"context"
	"regexp"

	"github.com/hlx-ci/hlx/classify"
)

var (
	stamp        = regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z ?`)
	commandStart = []byte("##[")
	firstOfJob   = regexp.MustCompile(`^(?:Current runner version|Requested labels): `)
	lastOfAzure  = regexp.MustCompile(`##\[section\]Finishing: .*\s*$`)
	lastOfGitHub = []byte("Cleaning up orphan processes")
)

// marks are what the runner of GitHub Actions or Azure Pipelines has written in a log.
type marks struct {
	byRunner   bool // it has a runner's times or commands
	failed     bool // the runner marked an error, as it does in a step that fails
	startsJob  bool // on GitHub
	azureSteps int  // that start in it, the job itself among them
	tail       []byte
}

// see takes the log's next lines.
func (m *marks) see(lines []byte) {
	const tailBytes = 4 << 10
	if at := stamp.FindIndex(lines); m.tail == nil && at != nil {
		m.byRunner = true
		m.startsJob = firstOfJob.Match(lines[at[1]:])
	}
	m.tail = append(m.tail, lines[max(len(lines)-tailBytes, 0):]...)
	m.tail = m.tail[max(len(m.tail)-tailBytes, 0):]
	for {
		at := bytes.Index(lines, commandStart)
		if at < 0 {
			return
		}
		before := lines[bytes.LastIndexByte(lines[:at], '\n')+1 : at]
		var command []byte
		command, lines, _ = bytes.Cut(lines[at+len(commandStart):], []byte("\n"))
		if len(stamp.Find(before)) == len(before) {
			m.seeCommand(command)
		}
	}
}

func (m *marks) seeCommand(command []byte) {
	m.byRunner = true
	m.failed = m.failed || bytes.HasPrefix(command, []byte("error]"))
	if bytes.HasPrefix(command, []byte("section]Starting: ")) {
		m.azureSteps++
	}
}

// endsJob is true of a log that reaches the end of a job on GitHub.
func (m *marks) endsJob() bool { return bytes.Contains(m.tail, lastOfGitHub) }

// endsStep is true of a log that stops at the end of a step or a job on Azure Pipelines.
func (m *marks) endsStep() bool { return lastOfAzure.Match(m.tail) }

// endsInFailure goes by the runner's word, or else by the last lines alone.
func (m *marks) endsInFailure(ctx context.Context) bool {
	const lastLines = 6
	if m.failed {
		return true
	}
	lines := bytes.SplitAfter(bytes.TrimSpace(m.tail), []byte("\n"))
	ending := bytes.Join(lines[max(len(lines)-lastLines, 0):], nil)
	result, err := classify.Log(ctx, bytes.NewReader(ending), nil)
	return err != nil || len(result.Findings) > 0
}
