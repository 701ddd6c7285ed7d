package helix_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fake"
)

func ExampleClient_Status() {
	sample := fake.NewHelix(fake.SampleJobs()...)
	defer sample.Close()

	// With nil options, this reads helix.dot.net.
	client, err := helix.New(&helix.Options{BaseURL: sample.URL})
	if err != nil {
		log.Fatal(err)
	}
	status, err := client.Status(context.Background(), fake.SampleJob, &helix.StatusOptions{MaxItems: 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.FailedCount, "of", status.TotalWorkItems, "failed")
	for _, item := range status.Failed {
		fmt.Println(item.Name, item.FailureCategory)
	}
	// Output:
	// 6 of 18 failed
	// Widget.Device.Tests InfrastructureError
	// Widget.IO.Tests Timeout
	// Widget.Interop.Tests Crash
}

func ExampleParseRef() {
	ref, err := helix.ParseRef("https://helix.dot.net/api/2019-06-17/jobs/11111111-2222-4333-8444-555555555555/workitems/Widget%20Tests/console.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ref.Job, ref.WorkItem)
	// Output: 11111111-2222-4333-8444-555555555555 Widget Tests
}
