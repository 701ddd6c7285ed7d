package fake

import "time"

// The repositories that have the sample week: one on Actions, and one on Azure Pipelines with Helix.
const (
	WeekOnActions   = "acme/gadget"
	WeekOnPipelines = "acme/gizmo"
)

// What goes wrong in the sample week.
var (
	buildBreak = &Trouble{Step: "Build", Message: "src/Net/Dialer.cs(41,25): error CS1061: 'Options' does not contain a definition for 'Timeout'"}
	feedOutage = &Trouble{
		Step:    "Restore",
		Message: "error NU1301: Unable to load the service index for source https://packages.example/v3/index.json. Response status code does not indicate success: 503 (Service Unavailable).",
	}
	brokenTest = &Trouble{
		Test: "Cache.Tests.Eviction.DropsOldest", File: "src/Cache/tests/Eviction.cs",
		Message: "Assert.Equal() Failure: Values differ\nExpected: 2\nActual:   3",
	}
	hiddenFlake = &Trouble{
		Test: "Net.Tests.Pool.ReusesIdleSocket", File: "src/Net/tests/Pool.cs", Only: "linux",
		Message: "System.InvalidOperationException : Collection was modified; enumeration operation may not execute.",
	}
	knownFlake = &Trouble{
		Test: "Text.Tests.Writer.FlushesOnClose", File: "src/Text/tests/Writer.cs", Only: "windows",
		Message: "System.IO.IOException : The process cannot access the file 'out.txt' because it is being used by another process.",
	}
	// Each of these is a mistake of one pull request.
	typo      = &Trouble{Step: "Build", Message: "src/Text/Wrap.cs(17,9): error CS0103: The name 'widht' does not exist in the current context"}
	wrongTrim = &Trouble{Test: "Text.Tests.Trim.KeepsTabs", File: "src/Text/tests/Trim.cs", Message: "Assert.True() Failure\nExpected: True\nActual:   False"}
	wrongPort = &Trouble{Test: "Net.Tests.Address.ParsesPort", File: "src/Net/tests/Address.cs", Message: "System.FormatException : The port is not a number."}
)

// SampleWeek returns the 100 pushes of the seven days before now: 40 to main, and three to each of 20 pull requests.
func SampleWeek(repo string, now time.Time) Week {
	const pushes, apart = 100, 98 * time.Minute
	w := Week{Repo: repo, Issues: []Issue{
		KnownIssue(88, "FlushesOnClose finds its file in use", `"ErrorMessage": "'out.txt' because it is being used by another process"`),
		KnownIssue(61, "The simulator does not boot", `"ErrorMessage": "Timed out waiting for the simulator to boot"`),
	}}
	ofPulls := 0
	for i := range pushes {
		p := Push{At: now.Add(-time.Duration(pushes-i) * apart).Truncate(time.Second), Commits: []Edit{routineEdit(i)}}
		if i%5 != 0 && i%5 != 2 {
			p.Pull = 101 + ofPulls/12*4 + ofPulls%4 // four are open at a time
			p.Commits = []Edit{routineEdit(p.Pull)}
			ofPulls++
		}
		w.Pushes = append(w.Pushes, p)
	}
	meet := func(t *Trouble, places ...int) {
		for _, i := range places {
			w.Pushes[i].Trouble = t
		}
	}
	w.Pushes[20].Commits = []Edit{{"Rename Options.Timeout to Deadline", "Ines Okafor", "src/Net/Options.cs"}}
	meet(buildBreak, 20, 21, 22, 23, 24)
	w.Pushes[25].Commits = []Edit{{"Use Deadline in the dialer", "Ines Okafor", "src/Net/Dialer.cs"}}
	meet(feedOutage, 53, 54, 55, 56)
	w.Pushes[90].Commits = []Edit{
		{"Describe the wire format", "Tomas Berg", "docs/format.md"},
		{"Evict lazily", "Mei Tanaka", brokenTest.File},
		{"Speed up word wrap", "Ravi Menon", "src/Text/Wrap.cs"},
	}
	meet(brokenTest, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99)
	meet(knownFlake, 8, 35, 48, 70, 84)
	meet(hiddenFlake, 63)
	for _, i := range []int{4, 15, 31, 43, 59, 74, 82} {
		w.Pushes[i].Earlier = hiddenFlake
	}
	meet(typo, 6, 13)
	meet(wrongTrim, 41)
	meet(wrongPort, 66)
	for i, p := range w.Pushes {
		switch {
		case p.Pull == w.Pushes[6].Pull:
			w.Pushes[i].Commits = []Edit{{"Wrap at the terminal's width", "Ravi Menon", "src/Text/Wrap.cs"}}
		case p.Pull == w.Pushes[41].Pull:
			w.Pushes[i].Commits = []Edit{{"Trim more kinds of space", "Tomas Berg", "src/Text/Trim.cs"}}
		case p.Pull == w.Pushes[66].Pull:
			w.Pushes[i].Commits, w.Pushes[i].IsFork = []Edit{{"Accept names of ports", "visitor", "src/Net/Address.cs"}}, true
		}
	}
	return w
}

// routineEdit returns one that has no part in any failure.
func routineEdit(n int) Edit {
	edits := []Edit{
		{"Log slow requests", "Mei Tanaka", "src/Logging/Requests.cs"},
		{"Explain the settings", "Tomas Berg", "docs/settings.md"},
		{"Add a sample", "Ravi Menon", "samples/Basic/Program.cs"},
		{"Count retries", "Ines Okafor", "src/Metrics/Counters.cs"},
		{"Tidy the command line", "Ravi Menon", "src/Tool/Arguments.cs"},
		{"Read settings once", "Mei Tanaka", "src/Settings/Loader.cs"},
		{"Shorten the help", "Ines Okafor", "src/Tool/Help.cs"},
	}
	return edits[n%len(edits)]
}
