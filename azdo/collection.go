package azdo

import (
	"net/url"
	"strings"

	"github.com/hlx-ci/hlx/internal/httpx"
)

// An Azure DevOps Server has collections where the public service has organizations,
// and the URL that its users know it by ends in one, or in a project.

// splitBase reads a base URL such as https://host/tfs/Collection/Project. Any other
// path may be a proxy's, and stays in the server's URL.
func splitBase(text string) (server *url.URL, collection, project string, err error) {
	server, err = httpx.ParseBase("Azure DevOps", text)
	if err != nil {
		return nil, "", "", err
	}
	segments := strings.Split(server.Path, "/")
	for i := max(len(segments)-2, 1); i < len(segments); i++ {
		if strings.EqualFold(segments[i-1], "tfs") || strings.EqualFold(segments[i], "DefaultCollection") {
			server.Path = strings.Join(segments[:i], "/")
			return server, segments[i], strings.Join(segments[i+1:], ""), nil
		}
	}
	return server, "", "", nil
}

// pathUnder leaves out the organization and the project, where a base already ends in them.
func (p project) pathUnder(base *url.URL) string {
	endsIn := func(path string) bool { return strings.HasSuffix(strings.ToLower(base.Path), strings.ToLower(path)) }
	switch {
	case endsIn("/" + p.org + "/" + p.name):
		return ""
	case endsIn("/" + p.org):
		return "/" + httpx.Segment(p.name)
	}
	return "/" + httpx.Segment(p.org) + "/" + httpx.Segment(p.name)
}
