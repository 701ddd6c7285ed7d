package azdo

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/hosts"
)

// Snapshot is a build as it stood at one moment. It is for a program that
// reads many parts of one build: each method of [Client] asks for the build anew.
type Snapshot struct {
	Build Build

	project
	ref        Ref
	repository wireRepository
	// version changes when a finished build is retried.
	version string
	// enterpriseRepo is the URL of its repository, if that is on GitHub Enterprise.
	enterpriseRepo string
}

var guid = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Snapshot fetches a build.
func (c *Client) Snapshot(ctx context.Context, build string) (*Snapshot, error) {
	ref, err := ParseRef(build)
	if err != nil {
		return nil, err
	}
	p, err := c.projectAt(ctx, build, ref)
	if err != nil {
		return nil, err
	}
	w, err := p.fetchBuild(ctx, ref.Build)
	if err != nil {
		return nil, err
	}
	return p.snapshotOf(w, ref), nil
}

func (p project) snapshotOf(w wireBuild, ref Ref) *Snapshot {
	// One name for the project means one set of cache keys.
	if named, err := p.client.projectOf(Ref{Org: p.org, Project: w.Project.Name}); err == nil && w.Project.Name != "" && guid.MatchString(p.name) {
		p = named
	}
	s := &Snapshot{Build: p.describeBuild(w), project: p, ref: ref, repository: w.Repository, version: "running"}
	if strings.EqualFold(w.Repository.Type, "GitHubEnterprise") {
		s.enterpriseRepo = shown(hosts.WithoutUser(w.Repository.URL))
	}
	if w.completed() {
		s.version = fmt.Sprintf("%d-%d", w.FinishTime.UnixMilli(), w.LastChangedDate.UnixMilli())
	}
	return s
}

// EnterpriseRepository returns the URL of the build's repository if that is on GitHub Enterprise, or else "".
func (s *Snapshot) EnterpriseRepository() string { return s.enterpriseRepo }

// address returns a route whose answer is stored under the build's version.
func (s *Snapshot) address(path string) func(url.Values) string {
	return func(query url.Values) string { return s.route(path, query) + "#" + s.version }
}

func (s *Snapshot) testsAddress(path string) func(url.Values) string {
	return func(query url.Values) string { return s.testsRoute(path, query) + "#" + s.version }
}

// part is the path of one of the build's own routes.
func (s *Snapshot) part(name string) string {
	return fmt.Sprintf("build/builds/%d/%s", s.ref.Build, name)
}

// lifetime is short while the build runs, and for a while after: logs and test
// results can arrive a little behind its end.
func (s *Snapshot) lifetime() time.Duration {
	const settling = time.Minute
	if !s.Build.Completed() || time.Since(s.Build.FinishTime).Abs() < settling {
		return whileRunning
	}
	return onceFinished
}

func followsBuild[T any](s *Snapshot) func(T) time.Duration {
	return func(T) time.Duration { return s.lifetime() }
}
