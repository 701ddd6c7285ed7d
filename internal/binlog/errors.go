package binlog

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/hlx-ci/hlx/internal/lists"
)

func (e loggedError) indexes() []index {
	all := append([]index{e.message, e.subcategory, e.code, e.file, e.project, e.target, e.task}, e.arguments...)
	return slices.DeleteFunc(all, func(at index) bool { return at < firstIndex })
}

// finish gives the errors their text.
func (b *build) finish(ctx context.Context) (*Log, error) {
	wanted := map[index]bool{}
	for _, e := range b.errors {
		for _, at := range e.indexes() {
			wanted[at] = true
		}
	}
	texts, isFull, err := b.texts.find(ctx, wanted)
	if err == nil && !isFull && len(texts) < len(wanted) {
		err = ErrDamaged
	}
	isMissing := func(at index) bool {
		_, ok := texts[at]
		return !ok
	}
	log, room := b.log, maxErrorBytes
	for _, e := range b.errors {
		if room < 0 || slices.ContainsFunc(e.indexes(), isMissing) {
			log.Omitted++
			continue
		}
		message := format(texts[e.message], lists.Map(e.arguments, func(at index) string { return texts[at] }))
		room -= len(message)
		log.Errors = append(log.Errors, Error{
			Message: message, Subcategory: texts[e.subcategory], Code: texts[e.code], File: texts[e.file],
			Line: e.line, Column: e.column, EndLine: e.endLine, EndColumn: e.endColumn,
			Project: texts[e.project], Target: texts[e.target], Task: texts[e.task], Follows: e.follows,
		})
	}
	return &log, err
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{(\d+) *(?:, *-?\d+ *)?(?::[^{}]*)?\}`)

// format fills in a .NET format string. Without arguments, the text is not one.
func format(text string, arguments []string) string {
	if len(arguments) == 0 {
		return text
	}
	var out []byte
	copied := 0
	for _, m := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		out = append(out, text[copied:m[0]]...)
		copied = m[1]
		if isBrace := m[2] < 0; isBrace {
			out = append(out, text[m[0]])
		} else if n, err := strconv.Atoi(text[m[2]:m[3]]); err == nil && n < len(arguments) {
			out = append(out, arguments[n]...)
		} else {
			out = append(out, text[m[0]:m[1]]...)
		}
		if len(out) > maxTextBytes {
			return string(cutAtWord(out))
		}
	}
	return string(out) + text[copied:]
}
