package config

import (
	"context"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
)

// No client is made here, so no request is.
func TestACompanysJobTokenStaysOffThePublicService(t *testing.T) {
	t.Setenv("AZDO_TOKEN", "")
	t.Setenv(jobTokenVariable, "job-token")
	none := func(context.Context) (azdo.Token, error) { return azdo.Token{}, nil }
	for _, c := range []struct{ base, collection, want string }{
		{"", "https://dev.azure.com/acme/", "job-token"},
		{"", "https://acme.visualstudio.com/", "job-token"},
		{"", "https://tfs.corp.example/tfs/Main/", ""},
		{"https://tfs.corp.example/tfs", "https://tfs.corp.example/tfs/Main/", "job-token"},
	} {
		token := withJobToken(none, c.base, c.collection)
		expect.Equal(t, expect.Must(token(t.Context())).Value, c.want)
	}
}
