package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/recording"
	"github.com/hlx-ci/hlx/internal/version"
)

func recordingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "record", Usage: "save the services' answers in a zip `FILE`, for a bug report", TakesFile: true},
		&cli.StringFlag{Name: "replay", Usage: "answer from a recorded `FILE`, with no network", TakesFile: true},
	}
}

// A tape is the recording that a command makes or replays. Its zero value is neither.
type tape struct {
	path, folder string
	recorder     *recording.Recorder
	replay       *recording.Replay
}

func openTape(c *cli.Context) (t tape, err error) {
	record, replay := c.IsSet("record"), c.IsSet("replay")
	t.path = localPath(names.Trim(c.String("record") + c.String("replay")))
	switch {
	case !record && !replay:
		return tape{}, nil
	case record && replay:
		return t, fault.Invalid("--record makes a recording and --replay reads one: give one of them")
	case t.path == "" || strings.HasPrefix(t.path, "-"):
		return t, fault.Invalid("a recording needs the name of a file, such as hlx.zip")
	case c.Bool("watch"):
		return t, fault.Invalid("a recording holds one look at a target: leave out --watch")
	}
	if t.folder, err = os.MkdirTemp("", "hlx-recording-"); err != nil {
		return t, err
	}
	if replay {
		t.replay, err = recording.Open(t.path)
		return t, err
	}
	settings := recording.Settings{Version: version.String(), Time: time.Now().UTC(), Command: commandLine(c), Addresses: config.Addresses()}
	if t.recorder, err = recording.Create(t.path, t.folder, settings); err == nil {
		t.recorder.Hide(config.Tokens()...)
	}
	return t, err
}

// commandLine is only for people to read.
func commandLine(c *cli.Context) string {
	words := append([]string{c.Command.HelpName}, c.Args().Slice()...)
	for _, flag := range c.Command.Flags {
		if name := flag.Names()[0]; c.IsSet(name) && name != "record" {
			words = append(words, fmt.Sprintf("--%s=%v", name, c.Value(name)))
		}
	}
	return hosts.WithoutUser(strings.Join(words, " "))
}

func (t tape) overrides() config.Overrides {
	overrides := config.Overrides{CacheDir: t.folder}
	if t.replay != nil {
		overrides.Replay = &t.replay.Settings
	}
	return overrides
}

func (t tape) attach(ctx context.Context) context.Context {
	switch {
	case t.recorder != nil:
		return httpx.WithRecorder(ctx, t.recorder)
	case t.replay != nil:
		return httpx.WithReplay(ctx, t.replay)
	}
	return ctx
}

// finish saves a recording even if the command failed, since that may be the bug to report.
func (t tape) finish(stderr *output) error {
	if t.recorder != nil {
		answers, err := t.recorder.Save()
		if err != nil {
			return err
		}
		const saved = "Recorded %s in %s. Tokens and well-known secrets are masked, but it holds whole logs and patches, which may be private: look before you share it."
		stderr.print(stderr.Hang("", fmt.Sprintf(saved, english.Count(answers, "answer"), logtext.OneLine(t.path))))
	}
	if t.replay != nil && len(t.replay.Missing()) > 0 {
		missing := lists.Map(t.replay.Missing(), logtext.OneLine)
		const lacks = "The recording lacks %s: %s. It was made by version %s, with `%s`."
		stderr.print(stderr.Hang("", fmt.Sprintf(lacks, english.Count(len(missing), "answer"), english.Some(missing, 5), cell(t.replay.Version), cell(t.replay.Command))))
	}
	return nil
}

func (t tape) close() {
	if t.recorder != nil {
		t.recorder.Discard()
	}
	if t.replay != nil {
		t.replay.Close()
	}
	if t.folder != "" {
		os.RemoveAll(t.folder)
	}
}
