package azurerepos

import (
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

func TestACommitHasItsAuthorAndItsPage(t *testing.T) {
	first, second := fake.CommitOf(1), fake.CommitOf(2)
	server := fake.NewAzDO()
	defer server.Close()
	server.PutRepo(fake.GitRepo{Name: "shop", Commits: []fake.GitCommit{{SHA: first}, {SHA: second, Parent: first, Title: "Evict lazily"}}})
	host := &Host{Client: expect.Must(azdo.New(&azdo.Options{BaseURL: server.URL}))}
	repo := server.URL + "/dnceng-public/public/_git/shop"
	c := expect.Must(host.Between(t.Context(), repo, first, second)).Commits[0]
	expect.Equal(t, []string{c.Title, c.Author, c.URL}, []string{"Evict lazily", "Normal Paulk", repo + "/commit/" + second})
}
