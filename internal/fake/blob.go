package fake

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const signedQuery = "sv=2021-08-06&se=2026-04-03&sr=c&sp=rl&sig=" + Signature

// blobLink has the real layout: container, work item, attempt, file.
func (h *Helix) blobLink(j Job, it Item, file string) string {
	query := "helixlogtype=result"
	if j.Private && !j.UnsignedLinks {
		query = signedQuery
	}
	return fmt.Sprintf("%s/%s/%s/1/%s?%s", h.StorageURL, j.ID, url.PathEscape(it.Name), (&url.URL{Path: file}).EscapedPath(), query)
}

func (h *Helix) serveBlob(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		blobError(w, http.StatusBadRequest, "InvalidAuthenticationInfo", "Storage does not know this Authorization header.")
		return
	}
	parts := append(strings.SplitN(r.URL.Path, "/", 5), "", "", "", "")
	job, _ := h.job(parts[1])
	content, found := job.upload(parts[2], parts[4])
	if parts[2] == payloadContainer {
		content, found = h.payloadBlob(job, parts[3], parts[4])
	}
	switch {
	case job.Private && r.URL.Query().Get("sig") != Signature:
		blobError(w, http.StatusForbidden, "AuthenticationFailed", "The signature of "+r.RequestURI+" did not match.")
	case !found:
		blobError(w, http.StatusNotFound, "BlobNotFound", "There is no such blob.")
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", fmt.Sprintf(`"0x%X"`, crc32.ChecksumIEEE([]byte(content))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func (j Job) upload(item, name string) (content string, found bool) {
	it, found := j.item(item)
	files := it.uploads()
	if at := slices.IndexFunc(files, func(f File) bool { return f.Name == name }); found && at >= 0 {
		return files[at].Content, true
	}
	return "", false
}

func blobError(w http.ResponseWriter, status int, code, message string) {
	write(w, status, "application/xml", "\uFEFF"+`<?xml version="1.0" encoding="utf-8"?><Error><Code>`+code+"</Code><Message>"+
		strings.ReplaceAll(message, "&", "&amp;")+"\nRequestId:0f0f</Message></Error>")
}
