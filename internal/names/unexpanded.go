package names

import (
	"fmt"
	"regexp"
)

// The ways in which MCP clients, shells and pipelines refer to a variable, alone or at the start of a path.
// A bare $NAME must be in capitals, since a password may start with $.
var placeholder = regexp.MustCompile(`^(\$\{\{[ \w.]+\}\}|\$\{[\w:.-]+\}|\$\([\w.]+\)|\$env:\w+|\$[A-Z_][A-Z0-9_]*|%\w+%|\{(?:env|file):[^{}]+\})(?:$|[/\\])`)

// Unexpanded explains a setting whose value refers to a variable that should have
// been put in its place. It returns "" for any other value.
func Unexpanded(setting, value string) string {
	value = Trim(value)
	if !placeholder.MatchString(value) {
		return ""
	}
	return fmt.Sprintf("%s is the text %q: the MCP client or shell that started hlx did not expand it. "+
		"Define that variable where the client can see it, write it in the client's own syntax, or remove the setting", setting, value)
}
