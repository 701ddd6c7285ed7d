package helix_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

var all = &helix.StatusOptions{Filter: helix.FilterAll}

func TestStatusSortsEveryState(t *testing.T) {
	items := []fake.Item{
		{Name: "ok"}, {Name: "red", Exit: 1, Console: failedTest},
		{Name: "queued", State: "Waiting"}, {Name: "busy", State: "RUNNING"}, {Name: "novel", State: "Provisioning"},
		{Name: "late", State: "TimedOut", NoConsole: true}, {Name: "lost", State: "Failed", NoConsole: true},
	}
	for _, oldList := range []bool{false, true} {
		server := serve(t, fake.Job{ID: jobID, Running: true, Items: items, OldList: oldList})
		status := expect.Must(connect(t, server, helix.Options{}).Status(t.Context(), jobID, all))
		got := fmt.Sprint(status.Counts, itemNames(status.Failed), " | ", itemNames(status.Passed), " | ", itemNames(status.InProgress))
		if want := "{7 3 1 3 false}late lost red | ok | busy novel queued"; got != want {
			t.Errorf("old list %t: got %s, want %s", oldList, got, want)
		}
		expect.Has(t, expect.JSON(status.Failed[2]), `"exitCode":1`, `"machineName":"a00XY12"`, `"duration":"2m 14s"`, `"failureCategory":"TestFailure"`)
		expect.Has(t, expect.JSON(status.Failed[0]), `"failureCategory":"Timeout"`)
		expect.Lacks(t, expect.JSON(status.InProgress), "exitCode", "failureCategory")
	}
}

func TestItemInTheStatePassed(t *testing.T) {
	server := serve(t, fake.Job{ID: jobID, Items: []fake.Item{
		{Name: "zero", SaysPassed: true}, {Name: "bare", State: "PASSED"}, {Name: "red", SaysPassed: true, Exit: 1, Console: failedTest},
	}})
	client := connect(t, server, helix.Options{})
	expect.Equal(t, fmt.Sprint(expect.Must(client.Status(t.Context(), jobID, all)).Counts), "{3 1 2 0 true}")
	for name, want := range map[string]classify.Category{"zero": "", "bare": "", "red": classify.TestFailure} {
		expect.Equal(t, expect.Must(client.WorkItem(t.Context(), jobID, name)).FailureCategory, want)
	}
}

func TestStatusMakesNoRequestForAPassedItem(t *testing.T) {
	job := fake.Job{ID: jobID}
	for i := range 2000 {
		it := fake.Item{Name: fmt.Sprintf("good%d", i)}
		if i%100 == 0 {
			it = fake.Item{Name: fmt.Sprintf("bad%d", i), Exit: 1, Console: failedTest}
		}
		job.Items = append(job.Items, it)
	}
	for oldList, wantRequests := range map[bool]int{false: 2 + 2*20, true: 3 + 2*20} {
		job.OldList = oldList
		server := serve(t, job)
		status := expect.Must(connect(t, server, helix.Options{}).Status(t.Context(), jobID, all))
		if status.FailedCount != 20 || status.PassedCount != 1980 || !status.IsCompleted || len(status.Passed) != 500 || !status.Truncated {
			t.Errorf("got %+v with %d listed", status.Counts, len(status.Passed))
		}
		expect.Has(t, expect.JSON(status.Gaps), "first 500 of 1980", "maxItems")
		requests := server.Requests()
		if len(requests) != wantRequests {
			t.Errorf("%d requests, want %d", len(requests), wantRequests)
		}
		expect.Lacks(t, expect.JSON(requests), "good")
	}
}

func TestStatusReadsABoundedAndVariedSample(t *testing.T) {
	items := []fake.Item{{Name: "zz-odd-one", Exit: 2, Console: "a.cs(1,1): error CS1002: ; expected\n"}}
	for i := range 120 {
		items = append(items, fake.Item{Name: fmt.Sprint("flood", i), Exit: 1, Console: failedTest})
	}
	client, server := withItems(t, items...)
	status := expect.Must(client.Status(t.Context(), jobID, nil))
	if last := status.Failed[120]; last.FailureCategory != classify.BuildFailure {
		t.Errorf("the one different failure was not read: %+v", last)
	}
	if n := len(server.Requests()); n != 2+2*50 {
		t.Errorf("%d requests", n)
	}
	expect.Has(t, expect.JSON(status.Gaps), "Only 50 of 121")
}

func TestContentDecidesTheCategoryAndANameNever(t *testing.T) {
	want := map[string]classify.Category{}
	var items []fake.Item
	for _, tc := range []struct {
		name, output string
		exit         int
		category     classify.Category
	}{
		{"Microsoft.Build.Tests", failedTest, 1, classify.TestFailure},
		{"Plain.Tests", "a.cs(3,1): error CS0103: The name 'x' does not exist\n", 1, classify.BuildFailure},
		{"Timeout.Crash.Build.Tests", "bye\n", 1, classify.Unknown},
		{"Slow", "", -3, classify.Timeout},
		{"Segv", "", 139, classify.Crash},
		{"Win", "", -1073741819, classify.Crash},
	} {
		want[tc.name] = tc.category
		items = append(items, fake.Item{Name: tc.name, Exit: tc.exit, Console: fake.Console(jobID, tc.name, tc.output, tc.exit)})
	}
	client, _ := withItems(t, items...)
	failed := expect.Must(client.Status(t.Context(), jobID, nil)).Failed
	if len(failed) != len(want) {
		t.Fatalf("%d failed", len(failed))
	}
	for _, item := range failed {
		if item.FailureCategory != want[item.Name] {
			t.Errorf("%s is %s, want %s", item.Name, item.FailureCategory, want[item.Name])
		}
	}
}

func TestDeadLetterNoticeIsNeverFetched(t *testing.T) {
	for _, oldList := range []bool{false, true} {
		server := serve(t, fake.Job{ID: jobID, OldList: oldList, Items: []fake.Item{
			{Name: "dead", Exit: -1, DeadLettered: true}, {Name: "wrote", Exit: -1, DeadLettered: true, Console: "real output\n"},
		}})
		client := connect(t, server, helix.Options{})
		status := expect.Must(client.Status(t.Context(), jobID, nil))
		if status.Failed[0].FailureCategory != classify.InfrastructureError || len(status.Gaps) > 0 {
			t.Errorf("got %s", expect.JSON(status))
		}
		_, err := client.Console(t.Context(), jobID, "dead", nil)
		expect.Error(t, err, helix.ErrNotFound, "dead-lettered")
		expect.Has(t, expect.Must(client.Console(t.Context(), jobID, "wrote", nil)).Text, "real output")
		expect.Lacks(t, expect.JSON(server.Requests()), "deadletter")
	}
}

func TestStatusWithoutPassedNames(t *testing.T) {
	server := serve(t, fake.Job{ID: jobID, OldList: true, Items: []fake.Item{{Name: "a"}, {Name: "b", Exit: 1}}})
	client := connect(t, server, helix.Options{})
	for answer, want := range map[string]string{
		`{"Total":3,"Working":0,"Failed":["b"]}`:             "{2 1 1 0 true}",
		`{"Total":0,"Working":0,"Failed":[]}`:                "{2 0 0 2 false}",
		`{"Total":3,"Working":0,"Failed":["b"],"Passed":[]}`: "{2 2 0 0 true}",
	} {
		server.Intercept("/pf", fake.Body("application/json", answer))
		if got := fmt.Sprint(expect.Must(client.Status(t.Context(), jobID, nil)).Counts); got != want {
			t.Errorf("%s: got %s, want %s", answer, got, want)
		}
	}
	server.Intercept("/pf", fake.Status(http.StatusInternalServerError))
	_, err := client.Status(t.Context(), jobID, nil)
	expect.Error(t, err, nil, "pass/fail list")
}

func TestStatusSaysWhatItCannotVouchFor(t *testing.T) {
	for want, job := range map[string]fake.Job{
		"hlx login":             {Private: true, Items: []fake.Item{{Name: "a", Exit: 1}}},
		"only 1 of its 3":       {Unlisted: 2, Items: []fake.Item{{Name: "a"}}},
		"no result for 1":       {Items: []fake.Item{{Name: "a"}, {Name: "b", State: "Waiting"}}},
		"no console log of old": {Items: []fake.Item{{Name: "old", Exit: 1, NoConsole: true}, {Name: "b", State: "Running"}}, Running: true},
	} {
		job.ID = jobID
		status := expect.Must(connect(t, serve(t, job), helix.Options{}).Status(t.Context(), jobID, nil))
		expect.Has(t, expect.JSON(status.Gaps), want)
		if status.IsCompleted {
			t.Errorf("%s: reads as completed", want)
		}
	}
}

func TestStatusErrors(t *testing.T) {
	client, server := withItems(t)
	_, err := client.Status(t.Context(), otherJob, nil)
	expect.Error(t, err, helix.ErrNotFound, "30 days")
	for _, empty := range []string{"", "{}", "null"} {
		undo := server.Intercept("/details", fake.Body("application/json", empty))
		_, err = client.Status(t.Context(), jobID, nil)
		expect.Error(t, err, helix.ErrNotFound, jobID)
		undo()
	}
	_, err = client.Status(t.Context(), jobID, &helix.StatusOptions{Filter: "red"})
	expect.Error(t, err, helix.ErrInvalidInput, "failed, passed or all")
	_, err = connect(t, server, helix.Options{Token: token(fake.RefusedToken)}).Status(t.Context(), jobID, nil)
	expect.Error(t, err, helix.ErrUnauthorized, "hlx login")
	expect.Lacks(t, err.Error(), fake.RefusedToken)
}

func TestPastedURLOnlyYieldsIDs(t *testing.T) {
	client, server := withItems(t, fake.Item{Name: "a", Console: "hello\n"})
	elsewhere := serve(t)
	pasted := elsewhere.URL + "/api/2019-06-17/jobs/" + jobID + "/workitems/a/console?access_token=pasted"
	expect.Has(t, expect.Must(client.Console(t.Context(), pasted, "", nil)).Text, "hello")
	expect.Has(t, expect.Content(expect.Must(client.DownloadURL(t.Context(), pasted, &helix.DownloadOptions{Dir: t.TempDir()})).Path), "hello")
	expect.Lacks(t, expect.JSON(server.Requests()), "pasted")
	if requests := elsewhere.Requests(); len(requests) > 0 {
		t.Errorf("the pasted host got %v", requests)
	}
}

func TestBatchStatus(t *testing.T) {
	const missing = "33333333-2222-4333-8444-555555555555"
	client := connect(t, serve(t,
		fake.Job{ID: jobID, Items: []fake.Item{{Name: "a"}, {Name: "b", Exit: 1, Console: failedTest}}},
		fake.Job{ID: otherJob, Running: true, Items: []fake.Item{{Name: "a", Exit: -3}, {Name: "b", State: "Running"}}},
	), helix.Options{})
	batch := expect.Must(client.BatchStatus(t.Context(), []string{jobID, missing, otherJob, strings.ToUpper(jobID)}, nil))
	expect.Has(t, expect.JSON(batch), `"totalFailed":2,"totalPassed":1,"totalInProgress":1,"jobCount":2`, `{"TestFailure":1,"Timeout":1}`, "Job "+missing+" could not be read")

	_, err := client.BatchStatus(t.Context(), []string{missing}, nil)
	expect.Error(t, err, helix.ErrNotFound)
	for _, n := range []int{0, 51} {
		_, err = client.BatchStatus(t.Context(), make([]string, n), nil)
		expect.Error(t, err, helix.ErrInvalidInput, "1 to 50")
	}
}

func TestWorkItemNames(t *testing.T) {
	const awkward = "Wasm (net9.0) a+b: c@d=e&f$ 100% ü?#"
	client, _ := withItems(t, fake.Item{Name: awkward, Exit: 1, Console: failedTest}, fake.Item{Name: "System.Net.Tests"})
	item := expect.Must(client.WorkItem(t.Context(), jobID, awkward))
	expect.Has(t, expect.JSON(item), `"failureCategory":"TestFailure"`, `"files":[{"name":"console.`)
	if again := expect.Must(client.WorkItem(t.Context(), item.ConsoleLogURL, "")); again.Name != awkward {
		t.Errorf("its own link names %q", again.Name)
	}
	for _, typed := range []string{" system.net.tests\r\n", jobID + "/System.Net.Tests"} {
		if got := expect.Must(client.WorkItem(t.Context(), jobID, typed)).Name; got != "System.Net.Tests" {
			t.Errorf("%q gave %q", typed, got)
		}
	}
	_, err := client.WorkItem(t.Context(), jobID, "System.Net.Test")
	expect.Error(t, err, helix.ErrNotFound, `nearest name is "System.Net.Tests"`)
	for _, typed := range []string{"", "a/b", ".."} {
		_, err = client.WorkItem(t.Context(), jobID, typed)
		expect.Error(t, err, helix.ErrInvalidInput, "status lists the names")
	}
}

func TestJobs(t *testing.T) {
	const source = "pr/public/acme/widget/refs/pull/42/merge"
	var jobs []fake.Job
	for i := range 6 {
		jobs = append(jobs, fake.Job{
			ID: fmt.Sprintf("0000000%d-2222-4333-8444-555555555555", i), Source: source,
			Created: fmt.Sprintf("2026-03-04T10:0%d:00.123+00:00", i), Properties: map[string]string{"BuildId": fmt.Sprint(900100 + i/3)},
		})
	}
	server := serve(t, append(jobs, fake.Job{ID: otherJob, Source: "ci/other"})...)
	client := connect(t, server, helix.Options{})
	digits := func(list *helix.List[helix.Job]) (ids string) {
		for _, job := range list.Results {
			ids += job.ID[7:8]
		}
		return ids
	}
	if list := expect.Must(client.Jobs(t.Context(), &helix.JobsOptions{Source: source, MaxResults: 4})); digits(list) != "5432" || !list.Truncated {
		t.Errorf("got %s", expect.JSON(list))
	}
	ofBuild := &helix.JobsOptions{Source: source, Properties: map[string]string{"BuildId": "900100"}, MaxResults: 3}
	if list := expect.Must(client.Jobs(t.Context(), ofBuild)); digits(list) != "210" || list.Truncated {
		t.Errorf("got %s", expect.JSON(list))
	}

	server.Intercept("/jobs", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.RawQuery, "Properties") {
			fake.Status(http.StatusInternalServerError)(w, r)
			return
		}
		fake.Body("application/json", `[{"Name":"00000007-2222-4333-8444-555555555555","Source":"`+source+`","Properties":{"BuildId":900100}},{"Name":"x","Properties":[]}]`)(w, r)
	})
	if list := expect.Must(client.Jobs(t.Context(), ofBuild)); digits(list) != "7" {
		t.Errorf("without the property filter: got %s", expect.JSON(list))
	}
}
