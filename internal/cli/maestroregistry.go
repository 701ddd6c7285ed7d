package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/flowview"
	"github.com/hlx-ci/hlx/maestro"
)

func (p *program) registryCommands() []*cli.Command {
	return []*cli.Command{
		flowQuery(p, spec{name: "build", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "describe an official build, and link to its run"},
			flowview.Build, withBuild(func(c call, id int) (*maestro.Build, error) { return p.Maestro.Build(c.ctx, id) })),

		flowQuery(p, spec{name: "latest-build", args: "REPO", minArgs: 1, maxArgs: 1, summary: "describe a repository's newest official build", flags: []cli.Flag{channelFlag()}},
			flowview.Build, func(c call) (*maestro.Build, error) {
				return p.Maestro.LatestBuild(c.ctx, c.arg(0), c.String("channel-name"))
			}),

		flowQuery(p, spec{name: "builds", summary: "list official builds, newest first", flags: []cli.Flag{
			word("repository", "only of `REPO`"), channelFlag(), word("commit", "only of the commit `SHA`"), word("build-number", "only with `NUMBER`, such as 20260304.2"), countFlag("20"),
		}}, flowview.Builds, func(c call) (*maestro.List[maestro.Build], error) {
			return p.Maestro.Builds(c.ctx, &maestro.BuildsOptions{
				MaxResults: c.Int("count"), Repository: c.String("repository"), Channel: c.String("channel-name"), Commit: c.String("commit"), BuildNumber: c.String("build-number"),
			})
		}),

		flowQuery(p, spec{name: "channels", summary: "list channels", flags: []cli.Flag{
			word("filter", "only those whose name holds `TEXT`"), word("classification", "only of `KIND`, such as product"), toggle("compact", "only ids and names"), countFlag("500"),
		}}, flowview.Channels, func(c call) (*maestro.List[maestro.Channel], error) {
			return p.Maestro.Channels(c.ctx, &maestro.ChannelsOptions{MaxResults: c.Int("count"), Filter: c.String("filter"), Classification: c.String("classification"), Compact: c.Bool("compact")})
		}),

		flowQuery(p, spec{name: "channel", args: "CHANNEL", minArgs: 1, maxArgs: 1, summary: "find a channel by its id or name"},
			flowview.Channel, func(c call) (*maestro.Channel, error) { return p.Maestro.Channel(c.ctx, c.arg(0)) }),

		flowQuery(p, spec{name: "default-channels", summary: "list which branches publish to which channels", flags: []cli.Flag{
			word("repository", "only of `REPO`"), word("branch", "only of `BRANCH`"), countFlag("200"),
		}}, flowview.DefaultChannels, func(c call) (*maestro.List[maestro.DefaultChannel], error) {
			return p.Maestro.DefaultChannels(c.ctx, &maestro.DefaultChannelsOptions{MaxResults: c.Int("count"), Repository: c.String("repository"), Branch: c.String("branch")})
		}),

		flowQuery(p, spec{
			name: "build-freshness", args: "NAME", minArgs: 1, maxArgs: 1, summary: "say how old a daily .NET build is",
			help: "NAME is the one in the build's aka.ms link, such as 10.0.1xx. This needs no sign-in.",
		}, flowview.Freshness, func(c call) (*maestro.Freshness, error) { return p.Maestro.BuildFreshness(c.ctx, c.arg(0)) }),
	}
}

func (p *program) graphCommands() []*cli.Command {
	return []*cli.Command{
		graphQuery(p, spec{name: "build-graph", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "draw the builds that one depends on"},
			flowview.BuildGraph, withBuild(func(c call, id int) (*maestro.BuildGraph, error) { return p.Maestro.BuildGraph(c.ctx, id) })),

		graphQuery(p, spec{name: "flow-graph", args: "CHANNEL", minArgs: 1, maxArgs: 1, summary: "draw the flow on a channel", flags: []cli.Flag{
			number("days", "take build times from the last `N` days", "3"),
			&cli.BoolFlag{Name: "include-arcade", Value: true, Usage: "draw Arcade too; --include-arcade=false leaves it out"},
			toggle("include-build-times", "find the slowest path, which takes longer"),
			&cli.BoolFlag{Name: "include-disabled", Aliases: []string{"include-disabled-subscriptions"}, Usage: "draw disabled subscriptions too", DisableDefaultText: true},
			number("timeout-seconds", "give up after `N` seconds", "45"),
		}}, flowview.FlowGraph, func(c call) (*maestro.FlowGraph, error) {
			const day = 24 * 60 * 60 // far above the SDK's ceiling, and far below an overflow
			return p.Maestro.FlowGraph(c.ctx, c.arg(0), &maestro.FlowGraphOptions{
				Days: c.Int("days"), ExcludeArcade: !c.Bool("include-arcade"), IncludeBuildTimes: c.Bool("include-build-times"), IncludeDisabled: c.Bool("include-disabled"),
				Timeout: time.Duration(min(c.Int("timeout-seconds"), day)) * time.Second,
			})
		}),
	}
}

// graphQuery is query with a choice of drawings.
func graphQuery[T any](p *program, s spec, graph func(*T) *flowview.Graph, run func(call) (*T, error)) *cli.Command {
	s.flags = append(s.flags, &cli.StringFlag{Name: "format", Usage: "`FORM` of the drawing: tree, mermaid or dot", DefaultText: "tree"})
	return describable(p, s, func(c call) (*T, error) {
		switch format := outputFormat(c); {
		case !slices.Contains([]string{"", "tree", "mermaid", "dot"}, format):
			return nil, fault.Invalid(fmt.Sprintf("the format %q is unknown: use tree, mermaid or dot, or --json", format))
		case format != "" && c.Bool("json"):
			return nil, fault.Invalid("--json and --format ask for different output: give one of them")
		}
		return run(c)
	}, func(c call, v *view, result *T) error {
		switch g := graph(result); outputFormat(c) {
		case "mermaid":
			v.WriteString(g.Mermaid())
			v.note(g.Note())
		case "dot":
			v.WriteString(g.Dot())
			v.note(g.Note())
		default:
			v.page(g.Page())
		}
		return nil
	})
}
