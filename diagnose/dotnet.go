package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/flow"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/source/azurerepos"
	"github.com/hlx-ci/hlx/internal/source/github"
)

// What is particular to .NET's own builds. The sources get it as data.

const (
	knownIssueLabel  = "Known Build Error"
	dotnetPublicOrg  = "dnceng-public"
	dotnetSharedRepo = "dotnet/dnceng" // its known issues apply to every build of .NET's organizations
)

func isDotnetOrg(org string) bool { return strings.HasPrefix(org, "dnceng") }

// issueRepos returns the repositories whose known issues apply to a run.
func issueRepos(run *ci.Run) []string {
	if isDotnetOrg(run.Owner) && !strings.EqualFold(run.Repo, dotnetSharedRepo) {
		return []string{run.Repo, dotnetSharedRepo}
	}
	return []string{run.Repo}
}

// homeOfIssue returns the repository on GitHub that takes a new known issue of a run, if there is one, and the issue's labels.
func homeOfIssue(run *ci.Run, isOutage bool) (repo string, labels []string) {
	if !azurerepos.Has(run.Repo) {
		repo = run.Repo
	}
	switch {
	case !isDotnetOrg(run.Owner):
		return repo, []string{knownIssueLabel}
	case isOutage || repo == "":
		return dotnetSharedRepo, []string{knownIssueLabel, "First Responder", "Detected By - Customer"}
	}
	return repo, []string{knownIssueLabel, "blocking-clean-ci"}
}

func isAnalysis(check string) bool {
	return strings.EqualFold(check, "Build Analysis") || strings.EqualFold(check, "Build Insights")
}

// isAnalysisApp is true of the analysis itself, which may link to a build, and not of a workflow's job with its name.
func isAnalysisApp(check ci.Check) bool {
	return isAnalysis(check.Name) && check.App != github.ActionsApp
}

// sumsUpOthers is true of a check that fails only because others have.
func sumsUpOthers(check string) bool {
	return isAnalysis(check) || (strings.HasPrefix(check, "Maestro auto-merge") && strings.Contains(strings.ToLower(check), "checks"))
}

func subscriptionNotes(description string) []string {
	ids := flow.SubscriptionsIn(description)
	if len(ids) == 0 {
		return nil
	}
	const note = "Maestro opened this pull request for subscription %s. Diagnose subscription:%s for the whole flow."
	return []string{fmt.Sprintf(note, english.Some(ids, 5), ids[0])}
}

const maxFailuresListed, maxItemsListed = 100, 100 // the items are those of one Helix job

// BuildAnalysis is a build's failures, sorted by the known issues that explain them.
type BuildAnalysis struct {
	BuildID     string         `json:"buildId"`
	BuildResult string         `json:"buildResult"` // or its status, while it has none
	KnownIssues []MatchedIssue `json:"knownIssues"`
	// UnmatchedFailures are the titles of the first hundred causes that no issue explains.
	UnmatchedFailures []string `json:"unmatchedFailures"`
	AnalysisSource    string   `json:"analysisSource"`
	// Notes are matches that were not trusted, and where .NET's own analysis disagrees.
	Notes []string `json:"notes,omitempty"`
	Gaps  []string `json:"gaps,omitempty"` // what could not be read
}

// MatchedIssue is a known issue and the causes that it explains.
type MatchedIssue struct {
	IssueNumber     int      `json:"issueNumber"`
	Repository      string   `json:"repository"`
	IssueURL        string   `json:"issueUrl"`
	IssueTitle      string   `json:"issueTitle"`
	MatchedFailures []string `json:"matchedFailures"`
	MatchedLine     string   `json:"matchedLine"`
}

// BuildAnalysis matches the open "Known Build Error" issues against an Azure DevOps build.
func (c *Client) BuildAnalysis(ctx context.Context, build string) (*BuildAnalysis, error) {
	call := c.newCall(DiagnoseOptions{})
	run, err := call.azure.Read(ctx, &ci.Run{URL: build}, ci.Want{Known: call.known.rulesFor(ctx)})
	if err != nil {
		return nil, err
	}
	call.opts.NoHistory = true
	d := call.judge(ctx, &reading{whole: run, runs: []*sourced{{source: call.azure, run: run}}})
	a := &BuildAnalysis{
		BuildID: fmt.Sprint(run.ID), BuildResult: run.Wording.Result, AnalysisSource: "Known Build Error issues, matched by hlx",
		KnownIssues: []MatchedIssue{}, UnmatchedFailures: []string{}, Gaps: d.Gaps,
	}
	for _, cause := range d.Causes {
		a.add(cause, call.known.issues)
	}
	if more := len(a.UnmatchedFailures) - maxFailuresListed; more > 0 {
		a.UnmatchedFailures = a.UnmatchedFailures[:maxFailuresListed]
		a.Gaps = append(a.Gaps, english.Count(more, "more unmatched failure")+" not shown.")
	}
	a.Notes = lists.First(a.Notes, 10)
	if run.HeadCommit != "" && run.Repo != "" && !azurerepos.Has(run.Repo) && len(d.Causes) > 0 {
		if commit, err := call.host.Commit(ctx, fmt.Sprintf("%s/%s/commit/%s", hosts.GitHubPages(c.github.BaseURL()), run.Repo, run.HeadCommit)); err != nil {
			a.Gaps = append(a.Gaps, fmt.Sprintf("The Build Analysis check could not be read: %v.", err))
		} else {
			a.Notes = append(a.Notes, disagreements(commit.Checks, d.Causes, call.known.issues)...)
		}
	}
	return a, ctx.Err()
}

func (a *BuildAnalysis) add(cause Cause, issues map[string]ci.Issue) {
	if cause.Attribution != Known {
		a.UnmatchedFailures = append(a.UnmatchedFailures, cause.Title)
	}
	for _, match := range cause.KnownIssues {
		if match.Doubt != "" || cause.Attribution != Known {
			a.Notes = append(a.Notes, fmt.Sprintf("%s is not trusted for %s. %s", match.ID, cause.Title, match.Doubt))
			continue
		}
		issue := issues[match.ID]
		at := slices.IndexFunc(a.KnownIssues, func(m MatchedIssue) bool {
			return m.Repository == issue.Repo && m.IssueNumber == issue.Number
		})
		if at < 0 {
			at = len(a.KnownIssues)
			a.KnownIssues = append(a.KnownIssues, MatchedIssue{issue.Number, issue.Repo, issue.URL, issue.Title, nil, match.Line})
		}
		if matched := &a.KnownIssues[at].MatchedFailures; len(*matched) < maxFailuresListed {
			*matched = append(*matched, cause.Title)
		}
	}
}

// disagreements compares the verdicts with those of .NET's own analysis.
func disagreements(checks []ci.Check, causes []Cause, known map[string]ci.Issue) (notes []string) {
	explained := lists.Keep(causes, func(c Cause) bool { return c.Attribution == Known })
	ours := lists.Map(explained, func(c Cause) string { return c.KnownIssues[0].ID })
	untracked := len(causes) - len(ours)
	for _, check := range lists.Keep(checks, isAnalysisApp) {
		note := func(text string) { notes = append(notes, check.Name+text) }
		// Its text also links to issues that are no known errors.
		theirs := lists.Keep(check.Issues, func(id string) bool { return known[id].ID != "" && !slices.Contains(ours, id) })
		if len(theirs) > 0 {
			note(" credits " + english.Some(theirs, 3) + ", which hlx does not find to explain any cause.")
		}
		missing := slices.DeleteFunc(names.Distinct(ours), func(id string) bool { return slices.Contains(check.Issues, id) })
		switch {
		case check.Result == ci.Passed && !check.HasIssues && untracked > 0:
			note(" is green, though no known issue explains " + english.Count(untracked, "cause") +
				". It may have been overridden, or rest on a broad rule.")
		case check.Result == ci.Failed && untracked == 0 && len(ours) > 0:
			note(" is red, though known issues explain every cause. It may be counting a wrapper's error.")
		case check.Result != ci.Running && len(missing) > 0:
			note(" does not mention " + english.Some(missing, 3) + ", which hlx matched.")
		}
	}
	return notes
}

// HelixJobsOptions adjusts [Client.HelixJobs].
type HelixJobsOptions struct {
	Filter string // "failed", the default, or "all"
}

// HelixJobs is the Helix jobs of a build.
type HelixJobs struct {
	BuildID         string     `json:"buildId"`
	TotalHelixJobs  int        `json:"totalHelixJobs"`
	FailedHelixJobs int        `json:"failedHelixJobs"`
	Jobs            []HelixJob `json:"jobs"`
	Note            string     `json:"note,omitempty"`
	Gaps            []string   `json:"gaps,omitempty"` // what could not be read
}

// HelixJob is one job of a build.
type HelixJob struct {
	HelixJobID    string `json:"helixJobId"`
	ParentJobName string `json:"parentJobName"` // the build's job that sent it
	QueueID       string `json:"queueId,omitempty"`
	// Result is failed, succeeded, inProgress, unknown if it could not be read, or
	// superseded if a later attempt has replaced it or its failures.
	Result string `json:"result"`
	// FailedWorkItems has the first hundred, those with failed tests behind exit code 0 included.
	FailedWorkItems []string `json:"failedWorkItems"`
	FailedCount     int      `json:"failedCount"`
}

// HelixJobs finds the Helix jobs of an Azure DevOps build: from Helix's own
// list, and from what the build's steps and test results mention.
func (c *Client) HelixJobs(ctx context.Context, build string, opts *HelixJobsOptions) (*HelixJobs, error) {
	filter := cmp.Or(strings.ToLower(names.Trim(cmp.Or(opts, &HelixJobsOptions{}).Filter)), "failed")
	if filter != "failed" && filter != "all" {
		return nil, fault.Invalid(fmt.Sprintf("the filter %q is unknown: use failed or all", httpx.Quotable(filter)))
	}
	run, all, err := c.newCall(DiagnoseOptions{}).azure.HelixJobs(ctx, build)
	if err != nil {
		return nil, err
	}
	result := &HelixJobs{BuildID: fmt.Sprint(run.ID), TotalHelixJobs: len(all), Jobs: []HelixJob{}, Gaps: run.Gaps}
	for _, job := range all {
		if job.Result == "failed" {
			result.FailedHelixJobs++
		}
		if filter == "all" || job.Result == "failed" || job.Result == "unknown" {
			listed := append([]string{}, lists.First(job.FailedItems, maxItemsListed)...)
			result.Jobs = append(result.Jobs, HelixJob{job.ID, job.Sender, job.Queue, job.Result, listed, len(job.FailedItems)})
		}
	}
	if len(all) == 0 {
		result.Note = "No Helix job was found: the build may not have sent any."
	} else if len(result.Jobs) == 0 {
		result.Note = fmt.Sprintf("None of %s has failed: the filter all lists them.", english.Count(len(all), "job"))
	}
	return result, nil
}
