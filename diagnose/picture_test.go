package diagnose_test

import (
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

var update = flag.Bool("update", false, "draw the README's picture again")

// plainPull is a pull request on GitHub Actions alone, with one failure of its own, one flake and one of main.
func plainPull() pull {
	const (
		total = "--- FAIL: TestTotal (0.00s)\n    total_test.go:18: Total() = 90, want 99\nFAIL\nFAIL\tgithub.com/acme/widget/cart\t0.01s\n"
		dial  = "--- FAIL: TestDial (5.00s)\n    dial_test.go:31: no reply from the server\nFAIL\nFAIL\tgithub.com/acme/widget/net\t5.02s\n"
		lint  = "# github.com/acme/widget/tools\ntools/gen.go:12:2: \"os\" imported and not used\n"
	)
	job := func(name, output string) fake.ActionsJob {
		step := fake.ActionsStep{Name: "Check", Output: output, Exit: min(len(output), 1)}
		return fake.ActionsJob{Name: name, Steps: []fake.ActionsStep{step}}
	}
	run := func(branch, unit, integration string) fake.WorkflowRun {
		return fake.WorkflowRun{Branch: branch, Conclusion: "failure", Jobs: []fake.ActionsJob{job("unit", unit), job("integration", integration), job("lint", lint)}}
	}
	patch := "@@ -9,3 +9,3 @@ func Total(items []Item) int {\n \t}\n-\treturn sum + tax(sum)\n+\treturn sum\n }"
	return pull{
		Pull:      fake.Pull{Head: "discounts", Patches: fake.Patches{"cart/total.go": patch}},
		runs:      []fake.WorkflowRun{run("discounts", total, dial)},
		otherRuns: []fake.WorkflowRun{run("main", "", ""), run("discounts", total, "")},
	}
}

var colourCode = regexp.MustCompile("\x1b\\[(\\d+)m")

// terminalSVG draws text as a terminal shows it.
func terminalSVG(text string, columns int) string {
	const lineHeight, margin, columnWidth = 19, 18, 8.5
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %d" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14">`+"\n",
		columnWidth*float64(columns)+2*margin, lineHeight*len(lines)+2*margin)
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#161b22"/>` + "\n")
	styles := map[string]string{"0": "", "1": ` font-weight="bold"`, "2": ` fill="#8b949e"`, "31": ` fill="#ff7b72"`, "32": ` fill="#56d364"`, "33": ` fill="#e3b341"`}
	for i, line := range lines {
		spans := colourCode.ReplaceAllStringFunc(html.EscapeString(line), func(code string) string {
			return "</tspan><tspan" + styles[colourCode.FindStringSubmatch(code)[1]] + ">"
		})
		fmt.Fprintf(&svg, `<text x="%d" y="%d" fill="#e6edf3" xml:space="preserve"><tspan>%s</tspan></text>`+"\n", margin, margin+lineHeight*i+14, spans)
	}
	return svg.String() + "</svg>\n"
}

func TestReadmesPictureIsRealOutput(t *testing.T) {
	const path, columns = "../docs/diagnosis.svg", 108
	d := plainPull().serve(t).diagnose(t)
	expect.Equal(t, verdicts(d), []string{"this-change TestFailure", "flaky TestFailure", "preexisting BuildFailure"})
	picture := terminalSVG("$ hlx diagnose\n"+d.Text(&diagnose.TextOptions{Color: true, Width: columns}), columns)
	if *update {
		expect.Equal(t, os.WriteFile(path, []byte(picture), 0o644), nil)
	}
	if strings.ReplaceAll(expect.Content(path), "\r\n", "\n") != picture {
		t.Error("the picture is out of date: run .ci/picture")
	}
}
