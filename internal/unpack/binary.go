package unpack

import (
	"bytes"
	"slices"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// ErrBinary is [logtext.ErrBinary] for a file that [File.Binary] is true of.
var ErrBinary = fault.New(logtext.ErrBinary, "the archive holds a binary file, not a text log: name a log, a test report, a binlog or a crash report")

// isBinary knows a binary format even if it holds mostly text, as a database or a trace does. It has numbers
// in its header, or between its texts all the way through. A log may have stray NULs, or a piece of a binary file.
func isBinary(head []byte) bool {
	const headerBytes, pieceBytes, leastPieces = 64, 512, 4
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return false // UTF-16
	}
	header := head[:min(len(head), headerBytes)]
	if bytes.HasPrefix(header, []byte("%PDF-")) || bytes.IndexByte(header, 0) >= 0 && slices.ContainsFunc(header, isNoText) {
		return true
	}
	pieces, binary := 0, 0
	for piece := range slices.Chunk(head, pieceBytes) {
		if pieces++; slices.ContainsFunc(piece, isNoText) {
			binary++
		}
	}
	return binary >= leastPieces && binary*4 > pieces*3
}

// isNoText is true of the control characters, other than NUL, that no terminal has a use for.
func isNoText(c byte) bool { return 0 < c && c < '\a' || 0x0f < c && c < ' ' && c != 0x1b }
