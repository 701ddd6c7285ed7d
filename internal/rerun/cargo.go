package rerun

import (
	"regexp"
	"slices"
	"strings"
)

var (
	rustPath = regexp.MustCompile(`^(?:r#)?[\pL_][\pL\pN_]*(?:::(?:r#)?[\pL\pN_]+)*$`)
	// cargoTarget is all that may be taken from cargo's own advice on what to pass.
	cargoTarget   = regexp.MustCompile(`^(?:-p \w[\w-]* )?(?:--lib|--(?:bin|test|example|bench) \w[\w-]*)$`)
	nextestBinary = regexp.MustCompile(`^([\w-]+)(?:::(?:(bin|example|bench)/)?([\w-]+))?$`)
)

// readCargo needs the target, since the crates of a workspace often have tests of one name.
func readCargo(test, target string) (selection, bool) {
	_, inCrate, _ := strings.Cut(test, "::")
	return selection{scope{name: target}, inCrate}, cargoTarget.MatchString(target) && rustPath.MatchString(inCrate)
}

// readNextest spells the id of a test binary as cargo's options.
func readNextest(test, binary string) (selection, bool) {
	m := nextestBinary.FindStringSubmatch(binary)
	inCrate, ok := strings.CutPrefix(test, binary+"::")
	if m == nil || !ok {
		return selection{}, false
	}
	target := "--lib"
	if kind, name := m[2], m[3]; kind != "" {
		target = "--" + kind + " " + name
	} else if name != "" {
		target = "--test " + name
	}
	return readCargo("::"+inCrate, "-p "+m[1]+" "+target)
}

func writeCargo(target scope, tests []string) []string {
	return slices.Concat([]string{"cargo", "test"}, strings.Fields(target.name), []string{"--", "--exact"}, tests)
}
