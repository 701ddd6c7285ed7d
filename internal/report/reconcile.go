package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
)

// Filed is the findings of one report, and the logs of the processes that may
// have written it, by index. With none, it may be about any.
type Filed struct {
	Findings []classify.Finding
	Logs     []int
}

// Surplus is what a report adds to the logs.
type Surplus struct {
	Findings []classify.Finding
	// Log is the index of a log that tells another of the report's failures, or -1.
	Log int
}

// NotInLogs is the reverse of [Beyond], for logs that know a test's output better
// than its report does. Each logged failure stands for one reported failure. A
// further report of the same failure takes the log's signature, to count with it.
func NotInLogs(reports []Filed, logs [][]classify.Finding) []Surplus {
	surplus := make([]Surplus, len(reports))
	var reported []*telling
	byKey := map[string][]*telling{}
	for i, r := range reports {
		surplus[i].Log = -1
		for _, f := range r.Findings {
			if at := explainedBy(f, r, logs); at >= 0 {
				surplus[i].Log = at
			} else if !isBareParent(f, r.Findings) {
				t := newTelling(f, i)
				reported, byKey[t.key()] = append(reported, t), append(byKey[t.key()], t)
			}
		}
	}
	pairs := pairUp(logs, byKey)
	// The best pairs go first, so that a bare name does not take another's test.
	slices.SortStableFunc(pairs, func(a, b pair) int { return b.likeness - a.likeness })
	for _, p := range pairs {
		owners := reports[p.reported.source].Logs
		if p.reported.partner != nil || (len(owners) > 0 && !slices.Contains(owners, p.logged.source)) {
			continue
		}
		// A log folds the cases that fail alike into one finding, under the name of the first.
		isFolded := p.logged.left > 0 && (p.logged.partner == nil || p.logged.partner.Signature == p.reported.Signature)
		if p.likeness >= sameCase && p.logged.partner == nil {
			p.reported.partner, p.logged.partner = p.logged, p.reported
		} else if isFolded && (p.logged.partner != nil || p.logged.Signature == p.reported.Signature) {
			p.reported.partner, p.logged.left = p.logged, p.logged.left-1
		}
	}
	for _, p := range pairs {
		if alike := p.logged.partner; p.reported.cause == nil && ((alike == nil && p.likeness >= sameCase) || (alike != nil && alike.Signature == p.reported.Signature)) {
			p.reported.cause = p.logged
		}
	}
	for _, t := range reported {
		switch own := &surplus[t.source]; {
		case t.partner != nil:
			own.Log = t.partner.source
		case t.cause != nil:
			t.Signature = t.cause.Signature
			fallthrough
		default:
			own.Findings = append(own.Findings, t.Finding)
		}
	}
	return surplus
}

// telling is a failure as one log or one report tells it.
type telling struct {
	classify.Finding
	source int
	// The parts of its name.
	project, arguments string
	words              []string

	partner *telling // that tells the same occurrence
	cause   *telling // that tells another occurrence of it
	left    int      // how many further occurrences it stands for
}

var (
	playwrightProject = regexp.MustCompile(`^\[([^\]]*)\] › `)
	sourcePosition    = regexp.MustCompile(`:\d+:\d+ › `)
	// Consoles and reports differ in how they quote arguments.
	quoting = strings.NewReplacer(" ", "", `"`, "", "'", "", `\`, "", ")", "")
)

func newTelling(f classify.Finding, source int) *telling {
	t, name := &telling{Finding: f, source: source, left: f.Count - 1}, f.Test
	if m := playwrightProject.FindStringSubmatch(name); m != nil {
		t.project, name = m[1], name[len(m[0]):]
	}
	name = sourcePosition.ReplaceAllString(name, " ")
	_, arguments, _ := strings.Cut(name, "(")
	t.arguments, t.words = quoting.Replace(arguments), words(name)
	return t
}

// key is equal for the cases of one test, and for names that differ in how far they are qualified.
func (t *telling) key() string {
	if method, _, ok := strings.Cut(t.Test, "["); ok && method != "" && !strings.Contains(method, " ") {
		return TestKey(method)
	}
	return strings.Join(t.words[max(len(t.words)-1, 0):], "")
}

type pair struct {
	logged, reported *telling
	likeness         int
}

// What adds to a pair's likeness.
const (
	sameEvidence = 1 << iota
	sameSignature
	sameCase
)

func pairUp(logs [][]classify.Finding, reportedByKey map[string][]*telling) (pairs []pair) {
	for i, findings := range logs {
		for _, f := range findings {
			if f.Test == "" {
				continue
			}
			logged := newTelling(f, i)
			for _, reported := range reportedByKey[logged.key()] {
				pairs = append(pairs, pair{logged, reported, likeness(logged, reported)})
			}
		}
	}
	return pairs
}

func likeness(a, b *telling) (score int) {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	n := min(len(a.words), len(b.words))
	if n > 0 && slices.Equal(a.words[len(a.words)-n:], b.words[len(b.words)-n:]) && agree(a.project, b.project) && agree(a.arguments, b.arguments) {
		score += sameCase
	}
	if a.Signature == b.Signature {
		score += sameSignature
	}
	if slices.ContainsFunc(a.Evidence, func(line string) bool { return slices.Contains(b.Evidence, line) }) {
		score += sameEvidence
	}
	return score
}

// Go's reporters make up a test for a package that failed outside any.
var goStandIn = regexp.MustCompile(`(?:^|\W)(?:TestMain|\[(?:build|setup) failed\])$`)

// explainedBy returns the log that says why a run, and no test, has failed, or -1.
func explainedBy(f classify.Finding, r Filed, logs [][]classify.Finding) int {
	if f.Test != "" && !goStandIn.MatchString(f.Test) {
		return -1
	}
	for i, findings := range logs {
		if (len(r.Logs) == 0 || slices.Contains(r.Logs, i)) && slices.ContainsFunc(findings, func(logged classify.Finding) bool {
			if f.Test == "" {
				return explains(logged, f)
			}
			return !logged.Guessed && logged.Category != classify.TestFailure
		}) {
			return i
		}
	}
	return -1
}

var goProgress = regexp.MustCompile(`^(?:Failed$|=== |--- )`)

// isBareParent is true of a Go test that has failed only in that a subtest has.
func isBareParent(f classify.Finding, all []classify.Finding) bool {
	var said []string
	isParent, prefix := false, f.Test+"/"
	for _, other := range all {
		if f.Test != "" && strings.HasPrefix(other.Test, prefix) {
			isParent, said = true, append(said, other.Evidence...)
		}
	}
	return isParent && !slices.ContainsFunc(f.Evidence, func(line string) bool { return !goProgress.MatchString(line) && !slices.Contains(said, line) })
}
