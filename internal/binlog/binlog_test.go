package binlog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hlx-ci/hlx/internal/fake"
)

var undefined = fake.BuildError{Message: "The name 'port' does not exist", Code: "CS0103", File: "/src/Dial.cs", Line: 12, Column: 9, Project: "/src/Widget.csproj"}

func read(t *testing.T, file string) (*Log, error) { return Read(t.Context(), strings.NewReader(file)) }

func reduced(t *testing.T, file string) string {
	var out strings.Builder
	if err := Reduce(t.Context(), &out, bufio.NewReader(strings.NewReader(file)), strings.TrimSpace); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestErrorsHaveTheTargetAndTaskOfTheirOwnNode(t *testing.T) {
	b := fake.NewBinlog(27, 18)
	b.Start(1, 4, 0, "CoreCompile")
	b.Start(2, 4, 0, "Pack")
	b.Start(1, 9, 9, "Csc")
	b.Start(2, 4, 9, "Zip")
	b.Record(99, []byte("a kind from the future"))
	b.Record(17, make([]byte, 3*maxEventBytes))
	b.Error(fake.BuildError{Message: "first", Node: 1, TargetID: 4, TaskID: 9, Line: -1})
	b.Error(fake.BuildError{Message: "{1} lacks {0,5}{2:N0} {{x}} {7}", Arguments: []string{"a {1}", "b", ""}, Node: 1, TargetID: 4, TaskID: 9})
	b.Record(8, fake.Varints(0x1, 2, 2, 4, 9, 0, 3, -1))
	b.Error(fake.BuildError{Message: "after the task {0} {{", Node: 2, TargetID: 4, TaskID: 9})
	b.Error(undefined)
	b.Finish(false)
	want := &Log{Failed: true, Errors: []Error{
		{Message: "first", Target: "CoreCompile", Task: "Csc"},
		{Message: "b lacks a {1} {x} {7}", Target: "CoreCompile", Task: "Csc", Follows: true},
		{Message: "after the task {0} {{", Target: "Pack"},
		{Message: undefined.Message, Code: "CS0103", File: "/src/Dial.cs", Line: 12, Column: 9, Project: "/src/Widget.csproj"},
	}}
	for _, file := range []string{b.String(), fake.Gzip(b.String())} {
		got, err := read(t, file)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || !Detect([]byte(file)) {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	small := reduced(t, b.String())
	got, err := read(t, small)
	if diff := cmp.Diff(want, got); err != nil || diff != "" || strings.Contains(small, "future") || strings.Contains(small, "Zip") {
		t.Errorf("reduced to %q: %v\n%s", small, err, diff)
	}
}

func TestEveryFlaggedFieldIsPassedInItsOrder(t *testing.T) {
	b := fake.NewBinlog(26, 18)
	text, argument, code, other := b.Text("no {0}"), b.Text("port"), b.Text("W1"), b.Text("not wanted")
	b.Record(9, fake.Varints(0x1ffff, text, 1, 2, 3, 4, 5, 6, -1, 300, other, other), []byte("\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
		fake.Varints(other, 10, other, other, other, other, other, 500, 500, 500, 500, 1, argument, 2),
		fake.Varints(0, code, 1, 1, 1, 2, 3, 4), []byte("left over"))
	b.Finish(true)
	got, err := read(t, b.String())
	want := &Log{Succeeded: true, Errors: []Error{{Message: "no port", Code: "W1", Line: 1, Column: 2, EndLine: 3, EndColumn: 4}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRefusals(t *testing.T) {
	unknownText, shortRecord := fake.NewBinlog(26, 18), fake.NewBinlog(26, 18)
	unknownText.Record(9, fake.Varints(0x4, 77, 0, 0, 0, 0, 0, 0, 0, 0))
	unknownText.Finish(false)
	shortRecord.Record(9, fake.Varints(0x4))
	badSum := []byte(fake.FailedBuild())
	badSum[len(badSum)-6]++
	for name, c := range map[string]struct {
		file, says string
		want       error
	}{
		"old":           {fake.Gzip("\x11\x00\x00\x00\x18\x05hello"), "which is 17. It needs 18", ErrFormat},
		"old, reduced":  {reduced(t, "\x11\x00\x00\x00\x18\x05hello"), "which is 17", ErrFormat},
		"too new":       {fake.Gzip(fake.NewBinlog(40, 31).String()), "update hlx", ErrFormat},
		"text":          {fake.Gzip("error: no port\n"), "", ErrNotBinlog},
		"empty":         {"", "", ErrCutShort},
		"unknown text":  {unknownText.String(), "", ErrDamaged},
		"short record":  {shortRecord.String(), "", ErrDamaged},
		"endless count": {fake.NewBinlog(26, 18).String() + "\x09\xff\xff\xff\xff\xff\xff", "", ErrDamaged},
		"checksum":      {string(badSum), "", ErrDamaged},
	} {
		if _, err := read(t, c.file); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDetect(t *testing.T) {
	for head, want := range map[string]bool{
		"\x10\x00\x00\x00\x18\x20BinLogFilePath": true, "\x09\x00\x00\x00\x01\x2d\x01\x0e": true, "\x1a\x00\x00\x00\x12\x00\x00\x00": true,
		"\x01\x00\x00\x00\x01\x00\x00\x00": false, "\x1a\x00\x00\x00\x1b\x00\x00\x00": false, "Build FAILED.": false, "": false,
	} {
		if Detect([]byte(head)) != want || Detect([]byte(fake.Gzip(head))) != want {
			t.Errorf("%q: want %v", head, want)
		}
	}
}

func TestALogThatIsCutAnywhereKeepsItsErrorsSoFar(t *testing.T) {
	b := fake.NewBinlog(26, 18)
	b.Error(undefined)
	afterError := b.Len()
	b.Text(strings.Repeat("later ", 20))
	b.Finish(false)
	for size := range b.Len() {
		for _, file := range []string{b.String()[:size], fake.Gzip(b.String()[:size]), reduced(t, b.String()[:size])} {
			if log, err := read(t, file); err != ErrCutShort || (len(log.Errors) == 1) != (size >= afterError) {
				t.Fatalf("at %d: %+v, %v", size, log, err)
			}
		}
	}
	packed := fake.Gzip(b.String())
	if log, err := read(t, packed[:len(packed)-20]); err != ErrCutShort || len(log.Errors) != 1 {
		t.Errorf("%+v, %v", log, err)
	}
}

// spilling has an error that uses texts from before and after more than is held in memory.
func spilling() string {
	b := fake.NewBinlog(26, 18)
	early := b.Text("from the start: {0}")
	for i := range 2 * maxHeldBytes / 1000 {
		b.Text(fmt.Sprintf("%1000d", i))
	}
	b.Record(9, fake.Varints(0x4004, early, 1, b.Text("and the end"), 0, 0, 0, 0, 0, 0, 0, 0))
	b.Finish(false)
	return b.String()
}

func useTempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestAnErrorMayUseAnyEarlierText(t *testing.T) {
	dir, file := t.TempDir(), spilling()
	useTempDir(t, dir)
	if log, err := read(t, file); err != nil || len(log.Errors) != 1 || log.Errors[0].Message != "from the start: and the end" {
		t.Errorf("%+v, %v", log, err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
	useTempDir(t, dir+"/missing")
	if _, err := read(t, file); err == nil || !strings.Contains(err.Error(), "temporary files") {
		t.Errorf("with no room: %v", err)
	}
}

func TestLimits(t *testing.T) {
	many, long := fake.NewBinlog(26, 18), fake.NewBinlog(26, 18)
	for range MaxErrors + 3 {
		many.Error(undefined)
	}
	many.Finish(false)
	if log, err := read(t, many.String()); err != nil || len(log.Errors) != MaxErrors || log.Omitted != 3 {
		t.Errorf("%d errors and %d more: %v", len(log.Errors), log.Omitted, err)
	}
	const errors = 600
	for range errors {
		long.Error(fake.BuildError{Message: strings.Repeat("seventeen-letters ", 2000)})
	}
	long.Finish(false)
	log, err := read(t, long.String())
	if err != nil || log.Omitted == 0 || len(log.Errors)+log.Omitted != errors {
		t.Fatalf("%d errors and %d more: %v", len(log.Errors), log.Omitted, err)
	}
	if m := log.Errors[0].Message; len(m) > maxTextBytes || !strings.HasSuffix(m, "letters ") {
		t.Errorf("a message of %d bytes ends in %q", len(m), m[len(m)-20:])
	}
}

func TestALongWordIsCutAndLeavesNoHalfOfASecret(t *testing.T) {
	word := "Bad:" + strings.Repeat("x", maxTextBytes-20) + ";https://u:half-of-a-long-password@host;" + strings.Repeat("x", 9000)
	for _, start := range []string{"", "It is "} {
		log, err := read(t, fake.FailedBuild(fake.BuildError{Message: start + word[len(start):]}))
		if err != nil {
			t.Fatal(err)
		}
		if m := log.Errors[0].Message; len(m) < maxTextBytes/2 || len(m) > maxTextBytes || strings.Contains(m, "ha") {
			t.Errorf("a message of %d bytes ends in %q", len(m), m[max(0, len(m)-30):])
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, strings.NewReader(fake.FailedBuild(undefined))); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	b := fake.NewBinlog(26, 18)
	b.Start(1, 4, 9, "Csc")
	b.Error(fake.BuildError{Message: "{0} {{", Arguments: []string{"a"}, Node: 1, TaskID: 9})
	b.Finish(false)
	f.Add(b.String())
	f.Add(fake.FailedBuild(undefined))
	f.Add("\x11\x00\x00\x00\x18\x05hello")
	f.Fuzz(func(t *testing.T, file string) {
		log, err := read(t, file)
		if len(log.Errors) > MaxErrors || log.Succeeded && log.Failed {
			t.Errorf("%+v", log)
		}
		if err == nil && !Detect([]byte(file)) {
			t.Error("it is read, but not detected")
		}
	})
}
