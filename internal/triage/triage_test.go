package triage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
)

// A story is runs, oldest first. Each word is the number of a pull request, if it is of one, and a letter:
//
//	p passed           f the test failed     r it failed, and passed when run again
//	g another test     v it failed with other values (V: yet others)
//	b compile error    c another compile error    l a linter's complaint, with no position
//	o outage           d a download is denied     u failed, and cannot be read
//	s passed, but skipped the job                 x passed, and has no such job
//	e the test failed with another error   w a test failed, with a random name in its error
//	a it passed, and failed when run again   A it failed, and is being run again
//	k another test failed, and the runner stopped there
//	n a nightly run that failed                   m a nightly run that passed
type story struct {
	ci.Source
	words   []string
	reviews atomic.Int64
}

func testFailure(name, message string) ci.Failure {
	return ci.Failure{Finding: classify.Test(name, message, "   at "+name+"() in /_/src/Tests.cs:line "+fmt.Sprint(len(name)))}
}

func stepFailure(category classify.Category, file, text string) ci.Failure {
	return ci.Failure{Finding: classify.Finding{Category: category, Signature: text, Title: text, File: file, Evidence: []string{text}}}
}

func failuresOf(letter byte, id int64) []ci.Failure {
	switch letter {
	case 'f', 'r', 'n', 'a', 'A':
		return []ci.Failure{testFailure("Dial", "Expected 3 tries, got 2")}
	case 'v':
		return []ci.Failure{testFailure("Dial", "Expected 3 tries, got 0")}
	case 'V':
		return []ci.Failure{testFailure("Dial", "Expected 3 tries, got 7")}
	case 'e':
		return []ci.Failure{testFailure("Dial", "The host is unknown")}
	case 'w':
		return []ci.Failure{testFailure("Pod", fmt.Sprintf("The pod web-%c%[1]cq never became ready", 'k'+id))}
	case 'g', 'k':
		return []ci.Failure{testFailure("Listen", "The port is taken")}
	case 'b', 'c':
		return []ci.Failure{stepFailure(classify.BuildFailure, "dial.go", "undefined: "+string(letter))}
	case 'B':
		return lists.Map([]rune("abcdefgh"), func(name rune) ci.Failure {
			return stepFailure(classify.BuildFailure, "dial.go", "undefined: "+string(name))
		})
	case 'l':
		return []ci.Failure{stepFailure(classify.BuildFailure, "", "some files are not formatted")}
	case 'o':
		return []ci.Failure{stepFailure(classify.InfrastructureError, "", fmt.Sprintf("GET https://feed.example/package%d: 503", id))}
	case 'd':
		return []ci.Failure{stepFailure(classify.InfrastructureError, "", "GET https://feed.example/tool: 404")}
	}
	return nil
}

func (s *story) letter(run *ci.Run) byte { return s.words[run.ID][len(s.words[run.ID])-1] }

func (s *story) runs() (runs []*ci.Run) {
	for i, word := range s.words {
		created := time.Date(2026, 3, 2, i, 0, 0, 0, time.UTC)
		run := &ci.Run{
			ID: int64(i), URL: fmt.Sprint("run/", i), PipelineID: 1, Event: "push", Commit: fmt.Sprint("commit", i),
			Created: created, Ended: created.Add(time.Minute), Attempt: 1, Result: ci.Failed, Version: "1",
		}
		if _, err := fmt.Sscanf(word[:len(word)-1], "%d", &run.PullRequest); err != nil {
			run.SetBranch("main")
		}
		if strings.IndexByte("prsxm", s.letter(run)) >= 0 {
			run.Result = ci.Passed
		}
		switch s.letter(run) {
		case 'r', 'a':
			run.Attempt = 2
		case 'A':
			run.Attempt, run.Result, run.Unfinished = 2, ci.Running, true
		case 'n', 'm':
			run.Event = "schedule"
		}
		runs = append(runs, run)
	}
	slices.Reverse(runs)
	return runs
}

func (s *story) Survey(context.Context, string, time.Time, int) (*ci.Survey, error) {
	return &ci.Survey{Runs: s.runs()}, nil
}

func (s *story) WasRetried(_ context.Context, run *ci.Run) (bool, error) { return run.Attempt > 1, nil }

// Keep stores nothing, but passes the record through JSON as a cache would.
func (s *story) Keep(_ context.Context, _ string, read func() (*ci.Record, error)) (stored *ci.Record, err error) {
	record, err := read()
	return stored, errors.Join(json.Unmarshal([]byte(expect.JSON(record)), &stored), err)
}

func (s *story) Review(_ context.Context, listed *ci.Run, _ *classify.KnownRules) (*ci.Run, error) {
	s.reviews.Add(1)
	job := func(result ci.Result, failures []ci.Failure) []*ci.Job {
		return []*ci.Job{{Key: "linux", Result: result, Parts: []*ci.Part{{Kind: ci.Step, Key: "make", Result: result, Failures: failures}}}}
	}
	run, letter := *listed, s.letter(listed)
	switch letter {
	case 'u':
		return nil, errors.New("the service is down")
	case 's':
		run.Jobs = []*ci.Job{{Key: "linux", Result: ci.Skipped}}
	case 'x':
	case 'k':
		run.Jobs = job(ci.Failed, failuresOf(letter, run.ID))
		run.Jobs[0].Parts[0].Digest = &digest.Digest{StoppedEarly: true}
	case 'a':
		run.Jobs, run.Attempts = job(ci.Failed, failuresOf(letter, run.ID)), []*ci.Run{{IsAttempt: true, Jobs: job(ci.Passed, nil)}}
	case 'r', 'A':
		run.Jobs = job(run.Result, nil)
		run.Attempts = []*ci.Run{{URL: run.URL + "/attempts/1", IsAttempt: true, Jobs: job(ci.Failed, failuresOf(letter, run.ID))}}
	default:
		run.Jobs = job(run.Result, failuresOf(letter, run.ID))
	}
	return &run, nil
}

func tell(t *testing.T, words string) (*story, *Window, []*Cause) {
	s, w := &story{words: strings.Fields(words)}, &Window{Branch: "main", IsDefault: true}
	w.Add(s, s.runs(), NewRules(nil, nil))
	expect.Equal(t, w.Read(t.Context(), nil), nil)
	return s, w, w.Causes(t.Context())
}

func TestStates(t *testing.T) {
	for words, want := range map[string]string{
		// A break names the runs between which it began.
		"p p f f":                   "Dial broken 1..2",
		"p p p f":                   "Dial broken 2..3",
		"f f f":                     "Dial broken ..0",
		"p 1f f f 2f":               "Dial broken 0..2",
		"p u f f":                   "Dial broken 0..2",
		"p s s f f s":               "Dial broken 0..3",
		"p f f f p p f":             "Dial broken 5..6",
		"p f p p p p p p p p f f f": "Dial broken 9..10",
		"m s s n s s n s s n s":     "Dial broken 0..3",
		"p g g f":                   "Dial broken 2..3, Listen fixed 0..1",
		"p f f b":                   "Dial broken 0..1, undefined: b broken 0..3",
		"p f f o":                   "Dial broken 0..1, GET https://feed.example/package3: 503 infrastructure",
		"p b b o":                   "undefined: b broken 0..1, GET https://feed.example/package3: 503 infrastructure",
		"p b p b p b":               "undefined: b broken 4..5",
		"p B B":                     "undefined: a and 7 other failures broken 0..1",
		"p d d":                     "GET https://feed.example/tool: 404 broken 0..1",

		"p f f p":     "Dial fixed 0..1",
		"p f 1f p 2p": "Dial fixed 0..1",
		"p f f f f p 1f 2f p p p p p p p p p p p p": "Dial fixed 0..1",
		"p b p":                           "undefined: b fixed 0..1",
		"p f f s s s p":                   "Dial fixed 0..1",
		"p f f x x":                       "Dial fixed 0..1",
		"p b b c":                         "undefined: c broken 0..3, undefined: b fixed 0..1",
		"1p 2f 3f 4f 5p":                  "Dial fixed",
		"1p 2f 3f 4f":                     "Dial broken",
		"p 1o o 2o 3o p":                  "GET https://feed.example/package2: 503 infrastructure",
		"p 1p 2o p":                       "GET https://feed.example/package2: 503 own",
		"p 1f 1f 1f p":                    "Dial own",
		"p 1r p":                          "Dial own",
		"p 1l 2l 3p p":                    "some files are not formatted own",
		"p 1b 2b p":                       "undefined: b own",
		"f p f p f":                       "Dial flaky",
		"p p f p p":                       "Dial flaky",
		"p r p":                           "Dial flaky",
		"p 1r p 2r p":                     "Dial flaky",
		"p 1f p 2f p":                     "Dial flaky",
		"1f 2f p p f":                     "Dial flaky",
		"p f 1f 2p p 3f 4p p 5p f f":      "Dial flaky",
		"p 1f p 2f p f f p 3f p 4f p":     "Dial flaky",
		"p p p p p p 1r p f 2f 3f 4f":     "Dial broken 7..8",
		"p p p p p p r p p f f f f f p":   "Dial fixed 8..9",
		"p p p p p p p p p f f f f f r p": "Dial fixed 8..9",
		"p p p p p p f p p f 1f 2f 3f":    "Dial broken 8..9",
		"m p n p n p n p":                 "Dial broken 0..2",
		"p p 1b 2b 3b":                    "undefined: b broken",
		"p p 1b 2b p 3b":                  "undefined: b own",
		"p f f e":                         "Dial broken 0..1",
		"p 1w p 2w p 3w":                  "Pod flaky",
		"p a f f":                         "Dial broken 1..1",
		"p f f k":                         "Dial broken 0..1, Listen broken 2..3",
		"p A":                             "Dial broken 0..1",
		"p 1r p f f":                      "Dial flaky",
		"p f p v p V p":                   "Dial flaky",
		"p f p f p f p v v":               "Dial broken 6..7, Dial flaky",
	} {
		t.Run(words, func(t *testing.T) {
			_, _, causes := tell(t, words)
			got := lists.Map(causes, func(c *Cause) string {
				s, text := c.troubles[0].standing, c.Title+" "+cmp.Or(string(c.State), "own")
				switch {
				case s.firstFailure == nil || c.State == Flaky:
					return text
				case s.lastPass == nil:
					return fmt.Sprint(text, " ..", s.firstFailure.ID)
				}
				return fmt.Sprint(text, " ", s.lastPass.ID, "..", s.firstFailure.ID)
			})
			expect.Equal(t, strings.Join(got, ", "), want)
		})
	}
}

func TestRanksByDistinctPullRequestsAfterWhatIsBroken(t *testing.T) {
	_, _, causes := tell(t, "p 1f 1f 1f 1f 2f p 3g 4g 5g p b")
	got := lists.Map(causes, func(c *Cause) string { return fmt.Sprint(c.Title, " ", c.PullRequests, " ", len(c.Seen)) })
	expect.Equal(t, got, []string{"undefined: b 0 1", "Listen 3 3", "Dial 2 5"})
}

func TestRateLeavesOutRunsThatDidNotGetAsFar(t *testing.T) {
	_, w, causes := tell(t, "p r 1b u 2f p")
	expect.Equal(t, w.Grid(causes[:1]).Marks[causes[0].Signature], []Mark{Passed, Retried, NotRun, Unread, Failed, Passed})
	expect.Equal(t, causes[0].Rate(), 0.5)
	expect.Equal(t, causes[0].ExampleURL, "run/4")
}

func TestTheExampleOfAHiddenFlakeIsItsAttempt(t *testing.T) {
	_, _, causes := tell(t, "p r p")
	expect.Equal(t, causes[0].ExampleURL, "run/1/attempts/1")
}

func TestReadsOnlyTheGreenRunsAroundAStreak(t *testing.T) {
	s, _, _ := tell(t, strings.Repeat("p 1p ", 50)+"f f "+strings.Repeat("p 2p ", 50))
	expect.Equal(t, s.reviews.Load(), 4)
}

func TestWhichRunsBelong(t *testing.T) {
	pull := func(number int, repo, branch, target string) *ci.Run {
		return &ci.Run{Event: "pull_request", Repo: "acme/a", PullRequest: number, HeadRepo: repo, HeadBranch: branch, TargetBranch: target}
	}
	push := func(event, branch string) *ci.Run {
		run := &ci.Run{Event: event, Repo: "acme/a", HeadRepo: "acme/a"}
		run.SetBranch(branch)
		return run
	}
	open := push("push", "tidy")
	open.TargetBranch = "main"
	runs := []*ci.Run{
		push("push", "main"), push("schedule", "main"), push("workflow_dispatch", "main"), push("dynamic", "main"), push("push", "release/1"), push("push", "draft"),
		pull(7, "acme/a", "dial", "main"), push("push", "dial"), push("merge_group", "gh-readonly-queue/main/pr-7-"+strings.Repeat("a", 40)), open,
		pull(0, "ann/a", "main", ""), pull(0, "bob/a", "main", ""), pull(8, "acme/a", "backport", "release/1"), {Branch: "main", Unfinished: true, Attempt: 1},
	}
	for branch, want := range map[string][]string{"main": {"", "", "#7", "#7", "#7", "tidy", "ann:main", "bob:main"}, "release/1": {"", "#8"}} {
		w := &Window{Branch: branch, IsDefault: branch == "main"}
		w.Add(nil, runs, nil)
		expect.Equal(t, lists.Map(w.Entries, func(e *Entry) string { return e.Change }), want)
	}
}

func TestAMergeQueueNumbersAPullRequestThatIsKnownByItsBranch(t *testing.T) {
	entry := func(change, commit, pullHead string) *Entry {
		return &Entry{Column: Column{&ci.Run{Commit: commit}, change}, Record: &ci.Record{PullHead: pullHead}}
	}
	w := &Window{Entries: []*Entry{entry("#7", "merge", "second"), entry("ann:dial", "second", ""), entry("ann:dial", "first", ""), entry("tidy", "other", "")}}
	w.joinQueue()
	expect.Equal(t, lists.Map(w.Entries, func(e *Entry) string { return e.Change }), []string{"#7", "#7", "#7", "tidy"})
}
