package helix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/save"
)

const downloadsAtOnce = 4

// DownloadOptions adjusts the download methods, which save no file over 16 GB.
type DownloadOptions struct {
	// Dir receives the files; by default a fresh private folder does. Nothing
	// is written outside it. A file appears whole or not at all, and never
	// replaces a different one: it becomes "name (2).ext" instead.
	Dir string
	// Progress is told how many bytes have arrived. The total is 0: Helix lists no sizes.
	Progress func(done, total int64)
	// LinksOnly makes each method but [Client.Repro] save nothing, and give a link in place of each path.
	LinksOnly bool
}

const linksNote = "Nothing was saved: fetch each link yourself. One of a private job needs the header `Authorization: token` and your Helix token."

func (o *DownloadOptions) onRead() func(int) {
	if o.Progress == nil {
		return nil
	}
	var mu sync.Mutex
	var done int64
	return func(n int) {
		mu.Lock()
		defer mu.Unlock()
		done += int64(n)
		o.Progress(done, 0)
	}
}

// Downloads lists saved files.
type Downloads struct {
	Paths []string `json:"downloadedFiles"`
	Gaps  []string `json:"gaps,omitempty"` // the files that could not be saved
	Note  string   `json:"note,omitempty"`
}

// Download is one saved file.
type Download struct {
	Path string `json:"downloadedFile"`
	Note string `json:"note,omitempty"`
}

// Download saves the uploads of a work item that match a pattern, as in
// [FindFilesOptions], keeping their subfolders. It is an error if none match,
// or if none can be saved.
func (c *Client) Download(ctx context.Context, job, workItem, pattern string, opts *DownloadOptions) (*Downloads, error) {
	opts = cmp.Or(opts, &DownloadOptions{})
	it, ref, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	files, err := c.selectFiles(ctx, it, ref.File, pattern)
	if err != nil {
		return nil, err
	}
	if opts.LinksOnly {
		links := &Downloads{Note: linksNote}
		for _, file := range files {
			links.Paths = append(links.Paths, c.describeFile(it, file).URI)
		}
		return links, nil
	}
	folder, err := save.Open(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	onRead := opts.onRead()
	outcomes, err := parallel.Map(ctx, files, downloadsAtOnce, nil, func(file wireFile) (string, error) {
		return c.saveStream(folder, file.Name, func() (*httpx.Stream, error) { return c.openFile(ctx, it, file, onRead) })
	})
	if err != nil {
		return nil, err
	}
	downloads := &Downloads{}
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			downloads.Gaps = append(downloads.Gaps, fmt.Sprintf("%s was not saved: %v.", shown(files[i].Name), outcome.Err))
		} else {
			downloads.Paths = append(downloads.Paths, outcome.Value)
		}
	}
	if len(downloads.Paths) == 0 {
		return nil, outcomes[0].Err
	}
	downloads.Gaps = english.FewGaps(downloads.Gaps)
	return downloads, nil
}

// selectFiles applies the pattern or, with none, takes the file that a URL named.
func (c *Client) selectFiles(ctx context.Context, it item, named, pattern string) ([]wireFile, error) {
	if named != "" && pattern == "" {
		file, err := c.findFile(ctx, it, named)
		return []wireFile{file}, err
	}
	all, err := c.listFiles(ctx, it)
	if err != nil {
		return nil, err
	}
	matches := names.Pattern(pattern)
	files := slices.DeleteFunc(slices.Clone(all), func(f wireFile) bool { return !matches(f.Name) })
	if len(files) == 0 {
		return nil, noSuchFile(it, fmt.Sprintf("file that matches %q", httpx.Quotable(cmp.Or(pattern, "*"))), all)
	}
	return files, nil
}

// DownloadConsole saves a work item's whole console log.
func (c *Client) DownloadConsole(ctx context.Context, job, workItem string, opts *DownloadOptions) (*Download, error) {
	opts = cmp.Or(opts, &DownloadOptions{})
	it, _, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	if opts.LinksOnly {
		return &Download{Path: c.link(it.path() + "/console"), Note: linksNote}, nil
	}
	note := ""
	saved, err := c.saveOne(opts.Dir, it.Name+".console.log", func() (*httpx.Stream, error) {
		stream, err := c.openConsole(ctx, it, opts.onRead())
		if errors.Is(err, httpx.ErrEmpty) {
			note, stream, err = emptyConsoleNote, &httpx.Stream{ReadCloser: http.NoBody}, nil
		}
		return stream, err
	})
	if err == nil {
		saved.Note = note
	}
	return saved, err
}

// DownloadURL saves one file. A Helix API URL of a file or a console only
// supplies names, and is read from the configured service. Any other http or
// https URL, such as a link into storage, is fetched as it is.
func (c *Client) DownloadURL(ctx context.Context, address string, opts *DownloadOptions) (*Download, error) {
	opts = cmp.Or(opts, &DownloadOptions{})
	if ref, err := ParseRef(address); err == nil {
		return c.downloadRef(ctx, address, ref, opts)
	}
	link, err := parseLink(address)
	if err != nil {
		return nil, err
	}
	if err := refuseDeadLetterPage(link); err != nil {
		return nil, err
	}
	if err := c.api.CheckReach(ctx, link); err != nil {
		return nil, err
	}
	if opts.LinksOnly {
		return &Download{Path: link.String(), Note: linksNote}, nil
	}
	name := names.Base(link.Path)
	return c.saveOne(opts.Dir, name, func() (*httpx.Stream, error) {
		return c.api.Open(ctx, link.String(), httpx.FileOptions(name, opts.onRead()))
	})
}

var consoleRoute = regexp.MustCompile(`(?i)/workitems/[^/?#]+/console/?($|[?#])`)

func (c *Client) downloadRef(ctx context.Context, address string, ref Ref, opts *DownloadOptions) (*Download, error) {
	if ref.File == "" {
		if !consoleRoute.MatchString(names.TrimPasted(address)) {
			return nil, fault.Invalid("that names a job or a work item, not a file: download from the work item by pattern, or give one file's URL")
		}
		return c.DownloadConsole(ctx, address, "", opts)
	}
	it, _, err := c.findItem(ctx, address, "")
	if err != nil {
		return nil, err
	}
	file, err := c.findFile(ctx, it, ref.File)
	// Helix serves its own logs of an item without listing them.
	unlisted := errors.Is(err, ErrNotFound) && strings.Trim(ref.File, ".") != ""
	if unlisted {
		file = wireFile{Name: ref.File}
	} else if err != nil {
		return nil, err
	}
	if opts.LinksOnly {
		return &Download{Path: c.describeFile(it, file).URI, Note: linksNote}, nil
	}
	download, saveErr := c.saveOne(opts.Dir, file.Name, func() (*httpx.Stream, error) { return c.openFile(ctx, it, file, opts.onRead()) })
	if unlisted && errors.Is(saveErr, ErrNotFound) {
		return nil, err
	}
	return download, saveErr
}

// parseLink reads a pasted link, and drops a token that was pasted with it.
func parseLink(address string) (*url.URL, error) {
	link, err := httpx.ParseURL(names.TrimPasted(address))
	if err != nil {
		return nil, err
	}
	link.User, link.Fragment = nil, ""
	link.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(link.RawQuery, "&"), func(pair string) bool {
		return strings.HasPrefix(strings.ToLower(pair), "access_token=")
	}), "&")
	return link, nil
}
