package httpx

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fault"
)

func answering(t *testing.T, body string) (*Client, string) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
		w.Header().Set("Content-Type", "text/plain")
		io.WriteString(w, body)
	})
	return newClient(t, Config{BaseURL: s.URL}), s.URL
}

func TestOnlyAListThatIsThereCanBeEmpty(t *testing.T) {
	for body, isEmpty := range map[string]bool{
		"": true, " \r\n": true, "\uFEFFnull": true, "{}": true, `{"count":0}`: true, `{"value":null}`: true, `{"value":[]}`: false,
	} {
		c, address := answering(t, body)
		if _, err := GetJSON[struct{ Value []int }](t.Context(), c, address, nil); errors.Is(err, ErrEmpty) != isEmpty || !isEmpty && err != nil {
			t.Errorf("%q gives %v", body, err)
		}
	}
}

func TestALogIsNeitherEmptyNorAPage(t *testing.T) {
	for body, kind := range map[string]error{
		"": ErrEmpty, "\uFEFF\r\n": ErrEmpty, "null": ErrEmpty, `{"count":0}`: ErrEmpty, `{"value":["a line"]}`: nil, `<meta http-equiv="refresh">`: fault.ErrUnauthorized,
		"<HTML>": fault.ErrUnauthorized, "\uFEFF<?xml version=\"1.0\"?>\n<!-- proxy -->\n<!doctype html>": fault.ErrUnauthorized,
		"null is no name": nil, "got <html>": nil, "<?xml version=\"1.0\"?><testsuite/>": nil, "<header> is missing": nil,
	} {
		c, address := answering(t, body)
		stream, err := c.Open(t.Context(), address, StreamOptions{NotEmpty: true})
		if !errors.Is(err, kind) {
			t.Errorf("%q gives %v", body, err)
		} else if err == nil {
			expect.Equal(t, string(expect.Must(io.ReadAll(stream))), body)
			stream.Close()
		}
		// Any other download stays exact.
		expect.Equal(t, expect.Must(download(t.Context(), c, address)), body)
	}
}
