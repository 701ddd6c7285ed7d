// Package ci describes a CI run as plain data, in the same terms for every service.
package ci

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/digest"
)

// Result is what became of a run, a job, a part or a check.
type Result int

const (
	Unread Result = iota // hlx does not know
	Running
	Skipped
	Cancelled
	Passed
	Failed
)

// Lately is how far apart two runs can be, and still be of about the same time.
const Lately = 24 * time.Hour

// A Run is one attempt of a pipeline. Whatever else can be diagnosed, such as a folder of logs, is a run too.
type Run struct {
	ID, PipelineID   int64  // later runs have higher ids
	Name             string // such as "build 900090"
	Title            string // of its commit or pull request, if known
	Pipeline, Event  string
	PipelineFile     string // in the repository, if known
	URL, Owner, Repo string // Owner is the organization at the CI service, and Repo is owner/name on GitHub or a URL in Azure Repos
	Created          time.Time
	Ended            time.Time // in a survey, if it has
	Version          string    // in a survey: it changes with each re-run, and is empty while the run may still change by itself
	Attempt          int       // from 1; 0 if the service does not say

	Commit      string // that the service says it built
	HeadCommit  string // of the pull request, if Commit is its merge with the target branch
	BaseCommit  string // of the target branch, if it is known which one was built
	IsMerge     bool   // Commit is a pull request's merge with the target branch
	BuildsMerge bool   // Commit was merged with the target branch as that stood when the run began
	PullRequest int    // 0 if the service does not say
	// Branch is empty for a run of a pull request. TargetBranch is the service's word on what to compare with.
	Branch, TargetBranch string
	HeadRepo, HeadBranch string // where its commit comes from, if known
	InQueue              bool   // a merge queue made its commit
	MayRunAnyCode        bool   // it need not have built Commit, as when a comment started it

	Result        Result
	Unfinished    bool // true even if something in it has failed
	HoldsHlx      bool // hlx runs in one of its jobs
	Jobs          []*Job
	Checks        []Check // not nil if it stands for a commit
	Description   string  // of its pull request
	NeverStarted  string  // why CI has not run on its pull request, or cannot count
	Reports       []Report
	ReportsUnread bool   // the service has test results that could not be read
	Attempts      []*Run // the earlier ones, for [Source.Read]
	IsAttempt     bool   // it is one of those
	Gaps, Notes   []string
	RerunCommand  string // that has the service run its failed jobs again, if it can
	Wording       Wording
	Prefix        string // for the names of its parts, to tell them from another run's
}

// Head is the newest commit of the change that the run tests.
func (r *Run) Head() string { return cmp.Or(r.HeadCommit, r.Commit) }

var queueBranch = regexp.MustCompile(`^gh-readonly-queue/(.+)/pr-(\d+)-([[:xdigit:]]{40,64})$`)

// SetBranch knows the branches of a merge queue, each of which names its pull request and its base.
func (r *Run) SetBranch(branch string) {
	if m := queueBranch.FindStringSubmatch(branch); m != nil {
		r.PullRequest, _ = strconv.Atoi(m[2])
		r.TargetBranch, r.BaseCommit, r.InQueue = m[1], m[3], true
	} else {
		r.Branch, r.TargetBranch = branch, branch
	}
	r.HeadBranch = branch
}

// Wording is a source's share of the summary.
type Wording struct {
	Result        string // the service's own word for it
	Subject       string // the whole run, such as "widget-ci build 900100"
	Scope         string // where its failures are, such as "2 of 9 jobs"
	NoFailure     string // the summary if nothing failed; empty if the picture is incomplete
	AfterFailures string // sentences that follow the count of causes
	Closing       string // sentences that follow any summary
}

// A Job is what one machine or one Helix queue ran.
type Job struct {
	ID             int64  // of its check at the host, if known
	Key            string // the same in every run. A job with none is not looked for in other runs
	Ambiguous      bool   // another job of this run has the same key
	Result         Result
	Started, Ended time.Time
	Parts          []*Part // passed and skipped ones too
}

// Kind is a kind of part. Failures are gathered in this order, from the most direct account to the least.
type Kind int

const (
	Whole Kind = iota // a run, a check or a file
	WorkItem
	Step
	Reported // the failures that only a test report shows
	Relayed  // the failures that a step only passes on, where their origin could not be read
)

// A Part is a step or a work item of a job. A step with no key stands for the job itself.
type Part struct {
	Kind      Kind
	Key       string // the same in every run
	Number    int    // of a step in its job, if its source needs that
	Ambiguous bool   // it may belong to another job or step
	Name, URL string // to show beside its failures
	Result    Result
	LogUnread bool      // so it may have more failures
	Failures  []Failure // the most important first
	Excerpt   []classify.Line
	Digest    *digest.Digest `json:"-"` // of its log, if that was read. Steps that were not told apart share one
	Report    ReportRef      // that holds the results of its tests
}

// A Failure is a finding, and what its service knows of it beyond the log.
type Failure struct {
	classify.Finding
	Next, Because  string
	Infrastructure string  // if set, why a machine or a service is at fault
	Declared       bool    // the title is hlx's own, so its signature does not tell one error from another
	Silent         bool    // it is declared for a step that printed nothing
	RetryPasses    int     // how many of the failed tests passed when their runner tried them again
	Origin         *Origin `json:"-"` // nil if there is no more to read
}

// A Report is the results of some tests. In a [Lookup], it has only the tests that were looked for.
type Report struct {
	Key             string
	Result          Result // Cancelled if it stopped early
	Total           int
	Failures        []classify.Finding
	Passed, Skipped []string
	ListsPasses     bool
	FailedParts     []string // by key; their tests may be missing from it
	Guessed         bool     // it may be another job's
}

// A ReportRef names a report as other runs know it.
type ReportRef struct {
	Key    string
	Total  int
	Shared bool // another job may publish a report with this key
}

// A Location is where a failure occurred, in terms that hold for the pipeline's other runs too.
type Location struct {
	Kind      Kind
	Job, Part string // keys
	Report    ReportRef
	Ambiguous bool
	Anywhere  bool // the place is not known, so only failures can be found
}

// Add adds a failed part that belongs to no job of the pipeline.
func (r *Run) Add(part *Part) { r.Jobs = append(r.Jobs, &Job{Result: Failed, Parts: []*Part{part}}) }

// Fail is Add for failures of a whole run, check or file.
func (r *Run) Fail(name, url string, failures ...Failure) {
	r.Add(&Part{Name: name, URL: url, Failures: failures})
}

// HasFailures is true if a part of the job has one.
func (j *Job) HasFailures() bool {
	return slices.ContainsFunc(j.Parts, func(part *Part) bool { return len(part.Failures) > 0 })
}

// NewStep returns a step whose log has not been read.
func NewStep(key string, result Result) *Part {
	return &Part{Kind: Step, Key: key, Result: result, LogUnread: result == Failed}
}

// Declare makes a failure of something that no log says in so many words.
func Declare(category classify.Category, title, next string, evidence ...string) Failure {
	signature := fmt.Sprintf("%.5x", sha256.Sum256([]byte(title)))
	finding := classify.Finding{Category: category, Title: title, Signature: signature, Count: 1, Evidence: evidence}
	return Failure{Finding: finding, Next: next, Declared: true}
}

// Failures takes findings as they are.
func Failures(findings ...classify.Finding) (failures []Failure) {
	failures = slices.Grow(failures, len(findings))
	for _, f := range findings {
		failures = append(failures, Failure{Finding: f})
	}
	return failures
}

// IsSilent is true of a failure that printed nothing.
func IsSilent(f classify.Finding) bool { return f.Category == classify.Unknown && len(f.Evidence) == 0 }

// StepFailure names a silent failure after its step, since nothing else tells it from another.
func StepFailure(step string, f classify.Finding) Failure {
	if !IsSilent(f) {
		return Failure{Finding: f}
	}
	named := Declare(f.Category, step+" failed, with no output that says why", "Open the job's page, and read the step's script.")
	named.Known, named.Silent = f.Known, true
	return named
}

// StepKeys tells apart the steps of one job that have the same name.
type StepKeys map[string]int

// StepName returns the name in a step's key.
func StepName(key string) string { return key[:max(strings.LastIndexByte(key, '\n'), 0)] }

// Next returns the key of the job's next step.
func (seen StepKeys) Next(name string) string {
	seen[name]++
	return fmt.Sprint(name, "\n", seen[name])
}
