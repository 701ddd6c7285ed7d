package fake

import (
	"fmt"
	"time"
)

// The sample's channel, and its subscriptions by what holds each one up.
const (
	SampleChannel = 8297

	FlowCurrent    = "0b6f3c1e-52aa-4c0d-9e11-7d2f00a1b2c3"
	FlowFailingPR  = "1c7a4d2f-52aa-4c0d-9e11-7d2f00a1b2c3"
	FlowConflict   = "2d8b5e3a-52aa-4c0d-9e11-7d2f00a1b2c3"
	FlowFailed     = "3e9c6f4b-52aa-4c0d-9e11-7d2f00a1b2c3"
	FlowManual     = "4fad7a5c-52aa-4c0d-9e11-7d2f00a1b2c3"
	FlowDisabled   = "5abe8b6d-52aa-4c0d-9e11-7d2f00a1b2c3"
	FlowBackBehind = "6bcf9c7e-52aa-4c0d-9e11-7d2f00a1b2c3"
)

// SampleDay is the day of the sample's last activity, a Wednesday.
var SampleDay = time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)

// SampleFlows returns the flow into the sample's repository, which plays the
// VMR. Its red pull request is that of one subscription.
func SampleFlows() Flows {
	const (
		github  = "https://github.com/acme/"
		vmr     = "https://github.com/" + SampleRepo
		signing = "https://dev.azure.com/acme/internal/_git/signing"
		tools   = 2
	)
	on := []int{SampleChannel}
	at := func(day, hour int) time.Time {
		return SampleDay.AddDate(0, 0, day).Add(time.Duration(hour) * time.Hour)
	}
	flows := Flows{
		Channels: []Channel{{SampleChannel, ".NET 11.0.1xx SDK", "product"}, {8298, ".NET 11", "product"}, {5173, ".NET 10.0.1xx SDK", "product"}, {tools, ".NET Eng - Latest", "tools"}},
		Builds: []BARBuild{
			{ID: 301800, Repo: github + "arcade", Date: at(-6, 9), Channels: []int{tools, SampleChannel}},
			{ID: 301870, Repo: signing, Date: at(-5, 7), Channels: on},
			{ID: 301900, Repo: github + "dialer", Date: at(-5, 8), Channels: on, Dependencies: map[int]float64{301800: 95}},
			{ID: 301930, Repo: github + "parser", Date: at(-5, 11), Channels: on},
			{ID: 301960, Repo: vmr, Date: at(-4, 9), Channels: on},
			{ID: 301990, Repo: github + "core", Date: at(-3, 8), Channels: on, Dependencies: map[int]float64{301800: 310}},
			{ID: 302020, Repo: github + "dialer", Date: at(-2, 8), Channels: on},
			{ID: 302050, Repo: github + "arcade", Date: at(-2, 9), Channels: []int{tools, SampleChannel}},
			{ID: 302070, Repo: signing, Date: at(-2, 10), Channels: on},
			{ID: 302100, Repo: github + "parser", Date: at(-1, 11), Channels: on},
			{ID: 302140, Repo: github + "dialer", Date: at(-1, 20), Channels: on},
			{ID: 302150, Repo: github + "dialer", Date: at(-1, 21)},
			{ID: 302180, Repo: vmr, Date: at(-1, 22), Channels: on, AzDOBuild: SampleBuild - 10, Dependencies: map[int]float64{301900: 60, 301990: 45}},
		},
		Subscriptions: []Subscription{
			{ID: FlowCurrent, Source: github + "core", Target: vmr, Applied: 301990, TargetDirectory: "core", History: 4},
			{ID: FlowFailingPR, Source: github + "dialer", Target: vmr, Applied: 301900, TargetDirectory: "dialer", History: 3},
			{ID: FlowConflict, Source: github + "parser", Target: vmr, Applied: 301930, TargetDirectory: "parser"},
			{ID: FlowFailed, Source: signing, Target: vmr, Applied: 301870, Frequency: "everyBuild"},
			{ID: FlowManual, Source: github + "arcade", Target: vmr, Applied: 301800, Frequency: "none"},
			{ID: FlowDisabled, Source: github + "dialer", Target: vmr, Branch: "release/11.0", Applied: 301900, Disabled: true},
			{ID: FlowBackBehind, Source: vmr, Target: github + "core", Applied: 301960, SourceDirectory: "core"},
		},
		PullRequests: []TrackedPull{{URL: vmr + "/pull/42", Subscriptions: []string{FlowFailingPR}, Build: 302140, Date: at(0, 5)}},
		Outcomes: []FlowOutcome{
			{Subscription: FlowFailingPR, Type: "updated", Message: "The pull request was updated", Build: 302140, Date: at(0, 5), URL: vmr + "/pull/42"},
			{Subscription: FlowConflict, Type: "hasConflict", Message: "Conflict in src/parser/eng/Versions.props", Build: 302100, Date: at(0, 6)},
		},
	}
	for i := range flows.Subscriptions {
		flows.Subscriptions[i].Channel = SampleChannel
	}
	for _, repo := range []string{github + "arcade", github + "core", github + "dialer", github + "parser", signing, vmr} {
		flows.DefaultChannels = append(flows.DefaultChannels, DefaultChannel{Repo: repo, Branch: "main", Channel: SampleChannel})
	}
	for hour := range 3 {
		flows.Outcomes = append(flows.Outcomes, FlowOutcome{Subscription: FlowFailed, Type: "failure", Message: "Package Acme.Signing 4.2.0 was not found in any feed", Build: 302070, Date: at(-2, 11+hour)})
	}
	return flows
}

// BusyTarget is where ManyFlows lead.
const BusyTarget = "https://github.com/dotnet/dotnet"

// ManyFlows returns code flows into one repository, spread over sources and four
// channels, so that no two share both. The first few are stale, in three ways.
func ManyFlows(subscriptions, sources, stale int) Flows {
	var flows Flows
	for i := range subscriptions {
		name, channel := fmt.Sprintf("component-libraries-%02d", i%sources), 1+i/sources
		s := Subscription{
			ID: fmt.Sprintf("%08x-52aa-4c0d-9e11-7d2f00a1b2c3", i), Source: "https://github.com/dotnet/" + name, Target: BusyTarget,
			Branch: fmt.Sprintf("release/%d.0.1xx", 7+channel), Channel: channel, TargetDirectory: name, Applied: 300_000 + i,
		}
		if i%sources == 0 {
			flows.Channels = append(flows.Channels, Channel{channel, fmt.Sprintf(".NET %d.0.1xx SDK", 7+channel), "product"})
		}
		for day := range map[bool]int{true: 13, false: 1}[i < stale] {
			flows.Builds = append(flows.Builds, BARBuild{ID: s.Applied + day*subscriptions, Repo: s.Source, Date: SampleDay.AddDate(0, 0, day-14), Channels: []int{channel}})
		}
		if newest := flows.Builds[len(flows.Builds)-1].ID; i < stale && i%3 == 0 {
			flows.PullRequests = append(flows.PullRequests, TrackedPull{URL: fmt.Sprint(BusyTarget, "/pull/", 5000+i), Subscriptions: []string{s.ID}, Build: newest, Date: SampleDay, Conflict: true})
		} else if i < stale && i%3 == 1 {
			flows.Outcomes = append(flows.Outcomes, FlowOutcome{Subscription: s.ID, Type: "failure", Message: "The patch does not apply", Build: newest, Date: SampleDay})
		}
		flows.Subscriptions = append(flows.Subscriptions, s)
	}
	return flows
}
