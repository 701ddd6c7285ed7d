package credential

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// The store helper, by its short name, by its path or inside a shell command.
var plaintextHelper = regexp.MustCompile(`(?i)^['"]?store\b($|[\s'"])|credential-store(\.exe)?($|[\s'";])`)

// CheckHelpers returns an error unless git has a helper for this entry and
// none of them writes plaintext: git hands a secret to every one.
func (g Git) CheckHelpers(ctx context.Context) error {
	settings, err := g.settings(ctx)
	if err != nil {
		return err
	}
	var helpers []string
	managerStore := ""
	for _, s := range settings {
		switch {
		case s.name == "credentialstore":
			managerStore = s.value
		case s.value == "": // git's way to drop the helpers so far
			helpers = nil
		default:
			helpers = append(helpers, s.value)
		}
	}
	if fromEnv := os.Getenv("GCM_CREDENTIAL_STORE"); fromEnv != "" {
		managerStore = fromEnv
	}
	usesManager := slices.ContainsFunc(helpers, func(helper string) bool { return strings.Contains(helper, "manager") })
	switch {
	case len(helpers) == 0:
		return errors.New("git has no credential helper to keep the token in. " + helperAdvice(g.Host))
	case slices.ContainsFunc(helpers, plaintextHelper.MatchString):
		return errors.New("git's credential helper `store` would write the token to a plaintext file. " + helperAdvice(g.Host))
	case usesManager && strings.EqualFold(managerStore, "plaintext"):
		return errors.New("the Git Credential Manager is set to write tokens to a plaintext file. " + helperAdvice(g.Host))
	}
	return nil
}

type setting struct{ name, value string }

// settings returns the credential settings that apply to the entry, in order.
func (g Git) settings(ctx context.Context) ([]setting, error) {
	out, err := git(ctx, "", "config", "--null", "--get-regexp", `^credential\.(.*\.)?(helper|credentialstore)$`)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // nothing is set
	}
	if err != nil {
		return nil, err
	}
	var settings []setting
	for entry := range strings.SplitSeq(strings.TrimSuffix(out, "\x00"), "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		dot := strings.LastIndex(key, ".")
		if section := key[:max(dot, 0)]; section == "credential" || g.inScope(ctx, section) {
			settings = append(settings, setting{key[dot+1:], strings.TrimSpace(value)})
		}
	}
	return settings, ctx.Err()
}

// inScope lets git itself say whether a credential.<url> section covers the
// entry, by giving that section the only helper, one that always answers.
func (g Git) inScope(ctx context.Context, section string) bool {
	return g.fill(ctx, "-c", "credential.helper=", "-c", section+".helper=!echo password=in-scope #") == "in-scope"
}

func helperAdvice(host string) string {
	helper := "cache --timeout=28800"
	switch runtime.GOOS {
	case "darwin":
		helper = "osxkeychain"
	case "windows":
		helper = "manager"
	}
	return fmt.Sprintf("Give this host a safe helper, then log in again:\n"+
		"  git config --global --replace-all credential.https://%[1]s.helper \"\"\n"+
		"  git config --global --add credential.https://%[1]s.helper %[2]q", host, helper)
}
