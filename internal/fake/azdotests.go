package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Run is a test run.
type Run struct {
	ID      int
	Name    string
	Leg     string // its name, if the run is to tell its phase
	Attempt int
	Passed  int // beside Results
	Results []Result

	Processing bool // its results are not yet whole
	// Miscounted makes its counts say that every test passed.
	Miscounted bool
}

// Result is a test's result. Its id is 100000 and its place in the run.
type Result struct {
	Name, Message, Stack string
	Outcome              string // "Failed" if empty
	Job, Item            string // where on Helix it ran
	Title                string // if it is not Name
	// Rows make it a theory. Only the result's own route gives them, and only on request.
	Rows        []Result
	Rerun       bool // it passed in its second try, which also only that route tells
	Attachments []File
}

// StandIn returns the result that Helix adds for a failed work item.
func StandIn(job, item string) Result {
	return Result{Name: item + ".WorkItemExecution", Job: job, Item: item, Message: "The Helix Work Item failed. Often this is due to a test crash."}
}

const firstResultID = 100000

func (r Result) outcome() string { return cmp.Or(r.Outcome, "Failed") }

func (a *AzDO) withRun(next func(http.ResponseWriter, *http.Request, Run)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		builds, ok := a.inProject(w, r)
		id, index := number(r, "run"), number(r, "result")-firstResultID
		for _, b := range builds {
			for _, run := range b.Runs {
				if run.ID == id && (r.PathValue("result") == "" || index >= 0 && index < len(run.Results)) {
					next(w, r, run)
					return
				}
			}
		}
		if ok {
			azdoError(w, http.StatusNotFound, "TestObjectNotFoundException", "No such run or result.")
		}
	}
}

func skipPage[T any](w http.ResponseWriter, r *http.Request, entries []T, text func(T) string) {
	if top := number(r, "$top"); top < 1 || top > 1000 {
		azdoError(w, http.StatusBadRequest, "ArgumentException", "$top must be from 1 to 1000.")
		return
	}
	entries = entries[min(number(r, "$skip"), len(entries)):]
	writeList(w, entries[:min(number(r, "$top"), len(entries))], text)
}

// serveRuns counts only "Failed" as unanalyzed, and has no failedTests.
func serveRuns(w http.ResponseWriter, r *http.Request, b Build) {
	skipPage(w, r, b.Runs, func(run Run) string {
		if r.URL.Query().Get("includeRunDetails") != "true" {
			return fmt.Sprintf(`{"id":%d,"name":%s}`, run.ID, quote(run.Name))
		}
		counts := map[string]int{"Passed": run.Passed}
		for _, result := range run.Results {
			if run.Miscounted {
				counts["Passed"]++
			} else {
				counts[result.outcome()]++
			}
		}
		phase, processing, attempt := "", "Complete", max(run.Attempt, 1)
		if run.Leg != "" {
			phase = fmt.Sprintf(`"phaseReference":{"phaseName":%s,"attempt":%d},`, quote(Leg{Name: run.Leg}.phase()), attempt)
		}
		if run.Processing {
			processing = "InProgress"
		}
		return fmt.Sprintf(`{"id":%d,"name":%s,"state":"Completed","postProcessState":%q,"build":{"id":"%d"},"totalTests":%d,"passedTests":%d,"unanalyzedTests":%d,"notApplicableTests":%d,`+
			`"startedDate":"2026-03-04T10:00:00.17Z","completedDate":"0001-01-01T00:00:00","pipelineReference":{"stageReference":{"stageName":%[11]q,"attempt":%[9]d},%[10]s"jobReference":{"jobName":"__default","attempt":%[9]d}}}`,
			run.ID, quote(run.Name), processing, b.ID, run.Passed+len(run.Results), counts["Passed"], counts["Failed"], counts["NotExecuted"], attempt, phase, b.stage())
	})
}

// wanted returns the places of the results with an outcome that the request names.
func wanted(r *http.Request, run Run) []int {
	var places []int
	for i, result := range run.Results {
		if slices.Contains(strings.Split(r.URL.Query().Get("outcomes"), ","), result.outcome()) {
			places = append(places, i)
		}
	}
	return places
}

func serveResults(w http.ResponseWriter, r *http.Request, run Run) {
	skipPage(w, r, wanted(r, run), func(i int) string { return resultJSON(run, i, false) })
}

func serveResult(w http.ResponseWriter, r *http.Request, run Run) {
	writeJSON(w, http.StatusOK, resultJSON(run, number(r, "result")-firstResultID, r.URL.Query().Get("detailsToInclude") == "subResults"))
}

func resultJSON(run Run, i int, children bool) string {
	result := run.Results[i]
	comment := "Not JSON."
	if result.Job != "" {
		comment = fmt.Sprintf("{\r\n  \"HelixJobId\": %q,\r\n  \"HelixWorkItemName\": %s\r\n}", result.Job, quote(result.Item))
	}
	return fmt.Sprintf(`{"id":%d,"outcome":%q,"testCaseTitle":%s,"automatedTestName":%s,"automatedTestStorage":"tests.dll","durationInMs":12.5,%s,"comment":%s,`+
		`"testRun":{"id":"%d","name":%s},"failingSince":{"build":{"id":900100}},"customFields":[{"fieldName":"AttemptId","value":0}]}`,
		firstResultID+i, result.outcome(), quote(cmp.Or(result.Title, result.Name)), quote(result.Name), result.failureJSON(children), quote(comment), run.ID, quote(run.Name))
}

func (r Result) failureJSON(children bool) string {
	fields := fmt.Sprintf(`"errorMessage":%s,"stackTrace":%s`, quote(r.Message), quote(r.Stack))
	switch {
	case r.Rerun && children:
		r.Rerun = false
		return `"resultGroupType":"rerun","subResults":[{"id":1,"displayName":"Attempt #1","outcome":"Failed",` + r.failureJSON(true) + `},{"id":2,"outcome":"Passed"}]`
	case r.Rerun:
		return fields + `,"resultGroupType":"rerun"`
	case r.Rows != nil && children:
		id := 0
		return fields + `,"resultGroupType":"dataDriven","subResults":` + array(r.Rows, func(row Result) string {
			id++
			return fmt.Sprintf(`{"id":%d,"displayName":%s,"outcome":%q,%s}`, id, quote(row.Name), row.outcome(), row.failureJSON(true))
		})
	case r.Rows != nil:
		return fields + `,"resultGroupType":"dataDriven"`
	}
	return fields
}

// serveResultsByBuild gives no message and no comment, and knows only two outcomes.
func serveResultsByBuild(w http.ResponseWriter, r *http.Request, b Build) {
	for outcome := range strings.SplitSeq(r.URL.Query().Get("outcomes"), ",") {
		if outcome != "Failed" && outcome != "Aborted" {
			azdoError(w, http.StatusBadRequest, "InvalidPropertyException", "This outcome is not supported: "+outcome)
			return
		}
	}
	var entries []string
	for _, run := range b.Runs {
		for _, i := range wanted(r, run) {
			entries = append(entries, fmt.Sprintf(`{"id":%d,"runId":%d,"refId":9,"outcome":%q,"automatedTestName":%s,"testCaseTitle":"A wrong title","durationInMs":12.5,"isReRun":false}`,
				firstResultID+i, run.ID, run.Results[i].outcome(), quote(run.Results[i].Name)))
		}
	}
	writeList(w, page(w, r, entries, 1000), func(entry string) string { return entry })
}

func serveAttachments(w http.ResponseWriter, r *http.Request, run Run) {
	files := run.Results[number(r, "result")-firstResultID].Attachments
	if id := number(r, "file"); id > 0 && id <= len(files) && r.Header.Get("Accept") == "application/octet-stream" {
		write(w, http.StatusOK, "application/octet-stream", files[id-1].Content)
		return
	}
	writeList(w, files, func(f File) string {
		return fmt.Sprintf(`{"id":%d,"fileName":%s,"size":%d,"createdDate":"2026-03-04T10:23:45.427Z"}`, slices.Index(files, f)+1, quote(f.Name), len(f.Content))
	})
}
