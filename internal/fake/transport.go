package fake

import (
	"net/http"
	"net/http/httptest"
)

// Transport answers every request itself, so that no host is dialled.
type Transport http.HandlerFunc

// RoundTrip records the handler's answer.
func (handle Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, req)
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}
