package mcpserver

import (
	"context"

	"github.com/hlx-ci/hlx/internal/flowview"
	"github.com/hlx-ci/hlx/maestro"
)

type barBuildArgs struct {
	BuildID int `json:"buildId" jsonschema:"BAR id, not Azure DevOps's"`
	cacheArgs
}

type latestBuildArgs struct {
	Repository string `json:"repository" jsonschema:"owner/name or URL"`
	channelNameArgs
}

type barBuildsArgs struct {
	Repository  string `json:"repository,omitempty"`
	Commit      string `json:"commit,omitempty"`
	BuildNumber string `json:"buildNumber,omitempty"`
	Count       int    `json:"count,omitempty" jsonschema:"Default 20"`
	channelNameArgs
}

type channelsArgs struct {
	Filter         string `json:"filter,omitempty" jsonschema:"Part of a name"`
	Classification string `json:"classification,omitempty"`
	Compact        bool   `json:"compact,omitempty"`
	cacheArgs
}

type channelArgs struct {
	Channel string `json:"channelId" jsonschema:"Id or name"`
	cacheArgs
}

type defaultChannelsArgs struct {
	Repository string `json:"repository,omitempty"`
	Branch     string `json:"branch,omitempty"`
	cacheArgs
}

type freshnessArgs struct {
	Channel string `json:"channel" jsonschema:"The aka.ms short name, such as 10.0.1xx"`
	cacheArgs
}

type flowGraphArgs struct {
	channelArgs
	Days              int   `json:"days,omitempty" jsonschema:"3; at most 30"`
	IncludeArcade     *bool `json:"includeArcade,omitempty" jsonschema:"Default true"`
	IncludeBuildTimes bool  `json:"includeBuildTimes,omitempty" jsonschema:"Slow"`
	IncludeDisabled   bool  `json:"includeDisabledSubscriptions,omitempty"`
}

func addRegistryTools(r registry, client *maestro.Client) {
	addPageTool(r, tool{name: "maestro_build", title: "BAR build", description: "A build in the Build Asset Registry: commit, channels and its Azure DevOps run."},
		flowview.Build, func(ctx context.Context, in barBuildArgs) (*maestro.Build, error) {
			return client.Build(ctx, in.BuildID)
		})

	addPageTool(r, tool{name: "maestro_latest_build", title: "Latest BAR build", description: "A repository's newest official build, optionally on one channel."},
		flowview.Build, func(ctx context.Context, in latestBuildArgs) (*maestro.Build, error) {
			return client.LatestBuild(ctx, in.Repository, in.Channel)
		})

	addPageTool(r, tool{name: "maestro_builds", title: "BAR builds", description: "Official builds, newest first."},
		flowview.Builds, func(ctx context.Context, in barBuildsArgs) (*maestro.List[maestro.Build], error) {
			return client.Builds(ctx, &maestro.BuildsOptions{MaxResults: in.Count, Repository: in.Repository, Channel: in.Channel, Commit: in.Commit, BuildNumber: in.BuildNumber})
		})

	addPageTool(r, tool{name: "maestro_channels", title: "Channels", description: "Maestro's channels, by name."},
		flowview.Channels, func(ctx context.Context, in channelsArgs) (*maestro.List[maestro.Channel], error) {
			return client.Channels(ctx, &maestro.ChannelsOptions{Filter: in.Filter, Classification: in.Classification, Compact: in.Compact})
		})

	addPageTool(r, tool{name: "maestro_channel", title: "Channel", description: "One Maestro channel."},
		flowview.Channel, func(ctx context.Context, in channelArgs) (*maestro.Channel, error) {
			return client.Channel(ctx, in.Channel)
		})

	addPageTool(r, tool{name: "maestro_default_channels", title: "Default channels", description: "Which branches publish their builds to which channels (top 200)."},
		flowview.DefaultChannels, func(ctx context.Context, in defaultChannelsArgs) (*maestro.List[maestro.DefaultChannel], error) {
			return client.DefaultChannels(ctx, &maestro.DefaultChannelsOptions{Repository: in.Repository, Branch: in.Branch})
		})

	addPageTool(r, tool{name: "maestro_build_freshness", title: "Age of the daily build", description: "When a channel's daily .NET build was last published. Needs no sign-in."},
		flowview.Freshness, func(ctx context.Context, in freshnessArgs) (*maestro.Freshness, error) {
			return client.BuildFreshness(ctx, in.Channel)
		})

	addPageTool(r, tool{name: "maestro_build_graph", title: "Build graph", description: "The builds that a BAR build depends on, with the longest path and incoherent packages."},
		func(g *maestro.BuildGraph) *flowview.Page { return flowview.BuildGraph(g).Page() },
		func(ctx context.Context, in barBuildArgs) (*maestro.BuildGraph, error) {
			return client.BuildGraph(ctx, in.BuildID)
		})

	addPageTool(r, tool{name: "maestro_flow_graph", title: "Flow graph", description: "The branches and subscriptions of a channel, with the longest path. Can take 45 s."},
		func(g *maestro.FlowGraph) *flowview.Page { return flowview.FlowGraph(g).Page() },
		func(ctx context.Context, in flowGraphArgs) (*maestro.FlowGraph, error) {
			return client.FlowGraph(ctx, in.Channel, &maestro.FlowGraphOptions{
				Days: in.Days, ExcludeArcade: in.IncludeArcade != nil && !*in.IncludeArcade, IncludeBuildTimes: in.IncludeBuildTimes, IncludeDisabled: in.IncludeDisabled,
			})
		})
}
