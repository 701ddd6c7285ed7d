//go:build unix

// Package valkeytest runs a real valkey-server on loopback for a test.
package valkeytest

import (
	"bufio"
	"context"
	"io"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/needs"
)

// Password has the characters that mean something in a URL. Each of its words is a secret of its own.
const Password = "tulip/walrus#quartz?ember@fjord:100% gravel"

// Server is stopped when its test ends.
type Server struct {
	Address string
	t       testing.TB
	dir     string
	process *exec.Cmd
}

// Start skips the test if valkey-server is not installed.
func Start(t testing.TB) *Server {
	s := &Server{t: t, dir: t.TempDir()}
	// Another program can take a port between the look and the start.
	for range 5 {
		free := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
		s.Address = free.Addr().String()
		free.Close()
		if s.run() {
			return s
		}
	}
	t.Fatal("valkey-server does not start")
	return nil
}

// URL has the password as someone would paste it.
func URL(address string) string { return "redis://:" + Password + "@" + address }

func (s *Server) run() (ready bool) {
	_, port, _ := net.SplitHostPort(s.Address)
	process := exec.Command(needs.Program(s.t, "valkey-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", s.dir, "--requirepass", Password)
	log := expect.Must(process.StdoutPipe())
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.process = process
	s.t.Cleanup(func() { process.Process.Kill(); process.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go io.Copy(io.Discard, log)
			return true
		}
	}
	return false
}

// Kill ends the process, and all that it has not saved.
func (s *Server) Kill() {
	s.process.Process.Kill()
	s.process.Wait()
}

// Restart follows Kill, on the same port.
func (s *Server) Restart() {
	Await(s.t, "valkey-server starts again", s.run)
}

// Pause leaves connections open and unanswered.
func (s *Server) Pause() { s.process.Process.Signal(syscall.SIGSTOP) }

// Resume follows Pause.
func (s *Server) Resume() { s.process.Process.Signal(syscall.SIGCONT) }

// Do runs one command.
func (s *Server) Do(command ...string) valkeygo.ValkeyResult {
	client := expect.Must(valkeygo.NewClient(valkeygo.ClientOption{InitAddress: []string{s.Address}, Password: Password, ForceSingleClient: true}))
	defer client.Close()
	result := client.Do(context.Background(), client.B().Arbitrary(command...).Build())
	if err := result.Error(); err != nil && !valkeygo.IsValkeyNil(err) {
		s.t.Fatalf("%s: %v", command[0], err)
	}
	return result
}

// Contents returns every key and its value, and fails the test if one never expires.
func (s *Server) Contents() string {
	const script = `
local all = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
	if redis.call('PTTL', key) == -1 then return redis.error_reply('ERR ' .. key .. ' never expires') end
	table.insert(all, key .. '=' .. redis.call('GET', key))
end
return table.concat(all, '\n')`
	return expect.Must(s.Do("EVAL", script, "0").ToString())
}

// Await waits for what happens in the background.
func Await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
