package config

import (
	"context"
	"slices"
	"time"

	"github.com/hlx-ci/hlx/internal/recording"
)

// Overrides are what a recording or a replay changes. The zero value changes nothing.
type Overrides struct {
	// CacheDir is an empty folder, so that every answer is asked for and the user's cache is left alone.
	CacheDir string
	// Replay takes the place of the addresses, the tokens and the clock.
	Replay *recording.Settings
}

// Addresses returns those that are set, out of the variables that say where the services are.
func Addresses() map[string]string {
	set := map[string]string{}
	for _, name := range []string{"HLX_HELIX_URL", "HLX_AZDO_URL", "HLX_AZDO_TESTS_URL", "GITHUB_API_URL", "HLX_MAESTRO_URL", "HLX_AKA_URL", "HLX_STORAGE_ORIGINS"} {
		if value := variable(name); value != "" {
			set[name] = value
		}
	}
	return set
}

// Tokens returns those that variables hold.
func Tokens() (tokens []string) {
	for _, name := range TokenVariables() {
		tokens = append(tokens, variable(name))
	}
	return tokens
}

func (o Overrides) address(name string) string {
	if o.Replay != nil {
		return o.Replay.Addresses[name]
	}
	return variable(name)
}

func (o Overrides) now() time.Time {
	if o.Replay != nil {
		return o.Replay.Time
	}
	return time.Now()
}

// A client asks other questions once it has a token, so a replay gives it this one. It is never sent.
const standInToken, standInSource = "replayed-token", "the recording"

func tokenOf[Token any](o Overrides, service string, usual func(context.Context) (Token, error), standIn Token) func(context.Context) (Token, error) {
	if o.Replay == nil {
		return usual
	}
	return func(context.Context) (none Token, _ error) {
		if slices.Contains(o.Replay.SignedIn, service) {
			return standIn, nil
		}
		return none, nil
	}
}
