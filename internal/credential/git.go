// Package credential asks other programs for the secrets that they keep.
package credential

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const gitTimeout = 10 * time.Second

// Git is one entry in the store behind `git credential`.
type Git struct {
	Host, Username string
}

// Fill returns the stored secret, or "" if there is none or git cannot say.
// It never prompts.
func (g Git) Fill(ctx context.Context) string {
	return g.fill(ctx)
}

func (g Git) fill(ctx context.Context, options ...string) string {
	out, _ := git(ctx, g.describe(""), append(options, "credential", "fill")...)
	for line := range strings.Lines(out) {
		if secret, ok := strings.CutPrefix(line, "password="); ok {
			return strings.TrimSpace(secret)
		}
	}
	return ""
}

// Store saves the secret, unless a helper would write it to a plaintext file.
func (g Git) Store(ctx context.Context, secret string) error {
	if strings.ContainsAny(secret, "\r\n\x00") {
		return errors.New("the token holds a line break: paste it again")
	}
	if err := g.CheckHelpers(ctx); err != nil {
		return err
	}
	if _, err := git(ctx, g.describe(secret), "credential", "approve"); err != nil {
		return err
	}
	// approve succeeds even when no helper kept anything.
	if g.Fill(ctx) != secret {
		return errors.New("git's credential helper did not keep the token. " + helperAdvice(g.Host))
	}
	return nil
}

// Erase removes the secret and reports whether there was one.
func (g Git) Erase(ctx context.Context) (bool, error) {
	if g.Fill(ctx) == "" {
		return false, ctx.Err()
	}
	if _, err := git(ctx, g.describe(""), "credential", "reject"); err != nil {
		return false, err
	}
	if g.Fill(ctx) != "" {
		return false, fmt.Errorf("git's credential helper still holds the token: remove the entry for %s with the helper's own tools", g.Host)
	}
	return true, nil
}

func (g Git) describe(secret string) string {
	text := "protocol=https\nhost=" + g.Host + "\nusername=" + g.Username + "\n"
	if secret != "" {
		text += "password=" + secret + "\n"
	}
	return text + "\n"
}

// git runs it with every way of prompting turned off. Its error output is
// dropped, because a helper may echo the secret there.
func git(ctx context.Context, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.askPass="}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GIT_ASKPASS=", "SSH_ASKPASS=")
	cmd.Stdin = strings.NewReader(input)
	var out bytes.Buffer
	cmd.Stdout = &out
	cmd.WaitDelay = time.Second // a helper's daemon may keep the pipe open
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not installed, and hlx keeps tokens through it: install git")
	case ctx.Err() != nil:
		return "", fmt.Errorf("git did not answer within %s; unlock its credential helper and try again: %w", gitTimeout, ctx.Err())
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("git %s failed; check `git config --list`: %w", strings.Join(args, " "), err)
	}
	return out.String(), nil
}
