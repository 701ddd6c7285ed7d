// Search counts the lines of a file that hold a literal: search LITERAL FILE.
// No command of hlx searches a local file, and the race with ripgrep needs a process to time.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hlx-ci/hlx/internal/logtext"
)

func main() {
	file, err := os.Open(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	found, err := logtext.Search(context.Background(), file, logtext.Query{Pattern: os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	if found.TotalMatches == 0 {
		log.Fatal("no line matches")
	}
	fmt.Println(found.TotalMatches)
}
