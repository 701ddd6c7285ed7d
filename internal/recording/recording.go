// Package recording keeps the services' answers to one command in a zip, with their secrets masked, and gives them back.
package recording

import (
	"net/http"
	"time"

	"github.com/hlx-ci/hlx/internal/runner"
)

// The zip holds the index, and each answer's body as a file of its own.
const (
	indexName = "recording.json"
	format    = 1
)

type index struct {
	Format int `json:"format"`
	Settings
	Answers []Answer `json:"answers"`
}

// Settings are what a replay needs to ask the same questions.
type Settings struct {
	Version string    `json:"version"` // of hlx
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	// Target is the one that the CI job or the checkout gave, if the command named none.
	Target string `json:"target,omitempty"`
	// Job is the CI job in which the command ran, which a diagnosis leaves out.
	Job runner.Job `json:"job,omitzero"`
	// Addresses are the variables that say where the services are.
	Addresses map[string]string `json:"addresses,omitempty"`
	// SignedIn names the services that were sent a token.
	SignedIn []string `json:"signedIn,omitempty"`
}

// A Request is what tells one question from another. Its URL holds no secret.
type Request struct {
	Method    string `json:"method"`
	URL       string `json:"url"`
	WithToken bool   `json:"withToken,omitempty"`
}

// An Answer is what a request got: a status, or else an error.
type Answer struct {
	Request
	Status int         `json:"status,omitempty"`
	Header http.Header `json:"header,omitempty"`
	Body   string      `json:"body,omitempty"` // the name of its file
	// Cut is true if the body was not read to its end.
	Cut bool `json:"cut,omitempty"`

	Error       string `json:"error,omitempty"`
	RateLimited bool   `json:"rateLimited,omitempty"`
}

// worth decides which of several answers to one request is kept.
func (a Answer) worth() int {
	switch {
	case a.Error != "" || a.Status >= http.StatusBadRequest:
		return 1
	case a.Cut:
		return 2
	}
	return 3
}
