package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/pkg/browser"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hlx-ci/hlx/helix"
)

func (p *program) authCommands() []*cli.Command {
	return []*cli.Command{
		p.action(spec{
			name: "login", category: helixCategory,
			summary: "check a Helix token and store it with git's credential helper",
			help: "Only private jobs need a token. It is read from a masked prompt, or from\n" +
				"standard input when that is not a terminal.",
			flags: []cli.Flag{toggle("no-browser", "do not open the page that issues tokens")},
		}, p.login),

		p.action(spec{name: "logout", category: helixCategory, summary: "erase the stored Helix token"}, p.logout),

		query(p, spec{
			name: "auth-status", category: helixCategory,
			summary: "say which Helix token is in use, and whether Helix accepts it",
			help:    "Exits with 1 unless there is a token and Helix accepts it.",
		}, func(c call) (*helix.AuthStatus, error) {
			return p.Helix.AuthStatus(c.ctx)
		}, renderAuthStatus),
	}
}

func (p *program) login(c call) error {
	err := p.Helix.Login(c.ctx, func(tokenPage string) (string, error) {
		if !isTerminal(p.stdin) {
			return firstLine(interruptible(c.ctx, p.stdin))
		}
		p.stderr.print("Create a token at " + tokenPage + "\n")
		if !c.Bool("no-browser") {
			browser.Stdout, browser.Stderr = nil, nil
			// Some openers return only when the browser closes. If none works, the address is on the screen.
			go browser.OpenURL(tokenPage)
		}
		return p.promptSecret(c.ctx, "Paste it here (it stays hidden): ")
	})
	if err != nil {
		return err
	}
	p.stdout.print("Helix accepted the token, and git's credential helper has stored it.\n")
	p.warnOfVariable()
	return nil
}

func (p *program) logout(c call) error {
	erased, err := p.Helix.Logout(c.ctx)
	if err != nil {
		return err
	}
	if erased {
		p.stdout.print("The stored Helix token is erased.\n")
	} else {
		p.stdout.print("No Helix token was stored.\n")
	}
	p.warnOfVariable()
	return nil
}

func (p *program) warnOfVariable() {
	if os.Getenv("HELIX_ACCESS_TOKEN") != "" {
		p.stderr.print("HELIX_ACCESS_TOKEN is set, and is used in preference to a stored token.\n")
	}
}

func firstLine(r io.Reader) (string, error) {
	const longest = 64 << 10
	text := transform.NewReader(io.LimitReader(r, longest), unicode.BOMOverride(transform.Nop))
	line, err := bufio.NewReader(text).ReadString('\n')
	if err == io.EOF {
		err = nil
	}
	return line, err
}

// promptSecret reads without echo, and gives the echo back after Ctrl-C too.
func (p *program) promptSecret(ctx context.Context, prompt string) (string, error) {
	terminal := int(p.stdin.(*os.File).Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	p.stderr.print(prompt)
	defer p.stderr.print("\n")
	var secret []byte
	done := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		if err == io.EOF {
			err = nil
		}
		return string(secret), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(terminal, state))
	}
}

func renderAuthStatus(_ call, v *view, s *helix.AuthStatus) error {
	switch {
	case s.Accepted:
		v.linef("%s The token from %s was accepted.", v.Green("Signed in to Helix."), s.Source)
		return nil
	case s.Source == "none":
		v.line(v.Yellow("Not signed in to Helix."))
	default:
		v.linef("%s from %s.", v.Yellow("There is a Helix token"), s.Source)
	}
	v.WriteString(v.Hang("", cell(s.Note)))
	return exitCode(exitFailed)
}
