package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/diagnose"
)

func (p *program) buildAnalysisCommand() *cli.Command {
	return query(p, spec{
		name: "build-analysis", args: "BUILD", minArgs: 1, maxArgs: 1, summary: "match the open Known Build Error issues against a build", flags: projectFlags(),
	}, func(c call) (*diagnose.BuildAnalysis, error) {
		client, err := p.diagnoseClient()
		if err != nil {
			return nil, err
		}
		return client.In(c.String("org"), c.String("project")).BuildAnalysis(c.ctx, c.arg(0))
	}, plain(renderBuildAnalysis))
}

func renderBuildAnalysis(v *view, a *diagnose.BuildAnalysis) {
	v.linef("Build %s %s", a.BuildID, outcome(v, a.BuildResult, ""))
	list := func(texts []string) {
		for _, text := range texts {
			v.WriteString(v.Hang("- ", cell(text)))
		}
	}
	for _, issue := range a.KnownIssues {
		v.heading(v.Bold(cell(issue.IssueTitle)) + " " + v.Dim(cell(issue.IssueURL)))
		v.WriteString(v.Quote("", cell(issue.MatchedLine)))
		list(issue.MatchedFailures)
	}
	if len(a.UnmatchedFailures) > 0 {
		v.heading(v.Red("Explained by no known issue"))
		list(a.UnmatchedFailures)
	}
	if len(a.Notes) > 0 {
		v.heading("Notes")
		list(a.Notes)
	}
	v.gaps(a.Gaps)
}
