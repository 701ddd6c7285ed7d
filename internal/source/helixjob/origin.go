package helixjob

import (
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/ci"
)

var dumpName = regexp.MustCompile(`(?i)(?:^|[/\\])core(?:dump)?(?:\.[\d.]+)?$|\.(?:m?dmp|core|ips|crash|crashreport\.json)$`)

// Origin leads to a work item's console, reports and dumps.
func Origin(client *helix.Client, job string, item helix.FailedItem) *ci.Origin {
	command := []string{"hlx", "repro", job, item.Name}
	if strings.HasPrefix(item.Name, "-") {
		command = []string{"hlx", "repro", "--", job, item.Name}
	}
	origin := &ci.Origin{Repro: shellquote.Join(command...)}
	origin.ListDumps = func(ctx context.Context) (dumps []ci.Dump, err error) {
		files, err := client.Files(ctx, job, item.Name, nil)
		if err != nil {
			return nil, err
		}
		for _, file := range files.Other {
			if dumpName.MatchString(file.Name) {
				dumps = append(dumps, ci.Dump{Name: file.Name, URL: file.URI})
			}
		}
		return dumps, nil
	}
	if item.Unread {
		return origin
	}
	origin.OpenLog = func(ctx context.Context) (io.ReadCloser, error) { return client.OpenConsole(ctx, job, item.Name) }
	origin.ReadReports = func(ctx context.Context) error {
		_, err := client.Failures(ctx, item.ConsoleLogURL, nil)
		return err
	}
	return origin
}
