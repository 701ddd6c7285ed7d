package mcpserver_test

import (
	"testing"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
)

func TestANoteOnTheHostComesWithTheResult(t *testing.T) {
	c := connect(t, helix.Options{})
	result, _ := c.call("list_runs", `{"repo":"https://git.corp.example/acme/widget"}`)
	expect.Equal(t, len(result.Content), 2)
	expect.Has(t, expect.JSON(result.Content[1]), "GITHUB_API_URL", "git.corp.example")
	expect.Has(t, expect.JSON(result.Meta["notes"]), "GITHUB_API_URL")

	result, _ = c.call("list_runs", `{"repo":"https://github.com/acme/widget"}`)
	expect.Lacks(t, expect.JSON(result), "GITHUB_API_URL", "notes")
}
