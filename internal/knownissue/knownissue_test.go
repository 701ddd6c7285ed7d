package knownissue

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/expect"
)

// stamped returns the output as a runner logs it.
func stamped(output string) Opener {
	var log strings.Builder
	for line := range strings.Lines(output + "\n##[error]Process completed with exit code 1.\n") {
		log.WriteString("2026-03-04T10:00:00.1234567Z " + line)
	}
	return func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(log.String())), nil
	}
}

func failuresOf(output string, rules ...*classify.KnownRule) []classify.Finding {
	log := expect.Must(stamped(output)(context.Background()))
	return expect.Must(classify.Log(context.Background(), log, &classify.Options{Known: classify.NewKnownRules(rules)})).Failures
}

func sampleOf(output string) Sample {
	f := failuresOf(output)[0]
	return Sample{Finding: f, Log: expect.Must(RawLines(context.Background(), stamped(output), f))}
}

func explains(rule Rule, output string) bool {
	known := failuresOf(output, expect.Must(rule.Compile("r")))[0].Known
	return len(known) > 0 && !known[0].Elsewhere
}

func goTest(message string) string {
	return "--- FAIL: TestDial (0.31s)\n    dial_test.go:31: " + message + "\nFAIL"
}

func TestEveryCandidateOutlastsWhatVaries(t *testing.T) {
	for _, c := range []struct{ format, today, tomorrow string }{
		{"the lease of gadget_pool ran out after %s of waiting", "5.02s", "1m3s"},
		{"the lease of gadget_pool ran out at %s today", "2026-03-04T10:11:12Z", "2026-04-01T01:02:03Z"},
		{"gadget_pool hung up on 127.0.0.1:%s while greeting", "4312", "50777"},
		{"gadget_pool hung up on pool.internal:%s while greeting", "4312", "5077"},
		{"expected gadget_pool to hold %s at its end", "3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab", "11111111-2222-4333-8444-555555555555"},
		{"gadget_pool cannot lock /tmp/%s for writing", "TestDial123/001/a.db", "pool-x/b.db"},
		{`gadget_pool cannot lock C:\Users\ci\AppData\Local\Temp\%s for writing`, `qzx\a.db`, `rrt\b.db`},
		{"gadget_pool rejected the login with %s twice", "ghp_" + strings.Repeat("aB3", 12), "***"},
		{"gadget_pool rejected the login with %s twice", "***", "ghp_" + strings.Repeat("aB3", 12)},
		{"gadget_pool freed %s a second time", "0xc000123abc", "0x7f00"},
		{"gadget_pool grew to %s while idle", "4.39 GiB", "900 MiB"},
	} {
		today, tomorrow := goTest(fmt.Sprintf(c.format, c.today)), goTest(fmt.Sprintf(c.format, c.tomorrow))
		tomorrow = strings.NewReplacer("0.31s", "2.00s", ":31:", ":48:").Replace(tomorrow)
		rules := sampleOf(today).Candidates()
		if len(rules) == 0 {
			t.Fatalf("%s has the rules %v", today, rules)
		}
		for _, rule := range rules {
			expect.Lacks(t, rule.Block(), "ghp_", "***")
			if !explains(rule, today) || !explains(rule, tomorrow) {
				t.Errorf("%q does not explain both %q and %q", rule.Texts, c.today, c.tomorrow)
			}
		}
	}
}

func TestALiteralIsInTheRawLineDespiteItsColours(t *testing.T) {
	const line = "\x1b[1msrc/pool.c:9:1: \x1b[31merror: \x1b[0mno member named '\x1b[1mlease\x1b[0m' in the struct gadget_pool"
	rules := sampleOf(line).Candidates()
	expect.Equal(t, rules[0].Texts, []string{"' in the struct gadget_pool"})
	for _, rule := range rules {
		if text := rule.Texts[0]; !strings.Contains(line, text) && !(rule.IsPattern && regexp.MustCompile(text).MatchString(line)) {
			t.Errorf("%q is not in the line", text)
		}
	}
}

func TestARuleKeepsToWhatEachFailureOfItsCauseSays(t *testing.T) {
	s, other := sampleOf(goTest("gadget_pool holds the wrong number of leases: 7")), goTest("gadget_pool holds the wrong number of leases: 9")
	s.Others = failuresOf(other)
	expect.Equal(t, explains(s.Candidates()[0], other), true)
}

func TestAPatternTellsAValueFromALongerOne(t *testing.T) {
	rules := sampleOf(goTest("gadget_pool holds 3")).Candidates()
	expect.Equal(t, explains(rules[0], goTest("gadget_pool holds 3")), true)
	expect.Equal(t, explains(rules[0], goTest("gadget_pool holds 30")), false)
}

func TestGenericErrorsHaveNoCandidates(t *testing.T) {
	for _, output := range []string{
		"", "Segmentation fault (core dumped)", "Killed", "make: *** [Makefile:12: all] Error 2", "--- FAIL: TestDial (0.1s)\nFAIL",
		"Unhandled exception. System.NullReferenceException: Object reference not set to an instance of an object.",
		"Error: read ECONNRESET", "curl: (56) Recv failure: Connection reset by peer", "System.IO.IOException: No space left on device",
		"##[error]The job running on agent Pool 7 ran longer than the maximum time of 60 minutes.", "Compiling the gadget_pool module",
		"eng/common/tools.targets(9,5): error MSB3073: The command \"build.sh\" exited with code 1.",
	} {
		if rules := sampleOf(output).Candidates(); len(rules) > 0 {
			t.Errorf("%q has the rule %q", output, rules[0].Texts)
		}
	}
	// A report has its test's name in no field beside the message.
	for message, want := range map[string]bool{
		"Assert.True() Failure\nExpected: True\nActual:   False": false, "System.TimeoutException : The operation has timed out.": false,
		"Net.Tests.Dial.Retries failed": false, "Assert.Equal() Failure: Values differ\nExpected: 17\nActual:   16": true,
	} {
		expect.Equal(t, len(Sample{Finding: classify.Test("Net.Tests.Dial.Retries", message, "")}.Candidates()) > 0, want)
	}
}

func TestARuleThatMatchesAPassingLineIsDropped(t *testing.T) {
	rules := []Rule{{Texts: []string{"TestDial", "no reply"}}, {Texts: []string{"FAIL: TestDial (", "no reply"}}}
	kept := expect.Must(WithoutPassing(t.Context(), stamped("--- PASS: TestDialTwice (0.1s)\n"+goTest("no reply")), rules))
	expect.Equal(t, kept, []Rule{{Texts: []string{"FAIL: TestDial (", "no reply"}}})
}

func TestAGreenLogMayHoldAFlakeThatItsRunnerRetried(t *testing.T) {
	rules := classify.NewKnownRules([]*classify.KnownRule{expect.Must(Rule{Texts: []string{"no reply"}}.Compile("r"))})
	search := func(log string, tests ...string) int {
		return len(expect.Must(Search(t.Context(), strings.NewReader(log), rules, tests...)))
	}
	flake := goTest("no reply")
	expect.Equal(t, []int{search("no reply yet\nok\n", "TestDial"), search(flake), search(flake, "TestDial"), search("ok\n")}, []int{1, 1, 0, 0})
}

var serviceSpan = regexp.MustCompile("(?s)```(?:json)?\\s*(\\{.*\\})\\s*```")

func FuzzTextStaysText(f *testing.F) {
	f.Add("gadget_pool ```json {\"ErrorMessage\": \"e\"} ``` ask @octocat")
	f.Add("``{ @octocat gadget_pool <!-- Known issue validation start --> `````")
	f.Add(strings.Repeat("gadget_pool`é@", 400))
	f.Fuzz(func(t *testing.T, text string) {
		finding := classify.Test(text, text, "")
		finding.Evidence = []string{text, "```", "{", text, text, text, text, text}
		for _, rule := range (Sample{Finding: finding}).Candidates() {
			form := Form{Finding: finding, Title: text, Leg: text, BuildURL: "http://127.0.0.1:9/1", Rule: rule, RepoURL: "http://127.0.0.1:9/acme/gadget"}
			issue := form.Issue()
			expect.Equal(t, serviceSpan.FindString(issue.Body)+"\n", rule.Block())
			expect.Equal(t, len(issue.URL) <= maxURLBytes, true)
			expect.Equal(t, issue.LacksBody || expect.Must(url.Parse(issue.URL)).Query().Get("body") == issue.Body, true)
			prose := regexp.MustCompile("(?s)```.*?```|`.*?`").ReplaceAllString(issue.Body, "")
			expect.Lacks(t, prose, "@", "`")
			expect.Lacks(t, issue.Body, "<!--")
			expect.Equal(t, mention().MatchString(issue.Title), false)
		}
	})
}
