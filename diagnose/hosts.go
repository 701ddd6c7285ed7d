package diagnose

import (
	"fmt"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/hosts"
	"github.com/hlx-ci/hlx/internal/lists"
)

// serverBuildNotes tells of the first failed check that links to a build on a
// server which is not configured. Such a link is not followed: any app can post one.
func (c *call) serverBuildNotes(foreign []ci.Check) []string {
	for _, check := range lists.Keep(foreign, isFailed) {
		if ref, err := azdo.ParseRef(check.URL); err == nil && ref.Org != "" && !c.client.azdo.Serves(check.URL) {
			return []string{fmt.Sprintf("The check %s links to a build on another host, which was not read. %s", check.Name, hosts.AzDO.Advice(check.URL))}
		}
	}
	return nil
}
