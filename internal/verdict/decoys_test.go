package verdict

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/lists"
)

func TestWhatAGreenLogAlsoHasComesLast(t *testing.T) {
	const always, own = "probe.c:1:1: error: no such header", "dial.c:14:3: error: 'port' undeclared"
	here, green := &ci.Run{}, &ci.Run{Result: ci.Passed}
	failures := func() []*Distinct {
		return lists.Map([]string{always, own}, func(line string) *Distinct {
			f := &ci.Failure{Finding: classify.Finding{Evidence: []string{line}}}
			return &Distinct{Failure: f, Occurrences: []*Occurrence{{Run: here, At: ci.Location{Kind: ci.Step, Job: "build", Part: "make"}, Failure: f}}}
		})
	}
	e := &Evidence{Run: here, Before: []*Other{{Run: green}}}
	order := func() []string {
		return lists.Map(e.DecoysLast(failures()), func(d *Distinct) string { return d.Failure.Evidence[0] })
	}
	expect.Equal(t, order(), []string{always, own})

	read := expect.Must(classify.Log(t.Context(), strings.NewReader(always+"\nBUILD SUCCESSFUL\n"), &classify.Options{Digest: true}))
	e.Logs = map[Output][]*digest.Digest{{green, "build", "make"}: {digest.Decode(read.Digest)}}
	expect.Equal(t, order(), []string{own, always})
}
