package darc

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/godbus/dbus/v5"
)

const secrets = "org.freedesktop.secrets"

var errNoKeyring = errors.New("no keyring is running, and without one it keeps no token")

// readStore asks the Secret Service. It leaves a locked keyring locked, since opening one prompts.
func readStore(ctx context.Context) ([][]byte, error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return nil, errNoKeyring
	}
	defer bus.Close()
	if bus.Auth(nil) != nil || bus.Hello() != nil {
		return nil, errNoKeyring
	}
	service := bus.Object(secrets, "/org/freedesktop/secrets")
	call := func(method string, args ...any) *dbus.Call {
		return service.CallWithContext(ctx, "org.freedesktop.Secret.Service."+method, 0, args...)
	}
	var unlocked, locked []dbus.ObjectPath
	if call("SearchItems", map[string]string{"MsalClientID": storeService, storeService: "1.0.0.0"}).Store(&unlocked, &locked) != nil {
		return nil, errNoKeyring
	}
	if len(unlocked) == 0 && len(locked) > 0 {
		return nil, errors.New("its keyring is locked")
	}
	var (
		unused  dbus.Variant
		session dbus.ObjectPath
		items   map[dbus.ObjectPath]struct {
			Session           dbus.ObjectPath
			Parameters, Value []byte
			ContentType       string
		}
	)
	if call("OpenSession", "plain", dbus.MakeVariant("")).Store(&unused, &session) != nil || call("GetSecrets", unlocked, session).Store(&items) != nil {
		return nil, errors.New("its keyring would not give out the token")
	}
	var contents [][]byte
	for _, path := range unlocked {
		content := items[path].Value
		if decoded, err := base64.StdEncoding.AppendDecode(nil, content); err == nil {
			content = decoded
		}
		contents = append(contents, content)
	}
	return contents, nil
}
