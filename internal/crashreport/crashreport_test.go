package crashreport

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/hlx-ci/hlx/internal/fake"
)

var (
	crash   = fake.Crash{Exception: "Widget.PoolException", Type: "0x30000000", Frames: []string{"libz.so!inflate", "*A()|B()", "Main()"}}
	handler = []Frame{{Module: "libc.so.6", Function: "wait4"}, {Module: "libcoreclr.so"}, {Module: "libcoreclr.so"}}
)

func TestTheCrashedThreadIsReadFromAnyForm(t *testing.T) {
	text := crash.Report()
	var compact bytes.Buffer
	var decoded any
	if json.Compact(&compact, []byte(text)) != nil || json.Unmarshal([]byte(text), &decoded) != nil {
		t.Fatal("the fake's report is not JSON")
	}
	sorted, _ := json.Marshal(decoded)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	want := &Report{Process: "Widget.Tests.dll", Exception: "Widget.PoolException", Signal: "SIGABRT", Frames: slices.Concat(handler, []Frame{
		{Module: "libz.so", Function: "inflate"}, {Method: "A()", Recursive: true}, {Method: "B()", Recursive: true}, {Method: "Main()"},
	})}
	for name, form := range map[string]string{
		"plain": text, "compact": compact.String(), "sorted": string(sorted), "UTF-16": utf16, "Windows": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
	} {
		got, err := Read(t.Context(), strings.NewReader(form))
		if diff := cmp.Diff(want, got); err != nil || diff != "" || !Detect([]byte(form)) {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestANameMayHoldAQuoteOrABackslash(t *testing.T) {
	const name = `Spec.it "reads" C:\data()`
	got, err := Read(t.Context(), strings.NewReader(fake.Crash{Frames: []string{name}}.Report()))
	if err != nil || got.Frames[len(handler)].Method != name {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestAReportThatBreaksOffKeepsItsFrames(t *testing.T) {
	text, _, _ := strings.Cut(crash.Report(), "Main()")
	got, err := Read(t.Context(), strings.NewReader(text))
	if err != ErrDamaged || got == nil || got.Exception != crash.Exception || len(got.Frames) != len(handler)+3 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestRefusalsAndLimits(t *testing.T) {
	for text, want := range map[string]error{
		strings.Replace(crash.Report(), `"crashed": "true"`, `"crashed": "false"`, 1): ErrNoCrash,
		"": ErrDamaged, crash.Report()[:300]: ErrDamaged, strings.Repeat("[", 100): ErrDamaged, strings.Repeat(" ", MaxBytes+1): ErrTooLarge,
	} {
		if got, err := Read(t.Context(), strings.NewReader(text)); got != nil || err != want {
			t.Errorf("%.40q: %+v, %v", text, got, err)
		}
	}
	deep := fake.Crash{Frames: slices.Repeat([]string{"Walk()"}, 2*MaxFrames)}
	if got, err := Read(t.Context(), strings.NewReader(deep.Report())); err != nil || len(got.Frames) != MaxFrames {
		t.Errorf("a deep stack: %v", err)
	}
	if Detect([]byte(`{"payload": {"threads": []}}`)) || Detect([]byte("log: "+crash.Report())) {
		t.Error("another file is taken for a report")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(crash.Report())
	f.Add(fake.Crash{Frames: []string{`a"\`}}.Report())
	f.Fuzz(func(t *testing.T, text string) {
		Detect([]byte(text))
		got, err := Read(t.Context(), strings.NewReader(text))
		if got == nil && err == nil || got != nil && len(got.Frames) > MaxFrames {
			t.Errorf("%+v, %v", got, err)
		}
	})
}
