package report

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/trx"
)

// Microsoft.Testing.Platform's retry extension writes each attempt to RESULTS/Retries/ID/NUMBER,
// and moves or copies the last one up to RESULTS. A retry runs only the tests that failed.
var attemptPath = regexp.MustCompile(`^(|.*/)Retries/([^/]+)/(\d{1,9})/((?:.*/)?)[^/]+$`)

// IsAttempt is true of a report from which [FoldRetries] may take failures. It reads the Results of no other.
func IsAttempt(name string) bool { return attemptPath.MatchString(name) }

// A shelf is where the last attempts in one format are.
type shelf struct {
	folder string
	format trx.Format
}

// A series is the attempts of one test program.
type series struct {
	shelf    shelf
	attempts []attempt
}

type attempt struct {
	number int
	file   *File
}

// FoldRetries leaves each test only in the last attempt that ran it, so that it counts once.
// A failed test stays failed unless a later attempt names it.
func FoldRetries(files []*File) {
	all, shelves := findSeries(files)
	holders := map[shelf]map[uint64][]*File{}
	taken := map[*File]bool{}
	for _, s := range all {
		if holders[s.shelf] == nil {
			holders[s.shelf] = byTest(shelves[s.shelf])
		}
		slices.SortStableFunc(s.attempts, func(a, b attempt) int { return b.number - a.number })
		if last := lastAttempt(s.attempts[0].file, holders[s.shelf], taken); last != nil {
			taken[last] = true
			s.attempts = slices.Insert(s.attempts, 0, attempt{s.attempts[0].number + 1, last})
		}
		for i, earlier := range s.attempts {
			for _, later := range s.attempts[:i] {
				if later.number > earlier.number {
					supersede(earlier.file, later.file)
				}
			}
		}
	}
}

// findSeries also returns the reports that are in no attempt's folder.
func findSeries(files []*File) (all []*series, shelves map[shelf][]*File) {
	type key struct {
		shelf shelf
		id    string
	}
	byKey := map[key]*series{}
	shelves = map[shelf][]*File{}
	for _, f := range files {
		m := attemptPath.FindStringSubmatch(f.Name)
		if m == nil {
			at := shelf{path.Dir(f.Name), f.Report.Format}
			shelves[at] = append(shelves[at], f)
			continue
		}
		k := key{shelf{path.Clean(m[1] + m[4]), f.Report.Format}, m[2]}
		if byKey[k] == nil {
			byKey[k] = &series{shelf: k.shelf}
			all = append(all, byKey[k])
		}
		number, _ := strconv.Atoi(m[3]) // of at most nine digits
		byKey[k].attempts = append(byKey[k].attempts, attempt{number, f})
	}
	return all, shelves
}

func byTest(files []*File) map[uint64][]*File {
	holders := map[uint64][]*File{}
	for _, f := range files {
		for _, id := range slices.Concat(f.Failed, f.Passed, f.Flaky) {
			holders[id] = append(holders[id], f)
		}
	}
	return holders
}

// lastAttempt finds the report that followed previous, or returns nil. Names may hold the time of
// the attempt, and the same tests may have run beside it for another framework, which is no retry.
func lastAttempt(previous *File, holders map[uint64][]*File, taken map[*File]bool) *File {
	retried := previous.Failed
	if len(retried) == 0 {
		retried = previous.Passed
	}
	doubts := map[*File]int{}
	for _, id := range retried {
		for _, f := range holders[id] {
			if _, seen := doubts[f]; !seen && !taken[f] {
				doubts[f] = doubt(previous, f)
			}
		}
	}
	candidates := lists.Keep(slices.Collect(maps.Keys(doubts)), func(f *File) bool { return doubts[f] != unrelated })
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *File) int { return cmp.Or(doubts[a]-doubts[b], cmp.Compare(a.Name, b.Name)) })
}

// Why a report that shares a test with an attempt is taken for the next one, from the best reason.
const (
	sameFileName = iota
	onlyItsFailures
	fewerTests // the rows of a theory run again together
	unrelated
)

func doubt(previous, next *File) int {
	switch total := next.Report.TotalTests; {
	case path.Base(next.Name) == path.Base(previous.Name):
		return sameFileName
	case total == previous.Report.Failed:
		return onlyItsFailures
	case previous.Report.Failed > 0 && total < previous.Report.TotalTests && isSubset(next, previous):
		return fewerTests
	}
	return unrelated
}

func isSubset(part, whole *File) bool {
	left := countIDs(whole.Failed, whole.Passed, whole.Flaky)
	return !slices.ContainsFunc(slices.Concat(part.Failed, part.Passed, part.Flaky), func(id uint64) bool { return !left.take(id) })
}

// supersede takes from an attempt the tests that a later one ran again.
func supersede(earlier, later *File) {
	failed, passed, flaky := countIDs(later.Failed), countIDs(later.Passed), countIDs(later.Flaky)
	r := earlier.Report
	var stillFailed []uint64
	var failures []trx.Result
	for i, id := range earlier.Failed {
		switch {
		case failed.take(id), flaky.take(id):
			r.Failed--
		case passed.take(id):
			r.Failed--
			later.Report.Flaky++
			later.Flaky = append(later.Flaky, id)
			later.Retried = append(later.Retried, r.Results[i].TestName)
		default:
			stillFailed = append(stillFailed, id)
			failures = append(failures, r.Results[i])
		}
	}
	earlier.Failed, r.Results = stillFailed, failures
	// What is left are the passes that no failure has made flaky.
	unclaimed := maps.Clone(passed)
	later.Passed = lists.Keep(later.Passed, unclaimed.take)

	ranAgain := func(id uint64) bool { return passed.take(id) || flaky.take(id) || failed.take(id) }
	flakes := remove(&earlier.Flaky, ranAgain)
	r.Flaky -= flakes
	r.Passed -= flakes + remove(&earlier.Passed, ranAgain)
	r.Skipped -= remove(&earlier.Skipped, countIDs(later.Skipped).take)
	r.TotalTests = r.Passed + r.Failed + r.Skipped
	r.RunErrors = slices.DeleteFunc(r.RunErrors, func(text string) bool { return slices.Contains(later.Report.RunErrors, text) })
}

func remove(ids *[]uint64, unwanted func(uint64) bool) (removed int) {
	before := len(*ids)
	*ids = slices.DeleteFunc(*ids, unwanted)
	return before - len(*ids)
}

// idCounts keeps two tests that share a name as two.
type idCounts map[uint64]int

func countIDs(groups ...[]uint64) idCounts {
	counts := idCounts{}
	for _, id := range slices.Concat(groups...) {
		counts[id]++
	}
	return counts
}

func (c idCounts) take(id uint64) bool {
	if c[id] == 0 {
		return false
	}
	c[id]--
	return true
}
