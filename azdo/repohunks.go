package azdo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// Each file costs two requests.
const maxFilesRead, maxFileBytes = 100, 1 << 20

// A fileVersion is one side of a changed file. That of a file which does not exist is zero.
type fileVersion struct{ blob, path, commit string }

// addFiles describes the changed files, and makes the hunks of as many as it may.
func (r *Repo) addFiles(ctx context.Context, d *Diff, head string, changes []wireFileChange) error {
	// A rename may be listed a second time, as the deletion of its old path.
	changes = lists.Keep(changes, func(w wireFileChange) bool { return w.isFile() && !(w.is("delete") && w.is("sourceRename")) })
	named := lists.First(lists.Keep(changes, func(w wireFileChange) bool { return w.path() != "" }), maxChangedFiles)
	d.Truncated = d.Truncated || len(named) < len(changes)
	d.Files = lists.Map(named, wireFileChange.describe)
	var edited []int
	for i, w := range named {
		switch {
		case w.isOnlyMoved():
		case len(edited) == maxFilesRead:
			d.Files[i].Unread = fmt.Sprintf("only %d files of a change in Azure Repos are compared", maxFilesRead)
		default:
			edited = append(edited, i)
		}
	}
	_, err := parallel.Map(ctx, edited, requestsAtOnce, nil, func(i int) (_ struct{}, err error) {
		before, after := named[i].versions(d.Base, head)
		if d.Files[i].Patch, err = r.hunks(ctx, before, after); err != nil {
			d.Files[i].Unread = err.Error()
		}
		return struct{}{}, nil
	})
	return err
}

func (w wireFileChange) describe() FileDiff {
	file := FileDiff{Path: shown(strings.TrimPrefix(w.path(), "/")), Added: w.is("add"), Removed: w.is("delete")}
	if w.oldPath() != w.path() {
		file.OldPath = shown(strings.TrimPrefix(w.oldPath(), "/"))
	}
	return file
}

func (w wireFileChange) isOnlyMoved() bool {
	return w.is("rename") && !w.is("edit") && cmp.Or(w.Item.OriginalObjectID, w.Item.ObjectID) == w.Item.ObjectID
}

func (w wireFileChange) versions(base, head string) (before, after fileVersion) {
	before, after = fileVersion{w.Item.OriginalObjectID, w.oldPath(), base}, fileVersion{w.Item.ObjectID, w.path(), head}
	switch {
	case w.is("add"):
		before = fileVersion{}
	case w.is("delete"):
		before.blob, after = cmp.Or(before.blob, after.blob), fileVersion{}
	}
	return before, after
}

var (
	errTooLarge     = fmt.Errorf("a file over %d MiB is not compared", maxFileBytes>>20)
	errNoDifference = errors.New("the two versions show no difference")
	errNoContent    = errors.New("the answer of Azure DevOps was not the file")
)

// hunks keeps what it makes in the cache, and not the files themselves.
func (r *Repo) hunks(ctx context.Context, before, after fileVersion) (string, error) {
	if r.project.client.searchDisabled {
		return "", errors.New("HLX_DISABLE_FILE_SEARCH is set")
	}
	name := fmt.Sprintf("hunks %s %q %q", r.URL, before, after)
	hunks, err := httpx.Derived(ctx, r.project.client.api, name, asLongAsUsed, func() (*string, error) {
		read, err := parallel.Map(ctx, []fileVersion{before, after}, 2, nil, func(v fileVersion) ([]byte, error) { return r.content(ctx, v) })
		old, now := read[0].Value, read[1].Value
		switch err = cmp.Or(err, read[0].Err, read[1].Err); {
		case err != nil:
			return nil, err
		case isBinary(old) || isBinary(now):
			old, now = nil, nil
		case max(len(old), len(now)) > maxFileBytes:
			return nil, errTooLarge
		case bytes.Equal(old, now) && len(old) > 0:
			return nil, errNoDifference
		}
		hunks := unified(old, now)
		return &hunks, nil
	})
	if err != nil {
		return "", err
	}
	return *hunks, nil
}

// isBinary looks where Git does.
func isBinary(content []byte) bool { return slices.Contains(lists.First(content, 8000), 0) }

// content returns a file, or one byte more of it than the limit.
func (r *Repo) content(ctx context.Context, v fileVersion) (content []byte, err error) {
	const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
	if v == (fileVersion{}) || strings.EqualFold(v.blob, emptyBlob) {
		return nil, nil
	}
	err = errNoContent
	if v.blob != "" {
		content, err = r.download(ctx, r.route("/blobs/"+httpx.Segment(v.blob), url.Values{"$format": {"octetstream"}}))
	}
	if isMissing := v.blob == "" || errors.Is(err, ErrNotFound); isMissing && v.commit != "" {
		query := url.Values{"path": {v.path}, "versionDescriptor.version": {v.commit}, "versionDescriptor.versionType": {"commit"}, "$format": {"octetstream"}}
		content, err = r.download(ctx, r.route("/items", query))
	}
	if errors.Is(err, ErrNotFound) {
		err = errors.New("a version of the file was not found")
	}
	// The id alone cannot decide, since a server may change a file's line ends.
	if err == nil && httpx.MayBeProxys(content) && !strings.EqualFold(blobID(content), v.blob) {
		err = errNoContent
	}
	return content, err
}

// blobID is Git's.
func blobID(content []byte) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

func (r *Repo) download(ctx context.Context, address string) ([]byte, error) {
	stream, err := r.project.client.open(ctx, address, httpx.StreamOptions{Accept: "application/octet-stream"})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	content, err := io.ReadAll(io.LimitReader(stream, maxFileBytes+1))
	// In JSON, the routes describe a file and do not give it.
	if err == nil && (len(content) == 0 || strings.HasPrefix(stream.ContentType, "application/json")) {
		err = errNoContent
	}
	return content, err
}

var (
	hunkStart = regexp.MustCompile(`^@@ -(\d+)`)
	// Git heads a hunk with the nearest such line above it, which tells what an edit is in.
	heading = regexp.MustCompile(`^[A-Za-z_$]`)
)

// unified returns the hunks as Git would write them.
func unified(old, now []byte) string {
	const headerLines = 3
	oldLines := strings.Split(string(old), "\n")
	var hunks strings.Builder
	section, passed := "", 0
	for i, line := range strings.SplitAfter(string(diff.Diff("old", old, "new", now)), "\n") {
		if m := hunkStart.FindStringSubmatch(line); m != nil {
			for first, _ := strconv.Atoi(m[1]); passed < first-1; passed++ {
				if heading.MatchString(oldLines[passed]) {
					section = " " + strings.TrimSpace(oldLines[passed])
				}
			}
			line = strings.TrimSuffix(line, "\n") + section + "\n"
		}
		if i >= headerLines {
			hunks.WriteString(line)
		}
	}
	return hunks.String()
}
