package flowview_test

import (
	"encoding/xml"
	"os/exec"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/flowview"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/maestro"
)

const oddBranch = `a"] --> <b>&lt;\N`

// cycle is two branches that feed each other.
func cycle() *flowview.Graph {
	return flowview.FlowGraph(&maestro.FlowGraph{
		Nodes: []maestro.FlowNode{{Repository: "https://github.com/acme/core", Branch: oddBranch}, {ID: 1, Repository: "https://github.com/acme/vmr", Branch: "main"}},
		Edges: []maestro.FlowEdge{{From: 0, To: 1}, {From: 1, To: 0}},
	})
}

func TestTreeOfACycleEnds(t *testing.T) {
	expect.Has(t, cycle().Page().Markdown(), "\nacme/core ("+oddBranch+")\n└─ acme/vmr (main)\n   └─ acme/core ("+oddBranch+")  (see above)\n")
}

func TestNamesAreNoMermaidSyntax(t *testing.T) {
	chart := cycle().Mermaid()
	expect.Equal(t, []int{strings.Count(chart, "-->"), strings.Count(chart, `"`)}, []int{2, 4})
	expect.Lacks(t, chart, "<b>", "&lt;")
}

func TestGraphvizShowsNamesAsTheyAre(t *testing.T) {
	dot := exec.CommandContext(t.Context(), needs.Program(t, "dot"), "-Tsvg")
	dot.Stdin = strings.NewReader(cycle().Dot())
	var drawn struct {
		Labels []string `xml:"g>g>text"`
	}
	expect.Equal(t, xml.Unmarshal(expect.Must(dot.Output()), &drawn), nil)
	expect.Equal(t, drawn.Labels, []string{"acme/core (" + oddBranch + ")", "acme/vmr (main)"})
}
