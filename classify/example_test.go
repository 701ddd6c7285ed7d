package classify_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/hlx-ci/hlx/classify"
)

func ExampleLog() {
	console := strings.NewReader(`  Determining projects to restore...
/src/Dial.cs(12,9): error CS0103: The name 'port' does not exist [/src/Widget.csproj]
Build FAILED.
/src/Dial.cs(12,9): error CS0103: The name 'port' does not exist [/src/Widget.csproj]
`)
	result, err := classify.Log(context.Background(), console, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Findings {
		fmt.Printf("%s at %s:%d\n%s\n", f.Category, f.File, f.Line, f.Title)
	}
	// Output:
	// BuildFailure at /src/Dial.cs:12
	// Dial.cs: error CS0103: The name 'port' does not exist
}

// A process that is killed often leaves no word of it in its log.
func ExampleLog_exit() {
	console := strings.NewReader(`  Starting:    Widget.Tests
    Widget.Dial.Retries [FAIL]
      Assert.True() Failure
`)
	result, err := classify.Log(context.Background(), console, &classify.Options{Exit: &classify.Exit{Code: 137}})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Findings {
		fmt.Println(f.Category, "-", f.Title)
	}
	// Output:
	// Crash - SIGKILL: killed, often for lack of memory (exit code 137) in Widget.Tests
	// TestFailure - Widget.Dial.Retries
}

func ExampleExitCode() {
	f := classify.ExitCode(classify.Exit{Code: -1073741819})
	fmt.Println(f.Category, "-", f.Title)
	// Output: Crash - Access violation (exit code 0xC0000005)
}

func ExampleTest() {
	linux := classify.Test("Widget.Dial.Opens(port: 80)", "Cannot read /tmp/a1/hosts.json", "")
	windows := classify.Test("Widget.Dial.Opens(port: 80)", `Cannot read D:\work\hosts.json`, "")
	fmt.Println(linux.Signature == windows.Signature)
	// Output: true
}

func ExampleRunError() {
	f := classify.RunError("The active test run was aborted. Reason: Test host process crashed")
	fmt.Println(f.Category, "-", f.Title)
	// Output: Crash - The test host crashed
}
