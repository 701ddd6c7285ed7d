package helix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/param"
)

const defaultMaxFiles = 500

// File is a file that a work item uploaded.
type File struct {
	Name string `json:"name"` // may hold folders
	// URI is what [Client.DownloadURL] takes. In place of a signed link, which
	// is a secret, it is the file's address in the Helix API.
	URI string `json:"uri"`
}

// FilesOptions adjusts [Client.Files].
type FilesOptions struct {
	MaxFiles int // in each group; default 500
}

// Files is a work item's uploads, by kind.
type Files struct {
	Binlogs     []File `json:"binlogs"`
	TestResults []File `json:"testResults"`
	Other       []File `json:"other"`
	Truncated   bool   `json:"truncated,omitempty"`
	Note        string `json:"note,omitempty"` // what was left out, and how to get it
}

// Files lists what the latest attempt of a work item uploaded.
func (c *Client) Files(ctx context.Context, job, workItem string, opts *FilesOptions) (*Files, error) {
	opts = cmp.Or(opts, &FilesOptions{})
	maxFiles, err := fault.Limit(ctx, "maxFiles", opts.MaxFiles, defaultMaxFiles, maxListed)
	if err != nil {
		return nil, err
	}
	it, _, err := c.findItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	listed, err := c.listFiles(ctx, it)
	if err != nil {
		return nil, err
	}
	files := &Files{Binlogs: []File{}, TestResults: []File{}, Other: []File{}}
	omitted := 0
	for _, file := range listed {
		group := &files.Other
		switch {
		case strings.HasSuffix(strings.ToLower(file.Name), ".binlog"):
			group = &files.Binlogs
		case file.isTestReport():
			group = &files.TestResults
		}
		if len(*group) == maxFiles {
			omitted++
			continue
		}
		*group = append(*group, c.describeFile(it, file))
	}
	if omitted > 0 {
		files.Truncated = true
		files.Note = fmt.Sprintf("%s left out: raise %s.",
			english.Count(omitted, "file"), param.InResult(ctx, "maxFiles"))
	} else if len(listed) == 0 {
		files.Note = strings.Join(c.privateJobGap(ctx, []item{it}), " ")
		if files.Note == "" && it.mayChange() {
			files.Note = "The work item has not finished: ask again later."
		}
	}
	return files, nil
}

// listFiles uses the files route: the links in an item's details lose their folders.
func (c *Client) listFiles(ctx context.Context, it item) ([]wireFile, error) {
	files, err := httpx.GetJSON(ctx, c.api, c.route(it.path()+"/files", url.Values{"latestOnly": {"true"}}), func([]wireFile) time.Duration {
		if it.mayChange() {
			return filesWhileRunning
		}
		return onceFinished
	})
	if it.mayChange() && errors.Is(err, ErrNotFound) {
		return nil, nil // it has yet to upload anything
	}
	return files, err
}

func (c *Client) describeFile(it item, file wireFile) File {
	uri := file.Link
	if u, err := httpx.ParseURL(uri); err != nil || mayBeSigned(u) || shown(uri) != uri {
		uri = c.link(filePath(it, file.Name))
	}
	return File{Name: shown(file.Name), URI: uri}
}

func mayBeSigned(link *url.URL) bool {
	query, err := url.ParseQuery(link.RawQuery)
	query.Del("helixlogtype")
	query.Del("api-version")
	return err != nil || len(query) > 0 || link.User != nil
}

func filePath(it item, name string) string {
	return it.path() + "/files/" + httpx.Segment(name)
}

var testReportEndings = []string{
	".trx", "testresults.xml", "test-results.xml", "test_results.xml", "testresults.xml.txt", "junit-results.xml", "junitresults.xml",
}

func (f wireFile) isTestReport() bool {
	return hasEnding(f.Name, testReportEndings)
}

func hasEnding(name string, endings []string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// findFile takes a file's name as listed or, where that is unambiguous, in
// another case or without its folder.
func (c *Client) findFile(ctx context.Context, it item, name string) (wireFile, error) {
	files, err := c.listFiles(ctx, it)
	if err != nil {
		return wireFile{}, err
	}
	name = names.Trim(name)
	for _, matches := range []func(listed string) bool{
		func(listed string) bool { return listed == name },
		func(listed string) bool { return names.Equal(shown(listed), name) },
		func(listed string) bool { return names.Equal(names.Base(listed), name) },
	} {
		found := slices.DeleteFunc(slices.Clone(files), func(f wireFile) bool { return !matches(f.Name) })
		switch distinct := slices.Compact(fileNames(found)); {
		case len(distinct) == 1:
			return found[len(found)-1], nil
		case len(distinct) > 1:
			return wireFile{}, fault.Invalid(fmt.Sprintf("several files are named %q: give one of %s", httpx.Quotable(name), english.Some(distinct, 10)))
		}
	}
	return wireFile{}, noSuchFile(it, fmt.Sprintf("file named %q", httpx.Quotable(name)), files)
}

func noSuchFile(it item, wanted string, files []wireFile) error {
	has := "It has uploaded nothing."
	if len(files) > 0 {
		has = "It has " + english.Some(fileNames(files), 10) + "."
	}
	return fault.New(ErrNotFound, fmt.Sprintf("work item %s has no %s. %s", shown(it.Name), wanted, has))
}

func fileNames(files []wireFile) []string {
	listed := make([]string, len(files))
	for i, file := range files {
		listed[i] = shown(file.Name)
	}
	return listed
}

func (c *Client) linkOf(it item, file wireFile) string {
	return cmp.Or(file.Link, c.route(filePath(it, file.Name), url.Values{"latestOnly": {"true"}}))
}

// storedName has the link's path, which tells attempts apart, but not its query, which may be a signature.
func (c *Client) storedName(it item, file wireFile) string {
	unsigned, _, _ := strings.Cut(c.linkOf(it, file), "?")
	return filePath(it, file.Name) + " " + unsigned
}

func (c *Client) openFile(ctx context.Context, it item, file wireFile, onRead func(int)) (*httpx.Stream, error) {
	lifetime := asLongAsKept
	if it.mayChange() {
		lifetime = 0
	}
	link := c.linkOf(it, file)
	return c.api.Cached(ctx, c.storedName(it, file), lifetime, func(ctx context.Context) (*httpx.Stream, error) {
		opts := httpx.FileOptions(file.Name, onRead)
		stream, err := c.openLink(ctx, it.job, link, opts)
		if u, parseErr := httpx.ParseURL(link); !refused(err) || parseErr != nil || !mayBeSigned(u) {
			return stream, err
		}
		// The list may have come from the cache, with a signature that has since expired.
		again, _ := c.listFiles(cache.WithRefresh(ctx), it)
		if at := slices.IndexFunc(again, func(f wireFile) bool { return f.Name == file.Name && f.Link != link }); at >= 0 {
			return c.api.Open(ctx, again[at].Link, opts)
		}
		return nil, err
	})
}

// openLink follows a link into storage. If that is refused, as for a private
// job or a stale signature, it tries once more with the job's own signature.
func (c *Client) openLink(ctx context.Context, job, link string, opts httpx.StreamOptions) (*httpx.Stream, error) {
	stream, err := c.api.Open(ctx, link, opts)
	if !refused(err) {
		return stream, err
	}
	results, resultsErr := httpx.GetJSON[wireResults](ctx, c.api, c.route("/"+job+"/results", nil), nil)
	signature := strings.TrimPrefix(results.ResultsURIRSAS, "?")
	// The signature is a secret too: only storage may see it.
	if resultsErr != nil || signature == "" || !(c.isStorage(link) || sameOrigin(link, results.ResultsURI)) {
		return nil, err
	}
	unsigned, _, _ := strings.Cut(link, "?")
	return c.api.Open(ctx, unsigned+"?"+signature, opts)
}

// refused covers the ways in which blob storage turns down a reader.
func refused(err error) bool {
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusConflict}, httpx.StatusCode(err))
}

func sameOrigin(a, b string) bool {
	first, errFirst := httpx.ParseURL(a)
	second, errSecond := httpx.ParseURL(b)
	return errFirst == nil && errSecond == nil && httpx.Origin(first) == httpx.Origin(second)
}
