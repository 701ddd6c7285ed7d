package logtext

import (
	"net/netip"
	"regexp"
	"strings"
	"sync"
)

// This file knows the things that vary from run to run.

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// numberLength measures the digits with which text starts, and their decimals.
func numberLength(text string) int {
	return max(shapeLength(text, "9"), shapeLength(text, "9.9"))
}

func wordLength(text string) int {
	n := numberLength(text)
	for n < len(text) && (isDigit(text[n]) || isLetter(text[n]) || text[n] == '_' || text[n] >= 0x80) {
		if n += max(numberLength(text[n:]), 1); !isDigit(text[0]) && n < len(text) && text[n] == '.' {
			break
		}
	}
	return n
}

// shapeLength measures a prefix in which each 9 stands for a run of digits, and each x for a hexadecimal one. It is 0 if there is none.
func shapeLength(text, shape string) (n int) {
	for i := range len(shape) {
		from := n
		switch {
		case shape[i] == '9':
			for n < len(text) && isDigit(text[n]) {
				n++
			}
		case n == len(text):
		case shape[i] == text[n], shape[i] == 'x' && isHexDigit(text[n]):
			n++
		}
		if n == from {
			return 0
		}
	}
	return n
}

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isHex(word string) bool { return strings.Trim(word, "0123456789abcdefABCDEF") == "" }

// varyingLength measures a GUID, a date, a time, a host, a port or a line number at the start of text.
// In a comparison, a date without a time is a value, and so is a public address without a port.
func varyingLength(text, before string, compares, dated bool) int {
	if text[0] == ':' {
		if n := max(shapeLength(text, "::1:9"), shapeLength(text, ":::9")); n > 0 && before == "" {
			return n
		}
		// After a host comes its port, and after a file its line and column.
		if before != "" && (strings.Contains(before, ".") || strings.HasSuffix(before, "localhost")) {
			return shapeLength(text, ":9")
		}
		return 0
	}
	if n := shapeLength(text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"); n > 0 || !isDigit(text[0]) {
		return n
	}
	if after := shapeLength(text, "9"); after == len(text) || strings.IndexByte("-/:.", text[after]) < 0 {
		return 0
	}
	for _, shape := range []string{"9-9-9T9:9", "9-9-9", "9/9/9", "9:9:9", "9.9.9.9"} {
		if n := shapeLength(text, shape); n >= len("0:00:00") {
			isDate := shape == "9-9-9" || shape == "9/9/9"
			isPublic := shape == "9.9.9.9" && !strings.HasPrefix(text[n:], ":") && !isPrivate(text[:n])
			if compares && (isDate && !dated || isPublic) {
				return 0
			}
			n += shapeLength(text[n:], ":9")
			n += shapeLength(text[n:], ".9")
			return n + max(shapeLength(text[n:], "Z"), shapeLength(text[n:], "+9:9"))
		}
	}
	return 0
}

func isPrivate(address string) bool {
	ip, err := netip.ParseAddr(address)
	return err == nil && (ip.IsPrivate() || ip.IsLoopback() || ip.IsUnspecified())
}

// isUnixTime recognises the seconds since 1970 of these decades, or their fractions.
func isUnixTime(number string) bool {
	whole, _, _ := strings.Cut(number, ".")
	return len(whole) >= 10 && len(whole)%3 == 1 && whole > "15" && whole < "20"
}

// hasPythonTime recognises the repr of a datetime that has seconds.
func hasPythonTime(text string) bool {
	return shapeLength(text, "datetime.datetime(9, 9, 9, 9, 9, 9") > 0
}

func hasClock(line string) bool {
	for at := range len(line) {
		if line[at] == ':' && at > 0 && shapeLength(line[at-1:], "9:9:9") >= len("0:00:00") {
			return true
		}
	}
	return false
}

func compares(line string) bool {
	for _, sign := range []string{"xpect", "ctual", "ssert", "want", "got", "eceived", "but was", "==", "!=", "left:", "right:"} {
		if strings.Contains(line, sign) {
			return true
		}
	}
	return line[0] == '-' || line[0] == '+' // of a diff
}

func isUnit(word string) bool {
	switch word {
	case "ns", "us", "µs", "ms", "s", "m", "h", "hms", "m.s", "hm.s", "sec", "secs", "min",
		"milliseconds", "millis", "second", "seconds", "minute", "minutes":
		return true
	}
	return false
}

func isCalendarWord(word string) bool {
	switch word {
	case "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
		"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "AM", "PM", "UTC", "GMT", "PST", "PDT", "EST", "EDT":
		return true
	}
	return false
}

// isPlatform recognises the name of an operating system or of a processor.
func isPlatform(word string) bool {
	switch strings.ToLower(word) {
	case "linux", "windows", "win", "osx", "macos", "darwin", "musl", "x64", "x86", "x86_64", "amd64", "arm", "arm64", "aarch64":
		return true
	}
	return false
}

// namesID is true of a word that a varying number follows.
func namesID(word string) bool {
	switch strings.ToLower(word) {
	case "pid", "tid", "port", "line", "column", "thread", "goroutine", "process", "worker", "seed", "fd":
		return true
	}
	return false
}

// isGenerated recognises an address, a hash, or a name that a program made up.
func isGenerated(word string) bool {
	if !strings.ContainsAny(word, "0123456789") {
		return false
	}
	if digits, ok := strings.CutPrefix(word, "0x"); ok {
		isStatus := len(digits) == 8 && (strings.HasPrefix(digits, "800") || strings.HasPrefix(digits, "8013") || strings.EqualFold(digits[:4], "c000"))
		return len(digits) > 2 && !isStatus
	}
	changes, run, longestRun := 0, 0, 0
	for i := range len(word) {
		if run++; !isDigit(word[i]) {
			run = 0
		}
		longestRun = max(longestRun, run)
		if i > 0 && isDigit(word[i]) != isDigit(word[i-1]) {
			changes++
		}
	}
	return len(word) >= 7 && (isHex(word) || changes >= 3 && !identifier().MatchString(word) || longestRun >= 6)
}

// identifier matches the likes of Utf8ToUtf16, whose letters form words.
var identifier = lazy(`^(?:(?:_|[A-Za-z][a-z]+)+\d*)+$`)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
