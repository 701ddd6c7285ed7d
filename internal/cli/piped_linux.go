package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// isReadable reports at once whether a pipe holds data. On Linux, its size does not say.
func isReadable(pipe *os.File) bool {
	polled := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(polled, 0)
	return err == nil && polled[0].Revents&unix.POLLIN != 0
}
