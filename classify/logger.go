package classify

import "strings"

// A level is how grave a logger says that a line is.
type level int

const (
	noLevel level = iota
	warningLevel
	errorLevel
)

const (
	loggedTime  = `(?:\d{2,4}[-/ ]\d\d(?:[-/ ]\d{2,4})?[ T])?\d\d:\d\d:\d\d(?:[.,:]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?`
	loggedLevel = `(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL|DBG|INF|WRN|ERR|FTL)`
)

var (
	loggerPrefix = lazyRegexp(`^(?:` +
		`\[?` + loggedTime + `\]?(?:[ :|-]+\[[^\]]*\])?(?:[ :|-]+` + loggedLevel + `\b[\]:]?(?: +<\w+>| +\[[^\]]*\]:?)?(?: +[\w.$]+ +[-:])?| +\d+ +\d+ [VDIWEF] [\w./-]+ *:)?|` + // a time, with logcat's columns
		`\s*\[(?:` + loggedLevel + ` ?|[a-z][\w:-]*)\]|` + // a level, or a task of Ant's
		`\s*(?:trce|dbug|info|warn|fail|crit):(?: [\w.]+\[\d+\])?|` + // .NET
		`(?:DEBUG|INFO)(?: \w+\.py:\d+)?:|` +
		`npm (?:ERR!|error)|E  |remote:|std(?:out|err):|[a-z]+ \||\s*[│╷╵]` +
		`)(?: |$)`)
	errorPrefix   = lazyRegexp(`\b(?:ERROR|SEVERE|FATAL|CRITICAL|FTL|fail:|crit:| [EF] )|^E  |\bERR\]|\[error\]`)
	warningPrefix = lazyRegexp(`(?i)\b(?:warn(?:ing)?|wrn)\b`)
)

// cutLogger takes from a line what loggers and relaying tools put before it. The rest keeps its indentation.
func cutLogger(line string) (rest string, grave level) {
	rest = content(line)
	for prefix := loggerPrefix().FindString(rest); prefix != ""; prefix = loggerPrefix().FindString(rest) {
		rest = rest[len(prefix):]
	}
	switch prefix := strings.TrimSuffix(line, rest); {
	case warningPrefix().MatchString(prefix):
		return rest, warningLevel
	case errorPrefix().MatchString(prefix):
		return rest, errorLevel
	}
	return rest, noLevel
}

// bare returns a line's own words, without a logger's prefix.
func (l Line) bare() string {
	text, _ := cutLogger(l.Line)
	return strings.TrimSpace(text)
}
