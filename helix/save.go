package helix

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/save"
)

// A crash dump can be several GB. The limit keeps a wrong or endless link from filling the disk.
const maxDownloadBytes = 16 << 30

func (c *Client) saveOne(dir, name string, open func() (*httpx.Stream, error)) (*Download, error) {
	folder, err := save.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	path, err := c.saveStream(folder, name, open)
	if err != nil {
		return nil, err
	}
	return &Download{Path: path}, nil
}

func (c *Client) saveStream(folder *save.Folder, name string, open func() (*httpx.Stream, error)) (string, error) {
	stream, err := open()
	if err != nil {
		return "", err
	}
	defer stream.Close()
	if stream.Size > c.maxDownloadBytes {
		return "", c.tooLarge(name)
	}
	path, err := folder.Write(name, http.MaxBytesReader(nil, stream, c.maxDownloadBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return "", c.tooLarge(name)
	}
	return path, err
}

func (c *Client) tooLarge(name string) error {
	return fault.New(nil, fmt.Sprintf("%s is larger than %d GB, the most that hlx saves in one file: fetch it with another program, such as curl",
		shown(name), c.maxDownloadBytes>>30))
}
