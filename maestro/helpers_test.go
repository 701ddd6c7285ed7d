package maestro_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

const (
	myToken  = "my-maestro-token"
	sdk      = ".NET 11.0.1xx SDK"
	source   = "https://github.com/acme/source"
	target   = "https://github.com/acme/target"
	oneID    = "aaaaaaaa-52aa-4c0d-9e11-7d2f00a1b2c3"
	otherID  = "bbbbbbbb-52aa-4c0d-9e11-7d2f00a1b2c3"
	nobodyID = "ffffffff-52aa-4c0d-9e11-7d2f00a1b2c3"
)

// service is the fakes, a cache whose clock the test moves, and a signed-in
// client of both, for which it is noon on the sample's day.
type service struct {
	*maestro.Client
	*fake.Maestro
	aka   *fake.Aka
	store *cache.Store
	dir   string
	ahead atomic.Int64
}

var noon = fake.SampleDay.Add(12 * time.Hour)

func serve(t *testing.T, flows fake.Flows) *service {
	s := &service{Maestro: fake.NewMaestro(flows), aka: fake.NewAka(noon.Add(-90 * time.Minute)), dir: t.TempDir()}
	t.Cleanup(s.Close)
	t.Cleanup(s.aka.Close)
	s.store = s.openStore(t, false)
	s.Client = s.connect(maestro.Options{Cache: s.store})
	return s
}

func sample(t *testing.T) *service { return serve(t, fake.SampleFlows()) }

// openStore gives what another process would have.
func (s *service) openStore(t *testing.T, disabled bool) *cache.Store {
	store := expect.Must(cache.Open(&cache.Options{Dir: s.dir, Disabled: disabled, Now: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }}))
	t.Cleanup(func() { store.Close() })
	return store
}

func (s *service) connect(opts maestro.Options) *maestro.Client {
	opts.BaseURL, opts.AkaURL, opts.StorageOrigins = s.URL, s.aka.URL, []string{s.aka.StorageURL}
	opts.Now = func() time.Time { return noon.Add(time.Duration(s.ahead.Load())) }
	if opts.Token == nil {
		opts.Token = token(myToken)
	}
	return expect.Must(maestro.New(&opts))
}

func token(value string) func(context.Context) (maestro.Token, error) {
	return func(context.Context) (maestro.Token, error) { return maestro.Token{Value: value}, nil }
}

func (s *service) wait(d time.Duration) { s.ahead.Add(int64(d)) }

// asked returns the requests since the last call that hold part, each as its method and URI.
func (s *service) asked(part string) (found []string) {
	for _, request := range s.Requests() {
		if line := request.Method + " " + request.URI; strings.Contains(line, part) {
			found = append(found, line)
		}
	}
	return found
}

// oneFlow has a daily subscription that has applied build 1000 of ten days ago,
// and a later build of its source for each age. Other repositories' builds lie between.
func oneFlow(ages ...time.Duration) fake.Flows {
	flows := fake.Flows{
		Channels:      []fake.Channel{{ID: 1, Name: sdk}, {ID: 2, Name: "Other"}},
		Subscriptions: []fake.Subscription{{ID: oneID, Source: source, Target: target, Channel: 1, Applied: 1000}},
	}
	for i, age := range append([]time.Duration{240 * time.Hour}, ages...) {
		id, date := 1000+100*i, noon.Add(-age)
		flows.Builds = append(flows.Builds,
			fake.BARBuild{ID: id, Repo: source, Date: date, Channels: []int{1}},
			fake.BARBuild{ID: id + 1, Repo: source, Date: date.Add(time.Second), Channels: []int{2}},
			fake.BARBuild{ID: id + 2, Repo: target, Date: date.Add(time.Second), Channels: []int{1}})
	}
	return flows
}

// minutesAgo returns n ages, oldest first, all over two days.
func minutesAgo(n int) (ages []time.Duration) {
	for i := range n {
		ages = append(ages, 48*time.Hour+time.Duration(n-i)*time.Minute)
	}
	return ages
}

func each[T, V any](entries []T, value func(T) V) string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, fmt.Sprint(value(entry)))
	}
	return strings.Join(texts, " ")
}

func failure[T any](_ T, err error) error { return err }

// failing answers 503 to each request whose address holds the text.
type failing struct{ text string }

func (f failing) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.Contains(req.URL.String(), f.text) {
		return http.DefaultTransport.RoundTrip(req)
	}
	return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"0"}}, Body: http.NoBody, Request: req}, nil
}
