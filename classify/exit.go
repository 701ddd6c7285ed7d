package classify

import (
	"fmt"
	"strconv"
)

// An Exit says how a process ended.
type Exit struct {
	// Code is the exit code. A Windows status may be negative or unsigned.
	Code int
	// XHarness says that XHarness ran the tests, which gives codes from 70 to 92 a
	// meaning. [Log] also learns this from the log.
	XHarness bool
	// DeadLettered says that Helix gave up on finding a machine to finish the work.
	DeadLettered bool
}

// ExitCode says what an exit code alone tells: a signal, a Windows status, one
// of Helix's negative codes or one of XHarness's. Any other code is [Unknown].
func ExitCode(e Exit) Finding {
	code := int(int32(e.Code))
	category, meaning := exitMeaning(code, e.XHarness)
	spelled := strconv.Itoa(code)
	if code < -0xFFFF {
		spelled = fmt.Sprintf("0x%08X", uint32(code))
	}
	title := "Exit code " + spelled
	switch {
	case e.DeadLettered:
		category, title = InfrastructureError, "Dead-lettered: no machine finished the work item"
	case meaning != "":
		title = fmt.Sprintf("%s (exit code %s)", meaning, spelled)
	}
	f := Finding{Category: category, Signature: signature("exit", title), Title: title, Count: 1}
	if uint32(code) == accessViolation && !e.DeadLettered {
		// One bug, by its Windows name.
		f.Signature = ExitCode(Exit{Code: exitSegfault}).Signature
	}
	return f
}

const (
	exitHelixTimeout = -3
	exitControlC     = -0x3FFFFEC6 // 0xC000013A
	exitInterrupted  = 130
	exitIllegal      = 132
	exitTrapped      = 133
	exitAborted      = 134
	exitBusError     = 135
	exitArithmetic   = 136
	exitKilled       = 137
	exitSegfault     = 139
	exitTerminated   = 143

	accessViolation = 0xC0000005
)

func exitMeaning(code int, xharness bool) (Category, string) {
	if xharness {
		if category, meaning := xharnessMeaning(code); meaning != "" {
			return category, "XHarness: " + meaning
		}
	}
	switch code {
	case -1:
		return InfrastructureError, "Not run to its end, probably dead-lettered by Helix"
	case exitHelixTimeout:
		return Timeout, "Timed out and was killed by Helix"
	case -4:
		return InfrastructureError, "Helix could not run the work item"
	case 124:
		return Timeout, "Timed out"
	case 126:
		return Unknown, "Command not executable"
	case 127, 9009:
		return Unknown, "Command not found"
	case exitInterrupted:
		return Timeout, "SIGINT: interrupted, probably for taking too long"
	case 131:
		return Crash, "SIGQUIT: quit"
	case exitIllegal:
		return Crash, "SIGILL: illegal instruction"
	case exitTrapped:
		return Crash, "SIGTRAP: breakpoint or trap"
	case exitAborted:
		return Crash, "SIGABRT: aborted"
	case exitBusError:
		return Crash, "SIGBUS: bus error"
	case exitArithmetic:
		return Crash, "SIGFPE: arithmetic error"
	case exitKilled:
		return Crash, "SIGKILL: killed, often for lack of memory"
	case exitSegfault:
		return Crash, "SIGSEGV: segmentation fault"
	case exitTerminated:
		return Timeout, "SIGTERM: terminated, probably for taking too long"
	case 159:
		return Crash, "SIGSYS: bad system call"
	}
	return windowsMeaning(uint32(code))
}

func windowsMeaning(status uint32) (Category, string) {
	switch status {
	case 0x80000003:
		return Crash, "Breakpoint"
	case 0x80131506:
		return Crash, "Internal .NET runtime error"
	case 0x80131623:
		return Crash, ".NET FailFast"
	case accessViolation:
		return Crash, "Access violation"
	case 0xC0000017:
		return Crash, "Out of memory"
	case 0xC000001D:
		return Crash, "Illegal instruction"
	case 0xC0000094:
		return Crash, "Division by zero"
	case 0xC00000FD:
		return Crash, "Stack overflow"
	case 0xC0000135:
		return Crash, "A DLL is missing"
	case 0xC000013A:
		return Timeout, "Ctrl-C: interrupted, probably for taking too long"
	case 0xC0000142:
		return InfrastructureError, "A DLL failed to initialize, which points at the machine"
	case 0xC0000374:
		return Crash, "Heap corruption"
	case 0xC0000409, 0xC0000602:
		return Crash, "Fail fast"
	case 0xC0000420:
		return AssertionFailure, "Assertion failure"
	case 0xE0434352:
		return Crash, "Unhandled .NET exception"
	case 0xE06D7363:
		return Crash, "Unhandled C++ exception"
	}
	if status>>16 == 0xC000 {
		return Crash, "Windows error status"
	}
	return Unknown, ""
}

func xharnessMeaning(code int) (Category, string) {
	switch code {
	case 1:
		return TestFailure, "tests failed"
	case 2, 3:
		return Unknown, "invalid arguments"
	case 4:
		return Unknown, "package not found"
	case 70:
		return Timeout, "timed out"
	case 71:
		return Unknown, "general failure"
	case 78:
		return InfrastructureError, "package installation failed"
	case 79:
		return Unknown, "could not read the app bundle"
	case 80:
		return Crash, "the app crashed"
	case 81:
		return InfrastructureError, "device not found"
	case 82:
		return Crash, "the app set no return code"
	case 83:
		return InfrastructureError, "the app failed to launch"
	case 84:
		return InfrastructureError, "copying a file from the device failed"
	case 85:
		return InfrastructureError, "adb found no device"
	case 86:
		return Timeout, "package installation timed out"
	case 87:
		return InfrastructureError, "the app is not signed"
	case 88:
		return InfrastructureError, "simulator failure"
	case 89:
		return InfrastructureError, "device failure"
	case 90:
		return Timeout, "app launch timed out"
	case 91:
		return InfrastructureError, "adb failure"
	case 92:
		return InfrastructureError, "TCP connection to the device failed"
	}
	return Unknown, ""
}
