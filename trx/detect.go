package trx

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Format is the kind of a test report or coverage file.
type Format string

// The formats of [Parse], then those of [ParseCoverage].
const (
	TRX        Format = "trx"
	XUnit      Format = "xunit"
	JUnit      Format = "junit"
	NUnit      Format = "nunit"
	Playwright Format = "playwright"
	TestNG     Format = "testng"
	GoTest     Format = "go-test"
	Jest       Format = "jest"
	CTRF       Format = "ctrf"

	Cobertura Format = "cobertura"
	LCOV      Format = "lcov"
)

// IsCoverage reports whether f is read by [ParseCoverage] rather than [Parse].
func (f Format) IsCoverage() bool { return f == Cobertura || f == LCOV }

// Detect names the format of the file that starts with head, or returns "" for
// any other file, such as a log. Pass the first 64 KiB, or all of a shorter
// file. The file may still turn out to be malformed.
func Detect(head []byte) Format {
	_, format, _ := open(bytes.NewReader(head))
	return format
}

var (
	xmlStart  = regexp.MustCompile(`^<[?!\pL_]`)
	lcovStart = regexp.MustCompile(`^(?:(?:TN:|#).*\n\s*)*SF:.*\n\s*(?:(?:DA|FN[A-Z]*|BR[A-Z]+|L[FH]|VER|MC[A-Z]+):|end_of_record|#|$)`)
)

// identify returns a format, or an error that says what the text is instead.
func identify(head []byte) (format Format, err error) {
	text := bytes.TrimLeft(head, " \t\r\n\ufeff")
	switch {
	case len(text) == 0 && len(head) < headBytes:
		return "", fmt.Errorf("%w: it is empty; look in the log for a runner that died before writing it", ErrFormat)
	case xmlStart.Match(text):
		format, err = identifyXML(text)
	case isGoTest(text):
		format = GoTest
	case bytes.HasPrefix(text, []byte("{")):
		format, err = identifyJSON(text)
	case lcovStart.Match(text):
		format = LCOV
	default:
		err = foreign("it is text of another kind, such as a log")
	}
	switch {
	case err == nil:
		return format, nil
	case bytes.IndexByte(head, 0) >= 0:
		return "", fmt.Errorf("%w: it is binary; unpack it if it is an archive, or save it as UTF-8 if it is text", ErrFormat)
	case err == errCutShort && len(head) == headBytes:
		return "", foreign("no report starts in its first 64 KiB")
	}
	return "", err
}

func identifyXML(head []byte) (Format, error) {
	doc := newXMLDoc(bufio.NewReader(bytes.NewReader(head)))
	root := doc.root()
	if doc.err != nil {
		return "", doc.err
	}
	var firstChild string
	for child := range doc.children() {
		firstChild = child.name
		break
	}
	startsWith := func(names ...string) bool { return slices.Contains(names, firstChild) }

	// CppUnit, Allure, Clover and application manifests use some of these roots
	// too, and would read as reports without a failure.
	switch root.name {
	case "testsuites", "testsuite":
		return JUnit, nil
	case "test-run", "test-results", "test-suite":
		if root.has("result", "success", "testcasecount", "not-run") ||
			startsWith("test-suite", "environment", "culture-info", "command-line", "filter") {
			return NUnit, nil
		}
	case "TestRun":
		if root.declares("/VisualStudio/TeamTest/") ||
			startsWith("Times", "TestSettings", "TestRunConfiguration", "Results", "ResultSummary", "TestDefinitions") {
			return TRX, nil
		}
	case "testng-results":
		return TestNG, nil
	case "assemblies":
		if startsWith("assembly", "") {
			return XUnit, nil
		}
	case "assembly":
		if root.has("total", "run-date", "test-framework") || startsWith("collection", "class", "errors") {
			return XUnit, nil
		}
	case "coverage":
		if root.has("line-rate", "lines-valid") || startsWith("sources", "packages") {
			return Cobertura, nil
		}
	}
	return "", foreign(fmt.Sprintf("it is XML of another kind, with the root <%.60s>", root.name))
}

// identifyJSON looks at little but keys, as the head may end anywhere, even inside
// the configuration that precedes the tests.
func identifyJSON(head []byte) (Format, error) {
	doc := newJSONDoc(bytes.NewReader(head))
	seen := map[string]bool{}
	var walk func(path string)
	walk = func(path string) {
		seen[path] = true
		switch doc.token() {
		case json.Delim('{'):
			for doc.more() {
				key, _ := doc.token().(string)
				walk(strings.Replace(fmt.Sprintf("%.40s/%.20s", path, key), "/suites/suites", "/suites", 1))
			}
			doc.token()
		case json.Delim('['):
			seen[path+"[]"] = true
			for doc.more() {
				walk(path)
			}
			doc.token()
		case "CTRF":
			seen[path+"=CTRF"] = true
		}
	}
	walk("")
	hasCTRFTests := seen["/results/tests/name"] && seen["/results/tests/status"] && (seen["/results/tests/duration"] || seen["/results/tool"])
	hasJestTotals := seen["/numFailedTests"] || seen["/numTotalTests"] || seen["/numFailedTestSuites"]
	switch {
	case seen["/suites/specs/tests"],
		seen["/config/forbidOnly"] && seen["/config/fullyParallel"],
		seen["/config"] && seen["/suites"] && seen["/errors"] && (seen["/suites/specs"] || !seen["/suites/tests"]):
		return Playwright, nil
	case seen["/testResults/assertionResults"], hasJestTotals && (seen["/testResults"] || doc.err != nil):
		return Jest, nil
	case seen["/reportFormat=CTRF"],
		seen["/results/tool/name"] && seen["/results/summary/tests"],
		hasCTRFTests && !seen["/results[]"]:
		return CTRF, nil
	case doc.err == io.ErrUnexpectedEOF && seen["/config"]:
		return "", errCutShort
	}
	return "", foreign("it is JSON of another kind")
}
