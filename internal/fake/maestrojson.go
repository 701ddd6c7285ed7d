package fake

import (
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// BARCommit is the commit of a build in the registry. It ends in the build's id.
func BARCommit(build int) string {
	sum := sha1.Sum([]byte(strconv.Itoa(build)))
	return fmt.Sprintf("%x%08d", sum[:16], build)
}

func dateJSON(t time.Time) string { return quote(t.UTC().Format(time.RFC3339)) }

func (s Subscription) branch() string { return cmp.Or(s.Branch, "main") }

func (b BARBuild) number() string { return fmt.Sprintf("%s.%d", b.Date.Format("20060102"), b.ID%100) }

// mirror is where the official build runs.
func (b BARBuild) mirror() string {
	if strings.Contains(b.Repo, "/_git/") {
		return b.Repo
	}
	return "https://dev.azure.com/dnceng/internal/_git/" + path.Base(path.Dir(b.Repo)) + "-" + path.Base(b.Repo)
}

func (f Flows) channelJSON(id int) string {
	channel, ok := firstOf(f.Channels, func(channel Channel) bool { return channel.ID == id })
	if !ok {
		return "null"
	}
	return fmt.Sprintf(`{"id":%d,"name":%s,"classification":%s}`, id, quote(channel.Name), quote(channel.Classification))
}

// buildForm says which of a build's lists are loaded. The others are null.
type buildForm struct{ channelsAndAssets, dependencies, incoherencies bool }

var (
	bareBuild       = buildForm{}
	buildWithAssets = buildForm{channelsAndAssets: true}
	wholeBuild      = buildForm{channelsAndAssets: true, dependencies: true}
	buildInGraph    = buildForm{dependencies: true}
	rootOfGraph     = buildForm{dependencies: true, incoherencies: true}
)

func (f Flows) buildJSON(b BARBuild, form buildForm, staleness int) string {
	channels, assets, dependencies, incoherencies := "null", "null", "null", "null"
	if form.channelsAndAssets {
		channels = array(b.Channels, f.channelJSON)
		assets = fmt.Sprintf(`[{"id":%d1,"name":"Widget.Core","version":"11.0.0-preview.%[1]d","buildId":%[1]d,"nonShipping":false,"locations":null}]`, b.ID)
	}
	if form.dependencies {
		dependencies = array(slices.Sorted(maps.Keys(b.Dependencies)), func(id int) string {
			return fmt.Sprintf(`{"buildId":%d,"isProduct":true,"timeToInclusionInMinutes":%g}`, id, b.Dependencies[id])
		})
	}
	if form.incoherencies && len(b.Dependencies) > 1 {
		incoherencies = fmt.Sprintf(`[{"name":"Widget.Core","version":"11.0.0-preview.1","repository":"https://github.com/acme/core","commit":%q}]`, BARCommit(1))
	}
	account, project, github, githubBranch := "dnceng", "internal", quote(b.Repo), `"main"`
	if b.AzDOBuild != 0 {
		account, project = "dnceng-public", "public"
	}
	if b.Repo == b.mirror() {
		github, githubBranch = "null", "null"
	}
	return fmt.Sprintf(`{"id":%d,"commit":%q,"azureDevOpsBuildId":%d,"azureDevOpsBuildDefinitionId":679,"azureDevOpsAccount":%q,"azureDevOpsProject":%q,`+
		`"azureDevOpsBuildNumber":%q,"azureDevOpsRepository":%s,"azureDevOpsBranch":"refs/heads/main","gitHubRepository":%s,"gitHubBranch":%s,"dateProduced":%s,`+
		`"channels":%s,"assets":%s,"dependencies":%s,"incoherencies":%s,"staleness":%d,"released":false,"stable":false}`,
		b.ID, BARCommit(b.ID), cmp.Or(b.AzDOBuild, 2_600_000+b.ID), account, project, b.number(), quote(b.mirror()), github, githubBranch, dateJSON(b.Date),
		channels, assets, dependencies, incoherencies, staleness)
}

func (f Flows) subscriptionJSON(s Subscription, staleness int) string {
	applied, policies := "null", `[{"name":"Standard","properties":{}}]`
	if b, ok := f.build(s.Applied); ok {
		applied = f.buildJSON(b, bareBuild, staleness)
	}
	if s.IgnoredCheck != "" {
		policies = `[{"name":"DontAutomergeDowngrades","properties":null},{"name":"AllChecksSuccessful","properties":{"ignoreChecks":[` + quote(s.IgnoredCheck) + `]}}]`
	}
	if s.Batched || s.MergedByHand {
		policies = "[]"
	}
	return fmt.Sprintf(`{"id":%q,"channel":%s,"sourceRepository":%s,"targetRepository":%s,"targetBranch":%s,`+
		`"policy":{"batchable":%t,"updateFrequency":%q,"mergePolicies":%s},"lastAppliedBuild":%s,"enabled":%t,"sourceEnabled":%t,"autoApprove":false,`+
		`"sourceDirectory":%s,"targetDirectory":%s,"pullRequestFailureNotificationTags":null,"excludedAssets":[]}`,
		s.ID, f.channelJSON(s.Channel), quote(s.Source), quote(s.Target), quote(s.branch()), s.Batched, cmp.Or(s.Frequency, "everyDay"), policies, applied,
		!s.Disabled, s.SourceDirectory+s.TargetDirectory != "", quoteOrNull(s.SourceDirectory), quoteOrNull(s.TargetDirectory))
}

// outcomeOfFlowJSON has null for the repositories of a zero subscription.
func outcomeOfFlowJSON(o FlowOutcome, s Subscription) string {
	branch := ""
	if s.ID != "" {
		branch = s.branch()
	}
	return fmt.Sprintf(`{"operationId":"%032x","subscriptionId":%q,"buildId":%d,"date":%s,"message":%s,"type":%q,"sourceRepository":%s,"targetRepository":%s,"targetBranch":%s,"prUrl":%s}`,
		o.Date.Unix(), o.Subscription, cmp.Or(o.Build, -1), dateJSON(o.Date), quote(o.Message), o.Type, quoteOrNull(s.Source), quoteOrNull(s.Target), quoteOrNull(branch), quoteOrNull(o.URL))
}

func (f Flows) trackedJSON(p TrackedPull) string {
	first, _ := f.subscription(p.Subscriptions[0])
	id, channel, created := first.ID, f.channelJSON(first.Channel), p.Date
	if len(p.Subscriptions) > 1 {
		encode := base64.StdEncoding.EncodeToString
		id, channel, created = encode([]byte(first.Target))+":"+encode([]byte(first.branch())), "null", time.Time{}
	}
	updates := array(p.Subscriptions, func(id string) string {
		s, _ := f.subscription(id)
		return fmt.Sprintf(`{"sourceRepository":%s,"subscriptionId":%q,"buildId":%d}`, quote(s.Source), id, p.Build)
	})
	return fmt.Sprintf(`{"id":%q,"url":%s,"channel":%s,"targetBranch":%s,"sourceEnabled":%t,"lastUpdate":%s,"lastCheck":%s,"nextCheck":null,"updates":%s,`+
		`"headBranch":"darc-main-77aa","nextBuildsToApply":{},"creationDate":%s}`,
		id, quote(p.URL), channel, quote(first.branch()), first.SourceDirectory+first.TargetDirectory != "", dateJSON(p.Date), dateJSON(p.Date.Add(time.Hour)), updates, dateJSON(created))
}

func (f Flows) flowJSON(s Subscription) string {
	if s.ID == "" {
		return "null"
	}
	var newer []BARBuild
	if applied, ok := f.build(s.Applied); ok {
		newer = f.newerThan(applied, s.Channel)
	}
	pull, newest, newestDate, outcome := "null", "null", "null", "null"
	p, open := f.pullOf(s.ID)
	if open {
		pull = f.trackedJSON(p)
	}
	if len(newer) > 0 {
		newest, newestDate = strconv.Itoa(newer[0].ID), dateJSON(newer[0].Date)
	}
	if outcomes := f.outcomesWhere(func(o FlowOutcome) bool { return o.Subscription == s.ID }); len(outcomes) > 0 {
		outcome = outcomeOfFlowJSON(outcomes[0], Subscription{})
	}
	return fmt.Sprintf(`{"subscription":%s,"activePullRequest":%s,"newestBuildId":%s,"newestBuildDate":%s,"latestOutcome":%s,"hasFailingCodeflowCheck":%t}`,
		f.subscriptionJSON(s, len(newer)), pull, newest, newestDate, outcome, p.Conflict)
}

// backflowJSON says 0 for a subscription with nothing applied, as the service does when it cannot count.
func (f Flows) backflowJSON(vmr BARBuild) string {
	statuses := array(only(f.Subscriptions, func(s Subscription) bool { return s.Source == vmr.Repo && s.SourceDirectory != "" }), func(s Subscription) string {
		last, distance := "", 0
		if s.Applied != 0 {
			last, distance = BARCommit(s.Applied), commitsBetween(s.Applied, vmr.ID)
		}
		return fmt.Sprintf(`{"targetRepository":%s,"targetBranch":%s,"lastBackflowedSha":%s,"commitDistance":%d,"subscriptionId":%q}`, quote(s.Target), quote(s.branch()), quoteOrNull(last), distance, s.ID)
	})
	return fmt.Sprintf(`{"vmrCommitSha":%q,"computationTimestamp":%s,"branchStatuses":{"main":{"branch":"main","defaultChannelId":%d,"subscriptionStatuses":%s}}}`,
		BARCommit(vmr.ID), dateJSON(vmr.Date.Add(time.Hour)), vmr.Channels[0], statuses)
}

// commitsBetween has one commit for every ten ids.
func commitsBetween(oldBuild, newBuild int) int { return (newBuild - oldBuild + 9) / 10 }
