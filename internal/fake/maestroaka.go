package fake

import (
	"net/http"
	"strings"
	"time"
)

// Aka is the service of short links, and the storage to which they lead.
type Aka struct {
	recorder
	URL, StorageURL string
}

// NewAka starts the servers on loopback. It has a daily build of 11.0.1xx,
// published at the given time, and 11.0 is a link to that link.
func NewAka(published time.Time) *Aka {
	const file = "/daily/productCommit-win-x64.txt"
	a := &Aka{}
	a.StorageURL = a.serve(true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/public/Sdk/") {
			http.NotFound(w, r)
			return
		}
		http.ServeContent(w, r, "", published, strings.NewReader(`sdk_commit="`+HeadSHA+`"`))
	}))
	a.URL = a.serve(false, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/dotnet/11.0" + file:
			http.Redirect(w, r, "/dotnet/11.0.1xx"+file, http.StatusMovedPermanently)
		case "/dotnet/11.0.1xx" + file:
			http.Redirect(w, r, a.StorageURL+"/public/Sdk/11.0.100-preview.3/productCommit-win-x64.txt", http.StatusMovedPermanently)
		default:
			// The real one sends an unknown link to a search engine.
			http.Redirect(w, r, "https://search.invalid/?ref=aka", http.StatusFound)
		}
	}))
	a.start()
	return a
}
