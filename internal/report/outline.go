package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hlx-ci/hlx/internal/unpack"
)

// An outline is what the start of an XML or JSON file says, in lower case and without its nesting.
type outline struct {
	root         string          // of XML
	names        map[string]bool // of elements, attributes and keys
	values       []value
	documents    int  // that begin in it
	listsRecords bool // an array of objects, or a repeated element
	broken       bool // by wrong syntax, and not by its end
	ended        bool // it is the whole file, and well-formed
}

type value struct{ name, text string }

// A log may start with a bracket too, as in "[1/9] Building".
var (
	jsonStart = regexp.MustCompile(`^(?:\{\s*["}]|\[\s*[{\["\]])`)
	xmlStart  = regexp.MustCompile(`^<[?!\pL_]`)
)

func outlineOf(head []byte) *outline {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), head) // the head may end inside a character
	text = bytes.TrimSpace(text)
	o := &outline{names: map[string]bool{}}
	switch {
	case jsonStart.Match(text):
		o.readJSON(text)
	case xmlStart.Match(text):
		o.readXML(text)
	}
	o.ended = o.ended && len(head) < unpack.HeadBytes
	return o
}

func (o *outline) addValue(name, text string) {
	o.values = append(o.values, value{name, strings.ToLower(strings.TrimSpace(text))})
}

func (o *outline) addName(name string) string {
	name = strings.ToLower(name)
	o.names[name] = true
	return name
}

func (o *outline) readJSON(text []byte) {
	type level struct {
		isArray, wantsKey bool
		name              string // of the value that comes next
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for open := []level{{}}; ; {
		token, err := decoder.Token()
		if err != nil {
			_, o.broken = errors.AsType[*json.SyntaxError](err)
			o.ended = err == io.EOF && len(open) == 1
			return
		}
		in := &open[len(open)-1]
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		if key, isText := token.(string); isText && in.wantsKey {
			in.name, in.wantsKey = o.addName(key), false
			continue
		}
		if len(open) == 1 {
			o.documents++
		} else {
			in.wantsKey = !in.isArray
		}
		switch token {
		case json.Delim('{'):
			o.listsRecords = o.listsRecords || in.isArray
			open = append(open, level{wantsKey: true})
		case json.Delim('['):
			open = append(open, level{isArray: true, name: in.name})
		case nil:
			o.addValue(in.name, "")
		default:
			o.addValue(in.name, fmt.Sprint(token))
		}
	}
}

func (o *outline) readXML(text []byte) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf") { // decoded by now
			return r, nil
		}
		return charset.NewReaderLabel(label, r)
	}
	elements := map[string]bool{}
	for open := []string{}; ; {
		token, err := decoder.Token()
		if err != nil {
			o.ended = err == io.EOF
			o.broken = !o.ended && decoder.InputOffset() < int64(len(text))
			return
		}
		switch t := token.(type) {
		case xml.StartElement:
			name := o.addName(t.Name.Local)
			if len(open) == 0 {
				o.root = name
				o.documents++
			}
			o.listsRecords = o.listsRecords || elements[name]
			elements[name] = true
			open = append(open, name)
			for _, attribute := range t.Attr {
				o.addValue(o.addName(attribute.Name.Local), attribute.Value)
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if len(bytes.TrimSpace(t)) == 0 {
				continue
			} else if len(open) == 0 {
				o.broken = true
				return
			}
			o.addValue(open[len(open)-1], string(t))
		}
	}
}
