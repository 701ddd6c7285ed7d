package azdo

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

const defaultOrg = "dnceng-public"

// Ref is what a pasted id or URL names. What it does not name is zero.
type Ref struct {
	Org, Project string
	Build        int
	Log          int
	Record       string // the id of a job or task in the timeline
	Run, Result  int    // a test run, and a result in it

	definition int
}

var (
	bareBuild = regexp.MustCompile(`(?i)^(?:build: *|#|vstfs:///Build/Build/)?(\d+)$`)
	apiPath   = regexp.MustCompile(`(?i)/_apis/build/builds/(\d+)(?:/logs/(\d+))?(?:/|$)`)
)

// ParseRef reads a build's id, or any web or API URL of a build, one of its
// logs or one of its test results. Punctuation that came along from a sentence
// is ignored. A URL's host matters only where it names the organization.
func ParseRef(text string) (Ref, error) {
	text = names.TrimPasted(text)
	var ref Ref
	if m := bareBuild.FindStringSubmatch(text); m != nil {
		ref.Build = positive(m[1])
	} else {
		ref = parseURL(text)
	}
	switch {
	case ref.Build > 0:
		return ref, nil
	case ref.definition > 0:
		return Ref{}, fault.Invalid(fmt.Sprintf("that is pipeline %d, not one of its builds: list the builds with that definition id, and give one", ref.definition))
	}
	return Ref{}, fault.Invalid(fmt.Sprintf("%q is not an Azure DevOps build: give its id, or a URL with buildId=<id>", httpx.Quotable(text)))
}

// parseURL finds what it can.
func parseURL(text string) (ref Ref) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := httpx.ParseURL(strings.ReplaceAll(text, "&amp;", "&"))
	if err != nil {
		return ref
	}
	segments := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	if area := slices.IndexFunc(segments, func(s string) bool { return s[0] == '_' }); area >= 0 {
		segments = segments[:area]
	}
	if org, old := strings.CutSuffix(strings.ToLower(u.Hostname()), ".visualstudio.com"); old {
		segments = append([]string{org}, slices.DeleteFunc(segments, func(s string) bool { return strings.EqualFold(s, "DefaultCollection") })...)
	}
	switch n := len(segments); {
	case n == 1:
		return Ref{Org: segments[0]}
	case n == 0:
		return ref
	default:
		ref.Org, ref.Project = segments[n-2], segments[n-1]
	}
	if m := apiPath.FindStringSubmatch(u.Path); m != nil {
		ref.Build, ref.Log = positive(m[1]), positive(m[2])
		return ref
	}
	if !strings.Contains(strings.ToLower(u.Path), "/_build") {
		return ref
	}
	query := url.Values{}
	for key, values := range u.Query() {
		query[strings.ToLower(key)] = values
	}
	ref.Build, ref.definition = positive(query.Get("buildid")), positive(query.Get("definitionid"))
	ref.Run, ref.Result = positive(query.Get("runid")), positive(query.Get("resultid"))
	ref.Record = strings.ToLower(cmp.Or(query.Get("t"), query.Get("j"), query.Get("jobid")))
	return ref
}

// positive is 0 for anything but an id.
func positive(text string) int {
	n, err := strconv.ParseUint(names.Trim(text), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// projectAt is projectOf for what a caller gave, which may be of a host that the client
// does not read. text is what ref was parsed from; both are zero for the client's own project.
func (c *Client) projectAt(ctx context.Context, text string, ref Ref) (project, error) {
	p, err := c.projectOf(ref)
	if err != nil {
		return project{}, err
	}
	if ref.Org == "" {
		text = c.org
	}
	return p, hosts.AzDO.Check(ctx, c.BaseURL(), text)
}

// projectOf prefers what a URL names to the client's own organization and project.
func (c *Client) projectOf(ref Ref) (project, error) {
	own := Ref{Org: names.Trim(c.org)}
	if strings.ContainsAny(own.Org, "/.") {
		if own = parseURL(names.TrimPasted(c.org)); own.Org == "" {
			return project{}, fault.Invalid(fmt.Sprintf("%q names no organization: give one such as %s", httpx.Quotable(c.org), defaultOrg))
		}
	}
	p := project{client: c, org: strings.ToLower(cmp.Or(ref.Org, own.Org, defaultOrg))}
	usual := map[string]string{defaultOrg: "public", "dnceng": "internal", "devdiv": "DevDiv"}[p.org]
	p.name = cmp.Or(ref.Project, own.Project, names.Trim(c.project), usual, "public")
	for _, name := range []string{p.org, p.name} {
		if strings.Trim(name, ".") == "" || strings.ContainsAny(name, `/\`) {
			return project{}, fault.Invalid(fmt.Sprintf("%q is not the name of an organization or a project: give each on its own", httpx.Quotable(name)))
		}
	}
	return p, nil
}
