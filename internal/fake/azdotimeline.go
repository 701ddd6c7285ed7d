package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// LegID returns the id of a leg's record. Legs count from 0 and attempts from 1.
func LegID(leg, attempt int) string { return recordID(leg, attempt, 0) }

// StepID returns the id of a step's record in the first attempt.
func StepID(leg, step int) string { return recordID(leg, 1, step+1) }

// LogID returns the id of a step's log or, for step -1, of the leg's own.
func LogID(leg, step int) int { return (leg+1)*100 + step + 1 }

func recordID(leg, attempt, part int) string {
	return fmt.Sprintf("aaaaaaaa-%04d-5000-8000-%06d%06d", attempt, leg, part)
}

func (s Step) result() string {
	if s.Result == "" && len(s.Errors) > 0 {
		return "failed"
	}
	return cmp.Or(s.Result, "succeeded")
}

func worst(results []string) string {
	for _, result := range []string{"running", "pending", "failed", "canceled", "succeededWithIssues"} {
		if slices.Contains(results, result) {
			return result
		}
	}
	return "succeeded"
}

func (l Leg) result() string {
	var results []string
	for _, s := range l.Steps {
		results = append(results, s.result())
	}
	return cmp.Or(l.Result, worst(results))
}

func (l Leg) phase() string { return strings.ReplaceAll(l.Name, " ", "_") }

func (b Build) identifierOf(l Leg) string {
	if b.NoStages {
		return l.phase() + ".__default"
	}
	return b.stage() + "." + l.phase() + ".__default"
}

const legStart, legEnd = "2026-03-04T10:00:00.1Z", "2026-03-04T10:42:00.9Z"

func outcomeJSON(result string) string {
	switch result {
	case "running":
		return `"state":"inProgress","result":null,"startTime":"` + legStart + `","finishTime":null`
	case "pending":
		return `"state":"pending","result":null,"startTime":null,"finishTime":"0001-01-01T00:00:00"`
	}
	return fmt.Sprintf(`"state":"completed","result":%q,"startTime":%q,"finishTime":%q`, result, legStart, legEnd)
}

func (l Leg) outcomeJSON() string {
	if l.Closing {
		return fmt.Sprintf(`"state":"completed","result":%q,"startTime":"2026-03-04T10:43:00Z","finishTime":"2026-03-04T10:43:05Z"`, l.result())
	}
	return outcomeJSON(l.result())
}

// issuesJSON keeps ten of each kind, as the service does.
func issuesJSON(errors, warnings []string) string {
	var issues []string
	for i, messages := range [][]string{errors, warnings} {
		for _, message := range messages[:min(len(messages), 10)] {
			issues = append(issues, fmt.Sprintf(`{"type":%q,"category":"General","message":%s,"data":{"logFileLineNumber":"4"}}`, []string{"error", "warning"}[i], quote(message)))
		}
	}
	if issues == nil {
		return `"issues":null`
	}
	return fmt.Sprintf(`"errorCount":%d,"warningCount":%d,"issues":[%s]`, len(errors), len(warnings), strings.Join(issues, ","))
}

// serveTimeline lists children before their parents, and siblings backwards.
func (a *AzDO) serveTimeline(w http.ResponseWriter, _ *http.Request, b Build) {
	if len(b.Legs) == 0 {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	const stage = "aaaaaaaa-0000-5000-8000-00000000ffff"
	var records, results []string
	for i, leg := range b.Legs {
		attempt := max(leg.Attempt, 1)
		var previous []string
		for n := 1; n < attempt; n++ {
			previous = append(previous, fmt.Sprintf(`{"attempt":%d,"timelineId":"bbbbbbbb-0000-4000-8000-%012[1]d","recordId":%q}`, n, LegID(i, n)))
		}
		id, phase := LegID(i, attempt), recordID(i, 0, 0)
		results = append(results, leg.result())
		records = append(records,
			fmt.Sprintf(`{"id":%q,"parentId":%q,"type":"Phase","name":%s,"order":%d,%s,"log":null}`, phase, stage, quote(leg.Name), i+1, outcomeJSON(leg.result())),
			fmt.Sprintf(`{"id":%q,"parentId":%q,"type":"Job","name":%s,"identifier":%s,"attempt":%d,"previousAttempts":[%s],"workerName":"Pool 17",%s,%s,"log":{"id":%d}}`,
				id, phase, quote(leg.Name), quote(b.identifierOf(leg)), attempt, strings.Join(previous, ","), leg.outcomeJSON(), issuesJSON(leg.Errors, nil), leg.firstLog+LogID(i, -1)))
		for k, s := range leg.Steps {
			log := "null"
			if s.hasLog() {
				log = fmt.Sprintf(`{"id":%d,"type":"Container"}`, leg.firstLog+LogID(i, k))
			}
			records = append(records, fmt.Sprintf(`{"id":%q,"parentId":%q,"type":"Task","name":%s,"identifier":null,"order":%d,"attempt":%d,%s,%s,"log":%s}`,
				recordID(i, attempt, k+1), id, quote(s.Name), k+1, attempt, outcomeJSON(s.result()), issuesJSON(s.Errors, s.Warnings), log))
		}
	}
	slices.Reverse(records)
	records = append(records, fmt.Sprintf(`{"id":%q,"parentId":null,"type":"Stage","name":%q,"identifier":%[2]q,%s}`, stage, b.stage(), outcomeJSON(worst(results))))
	times := strings.NewReplacer(legStart, timeOr(b.Queued, legStart), legEnd, timeOr(b.Ended, legEnd))
	writeJSON(w, http.StatusOK, `{"id":"aaaaaaaa-0000-4000-8000-0000000000ff","changeId":88,"records":[`+times.Replace(strings.Join(records, ","))+`]}`)
}

func (a *AzDO) serveEarlierTimeline(w http.ResponseWriter, r *http.Request, b Build) {
	a.serveTimeline(w, r, b.firstAttempt())
}

const earlierLogs = 1_000_000 // the logs of a first attempt have ids of their own

// firstAttempt shows each leg that was run again as it was then.
func (b Build) firstAttempt() Build {
	b.Legs = slices.Clone(b.Legs)
	for i, leg := range b.Legs {
		if leg.Attempt > 1 {
			b.Legs[i] = Leg{Name: leg.Name, Steps: leg.Earlier, firstLog: earlierLogs}
		}
	}
	return b
}

func (s Step) hasLog() bool { return s.Result != "skipped" && s.Result != "pending" }

const stamp = "2026-03-04T10:00:00.1234567Z "

// lines stamps only the first line of a message.
func (s Step) lines() []string {
	lines := []string{stamp + "##[section]Starting: " + s.Name}
	for line := range strings.Lines(s.Output) {
		lines = append(lines, stamp+strings.TrimSuffix(line, "\n"))
	}
	for i, messages := range [][]string{s.Warnings, s.Errors} {
		for _, message := range messages {
			lines = append(lines, strings.Split(stamp+[]string{"##[warning]", "##[error]"}[i]+message, "\n")...)
		}
	}
	if s.Result != "running" {
		lines = append(lines, stamp+"##[section]Finishing: "+s.Name)
	}
	return lines
}

// logLines gives a leg's log as a repeat of all its steps' logs.
func (l Leg) logLines(step int) (lines []string, ok bool) {
	if step >= 0 {
		if step >= len(l.Steps) || !l.Steps[step].hasLog() || l.Steps[step].NoLog {
			return nil, false
		}
		return l.Steps[step].lines(), true
	}
	for k := range l.Steps {
		own, _ := l.logLines(k)
		lines = append(lines, own...)
	}
	return append(lines, Step{Name: l.Name, Errors: l.Errors}.lines()...), true
}

func serveLogList(w http.ResponseWriter, _ *http.Request, b Build) {
	var logs []string
	for i, leg := range b.Legs {
		for k := -1; k < len(leg.Steps); k++ {
			if lines, ok := leg.logLines(k); ok {
				logs = append(logs, fmt.Sprintf(`{"id":%d,"type":"Container","lineCount":%d,"createdOn":"2026-03-04T10:00:00.3Z"}`, LogID(i, k), len(lines)))
			}
		}
	}
	writeList(w, logs, func(log string) string { return log })
}

func (a *AzDO) serveLog(w http.ResponseWriter, r *http.Request, b Build) {
	var lines []string
	ok := false
	id := number(r, "log")
	if id > earlierLogs {
		b, id = b.firstAttempt(), id-earlierLogs
	}
	if leg := id/100 - 1; leg >= 0 && leg < len(b.Legs) {
		lines, ok = b.Legs[leg].logLines(id%100 - 1)
	}
	if !ok {
		azdoError(w, http.StatusNotFound, "BuildLogNotFoundException", "No such log.")
		return
	}
	_, quirks := a.current()
	start := number(r, "startLine")
	if !quirks.CountFromZero {
		start = max(start-1, 0)
	}
	lines = lines[min(start, len(lines)):]
	if quirks.LogsAsJSON || strings.Contains(r.Header.Get("Accept"), "json") {
		writeList(w, lines, quote)
		return
	}
	write(w, http.StatusOK, "text/plain; charset=utf-8", "\uFEFF"+strings.Join(append(lines, ""), "\r\n"))
}
