package helix

import (
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// What Helix sends. Any key may be missing or null.

type wireJob struct {
	Name                  string // the GUID
	QueueID               string
	QueueAlias, DockerTag string
	Creator, Source, Type string
	Created, Finished     string
	InitialWorkItemCount  int
	Properties            json.RawMessage
	Errors                []wireError
}

type wireError struct{ ID, Message string }

// wireItem is an entry of a job's list, or the fuller details of one item.
type wireItem struct {
	Name, State       string
	ExitCode          *int64
	ConsoleOutputURI  string
	MachineName       string
	Started, Finished string
	Duration          string
	Errors            []wireError
}

type wirePassFail struct {
	Total, Working int
	Failed, Passed []string
}

type wireFile struct{ Name, Link string }

type wireResults struct{ ResultsURI, ResultsURIRSAS string }

var timeSpan = regexp.MustCompile(`^(?:(\d{1,4})\.)?(\d\d):(\d\d):(\d\d)`)

func (w wireItem) duration() (time.Duration, bool) {
	if m := timeSpan.FindStringSubmatch(w.Duration); m != nil {
		var total time.Duration
		for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
			n, _ := strconv.Atoi(m[i+1])
			total += time.Duration(n) * unit
		}
		return total, true
	}
	started, finished := httpx.ParseTime(w.Started), httpx.ParseTime(w.Finished)
	return finished.Sub(started), !started.IsZero() && !finished.Before(started)
}

// properties keeps a value that is not a string as its JSON text.
func (w wireJob) properties() map[string]string {
	var raw map[string]json.RawMessage
	if json.Unmarshal(w.Properties, &raw) != nil {
		return nil
	}
	properties := make(map[string]string, len(raw))
	for key, value := range raw {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		properties[shown(key)] = shown(text)
	}
	return properties
}

func messages(errs []wireError) []string {
	const most = 20
	var texts []string
	for _, e := range errs[:min(len(errs), most)] {
		text := e.ID + e.Message
		if e.ID != "" && e.Message != "" {
			text = e.ID + ": " + e.Message
		}
		texts = append(texts, shown(text))
	}
	return texts
}

func shown(text string) string { return logtext.Field(text) }
