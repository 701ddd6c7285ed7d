package recording

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
)

const maxIndexBytes, maxBytes = 64 << 20, 16 << 30

// ErrCut ends a body of which the recording has only the start.
var ErrCut = errors.New("the recording has only the start of this answer")

// A Replay gives the answers of a recording. The caller closes it.
type Replay struct {
	Settings

	archive *zip.ReadCloser
	files   map[string]*zip.File
	answers map[Request]Answer

	mu      sync.Mutex
	missing map[string]bool
}

// Open checks the whole recording first, so that damage cannot pass for a service's fault.
func Open(path string) (*Replay, error) {
	name := logtext.OneLine(path)
	archive, err := zip.OpenReader(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.Invalid(fmt.Sprintf("cannot read the recording %s: %v. Give a file that --record made", name, failed.Err))
	}
	r := &Replay{archive: archive, files: map[string]*zip.File{}, answers: map[Request]Answer{}, missing: map[string]bool{}}
	if err == nil {
		if err = r.load(); err != nil {
			archive.Close()
		}
	}
	if err == errNewer {
		return nil, fault.Invalid(name + " was recorded by a newer hlx: update this one")
	} else if err != nil {
		return nil, fault.Invalid(fmt.Sprintf("%s is damaged, or is no recording: %s. Get the file again, or make a new one with --record", name, logtext.Field(err.Error())))
	}
	return r, nil
}

var errNewer = errors.New("a newer format")

func (r *Replay) load() error {
	var total uint64
	for _, f := range r.archive.File {
		if total += min(f.UncompressedSize64, maxBytes+1); total > maxBytes {
			return fmt.Errorf("it unpacks to over %d GB", maxBytes>>30)
		}
		r.files[f.Name] = f
	}
	if f := r.files[indexName]; f == nil || f.UncompressedSize64 > maxIndexBytes {
		return fmt.Errorf("it has no %s of up to %d MB", indexName, maxIndexBytes>>20)
	}
	encoded, err := fs.ReadFile(r.archive, indexName)
	if err != nil {
		return err
	}
	var listed index
	switch err := json.Unmarshal(encoded, &listed); {
	case listed.Format > format:
		return errNewer
	case err != nil:
		return err
	case listed.Format != format:
		return errors.New(indexName + " names no format")
	}
	r.Settings = listed.Settings
	isChecked := map[string]bool{"": true}
	for _, a := range listed.Answers {
		if a.Error == "" && (a.Status < 200 || a.Status > 599) {
			return errors.New("an answer has no status")
		}
		if !isChecked[a.Body] {
			if err := r.check(a.Body); err != nil {
				return fmt.Errorf("%s: %w", a.Body, err)
			}
		}
		r.answers[a.Request], isChecked[a.Body] = a, true
	}
	return nil
}

func (r *Replay) check(name string) error {
	if r.files[name] == nil {
		return fs.ErrNotExist
	}
	body, err := r.files[name].Open()
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	return err
}

// Close releases the file.
func (r *Replay) Close() error { return r.archive.Close() }

// Find returns the answer to a request, or notes that there is none.
func (r *Replay) Find(request Request) (Answer, bool) {
	a, ok := r.answers[request]
	if !ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.missing[request.URL] = true
	}
	return a, ok
}

// Missing returns the URLs that were asked for in vain.
func (r *Replay) Missing() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.missing))
}

// Body opens an answer's body. Its size is -1 if it is cut.
func (r *Replay) Body(a Answer) (body io.ReadCloser, size int64, err error) {
	f := r.files[a.Body]
	if f == nil {
		return io.NopCloser(io.MultiReader()), 0, nil
	}
	if body, err = f.Open(); a.Cut && err == nil {
		return cutBody{body}, -1, nil
	}
	return body, int64(f.UncompressedSize64), err
}

type cutBody struct{ io.ReadCloser }

func (b cutBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		err = ErrCut
	}
	return n, err
}
