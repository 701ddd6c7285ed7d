package mcpserver_test

import (
	"context"
	"log"
	"os"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/mcpserver"
)

func Example() {
	client, err := helix.New(&helix.Options{Token: helix.DefaultToken()})
	if err != nil {
		log.Fatal(err)
	}
	server, err := mcpserver.New(&mcpserver.Options{Helix: client})
	if err != nil {
		log.Fatal(err)
	}
	if err := mcpserver.ServeStdio(context.Background(), server, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
