package helix_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestExpiredLinkFromTheCacheIsRenewed(t *testing.T) {
	client := withCache(t, fake.Job{ID: jobID, Items: []fake.Item{{Name: "A"}}})
	var generation atomic.Int64
	client.server.Intercept("/files", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `[{"Name":"a.txt","Link":"%s/a.txt?sig=%d"}]`, client.server.StorageURL, generation.Load())
	})
	client.server.Intercept("/a.txt", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sig") != fmt.Sprint(generation.Load()) {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, "content")
	})
	expect.Must(client.Files(t.Context(), jobID, "A", nil))
	generation.Add(1)
	saved := expect.Must(client.Download(t.Context(), jobID, "A", "a.txt", &helix.DownloadOptions{Dir: t.TempDir()}))
	expect.Equal(t, expect.Content(saved.Paths[0]), "content")
}

func TestPrivateConsoleGetsTheJobsSignature(t *testing.T) {
	server := serve(t, fake.Job{ID: jobID, Private: true, UnsignedLinks: true, Items: []fake.Item{{Name: "A", Console: "private\n"}}})
	server.Intercept("/console", fake.Status(http.StatusNotFound))
	client := expect.Must(helix.New(&helix.Options{BaseURL: server.URL, Token: token(myToken)}))
	expect.Equal(t, expect.Must(client.Console(t.Context(), jobID, "A", nil)).Text, "private\n")
}

func TestHeadersOfStorageDoNotChangeAFile(t *testing.T) {
	client, server := withItems(t)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	fmt.Fprint(zipper, "text")
	zipper.Close()
	server.Intercept("/a.log.gz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Write(packed.Bytes())
	})
	server.Intercept("/a.txt", fake.Body("text/html", "plain"))
	server.Intercept("/a.trx", fake.Body("text/html", "<html>Sign in</html>"))
	opts := &helix.DownloadOptions{Dir: t.TempDir()}
	for name, want := range map[string]string{"/a.log.gz": packed.String(), "/a.txt": "plain"} {
		expect.Equal(t, expect.Content(expect.Must(client.DownloadURL(t.Context(), server.StorageURL+name, opts)).Path), want)
	}
	_, err := client.DownloadURL(t.Context(), server.StorageURL+"/a.trx", opts)
	expect.Error(t, err, helix.ErrUnauthorized, "web page")
}

func TestWaitingItemHasNoFilesYet(t *testing.T) {
	server := serve(t, fake.Job{ID: jobID, Running: true, Items: []fake.Item{{Name: "A", State: "Waiting"}}})
	server.Intercept("/files", fake.Status(http.StatusNotFound))
	expect.Has(t, expect.Must(connect(t, server, helix.Options{}).Files(t.Context(), jobID, "A", nil)).Note, "not finished")
}
