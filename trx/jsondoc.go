package trx

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
)

// A jsonDoc walks a document once. As with an xmlDoc, the first error ends
// every loop.
type jsonDoc struct {
	decoder *json.Decoder
	err     error
}

func newJSONDoc(text io.Reader) *jsonDoc {
	decoder := json.NewDecoder(&jsonFilter{src: text})
	decoder.UseNumber() // A number that is skipped need not fit a float.
	return &jsonDoc{decoder: decoder}
}

func (d *jsonDoc) fail(err error) {
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	d.err = err
}

func (d *jsonDoc) more() bool { return d.err == nil && d.decoder.More() }

func (d *jsonDoc) token() json.Token {
	if d.err != nil {
		return nil
	}
	token, err := d.decoder.Token()
	d.fail(err)
	return token
}

func (d *jsonDoc) decode(into any) {
	if d.err == nil {
		d.fail(d.decoder.Decode(into))
	}
}

// skip goes token by token. Decoding would buffer the whole value, and a coverage
// map can be most of a file.
func (d *jsonDoc) skip() {
	for depth := 0; d.err == nil; {
		switch d.token() {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth <= 0 {
			return
		}
	}
}

// members yields once for each member of the object or array that comes next,
// and not at all for null. The loop's body must read the member.
func (d *jsonDoc) members(opener json.Delim) iter.Seq[string] {
	return func(yield func(key string) bool) {
		token := d.token()
		if token == nil {
			return
		}
		if token != opener {
			d.fail(errors.New("a value stands where " + opener.String() + " belongs"))
			return
		}
		for d.more() {
			var key string
			if opener == '{' {
				key, _ = d.token().(string)
			}
			if !yield(key) {
				return
			}
		}
		d.token()
	}
}

// finish checks that the document ended well and that nothing follows it.
func (d *jsonDoc) finish() error {
	switch d.err {
	case nil:
		if _, err := d.decoder.Token(); err != io.EOF {
			return errTrailing
		}
		return nil
	case io.ErrUnexpectedEOF:
		return errCutShort
	case errTooDeep:
		return d.err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](d.err); ok {
		return malformed("the JSON has a value of the wrong type, %s, in %s", wrong.Value, cmp.Or(strings.ToLower(wrong.Field), "the report"))
	}
	return malformed("the JSON is not well-formed: %v", d.err)
}

// A jsonFilter limits nesting, and drops the tail of any string so long that it
// would be cut anyway, such as an inline attachment.
type jsonFilter struct {
	src      io.Reader
	depth    int
	inString bool
	escaped  bool
	runBytes int
	// safeAfter is where the last escape ends: no string is cut before it.
	safeAfter int
}

func (f *jsonFilter) Read(p []byte) (int, error) {
	if f.depth > maxDepth {
		return 0, errTooDeep
	}
	n, err := f.src.Read(p)
	kept := 0
	for _, b := range p[:n] {
		if f.keep(b) {
			p[kept] = b
			kept++
		}
		if f.depth > maxDepth {
			return kept, errTooDeep
		}
	}
	return kept, err
}

func (f *jsonFilter) keep(b byte) bool {
	if !f.inString {
		switch b {
		case '"':
			f.inString, f.runBytes, f.safeAfter = true, 0, 0
		case '{', '[':
			f.depth++
		case '}', ']':
			f.depth--
		}
		return true
	}
	wasEscaped := f.escaped
	f.escaped = b == '\\' && !wasEscaped
	if b == '"' && !wasEscaped {
		f.inString = false
		return true
	}
	if f.runBytes >= max(maxRunBytes, f.safeAfter) {
		return false
	}
	f.runBytes++
	switch {
	case f.escaped:
		f.safeAfter = f.runBytes + 1
	case wasEscaped && b == 'u':
		f.safeAfter = f.runBytes + 4
	}
	return true
}
