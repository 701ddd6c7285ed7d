package editor

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

func commandLine(hx string, buffers []*buffer) []string {
	words := []string{hx, "--"}
	for _, b := range buffers {
		words = append(words, b.argument(b.path))
	}
	return words
}

// argument always gives a column, or hx would read the file m:7 at line 9 as the file m.
func (b *buffer) argument(path string) string {
	if b.LineNumber == nil {
		return path
	}
	// hx prefers a file that is named like the whole argument, so spell the column until none is.
	for column := "1"; ; column = "0" + column {
		argument := fmt.Sprintf("%s:%d:%s", path, *b.LineNumber, column)
		if _, err := os.Lstat(argument); err != nil {
			return argument
		}
	}
}

// withCommand adds what the user can run instead. That makes its own copies, since ours are gone by then.
func withCommand(problem error, buffers []*buffer) error {
	var copies, arguments string
	for i, b := range buffers {
		if !b.Temporary {
			arguments += " " + quote(b.argument(b.path))
			continue
		}
		folder, name := `"$d"/`+strconv.Itoa(i+1), "/"+copyName(b.File)
		copies += fmt.Sprintf("mkdir %s && git -C %s cat-file blob %s >%s && ", folder, quote(b.blob.dir), b.blob.id, folder+quote(name))
		arguments += " " + folder + quote(b.argument(name))
	}
	command := "hx --" + arguments
	if copies != "" {
		command = `d=$(mktemp -d) && ` + copies + `find "$d" -type f -exec chmod a-w {} + && ` + command + `; rm -rf "$d"`
	}
	return cannot("%v. To open the files by hand, run:\n%s", problem, command)
}

var plainWord = regexp.MustCompile(`^[\w/.:-]+$`)

// quote makes text one word of a POSIX shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
