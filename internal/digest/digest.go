// Package digest keeps enough of a step's log to tell whether another run of the step printed the same errors.
// It knows no tool, and so also finds failures that no rule recognises.
package digest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/lists"
)

// A Digest is a bounded summary of a log.
type Digest struct {
	// Script is what the step ran, if the runner echoed it.
	Script []string
	// Seen has a hash of each line that looks like an error, or that names a file beside one.
	Seen map[uint64]Tally
	// Open is those of the lines that are not part of a failure which was found.
	Open []Line
	// End is the last lines that say anything.
	End []Line
	// Named is how many failures were found by a rule, and not guessed.
	Named int
	// StoppedEarly is true if a tool says that it left tests or modules out after a failure.
	StoppedEarly bool `json:",omitempty"`
	// Cut is true if the log had more such lines than are kept.
	Cut bool
	// Uploads is how many of a work item's files were fetched because the log does not say why it failed.
	Uploads int `json:",omitempty"`
	// UploadsUnread is true if a file that may say why was not read, or not to its end.
	UploadsUnread bool `json:",omitempty"`
	// UploadsUnlisted is true if such files were looked for, and Helix has no list of them.
	UploadsUnlisted bool `json:",omitempty"`
}

// A Tally is how often a line was printed, and the highest number of failures that it counted.
type Tally struct{ Times, Count int }

// A Line is one of a log, without its time.
type Line struct {
	Hash   uint64 `json:",omitempty"` // in Seen, for an open line
	Number int
	Text   string
	// IsError is false of a line that only names a file.
	IsError bool `json:",omitempty"`
	// IsEcho is true of a line that only retells the failures which were found, or sums them up.
	IsEcho bool `json:",omitempty"`
}

// Encode returns the form in which backends pass a digest on and cache it.
func (d *Digest) Encode() []byte {
	encoded, _ := json.Marshal(d) // strings and numbers cannot fail
	return encoded
}

// Decode returns nil if there is no digest.
func Decode(encoded []byte) (d *Digest) {
	if json.Unmarshal(encoded, &d) != nil {
		return nil
	}
	return d
}

// Without returns the open lines that none of the others has as often, or with as high a count.
func (d *Digest) Without(others ...*Digest) []Line {
	return slices.DeleteFunc(slices.Clone(d.Open), func(l Line) bool {
		own := d.Seen[l.Hash]
		if isHeading := strings.HasSuffix(l.Text, ":"); l.IsEcho && (own.Count > 0 || isHeading && d.Named > 0) && own.Count <= d.Named {
			return true
		}
		return slices.ContainsFunc(others, func(other *Digest) bool {
			theirs := other.Seen[l.Hash]
			// Retries and progress repeat a line too, so only one with a position counts each time.
			isAsOften := theirs.Times >= own.Times || theirs.Times > 0 && !position.MatchString(l.Text)
			return isAsOften && theirs.Count >= own.Count
		})
	})
}

// HasError is true if the log has a line that looks like an error, and that reads as text does.
func (d *Digest) HasError(text string) bool {
	_, isSum := countIn(text)
	return d.Seen[hashOf(text, !isSum)].Times > 0
}

// CountsMore is true of a line that counts more failures than were found.
func (d *Digest) CountsMore(l Line) bool { return d.Named > 0 && d.Seen[l.Hash].Count > d.Named }

// EndsLike is true if the other log ends with this one's last line, and has the lines before that near its end.
func (d *Digest) EndsLike(other *Digest) bool {
	const compared, slack = 12, 2
	if len(d.End) == 0 || len(other.End) == 0 {
		return len(d.End) == len(other.End)
	}
	own, theirs := hashesOf(last(d.End, compared)), hashesOf(other.End)
	isNew := func(hash uint64) bool { return !slices.Contains(theirs, hash) }
	return slices.Contains(last(theirs, slack), own[len(own)-1]) && !slices.ContainsFunc(own, isNew)
}

// hashesOf leaves out the numbers of a line that counts tests or reports a pass.
func hashesOf(end []Line) []uint64 {
	return lists.Map(end, func(l Line) uint64 {
		_, isSum := countIn(l.Text)
		return hashOf(l.Text, !isSum && toneOf([]byte(l.Text)) != reportsPass)
	})
}

// StopsLike is true if both logs stop at the same line, as two runs of one hang do.
func (d *Digest) StopsLike(other *Digest) bool {
	return len(d.End) > 0 && slices.Equal(hashesOf(last(d.End, 1)), hashesOf(last(other.End, 1)))
}

var (
	ranCount     = regexp.MustCompile(`(?i)\b(\d+) (?:passed|passing|examples?|tests?|specs?|runs)\b|\b(?:passed|total|tests run): +(\d+)`)
	skippedCount = regexp.MustCompile(`(?i)\b(\d+) (?:skipped|skips|pending|ignored|deselected|excluded|filtered)\b|\b(?:skipped|ignored): +(\d+)`)
	skipsOne     = regexp.MustCompile(`\bSKIP(?:PED)?\b|(?i:\bno tests? (?:ran|found|to run|were)|\bskipping\b|nothing to (?:do|test))`)
)

// RanFewerTests is true if the log's end shows more skipped tests than another's does, or fewer that ran.
func (d *Digest) RanFewerTests(than *Digest) bool {
	skipped := func(d *Digest) int {
		return max(d.most(skippedCount), 0) + lists.Count(d.End, func(l Line) bool { return skipsOne.MatchString(l.Text) })
	}
	ran := d.most(ranCount)
	return skipped(d) > skipped(than) || ran >= 0 && ran < than.most(ranCount)
}

// most returns the highest count that the log's end gives, or -1.
func (d *Digest) most(pattern *regexp.Regexp) int {
	most := -1
	for _, l := range d.End {
		for _, m := range pattern.FindAllStringSubmatch(l.Text, -1) {
			n, _ := strconv.Atoi(m[1] + m[2])
			most = max(most, n)
		}
	}
	return most
}

func last[T any](all []T, most int) []T { return all[max(len(all)-most, 0):] }
