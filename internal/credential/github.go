package credential

import (
	"context"
	"os/exec"
	"strings"
	"time"
)

const ghTimeout = 10 * time.Second

// GitHubCLI returns the token that `gh` holds for a host, or "" if it has none or cannot say.
func GitHubCLI(ctx context.Context, host string) string {
	ctx, cancel := context.WithTimeout(ctx, ghTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", host)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
