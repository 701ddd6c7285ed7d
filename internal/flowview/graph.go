package flowview

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/maestro"
)

// Graph is a build graph or a flow graph, ready to draw. An edge leads from
// what is depended on to what depends on it.
type Graph struct {
	title string
	nodes []node
	edges []edge
	after []block // for the page, below the tree
	note  string
}

type node struct {
	name, detail string
	longest      bool
}

type edge struct {
	from, to      int
	longest, back bool
}

// BuildGraph leaves out dependencies that are beyond the graph.
func BuildGraph(b *maestro.BuildGraph) *Graph {
	g := &Graph{title: fmt.Sprintf("Build %d and what it depends on", b.Builds[0].ID), note: b.Note}
	index := map[int]int{}
	for i, build := range b.Builds {
		index[build.ID] = i
		detail := fmt.Sprintf("%.10s, %s", build.Commit, when(build.DateProduced)) + either(build.NewerBuilds > 0, ", "+english.Count(build.NewerBuilds, "newer build"), "")
		g.nodes = append(g.nodes, node{fmt.Sprint(english.Repository(build.Repository), " ", build.ID), detail, len(b.LongestPath) > 1 && slices.Contains(b.LongestPath, build.ID)})
	}
	for to, build := range b.Builds {
		step := slices.Index(b.LongestPath, build.ID) + 1
		for _, dependency := range build.Dependencies {
			if from, ok := index[dependency]; ok {
				g.edges = append(g.edges, edge{from: from, to: to, longest: step > 0 && step < len(b.LongestPath) && b.LongestPath[step] == dependency})
			}
		}
	}
	if len(b.Incoherencies) > 0 {
		rows := table{{"Incoherent package", "Version", "From"}}
		for _, i := range b.Incoherencies {
			rows = append(rows, []string{i.Name, i.Version, english.Repository(i.Repository)})
		}
		g.after = append(g.after, rows)
	}
	return g
}

// FlowGraph has a node for each branch.
func FlowGraph(f *maestro.FlowGraph) *Graph {
	g := &Graph{title: fmt.Sprintf("Flow on %s: %s, %s", f.Channel.Name, english.Count(len(f.Nodes), "branch"), english.Count(len(f.Edges), "subscription")), note: f.Note}
	for _, n := range f.Nodes {
		times := fmt.Sprintf("build %.0f min, path %.0f to %.0f min", n.OfficialBuildTime, n.BestCasePathTime, n.WorstCasePathTime)
		g.nodes = append(g.nodes, node{fmt.Sprintf("%s (%s)", english.Repository(n.Repository), n.Branch), either(n.OfficialBuildTime+n.WorstCasePathTime > 0, times, ""), n.OnLongestPath})
	}
	for _, e := range f.Edges {
		g.edges = append(g.edges, edge{e.From, e.To, e.OnLongestPath, e.BackEdge})
	}
	return g
}

// Page draws a tree, with what feeds a node below it.
func (g *Graph) Page() *Page {
	p := new(Page).add(heading(g.title))
	if len(g.nodes) > 0 {
		p.add(g.tree())
	}
	if slices.ContainsFunc(g.nodes, func(n node) bool { return n.longest }) {
		p.add(paragraph("★ is on the longest path."))
	}
	return p.add(g.after...).note(g.note)
}

// tree expands each node once, so its size is that of the graph.
func (g *Graph) tree() (lines drawing) {
	feeds, inputs := map[int]bool{}, map[int][]edge{}
	for _, e := range g.edges {
		feeds[e.from], inputs[e.to] = feeds[e.from] || !e.back, append(inputs[e.to], e)
	}
	drawn := map[int]bool{}
	var draw func(at int, first, rest string, longest bool)
	draw = func(at int, first, rest string, longest bool) {
		n := g.nodes[at]
		line := first + either(longest, "★ ", "") + oneLine(n.name)
		if drawn[at] {
			lines = append(lines, line+"  (see above)")
			return
		}
		drawn[at], lines = true, append(lines, line+labelled("  ", oneLine(n.detail)))
		// The longest path comes first, and so is drawn unbroken.
		below := slices.Concat(
			slices.DeleteFunc(slices.Clone(inputs[at]), func(e edge) bool { return !e.longest }),
			slices.DeleteFunc(slices.Clone(inputs[at]), func(e edge) bool { return e.longest }))
		for i, e := range below {
			last := i == len(below)-1
			draw(e.from, rest+either(last, "└─ ", "├─ "), rest+either(last, "   ", "│  "), e.longest)
		}
	}
	endsLongest := func(at int) bool {
		return g.nodes[at].longest && !slices.ContainsFunc(g.edges, func(e edge) bool { return e.longest && e.from == at })
	}
	// In a cycle every node feeds another, so the last round takes any.
	for _, isRoot := range []func(int) bool{endsLongest, func(at int) bool { return !feeds[at] }, func(int) bool { return true }} {
		for at, n := range g.nodes {
			if !drawn[at] && isRoot(at) {
				draw(at, "", "", n.longest)
			}
		}
	}
	return lines
}

// Note says what the graph leaves out.
func (g *Graph) Note() string { return g.note }

const longestColor = "#d73a49"

// Mermaid returns a flowchart.
func (g *Graph) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for i, n := range g.nodes {
		fmt.Fprintf(&b, "  n%d[\"%s%s\"]%s\n", i, mermaidText(n.name), labelled("<br>", mermaidText(n.detail)), either(n.longest, ":::longest", ""))
	}
	for _, e := range g.edges {
		fmt.Fprintf(&b, "  n%d %s n%d\n", e.from, either(e.longest, "==>", either(e.back, "-.->", "-->")), e.to)
	}
	b.WriteString("  classDef longest stroke:" + longestColor + ",stroke-width:3px\n")
	return b.String()
}

// mermaidText writes as an entity whatever could be syntax or markup.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range oneLine(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./,-()", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

// Dot returns a graph for Graphviz.
func (g *Graph) Dot() string {
	const marked = `color="` + longestColor + `", penwidth=3`
	quoted := func(text string) string {
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(oneLine(text))
	}
	var b strings.Builder
	b.WriteString("digraph flow {\n  rankdir=LR;\n  node [shape=box];\n")
	for i, n := range g.nodes {
		fmt.Fprintf(&b, "  n%d [label=\"%s%s\"%s];\n", i, quoted(n.name), labelled(`\n`, quoted(n.detail)), either(n.longest, ", "+marked, ""))
	}
	for _, e := range g.edges {
		fmt.Fprintf(&b, "  n%d -> n%d%s;\n", e.from, e.to, either(e.longest, " ["+marked+"]", either(e.back, " [style=dashed]", "")))
	}
	b.WriteString("}\n")
	return b.String()
}
