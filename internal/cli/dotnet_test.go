package cli_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestClassifyReadsDotnetFilesAndNamesOtherBinaries(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	binlog := fake.FailedBuild(fake.BuildError{Message: "No port", Code: "CS0103", File: "Dial.cs", Line: 7})
	for _, c := range []struct {
		input, says string
		fails       bool
	}{
		{binlog, "in target CoreCompile, task Csc", false},
		{binlog[:len(binlog)-16], "the binlog is cut short", false},
		{fake.Crash{Exception: "A.PoolException", Frames: []string{"A.Pool.Rent()"}}.Report(), "A.PoolException in A.Pool.Rent", false},
		{fake.Gzip("\x10\x00\x00\x00\x18\x20BinLogFilePath"), "It needs 18 or later", true},
		{fake.Gzip("\x7fELF\x02\x01\x01\x00" + strings.Repeat("error: a string in a program\n", 99)), "holds a binary file", true},
	} {
		cmd := m.command(t, "hlx", "classify", "-")
		cmd.Stdin = strings.NewReader(c.input)
		out, err := cmd.CombinedOutput()
		expect.Has(t, string(out), c.says)
		expect.Equal(t, err != nil, c.fails)
	}
}
