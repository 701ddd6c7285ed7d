package classify

import (
	"slices"
	"sync/atomic"
	"time"
)

// Within returns the same rules, with about so much time for all their matching. Once that is spent,
// the slow ones match nothing more, and stopped is told the ID of each. It may be called from any goroutine.
func (k *KnownRules) Within(limit time.Duration, stopped func(id string)) *KnownRules {
	if k == nil || len(k.rules) == 0 {
		return k
	}
	limited := *k
	limited.rules = make([]*KnownRule, len(k.rules))
	clock := &matchClock{limit: limit, cheap: limit / time.Duration(4*len(k.rules)), stopped: stopped}
	for i, rule := range k.rules {
		limited.rules[i] = clock.timed(*rule)
	}
	return &limited
}

// A matchClock adds up the time that a set of rules has taken.
type matchClock struct {
	limit   time.Duration
	cheap   time.Duration // a rule that has taken less goes on
	stopped func(id string)
	spent   atomic.Int64
}

func (c *matchClock) timed(rule KnownRule) *KnownRule {
	var spent atomic.Int64
	var isStopped atomic.Bool
	rule.elements = slices.Clone(rule.elements)
	for i, e := range rule.elements {
		rule.elements[i].matches = func(text string) bool {
			if c.spent.Load() > int64(c.limit) && spent.Load() > int64(c.cheap) {
				if !isStopped.Swap(true) {
					c.stopped(rule.ID)
				}
				return false
			}
			start := time.Now()
			matches := e.matches(text)
			took := int64(time.Since(start))
			spent.Add(took)
			c.spent.Add(took)
			return matches
		}
	}
	return &rule
}
