package recording

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fault"
)

const token = "a-token-of-no-known-shape"

var asked = Request{Method: "GET", URL: "https://ci.example/log"}

func record(t testing.TB, body string) string {
	path := filepath.Join(t.TempDir(), "hlx.zip")
	r := expect.Must(Create(path, t.TempDir(), Settings{Command: "hlx logs " + token}))
	followed := r.Follow(Answer{Request: asked, Status: 200}, io.NopCloser(strings.NewReader(body)))
	expect.Equal(t, string(expect.Must(io.ReadAll(followed))), body)
	followed.Close()
	r.Hide(token) // which another service may be sent only later
	expect.Equal(t, expect.Must(r.Save()), 1)
	return path
}

func replayed(t testing.TB, path string) string {
	replay := expect.Must(Open(path))
	defer replay.Close()
	expect.Lacks(t, replay.Command, token)
	answer, _ := replay.Find(asked)
	body, _, err := replay.Body(answer)
	expect.Equal(t, err, nil)
	return string(expect.Must(io.ReadAll(body)))
}

func zipOf(files ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		io.WriteString(expect.Must(w.Create(files[i])), files[i+1])
	}
	w.Close()
	return packed.String()
}

func TestTextIsMaskedAndOtherwiseKept(t *testing.T) {
	for body, want := range map[string]string{
		"\uFEFFa\r\n\x1b[31mb\x1b[0m\rc\xff":                                                          "\uFEFFa\r\n\x1b[31mb\x1b[0m\rc\xff",
		"[INFO] using " + token + "\n[INFO] Password=hunter2;\n":                                      "[INFO] using ***\n[INFO] Password=***;\n",
		`<a b="Password=" c="x" token='t'>Password=&quot;y&quot; &lt;<![CDATA[Password=z]]>&amp;</a>`: `<a b="Password=" c="x" token='***'>Password=*** &lt;<![CDATA[Password=***]]>&amp;</a>`,
		"> Set-Cookie: id=1; Path=/\nto=https%3A%2F%2Fh%3Fsig%3Dabc%26x\n":                            "> Set-Cookie: ***\nto=https%3A%2F%2Fh%3Fsig%3D***\n",
		"Password=\x1b[1mhunter2\n":                                                                   "Password=***\n",
		"get https://h/f?a=1&urlSignature=abc&continuationToken=7":                                    "get https://h/f?a=1&urlSignature=***&continuationToken=7",
		`{"a":"Password=x\"y","b":"Password=","c":1}`:                                                 `{"a":"Password=***\"y","b":"Password=","c":1}`,
		`{"Link":"https://h/f?sv=1\u0026sig=abc"}`:                                                    `{"Link":"https://h/f?sv=1\u0026sig=***"}`,
		`{"temp_clone_token": "ABC", "continuationToken": "next"}`:                                    `{"temp_clone_token": "***", "continuationToken": "next"}`,
		`{"Output":"Password=x\"\n"}` + "\n" + `{"Output":"ok\n"}`:                                    `{"Output":"Password=***\"\n"}` + "\n" + `{"Output":"ok\n"}`,
	} {
		expect.Equal(t, replayed(t, record(t, body)), want)
	}
}

func TestFilesInsideArchivesAreMasked(t *testing.T) {
	const text, masked = "token " + token + " end\n", "token *** end\n"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	tape := tar.NewWriter(compressed)
	tape.WriteHeader(&tar.Header{Name: "log.txt", Size: int64(len(text))})
	io.WriteString(tape, text)
	tape.Close()
	compressed.Close()

	body := replayed(t, record(t, zipOf("dir/a.log", text, "wide.log", expect.Must(utf16.String(text)), "inner.zip", zipOf("b.log", text), "c.tgz", packed.String())))
	open := func(archive string) fs.FS {
		return expect.Must(zip.NewReader(strings.NewReader(archive), int64(len(archive))))
	}
	read := func(archive, name string) string { return string(expect.Must(fs.ReadFile(open(archive), name))) }
	expect.Equal(t, read(body, "dir/a.log"), masked)
	expect.Equal(t, read(body, "wide.log"), expect.Must(utf16.String(masked)))
	expect.Equal(t, read(read(body, "inner.zip"), "b.log"), masked)
	inTar := tar.NewReader(expect.Must(gzip.NewReader(strings.NewReader(read(body, "c.tgz")))))
	expect.Must(inTar.Next())
	expect.Equal(t, string(expect.Must(io.ReadAll(inTar))), "token "+strings.Repeat("*", len(token))+" end\n")
}

func TestAWholeAnswerOutlastsAFailureAndAPart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hlx.zip")
	r := expect.Must(Create(path, t.TempDir(), Settings{}))
	read := func(request Request, n int64) {
		body := r.Follow(Answer{Request: request, Status: 200}, io.NopCloser(strings.NewReader("whole")))
		io.CopyN(io.Discard, body, n)
		body.Close()
	}
	started := Request{Method: "GET", URL: "https://ci.example/started"}
	read(asked, 100)
	read(asked, 2)
	read(started, 2)
	r.Add(Answer{Request: asked, Error: "reset"})
	expect.Equal(t, expect.Must(r.Save()), 2)
	expect.Equal(t, replayed(t, path), "whole")

	replay := expect.Must(Open(path))
	defer replay.Close()
	answer, _ := replay.Find(started)
	body, _, _ := replay.Body(answer)
	_, err := io.ReadAll(body)
	expect.Error(t, err, ErrCut)
}

func saved(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "hlx.zip")
	expect.Equal(t, os.WriteFile(path, []byte(content), 0o600), nil)
	return path
}

// Every later release must open this.
const format1 = `{"format":1,"version":"v1","time":"2026-03-04T10:00:00Z","command":"hlx logs","addresses":{"HLX_HELIX_URL":"https://ci.example"},"signedIn":["Helix"],
"answers":[{"method":"GET","url":"https://ci.example/log","status":200,"header":{"Content-Type":["text/plain"]},"body":"answers/0001"},
{"method":"GET","url":"https://ci.example/other","withToken":true,"error":"limited","rateLimited":true}]}`

func TestFormat1Opens(t *testing.T) {
	path := saved(t, zipOf(indexName, format1, "answers/0001", "a log"))
	expect.Equal(t, replayed(t, path), "a log")
	replay := expect.Must(Open(path))
	defer replay.Close()
	other, _ := replay.Find(Request{"GET", "https://ci.example/other", true})
	expect.Has(t, expect.JSON(replay.Settings)+expect.JSON(other), `"signedIn":["Helix"]`, `"HLX_HELIX_URL"`, `"error":"limited","rateLimited":true`)
}

func TestDamageIsRefusedAtOnce(t *testing.T) {
	for content, says := range map[string]string{
		"":                                      "not a valid zip",
		zipOf("build.log", "a log"):             "no recording.json",
		zipOf(indexName, format1):               "answers/0001",
		zipOf(indexName, format1[:50]):          "unexpected end",
		zipOf(indexName, `{}`):                  "names no format",
		zipOf(indexName, `{"format":2,"a":[]}`): "newer hlx",
		zipOf(indexName, `{"format":1,"answers":[{}]}`): "no status",
	} {
		_, err := Open(saved(t, content))
		expect.Error(t, err, fault.ErrInvalidInput, says)
	}
}

func TestNoChangedByteGivesAnotherAnswer(t *testing.T) {
	whole := expect.Content(record(t, "a log\n"))
	for i := range len(whole) {
		damaged := []byte(whole)
		damaged[i] ^= 0x10
		path := saved(t, string(damaged))
		if replay, err := Open(path); err != nil {
			expect.Error(t, err, fault.ErrInvalidInput, "--record")
		} else {
			replay.Close()
			expect.Equal(t, replayed(t, path), "a log\n")
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add(`{"a":"Password=x\"y","token":"b"}`)
	f.Add("a ?sig=1&token=2\n\x00" + token)
	f.Add(zipOf("a", token))
	m := newMasker([]string{token}, f.TempDir())
	f.Fuzz(func(t *testing.T, body string) {
		var masked strings.Builder
		if err := m.file(&masked, strings.NewReader(body), 0); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(masked.String(), token) && !strings.HasPrefix(body, "\xff\xfe") && !strings.HasPrefix(body, "\xfe\xff") {
			t.Errorf("the token is in %q", masked.String())
		}
		if json.Valid([]byte(body)) && !json.Valid([]byte(masked.String())) {
			t.Errorf("%q is no longer JSON", masked.String())
		}
		if once := Mask(body); Mask(once) != once {
			t.Errorf("masking %q again gives %q", once, Mask(once))
		}
	})
}
