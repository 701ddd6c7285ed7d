package cache

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const (
	childTestVar = "CACHE_TEST_CHILD"
	childDirVar  = "CACHE_TEST_DIR"
	childArgVar  = "CACHE_TEST_ARG"
	saidPrefix   = "said: "
)

// child is this test binary again, running only the test that started it.
// There, asChild is true, and the test plays the child's part.
type child struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
}

func asChild() bool    { return os.Getenv(childTestVar) != "" }
func childDir() string { return os.Getenv(childDirVar) }
func childArg() string { return os.Getenv(childArgVar) }

// say and awaitParent are the child's half of hear and proceed.
func say(words ...any) { fmt.Print(saidPrefix, fmt.Sprintln(words...)) }
func awaitParent()     { _, _ = io.Copy(io.Discard, os.Stdin) }

func startChild(t testing.TB, dir, arg string) *child {
	t.Helper()
	name, _, _ := strings.Cut(t.Name(), "/")
	return startTest(t, name, dir, arg)
}

func startTest(t testing.TB, name, dir, arg string) *child {
	t.Helper()
	binary, err := os.Executable()
	check(t, err)
	cmd := exec.Command(binary, "-test.run=^"+name+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), childTestVar+"="+name, childDirVar+"="+dir, childArgVar+"="+arg, "GORACE=atexit_sleep_ms=0")
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	c := &child{t: t, cmd: cmd, stdin: stdin, stdout: bufio.NewScanner(stdout)}
	t.Cleanup(c.kill)
	return c
}

// startTogether starts children that say "ready", then lets them all proceed.
func startTogether(t testing.TB, count int, start func(number int) *child) []*child {
	t.Helper()
	children := make([]*child, count)
	for i := range children {
		children[i] = start(i)
	}
	for _, c := range children {
		c.expect("ready")
	}
	for _, c := range children {
		c.proceed()
	}
	return children
}

func (c *child) hear() string {
	c.t.Helper()
	for c.stdout.Scan() {
		if said, ok := strings.CutPrefix(c.stdout.Text(), saidPrefix); ok {
			return said
		}
		c.t.Log(c.stdout.Text())
	}
	c.t.Fatalf("the child ended early: %v", c.cmd.Wait())
	return ""
}

func (c *child) expect(want string) {
	c.t.Helper()
	if got := c.hear(); got != want {
		c.t.Fatalf("the child said %q, want %q", got, want)
	}
}

func (c *child) proceed() { _ = c.stdin.Close() }

func (c *child) wait() {
	c.t.Helper()
	c.proceed()
	var output []string
	for c.stdout.Scan() {
		output = append(output, c.stdout.Text())
	}
	if err := c.cmd.Wait(); err != nil {
		c.t.Fatalf("the child failed: %v\n%s", err, strings.Join(output, "\n"))
	}
}

func (c *child) kill() {
	if c.cmd.ProcessState == nil {
		_ = c.cmd.Process.Kill()
		_ = c.cmd.Wait()
	}
}

// downloadInHalves is a child that says "halfway" and waits to proceed.
func downloadInHalves(t *testing.T, s *Store, key string, size int) {
	data := content(key, size)
	body, err := s.Scope("").Body(t.Context(), key, time.Hour, func(w io.Writer) error {
		check(t, writeAll(data[:size/2])(w))
		say("halfway")
		awaitParent()
		return writeAll(data[size/2:])(w)
	})
	check(t, err)
	if string(readBody(t, body)) != string(data) {
		t.Error("wrong bytes")
	}
}
