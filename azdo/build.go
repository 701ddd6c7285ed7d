package azdo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

var (
	buildStatuses = []string{"none", "notStarted", "postponed", "inProgress", "cancelling", "completed"}
	buildResults  = []string{"none", "succeeded", "partiallySucceeded", "failed", "canceled"}
)

type wireBuild struct {
	ID                                                wireNumber
	BuildNumber, Status, Result, Reason               string
	QueueTime, StartTime, FinishTime, LastChangedDate httpx.Time
	Definition                                        struct {
		ID   wireNumber
		Name string
	}
	Project                     struct{ Name string }
	Repository                  wireRepository
	SourceBranch, SourceVersion string
	TriggerInfo                 map[string]string
	Parameters                  string // holds JSON
	RequestedFor                wireIdentity
	ValidationResults           []struct{ Result, Message string }
}

type wireRepository struct{ ID, Name, Type, URL string }

func (w wireBuild) completed() bool { return strings.EqualFold(w.Status, "completed") }

// result is "" until it can be trusted: a retried build may keep its old one.
func (w wireBuild) result() string {
	if !w.completed() {
		return ""
	}
	return spell(w.Result, buildResults)
}

func (w wireBuild) repository() string {
	if strings.HasPrefix(strings.ToLower(w.Repository.Type), "github") {
		return shown(cmp.Or(w.Repository.ID, w.Repository.Name))
	}
	return shown(cmp.Or(w.Repository.Name, w.Repository.ID))
}

// Build describes one build.
type Build struct {
	ID          int    `json:"id"`
	BuildNumber string `json:"buildNumber"`
	// Status is notStarted, postponed, inProgress, cancelling or completed.
	Status string `json:"status"`
	// Result is succeeded, partiallySucceeded, failed or canceled, once completed.
	Result         string `json:"result,omitempty"`
	Reason         string `json:"reason,omitempty"` // such as pullRequest
	Org            string `json:"org"`
	Project        string `json:"project"`
	DefinitionName string `json:"definitionName"`
	DefinitionID   int    `json:"definitionId"`
	Repository     string `json:"repository,omitempty"` // owner/name on GitHub
	SourceBranch   string `json:"sourceBranch"`
	// SourceVersion is the commit that was built: for a pull request, the merge.
	SourceVersion string       `json:"sourceVersion"`
	PullRequest   *PullRequest `json:"pullRequest,omitempty"`
	QueueTime     time.Time    `json:"queueTime,omitzero"`
	StartTime     time.Time    `json:"startTime,omitzero"`
	FinishTime    time.Time    `json:"finishTime,omitzero"`
	Duration      string       `json:"duration,omitempty"` // such as 01:13:06.8577753
	RequestedFor  string       `json:"requestedFor"`
	WebURL        string       `json:"webUrl"`
	// ValidationErrors are mistakes in the pipeline's definition. Such a build never starts.
	ValidationErrors []string `json:"validationErrors,omitempty"`
}

// PullRequest is the one that a build checks.
type PullRequest struct {
	Number       int    `json:"number"`
	Title        string `json:"title,omitempty"`
	Author       string `json:"author,omitempty"`
	HeadCommit   string `json:"headCommit,omitempty"`
	TargetBranch string `json:"targetBranch,omitempty"`
}

// Completed reports whether the build has ended. A retry can reopen it.
func (b Build) Completed() bool { return b.Status == "completed" }

// Build describes one build.
func (c *Client) Build(ctx context.Context, build string) (*Build, error) {
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	return &s.Build, nil
}

func (p project) describeBuild(w wireBuild) Build {
	b := Build{
		ID: int(w.ID), BuildNumber: shown(w.BuildNumber), Status: spell(w.Status, buildStatuses), Result: w.result(),
		Reason: spell(w.Reason, []string{"pullRequest"}), Org: shown(p.org), Project: shown(cmp.Or(w.Project.Name, p.name)),
		DefinitionName: shown(w.Definition.Name), DefinitionID: int(w.Definition.ID), Repository: w.repository(),
		SourceBranch: shown(w.SourceBranch), SourceVersion: shown(w.SourceVersion), PullRequest: w.pullRequest(),
		QueueTime: w.QueueTime.Time, StartTime: w.StartTime.Time, RequestedFor: shown(w.RequestedFor.DisplayName), WebURL: p.webURL(int(w.ID)),
	}
	if w.completed() {
		b.FinishTime = w.FinishTime.Time
	}
	if !b.StartTime.IsZero() && !b.FinishTime.Before(b.StartTime) {
		b.Duration = timeSpan(b.FinishTime.Sub(b.StartTime))
	}
	for _, v := range w.ValidationResults {
		if strings.EqualFold(v.Result, "error") {
			b.ValidationErrors = append(b.ValidationErrors, shown(v.Message))
		}
	}
	return b
}

var pullRef = regexp.MustCompile(`^refs/pull/(\d+)/`)

func (w wireBuild) pullRequest() *PullRequest {
	number := positive(w.TriggerInfo["pr.number"])
	if m := pullRef.FindStringSubmatch(w.SourceBranch); number == 0 && m != nil {
		number = positive(m[1])
	}
	if number == 0 {
		return nil
	}
	var parameters struct {
		TargetBranch string `json:"system.pullRequest.targetBranch"`
		HeadCommit   string `json:"system.pullRequest.sourceCommitId"` // a build of Azure Repos has it only here
	}
	_ = json.Unmarshal([]byte(w.Parameters), &parameters) // optional
	return &PullRequest{
		Number: number, Title: shown(w.TriggerInfo["pr.title"]), Author: shown(w.TriggerInfo["pr.sender.name"]),
		HeadCommit: shown(cmp.Or(w.TriggerInfo["pr.sourceSha"], parameters.HeadCommit)), TargetBranch: shown(parameters.TargetBranch),
	}
}

// timeSpan writes a duration as .NET does, which is what helix.mcp gives.
func timeSpan(d time.Duration) string {
	const day, tick = 24 * time.Hour, 100 * time.Nanosecond
	text := fmt.Sprintf("%02d:%02d:%02d", d%day/time.Hour, d%time.Hour/time.Minute, d%time.Minute/time.Second)
	if ticks := d % time.Second / tick; ticks > 0 {
		text += fmt.Sprintf(".%07d", ticks)
	}
	if d >= day {
		text = fmt.Sprintf("%d.%s", d/day, text)
	}
	return text
}

func (p project) fetchBuild(ctx context.Context, id int) (wireBuild, error) {
	w, err := getJSON(ctx, p.client, p.route(fmt.Sprint("build/builds/", id), nil), func(w wireBuild) time.Duration {
		switch {
		case w.ID == 0:
			return 0
		case w.completed():
			return finishedBuild
		}
		return whileRunning
	})
	if err == nil && w.ID == 0 {
		err = fault.New(ErrNotFound, fmt.Sprintf("Azure DevOps knows no build %d in %s/%s. %s", id, shown(p.org), shown(p.name), notFoundRemedy))
	}
	return w, err
}
