package valkey

import (
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/hlx-ci/hlx/internal/fault"
)

var urlForm = regexp.MustCompile(`(?is)^((?:redis|valkey)s?://)(?:(.*)@)?((?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?(?:/\d*)?)$`)

// parseURL takes all up to the last @ as the user and password, so that no
// character in a password can make a piece of it the host. No error quotes the URL.
func parseURL(text string) (valkeygo.ClientOption, error) {
	invalid := fault.Invalid("HLX_VALKEY_URL is not a Valkey URL: write it as redis://HOST:6379 or redis://HOST:6379/0, with rediss:// for TLS. To sign in, put USER:PASSWORD@ before the host. It takes no ? and no options")
	parts := urlForm.FindStringSubmatch(text)
	if parts == nil || strings.Contains(strings.ToLower(parts[2]), "password=") {
		return valkeygo.ClientOption{}, invalid
	}
	options, err := valkeygo.ParseURL(parts[1] + parts[3])
	if err != nil {
		return options, invalid
	}
	_, port, _ := net.SplitHostPort(options.InitAddress[0])
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return options, invalid
	}
	user, password, hasUser := strings.Cut(parts[2], ":")
	if !hasUser {
		user, password = "", user // as valkey-cli reads it
	}
	options.Username, options.Password = unescape(user), unescape(password)
	return options, nil
}

// unescape takes a text that is not percent-encoded as it stands.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
