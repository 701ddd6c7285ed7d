package hosts

import (
	"slices"
	"strings"
)

const serverAPI = "/api/v3" // of GitHub Enterprise Server

// The services.
var (
	GitHub = Service{
		name: "GitHub", variable: "GITHUB_API_URL",
		isPublic:    isPublicGitHub,
		mayBeServer: isEnterpriseAPI,
		baseFor: func(a address) string {
			if isEnterpriseCloud(a) {
				return "https://api." + a.site()
			}
			return a.origin() + serverAPI
		},
	}
	AzDO = Service{
		name: "Azure DevOps Server", variable: "HLX_AZDO_URL",
		isPublic:    func(a address) bool { return a.isUnder("dev.azure.com") || a.isUnder("visualstudio.com") },
		mayBeServer: func(address) bool { return true },
		baseFor:     beforeCollection,
	}
	Helix = Service{
		name: "Helix", variable: "HLX_HELIX_URL",
		isPublic:    func(a address) bool { return a.isUnder("helix.dot.net") },
		mayBeServer: func(address) bool { return false }, // and a job's GUID is on no other
		baseFor: func(a address) string {
			prefix, _, _ := strings.Cut(a.path, "/api/")
			return a.origin() + prefix
		},
	}
)

func isPublicGitHub(a address) bool    { return a.isUnder("github.com") }
func isEnterpriseCloud(a address) bool { return a.isUnder("ghe.com") }

func isEnterpriseAPI(base address) bool {
	return isEnterpriseCloud(base) || strings.EqualFold(base.path, serverAPI)
}

// IsEnterpriseServer is true of a base that is neither github.com nor ghe.com, which is how gh tells.
func IsEnterpriseServer(baseURL string) bool {
	base := parse(baseURL)
	return !isPublicGitHub(base) && !isEnterpriseCloud(base)
}

// GitHubPages returns where the web pages of a base's repositories are. A proxy or a stand-in has none of its own.
func GitHubPages(baseURL string) string {
	switch base := parse(baseURL); {
	case isEnterpriseCloud(base):
		return "https://" + base.site()
	case isEnterpriseAPI(base) && !base.isLoopback():
		return base.origin()
	}
	return "https://github.com"
}

// beforeCollection keeps a server's own folder, such as the "/tfs" of /tfs/Collection/Project/_build.
func beforeCollection(a address) string {
	segments := strings.FieldsFunc(a.path, func(r rune) bool { return r == '/' })
	if area := slices.IndexFunc(segments, func(s string) bool { return s[0] == '_' }); area >= 0 {
		segments = segments[:area]
	}
	return strings.Join(append([]string{a.origin()}, segments[:max(len(segments)-2, 0)]...), "/")
}
