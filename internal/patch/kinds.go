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

func isDoc(file string) bool { return docFile.MatchString(file) && !testData.MatchString(file) }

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
	compiledLanguages = strings.Fields("go jvm dotnet c rs swift dart zig nim ml hs")
	sourceLanguages   = append(strings.Fields("js php py rb ex r pl jl"), compiledLanguages...)
)

func isSource(language string) bool { return slices.Contains(sourceLanguages, language) }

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

func (p *Patch) indexKind(f *File) {
	p.editsMoreThanDocs = p.editsMoreThanDocs || !f.IsDoc
	if !f.EditsCode || f.IsDoc {
		return
	}
	p.languages[f.language] = true
	p.editsTests, p.hasUnreadTests = p.editsTests || f.IsTest, p.hasUnreadTests || f.IsTest && f.Unread
	if isManifest(f, tools) {
		p.manifests = append(p.manifests, f)
	}
	if pipelineFile.MatchString(f.Path) {
		p.pipelines = append(p.pipelines, f)
	}
	p.editsInputs = p.editsInputs || len(p.manifests)+len(p.pipelines) > 0 || scriptFile.MatchString(f.Path)
}

// OnlyDocs is true if the whole change is known, and is documentation.
func (p *Patch) OnlyDocs() bool { return !p.Incomplete && len(p.Files) > 0 && !p.editsMoreThanDocs }

// MayChangeBehavior is false if the whole change is known, and is documentation or comments.
func (p *Patch) MayChangeBehavior() bool { return p.Incomplete || len(p.languages) > 0 }

// CompilesWith is true if a source file is in a compiled language, in which the change edits code too.
func (p *Patch) CompilesWith(file string) bool {
	return slices.Contains(compiledLanguages, languageOf(file)) && p.languages[languageOf(file)]
}

// EditsOnlyOtherLanguages is true if the change edits nothing but source files, and none in the language of this one.
func (p *Patch) EditsOnlyOtherLanguages(file string) bool {
	for language := range p.languages {
		if !isSource(language) || language == "c" { // which any other may call
			return false
		}
	}
	return !p.Incomplete && len(p.languages) > 0 && isSource(languageOf(file)) && !p.languages[languageOf(file)]
}

// Workflow returns the changed file that defines a pipeline, or nil. If the pipeline's own path is known, other workflows do not count.
func (p *Patch) Workflow(own string) *File {
	return first(p.pipelines, func(f *File) bool {
		return own == "" || f.Path == own || !strings.HasPrefix(f.Path, ".github/workflows/")
	})
}

// Script returns a changed file that a step's commands name, or nil.
func (p *Patch) Script(commands []string) *File {
	for _, named := range Words(strings.ReplaceAll(strings.Join(commands, "\n"), `\`, "/")) {
		isIt := func(f *File) bool { return f.EditsCode && !f.IsDoc && strings.TrimLeft(f.Path, "./") == named }
		if file := first(p.byName[path.Base(named)], isIt); file != nil {
			return file
		}
	}
	return nil
}

// Manifest returns a changed manifest of a tool that a step's commands or its error name, or nil.
func (p *Patch) Manifest(texts []string) *File {
	if len(p.manifests) == 0 {
		return nil
	}
	used := lists.Keep(tools, func(t tool) bool { return slices.ContainsFunc(texts, t.named.MatchString) })
	return first(p.manifests, func(f *File) bool { return isManifest(f, used) })
}

func isManifest(f *File, of []tool) bool {
	return slices.ContainsFunc(of, func(t tool) bool { return t.manifests.MatchString(path.Base(f.Path)) })
}

var lockFile = regexp.MustCompile(`(?i)[.-]lock(?:b|\.json|\.yaml)?$|^go\.sum$`)

// IsLock is true of a file in which a package manager records what it resolved.
func (f *File) IsLock() bool { return lockFile.MatchString(path.Base(f.Path)) }

// MayEditInputs is true unless the change is known to leave alone every workflow, script and manifest. A step can
// reach any of them through another.
func (p *Patch) MayEditInputs(commands []string) bool {
	return p.Incomplete || p.editsInputs || p.Script(commands) != nil
}

// Edits is true if the change adds or removes a line of code that matches.
func (f *File) Edits(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.lines, func(l line) bool { return l.isEdit() && pattern.MatchString(l.text) })
}
