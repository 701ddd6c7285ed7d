package httpx

import (
	"context"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// A transfer that keeps breaking is given up even if each try gains a little.
const maxResumes = 20

// Stream is a body being read. The caller closes it.
type Stream struct {
	io.ReadCloser
	Size        int64  // -1 when unknown
	ContentType string // empty for a stored body
}

// StreamOptions adjusts one download.
type StreamOptions struct {
	// AllowHTML is for a file that may be a web page. Otherwise a page is
	// taken as a request to sign in.
	AllowHTML bool
	// NotEmpty is for what always holds something, such as a log. An empty answer is then [ErrEmpty].
	NotEmpty bool
	// Packed keeps a body that is sent with Content-Encoding: gzip as it is.
	Packed bool
	Accept string
	// OnRead is told of each n bytes that arrive from the network.
	OnRead func(n int)
}

// Searchable passes on a stream and its error, but refuses one over the limit
// for text before any of it is read.
func Searchable(stream *Stream, err error) (*Stream, error) {
	if err == nil && stream.Size > logtext.MaxStreamBytes {
		stream.Close()
		return nil, logtext.ErrTooLarge
	}
	return stream, err
}

// FileOptions suits the download of a file with the given name.
func FileOptions(name string, onRead func(n int)) StreamOptions {
	extension := strings.ToLower(path.Ext(name))
	return StreamOptions{
		AllowHTML: slices.Contains([]string{".html", ".htm", ".xhtml"}, extension),
		Packed:    extension == ".gz" || extension == ".tgz",
		OnRead:    onRead,
	}
}

// Open starts a download from the service or from its storage. If the body is
// cut short, the stream carries on from where it broke.
func (c *Client) Open(ctx context.Context, address string, opts StreamOptions) (*Stream, error) {
	who, err := c.credential(ctx)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if opts.Accept != "" {
		header.Set("Accept", opts.Accept)
	}
	if opts.Packed {
		header.Set("Accept-Encoding", "identity")
	}
	resp, err := c.get(ctx, address, who, header.Clone())
	if err != nil {
		return nil, err
	}
	r := &resumingReader{
		client: c, ctx: ctx, address: address, who: who, header: header, onRead: opts.OnRead,
		final: resp.Request.URL, body: resp.Body, checksum: crc32.NewIEEE(),
	}
	// Offsets into a body that net/http decompressed mean nothing to the server.
	if etag := resp.Header.Get("ETag"); !resp.Uncompressed && !strings.HasPrefix(etag, "W/") {
		r.etag = etag
	}
	stream := &Stream{ReadCloser: r, Size: resp.ContentLength, ContentType: strings.ToLower(resp.Header.Get("Content-Type"))}
	if err := c.vet(stream, resp, opts); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

func isHTML(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/html")
}

type resumingReader struct {
	client  *Client
	ctx     context.Context
	address string
	who     Credential
	header  http.Header
	onRead  func(n int)
	final   *url.URL // after redirects, for errors
	etag    string

	body      io.ReadCloser
	delivered int64
	checksum  hash.Hash32 // of the delivered bytes
	fruitless int         // tries since the last byte
	resumes   int
	err       error
}

func (r *resumingReader) Read(p []byte) (int, error) {
	for r.err == nil {
		n, err := r.body.Read(p)
		if n > 0 {
			r.delivered += int64(n)
			r.checksum.Write(p[:n])
			r.fruitless = 0
			if r.onRead != nil {
				r.onRead(n)
			}
		}
		if err == nil || err == io.EOF {
			return n, err
		}
		r.err = r.resume(err)
		if n > 0 {
			return n, nil
		}
	}
	return 0, r.err
}

func (r *resumingReader) Close() error { return r.body.Close() }

// resume replaces the broken body by one that starts at the next byte.
func (r *resumingReader) resume(cause error) error {
	for {
		r.body.Close()
		if r.fruitless == maxRetries || r.resumes == maxResumes || isFinal(cause) {
			return r.client.transportError(r.ctx, r.final, cause)
		}
		if err := r.client.pause(r.ctx, r.fruitless); err != nil {
			return err
		}
		r.fruitless++
		r.resumes++

		header := r.header.Clone()
		if r.etag != "" {
			header.Set("Range", fmt.Sprintf("bytes=%d-", r.delivered))
			header.Set("If-Range", r.etag)
		}
		resp, err := r.client.get(r.ctx, r.address, r.who, header)
		if err != nil {
			return err
		}
		r.body = resp.Body
		var same bool
		if same, cause = r.align(resp); cause == nil {
			if !same {
				return fmt.Errorf("the file at %s changed while it was being read: try again", r.client.display(r.final))
			}
			return nil
		}
	}
}

// align skips what was already delivered, and reports whether resp continues
// those very bytes.
func (r *resumingReader) align(resp *http.Response) (same bool, err error) {
	if resp.StatusCode == http.StatusPartialContent {
		return resp.Header.Get("ETag") == r.etag &&
			strings.HasPrefix(resp.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", r.delivered)), nil
	}
	again := crc32.NewIEEE()
	if _, err := io.CopyN(again, resp.Body, r.delivered); err != nil && err != io.EOF {
		return false, err
	}
	return again.Sum32() == r.checksum.Sum32(), nil
}
