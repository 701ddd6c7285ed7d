package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/english"
)

func renderBuild(v *view, b *azdo.Build) {
	v.linef("%s %s  %s", v.Bold(cell(b.DefinitionName)), cell(b.BuildNumber), outcome(v, b.Result, b.Status))
	v.line("")
	source := b.SourceBranch
	if pr := b.PullRequest; pr != nil {
		source = strings.TrimSuffix(fmt.Sprintf("pull request %d: %s", pr.Number, pr.Title), ": ")
	}
	v.fields("Build", fmt.Sprintf("%d in %s/%s", b.ID, b.Org, b.Project), "Repository", b.Repository, "Source", source, "Commit", b.SourceVersion,
		"For", b.RequestedFor, "Queued", timestamp(b.QueueTime), "Finished", timestamp(b.FinishTime), "Duration", english.Between(b.StartTime, b.FinishTime), "Page", b.WebURL)
	for _, message := range b.ValidationErrors {
		v.WriteString(v.Hang(v.Red("Not valid: "), cell(message)))
	}
}

func renderBuilds(v *view, list *azdo.List[azdo.BuildSummary]) {
	renderRows(v, list.Results, list.Note, "builds", "BUILD RESULT QUEUED PIPELINE BRANCH", func(b azdo.BuildSummary) []string {
		return []string{strconv.Itoa(b.ID), outcome(v, b.Result, b.Status), timestamp(b.QueueTime), cell(b.Definition.Name), cell(strings.TrimPrefix(b.SourceBranch, "refs/heads/"))}
	})
}

func renderChanges(v *view, list *azdo.List[azdo.Change]) {
	renderRows(v, list.Results, list.Note, "changes", "COMMIT AUTHOR MESSAGE", func(c azdo.Change) []string {
		subject, _, _ := strings.Cut(c.Message, "\n")
		return []string{cell(fmt.Sprintf("%.10s", c.ID)), cell(c.Author.DisplayName), cell(subject)}
	})
}

func renderTestRuns(v *view, list *azdo.List[azdo.TestRun]) {
	renderRows(v, list.Results, list.Note, "test runs", "RUN FAILED PASSED TOTAL NAME", func(r azdo.TestRun) []string {
		name := cell(r.Name)
		if r.Attempt > 1 {
			name += v.Dim(fmt.Sprintf(" (attempt %d)", r.Attempt))
		}
		return []string{strconv.Itoa(r.ID), tally(r.FailedTests, "", v.Red), strconv.Itoa(r.PassedTests), strconv.Itoa(r.TotalTests), name}
	})
}

func renderBuildResults(v *view, list *azdo.List[azdo.TestResult]) {
	for _, r := range list.Results {
		v.heading(outcome(v, r.Outcome, "") + "  " + v.Bold(cell(cmp.Or(r.Row, r.AutomatedTestName, r.TestCaseTitle))) + v.Dim(fmt.Sprintf("  result %d", r.ID)))
		v.quote("  ", r.ErrorMessage, 10)
		v.quote("  ", r.StackTrace, 4)
		if r.HelixJobID != "" {
			v.line(v.Dim("  on Helix: " + cell(r.HelixJobID+"/"+r.HelixWorkItem)))
		}
	}
	if len(list.Results) == 0 {
		v.note("No result of the run has such an outcome.")
	}
	v.note(list.Note)
}

func size(bytes int64) string {
	if bytes <= 0 {
		return ""
	}
	return humanize.IBytes(uint64(bytes))
}

func renderAttachments(v *view, list *azdo.List[azdo.Attachment]) {
	renderRows(v, list.Results, list.Note, "attachments", "ID SIZE NAME", func(a azdo.Attachment) []string {
		return []string{strconv.Itoa(a.ID), size(a.Size), cell(a.FileName)}
	})
}

func renderArtifacts(v *view, list *azdo.List[azdo.Artifact]) {
	renderRows(v, list.Results, list.Note, "artifacts", "NAME SIZE KIND", func(a azdo.Artifact) []string {
		return []string{cell(a.Name), size(a.Size), cell(a.Resource.Type)}
	})
}

func renderHelixJobs(v *view, jobs *diagnose.HelixJobs) {
	v.linef("%s: %s", v.Bold(english.Count(jobs.TotalHelixJobs, "Helix job")), tally(jobs.FailedHelixJobs, "failed", v.Red))
	for _, job := range jobs.Jobs {
		v.heading(cell(job.HelixJobID) + "  " + outcome(v, job.Result, "") + "  " + cell(job.ParentJobName))
		for _, item := range job.FailedWorkItems {
			v.line("  " + cell(item))
		}
		if more := job.FailedCount - len(job.FailedWorkItems); more > 0 {
			v.linef("  and %d more", more)
		}
	}
	v.gaps(jobs.Gaps)
	v.note(jobs.Note)
}

func asHelixMatches(matches []azdo.Match) []helix.Match {
	converted := make([]helix.Match, len(matches))
	for i, m := range matches {
		converted[i] = helix.Match(m)
	}
	return converted
}

func renderLogMatches(v *view, m *azdo.Matches) {
	renderMatches(v, &helix.Matches{
		FileName: fmt.Sprint("log ", m.LogID), Pattern: m.Pattern, TotalLines: m.TotalLines, TotalMatches: m.TotalMatches, Note: m.Note, Matches: asHelixMatches(m.Matches),
	})
}

func renderStepMatches(v *view, s *azdo.StepMatches) {
	v.linef("%s for %s; %d of %s searched", english.Count(s.TotalMatchCount, "match"), v.Bold(strconv.Quote(s.Pattern)), s.LogsSearched, english.Count(s.TotalLogsInBuild, "log"))
	for _, step := range s.Steps {
		v.heading(v.Bold(cell(strings.TrimPrefix(step.ParentName+" / "+step.StepName, " / "))) + "  " + outcome(v, step.StepResult, "") + v.Dim(fmt.Sprint("  log ", step.LogID)))
		renderMatchLines(v, asHelixMatches(step.Matches), step.LineCount)
	}
	v.gaps(s.Gaps)
	v.note(s.Note)
}

func renderAzDOAuth(_ call, v *view, s *azdo.AuthStatus) error {
	if s.IsAuthenticated {
		v.linef("There is an Azure DevOps token from %s.", cell(s.Source))
		v.fields("Type", string(s.Type), "Expires", timestamp(s.ExpiresOn))
	} else {
		v.line(v.Yellow("Not signed in to Azure DevOps."))
	}
	for _, warning := range s.Warnings {
		v.WriteString(v.Hang("", cell(warning)))
	}
	if !s.IsAuthenticated || s.LooksExpired {
		return exitCode(exitFailed)
	}
	return nil
}
