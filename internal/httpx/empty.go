package httpx

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"

	"github.com/hlx-ci/hlx/internal/fault"
)

var (
	// ErrEmpty is a 2xx answer that holds nothing of what was asked for. It must never read as "there are none".
	ErrEmpty = errors.New("empty answer")
	// ErrNoContent is an [ErrEmpty] with the status 204, by which a route may say that it has nothing yet.
	ErrNoContent = fmt.Errorf("no content: %w", ErrEmpty)
)

func (c *Client) emptyAnswer(kind error, u *url.URL) error {
	const message = "%s sent an empty answer for %s. Try again, and check the base URL and any proxy"
	return fault.New(kind, fmt.Sprintf(message, c.config.Service, c.display(u)))
}

// decode returns [ErrEmpty] if the JSON sets nothing in T. That covers no body, null, {} and a missing list, but not [].
func decode[T any](body []byte) (value T, err error) {
	if len(body) > 0 {
		err = json.Unmarshal(body, &value)
	}
	if err == nil && reflect.ValueOf(&value).Elem().IsZero() {
		err = ErrEmpty
	}
	return value, err
}

const headBytes = 512

var webPage = regexp.MustCompile(`(?is)^(?:<\?xml[^>]*>|<!--.*?-->|\s)*<(?:!doctype\s+html|html|head|body|title|h1|meta|script)[\s>]`)

func isNothing(body []byte) bool {
	return slices.Contains([]string{"", "null", "{}", "[]"}, string(body))
}

// isMessage is true of a JSON object with no list in it, such as a proxy's {"message":"…"}.
func isMessage(body []byte) bool {
	return bytes.HasPrefix(body, []byte("{")) && !bytes.Contains(body, []byte("[")) && json.Valid(body)
}

// MayBeProxys is true of a body such as a proxy sends in place of a file, though a real file may look the same.
func MayBeProxys(body []byte) bool {
	body = bytes.TrimSpace(withoutBOM(body))
	return isNothing(body) || len(body) < headBytes && isMessage(body) || webPage.Match(body[:min(len(body), headBytes)])
}

// startsAsMarkup takes any tag at the start of a log, but in another file only one of HTML's.
func startsAsMarkup(head []byte, isLog bool) bool {
	return isLog && bytes.HasPrefix(head, []byte("<")) || http.DetectContentType(head) == "text/html; charset=utf-8"
}

// vet looks at the start of a download, since a proxy may give its page any type, and storage repeats
// whatever type an uploader gave. It leaves the stream whole.
func (c *Client) vet(stream *Stream, resp *http.Response, opts StreamOptions) error {
	mayBePage := !opts.AllowHTML && (opts.NotEmpty || isHTML(resp))
	if mayBePage && isHTML(resp) && c.isOwn(resp.Request.URL) {
		return c.signInPage(resp)
	} else if !mayBePage && !opts.NotEmpty {
		return nil
	}
	body := bufio.NewReaderSize(stream.ReadCloser, headBytes)
	head, err := body.Peek(headBytes) // the stream gives any error again
	stream.ReadCloser = struct {
		io.Reader
		io.Closer
	}{body, stream.ReadCloser}
	head = bytes.TrimSpace(withoutBOM(head))
	switch {
	case opts.NotEmpty && err == io.EOF && (isNothing(head) || !opts.AllowHTML && isMessage(head)):
		return c.emptyAnswer(ErrEmpty, resp.Request.URL)
	case mayBePage && (webPage.Match(head) || isHTML(resp) && startsAsMarkup(head, opts.NotEmpty)):
		return c.signInPage(resp)
	}
	return nil
}
