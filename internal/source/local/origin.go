package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
)

var errFound = errors.New("the file was found")

// reread walks as far as one file.
func (walk Walk) reread(name string, read func(unpack.File) error) error {
	result := errors.New("the file is gone")
	err := walk(func(file unpack.File) error {
		if file.Name != name || file.Err != nil {
			return nil
		}
		result = read(file)
		return errFound
	})
	if errors.Is(err, errFound) {
		return result
	}
	return cmp.Or(err, result)
}

func (walk Walk) opener(name string) func(context.Context) (io.ReadCloser, error) {
	return func(context.Context) (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() {
			w.CloseWithError(walk.reread(name, func(file unpack.File) error {
				_, err := io.Copy(w, file)
				return err
			}))
		}()
		return r, nil
	}
}

func (walk Walk) logged(l *log, findings []classify.Finding) []ci.Failure {
	failures, origins := ci.Failures(findings...), map[string]*ci.Origin{}
	for i, f := range failures {
		name := cmp.Or(l.fileOf[f.Signature], l.file)
		if origins[name] == nil {
			origins[name] = &ci.Origin{OpenLog: walk.opener(name)}
		}
		failures[i].Origin = origins[name]
	}
	return failures
}

// failedByFolder returns the files of the logs that show a failure.
func failedByFolder(logs []*log) map[string][]string {
	files := map[string][]string{}
	for _, l := range logs {
		if len(l.failures) > 0 {
			files[l.folder] = append(files[l.folder], cmp.Or(l.fileOf[l.failures[0].Signature], l.file))
		}
	}
	return files
}

// reported describes a report's failures. Their log is the failed one in or above its folder, if there is just one.
func (walk Walk) reported(r *reportFile, failedLogs map[string][]string) *ci.Part {
	origin := &ci.Origin{ReadReports: func(ctx context.Context) error {
		return walk.reread(r.file.Name, func(file unpack.File) error {
			_, err := report.ReadFile(ctx, file, report.MaxFailures)
			return err
		})
	}}
	var beside []string
	for folder := range foldersOf(r.name) {
		beside = append(beside, lists.First(failedLogs[folder], 2)...)
	}
	if len(beside) == 1 {
		origin.OpenLog = walk.opener(beside[0])
	}
	part := &ci.Part{Name: r.name, Failures: ci.Failures(r.failures...)}
	part.SetOrigin(origin)
	return part
}

// Replay returns a walk of a stream that can be repeated, from a private copy that the first one makes. discard removes that.
func Replay(ctx context.Context, name string, r io.Reader) (walk Walk, discard func(), err error) {
	copied, err := os.CreateTemp("", "hlx-")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot keep a copy of %s; save it to a file, and name that: %w", name, err)
	}
	// Except on Windows, the file can lose its name at once, so that not even a killed process leaves it behind.
	_ = os.Remove(copied.Name())
	var walked atomic.Bool
	walk = func(visit func(unpack.File) error) error {
		if walked.Swap(true) {
			return unpack.WalkReader(ctx, name, io.NewSectionReader(copied, 0, math.MaxInt64), visit)
		}
		return unpack.WalkReader(ctx, name, io.TeeReader(r, copied), visit)
	}
	return walk, func() {
		copied.Close()
		_ = os.Remove(copied.Name())
	}, nil
}
