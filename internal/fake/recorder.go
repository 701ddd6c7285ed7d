// Package fake holds HTTP servers that behave as the real services are
// documented to, awkward parts included.
//
// They write JSON as literal text and import no backend package, so that a
// client's misspelt field cannot be mirrored here. They refuse routes and
// parameters that the real service does not have.
package fake

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Request is one that a fake received.
type Request struct {
	Method  string
	Storage bool   // it went to the storage origin
	Path    string // unescaped
	URI     string // as sent
	Header  http.Header
}

// recorder runs a fake's servers, notes their requests and lets a test step in.
type recorder struct {
	servers []*httptest.Server

	mu         sync.Mutex
	requests   []Request
	intercepts []intercept
	delay      time.Duration
}

type intercept struct {
	pathEnd string
	handler http.HandlerFunc
}

func (r *recorder) serve(storage bool, handler http.Handler) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, Request{Method: req.Method, Storage: storage, Path: req.URL.Path, URI: req.RequestURI, Header: req.Header})
		chosen, delay := handler, r.delay
		for _, i := range r.intercepts {
			if strings.HasSuffix(req.URL.Path, i.pathEnd) {
				chosen = i.handler
			}
		}
		r.mu.Unlock()
		time.Sleep(delay)
		chosen.ServeHTTP(w, req)
	}))
	r.servers = append(r.servers, server)
	return "http://" + server.Listener.Addr().String()
}

// start comes last, once the fields that handlers read are set.
func (r *recorder) start() {
	for _, server := range r.servers {
		server.Start()
	}
}

// Close stops the servers.
func (r *recorder) Close() {
	for _, server := range r.servers {
		server.CloseClientConnections()
		server.Close()
	}
}

// Delay makes every answer wait, as over a network.
func (r *recorder) Delay(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delay = d
}

// Requests returns those received since the last call.
func (r *recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// Intercept answers every request whose path ends as given, until undo is called.
func (r *recorder) Intercept(pathEnd string, handler http.HandlerFunc) (undo func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercepts = append(r.intercepts, intercept{pathEnd, handler})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.intercepts = slices.DeleteFunc(r.intercepts, func(i intercept) bool { return i.pathEnd == pathEnd })
	}
}

// Status answers with a bare status, and lets the client retry at once.
func Status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(code)
	}
}

// Body answers 200 with the given content.
func Body(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, contentType, body)
	}
}

func write(w http.ResponseWriter, code int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(code)
	io.WriteString(w, body)
}

func writeJSON(w http.ResponseWriter, code int, body string) {
	write(w, code, "application/json; charset=utf-8", body)
}

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// array joins what each element gives into a JSON array.
func array[T any](elements []T, text func(T) string) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = text(element)
	}
	return "[" + strings.Join(texts, ",") + "]"
}
