package ghactions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/unpack"
	"github.com/hlx-ci/hlx/trx"
)

const maxCoverageLogs = 100

var likelyCoverage = regexp.MustCompile(`(?i)cov|cobertura|test|result|report`)

// Coverage is what a run's logs and artifacts say of its coverage.
type Coverage struct {
	List[JobCoverage]                // one for each job that has a conclusion
	Files             []FileCoverage `json:"files"`
}

// JobCoverage is the coverage that one job reported.
type JobCoverage struct {
	Job     string   `json:"job"`
	JobID   int64    `json:"job_id"`
	Percent *float64 `json:"percent"`          // of lines or statements; nil if it reported none
	Source  string   `json:"source,omitempty"` // the tool, or the file
}

// FileCoverage is a Cobertura or lcov file in an artifact.
type FileCoverage struct {
	Artifact     string     `json:"artifact"`
	File         string     `json:"file"`
	Format       trx.Format `json:"format"`
	LinesCovered int        `json:"lines_covered"`
	LinesValid   int        `json:"lines_valid"`
	Percent      float64    `json:"percent"`

	created time.Time
}

// Coverage reads the summaries that pytest-cov, go test, coverlet and Jest print
// in a run's logs, and the coverage files in its artifacts.
func (c *Client) Coverage(ctx context.Context, repo string, id int64) (*Coverage, error) {
	if c.searchDisabled {
		return nil, ErrSearchDisabled
	}
	run, err := c.openRun(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(slices.Clone(run.jobs), func(job wireJob) bool { return job.Conclusion == "" })
	coverage := &Coverage{List: List[JobCoverage]{Results: make([]JobCoverage, len(jobs)), Note: run.whyNoJobs(), Gaps: run.gaps}, Files: []FileCoverage{}}
	var logged []int
	for i, job := range jobs {
		if coverage.Results[i] = (JobCoverage{Job: shown(job.Name), JobID: job.ID}); job.Conclusion != "skipped" {
			logged = append(logged, i)
		}
	}
	if coverage.Truncated = len(logged) > maxCoverageLogs; coverage.Truncated {
		coverage.Note = fmt.Sprintf("Only the first %d of %d logs were read.", maxCoverageLogs, len(logged))
	}
	var refused atomic.Bool
	outcomes, err := parallel.Map(ctx, logged[:min(len(logged), maxCoverageLogs)], requestsAtOnce, nil, func(i int) (struct{}, error) {
		if refused.Load() {
			return struct{}{}, errLogsNeedToken
		}
		log, err := run.repo.openLog(ctx, jobs[i])
		if refused.CompareAndSwap(false, err == errLogsNeedToken); err != nil {
			return struct{}{}, err
		}
		defer log.Close()
		return struct{}{}, coverage.Results[i].read(ctx, log)
	})
	if err != nil {
		return nil, err
	} else if refused.Load() {
		return nil, errLogsNeedToken
	}
	if len(outcomes) > 0 && !slices.ContainsFunc(outcomes, func(o parallel.Outcome[struct{}]) bool { return o.Err != errLogRefused }) {
		return nil, errLogRefused
	}
	for i, outcome := range outcomes {
		if errors.Is(outcome.Err, ErrRateLimited) {
			return nil, outcome.Err
		} else if outcome.Err != nil {
			coverage.Gaps = append(coverage.Gaps, fmt.Sprintf("%s was not read: %v.", coverage.Results[logged[i]].Job, outcome.Err))
		}
	}
	coverage.Gaps = english.FewGaps(coverage.Gaps)
	coverage.addFiles(ctx, run, jobs, logged)
	return coverage, ctx.Err()
}

func readCoverage(ctx context.Context, artifact upload, file unpack.File) (*FileCoverage, error) {
	if !trx.Detect(file.Head).IsCoverage() {
		return nil, nil
	}
	parsed, err := trx.ParseCoverage(ctx, file)
	if err != nil {
		return nil, err
	}
	return &FileCoverage{
		Artifact: shown(artifact.Name), File: fileIn(artifact, file), Format: parsed.Format,
		LinesCovered: parsed.LinesCovered, LinesValid: parsed.LinesValid, Percent: parsed.Percent,
	}, nil
}

func (c *Coverage) addFiles(ctx context.Context, run *run, jobs []wireJob, ran []int) {
	files, gaps, err := artifactSearch[FileCoverage]{
		likely: likelyCoverage,
		kind:   "coverage",
		read: func(artifact upload, file unpack.File) (*FileCoverage, error) {
			return readCoverage(ctx, artifact, file)
		},
		place: func(file *FileCoverage, artifact upload) { file.created = artifact.CreatedAt.Time },
	}.run(ctx, run)
	if err != nil {
		gaps = []string{fmt.Sprintf("The artifacts could not be read: %v.", err)}
	}
	c.Gaps = append(c.Gaps, gaps...)
	// GitHub does not say which job uploaded an artifact. A job takes a file's
	// figure only if no other job can have, and it has no other file.
	owned := map[int][]FileCoverage{}
	for _, file := range files {
		owners := slices.DeleteFunc(slices.Clone(ran), func(i int) bool {
			return len(ran) > 1 && (file.created.Before(jobs[i].StartedAt.Time) || file.created.After(jobs[i].CompletedAt.Time))
		})
		if file.created = (time.Time{}); len(owners) == 1 {
			owned[owners[0]] = append(owned[owners[0]], file)
		}
		c.Files = append(c.Files, file)
	}
	for i, own := range owned {
		if job := &c.Results[i]; job.Percent == nil && len(own) == 1 {
			job.Percent, job.Source = &own[0].Percent, own[0].Artifact+"/"+own[0].File
		}
	}
}

const percentage = `(\d{1,3}(?:[.,]\d+)?)`

var coverageSummaries = []struct {
	source  string
	hint    []byte
	pattern *regexp.Regexp
}{
	{"pytest-cov", []byte("TOTAL"), regexp.MustCompile(`^\s*TOTAL(?:\s+\d+\s+\d+){1,2}\s+` + percentage + `%\s*$`)},
	{"go tool cover", []byte("(statements)"), regexp.MustCompile(`^total:\s+\(statements\)\s+` + percentage + `%`)},
	{"coverlet", []byte("| Total"), regexp.MustCompile(`^\s*\| Total\s*\|\s*` + percentage + `%\s*\|`)},
	// The columns are statements, branches, functions and lines.
	{"Jest", []byte("All files"), regexp.MustCompile(`\bAll files\s*(?:\|\s*[\d.]+\s*){3}\|\s*` + percentage)},
	{"Jest", []byte("Lines  "), regexp.MustCompile(`^\s*Lines\s+: ` + percentage + `% \(`)},
}

var goPackage = regexp.MustCompile(`^(?:ok\s+(\S+)\s.*|\s+(\S+)\s+|)coverage: ` + percentage + `% of statements`)

// read takes the last summary of a log. go test prints none, but a figure for each package.
func (j *JobCoverage) read(ctx context.Context, log io.Reader) error {
	percent := func(text []byte) float64 {
		value, _ := strconv.ParseFloat(strings.Replace(string(text), ",", ".", 1), 64)
		return value
	}
	const maxPackages = 100_000
	packages, unnamed := map[string]float64{}, -1.0
	for line, err := range lines(ctx, log, func(line []byte) bool { return bytes.ContainsAny(line, "%|") }) {
		if err != nil {
			return err
		}
		_, text := cutStamp(line)
		for _, summary := range coverageSummaries {
			if !bytes.Contains(text, summary.hint) {
				continue
			}
			if m := summary.pattern.FindSubmatch(text); m != nil && percent(m[1]) <= 100 {
				j.Percent, j.Source = new(percent(m[1])), summary.source
			}
		}
		if !bytes.Contains(text, []byte("% of statements")) || len(packages) == maxPackages {
			continue
		}
		if m := goPackage.FindSubmatch(text); m != nil && len(m[1])+len(m[2]) > 0 {
			packages[cmp.Or(string(m[1]), string(m[2]))] = percent(m[3])
		} else if m != nil {
			unnamed = percent(m[3])
		}
	}
	switch {
	case j.Percent != nil:
	case len(packages) > 0:
		var sum float64
		for _, value := range packages {
			sum += value
		}
		j.Percent, j.Source = new(math.Round(100*sum/float64(len(packages)))/100), "go test"
		if len(packages) > 1 {
			j.Source = fmt.Sprintf("go test, the unweighted mean of %d packages", len(packages))
		}
	case unnamed >= 0:
		j.Percent, j.Source = &unnamed, "go test"
	}
	return nil
}
