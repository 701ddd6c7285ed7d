package helix_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fake"
)

const (
	jobID    = "11111111-2222-4333-8444-55555555abcd"
	otherJob = "22222222-2222-4333-8444-555555555555"
	myToken  = "my-helix-token"

	failedTest = "    Acme.Tests.Adds [FAIL]\n      Assert.Equal() Failure: Values differ\n      Expected: 3\n      Actual:   2\n"
)

func serve(t testing.TB, jobs ...fake.Job) *fake.Helix {
	server := fake.NewHelix(jobs...)
	t.Cleanup(server.Close)
	return server
}

func connect(t testing.TB, server *fake.Helix, opts helix.Options) *helix.Client {
	t.Helper()
	opts.BaseURL, opts.StorageOrigins = server.URL, []string{server.StorageURL}
	client, err := helix.New(&opts)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// withItems serves one finished job to an anonymous client with no cache.
func withItems(t testing.TB, items ...fake.Item) (*helix.Client, *fake.Helix) {
	server := serve(t, fake.Job{ID: jobID, Items: items})
	return connect(t, server, helix.Options{}), server
}

func token(value string) func(context.Context) (helix.Token, error) {
	return func(context.Context) (helix.Token, error) { return helix.Token{Value: value}, nil }
}

func itemNames(items []helix.Item) string {
	var names []string
	for _, item := range items {
		names = append(names, item.Name)
	}
	return strings.Join(names, " ")
}
