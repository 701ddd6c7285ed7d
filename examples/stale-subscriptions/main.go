// Command stale-subscriptions lists the dependency flows into a repository that need a look.
//
//	go run ./examples/stale-subscriptions dotnet/sdk
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hlx-ci/hlx/maestro"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: stale-subscriptions REPOSITORY")
	}
	// An empty base URL means the public service.
	client, err := maestro.New(&maestro.Options{BaseURL: os.Getenv("HLX_MAESTRO_URL"), Token: maestro.DefaultToken()})
	if err != nil {
		log.Fatal(err)
	}
	health, err := client.Health(context.Background(), os.Args[1], nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range health.Results {
		if row.Stale {
			fmt.Printf("%s is %s: %s\n", row.SourceRepository, row.State, row.Reason)
		}
	}
	if health.Truncated {
		log.Print(health.Note)
	}
}
