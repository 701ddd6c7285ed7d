package trx

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// An xmlDoc walks a document once, from the top down. After the first error
// every loop ends and all text is empty, so readers need no checks of their own.
type xmlDoc struct {
	filter  *xmlFilter
	decoder *xml.Decoder
	open    []xml.Name
	err     error
}

// An element is a start tag. Names are matched without their namespace.
type element struct {
	name  string
	attrs []xml.Attr
}

var declaration = regexp.MustCompile(`^<\?xml\s[^<>\n]*\?>`)

func newXMLDoc(text *bufio.Reader) *xmlDoc {
	// The declaration has had its say, and the decoder would refuse version 1.1.
	head, _ := text.Peek(256)
	text.Discard(len(declaration.Find(head)))

	d := &xmlDoc{filter: &xmlFilter{src: text}}
	d.decoder = xml.NewDecoder(d.filter)
	d.decoder.CharsetReader = alreadyUTF8
	return d
}

// readXML has read fill in result, then checks the rest of the document.
func readXML[T any](text *bufio.Reader, result *T, read func(*xmlDoc, element, *T)) error {
	d := newXMLDoc(text)
	read(d, d.root(), result)
	d.skipTo(0)
	for token := d.next(); token != nil; token = d.next() {
		switch token := token.(type) {
		case xml.StartElement:
			return errTrailing
		case xml.CharData:
			// Padding, such as NUL bytes, arrives as the replacement character.
			if len(bytes.Trim(token, " \t\r\n"+replacement)) > 0 {
				return errTrailing
			}
		}
	}
	return d.err
}

// next returns nil at the end of the file or after an error. It matches tags
// itself because Decoder.Token also resolves namespaces, which is slow.
func (d *xmlDoc) next() xml.Token {
	if d.err != nil {
		return nil
	}
	token, err := d.decoder.RawToken()
	if err != nil {
		d.err = d.explain(err)
		return nil
	}
	switch tag := token.(type) {
	case xml.StartElement:
		if d.open = append(d.open, tag.Name); len(d.open) > maxDepth {
			d.err = errTooDeep
			return nil
		}
	case xml.EndElement:
		last := len(d.open) - 1
		if last < 0 || d.open[last] != tag.Name {
			d.err = d.notWellFormed("unexpected </" + tag.Name.Local + ">")
			return nil
		}
		d.open = d.open[:last]
	}
	return token
}

func (d *xmlDoc) explain(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case err == io.EOF && len(d.open) == 0:
		return nil
	case err == io.EOF, isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return errCutShort
	case isSyntax:
		return d.notWellFormed(syntax.Msg)
	}
	return d.notWellFormed(err.Error())
}

func (d *xmlDoc) notWellFormed(why string) error {
	line, _ := d.decoder.InputPos()
	return malformed("the XML is not well-formed on line %d: %s", line+d.filter.droppedLines, why)
}

func (d *xmlDoc) root() element {
	for token := d.next(); token != nil; token = d.next() {
		if tag, ok := token.(xml.StartElement); ok {
			return element{tag.Name.Local, tag.Attr}
		}
	}
	if d.err == nil {
		d.err = errCutShort
	}
	return element{}
}

// children yields the children of the element that was last yielded. Whatever
// the loop's body leaves unread of a child is skipped.
func (d *xmlDoc) children() iter.Seq[element] {
	return func(yield func(element) bool) {
		for depth := len(d.open); len(d.open) >= depth && depth > 0 && d.err == nil; {
			if tag, ok := d.next().(xml.StartElement); ok {
				if !yield(element{tag.Name.Local, tag.Attr}) {
					return
				}
				d.skipTo(depth)
			}
		}
	}
}

func (d *xmlDoc) skipTo(depth int) {
	for len(d.open) > depth && d.err == nil {
		d.next()
	}
}

// text reads the rest of the current element. It keeps more than a result can
// hold, because blank lines are trimmed later.
func (d *xmlDoc) text() string {
	return d.textAround(func(element) {})
}

// textAround is text, less whatever visit reads of each descendant.
func (d *xmlDoc) textAround(visit func(element)) string {
	const limit = 2 * maxTextBytes
	var text strings.Builder
	for depth := len(d.open); len(d.open) >= depth && d.err == nil; {
		switch token := d.next().(type) {
		case xml.CharData:
			text.Write(token[:min(len(token), limit+1-text.Len())])
		case xml.StartElement:
			visit(element{token.Name.Local, token.Attr})
		}
	}
	return clip(text.String(), limit)
}

// output appends the rest of the current element, which is a test's output.
func (d *xmlDoc) output(to *excerpt) {
	for depth := len(d.open); len(d.open) >= depth && d.err == nil; {
		if text, ok := d.next().(xml.CharData); ok {
			to.write(string(text))
		}
	}
	to.endLine()
}

// failure reads the message and stack trace children that TRX, xUnit and NUnit
// share, or else takes the element's own text as the message.
func (d *xmlDoc) failure() (f failure) {
	own := d.textAround(func(child element) {
		switch child.name {
		case "message", "Message":
			f.message = d.text()
		case "stack-trace", "StackTrace":
			f.stack = d.text()
		}
	})
	if f.message == "" {
		f.message = strings.TrimSpace(own)
	}
	return f
}

func (e element) attr(name string) string {
	for i := range e.attrs {
		if a := &e.attrs[i]; a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

// has reports whether any of the named attributes has a value.
func (e element) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return e.attr(name) != "" })
}

// declares reports whether the element declares a namespace that holds part.
func (e element) declares(part string) bool {
	return slices.ContainsFunc(e.attrs, func(a xml.Attr) bool {
		return (a.Name.Local == "xmlns" || a.Name.Space == "xmlns") && strings.Contains(a.Value, part)
	})
}
