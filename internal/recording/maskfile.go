package recording

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hlx-ci/hlx/internal/binlog"
	"github.com/hlx-ci/hlx/internal/logtext"
)

// These are the limits up to which hlx reads such files itself. What lies beyond them is left out.
const (
	maxDepth         = 4
	maxDocumentBytes = 512 << 20
)

const blockBytes = 1 << 20

// file copies r to w without its secrets, telling its kind by its content. What cannot be unpacked is left
// out, since it cannot be masked, and so only w's errors are returned.
func (m *masker) file(w io.Writer, r io.Reader, depth int) error {
	in := bufio.NewReaderSize(io.LimitReader(r, logtext.MaxStreamBytes), 64<<10)
	head, _ := in.Peek(1024)
	startsWith := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch trimmed := bytes.TrimLeft(head, "\uFEFF \t\r\n"); {
	case depth > maxDepth:
		return nil
	case startsWith("PK\x03\x04"):
		return m.zip(w, in, depth)
	case startsWith("\x1f\x8b"):
		return m.gzip(w, in, depth)
	case binlog.Detect(head): // which holds environment variables of any shape
		return binlog.Reduce(context.Background(), w, in, m.text)
	case startsWith("\xff\xfe") || startsWith("\xfe\xff"):
		utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
		out := transform.NewWriter(w, utf16.NewEncoder())
		return cmp.Or(m.file(out, transform.NewReader(in, utf16.NewDecoder()), depth+1), out.Close())
	case bytes.IndexByte(head, 0) >= 0:
		return inBlocks(w, in, m.binary)
	case bytes.HasPrefix(trimmed, []byte("<")):
		document, _ := io.ReadAll(io.LimitReader(in, maxDocumentBytes))
		_, err := io.WriteString(w, m.xml(string(document)))
		return err
	case bytes.HasPrefix(trimmed, []byte("{")) || bytes.HasPrefix(trimmed, []byte("[")):
		start, _ := io.ReadAll(io.LimitReader(in, maxDocumentBytes))
		if json.Valid(bytes.TrimPrefix(start, []byte("\uFEFF"))) {
			_, err := io.WriteString(w, m.json(string(start)))
			return err
		}
		in = bufio.NewReader(io.MultiReader(bytes.NewReader(start), in))
	}
	return inBlocks(w, in, m.lines)
}

// inBlocks ends each block with a line, unless that is longer than a block itself.
func inBlocks(w io.Writer, in *bufio.Reader, mask func(string) string) error {
	var block strings.Builder
	for {
		line, err := in.ReadSlice('\n')
		block.Write(line)
		isLast := err != nil && err != bufio.ErrBufferFull
		if isLast || err == nil && block.Len() >= blockBytes || block.Len() >= 2*blockBytes {
			if _, err := io.WriteString(w, mask(block.String())); err != nil || isLast {
				return err
			}
			block.Reset()
		}
	}
}

func (m *masker) gzip(w io.Writer, r io.Reader, depth int) error {
	in, err := gzip.NewReader(r)
	if err != nil {
		return nil
	}
	out := gzip.NewWriter(w)
	return cmp.Or(m.file(out, in, depth+1), out.Close())
}

func (m *masker) zip(w io.Writer, r io.Reader, depth int) error {
	spool, err := os.CreateTemp(m.folder, "zip-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	size, _ := io.Copy(spool, r)
	in, err := zip.NewReader(spool, size)
	if err != nil {
		_, err = io.WriteString(w, "PK\x03\x04") // so that it is still a damaged zip
		return err
	}
	out, unpacked := zip.NewWriter(w), uint64(0)
	for _, f := range in.File {
		if unpacked += min(f.UncompressedSize64, logtext.MaxStreamBytes+1); unpacked > logtext.MaxStreamBytes {
			break
		}
		if err := m.zipEntry(out, f, depth); err != nil {
			return err
		}
	}
	return out.Close()
}

func (m *masker) zipEntry(out *zip.Writer, f *zip.File, depth int) error {
	header := &zip.FileHeader{Name: m.text(f.Name), Method: zip.Deflate, Modified: f.Modified}
	header.SetMode(f.Mode())
	entry, err := out.CreateHeader(header)
	if err != nil || f.Mode().IsDir() {
		return err
	}
	content, err := f.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	return m.file(entry, content, depth+1)
}
