package credential

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"time"
)

const azTimeout = 20 * time.Second

// AzureCLI returns the access token that `az` holds for a resource. Its errors
// leave out az's own output, which may hold the token.
func AzureCLI(ctx context.Context, resource string, flags ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, azTimeout)
	defer cancel()
	// On Windows, the search of the PATH also finds az.cmd.
	cmd := exec.CommandContext(ctx, "az", append([]string{"account", "get-access-token", "--resource", resource, "-o", "json"}, flags...)...)
	cmd.WaitDelay = time.Second // az is a script, whose child may keep the pipe open
	out, err := cmd.Output()
	var answer struct{ AccessToken string }
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("the Azure CLI is not installed")
	case ctx.Err() != nil:
		return "", errors.New("the Azure CLI did not answer within " + azTimeout.String())
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", errors.New("the Azure CLI is not signed in")
	case json.Unmarshal(bytes.TrimPrefix(out, []byte("\uFEFF")), &answer) != nil || answer.AccessToken == "":
		return "", errors.New("the Azure CLI gave no token")
	}
	return answer.AccessToken, nil
}
