package recording

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// A Recorder gathers answers. It masks them only as it saves, when every token is known.
type Recorder struct {
	Settings

	path   string
	part   *os.File // takes the place of path once it is whole
	folder string   // holds the bodies meanwhile

	mu      sync.Mutex
	answers map[Request]Answer
	tokens  []string
	err     error // the first of keeping a body
}

// Create makes sure that path can be written, and holds nothing but an older recording. The caller removes folder.
func Create(path, folder string, settings Settings) (*Recorder, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isRecording(path)) {
		return nil, fault.Invalid(logtext.OneLine(path) + " exists and is no recording, so hlx will not replace it: give another name, such as hlx.zip")
	}
	part, err := os.CreateTemp(filepath.Dir(path), ".hlx-*.part")
	if err != nil {
		return nil, fault.Invalid(fmt.Sprintf("cannot write %s: %v. Give a file in a folder that you can write to", logtext.OneLine(path), cmp.Or(errors.Unwrap(err), err)))
	}
	return &Recorder{Settings: settings, path: path, part: part, folder: folder, answers: map[Request]Answer{}}, nil
}

func isRecording(path string) bool {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer archive.Close()
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == indexName })
}

// Hide keeps tokens out of the recording, wherever they turn up.
func (r *Recorder) Hide(tokens ...string) {
	const shortest = 8 // a placeholder of a few letters is no secret, and would match anything
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, token := range tokens {
		if len(token) >= shortest && !slices.Contains(r.tokens, token) {
			r.tokens = append(r.tokens, token)
		}
	}
}

// SignIn notes that a service was sent a token.
func (r *Recorder) SignIn(service string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.SignedIn, service) {
		r.SignedIn = append(r.SignedIn, service)
	}
}

// Add keeps an answer that has no body.
func (r *Recorder) Add(a Answer) { r.keep(a, nil) }

func (r *Recorder) keep(a Answer, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, ok := r.answers[a.Request]; !ok || a.worth() >= earlier.worth() {
		r.answers[a.Request] = a
	}
	r.err = cmp.Or(r.err, err)
}

// Follow returns body, and keeps the answer with all that has been read of it once it is closed.
func (r *Recorder) Follow(a Answer, body io.ReadCloser) io.ReadCloser {
	file, err := os.CreateTemp(r.folder, "body-")
	if err != nil {
		r.keep(a, err)
		return body
	}
	a.Body, a.Cut = file.Name(), true
	return &followed{recorder: r, answer: a, body: body, file: file}
}

type followed struct {
	recorder *Recorder
	body     io.ReadCloser
	once     sync.Once

	mu     sync.Mutex // a body may be closed while it is being read
	answer Answer
	file   *os.File
	err    error
}

func (f *followed) Read(p []byte) (int, error) {
	n, err := f.body.Read(p)
	f.mu.Lock()
	defer f.mu.Unlock()
	_, writeErr := f.file.Write(p[:n])
	f.err, f.answer.Cut = cmp.Or(f.err, writeErr), f.answer.Cut && err != io.EOF
	return n, err
}

func (f *followed) Close() error {
	f.once.Do(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.recorder.keep(f.answer, cmp.Or(f.err, f.file.Close()))
	})
	return f.body.Close()
}

// Save writes the recording, and returns how many answers it holds. If it fails, an older file stays as it was.
func (r *Recorder) Save() (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.Discard()
	err := r.err
	if err == nil {
		err = cmp.Or(r.write(), r.part.Close())
	}
	if err == nil {
		err = os.Rename(r.part.Name(), r.path)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot save the recording %s: %w", logtext.OneLine(r.path), err)
	}
	return len(r.answers), nil
}

// Discard leaves nothing behind.
func (r *Recorder) Discard() {
	r.part.Close()
	os.Remove(r.part.Name())
}

func (r *Recorder) write() error {
	archive, m := zip.NewWriter(r.part), newMasker(r.tokens, r.folder)
	listed := index{Format: format, Settings: r.Settings}
	listed.Answers = slices.SortedFunc(maps.Values(r.answers), func(a, b Answer) int { return cmp.Compare(a.URL, b.URL) })
	for i, a := range listed.Answers {
		if a.Body == "" {
			continue
		}
		listed.Answers[i].Body = fmt.Sprintf("answers/%04d", i+1)
		if err := r.writeBody(archive, listed.Answers[i].Body, a.Body, m); err != nil {
			return err
		}
	}
	encoded, err := json.MarshalIndent(listed, "", " ")
	if err != nil {
		return err
	}
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: indexName, Method: zip.Deflate, Modified: r.Time})
	if err == nil {
		_, err = io.WriteString(entry, jsonStrings(string(encoded), m.text))
	}
	return cmp.Or(err, archive.Close())
}

func (r *Recorder) writeBody(archive *zip.Writer, name, kept string, m *masker) error {
	body, err := os.Open(kept)
	if err != nil {
		return err
	}
	defer body.Close()
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: r.Time})
	if err != nil {
		return err
	}
	return m.file(entry, body, 0)
}
