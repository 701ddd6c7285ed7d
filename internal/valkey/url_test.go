package valkey

import (
	"net/url"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
)

func TestURLs(t *testing.T) {
	type parsed struct {
		Address, User, Password string
		Database                int
		TLS                     bool
	}
	for text, want := range map[string]parsed{
		"redis://cache.example":                 {Address: "cache.example:6379"},
		"VALKEYS://cache.example:7000/3":        {Address: "cache.example:7000", Database: 3, TLS: true},
		"rediss://hlx:a%40b@[::1]/":             {Address: "[::1]:6379", User: "hlx", Password: "a@b", TLS: true},
		"valkey://only-a-password@cache":        {Address: "cache:6379", Password: "only-a-password"},
		"redis://hlx:123#a/b?c@d:%zz é@cache/1": {Address: "cache:6379", User: "hlx", Password: "123#a/b?c@d:%zz é", Database: 1},
	} {
		o := expect.Must(parseURL(text))
		expect.Equal(t, parsed{o.InitAddress[0], o.Username, o.Password, o.SelectDB, o.TLSConfig != nil}, want)
	}
}

func TestABadURLIsRefusedAndNotQuoted(t *testing.T) {
	for _, text := range []string{
		"hunter2", "cache:6379", ":hunter2@cache", "http://:hunter2@cache", "redis://", "redis://:hunter2", "redis://hlx:hunter2", "redis://:hunter2@",
		"redis://:hunter2@cache:70000", "redis://:hunter2@cache:0", "redis://cache/hunter2", "redis://cache?password=hunter2", "redis://cache:6379?Password=a@hunter2",
		"redis://:hunter2@cache/99999999999999999999", "redis://:hunter2@[zz]", "redis://a,b",
	} {
		_, err := parseURL(text)
		expect.Error(t, err, fault.ErrInvalidInput, "HLX_VALKEY_URL", "redis://HOST:6379")
		expect.Lacks(t, err.Error(), "hunter2")
		expect.Equal(t, logtext.Clean(err.Error()), err.Error())
	}
}

func FuzzAnyPasswordStaysOutOfTheAddress(f *testing.F) {
	f.Add("a@b:1/2#c?d\n%")
	f.Fuzz(func(t *testing.T, password string) {
		if o, err := parseURL("redis://hlx:" + password + "@cache"); err == nil {
			expect.Equal(t, o.InitAddress, []string{"cache:6379"})
		} else if !strings.Contains(strings.ToLower(password), "password=") {
			t.Error(err)
		}
		encoded := strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
		expect.Equal(t, expect.Must(parseURL("redis://:"+encoded+"@cache")).Password, password)
	})
}
