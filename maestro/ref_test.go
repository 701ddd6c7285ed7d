package maestro

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

const guidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

func inAnyCase(t *rapid.T, text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' && rapid.Bool().Draw(t, "upper") {
			return r - 'a' + 'A'
		}
		return r
	}, text)
}

// The cooldown is keyed by the id, so a second spelling would fire a second time.
func TestEverySpellingIsOneSubscription(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		id := rapid.StringMatching(guidPattern).Draw(t, "id")
		typed := inAnyCase(t, strings.ReplaceAll(id, "-", rapid.SampledFrom([]string{"-", ""}).Draw(t, "dash")))
		form := rapid.SampledFrom([]string{
			"%s", " {%s}\n", "_%s_", "subscription:%s", "darc-main-%s", "(Begin:%s)(End:%[1]s)", "https://maestro.dot.net/api/subscriptions/%s/history?api-version=2020-02-20",
		}).Draw(t, "form")
		expect.Equal(t, expect.Must(ParseSubscriptionID(fmt.Sprintf(form, typed))), id)
	})
}

func TestTwoSubscriptionsAreNeverTakenForOne(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfNDistinct(rapid.StringMatching(guidPattern), 2, 2, rapid.ID).Draw(t, "ids")
		between := rapid.StringMatching(`[ ,;/_\n]{1,2}`).Draw(t, "between")
		_, err := ParseSubscriptionID(strings.Repeat(ids[0]+between, rapid.IntRange(1, 20).Draw(t, "repeats")) + ids[1])
		expect.Error(t, err, ErrInvalidInput, "one GUID")
	})
}

func TestEveryAddressIsOneRepository(t *testing.T) {
	forms := map[string][]string{
		"https://github.com/%[1]s/%[3]s": {
			"%[1]s/%[3]s", "%[1]s/%[3]s.git", "github.com/%[1]s/%[3]s/", "git@github.com:%[1]s/%[3]s.git", "ssh://git@github.com/%[1]s/%[3]s",
			"https://mona:secret@WWW.GitHub.com/%[1]s/%[3]s/tree/%[2]s?tab=readme#top", "https://api.github.com/repos/%[1]s/%[3]s/pulls/7",
		},
		"https://dev.azure.com/%s/%s/_git/%s": {
			"%s/%s/_git/%s", "https://%[1]s@dev.azure.com/%[1]s/%s/_git/%s?path=/src", "%s.visualstudio.com/%s/_git/%s/pullrequest/7",
			"https://%s.visualstudio.com/DefaultCollection/%s/_git/%s", "git@ssh.dev.azure.com:v3/%s/%s/%s", "%[1]s@vs-ssh.visualstudio.com:v3/%[1]s/%s/%s",
		},
	}
	property.Check(t, func(t *rapid.T) {
		owner, project := rapid.StringMatching(`[a-z][a-z0-9-]{0,8}`).Draw(t, "owner"), rapid.StringMatching(`[A-Za-z]\w{0,8}`).Draw(t, "project")
		name := rapid.StringMatching(`\.?[A-Za-z][\w-]{0,8}(\.NET)?`).Filter(func(name string) bool { return name != ".git" }).Draw(t, "name")
		pasted := rapid.SampledFrom([]string{"%s", " %s\n", "<%s>", "`%s`,", "(%s)."}).Draw(t, "pasted")
		for stored, typed := range forms {
			for _, form := range append(typed, stored) {
				expect.Equal(t, expect.Must(parseRepository(fmt.Sprintf(pasted, fmt.Sprintf(form, owner, project, name)))), fmt.Sprintf(stored, owner, project, name))
			}
		}
	})
}

func TestMistypedRepositoryKeepsItsPassword(t *testing.T) {
	_, err := parseRepository("https://mona:first@second@dev.azure.com/acme")
	expect.Error(t, err, ErrInvalidInput, "dev.azure.com/acme")
	expect.Lacks(t, err.Error(), "first", "second")
}

func FuzzParseSubscriptionID(f *testing.F) {
	f.Add("https://maestro.dot.net/subscriptions?search=0B6F3C1E-52aa-4c0d-9e11-7d2f00a1b2c3")
	f.Add("{0b6f3c1e52aa4c0d9e117d2f00a1b2c3}/../triggerDaily")
	canonical := regexp.MustCompile("^" + guidPattern + "$")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseSubscriptionID(text)
		if err != nil {
			expect.Error(t, err, ErrInvalidInput)
		} else if !canonical.MatchString(id) || !strings.Contains(strings.ReplaceAll(strings.ToLower(text), "-", ""), strings.ReplaceAll(id, "-", "")) {
			t.Errorf("got %q", id)
		}
	})
}

func FuzzParseRepository(f *testing.F) {
	for _, seed := range []string{
		"runtime", "dotnet/runtime.git", "git@ssh.dev.azure.com:v3/acme/internal/signing", "https://mona:secret@acme.visualstudio.com/DefaultCollection/My%20Project/_git/a?b#c",
		"https://git.example/group/sub/name", "https://github.com/acme/.git", "https://github.com/../..", "https://.visualstudio.com/p/_git/r",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored, err := parseRepository(text)
		if errors.Is(err, ErrInvalidInput) {
			return
		}
		// The service's filters match whole strings, and none of its own has these.
		u, err := url.Parse(stored)
		if err != nil || u.Scheme != "https" || u.User != nil || u.RawQuery+u.Fragment != "" || strings.Count(stored, "/") < 4 || strings.Contains(u.EscapedPath()+"/", "//") {
			t.Errorf("got %q, %v", stored, err)
		}
	})
}
