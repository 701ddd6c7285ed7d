package binlog

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/hlx-ci/hlx/internal/logtext"
)

const (
	maxTextBytes    = 32 << 10 // of one text, and of one message with its arguments
	maxHeldBytes    = 8 << 20  // of all texts, before they go to a file
	maxSpilledBytes = 2 << 30
	maxErrorBytes   = 16 << 20 // of the texts that errors use, and again of their messages
)

// An index names a text. Those below firstIndex stand for none.
type index uint32

const firstIndex index = 10

// texts keeps a log's strings, any of which a later error may use. They are only appended, each after its
// length, and are read back once at the end. So their number costs no memory, not even for a table of offsets.
type texts struct {
	held    []byte
	file    *os.File
	spilled int64
}

func (t *texts) add(text []byte) error {
	if len(text) > maxTextBytes {
		text = cutAtWord(text)
	}
	t.held = append(binary.AppendUvarint(t.held, uint64(len(text))), text...)
	if len(t.held) < maxHeldBytes {
		return nil
	}
	if t.spilled > maxSpilledBytes {
		return ErrTooLarge
	}
	if err := t.spill(); err != nil {
		// Not wrapped, or a missing folder would read as a missing binlog.
		return fmt.Errorf("a large binlog needs room in the folder for temporary files (%v)", err)
	}
	return nil
}

// cutAtWord leaves no half of a secret, which could not be recognised and masked.
// If too much would go with the last word, it masks first and cuts within it.
func cutAtWord(text []byte) []byte {
	if end := bytes.LastIndexAny(text[:maxTextBytes], " \t\r\n") + 1; end > maxTextBytes/2 {
		return text[:end]
	}
	return []byte(logtext.Cut(logtext.Clean(string(text)), maxTextBytes))
}

func (t *texts) spill() (err error) {
	if t.file == nil {
		if t.file, err = os.CreateTemp("", "hlx-"); err != nil {
			return err
		}
		// Except on Windows, the file can lose its name at once, so that not even a killed process leaves it behind.
		_ = os.Remove(t.file.Name())
	}
	if _, err := t.file.Write(t.held); err != nil {
		return err
	}
	t.spilled += int64(len(t.held))
	t.held = t.held[:0]
	return nil
}

func (t *texts) close() {
	if t.file != nil {
		t.file.Close()
		_ = os.Remove(t.file.Name())
	}
}

// find returns the wanted texts, as far as they exist and fit in maxErrorBytes. isFull says that some did not fit.
func (t *texts) find(ctx context.Context, wanted map[index]bool) (found map[index]string, isFull bool, err error) {
	var all io.Reader = bytes.NewReader(t.held)
	if t.spilled > 0 {
		all = io.MultiReader(io.NewSectionReader(t.file, 0, t.spilled), all)
	}
	r := bufio.NewReaderSize(&bounded{ctx, all, maxUnpackedBytes}, 2*maxTextBytes)
	found = make(map[index]string, len(wanted))
	for at, room := firstIndex, maxErrorBytes; len(found) < len(wanted); at++ {
		size, err := readNumber(r)
		if err == io.EOF {
			break
		} else if err != nil {
			return found, false, err
		}
		text, err := r.Peek(int(size))
		if err != nil {
			return found, false, err
		}
		if wanted[at] {
			if room -= len(text); room < 0 {
				return found, true, nil
			}
			found[at] = string(text)
		}
		_, _ = r.Discard(len(text)) // which is buffered
	}
	return found, false, nil
}
