package cli_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// says runs hlx, which may fail, and returns both its streams with the wrapping undone.
func (m *machine) says(t *testing.T, command string) string {
	text, _ := m.command(t, "hlx", strings.Fields(command)...).CombinedOutput()
	return strings.Join(strings.Fields(string(text)), " ")
}

func TestTextThatLooksLikeAParameterIsLeftAlone(t *testing.T) {
	const job = "7c5d3a22-c0de-4d0c-8a11-0123456789ab"
	const report = `<testsuite name="s"><testcase name="a"><failure/></testcase><testcase name="b"><failure/></testcase></testsuite>`
	m := newMachine(t.TempDir(), t.Cleanup)
	m.helix.Put(fake.Job{ID: job, Items: []fake.Item{
		{Name: "maxItems", Exit: 1, Files: []fake.File{{Name: "maxResults.trx", Content: report}}},
	}})
	expect.Has(t, m.says(t, "test-results "+job+" maxItems --max-results 1"),
		"maxResults.trx has 1 more results: raise --max-results.")
	expect.Has(t, m.says(t, "parse maxResults.xml"), "hlx: maxResults.xml: there is no such file")
	expect.Has(t, m.says(t, "status "+job+" maxItems"), `the filter "maxItems" is unknown`)
}

func TestEachReaderIsToldTheNameThatItTypes(t *testing.T) {
	const status = "status " + fake.SampleJob + " --max-items "
	m := newMachine(t.TempDir(), t.Cleanup)
	m.helix.Put(fake.Job{ID: fake.SampleGreenJob, Items: []fake.Item{{Name: "many", Files: manyFiles(501)}}})
	for command, want := range map[string]string{
		status + "1":         "raise --max-items.",
		status + "1 --json":  "raise maxItems.",
		status + "-1":        "hlx: --max-items is -1",
		status + "-1 --json": "hlx: --max-items is -1",

		"azdo builds --min-time soon":                 `hlx: --min-time is "soon"`,
		"azdo search-log-all 900100 zzz --max-logs 1": "raise --max-logs.",

		"work-item " + fake.SampleGreenJob + " many":         "a higher limit (`hlx files --max-files N`).",
		"maestro trigger-subscription " + fake.FlowFailingPR: "give its id (the newest is 302140), or both --source-repository",
	} {
		expect.Has(t, m.says(t, command), want)
	}

	// The server runs under the command line, and must not take on its names.
	result := expect.Must(m.startServer(t).CallTool(t.Context(), &mcp.CallToolParams{
		Name: "helix_find_files", Arguments: map[string]any{"jobId": fake.SampleJob, "maxItems": -1},
	}))
	expect.Has(t, expect.JSON(result), "maxItems is -1")
}

func manyFiles(count int) []fake.File {
	files := make([]fake.File, count)
	for i := range files {
		files[i].Name = fmt.Sprint(i, ".txt")
	}
	return files
}

// Each numeric flag is given a value that is refused, and one that cuts the result short.
func TestMessagesNameOnlyTheCommandsOwnFlags(t *testing.T) {
	numeric := regexp.MustCompile(`(--[a-z-]+) N\b`)
	named := regexp.MustCompile(`raise ([\w-]+)|hlx: ([\w-]+) is -1`)
	m := newMachine(t.TempDir(), t.Cleanup)
	checked := 0
	for _, op := range slices.Concat(operations(), maestroOperations()) {
		command := op.command
		if strings.HasPrefix(op.Name, "maestro_") {
			command = "maestro " + command
		}
		var flags []string
		for _, match := range numeric.FindAllStringSubmatch(m.says(t, command+" --help"), -1) {
			flags = append(flags, match[1])
		}
		for _, flag := range flags {
			for _, value := range []string{"-1", "1"} {
				for _, match := range named.FindAllStringSubmatch(m.says(t, command+" "+flag+" "+value), -1) {
					checked++
					// "raise the limit" names nothing.
					if name := match[1] + match[2]; name != "the" && !slices.Contains(flags, name) {
						t.Errorf("hlx %s says %q, but its numeric flags are %v", command, match[0], flags)
					}
				}
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d messages were seen: the patterns no longer fit the help or the messages", checked)
	}
}
