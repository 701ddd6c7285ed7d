package knownissue

import (
	"slices"
	"strings"
)

// What a text must weigh to be a rule, and to be one without its test's name where that is at hand.
const specific, verySpecific = 2, 3

// stock is what tools, runtimes and test frameworks say of failures that have nothing else in common.
var stock = lazyRegexp(`(?i)` + strings.Join([]string{
	// An exception's type, an assertion's name, and an error's code.
	`[\w.$:]*(?:Exception|Error)\b`, `\b(?:Assert|Assertions|StringAssert|CollectionAssert)\.\w+`, `\bexpect\(\w*\)(?:\.\w+)+`, `\bassert\w*`,
	`\b(?-i:SIG[A-Z]+|E[A-Z_]{4,}|[A-Z]{1,6}\d{3,5})\b`, `\(NETCORE_ENGINEERING_TELEMETRY=\w+\)`,
	// The frames and the tools that every program has.
	`\b(?-i:System|Microsoft|Xunit|NUnit|java|jdk|org\.junit|runtime|testing|std|core|node)(?:\.|::|:)[\w.:$<>\x60]+`, `\blib(?:c|pthread|coreclr|system\w*)\b[\w.]*`,
	`\b(?:cmd|powershell|dotnet|testhost|msbuild|node|python)\.(?:exe|dll)\b`, `(?:/usr)?/bin/\w+`, `\b[\w.-]+\.(?:sh|cmd|ps1|targets)\b`,
	// The end of a process or a job.
	`segmentation (?:fault|violation)|core dumped|(?:abort|trace/\w+) trap|illegal instruction|access violation|stack overflow|out of memory|cannot allocate memory`,
	`(?:context )?deadline exceeded|context canceled|(?:has )?exceeded the maximum execution time|ran longer than the maximum time|running on agent.*`,
	`lost communication with the server.*|we stopped hearing from agent.*|(?:runner has )?received a shutdown signal.*|the active test run was aborted|test host process`,
	`the helix work item failed.*|work item \S+ in job|please see the .*|for more (?:information|details).*|see (?:the )?(?:logs?|output|inner).*`,
	`(?:for a test|ensure the done|for async tests|add a timeout value|async callback was not).*`,
	// A runtime's own messages.
	`object reference not set to an instance of an object|invalid memory address or nil pointer dereference|index (?:was )?out(?:side the bounds)? of (?:range|the array)`,
	`one or more errors occurred|has been thrown by the target of an invocation|operation is not valid due to the current state of the object|sequence contains no elements`,
	`attempted to read or write protected memory.*|called .\w+::unwrap\(\). on an? .\w+. value`, `(?:values|strings|collections) differ`, `object\.is equality|deep equality`,
}, "|"))

// stockFault is what is said of the network and the disk. Only a name beside it, such as a host's, makes it specific.
var stockFault = lazyRegexp(`(?i)` + strings.Join([]string{
	`(?:could ?n.t|unable to|failed to) (?:resolve|connect to|access|fetch|download|load)(?: the)?(?: host| server| service index for source)?`,
	`connection (?:was )?(?:reset|refused|closed|aborted)(?: by(?: the)? (?:peer|remote host))?`, `an existing connection was forcibly closed by the remote host`,
	`temporary failure in name resolution|name or service not known|no such host(?: is known)?|network is unreachable|no route to host|broken pipe`,
	`(?:tls|ssl) handshake|the ssl connection could not be established|socket hang up|service unavailable|bad gateway|gateway time-?out|internal server|too many requests`,
	`response status code does not indicate success|the remote end hung up unexpectedly|resource temporarily unavailable|(?:read|write|dial) (?:tcp|udp)|i/o`,
	`no space left on device|(?:there is )?not enough space on the disk|disk (?:is )?full|no such file or directory|permission denied|access is denied|too many open files`,
}, "|"))

var commonWords = strings.Fields(`
	about actual after all and any are aborted bash been before build but call called can canceled cancelled cannot caused check code command complete completed could crash crashed curl
	did does done during equal err errors exceeded execution exit exited expect expected expecting fail failed failing fails failure failures false fatal file finished for found from
	get git goroutine got had has have info into invalid its job killed last left line main make match message minutes most must new nil non none not npm null occurred one only operation out output
	panic panicked powershell process reason received recent result return returned right run running script seconds shell should signal stack status stderr stdout step task terminated test tests than that the
	this thread thrown time timed timeout too tool trace traceback true type unable undefined unexpected unhandled unknown value want wanted warning was were when while with within zero`)

var (
	word = lazyRegexp(`[\pL_][\pL\pN_]*(?:[./:-]+[\pL\pN_]+)*`)
	// A name that a program made up: in camel case, or of several parts.
	identifier = lazyRegexp(`\p{Ll}\p{Lu}|[\pL\pN][_./:]+[\pL]|[\p{Han}\p{Hiragana}\p{Katakana}]{6}`)
	sourceFile = lazyRegexp(`\.(?:go|cs|fs|vb|py|rs|rb|java|kt|[cm]?[jt]sx?|c|cc|cpp|h|swift|php|\w+proj)$`)
)

// weigh says how well a text tells one failure from others. The test's own name counts for nothing,
// and nor does a source file alone, since any error may come from either.
func weigh(text, test string) (weight int) {
	var seen []string
	files, isFault := 0, stockFault().MatchString(text)
	for _, w := range word().FindAllString(stock().ReplaceAllString(stockFault().ReplaceAllString(text, " "), " "), -1) {
		lower := strings.ToLower(w)
		switch {
		case len(w) < 3 || slices.Contains(commonWords, lower) || slices.Contains(seen, lower):
		case test != "" && (strings.Contains(w, shortName(test)) || identifier().MatchString(w) && strings.Contains(test, w)):
		case sourceFile().MatchString(w):
			files = 1
		case identifier().MatchString(w):
			weight += 2
		case !isFault:
			weight++
		}
		seen = append(seen, lower)
	}
	const shortest = 12
	if weight == 0 || len(text) < shortest {
		return min(weight, specific-1)
	}
	return weight + files
}

// WithoutArguments returns the name that the rows of a test share.
func WithoutArguments(test string) string {
	if arguments := strings.IndexAny(test, "(["); arguments > 0 {
		return test[:arguments]
	}
	return test
}

// shortName is the part of a test's name that any runner prints.
func shortName(test string) string {
	parts := strings.FieldsFunc(WithoutArguments(test), func(r rune) bool { return strings.ContainsRune(".:#>›", r) })
	if len(parts) == 0 {
		return test
	}
	return strings.TrimSpace(parts[len(parts)-1])
}

var (
	comparison = lazyRegexp(`(?i)^\W*(?:expected|actual|received|but was|left|right|got|want)\b\W*(.*)`)
	stockValue = lazyRegexp(`(?i)^(?:true|false|null|nil|none|undefined|0|1)?\W*$`)
)

// hasValue is true of an assertion's line with a value that not every assertion has.
func hasValue(line string) bool {
	m := comparison().FindStringSubmatch(line)
	return m != nil && !stockValue().MatchString(m[1])
}
