package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/flowview"
	"github.com/hlx-ci/hlx/maestro"
)

const (
	maestroSummary = "dependency flow: subscriptions, channels, official builds and their pull requests"
	maestroHelp    = "A REPO is owner/name or any URL of it. A CHANNEL is an id or a name. A BUILD is an " +
		"id in the Build Asset Registry, and a SUBSCRIPTION a GUID."

	subscriptionsCategory = "Subscriptions"
	registryCategory      = "Builds and channels"
	actionsCategory       = "Actions"
)

func (p *program) maestroGroup() []*cli.Command {
	return []*cli.Command{{
		Name: "maestro", Category: servicesCategory, Usage: maestroSummary, Description: maestroHelp, HideHelpCommand: true, Subcommands: p.maestroCommands(),
	}}
}

func (p *program) maestroCommands() []*cli.Command {
	return slices.Concat(
		inCategory(subscriptionsCategory, p.subscriptionCommands(), p.codeflowCommands()), inCategory(registryCategory, p.registryCommands(), p.graphCommands()),
		inCategory(actionsCategory, p.triggerCommands()), p.cacheCommands(), []*cli.Command{p.maestroGuide()},
	)
}

func inCategory(category string, lists ...[]*cli.Command) []*cli.Command {
	commands := slices.Concat(lists...)
	for _, command := range commands {
		command.Category = category
	}
	return commands
}

// flowQuery is query for a result that has a page.
func flowQuery[T any](p *program, s spec, page func(*T) *flowview.Page, run func(call) (*T, error)) *cli.Command {
	return describable(p, s, run, plain(func(v *view, result *T) { v.page(page(result)) }))
}

func (v *view) page(page *flowview.Page) {
	v.WriteString(page.Text(v.Style))
	for _, note := range page.Notes {
		v.note(note)
	}
}

// withBuild reads the first argument as a build's id.
func withBuild[T any](run func(call, int) (*T, error)) func(call) (*T, error) {
	return func(c call) (*T, error) {
		id, err := ids(c, 0, "build")
		if err != nil {
			return nil, err
		}
		return run(c, id[0])
	}
}

func countFlag(standard string) cli.Flag { return number("count", "list at most `N`", standard, "top") }

func channelFlag() cli.Flag {
	return &cli.StringFlag{Name: "channel-name", Aliases: []string{"channel"}, Usage: "only on `CHANNEL`"}
}

func (p *program) subscriptionCommands() []*cli.Command {
	return []*cli.Command{
		flowQuery(p, spec{name: "subscriptions", summary: "list the enabled subscriptions", flags: []cli.Flag{
			word("source-repository", "only from `REPO`"), word("target-repository", "only into `REPO`"), channelFlag(), word("target-branch", "only into `BRANCH`"),
			toggle("include-disabled", "list the disabled ones too"), countFlag("200"),
		}}, flowview.Subscriptions, func(c call) (*maestro.List[maestro.Subscription], error) {
			return p.Maestro.Subscriptions(c.ctx, &maestro.SubscriptionsOptions{
				MaxResults: c.Int("count"), SourceRepository: c.String("source-repository"), TargetRepository: c.String("target-repository"),
				Channel: c.String("channel-name"), TargetBranch: c.String("target-branch"), IncludeDisabled: c.Bool("include-disabled"),
			})
		}),

		flowQuery(p, spec{name: "subscription", args: "SUBSCRIPTION", minArgs: 1, maxArgs: 1, summary: "describe one, and say where it stands"},
			flowview.Subscription, func(c call) (*maestro.SubscriptionHealth, error) { return p.Maestro.Subscription(c.ctx, c.arg(0)) }),

		describable(p, spec{
			name: "subscription-health", aliases: []string{"health"}, args: "REPO", minArgs: 1, maxArgs: 1, progress: "sources read",
			summary: "say which flows into a repository are held up, and why",
			help:    "Stale means blocked, overdue or unknown. Being behind is not enough.",
			flags: []cli.Flag{
				toggle("stale-only", "leave out those that need nobody"), toggle("compact", "one line for each"),
				word("channel-filter", "only channels whose name holds `TEXT`"), word("source-repo-filter", "only sources whose name holds `TEXT`"),
				toggle("include-commit-details", "list the newest commits that have not flowed"), toggle("validate", "check the stale ones against the target on GitHub"),
				countFlag("500"),
			},
		}, p.subscriptionHealth, func(c call, v *view, h *diagnose.FlowHealth) error {
			v.page(flowview.Health(h, c.Bool("compact"), "--compact"))
			return nil
		}),

		flowQuery(p, spec{name: "subscription-history", args: "SUBSCRIPTION", minArgs: 1, maxArgs: 1, summary: "list the steps that Maestro began", flags: []cli.Flag{countFlag("30")}},
			flowview.History, func(c call) (*maestro.List[maestro.HistoryItem], error) {
				return p.Maestro.History(c.ctx, c.arg(0), &maestro.ListOptions{MaxResults: c.Int("count")})
			}),

		flowQuery(p, spec{name: "subscription-outcomes", args: "[SUBSCRIPTION]", maxArgs: 1, summary: "list how updates ended, newest first", flags: []cli.Flag{
			word("subscription-id", "only of `SUBSCRIPTION`"), number("build-id", "only of `BUILD`", "any"), word("outcome-type", "only of `TYPE`, such as failure or hasConflict"),
			word("after", "only from `TIME`, such as 2026-03-04"), word("before", "only up to `TIME`"), countFlag("20"),
		}}, flowview.Outcomes, func(c call) (*maestro.List[maestro.Outcome], error) {
			return p.Maestro.Outcomes(c.ctx, &maestro.OutcomesOptions{
				MaxResults: c.Int("count"), Subscription: cmp.Or(c.arg(0), c.String("subscription-id")), BuildID: c.Int("build-id"),
				Type: maestro.OutcomeType(c.String("outcome-type")), After: c.String("after"), Before: c.String("before"),
			})
		}),
	}
}

func (p *program) subscriptionHealth(c call) (*diagnose.FlowHealth, error) {
	client, err := p.diagnoseClient()
	if err != nil {
		return nil, err
	}
	return client.FlowHealth(c.ctx, c.arg(0), &diagnose.FlowHealthOptions{
		HealthOptions: maestro.HealthOptions{MaxResults: c.Int("count"), ChannelFilter: c.String("channel-filter"), SourceFilter: c.String("source-repo-filter"), Progress: c.progress},
		StaleOnly:     c.Bool("stale-only"), Compact: c.Bool("compact"), IncludeCommitDetails: c.Bool("include-commit-details"), Validate: c.Bool("validate"),
	})
}

func (p *program) codeflowCommands() []*cli.Command {
	return []*cli.Command{
		flowQuery(p, spec{name: "codeflow-prs", summary: "list the pull requests that Maestro tracks", flags: []cli.Flag{channelFlag(), countFlag("200")}},
			flowview.PullRequests, func(c call) (*maestro.List[maestro.PullRequest], error) {
				return p.Maestro.PullRequests(c.ctx, &maestro.PullRequestsOptions{MaxResults: c.Int("count"), Channel: c.String("channel-name")})
			}),

		flowQuery(p, spec{name: "tracked-pr", aliases: []string{"codeflow-pr"}, args: "SUBSCRIPTION", minArgs: 1, maxArgs: 1, summary: "show a subscription's open pull request"},
			flowview.Tracked, func(c call) (*maestro.Tracked, error) { return p.Maestro.TrackedPullRequest(c.ctx, c.arg(0)) }),

		flowQuery(p, spec{name: "codeflow-statuses", args: "[REPO]", maxArgs: 1, summary: "show the flow into and out of the VMR, by default dotnet/dotnet", flags: []cli.Flag{
			word("repository-url", "the VMR, as `REPO`"), &cli.StringFlag{Name: "branch", Usage: "the VMR's `BRANCH`", DefaultText: "main"}, countFlag("200"),
		}}, flowview.Codeflows, func(c call) (*maestro.List[maestro.Codeflow], error) {
			return p.Maestro.Codeflows(c.ctx, &maestro.CodeflowsOptions{MaxResults: c.Int("count"), Repository: cmp.Or(c.arg(0), c.String("repository-url")), Branch: c.String("branch")})
		}),

		flowQuery(p, spec{name: "backflow-status", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "say how far a build of the VMR has flowed back, if that was computed"},
			flowview.Backflow, withBuild(func(c call, id int) (*maestro.BackflowStatus, error) { return p.Maestro.BackflowStatus(c.ctx, id) })),
	}
}

func (p *program) triggerCommands() []*cli.Command {
	const once = "The same trigger is not sent again for two minutes, by any hlx process of this user."
	return []*cli.Command{
		flowQuery(p, spec{
			name: "trigger-subscription", args: "SUBSCRIPTION [BUILD]", minArgs: 1, maxArgs: 2, offline: true, summary: "flow a build now",
			help:   "For the latest build, give the subscription's source and channel in place of BUILD.\n" + once,
			params: map[string]string{"buildId": "its id"},
			flags: []cli.Flag{
				number("build-id", "the `BUILD`, if it is not an argument", "none"), word("source-repository", "flow the latest build of `REPO`"), channelFlag(),
				toggle("force", "overwrite the open pull request, which can undo people's commits"),
			},
		}, flowview.Trigger, func(c call) (*maestro.Trigger, error) {
			build, err := ids(c, 1, "build")
			if err != nil {
				return nil, err
			}
			if flag := c.Int("build-id"); flag != 0 && build[0] != 0 && flag != build[0] {
				return nil, fault.Invalid(fmt.Sprintf("the build is given as both %d and %d: give one", build[0], flag))
			}
			return p.Maestro.TriggerSubscription(c.ctx, c.arg(0), &maestro.TriggerOptions{
				BuildID: cmp.Or(build[0], c.Int("build-id")), SourceRepository: c.String("source-repository"), Channel: c.String("channel-name"), Force: c.Bool("force"),
			})
		}),

		flowQuery(p, spec{name: "trigger-daily-update", offline: true, summary: "start every daily subscription that is behind, in all repositories", help: once},
			flowview.Trigger, func(c call) (*maestro.Trigger, error) { return p.Maestro.TriggerDailyUpdate(c.ctx) }),

		flowQuery(p, spec{name: "clear-cache", offline: true, summary: "empty the whole cache, but keep the triggers' cooldowns"},
			flowview.Cleared, func(c call) (*flowview.Clearing, error) {
				return &flowview.Clearing{Cleared: true}, p.Maestro.ClearCache(c.ctx)
			}),
	}
}
