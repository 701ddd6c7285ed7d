package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/digest"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/patch"
)

// A link ties a failure to a patch.
type link struct {
	strength   strength
	file       *patch.File // through which it does
	reason     string      // a sentence
	isManifest bool
}

type strength int

const (
	unlinked strength = iota
	related           // the change edits what the failure is about, which may be chance
	named             // the error names what the change adds or removes
	edited            // the change edits the failing line or test, so no excuse holds but the base's own failure
	written           // the change wrote what fails, so no other run is needed to blame it
)

// nearLines is how far from an edit an error is still taken to be at it.
const nearLines = 3

func linkf(s strength, file *patch.File, format string, parts ...any) link {
	return link{strength: s, file: file, reason: fmt.Sprintf(format, parts...)}
}

// linkTo returns the strongest link of a failure to a patch.
func (o *Occurrence) linkTo(p *patch.Patch) link {
	if o.Failure.Test != "" && len(p.Files) > 0 {
		if file := p.AddsTest(o.test()); file != nil {
			return linkf(written, file, "This change adds the test, in %s.", file.Path)
		}
	}
	return o.linkOfOldTest(p)
}

// linkOfOldTest is linkTo for a test that other runs have too, so that the patch can only add a namesake.
func (o *Occurrence) linkOfOldTest(p *patch.Patch) link {
	if len(p.Files) == 0 {
		return link{}
	}
	found := []link{o.linkByName(p)}
	if o.Failure.Category != classify.InfrastructureError { // whose position is only where it struck
		found = append(found, o.linkByTest(p), o.linkByPosition(p), o.linkByInputs(p))
	} else if o.fault() == localFault || o.lineAfterFault() != nil || o.editsTimeLimit(p) {
		found = append(found, o.linkByInputs(p))
	}
	return slices.MaxFunc(found, func(a, b link) int { return int(a.strength - b.strength) })
}

func (o *Occurrence) test() patch.Test {
	if o.knownTest == nil {
		o.knownTest = new(patch.NewTest(o.Failure.Test, o.Failure.File, o.Failure.Line))
	}
	return *o.knownTest
}

func (o *Occurrence) linkByTest(p *patch.Patch) link {
	if o.Failure.Test == "" {
		return link{}
	}
	if file := p.EditsTest(o.test()); file != nil && p.AddsTest(o.test()) == nil {
		return linkf(edited, file, "This change edits the test, in %s.", file.Path)
	}
	if file := p.Subject(o.test()); file != nil {
		return linkf(related, file, "This change edits %s, which the test covers.", file.Path)
	}
	if file := p.EditsAround(o.test()); file != nil {
		return linkf(related, file, "This change edits %s, which holds the test.", file.Path)
	}
	return link{}
}

func (o *Occurrence) linkByPosition(p *patch.Patch) link {
	f := o.Failure
	file, isBuild := p.Find(f.File, f.Test), f.Category == classify.BuildFailure
	switch {
	case file == nil:
		return link{}
	case isBuild && f.Declared:
		return linkf(written, file, "This change edits %s.", file.Path)
	case file.EditsWithin(f.Line, 0) && isBuild:
		return linkf(written, file, "The error is at %s:%d, a line that this change edits.", file.Path, f.Line)
	case file.EditsWithin(f.Line, 0):
		return linkf(edited, file, "The error is at %s:%d, a line that this change edits.", file.Path, f.Line)
	case f.Test != "" && (file.IsTest || !file.EditsCode):
		return link{} // it edits another test, or only comments, which a linter may mind but a test cannot
	case isBuild && file.Unread:
		return linkf(named, file, "The error is in %s, which this change edits.", file.Path)
	case file.EditsWithin(f.Line, nearLines):
		return linkf(named, file, "The error is at %s:%d, beside a line that this change edits.", file.Path, f.Line)
	}
	return linkf(related, file, "The error is in %s, which this change edits.", file.Path)
}

var (
	saysMissing = regexp.MustCompile(`(?i)undefined|not defined|unresolved|unbound|unknown|cannot find|can't find|could not (?:find|resolve)|` +
		`unable to (?:find|locate|resolve)|not found|no such|has no |no (?:module|method|member|attribute|matching)|does not (?:exist|contain|have)|` +
		`is not a (?:function|member)|cannot (?:import|resolve|load)|KeyError|NameError|uninitialized|not in this registry`)
	quotedName = regexp.MustCompile("['\"`‘]([^'\"`’\\s]{3,})['\"`’]")
	// The word after one of these is a name, though nothing else sets it apart.
	introducedName = regexp.MustCompile(`(?:undefined:|symbol: +\w+|package|host:?|spawn|module|constant|value|image|gem|crate|for) +([\w-]{3,})(?:$|[\s(:,])|` +
		`([\w-]{3,}): (?:command )?not found`)
	compoundName = regexp.MustCompile(`\w[./_-]\w|^\d{4,}$`)
	port         = regexp.MustCompile(`(?:[\w\]]:|\bport )(\d{4,5})\b`)
	framePath    = regexp.MustCompile(`\S+\.\w+[:(]\d+\S*`)
)

// namesIn returns what an error speaks of. It takes no plain word, since any large patch has those too.
func namesIn(text string) (found []string) {
	text = framePath.ReplaceAllString(text, "")
	for _, m := range quotedName.FindAllStringSubmatch(text, -1) {
		found = append(found, patch.Words(m[1])...)
	}
	for _, m := range introducedName.FindAllStringSubmatch(text, -1) {
		found = append(found, m[1]+m[2])
	}
	found = append(found, slices.DeleteFunc(patch.Words(text), func(w string) bool { return !compoundName.MatchString(w) })...)
	for _, name := range found {
		// A host is the start of a URL, a package is before its version, and a member is after its owner.
		first, _, _ := strings.Cut(strings.ReplaceAll(name, "@", "/"), "/")
		found = append(found, first, name[strings.LastIndex(name, "/")+1:])
		if member := name[strings.LastIndex(name, ".")+1:]; !strings.Contains(name, "/") && !commonEnding.MatchString(member) {
			found = append(found, member)
		}
	}
	return append(slices.DeleteFunc(found, func(name string) bool { return len(name) < 3 || commonEnding.MatchString(name) }), submatches(quotedName, text)...)
}

func submatches(pattern *regexp.Regexp, text string) []string {
	return lists.Map(pattern.FindAllStringSubmatch(text, -1), func(m []string) string { return m[1] })
}

var commonEnding = regexp.MustCompile(`^(?:[a-z]{1,3}|\d{1,3}|json|yaml|toml|html|java|version|\w*(?:Error|Exception)|127\.0\.0\.1)$`)

// text is what the failure says.
func (o *Occurrence) text() string {
	f := o.Failure
	if f.Test != "" {
		return f.Message
	}
	return strings.Join(append([]string{f.Title, f.Message}, f.Evidence...), "\n")
}

func (o *Occurrence) linkByName(p *patch.Patch) link {
	text, isTest, kind := o.text(), o.Failure.Test != "", o.fault()
	var candidates []string
	switch {
	case kind == remoteFault:
		candidates = submatches(host, text) // a server that is down fails whatever is asked of it
	case kind == machineFault && o.At.Kind == ci.WorkItem:
		candidates = patch.Words(o.At.Job)[:min(len(patch.Words(o.At.Job)), 1)] // its queue
	case kind == machineFault || kind == billingFault:
		return link{}
	case kind == noFault && !saysMissing.MatchString(text):
		candidates = submatches(port, text)
	default:
		candidates = namesIn(text)
	}
	mayBeInDocs := isTest && saysMissing.MatchString(text) || len(candidates) > 0 && o.concernsDocs(p)
	for _, name := range candidates {
		if edit, ok := p.EditOf(name); ok && (!edit.File.IsDoc || mayBeInDocs) && !(kind == remoteFault && edit.File.IsLock()) {
			verb := map[bool]string{false: "adds to", true: "removes from"}[edit.Removed]
			return linkf(named, edit.File, "The error names %s, which this change %s %s.", name, verb, edit.File.Path)
		}
	}
	for _, name := range patch.Words(text) {
		if file := p.Bumps(name); file != nil && kind == noFault {
			return linkf(related, file, "The error names %s, whose version this change edits in %s.", name, file.Path)
		}
	}
	return link{}
}

// commands returns what the failed step ran, as far as that is known.
func (o *Occurrence) commands() []string {
	commands := []string{ci.StepName(o.At.Part)}
	if o.Digest != nil {
		commands = append(commands, o.Digest.Script...)
	}
	return commands
}

// linkByInputs leaves failed tests alone, which depend on every manifest and so are tied to none.
func (o *Occurrence) linkByInputs(p *patch.Patch) link {
	if o.Failure.Test != "" {
		return link{}
	}
	if file := p.Script(o.commands()); file != nil {
		return linkf(related, file, "This change edits %s, which the step runs.", file.Path)
	}
	isDeterministic := o.Failure.Category == classify.BuildFailure || o.Failure.Category == classify.Unknown
	if file := p.Manifest(append(o.commands(), o.text())); file != nil && isDeterministic {
		return link{related, file, "This change edits " + file.Path + ", which the step reads.", true}
	}
	return link{}
}

var timeLimit = regexp.MustCompile(`(?i)time-?out|max-time`)

// editsTimeLimit is true if a request ran out of time, and the change edits a limit in the step's script.
func (o *Occurrence) editsTimeLimit(p *patch.Patch) bool {
	script := p.Script(o.commands())
	return script != nil && saysLate.MatchString(o.text()) && script.Edits(timeLimit)
}

// linkByLines is for a failure that no rule knows: one of its lines may name a changed file.
func linkByLines(p *patch.Patch, lines []digest.Line) link {
	for _, l := range lines {
		for _, word := range patch.Words(strings.ReplaceAll(l.Text, `\`, "/")) {
			if file := p.Origin(word); file != nil {
				return linkf(related, file, "The step's errors name %s, and this change edits %s.", word, file.Path)
			}
		}
	}
	return link{}
}

var aboutDocs = regexp.MustCompile(`(?i)readme|changelog|markdown|\bdoc(?:s|tests?|umentation)?\b|_docs?\b|sphinx|mkdocs|spell|typos|\blinks?\b|\.md\b|\.rst\b|snippet`)

// concernsDocs is true of a failure that documentation may cause.
func (o *Occurrence) concernsDocs(p *patch.Patch) bool {
	texts := append(o.commands(), o.At.Job, o.Failure.Test, o.Failure.File, o.text())
	runsExamples := o.Digest != nil && slices.ContainsFunc(o.Digest.End, func(l digest.Line) bool { return strings.Contains(l.Text, "doctest") })
	return runsExamples || slices.ContainsFunc(texts, aboutDocs.MatchString) || p.Find(o.Failure.File, "") != nil
}
