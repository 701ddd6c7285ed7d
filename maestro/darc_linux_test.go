package maestro_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/needs"
	"github.com/hlx-ci/hlx/maestro"
)

// keyring is a real Secret Service, on a bus of its own.
type keyring struct {
	*user
	t              *testing.T
	tool, dbusSend string
}

// With no service folders, the bus starts nothing by itself.
const busConfig = `<busconfig><type>session</type><listen>ADDRESS</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

func newKeyring(t *testing.T) *keyring {
	bus, daemon := needs.Program(t, "dbus-daemon"), needs.Program(t, "gnome-keyring-daemon")
	k := &keyring{t: t, tool: needs.Program(t, "secret-tool"), dbusSend: needs.Program(t, "dbus-send")}
	k.user = newUser(t)
	k.writeRecord(t, fake.DarcRecord())
	config := filepath.Join(k.home, "bus.conf")
	expect.Equal(t, os.WriteFile(config, []byte(strings.Replace(busConfig, "ADDRESS", os.Getenv("DBUS_SESSION_BUS_ADDRESS"), 1)), 0o600), nil)
	start := func(cmd *exec.Cmd, readyWhen ...string) {
		expect.Equal(t, cmd.Start(), nil)
		t.Cleanup(func() { cmd.Wait() })
		for deadline := time.Now().Add(30 * time.Second); k.send(readyWhen...) != nil; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s did not start", cmd.Path)
			}
		}
	}
	start(k.command("", bus, "--nofork", "--config-file", config), "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.GetId")
	start(k.command("password", daemon, "--foreground", "--unlock", "--components=secrets"),
		"--dest=org.freedesktop.secrets", loginKeyring, "org.freedesktop.DBus.Properties.Get", "string:org.freedesktop.Secret.Collection", "string:Locked")
	return k
}

const loginKeyring = "/org/freedesktop/secrets/collection/login"

func (k *keyring) command(stdin, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(k.t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + k.home, "XDG_RUNTIME_DIR=" + k.home, "DBUS_SESSION_BUS_ADDRESS=" + os.Getenv("DBUS_SESSION_BUS_ADDRESS")}
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

func (k *keyring) send(args ...string) error {
	return k.command("", k.dbusSend, append([]string{"--session", "--print-reply"}, args...)...).Run()
}

var darcItem = []string{"MsalClientID", "Microsoft.Developer.IdentityService", "Microsoft.Developer.IdentityService", "1.0.0.0"}

func (k *keyring) keep(content string) {
	expect.Must(k.command(base64.StdEncoding.EncodeToString([]byte(content)), k.tool, append([]string{"store", "--label=maestro.nocae"}, darcItem...)...).Output())
}

func (k *keyring) kept() string {
	return string(expect.Must(k.command("", k.tool, append([]string{"lookup"}, darcItem...)...).Output()))
}

func TestDarcsSignIn(t *testing.T) {
	k := newKeyring(t)
	later, earlier := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	refusal := func(says string) {
		t.Helper()
		err := failure(k.usualClient().Channels(t.Context(), nil))
		expect.Error(t, err, maestro.ErrUnauthorized, says)
		expect.Lacks(t, err.Error(), "revoked-token", fake.RefreshToken)
		k.Requests()
	}
	refusal("holds no token")
	k.keep(fake.DarcCache("another-program", "not-darcs", later, fake.RefreshToken))
	refusal("holds no token")

	k.keep(fake.DarcCache(fake.MaestroApp, "stored-token", later, fake.RefreshToken))
	expect.Must(k.usualClient().Channels(t.Context(), nil))
	expect.Equal(t, k.sent(), "stored-token")
	expect.Equal(t, len(k.entra.Requests()), 0)

	expired := fake.DarcCache(fake.MaestroApp, "stored-token", earlier, fake.RefreshToken)
	for _, content := range []string{expired, strings.Replace(expired, "AppMetadata", "Unknown", 1)} {
		k.keep(content)
		before, client := k.kept(), k.usualClient()
		expect.Must(client.Channels(t.Context(), nil))
		expect.Must(client.Build(t.Context(), 302140))
		expect.Equal(t, k.sent(), fake.RenewedToken+" "+fake.RenewedToken)
		expect.Equal(t, len(k.entra.Requests()), 1)
		expect.Equal(t, k.kept(), before)
	}

	k.keep(fake.DarcCache(fake.MaestroApp, "stored-token", earlier, "revoked-token"))
	refusal("would not renew it (AADSTS700082)")
	k.entra.Close()
	refusal("Entra could not be reached")
	k.keep(fake.DarcCache(fake.MaestroApp, fake.TokenWithoutRole, later, fake.RefreshToken))
	refusal("darc's token was refused with 403")
	expect.Equal(t, k.send("--dest=org.freedesktop.secrets", "/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock", "array:objpath:"+loginKeyring), nil)
	refusal("keyring is locked")
}

func TestAzFollowsARefusalOfDarc(t *testing.T) {
	k := newKeyring(t)
	k.keep(fake.DarcCache(fake.MaestroApp, fake.RefusedToken, time.Now().Add(time.Hour), fake.RefreshToken))
	k.useAz(t, "from-az")
	client := k.usualClient()
	expect.Must(client.Channels(t.Context(), nil))
	expect.Must(client.Build(t.Context(), 302140))
	expect.Equal(t, k.sent(), fake.RefusedToken+" from-az from-az")

	expect.Must(k.usualClient().TriggerDailyUpdate(t.Context()))
	expect.Equal(t, len(k.asked("POST")), 1)
}

// Entra gives another token each time, so the refused one does not come back to be recognised.
func TestAzFollowsARefusalOfARenewedToken(t *testing.T) {
	k := newKeyring(t)
	k.keep(fake.DarcCache(fake.MaestroApp, "stored-token", time.Now().Add(-time.Hour), fake.RefreshToken))
	k.useAz(t, "from-az")
	var renewals atomic.Int32
	k.entra.Intercept("/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"token_type":"Bearer","expires_in":3599,"access_token":"renewed-%d"}`, renewals.Add(1))
	})
	k.Intercept("/channels", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer from-az" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "[]")
	})
	expect.Equal(t, failure(k.usualClient().Channels(t.Context(), nil)), nil)
	expect.Equal(t, k.sent(), "renewed-1 from-az")
}

func TestRecordWithoutAKeyringProvesNothing(t *testing.T) {
	u := newUser(t)
	u.writeRecord(t, fake.DarcRecord())
	expect.Error(t, failure(u.usualClient().Channels(t.Context(), nil)), maestro.ErrUnauthorized, "no keyring is running")
	u.useAz(t, "from-az")
	expect.Must(u.usualClient().Channels(t.Context(), nil))
}
