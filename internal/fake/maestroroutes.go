package fake

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (c maestroCall) listChannels() {
	listed := only(c.Channels, func(channel Channel) bool { return c.passes("classification", channel.Classification) })
	c.ok(array(listed, func(channel Channel) string { return c.channelJSON(channel.ID) }))
}

func (c maestroCall) listDefaultChannels() {
	listed := only(c.DefaultChannels, func(d DefaultChannel) bool {
		branch := branchOf(c.param("branch"))
		return c.passes("repository", d.Repo) && c.passesChannel(d.Channel) && c.passes("enabled", strconv.FormatBool(!d.Disabled)) && (branch == "" || branch == d.Branch)
	})
	c.ok(array(listed, func(d DefaultChannel) string {
		return fmt.Sprintf(`{"id":%d,"repository":%s,"branch":%s,"channel":%s,"enabled":%t}`,
			7000+slices.Index(c.DefaultChannels, d), quote(d.Repo), quote(d.Branch), c.channelJSON(d.Channel), !d.Disabled)
	}))
}

func branchOf(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

func (c maestroCall) listSubscriptions() {
	listed := only(c.Subscriptions, func(s Subscription) bool {
		return c.passes("sourceRepository", s.Source) && c.passes("targetRepository", s.Target) && c.passesChannel(s.Channel) && c.passes("enabled", strconv.FormatBool(!s.Disabled))
	})
	slices.Reverse(listed) // the order is nobody's
	c.ok(array(listed, func(s Subscription) string { return c.subscriptionJSON(s, 0) }))
}

func (c maestroCall) listHistory(s Subscription) {
	ages := make([]int, s.History)
	for i := range ages {
		ages[i] = i
	}
	writeMaestroPage(c, ages, func(age int) string {
		return fmt.Sprintf(`{"timestamp":%s,"errorMessage":null,"success":false,"subscriptionId":%q,"action":%q,"retryUrl":"https://maestro.dot.net/"}`,
			dateJSON(SampleDay.Add(-time.Duration(age)*time.Hour)), s.ID, []string{"MergingPullRequest", "ApplyingUpdates"}[age%2])
	})
}

func (c maestroCall) matchingBuilds() []BARBuild {
	return newestBuildsFirst(only(c.Builds, func(b BARBuild) bool {
		return c.passes("repository", b.Repo, b.mirror()) && c.passesChannel(b.Channels...) && c.passes("commit", BARCommit(b.ID)) &&
			c.passes("buildNumber", b.number()) && c.within("notBefore", "notAfter", b.Date)
	}))
}

func (c maestroCall) listedBuildJSON(b BARBuild) string {
	if c.param("loadCollections") == "true" {
		return c.buildJSON(b, buildWithAssets, 0)
	}
	return c.buildJSON(b, bareBuild, 0)
}

func (c maestroCall) listBuilds() { writeMaestroPage(c, c.matchingBuilds(), c.listedBuildJSON) }

func (c maestroCall) serveLatest() {
	if builds := c.matchingBuilds(); len(builds) > 0 {
		c.ok(c.listedBuildJSON(builds[0]))
	} else {
		c.missing()
	}
}

func (c maestroCall) serveBuildGraph(root BARBuild) {
	var members []string
	for queue, i := []int{root.ID}, 0; i < len(queue); i++ {
		b, known := c.build(queue[i])
		if !known {
			continue
		}
		form := buildInGraph
		if i == 0 {
			form = rootOfGraph
		}
		members = append(members, fmt.Sprintf(`"%d":%s`, b.ID, c.buildJSON(b, form, len(c.newerThan(b, b.Channels...)))))
		queue = append(queue, only(slices.Sorted(maps.Keys(b.Dependencies)), func(id int) bool { return !slices.Contains(queue, id) })...)
	}
	c.ok(`{"builds":{` + strings.Join(members, ",") + `}}`)
}

func (f Flows) outcomesWhere(keep func(FlowOutcome) bool) []FlowOutcome {
	outcomes := only(f.Outcomes, keep)
	slices.SortStableFunc(outcomes, func(a, b FlowOutcome) int { return b.Date.Compare(a.Date) })
	return outcomes
}

func (c maestroCall) listOutcomes() {
	limit := number(c.r, "limit")
	if c.param("limit") == "" {
		limit = 100
	}
	listed := c.outcomesWhere(func(o FlowOutcome) bool {
		s, _ := c.subscription(o.Subscription)
		kind := c.param("subscriptionOutcomeType")
		return c.passes("subscriptionId", o.Subscription) && c.passes("buildId", strconv.Itoa(o.Build)) && c.within("after", "before", o.Date) &&
			(kind == "" || strings.EqualFold(kind, o.Type)) && strings.Contains(s.Source+"\n"+s.Target+"\n"+s.branch(), c.param("search"))
	})
	switch {
	case limit < 1 || limit > 1000:
		writeJSON(c.w, http.StatusBadRequest, `{"message":"limit must be between 1 and 1000"}`)
	case len(listed) == 0 && c.NoOutcomesIs404:
		c.missing()
	default:
		c.ok(array(listed[:min(len(listed), limit)], func(o FlowOutcome) string {
			s, _ := c.subscription(o.Subscription)
			return outcomeOfFlowJSON(o, s)
		}))
	}
}

// serveTracked does not find a batch, which is filed under its branch.
func (c maestroCall) serveTracked() {
	if p, ok := c.pullOf(strings.ToLower(c.r.PathValue("id"))); ok && len(p.Subscriptions) == 1 {
		c.ok(c.trackedJSON(p))
	} else {
		c.missing()
	}
}

func (c maestroCall) listBranchPolicies() {
	s, ok := firstOf(c.Subscriptions, func(s Subscription) bool {
		return s.Batched && !s.MergedByHand && c.passes("repository", s.Target) && c.passes("branch", s.branch())
	})
	if !ok {
		c.ok("[]")
		return
	}
	c.ok(fmt.Sprintf(`[{"repository":%s,"branch":%s,"mergePolicies":[{"name":"AllChecksSuccessful","properties":{"ignoreChecks":["license/cla"]}}]}]`, quote(s.Target), quote(s.branch())))
}

func (c maestroCall) listCodeflows() {
	if c.param("repositoryUrl") == "" || c.param("branch") == "" {
		write(c.w, http.StatusBadRequest, "text/plain", "repositoryUrl and branch are required")
		return
	}
	forward, back := map[string]Subscription{}, map[string]Subscription{}
	mappings := map[string]bool{}
	for _, s := range c.Subscriptions {
		if s.TargetDirectory != "" && c.passes("repositoryUrl", s.Target) && c.passes("branch", s.branch()) {
			forward[s.TargetDirectory], mappings[s.TargetDirectory] = s, true
		} else if s.SourceDirectory != "" && c.passes("repositoryUrl", s.Source) && c.passes("branch", "main") {
			back[s.SourceDirectory], mappings[s.SourceDirectory] = s, true
		}
	}
	c.ok(array(slices.Collect(maps.Keys(mappings)), func(name string) string {
		branch := ""
		if back[name].ID != "" {
			branch = back[name].branch()
		}
		return fmt.Sprintf(`{"mappingName":%s,"repositoryUrl":%s,"repositoryBranch":%s,"forwardFlow":%s,"backflow":%s}`,
			quote(name), quoteOrNull(cmp.Or(forward[name].Source, back[name].Target)), quoteOrNull(branch), c.flowJSON(forward[name]), c.flowJSON(back[name]))
	}))
}

// serveFlowGraph gives everything for a channel that it does not know. It has
// times, and so a longest path, only when asked: that of the first subscription.
func (c maestroCall) serveFlowGraph() {
	channel, known := firstOf(c.Channels, func(channel Channel) bool { return channel.ID == number(c.r, "id") })
	listed := only(c.Subscriptions, func(s Subscription) bool {
		return (!known || s.Channel == channel.ID) && (!s.Disabled || c.param("includeDisabledSubscriptions") == "true") &&
			(!strings.HasSuffix(s.Source, "/arcade") || c.param("includeArcade") != "false")
	})
	timed := c.param("includeBuildTimes") == "true"
	var nodes, edges []string
	ids := map[[2]string]string{}
	node := func(repo, branch string, longest bool) string {
		key := [2]string{repo, branch}
		if ids[key] == "" {
			ids[key] = rand.Text()
			minutes := map[bool]float64{true: 42.5}[timed]
			nodes = append(nodes, fmt.Sprintf(`{"id":%q,"repository":%s,"branch":%s,"officialBuildTime":%g,"prBuildTime":%g,"bestCasePathTime":%g,"worstCasePathTime":%g,`+
				`"goalTimeInMinutes":0,"onLongestBuildPath":%t,"inputChannels":[],"outputChannels":[%s]}`, ids[key], quote(repo), quote(branch), minutes, minutes/2, 2*minutes, 3*minutes, longest, quote(channel.Name)))
		}
		return ids[key]
	}
	for i, s := range listed {
		longest, back := timed && i == 0, s.SourceDirectory != ""
		edges = append(edges, fmt.Sprintf(`{"fromId":%q,"toId":%q,"subscriptionId":%q,"channelName":%s,"onLongestBuildPath":%t,"isToolingOnly":false,"backEdge":%t,"partOfCycle":null}`,
			node(s.Source, "main", longest), node(s.Target, s.branch(), longest), s.ID, quote(channel.Name), longest, back && timed))
	}
	c.ok(`{"flowRefs":[` + strings.Join(nodes, ",") + `],"flowEdges":[` + strings.Join(edges, ",") + `]}`)
}
