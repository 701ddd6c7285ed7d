// Package expect holds the assertions that tests share.
package expect

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// T is what *testing.T and *rapid.T have in common.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Must unwraps a call that has to succeed.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// JSON returns the value's compact JSON.
func JSON[V any](value V) string { return string(Must(json.Marshal(value))) }

// Content returns a file's text.
func Content(path string) string { return string(Must(os.ReadFile(path))) }

// Equal reports how got differs from want.
func Equal[V any](t T, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Has reports each part that text lacks.
func Has(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// Lacks reports each part that text has.
func Lacks(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q shows in: %s", part, text)
		}
	}
}

// Error wants an error of the kind, or of any kind if that is nil, whose text has the parts.
func Error(t T, err, kind error, parts ...string) {
	t.Helper()
	if err == nil || (kind != nil && !errors.Is(err, kind)) {
		t.Fatalf("got %v, want an error of the kind %v", err, kind)
	}
	Has(t, err.Error(), parts...)
}

// NotOnDisk reports each secret that shows in a file's name or content under dir.
func NotOnDisk(t T, dir string, secrets ...string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		text := path
		if err == nil && entry.Type().IsRegular() {
			text += Content(path)
		}
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
}
