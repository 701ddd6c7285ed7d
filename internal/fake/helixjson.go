package fake

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// A key with no value is left out, as Helix does.

const controllerName = "HelixController Work Queueing"

func (h *Helix) apiLink(jobID, rest string) string {
	return quote(h.URL + "/api/jobs/" + jobID + rest + "?api-version=" + helixVersion)
}

func (h *Helix) jobFields(j Job) string {
	fields := fmt.Sprintf(`"QueueId":%s,"Name":%s,"Creator":"acme-bot","WaitUrl":%s,"Created":%s,"InitialWorkItemCount":%d,"Source":%s,"Type":"test/product/","Build":""`,
		quote(cmp.Or(j.Queue, "ubuntu.2204.amd64.open")), quote(j.ID), h.apiLink(j.ID, "/wait"),
		quote(cmp.Or(j.Created, "2026-03-04T10:00:00.1230000+00:00")), len(j.Items)+j.Unlisted, quote(j.Source))
	if !j.Running {
		fields += `,"Finished":` + quote(cmp.Or(j.Finished, "2026-03-04T10:41:07.55+00:00"))
	}
	if len(j.Errors) > 0 {
		fields += `,"Errors":` + errorsJSON(j.Errors) +
			`,"FailureReason":{"Issue":{"Display":"Queue trouble","Link":null},"Owner":{"Display":"Operations","Link":null}}`
	}
	properties := []string{`"System.StageAttempt":1`} // not always a string
	for _, key := range slices.Sorted(maps.Keys(j.Properties)) {
		properties = append(properties, quote(key)+":"+quote(j.Properties[key]))
	}
	image := "null"
	if j.DockerTag != "" {
		image = quote(j.DockerTag)
	}
	return fields + `,"DockerTag":` + image + `,"Properties":{` + strings.Join(properties, ",") + "}"
}

func errorsJSON(messages []string) string {
	return array(messages, func(message string) string { return `{"Id":"HelixError","Message":` + quote(message) + `}` })
}

func (h *Helix) summaryJSON(j Job) string {
	return fmt.Sprintf(`{%s,"DetailsUrl":%s}`, h.jobFields(j), h.apiLink(j.ID, "/details"))
}

// detailsJSON gives counts that are stale, as they have been seen to be.
func (h *Helix) detailsJSON(j Job) string {
	return fmt.Sprintf(`{%s,"JobList":%s,"WorkItems":{"Unscheduled":%d,"Waiting":0,"Running":0,"Finished":%d,"ListUrl":%s}}`,
		h.jobFields(j), quote(h.jobListLink(j)), len(j.Items), len(j.Items)+1, h.apiLink(j.ID, "/workitems"))
}

func passFailJSON(j Job) string {
	passed, failed, working := []string{controllerName}, []string{}, 0
	for _, it := range j.Items {
		switch {
		case it.State == "" && it.Exit == 0, strings.EqualFold(it.State, "Passed"):
			passed = append(passed, it.Name)
		case slices.Contains([]string{"Unscheduled", "Waiting", "Running"}, it.State):
			working++
		default:
			failed = append(failed, it.Name)
		}
	}
	return fmt.Sprintf(`{"Total":%d,"Working":%d,"Failed":%s,"Passed":%s}`, len(j.Items)+1, working, array(failed, quote), array(passed, quote))
}

func (h *Helix) resultsJSON(j Job) string {
	signature := ""
	if j.Private {
		signature = "?" + signedQuery
	}
	return fmt.Sprintf(`{"ResultsUri":%s,"ResultsUriRSAS":%s}`, quote(h.StorageURL+"/"+j.ID), quote(signature))
}

func (h *Helix) itemFields(j Job, it Item, withOutcome bool) string {
	fields := fmt.Sprintf(`"Job":%s,"Name":%s,"State":%s`, quote(j.ID), quote(it.Name), quote(cmp.Or(it.State, "Finished")))
	if it.State != "" || !withOutcome {
		return fields
	}
	console := h.blobLink(j, it, consoleName)
	if it.DeadLettered {
		console = h.StorageURL + deadLetterPath
	} else if it.Name == controllerName {
		console = ""
	}
	return fields + fmt.Sprintf(`,"ExitCode":%d,"ConsoleOutputUri":%s`, it.Exit, quote(console))
}

func (h *Helix) itemListJSON(j Job) string {
	return array(append([]Item{{Name: controllerName}}, j.Items...), func(it Item) string {
		return fmt.Sprintf(`{"DetailsUrl":%s,%s}`, h.apiLink(j.ID, "/workitems/"+url.PathEscape(it.Name)), h.itemFields(j, it, !j.OldList))
	})
}

// itemDetailsJSON gives file links that have lost their folder, as Helix does.
func (h *Helix) itemDetailsJSON(j Job, it Item) string {
	if it.State != "" {
		return fmt.Sprintf(`{"Queued":"2026-03-04T10:00:02.473+00:00","ExitCode":null,%s}`, h.itemFields(j, it, true))
	}
	files := array(it.Files, func(f File) string {
		return fmt.Sprintf(`{"FileName":%s,"Uri":%s}`, quote(f.Name), h.apiLink(j.ID, "/workitems/"+url.PathEscape(it.Name)+"/files/"+url.PathEscape(path.Base(f.Name))))
	})
	fields := h.itemFields(j, it, true)
	if it.SaysPassed {
		fields = strings.Replace(fields, `"State":"Finished"`, `"State":"Passed"`, 1)
	}
	return fmt.Sprintf(`{"Queued":"2026-03-04T10:00:02.473+00:00","Started":"2026-03-04T10:20:00.5+00:00","Finished":"2026-03-04T10:22:14.849+00:00",`+
		`"Delay":"00:19:58.0270000","Duration":"00:02:14.3490000","Id":"99999999-8888-4777-8666-555555555555","MachineName":"a00XY12",`+
		`"Errors":%s,"Warnings":[],"Logs":[],"OtherEvents":[1,"two",{}],"Files":%s,%s}`, errorsJSON(it.Errors), files, fields)
}
