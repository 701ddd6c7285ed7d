package patch

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
)

var (
	docFile = regexp.MustCompile(`(?i)\.(?:md|markdown|rst|adoc)$|(?:^|/)(?:README|LICEN[SC]E|NOTICE|AUTHORS|CHANGELOG|CONTRIBUTING)(?:\.txt)?$|` +
		`^docs?/.*\.(?:txt|png|jpe?g|gif|svg)$`)
	testData = regexp.MustCompile(`(?i)(?:^|/)(?:tests?|specs?|testdata|fixtures?|__\w+__|golden|snapshots?|templates?|resources)/`)
)

// IsDoc is true of a file that is written for people, and is not among the data of tests.
func IsDoc(file string) bool { return docFile.MatchString(file) && !testData.MatchString(file) }

// Languages whose files can test each other have one name.
var languages = map[string]string{
	".java": "jvm", ".kt": "jvm", ".scala": "jvm", ".groovy": "jvm", ".cs": "dotnet", ".fs": "dotnet", ".vb": "dotnet",
	".js": "js", ".jsx": "js", ".mjs": "js", ".cjs": "js", ".ts": "js", ".tsx": "js", ".mts": "js", ".vue": "js", ".svelte": "js",
	".c": "c", ".h": "c", ".cc": "c", ".cpp": "c", ".cxx": "c", ".hpp": "c", ".m": "c", ".mm": "c", ".exs": "ex", ".pyi": "py", ".yml": "yaml",
}

func languageOf(file string) string {
	extension := strings.ToLower(path.Ext(file))
	if language := languages[extension]; language != "" {
		return language
	}
	return strings.TrimPrefix(extension, ".")
}

var (
	slashComments = strings.Fields("go jvm dotnet js c rs swift php dart proto zig gradle kts")
	hashComments  = strings.Fields("py rb ex sh bash yaml toml r pl tf ps1 cmake nim jl cfg")
	// A directive is a comment that a compiler or a linter obeys.
	directive = regexp.MustCompile(`^#!|^//(?:go:|nolint|\s*\+build|\s*Output:|/ <reference)|eslint|@ts-|noqa|type: ?ignore|pylint|rubocop|` +
		`frozen_string|prettier|NOLINT|shellcheck|` + "```")
)

// isComment is false in doubt.
func isComment(file, text string) bool {
	marks := []string(nil)
	if language := languageOf(file); slices.Contains(slashComments, language) {
		marks = []string{"//", "* ", "*/", "/**"}
	} else if slices.Contains(hashComments, language) {
		marks = []string{"#"}
	}
	isWhole := !strings.Contains(strings.TrimSuffix(text, "*/"), "*/")
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(text+" ", mark) }) && isWhole && !directive.MatchString(text)
}

// stemOf returns a file's name up to its first dot.
func stemOf(file string) string {
	stem, _, _ := strings.Cut(names.Base(file), ".")
	return stem
}

// A tool reads some manifests: the files that say what it fetches or builds.
type tool struct{ named, manifests *regexp.Regexp }

func newTool(named, manifests string) tool {
	return tool{regexp.MustCompile(`(?i)\b(?:` + named + `)\b`), regexp.MustCompile(`(?i)^(?:` + manifests + `)$`)}
}

var tools = []tool{
	newTool(`np[mx]|yarn|pnpm|bun|node|tsc|eslint`, `package(?:-lock)?\.json|yarn\.lock|pnpm-.*\.yaml|bun\.lockb?|\.(?:npm|yarn|nvm)rc.*|tsconfig.*|.*eslint.*`),
	newTool(`pip3?|python3?|uv|poetry|tox|conda|pytest|mypy|ruff`, `.*(?:requirements|constraints).*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|`+
		`(?:poetry|uv|Pipfile)\.lock|Pipfile|tox\.ini|environment\.ya?ml|pip\.conf|\.python-version`),
	newTool(`go|golangci`, `go\.(?:mod|sum|work)|\.golangci\..*`),
	newTool(`cargo|rustup`, `Cargo\.(?:toml|lock)|rust-toolchain.*|config\.toml`),
	newTool(`mvnw?|maven|gradlew?|sbt`, `pom\.xml|settings\.xml|.*\.gradle(?:\.kts)?|.*\.versions\.toml|(?:gradle|maven)(?:-wrapper)?\.properties|.*\.sbt`),
	newTool(`dotnet|nuget|msbuild|(?:NU|MSB|NETSDK)\d+`, `.*\.(?:[cf]sproj|props|targets|slnx?)|Version\.Details\.xml|NuGet\.config|global\.json|packages\.lock\.json`),
	newTool(`docker|buildx|podman`, `.*(?:Docker|Container)file.*|(?:docker-)?compose.*\.ya?ml|\.dockerignore`),
	newTool(`bundler?|gem|rake`, `Gemfile(?:\.lock)?|.*\.gemspec|Rakefile|\.ruby-version`),
	newTool(`c?make|ninja|meson|vcpkg|conan|just`, `(?:GNU)?Makefile.*|.*\.(?:mk|cmake)|CMakeLists\.txt|meson\.build|vcpkg\.json|conanfile\..*|justfile`),
	newTool(`bazel(?:isk)?`, `(?:BUILD|WORKSPACE|MODULE)(?:\.bazel)?|.*\.bzl|\.bazel(?:rc|version)`),
	newTool(`composer|mix|swift|pod|pub|dune|opam|helm|terraform|git`, `composer\.(?:json|lock)|mix\.(?:exs|lock)|Package\.(?:swift|resolved)|`+
		`Podfile.*|pubspec\..*|dune(?:-project)?|.*\.opam|Chart\.(?:yaml|lock)|.*\.tf|\.terraform\.lock\.hcl|\.gitmodules`),
}

var (
	pipelineFile = regexp.MustCompile(`(?i)^\.github/(?:workflows|actions)/|(?:^|/)action\.ya?ml$|(?:pipelines?|\.azure\w*|\.vsts|(?:^|/)ci|^eng)\b.*\.ya?ml$`)
	scriptFile   = regexp.MustCompile(`(?i)\.(?:sh|bash|ps1|cmd|bat)$|(?:^|/)(?:scripts?|\.?ci|hack|tools|bin|eng)/`)
)

func (p *Patch) firstCode(is func(*File) bool) *File {
	for _, file := range p.Files {
		if file.EditsCode && is(file) {
			return file
		}
	}
	return nil
}

// Workflow returns the changed file that defines a pipeline, or nil. If the pipeline's own path is known, other workflows do not count.
func (p *Patch) Workflow(own string) *File {
	return p.firstCode(func(f *File) bool {
		isAnother := own != "" && f.Path != own && strings.HasPrefix(f.Path, ".github/workflows/")
		return pipelineFile.MatchString(f.Path) && !isAnother
	})
}

// Script returns a changed file that a step's commands name, or nil.
func (p *Patch) Script(commands []string) *File {
	named := word.FindAllString(strings.ReplaceAll(strings.Join(commands, "\n"), `\`, "/"), -1)
	return p.firstCode(func(f *File) bool { return !IsDoc(f.Path) && slices.Contains(named, strings.TrimLeft(f.Path, "./")) })
}

// Manifest returns a changed manifest of a tool that a step's commands or its error name, or nil.
func (p *Patch) Manifest(texts []string) *File {
	used := lists.Keep(tools, func(t tool) bool { return slices.ContainsFunc(texts, t.named.MatchString) })
	return p.firstCode(func(f *File) bool { return isManifest(f, used) })
}

func isManifest(f *File, of []tool) bool {
	return slices.ContainsFunc(of, func(t tool) bool { return t.manifests.MatchString(path.Base(f.Path)) })
}

// MayEditInputs is true unless the change is known to leave alone every workflow, script and manifest. A step can
// reach any of them through another.
func (p *Patch) MayEditInputs(commands []string) bool {
	isInput := func(f *File) bool {
		return !IsDoc(f.Path) && (pipelineFile.MatchString(f.Path) || scriptFile.MatchString(f.Path) || isManifest(f, tools))
	}
	return p.Incomplete || p.Script(commands) != nil || p.firstCode(isInput) != nil
}

// Edits is true if the change adds or removes a line of code that matches.
func (f *File) Edits(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.lines, func(l line) bool { return l.isEdit() && pattern.MatchString(l.text) })
}
