package diagnose_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/lists"
)

// shortWeek has a push to main for each trouble, between two green ones.
func shortWeek(troubles ...*fake.Trouble) fake.Week {
	w := fake.Week{Repo: "acme/gadget"}
	troubles = slices.Concat([]*fake.Trouble{nil}, troubles, []*fake.Trouble{nil})
	for i, trouble := range troubles {
		at := time.Now().Add(time.Duration(i-len(troubles)-2) * time.Hour).Truncate(time.Second)
		w.Pushes = append(w.Pushes, fake.Push{At: at, Trouble: trouble, Commits: []fake.Edit{{Title: "Edit", Author: "Mei", File: "src/Other.cs"}}})
	}
	return w
}

func testFails(name, message string) *fake.Trouble {
	return &fake.Trouble{Test: "Net.Tests.Dial." + name, File: "src/Net/tests/" + name + ".cs", Message: message, Only: "linux"}
}

func onEachService(t *testing.T, test func(t *testing.T, service string)) {
	for _, service := range []string{weekOnActions, weekOnPipelines, weekOnHelix} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			test(t, service)
		})
	}
}

func (s *servedWeek) causeTitled(t *testing.T, part string) diagnose.TriageCause {
	causes := expect.Must(s.Triage(t.Context(), s.target, nil)).Causes
	return causes[slices.IndexFunc(causes, func(c diagnose.TriageCause) bool { return strings.Contains(c.Title, part) })]
}

func matchesOf(b diagnose.Backtest) []string {
	return lists.Map(b.Matches, func(m diagnose.MatchedCause) string { return fmt.Sprint(m.Signature, " ", m.FailedRuns) })
}

func ruleOf(d *diagnose.KnownIssueDraft) string {
	_, rule, _ := strings.Cut(d.Body, "```json")
	return rule
}

func TestADraftedIssueExplainsItsOwnCauseAndNoOther(t *testing.T) {
	onEachService(t, func(t *testing.T, service string) {
		week := fake.SampleWeek("acme/gadget", time.Now())
		// These have each cause of the week, and two that are a pull request's own.
		week.Issues, week.Pushes = nil, lists.Map([]int{0, 2, 6, 15, 20, 22, 25, 27, 31, 35, 37, 41, 53, 55, 57, 70, 72, 90, 92}, func(i int) fake.Push { return week.Pushes[i] })
		s := serveWeek(t, service, week)
		causes := expect.Must(s.Triage(t.Context(), s.target, nil)).Causes
		expect.Equal(t, len(causes), 5)
		for i, cause := range causes {
			d := expect.Must(s.DraftKnownIssue(t.Context(), s.target, cause.Signature, nil))
			expect.Equal(t, matchesOf(d.Backtest), []string{fmt.Sprint(cause.Signature, " ", cause.FailedRuns)})
			expect.Equal(t, fmt.Sprint(d.Backtest.PassingRuns, d.Backtest.PassingRunsTried, d.Backtest.Runs, d.Backtest.Gaps, d.Backtest.Doubt), "0 4 19 []")
			expect.Equal(t, strings.Contains(ruleOf(d), `"BuildRetry": true`), cause.State == diagnose.StateInfrastructure)
			link := expect.Must(url.Parse(d.URL)).Query()
			expect.Equal(t, []string{link.Get("title"), link.Get("body"), link.Get("labels")}, []string{d.Title, d.Body, strings.Join(d.Labels, ",")})
			week.Issues = append(week.Issues, fake.Issue{Number: 500 + i, Title: d.Title, Body: d.Body})
		}
		for _, request := range s.github.Requests() {
			expect.Equal(t, request.Method, "GET")
		}

		s = serveWeek(t, service, week)
		for i, cause := range expect.Must(s.Triage(t.Context(), s.target, nil)).Causes {
			id := fmt.Sprint("acme/gadget#", 500+i)
			expect.Equal(t, lists.Map(cause.KnownIssues, func(k diagnose.KnownIssue) string { return k.ID + k.Doubt }), []string{id})
			if !strings.Contains(cause.Title, "ReusesIdleSocket") { // whose runs ended green
				d := expect.Must(s.Diagnose(t.Context(), cause.Example, &diagnose.DiagnoseOptions{NoHistory: true}))
				expect.Equal(t, lists.Map(d.Causes, func(c diagnose.Cause) string { return c.KnownIssues[0].ID + c.KnownIssues[0].Doubt }), []string{id})
			}
		}
		again := expect.Must(s.DraftKnownIssue(t.Context(), s.target, causes[0].Signature, nil)).Backtest
		expect.Equal(t, again.Doubt, "It would be a duplicate of acme/gadget#500.")
		expect.Equal(t, len(again.CoveredBy), 1)
	})
}

func TestADraftIsTiedToItsTestBeforeAnotherFailsAlike(t *testing.T) {
	const message = "System.TimeoutException : The resolver gave no reply for backend_pool"
	onEachService(t, func(t *testing.T, service string) {
		alone := serveWeek(t, service, shortWeek(testFails("Retries", message)))
		first := expect.Must(alone.DraftKnownIssue(t.Context(), alone.target, alone.causeTitled(t, "Retries").Signature, nil))
		expect.Has(t, ruleOf(first), `"ErrorMessage": ["`+message+`", "at Net.Tests.Dial.Retries("]`)
		expect.Equal(t, strings.Contains(strings.Join(first.Backtest.Notes, " "), "only in a log"), service != weekOnActions)

		s := serveWeek(t, service, shortWeek(testFails("Retries", message), nil, testFails("RetriesTwice", message), nil, testFails("Retries", message)))
		cause := s.causeTitled(t, "Retries")
		for _, target := range []string{s.target, cause.Example} {
			d := expect.Must(s.DraftKnownIssue(t.Context(), target, " "+strings.ToUpper(cause.Signature[:6]), nil))
			expect.Equal(t, ruleOf(d), ruleOf(first))
			expect.Equal(t, matchesOf(d.Backtest), []string{cause.Signature + " 2"})
			expect.Equal(t, d.Backtest.Doubt, "")
		}
		b := expect.Must(s.TestKnownIssue(t.Context(), cause.Example, diagnose.KnownIssueRule{Message: message + "\r\n"}, nil))
		expect.Equal(t, b.Doubt, "It would excuse 2 different causes.")
	})
}

func TestADraftSaysHowCloselyItIsTied(t *testing.T) {
	goTests := func(names ...string) (output string) {
		for _, name := range names {
			output += "--- FAIL: " + name + " (0.02s)\n    pool_test.go:41: the resolver gave no reply for backend_pool\n"
		}
		return output + "FAIL"
	}
	for _, c := range []struct{ output, rule, says string }{
		{goTests("TestA", "TestB"), `--- FAIL: TestA \\(|--- FAIL: TestB \\(`, ""},
		{goTests("TestA[1]", "TestA[2]", "TestA[3]", "TestA[4]", "TestA[5]"), `--- FAIL: TestA\\[`, ""},
		{goTests("TestA", "TestB", "TestC", "TestD", "TestE"), `"ErrorMessage": "the resolver`, "The rule names no test"},
		{"--- FAIL: TestA (0.02s)\n    no reply for backend_pool\nFAIL", `--- FAIL: TestA (`, "also excuses a namesake"},
		{"    Start 1: migrate\nUnable to find executable: gadget_migrate\n1/1 Test #1: migrate ....***Not Run   0.00 sec", "gadget_migrate", "Nothing ties it"},
	} {
		s := serveWeek(t, weekOnActions, shortWeek(&fake.Trouble{Step: "Build", Message: c.output}))
		d := expect.Must(s.DraftKnownIssue(t.Context(), s.target, s.causeTitled(t, "").Signature, nil))
		said := d.Backtest.Doubt + strings.Join(d.Backtest.Notes, " ")
		expect.Has(t, ruleOf(d), c.rule)
		expect.Has(t, said, c.says)
		expect.Equal(t, said == "", c.says == "")
	}
}

func TestATargetOutsideTheWindowIsTriedToo(t *testing.T) {
	onEachService(t, func(t *testing.T, service string) {
		s := serveWeek(t, service, shortWeek(testFails("Retries", "The resolver gave no reply for backend_pool")))
		cause := s.causeTitled(t, "Retries")
		b := expect.Must(s.DraftKnownIssue(t.Context(), cause.Example, cause.Signature, &diagnose.KnownIssueOptions{Since: "1h"})).Backtest
		expect.Equal(t, matchesOf(b), []string{cause.Signature + " 1"})
		expect.Has(t, b.Summary, "0 of 2 green runs", "There is no finished run of main")
	})
}

func TestAnEarlierAttemptCanBeTheTarget(t *testing.T) {
	week := shortWeek(nil)
	week.Pushes[1].Earlier = testFails("Retries", "The resolver gave no reply for backend_pool")
	s := serveWeek(t, weekOnActions, week)
	cause := s.causeTitled(t, "Retries")
	expect.Has(t, cause.Example, "/attempts/1")
	for _, since := range []string{"1h", "7d"} {
		d := expect.Must(s.DraftKnownIssue(t.Context(), cause.Example, cause.Signature, &diagnose.KnownIssueOptions{Since: since}))
		expect.Equal(t, matchesOf(d.Backtest), []string{cause.Signature + " 1"})
	}
}

func TestNoRuleIsDraftedFromAGenericLine(t *testing.T) {
	for _, message := range []string{"Segmentation fault (core dumped)", "tar: write error: No space left on device", "fatal: Connection reset by peer"} {
		s := serveWeek(t, weekOnActions, shortWeek(&fake.Trouble{Step: "Build", Message: message}))
		_, err := s.DraftKnownIssue(t.Context(), s.target, s.causeTitled(t, "").Signature, nil)
		expect.Error(t, err, diagnose.ErrInvalidInput, "too generic", "hlx known-issue test")
	}
}

func TestNoRuleIsDraftedFromWhatGreenRunsPrint(t *testing.T) {
	const line = "error: the cache of gadget_tools is stale"
	repo := shortWeek(&fake.Trouble{Step: "Build", Message: line}).OnActions()
	repo.Runs[0].Jobs[0].Steps[2].Output += line + "\n"
	s := serveWeek(t, weekOnActions, shortWeek())
	s.github.Put(repo)
	_, err := s.DraftKnownIssue(t.Context(), s.target, s.causeTitled(t, "stale").Signature, nil)
	expect.Error(t, err, diagnose.ErrInvalidInput, "green runs print the same")
}

func TestAPersonsRuleIsTriedOnFailedAndGreenRuns(t *testing.T) {
	onEachService(t, func(t *testing.T, service string) {
		week := shortWeek(testFails("Retries", "The resolver gave no reply"), testFails("Closes", "The pool is dry"))
		week.Pushes[2].Pull = 7
		s := serveWeek(t, service, week)
		try := func(rule diagnose.KnownIssueRule) string {
			b := expect.Must(s.TestKnownIssue(t.Context(), s.target, rule, nil))
			return fmt.Sprint(lists.Map(b.Matches, func(m diagnose.MatchedCause) string { return m.Title }), b.PassingRuns, b.PassingRunsTried, " ", b.Doubt)
		}
		expect.Equal(t, try(diagnose.KnownIssueRule{Pattern: `POOL is \w+`}), "[Net.Tests.Dial.Closes] 0 2 ")
		expect.Equal(t, try(diagnose.KnownIssueRule{Message: "POOL is dry"}), "[] 0 2 It matches the lines of no failure that was read.")
		expect.Has(t, try(diagnose.KnownIssueRule{Pattern: `Total: +\d+`}), "2 2 It is too broad, since a green run has it too")
		expect.Has(t, try(diagnose.KnownIssueRule{Body: "```json\r\n{\"ErrorMessage\": \"gave no reply\",}\r\n```"}), "[Net.Tests.Dial.Retries]", "cannot read this rule")
	})
}

func TestABacktestSaysHowMuchItCovered(t *testing.T) {
	s := serveWeek(t, weekOnActions, fake.SampleWeek("acme/gadget", time.Now()))
	b := expect.Must(s.TestKnownIssue(t.Context(), s.target, diagnose.KnownIssueRule{Message: "Collection was modified"}, &diagnose.KnownIssueOptions{MaxRequests: 30}))
	expect.Has(t, b.Summary, fmt.Sprintf("Only part of the window was covered: %d runs", 100-b.UnreadRuns))
	expect.Has(t, strings.Join(b.Gaps, " "), "Ask again")
}

func TestKnownIssuesRefuseBadInput(t *testing.T) {
	s := serveWeek(t, weekOnActions, shortWeek(testFails("Retries", "The pool is dry")))
	for rule, want := range map[diagnose.KnownIssueRule]string{
		{}:                                     "exactly one of",
		{Message: "pool", Pattern: "pool"}:     "exactly one of",
		{Pattern: `(?<=pool) is`}:              "no lookaround",
		{Body: "It fails now and then."}:       "it has no JSON block",
		{Body: "```json\n{}\n```"}:             "fill in ErrorMessage",
		{Body: strings.Repeat("long ", 60000)}: "longer than any issue",
	} {
		_, err := s.TestKnownIssue(t.Context(), s.target, rule, nil)
		expect.Error(t, err, diagnose.ErrInvalidInput, want)
	}
	expect.Equal(t, len(s.github.Requests()), 0)
	for _, c := range [][3]string{{s.target, " ", "give cause"}, {s.target, "zz", "(Net.Tests.Dial.Retries)"}, {fake.SampleJob, "ab", "needs a repository's runs"}} {
		_, err := s.DraftKnownIssue(t.Context(), c[0], c[1], nil)
		expect.Error(t, err, diagnose.ErrInvalidInput, c[2])
	}
}
