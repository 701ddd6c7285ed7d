package maestro_test

import (
	"context"
	"net/http"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

func TestBuildGraph(t *testing.T) {
	s := sample(t)
	g := expect.Must(s.BuildGraph(t.Context(), 302180))
	expect.Equal(t, each(g.Builds, func(b maestro.GraphBuild) []int { return []int{b.ID, b.NewerBuilds} }), "[302180 0] [301900 2] [301990 0] [301800 1]")
	expect.Equal(t, g.LongestPath, []int{302180, 301990, 301800})
	expect.Equal(t, g.Incoherencies[0].Name, "Widget.Core")
	expect.Error(t, failure(s.BuildGraph(t.Context(), 7)), maestro.ErrNotFound, "no build 7")
}

func TestHugeCyclicBuildGraphIsCut(t *testing.T) {
	var flows fake.Flows
	for id := 1; id <= 600; id++ {
		flows.Builds = append(flows.Builds, fake.BARBuild{ID: id, Repo: source, Dependencies: map[int]float64{1: 9, id + 1: 1, id + 2: 1}})
	}
	g := expect.Must(serve(t, flows).BuildGraph(t.Context(), 1))
	expect.Equal(t, []int{len(g.Builds), len(g.LongestPath)}, []int{500, 500})
	expect.Has(t, g.Note, "500 of 600")
}

func TestFlowGraph(t *testing.T) {
	s := sample(t)
	nodes := func(opts *maestro.FlowGraphOptions) string {
		return each(expect.Must(s.FlowGraph(t.Context(), "8297", opts)).Nodes, func(n maestro.FlowNode) string {
			return path.Base(n.Repository) + map[bool]string{true: "*"}[n.OnLongestPath]
		})
	}
	expect.Equal(t, nodes(nil), "signing* arcade core* dialer parser widget*")
	expect.Has(t, s.asked("/graph")[0], "days=3", "includeBuildTimes=false")
	expect.Equal(t, nodes(&maestro.FlowGraphOptions{ExcludeArcade: true, IncludeDisabled: true, IncludeBuildTimes: true, Days: 30}), "signing core* dialer parser widget* widget")

	g := expect.Must(s.FlowGraph(t.Context(), sdk, nil))
	expect.Equal(t, g, expect.Must(s.connect(maestro.Options{}).FlowGraph(t.Context(), sdk, nil)))
	expect.Has(t, g.Note, "most steps")
	marked := slices.DeleteFunc(g.Edges, func(e maestro.FlowEdge) bool { return !e.OnLongestPath })
	expect.Equal(t, each(marked, func(e maestro.FlowEdge) string { return e.SubscriptionID }), fake.FlowBackBehind+" "+fake.FlowFailed)

	expect.Has(t, expect.JSON(expect.Must(s.FlowGraph(t.Context(), ".NET 11", nil))), `"nodes":[]`, "Nothing flows")
	expect.Error(t, failure(s.FlowGraph(t.Context(), "0", nil)), maestro.ErrNotFound, "no channel 0")
	expect.Error(t, failure(s.FlowGraph(t.Context(), sdk, &maestro.FlowGraphOptions{Days: 31})), maestro.ErrInvalidInput, "1 to 30")
	s.Intercept("/graph", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	expect.Error(t, failure(s.FlowGraph(t.Context(), sdk, &maestro.FlowGraphOptions{Days: 9, Timeout: time.Millisecond})), context.DeadlineExceeded, "fewer days")
}
