package cli

import (
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/cache"
)

const otherCategory = "Tools"

func (p *program) cacheCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "cache", Category: otherCategory, Usage: "show or clear the cache that all hlx processes share", HideHelpCommand: true,
		Subcommands: []*cli.Command{
			query(p, spec{name: "status", offline: true, summary: "show the cache's size, entries and location"}, func(c call) (*cache.Status, error) {
				return p.Cache.Status(c.ctx)
			}, plain(renderCacheStatus)),

			p.action(spec{name: "clear", summary: "remove what is cached for every credential"}, func(c call) error {
				if err := p.Cache.Clear(c.ctx); err != nil {
					return err
				}
				p.stdout.print("The cache is cleared.\n")
				return nil
			}),
		},
	}}
}

func cacheSize(s *cache.Status) string {
	size := humanize.IBytes(uint64(s.SizeBytes))
	if !s.Enabled {
		return size + "; the cache is off (HLX_CACHE_MAX_SIZE_MB=0)"
	}
	return size + " of " + humanize.IBytes(uint64(s.MaxBytes))
}

func renderCacheStatus(v *view, s *cache.Status) {
	v.fields("Location", s.Location, "Size", cacheSize(s), "Entries", strconv.Itoa(s.Entries),
		"Oldest", timestamp(s.Oldest), "Newest", timestamp(s.Newest))
}
