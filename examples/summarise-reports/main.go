// Command summarise-reports adds up the test reports in a folder, whatever their formats.
//
//	go run ./examples/summarise-reports TestResults
package main

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/hlx-ci/hlx/trx"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: summarise-reports FOLDER")
	}
	var reports, passed, failed, skipped int
	err := filepath.WalkDir(os.Args[1], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		report, err := read(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if report == nil {
			return nil
		}
		reports, passed, failed, skipped = reports+1, passed+report.Passed, failed+report.Failed, skipped+report.Skipped
		// Quoted, since a report can hold any text, terminal escapes included.
		for _, result := range report.Results {
			if result.Outcome == trx.Failed {
				fmt.Printf("FAILED %q\n", result.TestName)
			}
		}
		for _, message := range report.RunErrors {
			fmt.Printf("ERROR  %q\n", message)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d passed, %d failed and %d skipped in %d reports\n", passed, failed, skipped, reports)
}

// read returns nil for a file that is not a test report.
func read(path string) (*trx.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := bufio.NewReaderSize(file, 64<<10)
	head, _ := r.Peek(r.Size()) // a short file is no error
	if format := trx.Detect(head); format == "" || format.IsCoverage() {
		return nil, nil
	}
	return trx.Parse(context.Background(), r, &trx.Options{MaxResults: -1})
}
