package recording

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/binlog"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestABinlogKeepsOnlyItsErrors(t *testing.T) {
	kept := replayed(t, record(t, fake.FailedBuild(fake.BuildError{Message: "Cannot push with " + token, Code: "W1"})))
	log := expect.Must(binlog.Read(t.Context(), strings.NewReader(kept)))
	expect.Equal(t, log.Errors, []binlog.Error{{Message: "Cannot push with ***", Code: "W1", Target: "CoreCompile", Task: "Csc"}})
	unpacked := expect.Must(io.ReadAll(expect.Must(gzip.NewReader(strings.NewReader(kept)))))
	expect.Lacks(t, string(unpacked), "only-in-the-environment", token)
}
