package helix_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/trx"
)

const junitReport = `<testsuite><testcase classname="A" name="ok"/><testcase classname="A" name="bad"><failure message="boom"/></testcase></testsuite>`

var uploader = fake.Item{Name: "item", Exit: 1, Console: "one\r\nERROR two\r\nthree\r\n", Files: []fake.File{
	{Name: "Build.BINLOG", Content: "\x00\x01\x02\x00"},
	{Name: "first/testResults.xml", Content: junitReport},
	{Name: `second\testResults.xml`, Content: "<testsuite><testcase"},
	{Name: "notes/日本語 ü.txt", Content: "a\nneedle\nb\n"},
}}

func TestFilesAreGrouped(t *testing.T) {
	client, _ := withItems(t, uploader)
	files := expect.Must(client.Files(t.Context(), jobID, "item", nil))
	if len(files.Binlogs) != 1 || len(files.TestResults) != 2 || len(files.Other) != 2 || files.Truncated {
		t.Errorf("got %s", expect.JSON(files))
	}
	expect.Has(t, expect.JSON(expect.Must(client.Files(t.Context(), jobID, "item", &helix.FilesOptions{MaxFiles: 1}))), `"truncated":true`, "2 files left out")
}

func TestFindFilesScansFailedItemsFirstAndInParallel(t *testing.T) {
	var items []fake.Item
	for i := range 40 {
		items = append(items, fake.Item{Name: fmt.Sprintf("item%02d", i), Exit: i / 38, Files: []fake.File{{Name: "logs/a.binlog"}}})
	}
	client, server := withItems(t, items...)
	found := expect.Must(client.FindFiles(t.Context(), jobID, &helix.FindFilesOptions{Pattern: "*.BinLog", MaxItems: 3}))
	expect.Has(t, expect.JSON(found), `"scannedItems":3,"found":3,"results":[{"workItem":"item38"`, "item39", "item00", `"truncated":true`, "3 of 40")

	// Each answer waits for the other request: a serial scan would never end.
	var both sync.WaitGroup
	both.Add(2)
	server.Intercept("/files", func(w http.ResponseWriter, r *http.Request) {
		both.Done()
		both.Wait()
		if strings.Contains(r.URL.Path, "item38") {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, "[]")
	})
	found = expect.Must(client.FindFiles(t.Context(), jobID, &helix.FindFilesOptions{MaxItems: 2}))
	expect.Has(t, expect.JSON(found), `"scannedItems":1`, "file list of item38 could not be read")
}

func TestFindFilesInOneWorkItem(t *testing.T) {
	files := []fake.File{{Name: "a.binlog"}, {Name: "a.txt"}}
	client, _ := withItems(t, fake.Item{Name: "red", Exit: 1, Files: files}, fake.Item{Name: "green", Files: files})
	const itemURL = "https://helix.dot.net/api/jobs/" + jobID + "/workitems/green/console"
	for _, workItem := range []string{"GREEN", itemURL} {
		found := expect.JSON(expect.Must(client.FindFiles(t.Context(), jobID, &helix.FindFilesOptions{WorkItem: workItem, Pattern: "binlog"})))
		expect.Has(t, found, `"scannedItems":1,"found":1,"results":[{"workItem":"green"`, `"truncated":false}`)
		expect.Lacks(t, found, "a.txt")
	}
	expect.Equal(t, expect.Must(client.FindFiles(t.Context(), itemURL, &helix.FindFilesOptions{WorkItem: " "})).ScannedItems, 2)
	_, err := client.FindFiles(t.Context(), jobID, &helix.FindFilesOptions{WorkItem: "gren"})
	expect.Error(t, err, helix.ErrNotFound, `The nearest name is "green"`)
}

func TestDownloadKeepsFoldersInAFreshPrivateOne(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	client, _ := withItems(t, uploader)
	paths := expect.Must(client.Download(t.Context(), jobID, "item", "testresults", nil)).Paths
	folder := filepath.Dir(filepath.Dir(paths[0]))
	if len(paths) != 2 || expect.Content(paths[0]) != junitReport || paths[1] != filepath.Join(folder, "second", "testResults.xml") {
		t.Fatalf("got %q", paths)
	}
	if mode := expect.Must(os.Stat(folder)).Mode().Perm(); os.PathSeparator == '/' && mode != 0o700 {
		t.Errorf("the folder's mode is %v", mode)
	}
	if again := expect.Must(client.Download(t.Context(), jobID, "item", "日本語", nil)).Paths[0]; strings.HasPrefix(again, folder) || expect.Content(again) != "a\nneedle\nb\n" {
		t.Errorf("the second download went to %s", again)
	}
	_, err := client.Download(t.Context(), jobID, "item", "*.dmp", nil)
	expect.Error(t, err, helix.ErrNotFound, "Build.BINLOG")
	if left := expect.Must(os.ReadDir(temp)); len(left) != 2 {
		t.Errorf("%d folders for 2 downloads", len(left))
	}
}

func TestDownloadCannotLeaveItsFolder(t *testing.T) {
	client, server := withItems(t, fake.Item{Name: "item"})
	link := expect.Must(client.Files(t.Context(), jobID, "item", nil)).Other[0].URI
	server.Intercept("/files", fake.Body("application/json", fmt.Sprintf(
		`[{"Name":"../../up.txt","Link":%[1]q},{"Name":"/abs.txt","Link":%[1]q},{"Name":"C:\\..\\..\\win.txt","Link":%[1]q}]`, link)))
	parent := t.TempDir()
	dir := filepath.Join(parent, "a", "b")
	paths := expect.Must(client.Download(t.Context(), jobID, "item", "*", &helix.DownloadOptions{Dir: dir})).Paths
	if len(paths) != 3 || len(expect.Must(os.ReadDir(parent))) != 1 || len(expect.Must(os.ReadDir(filepath.Dir(dir)))) != 1 {
		t.Fatalf("got %q", paths)
	}
	for _, path := range paths {
		if !strings.HasPrefix(path, dir+string(filepath.Separator)) {
			t.Errorf("%s is outside", path)
		}
	}
}

func TestDownloadAppearsWholeOrNotAtAll(t *testing.T) {
	client, server := withItems(t, uploader)
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	server.Intercept("Build.BINLOG", func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "\x00half")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	_, err := client.Download(ctx, jobID, "item", "*.binlog", &helix.DownloadOptions{Dir: dir, Progress: func(int64, int64) { cancel() }})
	if left := expect.Must(os.ReadDir(dir)); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Fatalf("%v, leaving %v", err, left)
	}

	server.Intercept("Build.BINLOG", fake.Status(http.StatusInternalServerError))
	downloads := expect.Must(client.Download(t.Context(), jobID, "item", "", &helix.DownloadOptions{Dir: dir}))
	if len(downloads.Paths) != 4 || len(downloads.Gaps) != 1 {
		t.Errorf("got %s", expect.JSON(downloads))
	}
}

func TestDownloadIsRefusedByItsStatedSize(t *testing.T) {
	client, server := withItems(t, uploader)
	server.Intercept("huge.dmp", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(int64(16<<30+1)))
		w.Header().Set("Content-Type", "application/octet-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	dir := t.TempDir()
	_, err := client.DownloadURL(t.Context(), server.StorageURL+"/huge.dmp?sig=secret", &helix.DownloadOptions{Dir: dir})
	expect.Error(t, err, nil, "huge.dmp is larger than 16 GB")
	expect.Equal(t, len(expect.Must(os.ReadDir(dir))), 0)
}

func TestDownloadOfUnknownSizeStopsAtTheLimit(t *testing.T) {
	const limit = 100_000
	client, server := withItems(t, uploader)
	client.LimitDownloads(limit)
	server.Intercept("Build.BINLOG", func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			w.Write(make([]byte, 4096))
		}
	})
	opts := &helix.DownloadOptions{Dir: t.TempDir()}
	for _, address := range []string{server.StorageURL + "/Build.BINLOG", "https://helix.dot.net/api/jobs/" + jobID + "/workitems/item/files/Build.BINLOG"} {
		_, err := client.DownloadURL(t.Context(), address, opts)
		expect.Error(t, err, nil, "is larger than")
	}
	_, err := client.Download(t.Context(), jobID, "item", "*.binlog", opts)
	expect.Error(t, err, nil, "is larger than")
	expect.Equal(t, len(expect.Must(os.ReadDir(opts.Dir))), 0)

	server.Intercept("fits.bin", fake.Body("application/octet-stream", strings.Repeat("x", limit)))
	expect.Equal(t, len(expect.Content(expect.Must(client.DownloadURL(t.Context(), server.StorageURL+"/fits.bin", opts)).Path)), limit)
}

func TestStorageNeverSeesTheTokenAndResultsNeverHoldASignature(t *testing.T) {
	for name, job := range map[string]fake.Job{
		"public": {}, "signed links": {Private: true}, "unsigned links": {Private: true, UnsignedLinks: true},
	} {
		t.Run(name, func(t *testing.T) {
			job.ID, job.Items = jobID, []fake.Item{uploader}
			server := serve(t, job)
			client := connect(t, server, helix.Options{Token: token(myToken)})
			ctx, into := t.Context(), &helix.DownloadOptions{Dir: t.TempDir()}
			files := expect.Must(client.Files(ctx, jobID, "item", nil))
			shown := expect.JSON(files) + expect.JSON(expect.Must(client.Status(ctx, jobID, nil))) + expect.JSON(expect.Must(client.FindFiles(ctx, jobID, nil))) +
				expect.JSON(expect.Must(client.Failures(ctx, jobID, nil))) + expect.JSON(expect.Must(client.Download(ctx, jobID, "item", "", into)))
			expect.Lacks(t, shown, fake.Signature, myToken, "not saved", "console log of")
			if !job.UnsignedLinks {
				expect.Has(t, expect.Content(expect.Must(client.DownloadURL(ctx, files.Other[1].URI, into)).Path), "needle")
			}

			toStorage := 0
			for _, request := range server.Requests() {
				if request.Storage {
					toStorage++
					expect.Lacks(t, expect.JSON(request), myToken, "Authorization", "Referer")
				} else if got := request.Header.Get("Authorization"); got != "token "+myToken {
					t.Errorf("%s was sent with %q", request.Path, got)
				}
			}
			if toStorage == 0 {
				t.Error("storage was never asked")
			}
		})
	}
}

func TestJobSignatureGoesOnlyToStorage(t *testing.T) {
	server, elsewhere := serve(t, fake.Job{ID: jobID, Private: true, Items: []fake.Item{uploader}}), serve(t)
	server.Intercept("/files", fake.Body("application/json", `[{"Name":"a","Link":"`+elsewhere.StorageURL+`/a"}]`))
	_, err := connect(t, server, helix.Options{Token: token(myToken)}).Download(t.Context(), jobID, "item", "", &helix.DownloadOptions{Dir: t.TempDir()})
	expect.Error(t, err, helix.ErrNotFound)
	expect.Lacks(t, expect.JSON(elsewhere.Requests()), fake.Signature)
}

func TestDownloadURL(t *testing.T) {
	client, server := withItems(t, uploader)
	into := &helix.DownloadOptions{Dir: t.TempDir()}
	link := expect.Must(client.Files(t.Context(), jobID, "item", nil)).Binlogs[0].URI
	saved := expect.Must(client.DownloadURL(t.Context(), " "+link+"&access_token=pasted#part.\n", into)).Path
	if filepath.Base(saved) != "Build.BINLOG" || expect.Content(saved) != "\x00\x01\x02\x00" {
		t.Errorf("saved %s", saved)
	}
	expect.Lacks(t, expect.JSON(server.Requests()), "pasted")

	// The links in an item's details have lost their folder.
	item := server.URL + "/api/jobs/" + jobID + "/workitems/item"
	expect.Has(t, expect.Content(expect.Must(client.DownloadURL(t.Context(), item+"/files/日本語%20ü.txt", into)).Path), "needle")
	_, err := client.DownloadURL(t.Context(), item+"/files/testResults.xml", into)
	expect.Error(t, err, helix.ErrInvalidInput, "first/testResults.xml")
	_, err = client.DownloadURL(t.Context(), item+"/files/none.txt", into)
	expect.Error(t, err, helix.ErrNotFound, "Build.BINLOG")
	for _, bad := range []string{item, "file:///etc/hostname", "notes.txt"} {
		_, err = client.DownloadURL(t.Context(), bad, into)
		expect.Error(t, err, helix.ErrInvalidInput, "URL")
	}
}

func TestAnEmptyConsoleComesWithANote(t *testing.T) {
	client, _ := withItems(t, fake.Item{Name: "item", Exit: 1})
	expect.Has(t, expect.Must(client.Console(t.Context(), jobID, "item", nil)).Note, "empty console")
	saved := expect.Must(client.DownloadConsole(t.Context(), jobID, "item", &helix.DownloadOptions{Dir: t.TempDir()}))
	expect.Equal(t, expect.Content(saved.Path), "")
	expect.Has(t, saved.Note, "empty console")
}

func TestConsole(t *testing.T) {
	client, server := withItems(t, uploader, fake.Item{Name: "early", State: "Waiting", NoConsole: true})
	tail := expect.Must(client.Console(t.Context(), jobID, "item", &helix.ConsoleOptions{TailLines: 2}))
	if tail.Text != "ERROR two\nthree\n" || !tail.Truncated || !strings.Contains(tail.Note, "2 of 3") {
		t.Errorf("got %+v", tail)
	}
	if saved := expect.Must(client.DownloadConsole(t.Context(), jobID, "item", &helix.DownloadOptions{Dir: t.TempDir()})); expect.Content(saved.Path) != uploader.Console {
		t.Error("the download is not exact")
	}
	_, err := client.Console(t.Context(), jobID, "early", nil)
	expect.Error(t, err, helix.ErrNotFound, "Waiting", "later")

	// Helix may answer with the log itself, and its details route may be down.
	server.Intercept("/workitems/item", fake.Status(http.StatusInternalServerError))
	server.Intercept(".log", fake.Status(http.StatusNotFound))
	server.Intercept("/console", fake.Body("text/plain", "direct\n"))
	expect.Has(t, expect.Must(client.Console(t.Context(), jobID, "item", nil)).Text, "direct")
}

func TestSearch(t *testing.T) {
	client, server := withItems(t, uploader)
	expect.Has(t, expect.JSON(expect.Must(client.SearchLog(t.Context(), jobID, "item", nil))),
		`"pattern":"error","totalLines":3,"matchCount":1`, `{"lineNumber":2,"line":"ERROR two","context":["one","ERROR two","three"],"contextStart":1}`)
	expect.Has(t, expect.JSON(expect.Must(client.SearchLog(t.Context(), jobID, "item", &helix.SearchOptions{Pattern: "e", MaxMatches: 1, ContextLines: new(0)}))),
		`"matchCount":1,"totalMatches":3,"truncated":true`, `[{"lineNumber":1,"line":"one"}]`)
	expect.Has(t, expect.JSON(expect.Must(client.SearchFile(t.Context(), jobID, "item", "日本語 Ü.txt", &helix.SearchOptions{Pattern: "NEEDLE"}))), `"lineNumber":2`)

	_, err := client.SearchFile(t.Context(), jobID, "item", "build.binlog", nil)
	expect.Error(t, err, nil, "Build.BINLOG", "binary")
	server.Intercept(".log", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "3000000000") })
	_, err = client.SearchLog(t.Context(), jobID, "item", nil)
	expect.Error(t, err, nil, "2 GB")
}

func TestTestResults(t *testing.T) {
	client, _ := withItems(t, uploader, fake.Item{Name: "bare"})
	expect.Has(t, expect.JSON(expect.Must(client.TestResults(t.Context(), jobID, "item", nil))),
		`"fileCount":1`, `"fileName":"first/testResults.xml","format":"junit","totalTests":2,"passed":1,"failed":1`, `"testName":"A.bad"`, `second\\testResults.xml of item could not be read`)
	_, err := client.TestResults(t.Context(), jobID, "item", &helix.TestResultsOptions{FileName: "second/testResults.xml"})
	expect.Error(t, err, trx.ErrMalformed)
	_, err = client.TestResults(t.Context(), jobID, "bare", nil)
	expect.Error(t, err, helix.ErrNotFound, "no test report", "console")
}

func TestDisableFileSearch(t *testing.T) {
	server := serve(t, fake.Job{ID: jobID, Items: []fake.Item{uploader}})
	client, ctx := connect(t, server, helix.Options{DisableFileSearch: true}), t.Context()
	_, logErr := client.SearchLog(ctx, jobID, "item", nil)
	_, fileErr := client.SearchFile(ctx, jobID, "item", "first/testResults.xml", nil)
	_, resultsErr := client.TestResults(ctx, jobID, "item", nil)
	_, linkErr := client.Failures(ctx, server.StorageURL+"/"+jobID+"/item/1/console.9f8e7d6c.log", nil)
	for _, err := range []error{logErr, fileErr, resultsErr, linkErr} {
		expect.Error(t, err, helix.ErrSearchDisabled, "HLX_DISABLE_FILE_SEARCH")
	}
	for _, result := range []string{
		expect.JSON(expect.Must(client.Status(ctx, jobID, nil))), expect.JSON(expect.Must(client.BatchStatus(ctx, []string{jobID}, nil))),
		expect.JSON(expect.Must(client.WorkItem(ctx, jobID, "item"))), expect.JSON(expect.Must(client.Failures(ctx, jobID, nil))),
	} {
		expect.Has(t, result, "HLX_DISABLE_FILE_SEARCH")
	}
	for _, request := range server.Requests() {
		if request.Storage || strings.HasSuffix(request.Path, "/console") {
			t.Errorf("%s was read", request.Path)
		}
	}
	expect.Has(t, expect.Must(client.Console(ctx, jobID, "item", nil)).Text, "ERROR two")
	expect.Must(client.Download(ctx, jobID, "item", "", &helix.DownloadOptions{Dir: t.TempDir()}))
}

func TestSecretsAndEscapesAreNotShown(t *testing.T) {
	secret := "ghp_" + strings.Repeat("Ab1", 12)
	hostile := "error: \x1b]0;title\x07\x1b[2J" + secret + " Password=hunter2hunter2"
	report := `<testsuite><testcase name="t&#x1B;[2J"><failure message="` + secret + `">&#x1B;[2J ` + secret + `</failure></testcase></testsuite>`
	name := "item\x1b[2J"
	client, _ := withItems(t, fake.Item{Name: name, Exit: 1, Console: hostile + "\n", Files: []fake.File{{Name: "\x1b[2J.trx", Content: report}}})
	ctx := t.Context()
	for _, result := range []string{
		expect.JSON(expect.Must(client.Console(ctx, jobID, name, nil))), expect.JSON(expect.Must(client.SearchLog(ctx, jobID, name, nil))),
		expect.JSON(expect.Must(client.TestResults(ctx, jobID, name, nil))), expect.JSON(expect.Must(client.Status(ctx, jobID, nil))),
		expect.JSON(expect.Must(client.Failures(ctx, jobID, nil))), expect.JSON(expect.Must(client.WorkItem(ctx, jobID, name))),
	} {
		expect.Lacks(t, result, secret, "hunter2", `\u001b`, `\u0007`)
		expect.Has(t, result, "***")
	}
	expect.Has(t, expect.Content(expect.Must(client.DownloadConsole(ctx, jobID, name, &helix.DownloadOptions{Dir: t.TempDir()})).Path), hostile)
}
