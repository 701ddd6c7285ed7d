package logtext_test

import (
	"testing"

	"github.com/hlx-ci/hlx/internal/logtext"
)

func TestStable(t *testing.T) {
	groups := [][]string{
		{"got 0, want 3", "  got  0,\twant 3\r\n\n"}, {"got 99, want 3"}, {"got -99, want 3"}, {"got 0.5, want 3"}, {"got 0.25, want 3"},
		{"got 10000, want 3"}, {"got 20000, want 3"}, {"got [], want 3"}, {`got [""], want 3`},
		{"order 48213 is late", "order 990172 is late"}, {"order 7 is late"},
		{"took 30ms", "took 1.5 s", "took 2m3.5s", "took 1h2m3s", "took 4 seconds", "took 00:00:01.25"},
		{"dial 127.0.0.1:41234: refused", "dial [::1]:80: refused", "dial localhost:5000: refused"},
		{"dial db.example:5432: refused", "dial db.example:6001: refused"}, {"dial cache.example:5432: refused"},
		{"at 2026-03-04T10:00:00Z", "at Mon Oct 9 04:57:38 UTC 2023", "at 3/4/2026 10:00:00 AM", "at 2026-03-04 10:00:00.123+01:00"},
		{"<Cart at 0x7f20af726930>", "<Cart at 0x10a2b3c40>"}, {"code 0x80004005"}, {"code 0x80070002"},
		{"job 11111111-abcd-4333-beef-555555555555 on a00XY12", "job aaaaaaaa-0000-5000-8000-abcdefabcdef on b17QZ03"},
		{"pid 12 died", "pid 4711 died"}, {"user1 is unknown"}, {"user2 is unknown"},
		{"open /tmp/TestOpen1234567/001/a.json: denied", `open C:\Program Files\w\a.json: denied`}, {"open /tmp/b.json: denied"},
		{"open /tmp/TestOpen1234567/001", "open /tmp/tmpb08AyQ.tmp", `open C:\Temp\xkqjdhza.qpz`, "open /tmp/cartXyzw"},
		{"no route /orders/new"}, {"no route /users/new"}, {"see a/index.ts:3:4", `see a\index.ts:30:1`}, {"see b/index.ts:3:4"},
		{"GET http://127.0.0.1:41/users/7?sig=1", "GET http://localhost:8080/users/19"}, {"GET http://localhost:8080/login"},
		{"IOException : closed", "IOException: closed"}, {"no runtime for linux-x64", "no runtime for win-arm64"},
		{"assert '2024-02-29' == 'x'"}, {"assert '1970-01-01' == 'x'"}, {"want 1.2.3.4"}, {"want 9.9.9.9"}, {"got 1000000000"}, {"got 2000000000"},
		{"want /api/v1/users.json"}, {"want /api/v2/users.json"}, {"got http://a.example/?page=1"}, {"got http://a.example/?page=2"},
		{"KeyError: 'linux'"}, {"KeyError: 'windows'"}, {"no Utf8ToUtf16"}, {"no Sha256Base64"},
		{"no /home/runner/work/a/a/conf/dev/app.yml", `no D:\a\1\s\conf\dev\app.yml`}, {"no /home/runner/work/a/a/conf/prod/app.yml"},
		{"assert 1767225600.25 < 3", "assert 1767312000.5 < 3"}, {"assert ('127.0.0.1', 43210) is up", "assert ('127.0.0.1', 5000) is up"},
		{"assert datetime.datetime(2026, 1, 2, 3, 4, 5, 123) is None", "assert datetime.datetime(2026, 3, 4, 5, 6, 7) is None"},
		{"refused ::1:43210", "refused ::1:5000", "refused :::80"}, {"lock /tmp/.tmpAbCdEf", "lock /tmp/foo-XyZabc.json"},
		{"assert <Mock id='140234234234'> == 1", "assert <Mock id='140234234999'> == 1"},
		{"expected linux"}, {"expected windows"}, {"want v1.2.3"}, {"want v1.2.4"},
	}
	owners := map[string]string{}
	for _, group := range groups {
		want := logtext.Stable(group[0])
		if other, taken := owners[want]; taken {
			t.Errorf("%q and %q are both %q", group[0], other, want)
		}
		owners[want] = group[0]
		for _, text := range group[1:] {
			if got := logtext.Stable(text); got != want {
				t.Errorf("%q is %q, but %q is %q", text, got, group[0], want)
			}
		}
	}
}

func FuzzStable(f *testing.F) {
	f.Add("open C:\\a b\\c.txt:3 at [::1]:80 after 1m2.5s on 2026-03-04T10:00:00Z\n/tmp/")
	f.Fuzz(func(t *testing.T, text string) {
		if got := logtext.Stable(text); len(got) > len(text) {
			t.Errorf("%q grew to %q", text, got)
		}
	})
}
