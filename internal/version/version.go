// Package version tells which build of hlx is running.
package version

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"
)

const module = "github.com/hlx-ci/hlx"

// String returns the module's version, also inside a program that imports it.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "dev"
}

// Build also tells apart programs that were built from changed sources.
var Build = sync.OnceValue(func() string {
	path, _ := os.Executable()
	if info, err := os.Stat(path); err == nil {
		return fmt.Sprint(String(), " ", info.Size(), " ", info.ModTime().UnixNano())
	}
	return String()
})
