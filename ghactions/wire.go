package ghactions

import (
	"encoding/json"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// What GitHub sends. Any key may be missing or null.

type wireRun struct {
	ID                                    int64
	Name, Path, Event, Status, Conclusion string
	WorkflowID                            int64        `json:"workflow_id"`
	DisplayTitle                          string       `json:"display_title"`
	RunAttempt                            int          `json:"run_attempt"`
	HeadBranch                            string       `json:"head_branch"`
	HeadSHA                               string       `json:"head_sha"`
	CreatedAt                             httpx.Time   `json:"created_at"`
	UpdatedAt                             httpx.Time   `json:"updated_at"`
	HTMLURL                               string       `json:"html_url"`
	HeadRepository                        wireRepoName `json:"head_repository"`
	PullRequests                          []wirePull   `json:"pull_requests"`
	Repository                            wireRepoName
}

type wireUser struct{ Login string }

type wireRepoName struct {
	ID       int64
	FullName string `json:"full_name"`
}

type wireRuns struct {
	WorkflowRuns []wireRun `json:"workflow_runs"`
}

// wireProgress is what a job and a step have in common.
type wireProgress struct {
	Name, Status, Conclusion string
	StartedAt                httpx.Time `json:"started_at"`
	CompletedAt              httpx.Time `json:"completed_at"`
}

func (w wireProgress) completed() bool { return w.Status == "completed" }

func (w wireProgress) failed() bool { return isFailure(w.Conclusion) }

func isFailure(conclusion string) bool {
	return conclusion == "failure" || conclusion == "timed_out" || conclusion == "startup_failure"
}

type wireJob struct {
	wireProgress
	ID          int64
	RunID       int64  `json:"run_id"`
	HeadSHA     string `json:"head_sha"`
	RunAttempt  int    `json:"run_attempt"`
	HTMLURL     string `json:"html_url"`
	CheckRunURL string `json:"check_run_url"`
	RunnerName  string `json:"runner_name"`
	Steps       []wireStep
}

type wireJobs struct{ Jobs []wireJob }

type wireStep struct {
	wireProgress
	Number int
}

// Nullable is text that is null in JSON when it is empty.
type Nullable string

// MarshalJSON implements [json.Marshaler].
func (n Nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}

func shown(text string) string { return logtext.Field(text) }

// page returns a link that is fit to show, or "".
func page(address string) string {
	u, err := httpx.ParseURL(address)
	if err != nil {
		return ""
	}
	u.User = nil
	return shown(u.String())
}
