package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
)

func TestGeneratedDocsAreCurrent(t *testing.T) {
	m := newMachine(t.TempDir(), t.Cleanup)
	for _, part := range []string{"commands", "tools"} {
		page, text := filepath.Join(root, "docs", part+".md"), output(t, m.command(t, "hlx", "llms-txt", part))
		if *update {
			if err := os.WriteFile(page, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		expect.Equal(t, expect.Content(page), text)
	}
}
