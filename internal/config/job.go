package config

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/note"
	"github.com/hlx-ci/hlx/internal/runner"
)

const jobTokenVariable = "SYSTEM_ACCESSTOKEN"

// InJob reports whether a runner of GitHub Actions or Azure Pipelines reads what hlx prints.
func InJob() bool { return isOn("GITHUB_ACTIONS") || isOn("TF_BUILD") }

func isOn(name string) bool {
	on, unknown := boolean(name)
	return on || unknown != nil
}

// OwnJob returns the job in which hlx runs, as far as the variables say.
func OwnJob() (job runner.Job, err error) {
	if isOn("GITHUB_ACTIONS") {
		job.Actions = runner.ActionsJob{
			Repo: variable("GITHUB_REPOSITORY"), Run: id("GITHUB_RUN_ID"), ID: id("HLX_JOB_ID"),
			Key: variable("GITHUB_JOB"), Runner: variable("RUNNER_NAME"),
		}
		if text := variable("HLX_JOB_ID"); text != "" && job.Actions.ID == 0 {
			return job, fault.Invalid(fmt.Sprintf("HLX_JOB_ID is %q: set it to the job's number, which is ${{ job.check_run_id }}, or leave it out", text))
		}
	}
	if ref, err := azdo.ParseRef(buildURL()); err == nil && isOn("TF_BUILD") {
		job.Azure = runner.AzureJob{Org: ref.Org, Build: ref.Build, ID: variable("SYSTEM_JOBID"), Agent: variable("AGENT_NAME")}
	}
	return job, nil
}

// JobTarget returns the URL of the run or build that hlx is in, or of the run that triggered
// a workflow_run. It is "" outside a job. Like any URL, it says what to ask for, and not whom.
func (c *Config) JobTarget() (string, error) {
	switch {
	case !c.inJob:
	case isOn("GITHUB_ACTIONS") && variable("GITHUB_RUN_ID") != "":
		return runURL(cmp.Or(variable("GITHUB_SERVER_URL"), hosts.GitHubPages(c.GitHub.BaseURL())))
	case isOn("TF_BUILD") && variable("BUILD_BUILDID") != "":
		if _, err := azdo.ParseRef(buildURL()); err != nil {
			return "", noTarget("SYSTEM_COLLECTIONURI, SYSTEM_TEAMPROJECT and BUILD_BUILDID do not name a build")
		}
		return buildURL(), nil
	}
	return "", nil
}

func noTarget(why string) error {
	return fault.Invalid("no target was given, and " + why + ": name a pull request, a run or a build")
}

func runURL(server string) (string, error) {
	repo, run := variable("GITHUB_REPOSITORY"), id("GITHUB_RUN_ID")
	if strings.Count(repo, "/") != 1 || run == 0 {
		return "", noTarget("GITHUB_REPOSITORY and GITHUB_RUN_ID do not name a run")
	}
	runs := strings.TrimRight(server, "/") + "/" + repo + "/actions/runs/"
	if !strings.EqualFold(variable("GITHUB_EVENT_NAME"), "workflow_run") {
		return fmt.Sprint(runs, run), nil
	}
	// Only numbers are taken from the event, since a fork writes some of its text.
	var event struct {
		Run struct {
			ID      int64
			Attempt int `json:"run_attempt"`
		} `json:"workflow_run"`
	}
	text, err := os.ReadFile(variable("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\uFEFF")), &event)
	}
	switch {
	case err != nil:
		return "", noTarget(fmt.Sprintf("the workflow_run event in GITHUB_EVENT_PATH cannot be read (%v)", err))
	case event.Run.ID <= 0:
		return "", noTarget("the workflow_run event in GITHUB_EVENT_PATH names no run")
	case event.Run.Attempt <= 0:
		return fmt.Sprint(runs, event.Run.ID), nil
	}
	return fmt.Sprint(runs, event.Run.ID, "/attempts/", event.Run.Attempt), nil
}

func buildURL() string {
	collection := strings.TrimRight(variable("SYSTEM_COLLECTIONURI"), "/")
	project := cmp.Or(variable("SYSTEM_TEAMPROJECT"), variable("SYSTEM_TEAMPROJECTID"))
	if collection == "" || project == "" {
		return ""
	}
	return fmt.Sprint(collection, "/", url.PathEscape(project), "/_build/results?buildId=", id("BUILD_BUILDID"))
}

// id is 0 for a variable that holds anything else.
func id(name string) int64 {
	n, err := strconv.ParseUint(variable(name), 10, 63)
	if err != nil {
		return 0
	}
	return int64(n)
}

// withJobToken puts the pipeline's own token after AZDO_TOKEN, and before the Azure CLI.
// One that a company's server gave out is not sent to the public service.
func withJobToken(usual func(context.Context) (azdo.Token, error), base, collection string) func(context.Context) (azdo.Token, error) {
	quiet, _ := note.Collect(context.Background())
	isForeign := hosts.AzDO.Check(quiet, cmp.Or(base, "https://dev.azure.com"), collection) != nil
	token := variable(jobTokenVariable)
	if token == "" || isForeign || variable("AZDO_TOKEN") != "" {
		return usual
	}
	return func(context.Context) (azdo.Token, error) {
		return azdo.Token{Value: token, Type: azdo.Bearer, Source: jobTokenVariable}, nil
	}
}
