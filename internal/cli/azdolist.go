package cli

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/internal/fault"
)

func topFlag(standard int) cli.Flag {
	return number("top", "list at most `N`", strconv.Itoa(standard), "limit")
}

// azdoList is azdoQuery for a list that can be read in pages, with helix.mcp's flags.
// The SDK gives the start of a list, so a page is the end of a longer start.
func azdoList[T any](p *program, s spec, standard int, first func(c call, client *azdo.Client, top int) (*azdo.List[T], error), render func(*view, *azdo.List[T])) *cli.Command {
	s.flags = append(s.flags, topFlag(standard),
		number("offset", "leave out the first `N`", "0"),
		toggle("all", "list all, up to 100,000"),
		// A list that is cut exits with 0 anyway.
		&cli.BoolFlag{Name: "allow-truncated", Hidden: true})
	s.flags = append(s.flags, projectFlags()...)
	return query(p, s, func(c call) (*azdo.List[T], error) {
		client := p.AzDO.In(c.String("org"), c.String("project"))
		const most = math.MaxInt32 / 2 // the SDK lowers it to its own limit
		top, offset := c.Int("top"), c.Int("offset")
		switch {
		case c.Bool("all") && (c.IsSet("top") || c.IsSet("offset")):
			return nil, fault.Invalid("--all lists everything: leave out --top, --limit and --offset")
		case c.Bool("all"):
			return first(c, client, most)
		case offset < 0:
			return nil, fault.Invalid(fmt.Sprintf("--offset is %d: give a number from 0", offset))
		case offset == 0 || top < 0:
			return first(c, client, top)
		}
		list, err := first(c, client, min(offset, most)+min(cmp.Or(top, standard), most))
		if err == nil {
			skip(list, offset)
		}
		return list, err
	}, func(c call, v *view, list *azdo.List[T]) error {
		// An empty page is not an empty list, which is what render would report.
		if c.Int("offset") > 0 && len(list.Results) == 0 && list.Note != "" {
			v.note(list.Note)
		} else {
			render(v, list)
		}
		return nil
	})
}

func skip[T any](list *azdo.List[T], offset int) {
	read := len(list.Results)
	if offset = min(offset, read); offset == 0 {
		return
	}
	list.Results = list.Results[offset:]
	if list.Note != "" {
		list.Note += " "
	}
	list.Note += fmt.Sprintf("--offset left out the first %d of these %d.", offset, read)
	if list.Truncated && offset < read {
		list.Note += fmt.Sprintf(" The next page is at --offset %d.", read)
	}
}
