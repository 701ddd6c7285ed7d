package ghactions_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestCompare(t *testing.T) {
	s := serve(t, fake.Repo{Name: repo})
	older, newer := fake.BARCommit(1000), fake.BARCommit(4000)
	compare := func(base, head string, opts *ghactions.CompareOptions) string {
		c := expect.Must(s.Compare(t.Context(), repo, base, head, opts))
		text := fmt.Sprint(c.Ahead, c.Behind)
		for _, commit := range c.Commits {
			text += fmt.Sprintf(", %s by %s on %s", commit.Subject, commit.Author, commit.Date.Format(time.DateOnly))
		}
		return text
	}
	expect.Equal(t, compare(older, newer, nil), "300 0")
	expect.Equal(t, compare(newer, older, nil), "0 300")
	expect.Equal(t, compare(older, newer, &ghactions.CompareOptions{Commits: 2}), "300 0, Change 300 by Octo Cat on 2026-03-03, Change 299 by Octo Cat on 2026-03-03")

	s.Requests()
	s.wait(24 * time.Hour)
	expect.Equal(t, compare(older, newer, nil), "300 0")
	expect.Equal(t, len(s.Requests()), 0)
}

func TestCompareGivesNoCountThatItLacks(t *testing.T) {
	s := serve(t, fake.Repo{Name: repo})
	against := func(head string) error {
		_, err := s.Compare(t.Context(), repo, fake.BARCommit(1000), head, nil)
		return err
	}
	for _, moving := range []string{"", "HEAD", "main", "../../pulls"} {
		expect.Error(t, against(moving), ghactions.ErrInvalidInput, "hexadecimal")
	}
	expect.Error(t, against(fake.HeadSHA), ghactions.ErrNotFound)
	s.Intercept(fake.HeadSHA, fake.Body("application/json", `{"commits":[]}`))
	expect.Error(t, against(fake.HeadSHA), nil, "no count")
}

func TestMergedPullRequestsOfOneBranch(t *testing.T) {
	s := serve(t, fake.Repo{Name: repo, Pulls: []fake.Pull{{Number: 1, Merged: true}, {Number: 2}, {Number: 3, Merged: true, Base: "release/1.0"}}})
	merged := func(branch string) string {
		return each(expect.Must(s.MergedPullRequests(t.Context(), repo, branch)).Results, func(pr ghactions.MergedPullRequest) string {
			return fmt.Sprint(pr.Number, " on ", pr.MergedAt.Format(time.DateOnly))
		})
	}
	expect.Equal(t, []string{merged("main"), merged("release/1.0")}, []string{"1 on 2026-03-05", "3 on 2026-03-05"})
	s.Intercept("/pulls", fake.Body("application/json", `[{"number":4,"state":"closed","merged_at":null}]`))
	expect.Equal(t, merged("abandoned"), "")
}

func TestFileOnABranch(t *testing.T) {
	const content = "\x1b[0m as it is\r\n"
	s := serve(t, fake.Repo{Name: repo, Contents: []fake.File{{Name: "src/a b#1.json", Content: content}}})
	read := func(path string) ([]byte, error) { return s.File(t.Context(), repo, "release/1.0", path) }
	expect.Equal(t, string(expect.Must(read("src/a b#1.json"))), content)
	requests := s.Requests()
	expect.Has(t, requests[len(requests)-1].URI, "ref=release%2F1.0")

	s.Intercept("/big.bin", fake.Body("application/json", `{"type":"file","encoding":"none","content":""}`))
	for path, kind := range map[string]error{"": ghactions.ErrInvalidInput, "/src": ghactions.ErrInvalidInput, "../pulls": ghactions.ErrInvalidInput, "gone": ghactions.ErrNotFound, "big.bin": nil} {
		_, err := read(path)
		expect.Error(t, err, kind)
	}
}
