package rerun

import (
	"cmp"
	"regexp"
	"strings"
)

// Neither tool can escape its wildcards, so the names that are taken here have none.
const javaClass = `(?:[a-z_]\w*\.)*[A-Z][\w$]*`

var (
	// JUnit 4 puts a case's name right after the method, and JUnit 5 the types of its parameters first.
	mavenName  = regexp.MustCompile(`^(` + javaClass + `)(?:\.([\pL_][\pL\pN_$]*)(?:(\[.*\])|[({].*[)}\]])?)?$`)
	gradleName = regexp.MustCompile(`^(` + javaClass + `)\.((?:[A-Z]\w* > )*)(?:([\pL\pN_][\pL\pN_ ,'$-]*)\([\w, \[\]]*\)(?: > .+)?|(?:\[.*\] > )?([a-z_][\w$]*)(\[.*\])?)$`)
	gradleTask = regexp.MustCompile(`^(?::\w[\w.-]*)+$`)
	caseNumber = regexp.MustCompile(`^\[\d+\]$`)
)

// readMaven also takes a class that failed outside its methods.
func readMaven(test, _ string) (selection, bool) {
	m := mavenName.FindStringSubmatch(test)
	switch {
	case m == nil || !strings.Contains(test, "."):
		return selection{}, false
	case m[2] == "":
		return selection{pattern: m[1]}, true
	case m[3] == "":
		return selection{pattern: m[1] + "#" + m[2]}, !isMadeUp(m[2])
	}
	// Older versions print a case of JUnit 5 in this way too, and know it only by its method.
	return selection{pattern: m[1] + "#" + m[2] + "+" + m[2] + casePattern(m[3])}, true
}

// writeMaven goes on past the modules that have none of the tests.
func writeMaven(_ scope, patterns []string) []string {
	return []string{"mvn", "test", "-Dtest=" + strings.Join(patterns, ","), "-Dsurefire.failIfNoSpecifiedTests=false"}
}

// readGradle takes no display name, which Gradle prints in place of a method but does not select by.
func readGradle(test, task string) (selection, bool) {
	m := gradleName.FindStringSubmatch(test)
	runsOnDevice := strings.HasSuffix(task, "AndroidTest")
	if m == nil || runsOnDevice || task != "" && !gradleTask.MatchString(task) {
		return selection{}, false
	}
	nested := strings.ReplaceAll(strings.TrimSuffix(" > "+m[2], " > "), " > ", "$")
	method := cmp.Or(m[3], m[4])
	return selection{scope{name: cmp.Or(task, "test")}, m[1] + nested + "." + method + casePattern(m[5])}, !isMadeUp(method)
}

func writeGradle(task scope, patterns []string) []string {
	words := []string{"./gradlew", task.name}
	for _, pattern := range patterns {
		words = append(words, "--tests", pattern)
	}
	return words
}

// casePattern selects a case by its number. One with a name may hold the patterns' own marks, so all are run.
func casePattern(name string) string {
	if name == "" || caseNumber.MatchString(name) {
		return name
	}
	return "[*]"
}

// isMadeUp knows the names under which the failure of a whole class is reported.
func isMadeUp(method string) bool {
	return method == "initializationError" || method == "executionError" || method == "classMethod"
}
