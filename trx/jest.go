package trx

import (
	"cmp"
	"io"
	"slices"
	"strings"
)

type jestTest struct {
	AncestorTitles  []string
	Title, FullName string
	Status          string
	Duration        *float64
	Invocations     float64
	FailureMessages []string
	RetryReasons    []string
}

// A jestFile gets its path last: that follows its tests, and how to shorten it
// may be learnt from a later file.
type jestFile struct {
	path   string
	listed []*Result
	// broken is set if the file failed outside its tests.
	broken bool
	why    string
}

type jestReader struct {
	doc     *jsonDoc
	tally   *tally
	files   []jestFile
	broken  int
	project string
}

func readJest(text io.Reader, t *tally) error {
	r := &jestReader{doc: newJSONDoc(text), tally: t}
	success, interrupted, hasResults, failed := true, false, false, 0.0
	for key := range r.doc.members('{') {
		switch key {
		case "testResults":
			hasResults = true
			for range r.doc.members('[') {
				r.file()
			}
		case "success":
			r.doc.decode(&success)
		case "wasInterrupted":
			r.doc.decode(&interrupted)
		case "numFailedTests":
			r.doc.decode(&failed)
		default:
			r.doc.skip()
		}
	}
	if err := r.doc.finish(); err != nil {
		return err
	}
	if !hasResults {
		return foreign("it holds Jest's totals but no test results")
	}
	r.nameFiles()
	switch {
	case t.problems() > 0:
	case interrupted:
		t.addRunError("", failure{message: interruptedRun})
	case failed > 0:
		t.addRunError("", unlisted("numFailedTests", int(failed)))
	case !success:
		t.addRunError("", failure{message: "The run failed outside its tests, for example on a coverage threshold or an unhandled error. Read the run's log."})
	}
	return nil
}

func (r *jestReader) nameFiles() {
	for _, file := range r.files {
		path := fromCheckout(file.path, r.project)
		for _, result := range file.listed {
			listedTest{result: result}.prefix(path)
		}
		if file.broken {
			r.tally.addRunError(path, failure{message: file.why})
		}
	}
}

func (r *jestReader) file() {
	var file jestFile
	var status, message, testError string
	problems := r.tally.problems()
	for key := range r.doc.members('{') {
		switch key {
		// The second of each pair is what Jest hands to a custom reporter.
		case "assertionResults", "testResults":
			testError = r.tests(&file)
		case "name", "testFilePath":
			r.doc.decode(&file.path)
		case "message", "failureMessage":
			r.doc.decode(&message)
		case "status":
			r.doc.decode(&status)
		default:
			r.doc.skip()
		}
	}
	if r.tally.problems() > problems {
		file.why = beyondTests(message, testError)
		file.broken = file.why != ""
	} else {
		file.broken = outcomeNamed(status) == Failed || strings.Contains(message, jestSuiteFailure)
		file.why = cmp.Or(tidy(message), "The file failed outside its tests, for example in a hook. Read the run's log.")
	}
	if file.broken {
		r.broken++
	}
	if !file.broken || r.broken > maxRunErrors {
		file.why = ""
	}
	if file.broken || len(file.listed) > 0 {
		file.path = clip(file.path, maxNameBytes)
		r.files = append(r.files, file)
	}
}

const jestSuiteFailure = "Test suite failed to run"

// beyondTests returns what a file's message adds to its failed tests. Jest's
// repeats them, each under a bullet, and Vitest's holds only the file's own error.
func beyondTests(message, testError string) string {
	if _, own, ok := strings.Cut(message, jestSuiteFailure); ok {
		return tidy(jestSuiteFailure + own)
	}
	firstLine, _, _ := strings.Cut(testError, "\n")
	if strings.Contains(message, "●") || strings.Contains(message, firstLine) || strings.Contains(testError, message) {
		return ""
	}
	return tidy(message)
}

// tests returns the message of the first that failed.
func (r *jestReader) tests(file *jestFile) (testError string) {
	for range r.doc.members('[') {
		var test jestTest
		r.doc.decode(&test)
		result := test.result()
		if r.project == "" {
			r.project = nodeProject(result.StackTrace)
		}
		if result.Outcome == Failed {
			testError = cmp.Or(testError, result.ErrorMessage)
		}
		if kept := r.tally.add(result); kept != nil {
			file.listed = append(file.listed, kept)
		}
	}
	return testError
}

func (t jestTest) result() Result {
	// Old versions of Vitest start the ancestors with an empty title.
	titles := slices.DeleteFunc(append(t.AncestorTitles, t.Title), func(title string) bool { return title == "" })
	result := Result{TestName: cmp.Or(strings.Join(titles, titleSeparator), t.FullName), Duration: fromMilliseconds(t.Duration)}
	if outcomeNamed(t.Status) == Passed {
		// Vitest keeps the errors of earlier attempts among the failures.
		earlier := slices.Concat(t.RetryReasons, t.FailureMessages)
		result.Flaky = t.Invocations > 1 || len(earlier) > 0
		return concluded(result, t.Status, jestFailure(earlier[:min(len(earlier), 1)]))
	}
	return concluded(result, t.Status, jestFailure(t.FailureMessages))
}

func jestFailure(messages []string) (f failure) {
	for _, text := range messages {
		f.addNew(splitAtFrames(text))
	}
	return f
}
