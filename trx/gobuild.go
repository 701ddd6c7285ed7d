package trx

import (
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const unexplainedBuild = "The build failed, and the report does not say why. Read the run's log."

// goBuilds turns the output of failed builds into a run error for each diagnostic.
type goBuilds struct {
	tally *tally
	// output is by the name of the build, such as "x/p [x/p.test]".
	output map[string][]byte
	failed map[string]bool
	// plain is the build that lines of plain text belong to. Go wrote no build
	// events before 1.24.
	plain string

	// A package is built both with and without its tests, with the same errors.
	seed maphash.Seed
	told map[uint64]bool
}

func newGoBuilds(t *tally) *goBuilds {
	return &goBuilds{tally: t, output: map[string][]byte{}, failed: map[string]bool{}, seed: maphash.MakeSeed(), told: map[uint64]bool{}}
}

func (b *goBuilds) write(build, text string) {
	if len(b.output[build]) < maxRunBytes {
		b.output[build] = append(b.output[build], text...)
	}
}

var (
	goBuildHeader = regexp.MustCompile(`^# (\S+(?: \[\S+\])?)$`)
	goPosition    = regexp.MustCompile(`^(?:vet: )?\S+\.\w+:\d+(?::\d+)?: `)
)

func (b *goBuilds) plainLine(line string) {
	if header := goBuildHeader.FindStringSubmatch(line); header != nil && !strings.HasPrefix(line, "# [") {
		b.plain = header[1]
	} else if b.plain != "" && !strings.HasPrefix(line, "go: downloading ") {
		b.write(b.plain, line+"\n")
	}
}

func (b *goBuilds) reportAll() {
	for _, build := range slices.Sorted(maps.Keys(b.output)) {
		b.report(build)
	}
}

// report tells the errors of a build that has failed.
func (b *goBuilds) report(build string) {
	path, _, _ := strings.Cut(build, " ")
	diagnostics := goDiagnostics(string(b.output[build]))
	delete(b.output, build)
	if len(diagnostics) == 0 && !b.failed[build] {
		b.tally.addRunError(path, failure{message: unexplainedBuild})
	}
	b.failed[build] = true
	for _, text := range diagnostics {
		if id := maphash.String(b.seed, path+"\x00"+text); !b.told[id] {
			b.told[id] = true
			// The compiler's own layout lets a reader of logs recognise the error.
			b.tally.addRunError("", failure{message: "# " + path + "\n" + text})
		}
	}
}

// blame explains a package that could not be built. The build that failed may be
// a dependency's, which many packages share, and old versions of Go do not name it.
func (b *goBuilds) blame(path, build string) {
	if build != "" {
		b.report(build)
		return
	}
	b.reportAll()
	b.plain = ""
	if len(b.failed) == 0 {
		b.tally.addRunError(path, failure{message: unexplainedBuild})
	}
}

// goDiagnostics splits a build's output before each line that starts with a position.
func goDiagnostics(output string) (all []string) {
	var current strings.Builder
	hasPosition := false
	flush := func() {
		if text := strings.TrimSpace(current.String()); text != "" {
			all = append(all, text)
		}
		current.Reset()
	}
	for line := range strings.Lines(strings.ToValidUTF8(output, replacement)) {
		if goPosition.MatchString(line) {
			if hasPosition {
				flush()
			}
			hasPosition = true
		}
		if !strings.HasPrefix(line, "# ") {
			current.WriteString(line)
		}
	}
	flush()
	return all
}
