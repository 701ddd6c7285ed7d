package trx

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type testngReader struct {
	doc    *xmlDoc
	tally  *tally
	ledger *ledger
	// marked holds the keys of the attempts that TestNG says it has retried.
	marked map[string]bool
}

func readTestNG(doc *xmlDoc, root element, t *tally) {
	r := &testngReader{doc: doc, tally: t, ledger: newLedger(t), marked: map[string]bool{}}
	r.group()
	if t.total() == 0 && t.problems() == 0 {
		reportUnlisted(t, root, "failed")
	}
}

func (r *testngReader) group() {
	for child := range r.doc.children() {
		switch child.name {
		case "suite", "test":
			r.group()
		case "class":
			r.class(child.attr("name"))
		}
	}
}

func (r *testngReader) class(name string) {
	// A method that runs around each test tends to fail the same way each time.
	var told testngMethod
	for e := range r.doc.children() {
		if e.name != "test-method" {
			continue
		}
		method := r.method(name, e)
		switch {
		case e.attr("is-config") != "true":
			r.test(e, method)
		case outcomeNamed(e.attr("status")) == Failed && method != told:
			told = method
			r.tally.addRunError(method.name, method.failure)
		}
	}
	r.ledger.settle(r.judge)
	clear(r.marked)
}

type testngMethod struct {
	name, arguments, exception string
	failure                    failure
}

// identityHash is the end of Java's default text for an object, which differs in each run.
var identityHash = regexp.MustCompile(`([A-Z][\w$]*;?)@[0-9a-f]{5,8}\b($|[^.])`)

func (r *testngReader) method(class string, e element) testngMethod {
	m := testngMethod{name: qualify(class, ".", e.attr("name"))}
	for child := range r.doc.children() {
		switch child.name {
		case "params":
			m.arguments = parenthesized(identityHash.ReplaceAllString(r.params(), "$1$2"))
		case "exception":
			m.exception = child.attr("class")
			m.failure = r.exception()
			m.failure.message = cmp.Or(m.failure.message, m.exception)
		}
	}
	return m
}

func (r *testngReader) params() string {
	var values []string
	size := 0
	for range r.doc.children() {
		isNull := false
		value := strings.TrimSpace(r.doc.textAround(func(e element) { isNull = e.attr("is-null") == "true" }))
		if isNull {
			value = "null"
		}
		if size <= maxNameBytes {
			values = append(values, value)
			size += len(value) + 1
		}
	}
	return strings.Join(values, ", ")
}

func (r *testngReader) exception() (f failure) {
	for child := range r.doc.children() {
		switch child.name {
		case "message":
			f.message = strings.TrimSpace(r.doc.text())
		case "full-stacktrace", "short-stacktrace":
			f.stack = cmp.Or(f.stack, strings.TrimSpace(r.doc.text()))
		}
	}
	return f
}

func (r *testngReader) test(e element, m testngMethod) {
	result := Result{TestName: m.name + m.arguments}
	if ms, err := strconv.ParseFloat(e.attr("duration-ms"), 64); err == nil {
		result.Duration = fromMilliseconds(&ms)
	}
	// The signature tells the instances of a factory apart.
	key := e.attr("signature") + "\x00" + result.TestName
	result = concluded(result, e.attr("status"), m.failure)
	isMarked := e.attr("retried") == "true"
	// Before TestNG 7, a retried attempt is a skip that holds its failure.
	looksRetried := result.Outcome == Skipped && m.exception != "" && !strings.HasSuffix(m.exception, "SkipException")
	switch {
	case isMarked || looksRetried:
		r.marked[key] = r.marked[key] || isMarked
		result.Outcome, result.Flaky = Skipped, true
		r.ledger.hold(key, result)
	case result.Outcome == Failed:
		r.ledger.add(key, result)
	case result.Outcome == Skipped:
		r.ledger.add(key, withFailure(result, failure{message: m.failure.message}))
	default:
		// A test that passed keeps the exception that it expected.
		r.ledger.add(key, withFailure(result, failure{}))
	}
}

// judge drops the retried attempts, which are held as Flaky. It ignores their
// order, because TestNG sorts by a clock of whole milliseconds.
func (r *testngReader) judge(s series) []Result {
	first := slices.IndexFunc(s.attempts, func(a Result) bool { return a.Flaky })
	if first < 0 {
		return s.attempts
	}
	retry := s.attempts[first]
	final := slices.DeleteFunc(slices.Clone(s.attempts), func(a Result) bool { return a.Flaky })
	switch {
	case len(final) == 0 && !r.marked[s.key]:
		// These were skipped for the failure of a configuration method.
		return s.attempts
	case len(final) == 0:
		retry.Outcome = Failed
		return []Result{retry}
	case final[0].Outcome == Passed:
		final[0] = withFailure(final[0], failureOf(retry))
		final[0].Flaky = true
	}
	return final
}
