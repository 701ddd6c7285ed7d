// Package guide holds short guides to the CI of the .NET repositories.
//
// The guides are data: a file added to repos is served under its name.
package guide

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/names"
)

var (
	//go:embed repos/*.md
	repos embed.FS
	//go:embed general.md
	general string
	//go:embed start.md
	start string
)

// Guide is one guide.
type Guide struct {
	Repo     string `json:"repo,omitempty"` // empty for the general guide
	Markdown string `json:"markdown"`
}

// Repos lists the repositories that have a guide, without their owner.
func Repos() []string {
	files, _ := repos.ReadDir("repos") // embedded, so it is there
	var listed []string
	for _, file := range files {
		listed = append(listed, strings.TrimSuffix(file.Name(), ".md"))
	}
	return listed
}

// For returns the guide to a repository, given as a name, owner/name or a
// GitHub URL. Without one it returns the general guide, and so it does, with
// a remark, for a repository that has none.
func For(repo string) Guide {
	repo = strings.Trim(names.Trim(repo), "/<>\"'`")
	if name, known := resolve(repo); known {
		text, _ := repos.ReadFile("repos/" + name + ".md")
		return Guide{Repo: "dotnet/" + name, Markdown: compose(string(text)) + "\nFor exit codes, retries and misleading signals, ask for the guide without a repository.\n"}
	}
	text := compose(general) + "\n## Repositories with a guide\n\n" + strings.Join(Repos(), ", ") + "\n"
	if repo != "" {
		// What was asked for is not quoted: a pasted URL may hold a token.
		text = fmt.Sprintf("There is no guide for that repository, so this is the general one. These have their own: %s.\n\n%s", strings.Join(Repos(), ", "), text)
	}
	return Guide{Markdown: text}
}

// compose puts the advice that every guide starts with under the title.
func compose(text string) string {
	title, body, _ := strings.Cut(text, "\n")
	return title + "\n\n" + start + body
}

var reference = regexp.MustCompile(`^(?:(?:\w+://)?(?:[^/@]*@)?(?:www\.)?github\.com[/:])?(?:([\w-]+)/)?([\w.-]+?)(?:\.git)?(?:[/?#].*)?$`)

// Other names in use: internal mirrors write dotnet-runtime, and two
// repositories moved from the xamarin organization.
var aliases = map[string]string{"vmr": "dotnet", "xamarin-macios": "macios", "xamarin-android": "android"}

func resolve(repo string) (name string, known bool) {
	m := reference.FindStringSubmatch(strings.ToLower(repo))
	if m == nil {
		return "", false
	}
	owner, name := m[1], strings.TrimPrefix(m[2], "dotnet-")
	if alias, ok := aliases[name]; ok {
		return alias, true
	}
	// Another owner's "runtime" or "sdk" is most likely another project.
	return name, (owner == "" || owner == "dotnet") && slices.Contains(Repos(), name)
}
