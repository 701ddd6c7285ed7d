package fake

import (
	"fmt"
	"strings"
)

// The sample's jobs: a red one, and a green one of the same build.
const (
	SampleJob      = "5a3b1e00-c0de-4d0c-8a11-0123456789ab"
	SampleGreenJob = "6b4c2f11-c0de-4d0c-8a11-0123456789ab"
)

// SampleJobs returns invented jobs that show the usual kinds of failure.
func SampleJobs() []Job {
	red := Job{ID: SampleJob, Queue: "ubuntu.2204.amd64.open"}.SentBy(SampleBuild, 0, 1)
	green := Job{ID: SampleGreenJob, Queue: "windows.11.amd64.open", Created: "2026-03-04T10:01:30.4560000+00:00"}.SentBy(SampleBuild, 1, 1)
	for _, area := range strings.Fields("Buffers Config Core Crypto Formats Hosting Linq Logging Numerics Text Threading Xml") {
		name := "Widget." + area + ".Tests"
		body := fmt.Sprintf("=== TEST EXECUTION SUMMARY ===\n   %s  Total: 212, Errors: 0, Failed: 0, Skipped: 1, Time: 9.4s\n", name)
		red.Items = append(red.Items, Item{Name: name, Console: Console(red.ID, name, body, 0)})
		green.Items = append(green.Items, Item{Name: name, Console: Console(green.ID, name, body, 0)})
	}
	for i, name := range []string{"Widget.Net.Tests", "Widget.Net.Tests.Http2", "Widget.Net.Tests.Http3"} {
		it := Item{Name: name, Exit: 1, Console: Console(red.ID, name, fmt.Sprintf(sampleTestFailure, name, 0xA7+i), 1)}
		if i == 0 {
			it.Files = []File{{"results/testResults.xml", sampleReport}, {"msbuild.binlog", "\x1f\x8b\x08\x00\x00\x00sample"}}
		}
		red.Items = append(red.Items, it)
	}
	red.Items = append(red.Items,
		Item{Name: "Widget.Interop.Tests", Exit: 134, Console: Console(red.ID, "Widget.Interop.Tests", sampleCrash, 134), Files: []File{{"core.1000.2291", "\x7fELF\x00\x00sample"}}},
		Item{Name: "Widget.IO.Tests", Exit: -3, Console: Console(red.ID, "Widget.IO.Tests", sampleTimeout, -3)},
		Item{Name: "Widget.Device.Tests", Exit: -1, DeadLettered: true},
	)
	return []Job{red, green}
}

// Console wraps a command's output in the lines that Helix adds.
func Console(job, item, output string, exit int) string {
	header := fmt.Sprintf("Console log: '%s' from job %s workitem 99999999-8888-4777-8666-555555555555 (ubuntu.2204.amd64.open) executed on machine a00XY12\n", item, job)
	if exit == -3 {
		return header + output + "[EXECUTION TIMED OUT]\nExit Code:-3Executor timed out after 900 seconds and was killed\n" +
			fmt.Sprintf("['%s' WORK ITEM LOG TRUNCATED: Command timed out, and was killed]\n", item)
	}
	return header + output + fmt.Sprintf("['%s' END OF WORK ITEM LOG: Command exited with %d]\n", item, exit)
}

const sampleTestFailure = `+ ./RunTests.sh --runtime-path /datadisks/disk1/work/B%[2]X/p
  Discovering: %[1]s
  Starting:    %[1]s
    Widget.Net.Tests.Dial.Retries [FAIL]
      Assert.Equal() Failure: Values differ
      Expected: 3
      Actual:   2
      Stack Trace:
        /_/src/Widget.Net/tests/Dial.cs(88,0): at Widget.Net.Tests.Dial.Retries()
  Finished:    %[1]s
=== TEST EXECUTION SUMMARY ===
   %[1]s  Total: 3, Errors: 0, Failed: 1, Skipped: 1, Time: 4.1s
`

const sampleReport = `<?xml version="1.0" encoding="utf-8"?>
<assemblies>
  <assembly name="Widget.Net.Tests.dll" total="3" passed="1" failed="1" skipped="1" errors="0">
    <collection name="Dial">
      <test name="Widget.Net.Tests.Dial.Connects" type="Widget.Net.Tests.Dial" method="Connects" time="0.021" result="Pass" />
      <test name="Widget.Net.Tests.Dial.OverIPv6" type="Widget.Net.Tests.Dial" method="OverIPv6" time="0" result="Skip"><reason>No IPv6 on this machine</reason></test>
      <test name="Widget.Net.Tests.Dial.Retries" type="Widget.Net.Tests.Dial" method="Retries" time="1.25" result="Fail">
        <failure exception-type="Xunit.Sdk.EqualException">
          <message>Assert.Equal() Failure: Values differ
Expected: 3
Actual:   2</message>
          <stack-trace>   at Widget.Net.Tests.Dial.Retries() in /_/src/Widget.Net/tests/Dial.cs:line 88</stack-trace>
        </failure>
      </test>
    </collection>
  </assembly>
</assemblies>
`

const sampleCrash = `  Starting:    Widget.Interop.Tests
Fatal error. System.AccessViolationException: Attempted to read or write protected memory.
   at Widget.Interop.Native.CopyFrame(IntPtr, Int32)
   at Widget.Interop.FrameBuffer.CopyTo(Byte[], Int32)
   at Widget.Interop.FrameBuffer.ToArray()
   at Widget.Interop.FrameReader.ReadPayload(Widget.Interop.FrameHeader)
   at Widget.Interop.FrameReader.Read()
   at Widget.Interop.Channel.Receive()
   at Widget.Interop.Tests.Frames.RoundTrip(Byte[])
   at Widget.Interop.Tests.Frames.CopiesEmptyFrame()
   at System.RuntimeMethodHandle.InvokeMethod(System.Object, Void**, System.Signature, Boolean)
   at System.Reflection.MethodBaseInvoker.InvokeWithNoArgs(System.Object, System.Reflection.BindingFlags)
   at System.Threading.ThreadPoolWorkQueue.Dispatch()
   at System.Threading.Thread.StartCallback()
./RunTests.sh: line 180:  2291 Aborted                 (core dumped) dotnet exec xunit.console.dll
exit code 134 means SIGABRT Abort. Managed or native assert, or runtime check such as heap corruption, caused call to abort(). Core dumped.
`

const sampleTimeout = `  Starting:    Widget.IO.Tests
   Widget.IO.Tests: [Long Running Test] 'Widget.IO.Tests.Watcher.SeesRename', Elapsed: 00:12:03
   Widget.IO.Tests: [Long Running Test] 'Widget.IO.Tests.Watcher.SeesRename', Elapsed: 00:14:03
`
