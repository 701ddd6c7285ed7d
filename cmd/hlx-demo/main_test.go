package main

import (
	"strings"
	"testing"
)

func TestTriageTakesTheSampleOnlyWithoutATarget(t *testing.T) {
	for args, want := range map[string]bool{
		"triage": true, "triage --since 2d --json": true, "triage --branch release/9.0": true,
		"": false, "diagnose": false, "help triage": false, "triage widget": false, "triage --json acme/gizmo": false,
	} {
		if got := isTriageWithoutTarget(strings.Fields(args)); got != want {
			t.Errorf("%q: %t", args, got)
		}
	}
}
