package mcpserver_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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

func ExampleNew() {
	server, err := mcpserver.New(&mcpserver.Options{Toolsets: []string{"diagnose"}})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, far, nil); err != nil {
		log.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "example"}, nil).Connect(ctx, near, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tool.Name)
	}
	// Output:
	// ci_diagnose
	// ci_known_issue
	// ci_test_history
	// ci_triage
}
