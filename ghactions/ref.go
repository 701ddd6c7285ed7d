package ghactions

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Ref is what a pasted name or URL names. What it does not name is zero.
type Ref struct {
	Repo        string // owner/name
	Run         int64
	Attempt     int
	Job         int64 // a check run, which is a job if Actions made it
	Step        int   // its number
	PullRequest int
	Commit      string
}

const repoName = `([\w.-]{1,100}/[\w.-]{1,100}?)(?:\.git)?`

var (
	shortRef = regexp.MustCompile(`^(?:git@[\w.-]+:)?` + repoName + `/?(?:#(\d+))?$`)
	apiURL   = regexp.MustCompile(`(?i)^https?://(?:api\.[^/]+|[^/]+/api/v3|(?:localhost|[\d.]+):\d+)/repos/` + repoName + `([/?#].*)?$`)
	webURL   = regexp.MustCompile(`(?i)^(?:https?://[^/]+|(?:www\.)?github\.com)/` + repoName + `([/?#].*)?$`)

	// The number after an old ".../jobs/" is no id, and so is left out.
	runPath    = regexp.MustCompile(`(?i)^/actions/runs/(\d+)(?:/attempts/(\d+))?(?:/job/(\d+))?(?:[/?#]|$)`)
	jobPath    = regexp.MustCompile(`(?i)^/(?:actions/jobs|runs|check-runs)/(\d+)(?:[/?#]|$)`)
	pullPath   = regexp.MustCompile(`(?i)^/pulls?/(\d+)(?:[/?#]|$)`)
	commitPath = regexp.MustCompile(`(?i)^/commits?/([0-9a-f]{7,64})(?:[/?#]|$)`)
	checkQuery = regexp.MustCompile(`[?&]check_run_id=(\d+)`)
	stepAnchor = regexp.MustCompile(`#step:(\d+)`)
)

// ParseRef reads "owner/name", "owner/name#42", or the web or API URL of a
// repository, run, attempt, job, check, pull request or commit. Punctuation
// that came along from a sentence is ignored, and so is the URL's host.
func ParseRef(text string) (Ref, error) {
	text = names.TrimPasted(text)
	var ref Ref
	var rest string
	if m := apiURL.FindStringSubmatch(text); m != nil {
		ref.Repo, rest = m[1], m[2]
	} else if m := webURL.FindStringSubmatch(text); m != nil {
		ref.Repo, rest = m[1], m[2]
	} else if m := shortRef.FindStringSubmatch(text); m != nil {
		ref.Repo, ref.PullRequest = m[1], small(m[2])
	}
	if owner, name, _ := strings.Cut(ref.Repo, "/"); strings.Trim(owner, ".") == "" || strings.Trim(name, ".") == "" {
		return Ref{}, fault.Invalid(fmt.Sprintf("%q is not a GitHub repository: give owner/name, or the URL of a run, a job or a pull request", httpx.Quotable(text)))
	}
	group := func(pattern *regexp.Regexp, n int) string {
		if m := pattern.FindStringSubmatch(rest); m != nil {
			return m[n]
		}
		return ""
	}
	ref.Run, ref.Attempt = large(group(runPath, 1)), small(group(runPath, 2))
	ref.Job = max(large(group(runPath, 3)), large(group(jobPath, 1)), large(group(checkQuery, 1)))
	ref.Step, ref.Commit = small(group(stepAnchor, 1)), strings.ToLower(group(commitPath, 1))
	ref.PullRequest = max(ref.PullRequest, small(group(pullPath, 1)))
	return ref, nil
}

// checkHost spares "owner/name", whose owner would be taken for a host.
func (c *Client) checkHost(ctx context.Context, text string) error {
	if shortRef.MatchString(names.TrimPasted(text)) && !strings.Contains(text, "@") {
		return nil
	}
	return hosts.GitHub.Check(ctx, c.BaseURL(), text)
}

// large and small are 0 for anything but a number that fits.
func large(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0
	}
	return n
}

func small(digits string) int {
	if n := large(digits); n < 1<<31 {
		return int(n)
	}
	return 0
}

// chosen prefers an id given on its own to the one in a URL.
func chosen[T int | int64](given, inURL T, noun string) (T, error) {
	if given < 0 || max(given, inURL) == 0 {
		return 0, fault.Invalid(fmt.Sprintf("no %s was named: give its id, or its URL in place of the repository", noun))
	}
	if given > 0 {
		return given, nil
	}
	return inURL, nil
}
