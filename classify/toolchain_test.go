package classify_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hlx-ci/hlx/classify"
)

// A sample is what a tool prints when it fails, and the findings in that. Some were
// captured from small programs made to fail, and the rest written in the tool's format.
type sample struct {
	name, output, want string
	exit               int
}

// isForShapes is true of a sample that was written to try the shapes, and not a tool's rules.
func (s sample) isForShapes() bool {
	kind, _, _ := strings.Cut(s.name, "-")
	return kind == "shape" || kind == "wrapper" || kind == "decoy"
}

func readSamples(t *testing.T) (samples []sample) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i := 0; i < len(archive.Files); i += 2 {
			s := sample{output: string(archive.Files[i].Data), want: string(archive.Files[i+1].Data)}
			if _, err := fmt.Sscanf(archive.Files[i].Name, "%s exits %d", &s.name, &s.exit); err != nil {
				t.Fatalf("%s: %q: %v", path, archive.Files[i].Name, err)
			}
			samples = append(samples, s)
		}
	}
	if len(samples) == 0 {
		t.Fatal("there are no samples")
	}
	return samples
}

// inJob puts output where it is found: after steps that passed noisily, and before clean-up that complains.
func (s sample) inJob(output string) string {
	const lookalikes = "cc -Werror -c error.c\nwarning: spurious network error (2 tries remaining): Connection reset by peer\n    0 Error(s)\n"
	return actionsStep("./configure", "probe.c:1:1: error: no such header\n"+noise(100)) +
		actionsStep("./ci.sh", lookalikes+noise(700)+output) + fmt.Sprintf("##[error]Process completed with exit code %d.\n", s.exit) +
		"Post job cleanup.\nfatal: unable to access 'https://example.org/'\n" + noise(600)
}

func describe(findings []classify.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%s: %s\n", f.Category, f.Title)
		if f.Test != "" && f.Test != f.Title {
			fmt.Fprintf(&text, "  test %s\n", f.Test)
		}
		if f.File != "" {
			fmt.Fprintf(&text, "  at %s:%d\n", f.File, f.Line)
		}
		if f.Count > 1 {
			fmt.Fprintf(&text, "  %d times\n", f.Count)
		}
	}
	return text.String()
}

func TestToolchains(t *testing.T) {
	for _, s := range readSamples(t) {
		t.Run(s.name, func(t *testing.T) {
			got := read(t, s.inJob(s.output), nil)
			if diff := cmp.Diff(s.want, describe(got.Findings)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			for _, f := range got.Findings {
				if len(f.Evidence) == 0 || !strings.Contains(shown(got), strings.TrimSuffix(f.Evidence[0], "…")) {
					t.Errorf("the excerpt lacks the start of %q", f.Evidence)
				}
			}
		})
	}
}

func TestToolchainSignaturesOutliveCircumstances(t *testing.T) {
	if testing.Short() {
		t.Skip("reads hundreds of logs")
	}
	changes := map[string]string{
		`/home/runner/work/widget/widget/`: "/mnt/vss/_work/1/s/",
		`0x[[:xdigit:]]{9,}`:               "0x7f00beef1234",
		`\b\d+(?:\.\d+)?( ?m?s)\b`:         "7$1",
		`(127\.0\.0\.1|\]):\d+`:            "$1:50123",
		`(\.[a-z]{1,5}:|\.[a-z]{1,3}\()\d`: "${1}77",
		` `:                                "\u00a0",
	}
	signatures := func(r *classify.Result) (all []string) {
		for _, f := range r.Findings {
			all = append(all, f.Signature)
		}
		return all
	}
	for _, s := range readSamples(t) {
		s.output = regexp.MustCompile(`(?m)([\s"'(\[/]|^)/src/`).ReplaceAllString(s.output, "$1/home/runner/work/widget/widget/")
		want := signatures(read(t, s.inJob(s.output), nil))
		for pattern, replacement := range changes {
			changed := regexp.MustCompile(pattern).ReplaceAllString(s.output, replacement)
			if got := signatures(read(t, s.inJob(changed), nil)); !cmp.Equal(want, got) {
				t.Errorf("%s: replacing %s changed %v to %v", s.name, pattern, want, got)
			}
		}
	}
}
