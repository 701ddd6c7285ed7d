package maestro

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/parallel"
)

var guidInText = regexp.MustCompile(`\b([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\b`)

// ParseSubscriptionID returns a subscription's GUID in the service's spelling.
// It takes any letter case, and text or a URL that holds exactly one GUID.
func ParseSubscriptionID(text string) (string, error) {
	var ids []string
	// An underscore, as of Markdown's emphasis, would hide the boundary.
	for _, m := range guidInText.FindAllStringSubmatch(strings.ReplaceAll(strings.ToLower(text), "_", " "), -1) {
		ids = append(ids, strings.Join(m[1:], "-"))
	}
	if ids = slices.Compact(ids); len(ids) != 1 {
		return "", fault.Invalid(fmt.Sprintf("%q is not a subscription: give one GUID, from the list of subscriptions or a Maestro pull request", httpx.Quotable(text)))
	}
	return ids[0], nil
}

func checkID(noun string, id int) error {
	if id <= 0 || id > math.MaxInt32 {
		return fault.Invalid(fmt.Sprintf("%d is not the id of a %s: give a positive number from Maestro's own lists", id, noun))
	}
	return nil
}

var (
	shortRepository = regexp.MustCompile(`^(?:([\w-]+)/)?(\w[\w.-]*|\.\w[\w.-]*)/?$`)
	sshAddress      = regexp.MustCompile(`^[\w.-]+@([\w.-]+):`)
	// A host and two or more names, none of them empty or only dots.
	wholeRepository = regexp.MustCompile(`^[\w.-]+(?:/\.*[^/.][^/]*){2,}$`)
)

// parseRepository returns the URL in the one form that the service's filters match.
func parseRepository(text string) (string, error) {
	text = names.TrimPasted(text)
	address := sshAddress.ReplaceAllString(text, "ssh://$1/")
	if m := shortRepository.FindStringSubmatch(text); m != nil && m[1] == "" {
		address = "github.com/dotnet/" + m[2]
	} else if m != nil {
		address = "github.com/" + text
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	if u, err := url.Parse(address); err == nil {
		path := strings.FieldsFunc(u.EscapedPath(), func(r rune) bool { return r == '/' })
		if stored := strings.TrimSuffix(storedForm(strings.ToLower(u.Hostname()), path), ".git"); wholeRepository.MatchString(stored) {
			return "https://" + stored, nil
		}
	}
	shown := text[strings.LastIndex(text, "@")+1:] // without any password
	return "", fault.Invalid(fmt.Sprintf("%q is not a repository: write owner/name, or its URL on GitHub or Azure Repos", httpx.Quotable(shown)))
}

func storedForm(host string, path []string) string {
	org, isOld := strings.CutSuffix(host, ".visualstudio.com")
	switch {
	case host == "api.github.com" && len(path) >= 3:
		return "github.com/" + path[1] + "/" + path[2]
	case strings.TrimPrefix(host, "www.") == "github.com" && len(path) >= 2:
		return "github.com/" + path[0] + "/" + path[1]
	case (host == "ssh.dev.azure.com" || org == "vs-ssh") && len(path) == 4:
		path = []string{path[1], path[2], "_git", path[3]}
	case isOld:
		path = append([]string{org}, slices.DeleteFunc(path, func(s string) bool { return strings.EqualFold(s, "DefaultCollection") })...)
	case host != "dev.azure.com" && strings.Contains(host, "."):
		// The registry takes any URL, so another host may be right too.
		return host + "/" + strings.Join(path, "/")
	case host != "dev.azure.com":
		path = append([]string{host}, path...) // org/project/_git/name
	}
	if at := slices.Index(path, "_git"); at > 0 && at+1 < len(path) {
		return "dev.azure.com/" + strings.Join(path[:at+2], "/")
	}
	return ""
}

// setRepository adds a filter, unless the text is blank.
func setRepository(query url.Values, key, text string) error {
	if names.Trim(text) == "" {
		return nil
	}
	repository, err := parseRepository(text)
	query.Set(key, repository)
	return err
}

func branchName(text string) string {
	return strings.TrimPrefix(names.Trim(text), "refs/heads/")
}

// respelled runs fetch, and if that finds nothing, looks at how the service
// spells the repositories in the query, since its filters may heed letter case.
// hint names a repository that the service does not know.
func respelled[T any](ctx context.Context, c *Client, query url.Values, fetch func() ([]T, error)) (found []T, hint string, err error) {
	keys := slices.DeleteFunc([]string{"repository", "repositoryUrl", "sourceRepository", "targetRepository"}, func(key string) bool { return !query.Has(key) })
	if found, err = fetch(); err != nil || len(found) > 0 || len(keys) == 0 {
		return found, "", err
	}
	known, changed := c.knownRepositories(aside(ctx)), false
	for _, key := range keys {
		typed := query.Get(key)
		switch at := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, typed) }); {
		case len(known) == 0 || slices.Contains(known, typed):
		case at >= 0:
			query.Set(key, known[at])
			changed = true
		default:
			hint = fmt.Sprintf("No subscription or default channel names %s: did you mean %s?", shown(typed), shown(names.Nearest(typed, known)))
		}
	}
	if changed {
		found, err = fetch()
	}
	return found, hint, err
}

// knownRepositories only improves an empty answer, so its failures are ignored.
func (c *Client) knownRepositories(ctx context.Context) (known []string) {
	var subscriptions []wireSubscription
	var defaults []wireDefaultChannel
	_ = parallel.Do(ctx,
		func() { subscriptions, _ = c.fetchSubscriptions(ctx, nil) },
		func() { defaults, _ = c.fetchDefaultChannels(ctx, nil) })
	for _, s := range subscriptions {
		known = append(known, s.SourceRepository, s.TargetRepository)
	}
	for _, d := range defaults {
		known = append(known, d.Repository)
	}
	slices.Sort(known)
	return slices.Compact(known)
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(names.Trim(part)))
}
