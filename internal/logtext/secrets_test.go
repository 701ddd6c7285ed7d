package logtext

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
)

func randomBase64(size int) string {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

var oldAzDOToken = func() string {
	sum := sha256.Sum256([]byte("not a token"))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:52])
}()

func TestCleanMasksEachServicesSecrets(t *testing.T) {
	value := strings.Repeat("a1", 20)
	for _, c := range []struct{ before, secret, after string }{
		{"https://h/f?X-Amz-Expires=5&X-Amz-Signature=", value, "&x=1"},
		{"?X-Amz-Credential=", value + "%2F20260304%2Fs3", "&x=1"},
		{"&x-amz-security-token=", value + "%2B", ""},
		{"X-Amz-Security-Token: ", value + "+/==", ""},
		{"?X-Goog-Signature=", value, ""},
		{`\u0026X-Goog-Credential=`, "me%40" + value, ""},
		{"?Expires=1&Signature=", value + "%3D", "&Key-Pair-Id=K"},
		{"pat ", value + value[:36] + "AZ" + "DO" + "x1Y2", "."},
		{"pat ", oldAzDOToken, ""},
		{"PAT=", oldAzDOToken, ". Next"},
		{"https://", oldAzDOToken, "@dev.azure.com/org"},
		{`"a\n`, oldAzDOToken, `\n"`},
		{"push -k ", "oy" + "2" + value + "abc", " -s x"},
		{"", "pypi" + "-AgEIcHlwaS5vcmc" + value + "-_" + value, ""},
		{"", "gl" + "pat-" + value[:20], "."},
		{"", "gl" + "pat-" + value + ".01.0a1b2c3d4", " x"},
		{"", "gl" + "rt-t1_" + value[:20], ""},
		{"", "gl" + "cbt-64_" + value[:20], ""},
		{"", "GR13" + "48941" + value[:20], ""},
		{"", "xo" + "xb-1234567890-" + value, ""},
		{"", "xo" + "xe.xo" + "xp-1-" + value, ""},
		{"", "xa" + "pp-1-A012-" + value, ""},
		{"https://hooks.slack" + ".com/services/", "T0123/B0123/" + value[:24], " failed"},
	} {
		expect.Equal(t, Clean(c.before+c.secret+c.after), c.before+mask+c.after)
	}
}

func TestCleanLeavesHashesAndNames(t *testing.T) {
	for _, s := range []string{
		fmt.Sprintf("%x", sha256.Sum256(nil)), strings.Repeat("2a", 26), strings.Repeat("word", 12) + "xyza",
		"sha256:" + oldAzDOToken, "Hash = " + oldAzDOToken, "/store/" + oldAzDOToken + "/lib", oldAzDOToken + ".dll", "b" + oldAzDOToken, "0" + oldAzDOToken[1:],
		"signature=(I)V", "MethodSignature=SomeLongMethodNameHere", "pypi-publish-with-a-trusted-publisher-and-a-name-that-is-long-enough",
		"glpat-example", "xoxo-gossip", "webxapp-1-frontend", "AZDO_TOKEN is unset", "sha384-" + randomBase64(48),
		"-----BEGIN CERTIFICATE-----\n" + randomBase64(48) + "\n-----END CERTIFICATE-----",
		"expected " + beginKey + "\nat ImportFromPemThrowsWhenThePkcs8PrivateKeyLabelIsMissingOrDoesNotMatch\n" +
			"in /home/runner/work/Widget/Widget/src/Widget/Networking/Sockets/Dial2\n" + fmt.Sprintf("%x", sha256.Sum256(nil)) + "\nDone\nor " + endKey,
	} {
		expect.Equal(t, Clean(s), s)
	}
}

const beginKey, endKey = "-----BEGIN RSA PRIV" + "ATE KEY-----", "-----END RSA PRIV" + "ATE KEY-----"

// keyBody has the shape of a key's lines, the last one short.
func keyBody(size int) (lines []string) {
	for line := range slices.Chunk([]byte(randomBase64(size)), 64) {
		lines = append(lines, string(line))
	}
	return lines
}

func keyLines(body []string) []string {
	return slices.Concat([]string{beginKey}, body, []string{endKey})
}

func printed(format string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, format, line)
	}
	return text.String()
}

const stamped = "2026-03-04T10:00:00.1234567Z %s\n"

func TestCleanMasksAPrivateKeyHoweverItIsPrinted(t *testing.T) {
	for _, size := range []int{48, 55, 121, 1190} {
		body := keyBody(size)
		for _, format := range []string{
			"%s\n", "%s\r\n", stamped, "web-1  | \x1b[36m%s\x1b[0m\n", `%s\n`, `%s\\r\\n`, "%s ", `"%s",`, "\t\"%s\\n\" +\n",
			`{"Time":"2026-03-04T10:00:00Z","Action":"output","Package":"example.com/widget","Output":"%s\n"}` + "\n",
		} {
			cleaned := Clean("before\n" + printed(format, keyLines(body)) + "\nafter")
			expect.Lacks(t, cleaned, body...)
			expect.Has(t, cleaned, "before\n", beginKey, endKey, "\nafter")
			expect.Equal(t, Clean(cleaned), cleaned)
		}
	}
	body := keyBody(121)
	expect.Equal(t, Clean(printed(stamped, keyLines(body))), printed(stamped, keyLines([]string{mask, mask, mask})))
	encrypted := append([]string{"Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0123", ""}, body...)
	expect.Lacks(t, Clean(printed(stamped, keyLines(encrypted))), body...)
}

func TestMaskingAKeyLeavesJSONValid(t *testing.T) {
	encoded := expect.JSON(map[string]string{"key": printed("%s\n", keyLines(keyBody(1190))), "cut": beginKey + "\n" + randomBase64(48) + `"`})
	cleaned := Clean(strings.NewReplacer("+", `\u002B`, "/", `\/`).Replace(encoded))
	if !json.Valid([]byte(cleaned)) || len(cleaned) > 150 {
		t.Errorf("got %s", cleaned)
	}
}

func TestPartOfAKeyIsMasked(t *testing.T) {
	body := keyBody(1190)
	whole := keyLines(body)
	for _, part := range [][]string{whole[:5], whole[5:], whole[len(whole)-2:]} {
		cleaned := Clean(printed(stamped, part) + "The job failed\n")
		expect.Lacks(t, cleaned, body...)
		expect.Has(t, cleaned, "The job failed\n")
	}
}

func TestStreamsHideAKeyWhereverTheirBlocksEnd(t *testing.T) {
	body := keyBody(300)
	// The second key is cut short, and so only its first line tells what it is.
	for _, key := range []string{printed(stamped, keyLines(body)), printed(stamped, keyLines(body)[:5])} {
		for inFirstBlock := 1; inFirstBlock < len(key); inFirstBlock += 29 {
			padding := blockBytes - inFirstBlock
			log := strings.Repeat("x", padding%100) + strings.Repeat(strings.Repeat("x", 99)+"\n", padding/100) + key + "the end\n"
			ending := expect.Must(Tail(t.Context(), strings.NewReader(log), 4, 0))
			expect.Equal(t, ending.TotalLines, strings.Count(log, "\n"))
			found := expect.Must(Search(t.Context(), strings.NewReader(log), Query{Pattern: "2026", ContextLines: 1}))
			expect.Equal(t, found.TotalMatches, strings.Count(key, "\n"))
			expect.Lacks(t, fmt.Sprint(ending, found), body...)
		}
	}
}
