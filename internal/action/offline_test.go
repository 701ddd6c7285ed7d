package action_test

import (
	"os"
	"os/exec"
	"testing"
)

// offline runs the tests where there is no network but loopback, if the system allows that.
// At its start, act asks the system for a route to a public address, and no flag stops it.
type offline struct{ *testing.M }

func (m offline) Run() int {
	const inside = "ACTION_TEST_OFFLINE"
	unshare := []string{"--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
	if os.Getenv(inside) != "" || exec.Command("unshare", append(unshare, "true")...).Run() != nil {
		return m.M.Run()
	}
	self := exec.Command("unshare", append(unshare, os.Args...)...)
	self.Env, self.Stdout, self.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
	if self.Run() != nil {
		return 1
	}
	return 0
}
