// Command diagnose-pr prints why a pull request is red, as Markdown for a comment.
//
//	go run ./examples/diagnose-pr https://github.com/acme/widget/pull/42
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/maestro"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: diagnose-pr PULL-REQUEST")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, pull string) error {
	// An empty folder or base URL means the default, so these variables are optional.
	store, err := cache.Open(&cache.Options{Dir: os.Getenv("HLX_CACHE_DIR")})
	if err != nil {
		return err
	}
	defer store.Close()

	github, githubErr := ghactions.New(&ghactions.Options{BaseURL: os.Getenv("GITHUB_API_URL"), Token: ghactions.DefaultToken(), Cache: store})
	builds, buildsErr := azdo.New(&azdo.Options{BaseURL: os.Getenv("HLX_AZDO_URL"), TestsURL: os.Getenv("HLX_AZDO_TESTS_URL"), Token: azdo.DefaultToken(), Cache: store})
	jobs, jobsErr := helix.New(&helix.Options{BaseURL: os.Getenv("HLX_HELIX_URL"), Token: helix.DefaultToken(), Cache: store})
	flows, flowsErr := maestro.New(&maestro.Options{BaseURL: os.Getenv("HLX_MAESTRO_URL"), Token: maestro.DefaultToken(), Cache: store})
	client, err := diagnose.New(&diagnose.Options{GitHub: github, AzDO: builds, Helix: jobs, Maestro: flows})
	if err := errors.Join(githubErr, buildsErr, jobsErr, flowsErr, err); err != nil {
		return err
	}

	diagnosis, err := client.Diagnose(ctx, pull, nil)
	if err != nil {
		return err
	}
	fmt.Print(diagnosis.Markdown())
	return nil
}
