// Package crashreport reads the *.crashreport.json that .NET's createdump writes when a process dies.
package crashreport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes is the size of the largest report that is read.
	MaxBytes = 32 << 20
	// MaxFrames is how many of the crashed thread's frames are kept, from the innermost.
	MaxFrames = 500

	maxNesting = 16
)

// Why a report was not read, or not to its end.
var (
	ErrNoCrash  = errors.New("no thread in this crash report has crashed: it may be of a process that hung, so open its dump in a debugger")
	ErrDamaged  = errors.New("the crash report is damaged or cut short: download it again")
	ErrTooLarge = errors.New("the crash report is over the limit of 32 MB: open its dump in a debugger")
)

// A Report is what a crash report says of the thread that crashed. Its text is not masked.
type Report struct {
	Process   string
	Exception string // the type of the managed exception, if there was one. A report has no message
	Signal    string // such as SIGSEGV, if it is known
	Frames    []Frame
}

// A Frame may have no name at all.
type Frame struct {
	Method           string // of a managed frame, with its parameters
	Module, Function string // of a native one
	Offset           string // in Module
	Recursive        bool   // it is one of those that a recursion repeats
}

var opening = regexp.MustCompile(`(?s)^\s*\{.*"payload"\s*:\s*\{.*"threads"\s*:\s*\[`)

// Detect knows a report by its first bytes.
func Detect(head []byte) bool {
	const enough = 4 << 10
	head, _ = io.ReadAll(decoded(bytes.NewReader(head[:min(len(head), enough)]))) // from memory, which cannot fail
	return bytes.Contains(head, []byte(`"protocol_version"`)) && opening.Match(head)
}

func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns nil if it found no crashed thread. A report that breaks off after that thread's start comes with an error.
func Read(ctx context.Context, r io.Reader) (*Report, error) {
	text, err := io.ReadAll(io.LimitReader(decoded(r), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, ErrTooLarge
	}
	if !json.Valid(text) {
		text = escapeValues(text)
	}
	p := &parser{ctx: ctx, tokens: json.NewDecoder(bytes.NewReader(text))}
	_, err = p.value("", 0)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && p.hasCrashed:
		return &p.report, ErrDamaged
	case err != nil:
		return nil, ErrDamaged
	case !p.hasCrashed:
		return nil, ErrNoCrash
	}
	return &p.report, nil
}

var valueLine = regexp.MustCompile(`^(\s*"\w+" ?: )(".*")(,?\s*)$`)

// escapeValues mends the names with a quote or a backslash, which createdump writes as they are, one to a line.
func escapeValues(text []byte) (mended []byte) {
	for line := range bytes.Lines(text) {
		isSuspect := bytes.Count(line, []byte(`"`)) > 4 || bytes.Contains(line, []byte(`\`))
		if isSuspect {
			if m := valueLine.FindSubmatch(line); m != nil && !json.Valid(m[2]) {
				value, _ := json.Marshal(string(m[2][1 : len(m[2])-1])) // a string cannot fail
				line = bytes.Join([][]byte{m[1], value, m[3]}, nil)
			}
		}
		mended = append(mended, line...)
	}
	return mended
}

// A parser goes token by token, so that it holds only one thread's frames, and keeps those if the report breaks off.
type parser struct {
	ctx        context.Context
	tokens     *json.Decoder
	frames     []Frame // of the thread being read
	report     Report
	hasCrashed bool
}

// value reads what stands under a key, and returns it if it is a string. An array's elements are under the array's key.
func (p *parser) value(key string, depth int) (string, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return "", err
	}
	if _, opens := token.(json.Delim); !opens {
		text, _ := token.(string)
		return text, nil
	}
	if depth == maxNesting || p.ctx.Err() != nil {
		return "", ErrDamaged
	}
	if token == json.Delim('{') {
		return "", p.object(key, depth+1)
	}
	for p.tokens.More() {
		if _, err := p.value(key, depth+1); err != nil {
			return "", err
		}
	}
	_, err = p.tokens.Token()
	return "", err
}

var signals = map[string]string{
	"0x20000000": "SIGSEGV", "0x30000000": "SIGABRT", "0x50000000": "SIGILL", "0x60000000": "SIGBUS",
	"0x70000000": "SIGFPE", "0x03000000": "SIGTRAP", "0x02000000": "SIGTERM",
}

func (p *parser) object(key string, depth int) error {
	var frame Frame
	var crashed, exception string
	if key == "threads" {
		p.frames = nil
		defer func() {
			if strings.EqualFold(crashed, "true") && !p.hasCrashed {
				p.hasCrashed, p.report.Exception, p.report.Frames = true, exception, p.frames
			}
		}()
	}
	for p.tokens.More() {
		token, err := p.tokens.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		value, err := p.value(name, depth)
		if err != nil {
			return err
		}
		switch name {
		case "process_name":
			p.report.Process = value
		case "ExceptionType":
			p.report.Signal = signals[value]
		case "crashed":
			crashed = value
		case "managed_exception_type":
			exception = value
		case "method_name":
			frame.Method = value
		case "native_module":
			frame.Module = value
		case "unmanaged_name":
			frame.Function = value
		case "native_image_offset":
			frame.Offset = value
		}
	}
	if _, err := p.tokens.Token(); err != nil {
		return err
	}
	isFrame := key == "stack_frames" || key == "repeated_frames"
	if isFrame && frame != (Frame{}) && len(p.frames) < MaxFrames {
		frame.Recursive = key == "repeated_frames"
		p.frames = append(p.frames, frame)
	}
	return nil
}
