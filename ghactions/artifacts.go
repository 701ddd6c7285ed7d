package ghactions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/parallel"
	"github.com/hlx-ci/hlx/internal/report"
	"github.com/hlx-ci/hlx/internal/unpack"
)

const (
	maxArtifactsListed = 2000
	maxArtifactsRead   = 50
	maxArtifactBytes   = 200 << 20
	// An artifact whose name does not suggest what is sought is read only if it is this small.
	maxUnlikelyBytes = 10 << 20
	maxTotalBytes    = 1 << 30
	artifactsAtOnce  = 6
)

type wireArtifact struct {
	ID        int64
	Name      string
	Size      int64 `json:"size_in_bytes"`
	Expired   bool
	CreatedAt httpx.Time `json:"created_at"`
}

// artifactSearch is a search of a run's artifacts for one kind of file.
type artifactSearch[T any] struct {
	likely *regexp.Regexp // names
	// onlyLikely leaves out the others without a word.
	onlyLikely bool
	// wanted, if set, does likewise.
	wanted func(upload) bool
	// read returns nil for a file of another kind.
	read func(upload, unpack.File) (*T, error)
	// kind tells, in the cache, what read makes of a file.
	kind string
	// place adds where a file is from, which the cache does not keep.
	place func(*T, upload)
}

// run returns an error only if there was something to read, and none of it could be.
func (s artifactSearch[T]) run(ctx context.Context, r *run) (found []T, gaps []string, err error) {
	type page struct{ Artifacts []wireArtifact }
	all, err := list(ctx, r.repo, fmt.Sprintf("/actions/runs/%d/artifacts", r.ID), nil, maxArtifactsListed, r.version(), r.lifetime(), func(p page) []wireArtifact { return p.Artifacts })
	if err != nil {
		return nil, nil, err
	}
	chosen, gaps := s.choose(r.uploads(all))
	if len(all) > maxArtifactsListed {
		gaps = append(gaps, fmt.Sprintf("Only the first %d artifacts were looked at.", len(all)))
	}
	outcomes, err := parallel.Map(ctx, chosen, artifactsAtOnce, nil, func(artifact upload) (content[T], error) {
		return s.readOnce(ctx, r.repo, artifact)
	})
	if err != nil {
		return nil, nil, err
	}
	failed := 0
	for i, outcome := range outcomes {
		found, gaps = append(found, outcome.Value.Found...), append(gaps, outcome.Value.gaps...)
		if outcome.Err != nil {
			gaps = append(gaps, fmt.Sprintf("The artifact %s could not be read: %v.", shown(chosen[i].Name), outcome.Err))
			if errors.Is(outcome.Err, ErrUnauthorized) || errors.Is(outcome.Err, ErrRateLimited) {
				failed++
			}
		}
	}
	if failed > 0 && failed == len(outcomes) {
		return nil, nil, outcomes[0].Err
	}
	return found, english.FewGaps(gaps), nil
}

// content is what one artifact holds.
type content[T any] struct {
	Found []T
	gaps  []string
}

var errPartlyRead = errors.New("a file of the artifact could not be read")

// readOnce keeps what an artifact holds in the cache, if all of it could be read.
func (s artifactSearch[T]) readOnce(ctx context.Context, r *repository, artifact upload) (content[T], error) {
	name := fmt.Sprint(strings.ToLower(r.Repo), " artifact ", artifact.ID, " ", s.kind)
	read := func() (*content[T], error) { return s.readFiles(ctx, r, artifact) }
	var c *content[T]
	var err error
	if report.WantsWholeText(ctx) {
		c, err = read()
	} else {
		c, err = httpx.Derived(ctx, r.api, name, forGood, read)
	}
	for i := range c.Found {
		s.place(&c.Found[i], artifact)
	}
	if errors.Is(err, errPartlyRead) {
		return *c, nil
	}
	return *c, err
}

func (s artifactSearch[T]) readFiles(ctx context.Context, r *repository, artifact upload) (*content[T], error) {
	c := &content[T]{}
	err := r.walkArtifact(ctx, artifact.wireArtifact, func(file unpack.File) error {
		var value *T
		if file.Err == nil {
			value, file.Err = s.read(artifact, file)
		}
		if errors.Is(file.Err, unpack.ErrTooLarge) {
			return file.Err
		} else if file.Err != nil {
			c.gaps = append(c.gaps, fmt.Sprintf("%s could not be read: %s.", shown(file.Name), shown(file.Err.Error())))
		} else if value != nil {
			c.Found = append(c.Found, *value)
		}
		return nil
	})
	if err == nil && len(c.gaps) > 0 {
		err = errPartlyRead
	}
	return c, err
}

// choose takes likely artifacts first.
func (s artifactSearch[T]) choose(all []upload) (chosen []upload, gaps []string) {
	unlikely := func(a upload) int { return slices.Index([]bool{s.likely.MatchString(a.Name), true}, true) }
	slices.SortStableFunc(all, func(a, b upload) int {
		return cmp.Or(cmp.Compare(unlikely(a), unlikely(b)), cmp.Compare(a.Name, b.Name), b.CreatedAt.Compare(a.CreatedAt.Time))
	})
	var expired, skipped []string
	var total int64
	for _, a := range all {
		switch {
		case (s.onlyLikely && unlikely(a) > 0) || (s.wanted != nil && !s.wanted(a)):
		case a.Expired:
			expired = append(expired, shown(a.Name))
		case a.Size > maxArtifactBytes || (unlikely(a) > 0 && a.Size > maxUnlikelyBytes) || total+a.Size > maxTotalBytes || len(chosen) == maxArtifactsRead:
			skipped = append(skipped, shown(a.Name))
		default:
			chosen, total = append(chosen, a), total+a.Size
		}
	}
	if len(expired) > 0 {
		gaps = append(gaps, "Artifacts that have expired: "+english.Some(expired, 3)+".")
	}
	if len(skipped) > 0 {
		gaps = append(gaps, "Artifacts that were not read, being too large or too many: "+english.Some(skipped, 3)+". Download one, and give it to `hlx diagnose`.")
	}
	return chosen, gaps
}

// walkArtifact takes a zip, or a file that was uploaded as it is.
func (r *repository) walkArtifact(ctx context.Context, artifact wireArtifact, visit func(unpack.File) error) error {
	release, err := r.unpacking.Take(ctx)
	if err != nil {
		return ctx.Err()
	}
	defer release()
	path := fmt.Sprintf("/actions/artifacts/%d/zip", artifact.ID)
	stream, err := r.api.Cached(ctx, strings.ToLower(r.Repo)+path, forGood, func(ctx context.Context) (*httpx.Stream, error) {
		stream, err := r.openSigned(ctx, path, httpx.StreamOptions{AllowHTML: true, NotEmpty: true})
		if err == nil {
			// The listed size is only a claim.
			stream.ReadCloser = http.MaxBytesReader(nil, stream.ReadCloser, maxArtifactBytes)
		}
		return stream, err
	})
	if err == nil {
		defer stream.Close()
		err = unpack.WalkReader(ctx, artifact.Name, stream, visit)
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch code := httpx.StatusCode(err); {
	case tooLarge:
		return fmt.Errorf("it is over the limit of %d MB", maxArtifactBytes>>20)
	case code == http.StatusGone:
		return fault.New(ErrNotFound, "it has expired")
	case code != 0 && errors.Is(err, ErrUnauthorized):
		return fault.New(ErrUnauthorized, "artifacts need a token, even in a public repository. "+signInRemedy)
	}
	return err
}

// fileIn returns a file's name within its artifact.
func fileIn(artifact upload, file unpack.File) string {
	return shown(strings.TrimPrefix(file.Name, artifact.Name+"/"))
}
