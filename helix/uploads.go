package helix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/dotnetfile"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/unpack"
)

const (
	maxUploadsPerItem = 4 // binlogs and crash reports together
	maxUploadBytes    = 256 << 20
)

var errUploadTooLarge = fmt.Errorf("it is over the limit of %d MB: download it, and give it to `hlx diagnose`", maxUploadBytes>>20)

// explainByUploads looks in an item's crash reports and binlogs for what its console and test reports do not say.
func (c *Client) explainByUploads(ctx context.Context, it item, failed *FailedItem, list func() uploadList) []string {
	console := failed.Findings
	isWanted := func(kind dotnetfile.Kind) bool { return slices.ContainsFunc(console, kind.MayExplain) }
	if !isWanted(dotnetfile.CrashReport) && !isWanted(dotnetfile.Binlog) {
		return nil
	}
	gaps := slices.Clone(list().gaps)
	files := lists.Keep(list().files, func(f wireFile) bool { return isWanted(dotnetfile.KindByName(f.Name)) })
	if len(files) > maxUploadsPerItem {
		const some = "Only %d of the %d binlogs and crash reports of %s were read: download them, and give their folder to `hlx diagnose`."
		gaps = append(gaps, fmt.Sprintf(some, maxUploadsPerItem, len(files), shown(it.Name)))
	}
	var found []classify.Finding
	var explaining []dotnetfile.Kind
	for _, file := range lists.First(files, maxUploadsPerItem) {
		read, err := c.readUpload(ctx, it, file)
		if err != nil {
			gaps = append(gaps, gap("upload "+shown(file.Name), it, err))
		}
		for _, f := range read.Failures {
			isTold := func(other classify.Finding) bool {
				return other.Signature == f.Signature || read.Throw.IsToldBy(other)
			}
			saysNothing := f.Unnamed && len(read.Failures) == 1 || f.Guessed && dotnetfile.IsShown(f, failed.Excerpt)
			if saysNothing || slices.ContainsFunc(console, isTold) {
				continue
			}
			// A machine's fault is cleared with no comparison, so the console's failure stays to be judged as well.
			if f.Category != classify.InfrastructureError && !f.Unnamed {
				explaining = lists.AppendNew(explaining, dotnetfile.KindByName(file.Name))
			}
			found = append(found, fromUpload(f, file.Name))
		}
	}
	failed.Findings = replaceExplained(console, distinctFindings(found), explaining)
	if d := digest.Decode(failed.Digest); d != nil {
		d.Uploads, d.UploadsUnread = min(len(files), maxUploadsPerItem), len(gaps) > 0
		d.UploadsUnlisted = list().isMissing
		failed.Digest = d.Encode()
	}
	return gaps
}

// fromUpload marks a failure as a guess, since a test may crash a process or fail a build on purpose.
// Another run then has the same failure only if its console ends in the same way too.
func fromUpload(f classify.Finding, name string) classify.Finding {
	const evidenceLines, nameBytes = 7, 200
	f.Guessed = true
	f.Evidence = slices.Concat(lists.First(f.Evidence, evidenceLines), []string{"(From the upload " + logtext.Cut(shown(name), nameBytes) + ".)"})
	return f
}

func distinctFindings(all []classify.Finding) []classify.Finding {
	seen := map[string]bool{}
	return lists.Keep(all, func(f classify.Finding) bool {
		isNew := !seen[f.Signature]
		seen[f.Signature] = true
		return isNew
	})
}

// replaceExplained puts the uploads' failures in place of the console's failure that they explain.
// If there are several such, nothing tells which one that is, and all stay.
func replaceExplained(console, found []classify.Finding, explaining []dotnetfile.Kind) []classify.Finding {
	isExplained := func(f classify.Finding) bool {
		return slices.ContainsFunc(explaining, func(kind dotnetfile.Kind) bool { return kind.MayExplain(f) })
	}
	at := slices.IndexFunc(console, isExplained)
	if lists.Count(console, isExplained) != 1 {
		return slices.Concat(found, console)
	}
	for i := range found {
		if found[i].Category != classify.BuildFailure && found[i].Test == "" {
			found[i].Test = console[at].Test
		}
		// A known issue that matched the console can stand for only one failure.
		for _, match := range console[at].Known {
			match.Elsewhere = match.Elsewhere || len(found) > 1
			found[i].Known = append(found[i].Known, match)
		}
	}
	return slices.Concat(console[:at], found, console[at+1:])
}

// uploadReading is what an upload shows, and why that is not all if the upload itself is at fault.
type uploadReading struct {
	File  *dotnetfile.File
	Fault string
}

// readUpload returns what came before an error too.
func (c *Client) readUpload(ctx context.Context, it item, file wireFile) (*dotnetfile.File, error) {
	read := func() (*uploadReading, error) { return c.fetchUpload(ctx, it, file) }
	var reading *uploadReading
	var err error
	if it.mayChange() {
		reading, err = read()
	} else {
		// The link's path tells attempts apart; its query may be a signature.
		unsigned, _, _ := strings.Cut(file.Link, "?")
		reading, err = httpx.Derived(ctx, c.api, "upload "+filePath(it, file.Name)+" "+unsigned, onceFinished, read)
	}
	if reading.Fault != "" {
		err = errors.New(reading.Fault)
	}
	return reading.File, err
}

// fetchUpload returns an error only if another try could end differently.
func (c *Client) fetchUpload(ctx context.Context, it item, file wireFile) (*uploadReading, error) {
	reading := &uploadReading{File: &dotnetfile.File{}}
	stream, err := c.openFile(ctx, it, file, nil)
	if err != nil {
		return reading, err
	}
	defer stream.Close()
	content := &transfer{r: http.MaxBytesReader(nil, stream, maxUploadBytes)}
	if stream.Size <= maxUploadBytes {
		err = unpack.WalkReader(ctx, file.Name, content, func(f unpack.File) (err error) {
			if err = f.Err; err == nil {
				reading.File, err = dotnetfile.Read(ctx, dotnetfile.KindByName(file.Name), f)
			}
			return err
		})
	}
	_, ranOver := errors.AsType[*http.MaxBytesError](content.err)
	// A download that breaks off looks like a file that is cut short, and an empty one may be a proxy's.
	arrived := content.err == nil && content.hasBytes && ctx.Err() == nil
	isFilesFault := dotnetfile.IsFilesFault(err) || errors.Is(err, unpack.ErrDamaged) || errors.Is(err, unpack.ErrTooLarge)
	switch {
	case ranOver || stream.Size > maxUploadBytes:
		reading.Fault = errUploadTooLarge.Error()
	case arrived && isFilesFault:
		reading.Fault = err.Error()
	default:
		return reading, err
	}
	return reading, nil
}

// transfer notes how a download has gone.
type transfer struct {
	r        io.Reader
	hasBytes bool
	err      error
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	t.hasBytes = t.hasBytes || n > 0
	if err != nil && err != io.EOF {
		t.err = err
	}
	return n, err
}
