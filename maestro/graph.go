package maestro

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

const maxGraphNodes = 500

// BuildGraph is a build and all that it depends on.
type BuildGraph struct {
	// Builds starts with the one asked for; nearer dependencies come before farther ones.
	Builds []GraphBuild `json:"builds"`
	// LongestPath is the chain of dependencies that took longest to reach the
	// first build, as ids from that build on.
	LongestPath   []int         `json:"longestPath"`
	Incoherencies []Incoherency `json:"incoherencies,omitempty"`
	Truncated     bool          `json:"truncated"`
	Note          string        `json:"note,omitempty"`
}

// GraphBuild is a build in a [BuildGraph].
type GraphBuild struct {
	Build
	NewerBuilds int `json:"newerBuilds"`
	// Dependencies may name builds that are beyond the graph, such as tools.
	Dependencies []int `json:"dependencies"`
}

// Incoherency is a package that reaches a build in more than one version.
type Incoherency struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
}

// BuildGraph gives a build's product dependencies, about ten levels deep and at most 500 builds.
func (c *Client) BuildGraph(ctx context.Context, id int) (*BuildGraph, error) {
	if err := checkID("build", id); err != nil {
		return nil, err
	}
	path := fmt.Sprintf("/builds/%d/graph", id)
	w, err := get[struct{ Builds map[int]wireBuild }](ctx, c, read{path: path, lifetime: buildLifetime})
	if err != nil {
		return nil, noSuchBuild(err, id)
	}
	if _, ok := w.Builds[id]; !ok {
		return nil, emptyAnswer(path)
	}
	order := nearestFirst(w.Builds, id)
	graph := &BuildGraph{Truncated: len(order) > maxGraphNodes}
	if graph.Truncated {
		graph.Note = fmt.Sprintf("These are the nearest %d of %d builds: ask for the graph of a dependency.", maxGraphNodes, len(order))
		order = order[:maxGraphNodes]
	}
	arcs := map[int][]arc{}
	for _, at := range order {
		b := w.Builds[at]
		node := GraphBuild{Build: b.describe(), NewerBuilds: b.Staleness, Dependencies: []int{}}
		for _, d := range b.Dependencies {
			if node.Dependencies = append(node.Dependencies, d.BuildID); slices.Contains(order, d.BuildID) {
				arcs[at] = append(arcs[at], arc{d.BuildID, d.TimeToInclusionInMinutes})
			}
		}
		graph.Builds = append(graph.Builds, node)
	}
	graph.LongestPath = longestPath([]int{id}, arcs)
	const maxIncoherencies = 100
	incoherencies := w.Builds[id].Incoherencies
	for _, i := range incoherencies[:min(len(incoherencies), maxIncoherencies)] {
		graph.Incoherencies = append(graph.Incoherencies, Incoherency{shown(i.Name), shown(i.Version), shown(i.Repository), shown(i.Commit)})
	}
	if len(incoherencies) > maxIncoherencies {
		graph.Truncated, graph.Note = true, sentences(graph.Note, fmt.Sprintf("These are %d of %d incoherencies.", maxIncoherencies, len(incoherencies)))
	}
	return graph, nil
}

// nearestFirst ends with the builds to which nothing leads.
func nearestFirst(builds map[int]wireBuild, root int) []int {
	order, seen := []int{root}, map[int]bool{root: true}
	for i := 0; i < len(order); i++ {
		for _, d := range builds[order[i]].Dependencies {
			if _, known := builds[d.BuildID]; known && !seen[d.BuildID] {
				order, seen[d.BuildID] = append(order, d.BuildID), true
			}
		}
	}
	reached := len(order)
	for id := range builds {
		if !seen[id] {
			order = append(order, id)
		}
	}
	slices.Sort(order[reached:])
	return order
}

type arc struct {
	to      int
	minutes float64
}

// longestPath goes by minutes, then by steps. It leaves out an arc that closes a cycle.
func longestPath(starts []int, arcs map[int][]arc) []int {
	type path struct {
		nodes   []int
		minutes float64
	}
	longer := func(a, b path) bool {
		return cmp.Or(cmp.Compare(a.minutes, b.minutes), cmp.Compare(len(a.nodes), len(b.nodes))) > 0
	}
	best, entered := map[int]path{}, map[int]bool{}
	var from func(int) path
	from = func(node int) path {
		if entered[node] {
			return best[node] // empty while the node is still being explored
		}
		entered[node] = true
		var onward path
		for _, a := range arcs[node] {
			if rest := from(a.to); len(rest.nodes) > 0 {
				if rest.minutes += max(a.minutes, 0); longer(rest, onward) {
					onward = rest
				}
			}
		}
		best[node] = path{append([]int{node}, onward.nodes...), onward.minutes}
		return best[node]
	}
	longest := path{nodes: []int{}}
	for _, start := range starts {
		if p := from(start); longer(p, longest) {
			longest = p
		}
	}
	return longest.nodes
}
