package classify

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// A KnownRule is the rule in the body of a "Known Build Error" issue, as .NET's
// Build Analysis service reads it.
type KnownRule struct {
	// ID is the caller's own name for the rule.
	ID string
	// Doubt, if set, says why a match should not be trusted: the rule is very
	// broad, or could be read only by forgiving what the service does not.
	Doubt string
	// Forgiven is true for the second kind of doubt.
	Forgiven bool

	elements    []element
	source      string
	notConsoles bool
}

// An element is one of the texts that must occur in order.
type element struct {
	matches func(text string) bool
	keys    []string // one is in every match; none if that is not known
}

// ErrNoRule reports a body whose template was left empty.
var ErrNoRule = errors.New("its rule is empty")

var (
	// The service's span is greedy: from the first opening to the last closing.
	wholeSpan     = lazyRegexp("(?s)```(?:json)?\\s*(\\{.*\\})\\s*```")
	eachBlock     = lazyRegexp("(?s)```(?i:jsonc?)?\\s*(\\{.*?\\})\\s*```")
	tooShort      = lazyRegexp(`(?s)^\s*(?:.{0,5}|[A-Za-z]{0,8})\s*$`)
	trailingComma = lazyRegexp(`("(?:[^"\\]|\\.)*")|,\s*([}\]])`)
)

// ParseKnownRule finds the rule in an issue's body. The error says why there is none that can be used.
func ParseKnownRule(id, body string) (*KnownRule, error) {
	problem := errors.New("it has no JSON block")
	if m := wholeSpan().FindStringSubmatch(body); m != nil {
		var w wireRule
		if problem = json.Unmarshal([]byte(m[1]), &w); problem == nil {
			return w.compile(id)
		}
		problem = errors.New("its JSON is not valid")
	}
	for _, m := range slices.Backward(eachBlock().FindAllStringSubmatch(body, -1)) {
		var w wireRule
		if json.Unmarshal([]byte(trailingComma().ReplaceAllString(m[1], "$1$2")), &w) != nil {
			continue
		}
		if rule, err := w.compile(id); err == nil {
			rule.Doubt, rule.Forgiven = "Build Analysis cannot read this rule: "+problem.Error(), true
			return rule, nil
		}
	}
	return nil, problem
}

type wireRule struct {
	ErrorMessage, ErrorPattern    wireTexts
	BuildRetry, ExcludeConsoleLog wireFlag
}

// wireTexts is a string or an array of them.
type wireTexts []string

func (t *wireTexts) UnmarshalJSON(data []byte) error {
	texts := []string{""}
	err := json.Unmarshal(data, &texts[0])
	if err != nil {
		err = json.Unmarshal(data, &texts)
	}
	*t = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	return err
}

// wireFlag refuses null, as the service does.
type wireFlag bool

func (f *wireFlag) UnmarshalJSON(data []byte) error {
	if *f = string(data) == "true"; !bool(*f) && string(data) != "false" {
		return errors.New("not a boolean")
	}
	return nil
}

func (w wireRule) compile(id string) (*KnownRule, error) {
	const maxElements, maxBytes = 50, 10_000
	rule, texts := &KnownRule{ID: id, notConsoles: bool(w.ExcludeConsoleLog)}, w.ErrorMessage
	rule.source = fmt.Sprintf("%q %q %t", w.ErrorMessage, w.ErrorPattern, w.ExcludeConsoleLog)
	if len(w.ErrorPattern) > 0 {
		texts = w.ErrorPattern
	}
	if len(texts) == 0 {
		return nil, ErrNoRule
	} else if len(texts) > maxElements || len(strings.Join(texts, "")) > maxBytes {
		return nil, errors.New("its rule is too long")
	}
	broad := true
	for _, text := range texts {
		e := element{matches: func(s string) bool { return strings.Contains(s, text) }, keys: []string{text}}
		if len(w.ErrorPattern) > 0 {
			var err error
			if e, err = patternElement(text); err != nil {
				return nil, err
			}
		}
		rule.elements = append(rule.elements, e)
		broad = broad && (tooShort().MatchString(text) || slices.ContainsFunc(commonLines, e.matches))
	}
	if broad {
		rule.Doubt = "This rule is very broad, and would match unrelated failures"
	}
	return rule, nil
}

// commonLines are in countless logs, of failures that have nothing in common.
var commonLines = []string{
	"", "##[error]Bash exited with code '1'.", "##[error]Cmd.exe exited with code '1'.", "##[error]PowerShell exited with code '1'.",
	"##[error]Process completed with exit code 1.", "Build FAILED.", "Build failed with 1 error(s)", "Test Run Failed.", "Tests failed", "Error Message:", "Stack Trace:",
	"The operation was canceled.", "##[error]The task has timed out.", "[EXECUTION TIMED OUT]", "Command timed out, and was killed", "Timeout", "Segmentation fault", "Aborted",
	"##[error]The job running on agent NetCore-Public 1 ran longer than the maximum time of 120 minutes.",
	"Work item Some.Tests in job 11111111-2222-4333-8444-555555555555 has failed.", "The Helix Work Item failed. Often this is due to a test crash.",
	"    Some.Tests.Method [FAIL]", "Assert.Equal() Failure: Values differ", "Assert.True() Failure", "Assert.False() Failure", "Expected: True", "Actual:   False",
	"Unhandled exception. System.NullReferenceException: Object reference not set to an instance of an object.",
	"src/File.cs(1,1): error CS9999: ", "error MSB3073: The command", "System.InvalidOperationException : ", "System.Exception : ", "Fatal error.",
}

func patternElement(dotNet string) (element, error) {
	pattern, err := translatePattern(dotNet)
	var re *regexp.Regexp
	if err == nil {
		re, err = regexp.Compile("(?is)" + pattern)
	}
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		return element{}, fmt.Errorf("its pattern cannot be evaluated: %s", failure.Code)
	} else if err != nil {
		return element{}, fmt.Errorf("its pattern cannot be evaluated: %w", err)
	}
	e := element{matches: re.MatchString}
	// The prefilter folds only ASCII.
	if needs := requirementsOf(re.String()); len(needs) > 0 && !strings.ContainsFunc(strings.Join(needs.keys(), ""), func(r rune) bool { return r > '~' }) {
		e.keys = needs.keys()
	}
	return e, nil
}

var dotNetToken = lazyRegexp(`(?s)\\u[[:xdigit:]]{4}|\\c[A-Za-z]|\\.|\(\?#[^)]*\)|\(\?n\)|\(\?'\w+'|-\[|\[\^?\]?|.`)

// translatePattern rewrites what only .NET accepts, and what it reads otherwise than Go does.
func translatePattern(pattern string) (string, error) {
	unicodeClasses := map[string]string{`\w`: `\p{L}\p{Mn}\p{Nd}\p{Pc}`, `\d`: `\p{Nd}`, `\s`: `\s\v\x{85}\p{Z}`}
	var out strings.Builder
	inClass := false
	for rest := pattern; rest != ""; {
		token := dotNetToken().FindString(rest)
		switch {
		case token == "-[" && inClass:
			return "", errors.New("class subtraction")
		case token == "-[", inClass && (token[0] == '[' || token[0] == '('):
			token = token[:1]
		}
		rest = rest[len(token):]
		switch class := unicodeClasses[token]; {
		case token == `\Q` || token == `\_`:
			return "", errors.New(".NET has no " + token)
		case class != "" && inClass:
			token = class
		case class != "":
			token = "[" + class + "]"
		case token == "[" && inClass:
			token = `\[`
		case token[0] == '[' || token == "]":
			inClass = token != "]"
		case token == `\Z`:
			token = "$"
		case token == `\e`:
			token = `\x1b`
		case len(token) == 6 && strings.HasPrefix(token, `\u`):
			token = `\x{` + token[2:] + "}"
		case len(token) == 3 && strings.HasPrefix(token, `\c`):
			token = fmt.Sprintf(`\x%02x`, token[2]&0x1f)
		case token == "(?n)" || strings.HasPrefix(token, "(?#"):
			token = ""
		case strings.HasPrefix(token, "(?'"):
			token = "(?:"
		}
		out.WriteString(token)
	}
	return out.String(), nil
}
