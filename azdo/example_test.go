package azdo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/fake"
)

func ExampleClient_Timeline() {
	sample := fake.NewAzDO(fake.SampleBuilds()...)
	defer sample.Close()

	// With nil options, this reads dev.azure.com.
	client, err := azdo.New(&azdo.Options{BaseURL: sample.URL})
	if err != nil {
		log.Fatal(err)
	}
	timeline, err := client.In("dnceng-public", "public").Timeline(context.Background(), "900100", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, record := range timeline.Records {
		if record.Type == "Task" {
			fmt.Println(record.Name, record.Result, "with", record.ErrorCount, "errors")
		}
	}
	// Output:
	// Send to Helix failed with 7 errors
	// Build failed with 2 errors
}
