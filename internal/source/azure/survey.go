package azure

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/backend"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

var _ ci.Surveyor = (*Source)(nil)

var (
	// Its pages, its editor, its routes in the API and its badge.
	pipelineURL = regexp.MustCompile(`(?i)/_(?:build|apps/hub)\b.*[?&#;](?:definition|pipeline)Id=(\d+)|/_apis/(?:build/(?:definitions|status)|pipelines)/(\d+)(?:[/?#]|$)`)
	gitHubRepo  = regexp.MustCompile(`^[\w-]+/[\w.-]+$`)
)

// Survey takes the URL of a pipeline or of one of its builds. It also takes the owner/name
// of a repository on GitHub, for all its pipelines in the client's project.
func (s *Source) Survey(ctx context.Context, target string, since time.Time, requests int) (*ci.Survey, error) {
	const mostBuilds = 100_000
	target = names.TrimPasted(target)
	survey, client := &ci.Survey{Target: hosts.WithoutUser(target)}, s.AzDO
	// A whole hour lets calls that follow one another share the list.
	opts := &azdo.BuildsOptions{MinTime: since.Truncate(time.Hour).UTC().Format(time.RFC3339), MaxResults: mostBuilds}
	switch pipeline := pipelineIn(target); {
	case namesBuild(target):
		b, err := s.open(ctx, target)
		if err != nil {
			return nil, err
		}
		client, opts.DefinitionID = client.In(b.info.WebURL, ""), b.info.DefinitionID
		survey.Target, survey.Repo = pageOfPipeline(b.info), b.run.Repo
		requests--
	case pipeline > 0:
		client, opts.DefinitionID = client.In(target, ""), pipeline
	case gitHubRepo.MatchString(target):
		opts.Repository = target
	default:
		return nil, ci.ErrNotMine
	}
	seen, pages := map[int]bool{}, 0
	for page, err := range client.Snapshots(ctx, opts) {
		if pages++; err != nil && pages == 1 {
			return nil, err
		} else if err != nil {
			survey.Gaps = append(survey.Gaps, fmt.Sprintf("The older builds could not be listed: %v.", err))
			break
		}
		survey.IsCut = page.Truncated
		for _, snapshot := range page.Results {
			b := snapshot.Build
			isOld := b.QueueTime.Before(since)
			survey.IsCut = page.Truncated && !isOld // the last build of the page decides
			if !isOld && !seen[b.ID] && passes(b, opts) {
				seen[b.ID] = true
				s.addSurveyed(ctx, survey, snapshot, opts.Repository == "")
			}
		}
		if !survey.IsCut || pages >= requests {
			break
		}
	}
	slices.SortStableFunc(survey.Runs, func(a, b *ci.Run) int { return b.Created.Compare(a.Created) })
	return survey, ctx.Err()
}

// IsPipeline is true of a pipeline's URL that names none of its builds.
func IsPipeline(target string) bool { return pipelineIn(target) > 0 && !namesBuild(target) }

// pipelineIn returns 0 unless the text is a pipeline's URL.
func pipelineIn(text string) int {
	m := pipelineURL.FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	id, err := strconv.ParseInt(m[1]+m[2], 10, 32)
	if err != nil {
		return 0
	}
	return int(id)
}

func pageOfPipeline(b azdo.Build) string {
	project, _, _ := strings.Cut(b.WebURL, "/_build/")
	return fmt.Sprint(project, "/_build?definitionId=", b.DefinitionID)
}

// passes repeats a list's filter of pipeline or repository, which a server may ignore.
func passes(b azdo.Build, opts *azdo.BuildsOptions) bool {
	if opts.DefinitionID > 0 {
		return b.DefinitionID == opts.DefinitionID
	}
	return strings.EqualFold(b.Repository, opts.Repository)
}

func (s *Source) addSurveyed(ctx context.Context, survey *ci.Survey, snapshot *azdo.Snapshot, isOfPipeline bool) {
	const settling = time.Minute // logs and test results can arrive a little behind its end
	b, run := snapshot.Build, s.describe(ctx, snapshot)
	s.snapshots.Put(b.WebURL, snapshot)
	if b.Result == "partiallySucceeded" {
		run.Result = ci.Passed
	}
	run.Ended = b.FinishTime
	if b.Completed() && httpx.Now(ctx).Sub(run.Ended).Abs() > settling {
		run.Version = fmt.Sprint(b.Result, " ", run.Ended.UnixMilli())
	}
	if survey.Repo == "" {
		survey.Repo = run.Repo
	}
	if isOfPipeline && survey.Runs == nil {
		survey.Target = pageOfPipeline(b)
	}
	survey.Runs = append(survey.Runs, run)
}

func (s *Source) WasRetried(ctx context.Context, run *ci.Run) (bool, error) {
	b, err := s.open(ctx, run.URL)
	if err != nil {
		return false, err
	}
	records, err := b.records(ctx)
	return indexTimeline(records).latestAttempt() > 1, err
}

func (s *Source) Keep(ctx context.Context, name string, read func() (*ci.Record, error)) (*ci.Record, error) {
	return backend.Keep(ctx, name, ci.RecordLifetime, read, s.AzDO, s.Helix)
}
