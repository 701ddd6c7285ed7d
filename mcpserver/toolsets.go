package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

// Tools are listed in this order, since some clients take only the first 40.
var toolsets = []struct {
	name string
	add  func(registry, *Options)
}{
	{"diagnose", func(r registry, o *Options) { addDiagnoseTools(r, o.Diagnose) }},
	{"helix", func(r registry, o *Options) { addHelixTools(r, o.Helix) }},
	{"azdo", func(r registry, o *Options) { addAzDOTools(r, o.AzDO, o.Diagnose) }},
	{"github", func(r registry, o *Options) { addGitHubTools(r, o.GitHub) }},
	{"maestro", func(r registry, o *Options) { addMaestroTools(r, o.Maestro, o.Diagnose, o.AllowDestructiveActions) }},
	{"editor", func(r registry, o *Options) { addEditorTool(r, o.EditorTerminal) }},
}

// Toolsets returns the names that [Options.Toolsets] takes: diagnose, helix, azdo, github, maestro and editor.
func Toolsets() []string {
	var all []string
	for _, set := range toolsets {
		all = append(all, set.name)
	}
	return all
}

func choose(typed []string) (map[string]bool, error) {
	chosen, known := map[string]bool{}, Toolsets()
	for _, name := range known {
		chosen[name] = len(typed) == 0 && name != "editor"
	}
	for _, name := range typed {
		name = strings.ToLower(names.Trim(name))
		if !slices.Contains(known, name) {
			return nil, fault.Invalid(fmt.Sprintf("there is no toolset %q: did you mean %s? There are %s", httpx.Quotable(name), names.Nearest(name, known), strings.Join(known, ", ")))
		}
		chosen[name] = true
	}
	return chosen, nil
}
