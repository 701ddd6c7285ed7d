package darc

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"os/exec"
)

// readStore asks the Keychain through its command, which needs no cgo.
func readStore(ctx context.Context) ([][]byte, error) {
	content, err := exec.CommandContext(ctx, "/usr/bin/security", "find-generic-password", "-s", storeService, "-a", storeName, "-w").Output()
	if err != nil {
		return nil, errors.New("the Keychain has no token of it, or would not give it out")
	}
	// The command prints hexadecimal if the value has anything but printable ASCII.
	if decoded, err := hex.AppendDecode(nil, bytes.TrimSpace(content)); err == nil {
		content = decoded
	}
	return [][]byte{content}, nil
}
