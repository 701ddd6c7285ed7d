package report

import (
	"context"
	"hash/fnv"
	"regexp"

	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/trx"
)

// MaxFailures is how many failed tests of one report are judged.
const MaxFailures = 100_000

var gradleReport = regexp.MustCompile(`(?:^|/)build/test-results/test/TEST-[^/]*$`)

// A File is one report of a folder or an archive. It survives a round trip through JSON.
type File struct {
	Name   string      // with forward slashes
	Report *trx.Report // whose Results are only the failed tests
	// Retried are the tests that passed only on a retry.
	Retried []string
	// Hashes of the tests' names, by outcome. Any report may turn out to be
	// a retry of another, and the names of all passed tests would be too much to keep.
	Failed, Passed, Flaky, Skipped []uint64
}

// ReadFile knows at most so many of the report's tests by name, the failed ones first.
func ReadFile(ctx context.Context, file unpack.File, maxTests int) (*File, error) {
	r, err := Parse(ctx, file, file.Size, &trx.Options{IncludePassed: true, MaxResults: maxTests})
	if err != nil {
		return nil, err
	}
	// Nothing in Gradle's reports says that they are its own.
	if r.Runner == "" && r.Format == trx.JUnit && gradleReport.MatchString(file.Name) {
		r.Runner = "gradle"
	}
	f := &File{Name: file.Name, Report: r}
	var failures []trx.Result
	for _, result := range r.Results {
		switch id := testID(result.TestName); {
		case result.Outcome == trx.Failed:
			f.Failed = append(f.Failed, id)
			failures = append(failures, result)
		case result.Outcome == trx.Skipped:
			f.Skipped = append(f.Skipped, id)
		case result.Flaky:
			f.Flaky = append(f.Flaky, id)
			f.Retried = append(f.Retried, result.TestName)
		default:
			f.Passed = append(f.Passed, id)
		}
	}
	r.Results = failures
	return f, nil
}

func testID(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}
