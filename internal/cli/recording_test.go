package cli_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func unzipped(t *testing.T, path string) string {
	archive := expect.Must(zip.OpenReader(path))
	defer archive.Close()
	var all strings.Builder
	for _, f := range archive.File {
		all.Write(expect.Must(fs.ReadFile(archive, f.Name)))
	}
	return all.String()
}

// stranger has no token, and other addresses than the machine that made a recording.
func stranger(t *testing.T) *machine {
	m := newMachine(t.TempDir(), t.Cleanup)
	m.env = slices.DeleteFunc(m.env, func(entry string) bool { return strings.Contains(entry, "_TOKEN=") })
	return m
}

func (m *machine) requests() []fake.Request {
	return slices.Concat(m.helix.Requests(), m.azdo.Requests(), m.github.Requests(), m.maestro.Requests())
}

var (
	asksNoService = regexp.MustCompile(`auth-status|guide|clear-cache`)
	savedIn       = regexp.MustCompile(`\d+[/\\]+hlx-\d+`)
)

func TestEveryQueryReplaysAsItWasRecorded(t *testing.T) {
	t.Parallel()
	m, other := newMachine(t.TempDir(), t.Cleanup), stranger(t)
	m.env = append(m.env, "HELIX_ACCESS_TOKEN=good-token")
	path := filepath.Join(t.TempDir(), "hlx.zip")
	ops := slices.Concat([]operation{{command: "diagnose acme/widget#42"}}, operations())
	for _, op := range maestroOperations() {
		ops = append(ops, operation{command: "maestro " + op.command})
	}
	for i, op := range ops {
		args := append(strings.Fields(op.command), "--json")
		if asksNoService.MatchString(op.command) || testing.Short() && i%10 != 0 {
			continue
		}
		recorded := output(t, m.command(t, "hlx", append(args, "--record", path)...))
		expect.Lacks(t, unzipped(t, path), "good-token", fake.Signature)
		m.requests()
		replayed := output(t, other.command(t, "hlx", append(args, "--replay", path)...))
		expect.Equal(t, savedIn.ReplaceAllString(replayed, ""), savedIn.ReplaceAllString(recorded, ""))
		expect.Equal(t, len(m.requests())+len(other.requests()), 0)
	}
}

func TestRecordingSeesPastTheCacheAndKeepsFaults(t *testing.T) {
	t.Parallel()
	m, path := newMachine(t.TempDir(), t.Cleanup), filepath.Join(t.TempDir(), "hlx.zip")
	diagnose := func(m *machine, more ...string) string {
		return output(t, m.command(t, "hlx", append([]string{"diagnose", "acme/widget#42", "--json"}, more...)...))
	}
	diagnose(m)
	m.github.Intercept("/status", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "a-cookie"})
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"message":"Refused %s"}`, r.Header.Get("Authorization"))
	})
	m.github.Intercept("/issues", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	recorded := diagnose(m, "--record", path)
	expect.Has(t, recorded, "statuses could not be read", "known issues of acme/widget could not be read")
	expect.Lacks(t, unzipped(t, path), "good-token", "a-cookie")
	expect.Equal(t, diagnose(stranger(t), "--replay", path), recorded)
	expect.Equal(t, len(expect.Must(os.ReadDir(filepath.Dir(path)))), 1)
}
