package fake

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"strings"
)

// A Binlog writes the records of an MSBuild binary log.
type Binlog struct {
	bytes.Buffer     // what has been written, unpacked
	texts        int // so far
}

// BuildError is an error to log. Node, TargetID and TaskID tie it to what has started.
type BuildError struct {
	Message, Code, File, Project string
	Arguments                    []string
	Line, Column                 int
	Node, TargetID, TaskID       int
}

// NewBinlog starts one in a format from 18 on.
func NewBinlog(format, oldestReader uint32) *Binlog {
	b := &Binlog{}
	b.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, format), oldestReader))
	return b
}

// FailedBuild returns the file of a build in which the task Csc of the target CoreCompile logs the errors.
func FailedBuild(errors ...BuildError) string {
	b := NewBinlog(26, 18)
	b.Text("DEPLOY_KEY=only-in-the-environment")
	b.Start(1, 4, 0, "CoreCompile")
	b.Start(1, 4, 9, "Csc")
	for _, e := range errors {
		e.Node, e.TargetID, e.TaskID = 1, 4, 9
		b.Error(e)
	}
	b.Finish(false)
	return Gzip(b.String())
}

// Varints writes each number in 32 bits, so that -1 takes 5 bytes.
func Varints(numbers ...int) (out []byte) {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, uint64(uint32(n)))
	}
	return out
}

// Record writes one of any kind.
func (b *Binlog) Record(kind int, content ...[]byte) {
	joined := bytes.Join(content, nil)
	b.Write(Varints(kind, len(joined)))
	b.Write(joined)
}

// Text writes a string record, and returns its index.
func (b *Binlog) Text(text string) int {
	if text == "" {
		return 1
	}
	b.Record(24, []byte(text))
	b.texts++
	return 9 + b.texts
}

// eventFields are those of the flags 0x1, 0x8 and 0x20.
func eventFields(node, target, task int) []byte {
	return append(Varints(node, 2, target, task, 0, 3, -1, 0), 0xff, 0xfe, 0xfd, 0xfc, 0xfb, 0xfa, 0xdc, 0x08, 1)
}

// Start starts a task, or a target if the task's id is 0.
func (b *Binlog) Start(node, targetID, taskID int, name string) {
	kind := 7
	if taskID == 0 {
		kind, taskID = 5, -1
	}
	b.Record(kind, Varints(0x29), eventFields(node, targetID, taskID), Varints(b.Text(name), 0, 0))
}

// Error logs one.
func (b *Binlog) Error(e BuildError) {
	flags, arguments := 0x2d, []byte(nil)
	if len(e.Arguments) > 0 {
		flags, arguments = flags|0x4000, Varints(len(e.Arguments))
		for _, argument := range e.Arguments {
			arguments = append(arguments, Varints(b.Text(argument))...)
		}
	}
	b.Record(9, Varints(flags, b.Text(e.Message)), eventFields(e.Node, e.TargetID, e.TaskID), arguments,
		Varints(0, b.Text(e.Code), b.Text(e.File), b.Text(e.Project), e.Line, e.Column, 0, 0))
}

// Finish ends the build and the file.
func (b *Binlog) Finish(succeeded bool) {
	result := []byte{0}
	if succeeded {
		result[0] = 1
	}
	b.Record(2, Varints(0x29), eventFields(-1, -1, -1), result)
	b.WriteByte(0)
}

// Gzip packs a file.
func Gzip(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	w.Write([]byte(content))
	w.Close()
	return packed.String()
}

// A Crash is a process's death, as createdump reports it.
type Crash struct {
	Exception string // the managed one's type, if any
	Type      string // such as 0x20000000 for SIGSEGV; that of a managed exception by default
	// Frames follow the crash handler's. Each is a method, "module!function", or "*" and the methods of a recursion, divided by "|".
	Frames []string
	Base   int // of the addresses, which differ from one machine to the next
}

// Report returns the *.crashreport.json. Like createdump, it escapes nothing.
func (c Crash) Report() string {
	exception, kind := "", c.Type
	if c.Exception != "" {
		exception = fmt.Sprintf("\"managed_exception_type\": \"%s\",\n    \"managed_exception_hresult\": \"0x80131509\",\n    ", c.Exception)
	}
	if kind == "" {
		kind = "0x05000000"
	}
	return fmt.Sprintf(`{
 "payload" : {
  "protocol_version": "1.0.0",
  "configuration" : {
   "architecture": "amd64",
   "version": "10.0.0"
  },
  "process_name": "Widget.Tests.dll",
  "threads" : [
   {
    "is_managed": "true",
    "crashed": "false",
    "native_thread_id": "0x%x",
    "stack_frames" : [%s]
   },
   {
    "is_managed": "true",
    "crashed": "true",
    %s"native_thread_id": "0x%x",
    "ctx" : {"IP": "0x%x", "SP": "0x7ffd0000", "BP": "0x7ffd0010"},
    "stack_frames" : [%s]
   }
  ]
 },
 "parameters" : {
  "ExceptionType": "%s"
 }
}
`, c.Base+1, c.frames([]string{"Widget.Idle.Wait()"}), exception, c.Base+2, c.Base,
		c.frames(append([]string{"libc.so.6!wait4", "libcoreclr.so!", "libcoreclr.so!"}, c.Frames...)), kind)
}

func (c Crash) frames(all []string) string {
	var frames []string
	for i, text := range all {
		fields := fmt.Sprintf(`"module_address": "0x%x", "stack_pointer": "0x7ffd0000", "native_address": "0x%x", "native_offset": "0x%x",`, c.Base, c.Base+i, c.Base+i)
		module, function, isNative := strings.Cut(text, "!")
		switch cycle, recurs := strings.CutPrefix(text, "*"); {
		case recurs:
			fields = fmt.Sprintf(`"repeated": "0x%x", "repeated_frames" : [%s]`, c.Base+999, c.frames(strings.Split(cycle, "|")))
		case !isNative:
			fields += "\n\"is_managed\": \"true\", \"token\": \"0x6000001\", \"il_offset\": \"0x1\",\n\"method_name\": \"" + text + "\",\n\"filename\": \"Widget.dll\""
		case function != "":
			fields += "\n\"unmanaged_name\": \"" + function + "\","
			fallthrough
		default:
			fields += "\n\"is_managed\": \"false\",\n\"native_module\": \"" + module + "\""
		}
		frames = append(frames, "\n{\n"+fields+"\n}")
	}
	return strings.Join(frames, ",")
}
