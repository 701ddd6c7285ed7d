package maestro_test

import (
	"context"
	"fmt"
	"log"
	"path"

	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/maestro"
)

func ExampleClient_Health() {
	sample := fake.NewMaestro(fake.SampleFlows())
	defer sample.Close()

	// For maestro.dot.net, give only Token: maestro.DefaultToken("").
	client, err := maestro.New(&maestro.Options{
		BaseURL: sample.URL, AkaURL: sample.URL,
		Token: func(context.Context) (maestro.Token, error) { return maestro.Token{Value: "sample-token"}, nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	health, err := client.Health(context.Background(), "acme/widget", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range health.Results {
		if row.Stale {
			fmt.Println(path.Base(row.SourceRepository), row.State)
		}
	}
	// Output:
	// signing stuck
	// parser conflict
}
