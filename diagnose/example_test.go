package diagnose_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/hlx-ci/hlx/diagnose"
)

func ExampleClient_DiagnoseReader() {
	client, err := diagnose.New(nil)
	if err != nil {
		log.Fatal(err)
	}
	build := strings.NewReader("src/Dial.cs(7,3): error CS0103: The name 'port' does not exist in the current context\n")
	d, err := client.DiagnoseReader(context.Background(), "build.log", build, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Summary)
	fmt.Println(d.Causes[0].Next)
	// Output:
	// 1 cause in build.log: 1 build failure.
	// Fix the error at src/Dial.cs:7.
}
