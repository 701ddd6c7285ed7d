// Package property runs property tests the same way every time.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed seed. Pass -rapid.seed=0 for a random one.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	Default(t, "rapid.seed", "1")
	Default(t, "rapid.nofailfile", "true")
	rapid.Check(t, holds)
}

// Default sets one of rapid's flags, unless it is already set.
func Default(t *testing.T, name, value string) {
	t.Helper()
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if given {
		return
	}
	if err := flag.Set(name, value); err != nil {
		t.Fatal(err)
	}
}
