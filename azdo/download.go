package azdo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/save"
)

// DownloadOptions adjusts the download methods.
type DownloadOptions struct {
	// Dir receives the file; by default a fresh private folder does. Nothing
	// is written outside it. A file appears whole or not at all, and never
	// replaces a different one: it becomes "name (2).ext" instead.
	Dir string
	// Progress is told how many bytes have arrived. The total is 0 if unknown.
	Progress func(done, total int64)
}

// Download is one saved file.
type Download struct {
	Path string `json:"downloadedFile"`
}

// download bypasses the cache, where one artifact could push out every log.
func (c *Client) download(ctx context.Context, address, name, accept string, opts *DownloadOptions) (*Download, error) {
	opts = cmp.Or(opts, &DownloadOptions{})
	folder, err := save.Open(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var done, total int64
	streamOpts := httpx.FileOptions(name, func(n int) {
		if done += int64(n); opts.Progress != nil {
			opts.Progress(done, total)
		}
	})
	streamOpts.Accept = accept
	stream, err := c.open(ctx, address, streamOpts)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	total = max(stream.Size, 0)
	path, err := folder.Write(name, stream)
	if err != nil {
		return nil, err
	}
	return &Download{Path: path}, nil
}

// findByName takes a name as listed or in another letter case, and returns its index.
func findByName[T any](noun, wanted string, entries []T, nameOf func(T) string) (int, error) {
	listed := make([]string, len(entries))
	for i, entry := range entries {
		listed[i] = shown(nameOf(entry))
	}
	for _, same := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return names.Equal(name, wanted) },
	} {
		if at := slices.IndexFunc(listed, same); at >= 0 && slices.ContainsFunc(listed[at+1:], same) {
			return 0, fault.Invalid(fmt.Sprintf("several %ss are named %q: give the exact name, or an attachment's id", noun, httpx.Quotable(wanted)))
		} else if at >= 0 {
			return at, nil
		}
	}
	return 0, fault.New(ErrNotFound, fmt.Sprintf("there is no %s %q. There are: %s", noun, httpx.Quotable(wanted), cmp.Or(english.Some(listed, 10), "none")))
}
