package helix_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func zipWith(name, content string) string { return fake.Zip(fake.File{Name: name, Content: content}) }

// reproduce lays out a job's first item.
func reproduce(t *testing.T, job fake.Job) *helix.Repro {
	t.Helper()
	job.ID = jobID
	repro, err := connect(t, serve(t, job), helix.Options{}).Repro(t.Context(), jobID, job.Items[0].Name, &helix.DownloadOptions{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return repro
}

func entriesOf(dir string) string {
	var listed []string
	for _, entry := range expect.Must(os.ReadDir(dir)) {
		listed = append(listed, entry.Name())
	}
	return strings.Join(listed, " ")
}

func TestReproLaysOutEachPayloadInItsPlace(t *testing.T) {
	job := fake.Job{Items: []fake.Item{{Name: "A", Command: "echo ran > ran", Payload: zipWith("A.dll", "item")}}}
	for _, version := range strings.Fields("1 2 3 4 5 6 7 8 9 10 11") {
		job.Correlation = append(job.Correlation, fake.Payload{Archive: zipWith("version", version)})
	}
	job.Correlation = append(job.Correlation, fake.Payload{Destination: `tools\cli/`, Archive: zipWith("version", "cli")})
	repro := reproduce(t, job)
	expect.Equal(t, entriesOf(repro.Dir), "correlation dumps repro.sh uploads workitem")
	expect.Equal(t, entriesOf(filepath.Join(repro.Dir, "workitem")), "A.dll")
	expect.Equal(t, expect.Content(filepath.Join(repro.Dir, "correlation", "version")), "11")
	expect.Equal(t, expect.Content(filepath.Join(repro.Dir, "correlation", "tools", "cli", "version")), "cli")
	expect.Has(t, expect.JSON(repro), `"workItem":"A"`, `"command":"echo ran`, `"timeoutSeconds":900`, "Nothing was run")
}

func TestReproOfACommandAlone(t *testing.T) {
	repro := reproduce(t, fake.Job{Correlation: []fake.Payload{}, Items: []fake.Item{{Name: "A", Command: "uname", NoPayload: true}}})
	expect.Equal(t, entriesOf(filepath.Join(repro.Dir, "workitem"))+entriesOf(filepath.Join(repro.Dir, "correlation")), "")
	expect.Has(t, expect.Content(repro.Script), "\nuname\n")
}

func TestReproFindsTheSystemAndTheImage(t *testing.T) {
	for _, c := range []struct{ id, tag, queue, image, script string }{
		{"osx.15.arm64.open", "", "osx.15.arm64.open", "", "repro.sh"},
		{"Windows.11.Amd64.Android.Open", "", "Windows.11.Amd64.Android.Open", "", "repro.cmd"},
		{"ubuntu.open", "acme/alpine:3", "ubuntu.open", "acme/alpine:3", "repro.sh"},
		{"(Not.Windows)ubuntu.open@acme/windows-cross@sha256:ab", "", "ubuntu.open", "acme/windows-cross@sha256:ab", "repro.sh"},
		{"(Nano)windows.10.open@acme/old", "acme/nano", "windows.10.open", "acme/nano", "repro.cmd"},
	} {
		repro := reproduce(t, fake.Job{Queue: c.id, DockerTag: c.tag, Items: []fake.Item{{Name: "A"}}})
		expect.Equal(t, []string{repro.QueueID, repro.DockerTag, filepath.Base(repro.Script)}, []string{c.queue, c.image, c.script})
		expect.Has(t, expect.Content(repro.Script), c.image)
	}
}

func TestReproNamesAnItemAsOtherCallsDo(t *testing.T) {
	client, _ := withItems(t, fake.Item{Name: "Acme.Tests"})
	opts := &helix.DownloadOptions{Dir: t.TempDir()}
	for _, args := range [][2]string{{jobID, "acme.tests"}, {jobID, "Acme.Tests.Attempt.2"}, {"https://helix.example/api/jobs/" + jobID + "/workitems/Acme.Tests/console"}} {
		expect.Equal(t, expect.Must(client.Repro(t.Context(), args[0], args[1], opts)).WorkItem, "Acme.Tests")
	}
	_, err := client.Repro(t.Context(), jobID, "Acme.Test", opts)
	expect.Error(t, err, helix.ErrNotFound, `nearest name is "Acme.Tests"`)
	_, err = client.Repro(t.Context(), otherJob, "Acme.Tests", opts)
	expect.Error(t, err, helix.ErrNotFound, "30 days")
}

func TestReproNeverTouchesWhatIsThere(t *testing.T) {
	client, _ := withItems(t, fake.Item{Name: "A"})
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "A"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if _, err := client.Repro(t.Context(), jobID, "A", &helix.DownloadOptions{Dir: dir}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	expect.Equal(t, entriesOf(dir), "A A-2 A-3 A-4 A-5")
	expect.Equal(t, expect.Content(filepath.Join(dir, "A")), "mine")
}

func TestReproOfAPrivateJobKeepsItsSecrets(t *testing.T) {
	server := serve(t, fake.Job{ID: jobID, Private: true, Items: []fake.Item{
		{Name: "A", Command: "./run --db Password=$DB 'https://storage.example/a?sv=1&sig=" + fake.Signature + "%3D&sp=r'"},
	}})
	dir := t.TempDir()
	_, err := connect(t, server, helix.Options{}).Repro(t.Context(), jobID, "A", &helix.DownloadOptions{Dir: dir})
	expect.Error(t, err, helix.ErrUnauthorized, "private", "hlx login")

	store := expect.Must(cache.Open(&cache.Options{Dir: filepath.Join(dir, "cache")}))
	repro := expect.Must(connect(t, server, helix.Options{Token: token(myToken), Cache: store}).Repro(t.Context(), jobID, "A", &helix.DownloadOptions{Dir: dir}))
	store.Close()
	expect.NotOnDisk(t, dir, fake.Signature, myToken)
	expect.Lacks(t, expect.JSON(repro), fake.Signature, myToken)
	expect.Has(t, expect.JSON(repro.Gaps), "signed link")
	expect.Has(t, expect.Content(repro.Script), "Password=$DB 'https://storage.example/a?sv=1&sig=REMOVED&sp=r'")
	for _, request := range server.Requests() {
		if request.Storage {
			expect.Lacks(t, expect.JSON(request), myToken)
		}
	}
}

func TestFailedReproSaysWhyAndLeavesNothing(t *testing.T) {
	elsewhere := serve(t)
	good := zipWith("a", "a")
	for _, c := range []struct {
		payload fake.Payload
		pathEnd string
		answer  http.HandlerFunc
		kind    error
		says    string
	}{
		{pathEnd: "/0.zip", answer: fake.Status(404), kind: helix.ErrNotFound, says: "expired"},
		{pathEnd: "/A.zip", answer: fake.Status(403), kind: helix.ErrNotFound, says: "Rerun the build"},
		{pathEnd: "/0.zip", answer: fake.Status(500), says: "try again"},
		{pathEnd: "/0.zip", answer: fake.Body("text/html", "<html>"), says: "not a zip"},
		{pathEnd: "/job-list.json", answer: fake.Status(404), kind: helix.ErrNotFound, says: "expired"},
		{pathEnd: "/job-list.json", answer: fake.Body("text/plain", "{}"), says: "not in the form"},
		{pathEnd: "/job-list.json", says: "not in the form", answer: fake.Body("text/plain",
			`[{"WorkItemId":"A","CorrelationPayloadUrisWithDestinations":{"`+elsewhere.StorageURL+`/?sig=`+fake.Signature+`":1}}]`)},
		{payload: fake.Payload{Archive: good[:40]}, says: "damaged"},
		{payload: fake.Payload{Archive: zipWith("../repro.sh", "")}, says: "would leave"},
		{payload: fake.Payload{Archive: good, Destination: "../.."}, says: "would leave"},
		{payload: fake.Payload{Archive: good, Destination: t.TempDir()}, says: "would leave"},
		{payload: fake.Payload{Link: "file:///a.zip"}, says: "http or https"},
		{payload: fake.Payload{Link: elsewhere.StorageURL + "/a.zip?sig=" + fake.Signature}, says: "HLX_STORAGE_ORIGINS"},
	} {
		server := serve(t, fake.Job{ID: jobID, Correlation: []fake.Payload{c.payload}, Items: []fake.Item{{Name: "A"}}})
		if c.answer != nil {
			server.Intercept(c.pathEnd, c.answer)
		}
		dir := t.TempDir()
		_, err := connect(t, server, helix.Options{}).Repro(t.Context(), jobID, "A", &helix.DownloadOptions{Dir: dir})
		expect.Error(t, err, c.kind, c.says)
		expect.Lacks(t, err.Error(), fake.Signature, "sv=")
		expect.Equal(t, entriesOf(dir), "")
	}
	expect.Equal(t, len(elsewhere.Requests()), 0)
}

func TestReproReportsProgressAndCanBeCancelled(t *testing.T) {
	archive := zipWith("a", "a")
	client := connect(t, serve(t, fake.Job{ID: jobID, Correlation: []fake.Payload{{Archive: archive}}, Items: []fake.Item{{Name: "A", Payload: archive}}}), helix.Options{})
	var last int64
	expect.Must(client.Repro(t.Context(), jobID, "A", &helix.DownloadOptions{Dir: t.TempDir(), Progress: func(done, _ int64) { last = done }}))
	expect.Equal(t, last, int64(2*len(archive)))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := t.TempDir()
	_, err := client.Repro(ctx, jobID, "A", &helix.DownloadOptions{Dir: dir, Progress: func(_, _ int64) { cancel() }})
	expect.Error(t, err, context.Canceled)
	expect.Equal(t, entriesOf(dir), "")
}
