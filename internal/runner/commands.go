package runner

import (
	"fmt"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// A Command is a line that a runner is meant to obey. Only this package makes one, so all text in it is escaped.
type Command struct{ line string }

// An Annotation is a message that a runner shows on the run's page, and beside a line of code.
type Annotation struct {
	IsError        bool // or else it is a warning
	Title, Message string
	File           string // from the repository's root; may be empty
	Line           int
}

const (
	maxOfKind = 10 // that a step keeps, on either service
	// GitHub keeps 4,096 characters, and breaking prefixes adds up to half.
	maxMessageBytes, maxTitleBytes = 2500, 160
)

var (
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	azureText      = strings.NewReplacer("%", "%AZP25", "\r", "%0D", "\n", "%0A", ";", "%3B", "]", "%5D")
)

// escape breaks prefixes first, since the runner decodes the text and prints it again.
func escape(with *strings.Replacer, text string) string { return with.Replace(Inert(text)) }

// GitHub returns the commands for as many annotations as GitHub Actions keeps. Warnings beyond that become notices.
func GitHub(annotations []Annotation) (commands []Command) {
	count := map[string]int{}
	for _, a := range annotations {
		kind := a.kind()
		if kind == "warning" && count[kind] >= maxOfKind {
			kind = "notice"
		}
		if count[kind]++; count[kind] > maxOfKind {
			continue
		}
		properties := a.position("file=%s,", "line=%d,", githubProperty) + "title=" + escape(githubProperty, logtext.Cut(a.Title, maxTitleBytes))
		commands = append(commands, Command{"::" + kind + " " + properties + "::" + escape(githubData, logtext.Cut(a.Message, maxMessageBytes))})
	}
	return commands
}

// Azure returns the commands for as many annotations as Azure Pipelines keeps.
func Azure(annotations []Annotation) (commands []Command) {
	count := map[string]int{}
	for _, a := range annotations {
		if count[a.kind()]++; count[a.kind()] > maxOfKind {
			continue
		}
		properties := "type=" + a.kind() + ";" + a.position("sourcepath=%s;", "linenumber=%d;", azureText)
		message := logtext.Cut(logtext.Cut(a.Title, maxTitleBytes)+"\n"+a.Message, maxMessageBytes)
		commands = append(commands, Command{"##vso[task.logissue " + properties + "]" + escape(azureText, message)})
	}
	return commands
}

// AzureSummary returns the command that shows a Markdown file on the build's page. The path is absolute.
func AzureSummary(path string) Command {
	return Command{"##vso[task.uploadsummary]" + escape(azureText, path)}
}

func (a Annotation) kind() string {
	if a.IsError {
		return "error"
	}
	return "warning"
}

func (a Annotation) position(fileFormat, lineFormat string, with *strings.Replacer) string {
	if a.File == "" {
		return ""
	}
	position := fmt.Sprintf(fileFormat, escape(with, a.File))
	if a.Line > 0 {
		position += fmt.Sprintf(lineFormat, a.Line)
	}
	return position
}
