package patch_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/patch"
)

func TestHunkIsTheNearestAndCountsWhatItShows(t *testing.T) {
	const first, second = "@@ -1,2 +1,2 @@\n-a\n+b\n c", "@@ -40,2 +40,5 @@ func F()\n \tx\n+\t1\n+\t2\n+\t3\n \ty"
	file := patch.New([]patch.Diff{{Path: "a.go", Hunks: first + "\n" + second}}, false).Files[0]
	hunk := func(line, most int) string { return strings.Join(file.Hunk(line, most), "\n") }
	expect.Equal(t, hunk(0, 99), first)
	expect.Equal(t, hunk(30, 99), second)
	expect.Equal(t, hunk(42, 1), "@@ -40,0 +42,1 @@ func F()\n+\t2")
	expect.Equal(t, hunk(43, 3), "@@ -41,1 +42,3 @@ func F()\n+\t2\n+\t3\n \ty")
	expect.Equal(t, patch.New([]patch.Diff{{Path: "a.png"}}, false).Files[0].Hunk(1, 9), nil)
}
