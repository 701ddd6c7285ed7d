// Package version tells which build of hlx is running.
package version

import (
	"fmt"
	"hash/crc32"
	"io"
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

// Build also tells apart programs that were built from changed sources. It goes
// by the program's content, so that copies on different machines agree.
var Build = sync.OnceValue(func() string {
	path, _ := os.Executable()
	program, err := os.Open(path)
	if err != nil {
		return String()
	}
	defer program.Close()
	sum := crc32.NewIEEE()
	size, _ := io.Copy(sum, program)
	return fmt.Sprint(String(), " ", size, " ", sum.Sum32())
})
