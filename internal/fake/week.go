package fake

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// A Week is the history of a repository's CI, which either service can tell.
type Week struct {
	Repo   string // owner/name
	Pushes []Push // oldest first
	Issues []Issue
}

// A Push is some commits, and the run that they started. That has a job for linux and one for windows.
type Push struct {
	At      time.Time
	Pull    int // 0 for main
	IsFork  bool
	Commits []Edit // oldest first
	// Trouble is what failed in the last attempt, if anything. Earlier failed in a first one, whose jobs were run again.
	Trouble, Earlier *Trouble
}

// An Edit is a commit that changes one file.
type Edit struct{ Title, Author, File string }

// A Trouble is a step that fails with an error, or else a test that fails.
type Trouble struct {
	Step    string // Restore or Build
	Test    string // such as Cache.Tests.Eviction.DropsOldest, whose first two parts name its assembly
	File    string // of the test
	Message string
	Only    string // the one job that has it, if not both
}

var (
	weekJobs       = []string{"linux", "windows"}
	weekAssemblies = []string{"Cache.Tests", "Net.Tests", "Text.Tests"}
)

// in returns nil unless the job has the trouble.
func (t *Trouble) in(job string) *Trouble {
	if t == nil || cmp.Or(t.Only, job) != job {
		return nil
	}
	return t
}

func (t *Trouble) isIn(assembly string) bool {
	return t != nil && strings.HasPrefix(t.Test, assembly+".")
}

func (t *Trouble) stack() string { return fmt.Sprintf("   at %s() in /_/%s:line 57", t.Test, t.File) }

// attempts returns what a job meets in each of its own.
func (p Push) attempts(job string) []*Trouble {
	if p.Earlier.in(job) != nil {
		return []*Trouble{p.Earlier, p.Trouble.in(job)}
	}
	return []*Trouble{p.Trouble.in(job)}
}

func (p Push) ended() time.Time {
	if p.Earlier != nil {
		return p.At.Add(70 * time.Minute)
	}
	return p.At.Add(20 * time.Minute)
}

func (p Push) tip() Edit { return p.Commits[len(p.Commits)-1] }

// A landed push knows its place in the repository.
type landed struct {
	Push
	head, base   string // base is where main stood
	branch, fork string
	place        int // of head, among the commits
}

// land returns the repository with its commits, pull requests and issues, and no runs yet.
func (w Week) land() (repo Repo, pushes []landed) {
	root := commitOf(0)
	repo = Repo{Name: w.Repo, Issues: w.Issues, Commits: []Commit{{SHA: root, Branch: "main", Title: "Start"}}}
	tips := map[int]string{0: root} // by pull request
	for _, p := range w.Pushes {
		l := landed{Push: p, head: cmp.Or(tips[p.Pull], tips[0]), base: tips[0], branch: "main"}
		if p.Pull > 0 {
			l.branch = fmt.Sprint("topic-", p.Pull)
		}
		if p.IsFork {
			l.branch, l.fork = "main", p.tip().Author+"/"+path.Base(w.Repo)
		}
		for i, edit := range p.Commits {
			c := Commit{SHA: commitOf(int64(len(repo.Commits))), Parent: l.head, Title: edit.Title, Author: edit.Author, Patches: Patches{edit.File: AnyEdit}}
			c.Landed = p.At.Add(time.Duration(i-len(p.Commits)) * time.Second)
			if !p.IsFork {
				c.Branch = l.branch
			}
			repo.Commits, l.head = append(repo.Commits, c), c.SHA
		}
		l.place = len(repo.Commits) - 1
		tips[p.Pull], pushes = l.head, append(pushes, l)
	}
	return repo, pushes
}

// report gives a push its checks, and makes it the latest of its pull request, if it has one.
func (repo *Repo) report(l landed, checks []Check) {
	if repo.Commits[l.place].Checks = checks; l.Pull == 0 {
		return
	}
	repo.Pulls = append(slices.DeleteFunc(repo.Pulls, func(p Pull) bool { return p.Number == l.Pull }), Pull{
		Number: l.Pull, Title: l.tip().Title, Author: l.tip().Author, Files: []string{l.tip().File},
		Head: l.branch, HeadRepo: l.fork, Commit: l.head, BaseCommit: l.base,
	})
}

// stepsBeforeTests returns a job's first steps, and whether it gets beyond them.
func stepsBeforeTests(t *Trouble) (steps []Step, goesOn bool) {
	steps = []Step{
		{Name: "Checkout", Output: "Checking out the commit\n"},
		{Name: "Restore", Output: "  Determining projects to restore...\n"},
		{Name: "Build", Output: "  All projects are up-to-date for restore.\n"},
	}
	goesOn = true
	for i, s := range steps {
		if !goesOn {
			steps[i] = Step{Name: s.Name, Result: "skipped"}
		} else if t != nil && t.Step == s.Name {
			steps[i].Errors, goesOn = []string{t.Message}, false
		}
	}
	return steps, goesOn
}

// dotnetTestOutput is what `dotnet test` prints.
func dotnetTestOutput(t *Trouble) (output string) {
	for _, assembly := range weekAssemblies {
		if !t.isIn(assembly) {
			output += fmt.Sprintf("Passed!  - Failed:     0, Passed:   212, Skipped:     0, Total:   212, Duration: 9 s - %s.dll (net10.0)\n", assembly)
			continue
		}
		output += fmt.Sprintf("  Failed %s [41 ms]\n  Error Message:\n   %s\n  Stack Trace:\n  %s\n\n", t.Test, t.Message, t.stack()) +
			fmt.Sprintf("Failed!  - Failed:     1, Passed:   211, Skipped:     0, Total:   212, Duration: 9 s - %s.dll (net10.0)\n", assembly)
	}
	return output
}
