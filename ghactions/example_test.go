package ghactions_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/internal/fake"
)

func ExampleClient_Run() {
	sample := fake.NewGitHub(fake.SampleRepos()...)
	defer sample.Close()

	// For github.com, leave out BaseURL and pass Token: ghactions.DefaultToken().
	client, err := ghactions.New(&ghactions.Options{BaseURL: sample.URL, Repos: []string{"acme/*"}})
	if err != nil {
		log.Fatal(err)
	}
	run, err := client.Run(context.Background(), "acme/widget", 41000000001)
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range run.Jobs[:2] {
		fmt.Println(job.Name, job.Conclusion)
	}
	// Output:
	// docs success
	// tools (ubuntu) failure
}
