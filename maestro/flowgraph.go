package maestro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/param"
)

const (
	// Under the minute after which MCP clients give up.
	usualGraphTimeout = 45 * time.Second
	maxGraphTimeout   = 10 * time.Minute
	maxGraphEdges     = 2000
)

// FlowGraph is the branches that feed a channel, and the subscriptions between them.
type FlowGraph struct {
	Channel   Channel    `json:"channel"`
	Nodes     []FlowNode `json:"nodes"`
	Edges     []FlowEdge `json:"edges"`
	Truncated bool       `json:"truncated"`
	Note      string     `json:"note,omitempty"`
}

// FlowNode is a branch of a repository. Its times are in minutes, and 0 without IncludeBuildTimes.
type FlowNode struct {
	ID                int     `json:"id"` // its index in the graph's nodes
	Repository        string  `json:"repository"`
	Branch            string  `json:"branch"`
	OfficialBuildTime float64 `json:"officialBuildTime,omitempty"`
	PRBuildTime       float64 `json:"prBuildTime,omitempty"`
	BestCasePathTime  float64 `json:"bestCasePathTime,omitempty"`
	WorstCasePathTime float64 `json:"worstCasePathTime,omitempty"`
	GoalTime          float64 `json:"goalTime,omitempty"`
	OnLongestPath     bool    `json:"onLongestPath"`
}

// FlowEdge is a subscription, from its source's node to its target's.
type FlowEdge struct {
	From           int    `json:"from"`
	To             int    `json:"to"`
	SubscriptionID string `json:"subscriptionId"`
	Channel        string `json:"channel"`
	OnLongestPath  bool   `json:"onLongestPath"`
	ToolingOnly    bool   `json:"toolingOnly,omitempty"`
	BackEdge       bool   `json:"backEdge,omitempty"` // it closes a cycle
}

// FlowGraphOptions adjusts [Client.FlowGraph].
type FlowGraphOptions struct {
	Days          int // of builds to take times from: default 3, at most 30
	ExcludeArcade bool
	// IncludeBuildTimes makes the service much slower.
	IncludeBuildTimes bool
	IncludeDisabled   bool
	Timeout           time.Duration // default 45 seconds, at most 10 minutes
}

type wireFlowGraph struct {
	FlowRefs  []wireFlowNode
	FlowEdges []struct {
		FromID, ToID, SubscriptionID, ChannelName   string
		OnLongestBuildPath, IsToolingOnly, BackEdge bool
	}
}

type wireFlowNode struct {
	ID, Repository, Branch                                 string
	OfficialBuildTime, PRBuildTime                         float64
	BestCasePathTime, WorstCasePathTime, GoalTimeInMinutes float64
	OnLongestBuildPath                                     bool
}

// FlowGraph gives the flow into a channel: at most 500 branches and 2,000 subscriptions.
func (c *Client) FlowGraph(ctx context.Context, channel string, opts *FlowGraphOptions) (*FlowGraph, error) {
	opts = cmp.Or(opts, &FlowGraphOptions{})
	const maxDays = 30
	if opts.Days < 0 || opts.Days > maxDays {
		return nil, fault.Invalid(fmt.Sprintf("%s is %d: give a number from 1 to %d, or leave it out for 3",
			param.InError(ctx, "days"), opts.Days, maxDays))
	}
	if opts.Timeout < 0 {
		return nil, fault.Invalid("the timeout is negative: give a positive one, or leave it out")
	}
	// For an id that it does not know, the service would draw all of .NET.
	known, err := c.Channel(aside(ctx), channel)
	if err != nil {
		return nil, err
	}
	timeout := min(cmp.Or(opts.Timeout, usualGraphTimeout), maxGraphTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	path := fmt.Sprintf("/channels/%d/graph", known.ID)
	w, err := get[wireFlowGraph](limited, c, read{path: path, lifetime: flowLifetime, slow: true, query: url.Values{
		"days": {strconv.Itoa(cmp.Or(opts.Days, 3))}, "includeArcade": {strconv.FormatBool(!opts.ExcludeArcade)},
		"includeBuildTimes": {strconv.FormatBool(opts.IncludeBuildTimes)}, "includeDisabledSubscriptions": {strconv.FormatBool(opts.IncludeDisabled)},
	}})
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return nil, fault.New(err, fmt.Sprintf("Maestro did not draw the graph within %v: ask for fewer days, or leave out the build times", timeout))
	case err != nil:
		return nil, err
	}
	graph := w.describe()
	graph.Channel = *known
	return graph, nil
}

// describe numbers the nodes in a fixed order, since the service's ids are new on each call.
func (w *wireFlowGraph) describe() *FlowGraph {
	slices.SortStableFunc(w.FlowRefs, func(a, b wireFlowNode) int {
		return cmp.Or(cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Branch, b.Branch))
	})
	g := &FlowGraph{Nodes: []FlowNode{}, Edges: []FlowEdge{}}
	index := map[string]int{}
	for i, n := range w.FlowRefs[:min(len(w.FlowRefs), maxGraphNodes)] {
		index[n.ID] = i
		g.Nodes = append(g.Nodes, FlowNode{
			i, shown(n.Repository), shown(n.Branch), n.OfficialBuildTime, n.PRBuildTime, n.BestCasePathTime, n.WorstCasePathTime, n.GoalTimeInMinutes, n.OnLongestBuildPath,
		})
	}
	for _, e := range w.FlowEdges {
		from, hasSource := index[e.FromID]
		if to, hasTarget := index[e.ToID]; hasSource && hasTarget {
			g.Edges = append(g.Edges, FlowEdge{from, to, shown(e.SubscriptionID), shown(e.ChannelName), e.OnLongestBuildPath, e.IsToolingOnly, e.BackEdge})
		}
	}
	slices.SortStableFunc(g.Edges, func(a, b FlowEdge) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From)) })
	g.Edges = g.Edges[:min(len(g.Edges), maxGraphEdges)]
	switch g.Truncated = len(g.Nodes) < len(w.FlowRefs) || len(g.Edges) < len(w.FlowEdges); {
	case g.Truncated:
		g.Note = fmt.Sprintf("These are %d of %d branches and %d of %d subscriptions: leave out Arcade and the disabled ones.", len(g.Nodes), len(w.FlowRefs), len(g.Edges), len(w.FlowEdges))
	case len(g.Nodes) == 0:
		g.Note = "Nothing flows into this channel."
	}
	if len(g.Edges) > 0 && !slices.ContainsFunc(w.FlowRefs, func(n wireFlowNode) bool { return n.OnLongestBuildPath }) {
		g.markMostSteps()
		g.Note = sentences(g.Note, "Maestro marked no longest path, so the one with the most steps is marked. With build times it marks the slowest.")
	}
	return g
}

func (g *FlowGraph) markMostSteps() {
	arcs := map[int][]arc{}
	for _, e := range g.Edges {
		if !e.BackEdge {
			arcs[e.From] = append(arcs[e.From], arc{to: e.To})
		}
	}
	path := longestPath(each(g.Nodes, func(n FlowNode) int { return n.ID }), arcs)
	for _, id := range path {
		g.Nodes[id].OnLongestPath = true
	}
	for i, e := range g.Edges {
		at := slices.Index(path, e.From)
		g.Edges[i].OnLongestPath = at >= 0 && at+1 < len(path) && path[at+1] == e.To
	}
}
