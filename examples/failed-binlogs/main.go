// Command failed-binlogs downloads the MSBuild logs of a Helix job's failed work items.
//
//	go run ./examples/failed-binlogs 5a3b1e00-c0de-4d0c-8a11-0123456789ab binlogs
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hlx-ci/hlx/helix"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: failed-binlogs JOB FOLDER")
	}
	ctx, job, folder := context.Background(), os.Args[1], os.Args[2]

	// An empty base URL means the public service.
	client, err := helix.New(&helix.Options{BaseURL: os.Getenv("HLX_HELIX_URL"), Token: helix.DefaultToken()})
	if err != nil {
		log.Fatal(err)
	}
	status, err := client.Status(ctx, job, nil)
	if err != nil {
		log.Fatal(err)
	}
	gaps := status.Gaps
	for _, item := range status.Failed {
		// One folder will do: a download never replaces a different file.
		saved, err := client.Download(ctx, job, item.Name, "*.binlog", &helix.DownloadOptions{Dir: folder})
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		if err != nil {
			log.Fatal(err)
		}
		for _, path := range saved.Paths {
			fmt.Printf("%q from %q\n", path, item.Name)
		}
		gaps = append(gaps, saved.Gaps...)
	}
	for _, gap := range gaps {
		log.Print(gap)
	}
}
