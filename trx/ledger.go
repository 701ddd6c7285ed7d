package trx

import "hash/maphash"

// maxHeldBytes bounds the text of held failures beyond those that fit the list.
// They are listed only if earlier ones pass on a retry.
const maxHeldBytes = 16 << 20

// usualAttempts is more than any retry policy allows, but not more than -count.
const usualAttempts = 10

// A ledger stands before a tally, for formats that write each attempt at a test
// apart. It holds back failures and repeated tests until they can be judged
// together. Of any other test it remembers only a hash.
type ledger struct {
	tally   *tally
	seed    maphash.Seed
	counted map[uint64]countedTest

	held      []*series
	byKey     map[string]*series
	attempts  int
	failures  int
	heldBytes int
}

type countedTest struct {
	kept    *Result
	skipped bool
}

// A series is the attempts that share a key, in file order.
type series struct {
	key      string
	attempts []Result
}

func newLedger(t *tally) *ledger {
	return &ledger{tally: t, seed: maphash.MakeSeed(), counted: map[uint64]countedTest{}, byKey: map[string]*series{}}
}

// add takes one attempt. An empty key marks a test that has no other attempts.
// It returns the kept copy of such a test, if it went straight to the tally.
func (l *ledger) add(key string, r Result) *Result {
	failed := r.Outcome == Failed
	switch {
	case key == "" && (!failed || len(l.held) == 0):
		return l.tally.add(r)
	case failed || l.holds(key) || l.hasCounted(key):
		l.hold(key, r)
	default:
		l.counted[l.hash(key)] = countedTest{l.tally.add(r), r.Outcome == Skipped}
	}
	return nil
}

func (l *ledger) hash(key string) uint64 { return maphash.String(l.seed, key) }

func (l *ledger) holds(key string) bool { return l.byKey[key] != nil }

func (l *ledger) hasCounted(key string) bool {
	_, ok := l.counted[l.hash(key)]
	return ok
}

// hold keeps an attempt back whatever its outcome.
func (l *ledger) hold(key string, r Result) {
	s := l.byKey[key]
	if s == nil {
		s = &series{key: key}
		l.held = append(l.held, s)
		if key != "" {
			l.byKey[key] = s
			l.recall(s, r.TestName)
		}
	}
	r = bounded(r)
	size := len(r.ErrorMessage) + len(r.StackTrace)
	fitsList := len(s.attempts) < usualAttempts && !l.tally.overCap(len(l.held))
	if l.heldBytes += size; size > 0 && l.heldBytes > maxHeldBytes && !fitsList {
		r = withFailure(r, failure{message: cutMark})
	}
	s.attempts = append(s.attempts, r)
	l.attempts++
	if r.Outcome == Failed {
		l.failures++
	}
}

// recall moves a test that the tally has counted to the start of its series.
func (l *ledger) recall(s *series, name string) {
	earlier, ok := l.counted[l.hash(s.key)]
	if !ok {
		return
	}
	delete(l.counted, l.hash(s.key))
	r := Result{TestName: name, Outcome: Passed}
	switch {
	case earlier.kept != nil:
		r = *earlier.kept
	case earlier.skipped:
		r.Outcome = Skipped
	}
	l.tally.retract(groupOf(r), earlier.kept)
	s.attempts = append(s.attempts, r)
	l.attempts++
}

// total and problems are the tally's, with the attempts that are held.
func (l *ledger) total() int    { return l.tally.total() + l.attempts }
func (l *ledger) problems() int { return l.tally.problems() + l.failures }

// settle counts the tests that judge makes of each series, and forgets all keys.
func (l *ledger) settle(judge func(series) []Result) {
	for _, s := range l.held {
		for _, r := range judge(*s) {
			l.tally.add(r)
		}
	}
	if len(l.held)+len(l.counted) > 0 {
		*l = *newLedger(l.tally)
	}
}

// retried judges attempts of which each may make up for those before it. A skip
// makes up for nothing.
func retried(attempts []Result) Result {
	result := attempts[0]
	var first *Result
	for i, attempt := range attempts {
		if attempt.Outcome != Skipped {
			result = attempt
		}
		if attempt.Outcome == Failed && first == nil {
			first = &attempts[i]
		}
	}
	if result.Outcome == Passed && first != nil {
		result.Flaky = true
		return withFailure(result, failureOf(*first))
	}
	return result
}

// repeated judges attempts that must all pass.
func repeated(attempts []Result) Result {
	for _, attempt := range attempts {
		if attempt.Outcome == Failed {
			return attempt
		}
	}
	return retried(attempts)
}
