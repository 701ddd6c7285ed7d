package trx

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// A goReader sorts the events of `go test -json` by package, as they interleave.
type goReader struct {
	tally    *tally
	ledger   *ledger
	builds   *goBuilds
	packages map[string]*goPackage
	order    []*goPackage
	// damaged and epilogue are doubts from lines that are not events. They
	// matter only if the events show a green run.
	damaged, epilogue string
	// endsInBuild is set while no verdict has followed a build's output.
	endsInBuild bool
}

// A goPackage is what outlasts one run of a package's test binary.
type goPackage struct {
	path string
	run  *goRun // nil between runs
	runs int
	// failedIn gives the last run in which a top-level test failed.
	failedIn map[string]int
	// repeats is set once a test runs again for another reason than a retry,
	// such as -count or a second command. A pass then makes up for nothing.
	repeats bool
}

func readGoTest(text *bufio.Reader, t *tally) error {
	r := &goReader{tally: t, ledger: newLedger(t), builds: newGoBuilds(t), packages: map[string]*goPackage{}}
	for number, atEnd := 1, false; !atEnd; number++ {
		line, err := readEventLine(text)
		if atEnd = err == io.EOF; err != nil && !atEnd {
			return err
		}
		if e, ok := decodeGoEvent(line); ok {
			r.event(e)
		} else {
			r.otherLine(number, strings.TrimRight(string(line), "\r\n"))
		}
	}
	r.finish()
	return nil
}

func (r *goReader) event(e goEvent) {
	r.epilogue = ""
	r.endsInBuild = e.Action == "build-output"
	switch e.Action {
	case "build-output":
		r.builds.write(e.ImportPath, e.Output)
	case "build-fail":
		r.builds.report(e.ImportPath)
	default:
		r.packageEvent(r.packageAt(clip(e.Package, maxNameBytes)), e)
	}
}

func (r *goReader) packageAt(path string) *goPackage {
	p := r.packages[path]
	if p == nil {
		p = &goPackage{path: path, failedIn: map[string]int{}}
		r.packages[path] = p
		r.order = append(r.order, p)
	}
	return p
}

func (r *goReader) packageEvent(p *goPackage, e goEvent) {
	if e.Action == "start" {
		r.endRun(p, goEvent{})
	}
	if p.run == nil {
		p.runs++
		p.run = &goRun{pkg: p, ledger: r.ledger, open: map[string]*goTest{}}
	}
	switch {
	case e.Action == "output":
		p.run.output(e.Test, e.Output)
	case e.Test != "":
		p.run.testEvent(e)
	case e.Action == "pass", e.Action == "fail", e.Action == "skip":
		r.endRun(p, e)
	}
}

// endRun takes the package's last event, which is empty if it never came.
func (r *goReader) endRun(p *goPackage, last goEvent) {
	run := p.run
	if run == nil {
		return
	}
	p.run = nil
	if last.FailedBuild != "" || run.notBuilt {
		r.builds.blame(p.path, last.FailedBuild)
		return
	}
	switch f, ok := run.end(last.Action); {
	case ok && f.stack != "":
		// A reader of logs knows a crash by the start of its line.
		r.tally.addRunError("", failure{message: joinLines(p.path, f.message), stack: f.stack})
	case ok:
		r.tally.addRunError(p.path, f)
	}
}

var (
	goNotBuilt = regexp.MustCompile(`^FAIL\s+(\S+) \[(?:build|setup) failed\]`)
	errorWord  = regexp.MustCompile(`(?i)(?:^|[\s\[])(?:error|fatal|panic|fail|failed|killed)(?:[\s:\]]|$)`)
)

// otherLine reads what standard error or a script has added to the events.
func (r *goReader) otherLine(number int, line string) {
	notBuilt := goNotBuilt.FindStringSubmatch(line)
	switch {
	case notBuilt != nil:
		r.builds.blame(notBuilt[1], "")
	case strings.Contains(line, `{"Time":`), strings.Contains(line, `"Action":`) && !strings.HasSuffix(line, "}"):
		r.damaged = fmt.Sprintf("Line %d is a damaged event, so a failure may be missing. Read the run's log.", number)
	default:
		r.builds.plainLine(line)
		if r.epilogue == "" && errorWord.MatchString(line) {
			r.epilogue = line
		}
	}
}

func (r *goReader) finish() {
	for _, p := range r.order {
		r.endRun(p, goEvent{})
	}
	if r.endsInBuild {
		r.builds.reportAll()
	}
	r.ledger.settle(func(s series) []Result {
		path, _, _ := strings.Cut(s.key, "\x00")
		if p := r.packages[path]; p == nil || p.repeats {
			return []Result{repeated(s.attempts)}
		}
		return []Result{retried(s.attempts)}
	})
	for _, doubt := range []string{r.damaged, r.epilogue} {
		if doubt != "" && r.tally.problems() == 0 {
			r.tally.addRunError("", failure{message: doubt})
		}
	}
}
