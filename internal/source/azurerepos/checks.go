package azurerepos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// A checker makes checks of a pull request's policies, builds and statuses. Each list that cannot be read costs a gap.
type checker struct {
	host *Host
	pull *azdo.Pull
	run  *ci.Run

	builds   []azdo.Build // newest first
	statuses []azdo.PullStatus
	claimed  map[int]int // for each pipeline that a policy asks for, the build that counts
	missing  []string    // the blocking policies with no result
}

func (c *checker) read(ctx context.Context) error {
	var policies []azdo.Policy
	var policiesErr, buildsErr, statusesErr error
	err := parallel.Do(ctx,
		func() { policies, policiesErr = c.pull.Policies(ctx) },
		func() { c.builds, buildsErr = c.pull.Builds(ctx) },
		func() { c.statuses, statusesErr = c.pull.Statuses(ctx) })
	c.gap("policies", policiesErr)
	c.gap("builds", buildsErr)
	if errors.Is(statusesErr, azdo.ErrNotFound) && policiesErr == nil {
		// The pull request exists, so it is the route that the server lacks. Any status that is required has a policy.
		c.note("Azure DevOps lists no statuses for the pull request, so only its builds and policies were read.")
	} else {
		c.gap("statuses", statusesErr)
	}
	ofKind := func(kind string) []azdo.Policy {
		return lists.Keep(policies, func(p azdo.Policy) bool { return p.Kind == kind })
	}
	c.claimed = map[int]int{}
	for _, policy := range ofKind("build") {
		c.addBuildPolicy(ctx, policy)
	}
	c.addOtherBuilds(ctx)
	c.addStatuses(ofKind("status"))
	c.noteUnmet(ofKind(""))
	return err
}

func (c *checker) gap(what string, err error) {
	if err != nil {
		c.run.Gaps = append(c.run.Gaps, fmt.Sprintf("The pull request's %s could not be read: %v.", what, err))
	}
}

func (c *checker) note(text string) { c.run.Notes = append(c.run.Notes, text) }

func (c *checker) add(check ci.Check) {
	check.Repo, check.URL = c.run.Repo, cmp.Or(check.URL, c.pull.URL)
	c.run.Checks = append(c.run.Checks, check)
}

// lacks records a policy that has no result which counts.
func (c *checker) lacks(policy azdo.Policy, why string) {
	kind := "optional"
	if policy.Blocking {
		kind, c.missing = "required", append(c.missing, fmt.Sprintf("%s (%s)", policy.Name, why))
	}
	c.note(strings.TrimSpace(fmt.Sprintf("The %s %s %s has no result that counts: %s. %s", kind, policy.Kind, policy.Name, why, policy.BuildURL)))
}

var (
	buildResults = map[string]ci.Result{"": ci.Running, "succeeded": ci.Passed, "partiallySucceeded": ci.Passed, "failed": ci.Failed}
	// A result that is not here, such as one the service adds later, counts as cancelled: it blocks.
	policyResults = map[string]ci.Result{"queued": ci.Running, "running": ci.Running, "approved": ci.Passed, "rejected": ci.Failed, "broken": ci.Failed}
	statusResults = map[string]ci.Result{
		"notSet": ci.Running, "pending": ci.Running, "succeeded": ci.Passed, "failed": ci.Failed, "error": ci.Failed, "notApplicable": ci.Skipped,
	}
)

func checkOf(b azdo.Build) ci.Check {
	result := cmp.Or(buildResults[b.Result], ci.Cancelled)
	return ci.Check{Name: b.DefinitionName, URL: b.WebURL, Result: result, HasIssues: b.Result == "partiallySucceeded"}
}

// buildFor returns the zero Build if the policy's is not listed.
func (c *checker) buildFor(policy azdo.Policy) azdo.Build {
	at := slices.IndexFunc(c.builds, func(b azdo.Build) bool {
		if policy.BuildID > 0 {
			return b.ID == policy.BuildID
		}
		return b.DefinitionID == policy.DefinitionID && policy.Status != "queued"
	})
	if at < 0 {
		return azdo.Build{}
	}
	return c.builds[at]
}

func (c *checker) addBuildPolicy(ctx context.Context, policy azdo.Policy) {
	build := c.buildFor(policy)
	policy.Name = cmp.Or(policy.Name, build.DefinitionName, fmt.Sprint("pipeline ", policy.DefinitionID))
	policy.BuildID, policy.BuildURL = cmp.Or(policy.BuildID, build.ID), cmp.Or(policy.BuildURL, build.WebURL)
	pipeline := cmp.Or(build.DefinitionID, policy.DefinitionID)
	c.claimed[pipeline] = max(c.claimed[pipeline], policy.BuildID)

	check := ci.Check{Name: policy.Name, URL: policy.BuildURL, Result: cmp.Or(policyResults[policy.Status], ci.Cancelled)}
	check.Text = "The policy's status is " + policy.Status + "."
	// A policy lags behind its build, and the build may be running again. The less hopeful of the two counts.
	if own := checkOf(build); build.ID > 0 && own.Result != ci.Passed {
		check.Result = own.Result
	} else {
		check.HasIssues = own.HasIssues
	}
	head := policy.HeadCommit
	if head == "" && build.ID > 0 {
		head, _ = c.headOf(ctx, build) // if that is not known, the policy's word stands
	}
	isOpen := c.pull.Status != "completed"
	switch {
	case head != "" && head != c.pull.HeadCommit:
		c.lacks(policy, "it built an earlier push")
	case policy.Expired && isOpen && (build.ID == 0 || build.Completed()):
		c.lacks(policy, "it has expired")
		if check.Result == ci.Failed {
			c.add(check)
		}
	case policy.Status == "queued" && (policy.BuildID == 0 || build.Completed()):
		c.lacks(policy, "it has not started")
		if check.Result == ci.Failed {
			c.add(check)
		}
	default:
		c.add(check)
		if check.Result == ci.Failed && !policy.Blocking {
			c.note("The policy of " + policy.Name + " is optional, so Azure Repos allows the merge without it.")
		}
	}
}

// addOtherBuilds adds the newest build of each pipeline, unless a policy has told of it.
func (c *checker) addOtherBuilds(ctx context.Context) {
	seen := map[int]bool{}
	for _, build := range c.builds {
		isNewest := !seen[build.DefinitionID]
		if seen[build.DefinitionID] = true; !isNewest || build.ID <= c.claimed[build.DefinitionID] {
			continue
		}
		switch head, err := c.headOf(ctx, build); {
		case err != nil:
			c.run.Gaps = append(c.run.Gaps, fmt.Sprintf("It is not known whether build %d is of the newest push: %v.", build.ID, err))
			c.add(checkOf(build))
		case head == c.pull.HeadCommit:
			c.add(checkOf(build))
		default:
			c.note(fmt.Sprintf("%s has built only an earlier push. %s", build.DefinitionName, build.WebURL))
		}
	}
}

// headOf returns the pull request's commit that a build merged.
func (c *checker) headOf(ctx context.Context, build azdo.Build) (string, error) {
	if head := cmp.Or(build.PullRequest, &azdo.PullRequest{}).HeadCommit; head != "" {
		return head, nil
	}
	return c.host.mergedBy(ctx, c.pull, build.SourceVersion)
}

// addStatuses lets a policy overrule the status that it asks for, which may be out of date or by the wrong author.
func (c *checker) addStatuses(policies []azdo.Policy) {
	statuses := slices.Clone(c.statuses)
	for _, policy := range policies {
		isIt := func(s azdo.PullStatus) bool { return strings.EqualFold(s.Name, policy.Name) }
		status := append(lists.Keep(c.statuses, isIt), azdo.PullStatus{Name: policy.Name})[0]
		statuses = slices.DeleteFunc(statuses, isIt)
		check := c.checkOfStatus(status)
		switch result := cmp.Or(policyResults[policy.Status], ci.Cancelled); {
		case check.Result == ci.Failed:
			c.add(check)
		case result != ci.Running || check.Result == ci.Running && policy.Blocking:
			check.Result = result
			c.add(check)
		default:
			c.lacks(policy, "it has not been posted")
		}
	}
	for _, status := range statuses {
		// A build may leave its coverage pending for good. The build itself says whether there is more to wait for.
		if check := c.checkOfStatus(status); check.Result != ci.Running || !c.isOfOwnBuild(status) {
			c.add(check)
		}
	}
}

func (c *checker) isOfOwnBuild(status azdo.PullStatus) bool {
	ref, err := azdo.ParseRef(status.URL)
	return err == nil && slices.ContainsFunc(c.run.Checks, func(check ci.Check) bool {
		own, _ := azdo.ParseRef(check.URL)
		return own.Build == ref.Build
	})
}

func (c *checker) checkOfStatus(status azdo.PullStatus) ci.Check {
	check := ci.Check{Name: status.Name, URL: status.URL, Commit: c.pull.HeadCommit, Text: status.Description}
	check.Result = cmp.Or(statusResults[status.State], ci.Cancelled)
	// Otherwise the build's own failures would be taken to explain it, and to clear it with them.
	if c.isOfOwnBuild(status) {
		check.URL, check.Text = "", check.Text+"\n"+status.URL
	}
	return check
}

// noteUnmet names the policies that ask something of people, such as reviews. They are no part of CI.
func (c *checker) noteUnmet(policies []azdo.Policy) {
	unmet := lists.Keep(policies, func(p azdo.Policy) bool { return p.Blocking && p.Status != "approved" })
	if len(unmet) > 0 && c.pull.Status == "active" {
		listed := names.Distinct(lists.Map(unmet, func(p azdo.Policy) string { return p.Name }))
		c.note("Apart from CI, the merge waits for these policies: " + english.Some(listed, 5) + ".")
	}
}
