package mcpserver_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/mcpserver"
)

func listen(t *testing.T, opts *mcpserver.Options, web *mcpserver.HandlerOptions) string {
	server := httptest.NewServer(expect.Must(mcpserver.NewHandler(expect.Must(mcpserver.New(opts)), web)))
	t.Cleanup(server.Close)
	return server.URL
}

// headers are lines of the form "Name: value", added to every request.
type headers []string

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for _, line := range h {
		name, value, _ := strings.Cut(line, ": ")
		if name == "Host" {
			req.Host = value
		}
		req.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

func post(url, body string, h ...string) string {
	web := http.Client{Transport: append(headers{"Accept: application/json, text/event-stream"}, h...)}
	res := expect.Must(web.Post(url, "application/json", strings.NewReader(body)))
	defer res.Body.Close()
	return res.Status + " " + string(expect.Must(io.ReadAll(res.Body)))
}

func dial(t *testing.T, url string, h ...string) *client {
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: headers(h)}}
	session := expect.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { session.Close() })
	return &client{ClientSession: session, t: t}
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestHandlerChecksEachRequest(t *testing.T) {
	opts, _ := sampleOptions(t, helix.Options{})
	url := listen(t, opts, &mcpserver.HandlerOptions{APIKey: "key", AllowedHosts: []string{" HLX.example:443"}, AllowedOrigins: []string{"https://Tools.example/"}})
	const key, answered = "X-Api-Key: key", `"result":{}`
	for _, c := range []struct {
		path    string
		headers headers
		says    string
	}{
		{"/", headers{key}, answered},
		{"/mcp", headers{key}, answered},
		{"/mcp/", headers{key, "Host: localhost:5000"}, answered},
		{"/mcp", headers{key, "Host: hlx.example"}, answered},
		{"/mcp", headers{key, "Origin: https://tools.example"}, answered},
		{"/healthz", headers{"Host: probe.example"}, "200 OK ok"},
		{"/sse", headers{key}, "404"},
		{"/mcp", nil, "401"},
		{"/mcp", headers{"X-Api-Key: KEY"}, "401"},
		{"/mcp", headers{key, "Host: other.example"}, "--allow-host"},
		{"/mcp", headers{key, "Origin: https://other.example"}, "--allow-origin"},
		{"/mcp", headers{key, "Origin: null"}, "--allow-origin"},
	} {
		expect.Has(t, post(url+c.path, ping, c.headers...), c.says)
	}
	expect.Has(t, post(url, ping+strings.Repeat(" ", 4<<20), key), "413")
}

func TestBusyServerRefusesAndRecovers(t *testing.T) {
	opts, service := sampleOptions(t, helix.Options{})
	url := listen(t, opts, &mcpserver.HandlerOptions{MaxCalls: 1})
	service.Intercept("/workitems", func(w http.ResponseWriter, r *http.Request) {
		expect.Has(t, post(url, ping), "503", "busy with 1")
		expect.Has(t, post(url+"/healthz", ""), "200")
		fake.Body("application/json", "[]")(w, r)
	})
	expect.Has(t, post(url, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"helix_status","arguments":{`+job+`}}}`), "failedCount")
	expect.Has(t, post(url, ping), "200")
}
