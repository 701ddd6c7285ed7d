package checkout

import (
	"cmp"
	"context"
	"regexp"
	"strings"
)

// Remote is a repository that may be on GitHub.
type Remote struct {
	Name string // owner/name
	// Origin is the scheme, host and port of its web pages, or "" if the remote's URL does not tell.
	Origin string
}

var (
	remoteURL = regexp.MustCompile(`^(?:\w+://[^/]+/|[^/:]{2,}:/?)([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)
	// An Enterprise Server or an ssh alias can have any name, so only these are ruled out.
	otherHost = regexp.MustCompile(`(?i)^(?:\w+://)?[^/]*?(?:gitlab|bitbucket|codeberg|azure|visualstudio)[\w.-]*[:/]`)

	webRemote   = regexp.MustCompile(`^(https?://)(?:[^/]*@)?([^/]+)/`)
	sshRemote   = regexp.MustCompile(`^(?:\w+://)?(?:[^/]*@)?(\w[\w.-]*)[:/]`)
	sshHostName = regexp.MustCompile(`(?m)^hostname (\S+)`)
	// What people call github.com in their ssh settings, such as "work" or "github.com-work".
	sshAlias = regexp.MustCompile(`^[^.]*$|^github\.com[-_][^.]*$`)
	public   = regexp.MustCompile(`^https?://(?:\w+\.)?github\.com(?::\d+)?$`)
)

const publicOrigin = "https://github.com"

// parseRemote returns the zero value for a URL that cannot be GitHub's.
func parseRemote(ctx context.Context, url string) Remote {
	m := remoteURL.FindStringSubmatch(url)
	if m == nil || otherHost.MatchString(url) {
		return Remote{}
	}
	origin := originOf(url, func(host string) string { return host })
	// git and ssh can each give a host another name. What they make of github.com is only a way to reach it.
	if !public.MatchString(origin) {
		rewritten := cmp.Or(output(ctx, "git", "ls-remote", "--get-url", "--", url), url)
		origin = originOf(rewritten, func(host string) string { return sshHost(ctx, host) })
	}
	if public.MatchString(origin) {
		origin = publicOrigin
	}
	return Remote{Name: m[1], Origin: origin}
}

func originOf(url string, resolveSSH func(host string) string) string {
	if m := webRemote.FindStringSubmatch(strings.ToLower(url)); m != nil {
		return m[1] + m[2]
	}
	if m := sshRemote.FindStringSubmatch(url); m != nil {
		if host := strings.ToLower(resolveSSH(m[1])); !sshAlias.MatchString(host) {
			return "https://" + host
		}
	}
	return ""
}

// sshHost looks a name up in the user's ssh settings, as gh does. It connects to nothing.
func sshHost(ctx context.Context, name string) string {
	if m := sshHostName.FindStringSubmatch(output(ctx, "ssh", "-G", name)); m != nil {
		return m[1]
	}
	return name
}
