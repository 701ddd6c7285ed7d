package names

import "testing"

func TestIsPathOf(t *testing.T) {
	for _, c := range []struct {
		inLog, file string
		want        bool
	}{
		{"./src/dial.go", "src/dial.go", true},
		{`D:\a\1\s\src\Dial.cs`, "src/Dial.cs", true},
		{"net/dial.go", "src/net/dial.go", true},
		{"/home/runner/work/widget/widget/main.go", "main.go", true},
		{"/_/Dial.cs", "Dial.cs", true},
		{"dial.go", "src/dial.go", false},
		{"cmd/tool/main.go", "main.go", false},
		{"oldsrc/dial.go", "src/dial.go", false},
		{"", "src/dial.go", false},
	} {
		if got := IsPathOf(c.inLog, c.file); got != c.want {
			t.Errorf("IsPathOf(%q, %q) = %v", c.inLog, c.file, got)
		}
	}
}
