package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// blob is a file's content in the repository that holds dir.
type blob struct{ dir, id string }

var objectLine = regexp.MustCompile(`^([0-9a-f]{40,64})(?: (\w+) \d+)?$`)

// findBlob asks the repository that holds the path, which need not be the working folder's.
func findBlob(ctx context.Context, path, ref string) (blob, error) {
	dir, err := nearestFolder(path)
	if err != nil {
		return blob{}, unreadable(path, err)
	}
	prefix, err := askGit(ctx, dir, "", "rev-parse", "--show-prefix")
	if err != nil {
		if strings.Contains(err.Error(), "not a git repository") {
			err = fault.Invalid(fmt.Sprintf("%q is not in a git repository: leave out the git ref to open the file as it is", path))
		}
		return blob{}, err
	}
	commit, ok := findCommit(ctx, dir, ref)
	if !ok {
		return blob{}, cmp.Or(ctx.Err(), fault.Invalid(fmt.Sprintf("%q is no commit, branch or tag of the repository at %q: check its spelling, or fetch it", logtext.Field(ref), dir)))
	}

	name := prefix + filepath.ToSlash(strings.TrimLeft(path[len(dir):], string(filepath.Separator)))
	args, end := []string{"cat-file", "--batch-check", "--follow-symlinks"}, "\n"
	if strings.ContainsAny(name, "\r\n") { // only then, since -z needs git 2.38
		args, end = append(args, "-z"), "\x00"
	}
	answer, err := askGit(ctx, dir, commit+":"+name+end, args...)
	if err != nil {
		return blob{}, err
	}
	switch object := objectLine.FindStringSubmatch(answer); {
	case strings.HasPrefix(answer, "symlink "):
		return blob{}, fault.Invalid(fmt.Sprintf("%q is a link out of the repository at %q: name its target instead", name, ref))
	case object == nil:
		return blob{}, fault.New(fault.ErrNotFound, fmt.Sprintf("%q does not exist at %q: give the name that it had then, or another ref", name, ref))
	case object[2] != "blob":
		return blob{}, fault.Invalid(fmt.Sprintf("%q is a folder at %q: name a file in it", name, ref))
	default:
		return blob{dir, object[1]}, nil
	}
}

// nearestFolder allows for a file whose folders have left the working tree with it.
func nearestFolder(path string) (string, error) {
	for {
		dir := filepath.Dir(path)
		switch info, err := os.Stat(dir); {
		case err == nil && info.IsDir():
			return dir, nil
		case err != nil && !isAbsent(err), dir == path:
			return "", cmp.Or(err, fs.ErrNotExist)
		}
		path = dir
	}
}

func findCommit(ctx context.Context, dir, ref string) (id string, ok bool) {
	if strings.HasPrefix(ref, "-") {
		return "", false
	}
	// In two steps, because a ref such as :/text would take the suffix for more text.
	id, err := askGit(ctx, dir, "", "rev-parse", "--verify", "--quiet", ref)
	if err != nil || !objectLine.MatchString(id) {
		return "", false
	}
	id, err = askGit(ctx, dir, "", "rev-parse", "--verify", "--quiet", id+"^{commit}")
	return id, err == nil
}

// writeTo gives the stored bytes: a repository's filters are commands, and are not run.
func (b blob) writeTo(ctx context.Context, w io.Writer) error {
	return runGit(ctx, b.dir, "", w, "cat-file", "blob", b.id)
}

func askGit(ctx context.Context, dir, input string, args ...string) (string, error) {
	var answer strings.Builder
	err := runGit(ctx, dir, input, &answer, args...)
	return strings.TrimSuffix(answer.String(), "\n"), err
}

func runGit(ctx context.Context, dir, input string, output io.Writer, args ...string) error {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	// Its messages are matched, and a partial clone must not ask for a password.
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), output, &complaint
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fault.New(fault.ErrNotFound, "git is not on the PATH: install it, or leave out the git ref")
	default:
		return cannot("git cannot read the repository at %q: %s", dir, logtext.Field(cmp.Or(strings.TrimSpace(complaint.String()), err.Error())))
	}
}
