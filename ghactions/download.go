package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/hlx-ci/hlx/internal/save"
)

// OpenJobLog returns a job's log as GitHub has it: not masked, and not safe to show. The caller closes it.
func (c *Client) OpenJobLog(ctx context.Context, repo string, id int64) (io.ReadCloser, error) {
	// A log that a diagnosis has just read needs no request.
	if r, err := c.open(ctx, repo); err == nil {
		if stored := c.api.Stored(ctx, strings.ToLower(r.Repo)+logRoute(id)); stored != nil {
			return stored, nil
		}
	}
	r, job, err := c.openJob(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	log, err := r.openLog(ctx, job)
	if err != nil {
		return nil, err
	}
	return log, nil
}

// DownloadOptions adjusts [Client.DownloadJobLog].
type DownloadOptions struct {
	// Dir receives the file; by default a fresh private folder does. A file appears whole
	// or not at all, and never replaces a different one: it becomes "name (2).log" instead.
	Dir string
	// Progress is told how many bytes have arrived. The total is 0 if unknown.
	Progress func(done, total int64)
}

// Download is one saved file.
type Download struct {
	Path string `json:"downloadedFile"`
}

// DownloadJobLog saves a job's whole log, byte for byte, as job-ID.log.
func (c *Client) DownloadJobLog(ctx context.Context, repo string, id int64, opts *DownloadOptions) (*Download, error) {
	opts = cmp.Or(opts, &DownloadOptions{})
	r, job, err := c.openJob(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	log, err := r.openLog(ctx, job)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	folder, err := save.Open(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	meter := &byteMeter{total: max(log.Size, 0), tell: opts.Progress}
	path, err := folder.Write(fmt.Sprintf("job-%d.log", job.ID), io.TeeReader(log, meter))
	if err != nil {
		return nil, err
	}
	return &Download{Path: path}, nil
}

type byteMeter struct {
	done, total int64
	tell        func(done, total int64)
}

func (m *byteMeter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.tell != nil {
		m.tell(m.done, m.total)
	}
	return len(p), nil
}
