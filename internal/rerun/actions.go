package rerun

import (
	"net/url"
	"regexp"
	"strconv"
)

var repository = regexp.MustCompile(`^(?:\w[\w.:-]*/)?\w[\w.-]*/[\w.-]+$`)

// FailedJobs returns the command that has GitHub run a run's failed jobs again, or "". site is the address of GitHub's pages.
func FailedJobs(site, repo string, run int64) string {
	u, err := url.Parse(site)
	if err != nil {
		return ""
	}
	if u.Host != "github.com" {
		repo = u.Host + "/" + repo
	}
	if !repository.MatchString(repo) {
		return ""
	}
	return join([]string{"gh", "run", "rerun", strconv.FormatInt(run, 10), "--failed", "-R", repo})
}
