package ghactions

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

// A RunFilter selects runs. Every field that is set must match.
type RunFilter struct {
	Workflow      string // its id, or the name of its file
	Branch, Event string
	Since, Until  time.Time // bound the time of creation
	MaxResults    int       // default 100; it is rounded up to whole pages of so many
}

const runsPerPage = 100

// FindRuns lists the newest runs that pass a filter, whether or not they have finished.
// If a later page cannot be read, it returns the earlier ones, with a gap.
func (c *Client) FindRuns(ctx context.Context, repo string, filter RunFilter) (*List[Run], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	address, err := r.runsRoute(filter)
	if err != nil {
		return nil, err
	}
	found, seen := &List[Run]{Results: []Run{}}, map[int64]bool{}
	for listed := 0; address != "" && listed < cmp.Or(filter.MaxResults, runsPerPage); listed += runsPerPage {
		page, next, err := httpx.GetPage(ctx, c.api, address, always[wireRuns](finishedRun))
		if err != nil && listed == 0 {
			return nil, err
		} else if err != nil {
			found.Gaps = []string{fmt.Sprintf("The older runs could not be listed: %v.", err)}
			break
		}
		// A run that starts meanwhile pushes another onto the next page.
		fresh := lists.Keep(page.WorkflowRuns, func(w wireRun) bool { return !seen[w.ID] })
		if len(fresh) == 0 && next != "" {
			break
		}
		for _, w := range fresh {
			if seen[w.ID] = true; !w.CreatedAt.Before(filter.Since) {
				found.Results = append(found.Results, w.describe())
			}
		}
		if len(fresh) > 0 && fresh[len(fresh)-1].CreatedAt.Before(filter.Since) {
			next = ""
		}
		if address = next; !c.api.IsOwn(next) {
			break
		}
	}
	if found.Truncated = address != ""; found.Truncated {
		found.Note = fmt.Sprintf("Only the newest %d were looked at.", len(seen))
	}
	return found, nil
}

// runsRoute leaves Since to the caller, since GitHub ends a filtered list after 1,000 runs.
func (r *repository) runsRoute(filter RunFilter) (string, error) {
	route, query := "/actions/runs", url.Values{"per_page": {fmt.Sprint(runsPerPage)}}
	if workflow := names.Trim(filter.Workflow); workflow != "" {
		if strings.Trim(workflow, ".") == "" {
			return "", fault.Invalid("a workflow is named by its id, or by its file's name")
		}
		route = "/actions/workflows/" + url.PathEscape(workflow) + "/runs"
	}
	for name, value := range map[string]string{"branch": filter.Branch, "event": filter.Event} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if !filter.Until.IsZero() {
		query.Set("created", "<="+filter.Until.UTC().Format(time.RFC3339))
	}
	return r.route(route, query), nil
}

// FindPullRequests lists those from a branch of an owner's fork, or of the repository itself, newest first.
// Unlike [Client.PullRequests], it finds a fork's open ones.
func (c *Client) FindPullRequests(ctx context.Context, repo, owner, branch string) (*List[PullRequest], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	query := url.Values{"head": {owner + ":" + branch}, "state": {"all"}}
	listed, err := list(ctx, r, "/pulls", query, 99, "", whileRunning, func(page []wirePull) []wirePull { return page })
	return listOf(lists.Map(listed, wirePull.describe), 99, err)
}

// FindIssues lists up to 10 open issues that hold a phrase. Searches have a small quota of their own.
func (c *Client) FindIssues(ctx context.Context, repo, phrase string) (*List[Issue], error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	// A quote would end the phrase, and let the rest name another repository.
	phrase = strings.NewReplacer(`"`, " ", `\`, " ").Replace(phrase)
	query := url.Values{"q": {fmt.Sprintf(`repo:%s is:issue is:open "%s"`, r.Repo, phrase)}, "per_page": {"10"}}
	type wireFound struct{ Items []wireIssue }
	w, err := httpx.GetJSON(ctx, c.api, c.api.URL(searchRoute, query), always[wireFound](branchLifetime))
	return listOf(openIssues(w.Items), 10, err)
}

const searchRoute = "/search/issues"

// Protection is what a branch asks of a change.
type Protection struct {
	Protected bool
	// RequiredChecks has the names that its protection and its rulesets give.
	RequiredChecks []string
}

// Protection describes a branch. One that no longer exists has none.
func (c *Client) Protection(ctx context.Context, repo, branch string) (*Protection, error) {
	r, err := c.open(ctx, repo)
	if err != nil {
		return nil, err
	}
	if branch, err = refSegments(branch); err != nil {
		return nil, err
	}
	type wireRequired struct{ Context string }
	type wireBranch struct {
		Name       string
		Protected  bool
		Protection struct {
			Required struct {
				Level    string `json:"enforcement_level"`
				Contexts []string
				Checks   []wireRequired
			} `json:"required_status_checks"`
		}
	}
	type wireRule struct {
		Parameters struct {
			Checks []wireRequired `json:"required_status_checks"`
		}
	}
	var w wireBranch
	var rules []wireRule
	var branchErr, rulesErr error
	err = parallel.Do(ctx, func() {
		w, branchErr = httpx.GetJSON(ctx, c.api, r.route("/branches/"+branch, nil), always[wireBranch](branchLifetime))
	}, func() {
		rules, rulesErr = listAll(ctx, r, "/rules/branches/"+branch, nil, maxChecks, "", branchLifetime, func(page []wireRule) []wireRule { return page })
	})
	// An older server has no rulesets, and GitHub refuses the route for a private repository whose plan has none.
	if code := httpx.StatusCode(rulesErr); code == http.StatusNotFound || code == http.StatusForbidden && branchErr == nil && !w.Protected {
		rulesErr = nil
	}
	if httpx.StatusCode(branchErr) == http.StatusNotFound {
		branchErr = nil
	}
	if err = cmp.Or(err, branchErr, rulesErr); err != nil {
		return nil, err
	}
	own := w.Protection.Required
	if own.Level == "off" {
		own.Contexts, own.Checks = nil, nil
	}
	for _, rule := range rules {
		own.Checks = append(own.Checks, rule.Parameters.Checks...)
	}
	required := slices.Concat(own.Contexts, lists.Map(own.Checks, func(check wireRequired) string { return check.Context }))
	return &Protection{w.Protected, names.Distinct(lists.Map(required, shown))}, nil
}
