package azdo_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	id      = 900100
	build   = "900100"
	myToken = "my-azdo-token"
)

// service is a fake, a cache whose clock the test moves, and an anonymous client of both.
type service struct {
	*azdo.Client
	*fake.AzDO
	store *cache.Store
	dir   string
	ahead atomic.Int64
}

func serve(t *testing.T, builds ...fake.Build) *service {
	s := &service{AzDO: fake.NewAzDO(builds...), dir: t.TempDir()}
	t.Cleanup(s.Close)
	start := time.Now()
	// Each reading differs, as on a real clock.
	s.store = expect.Must(cache.Open(&cache.Options{Dir: s.dir, Now: func() time.Time { return start.Add(time.Duration(s.ahead.Add(1))) }}))
	t.Cleanup(func() { s.store.Close() })
	s.Client = s.connect(azdo.Options{})
	return s
}

func (s *service) connect(opts azdo.Options) *azdo.Client {
	opts.BaseURL, opts.TestsURL, opts.Cache = s.URL, s.TestsURL, s.store
	return expect.Must(azdo.New(&opts))
}

func (s *service) signIn(value string) *azdo.Client {
	return s.connect(azdo.Options{Token: func(context.Context) (azdo.Token, error) { return azdo.Token{Value: value}, nil }})
}

func (s *service) wait(d time.Duration) { s.ahead.Add(int64(d)) }

// asked returns the requests since the last call whose path holds part.
func (s *service) asked(part string) []string {
	var uris []string
	for _, request := range s.Requests() {
		if strings.Contains(request.Path, part) {
			uris = append(uris, request.URI)
		}
	}
	return uris
}

func failedBuild(legs ...fake.Leg) fake.Build {
	return fake.Build{ID: id, Result: "failed", Legs: legs}
}

func leg(name string, steps ...fake.Step) fake.Leg { return fake.Leg{Name: name, Steps: steps} }

func numbered(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "line %d\n", i+1)
	}
	return text.String()
}

func each[T any](entries []T, text func(T) string) string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, text(entry))
	}
	return strings.Join(texts, ", ")
}
