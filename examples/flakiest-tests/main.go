// Command flakiest-tests prints the flaky tests of a repository on GitHub Actions, the one that blocked most pull requests first.
//
//	go run ./examples/flakiest-tests acme/gadget
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
)

func main() {
	if log.SetFlags(0); len(os.Args) != 2 {
		log.Fatal("usage: flakiest-tests OWNER/NAME")
	}
	github, githubErr := ghactions.New(&ghactions.Options{BaseURL: os.Getenv("GITHUB_API_URL"), Token: ghactions.DefaultToken()})
	client, err := diagnose.New(&diagnose.Options{GitHub: github})
	if err := errors.Join(githubErr, err); err != nil {
		log.Fatal(err)
	}
	triage, err := client.Triage(context.Background(), os.Args[1], &diagnose.TriageOptions{Since: "14d", Budget: 64 << 10})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range triage.Causes {
		if c.State == diagnose.StateFlaky && c.Category == classify.TestFailure {
			fmt.Printf("%4.1f%% of runs, %d pull requests: %s\n", 100*c.Rate, c.PullRequests, c.Title)
		}
	}
	for _, gap := range triage.Gaps {
		log.Print(gap)
	}
}
