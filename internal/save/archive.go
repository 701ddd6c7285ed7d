package save

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// What all the archives of one tree may hold. Real payloads reach a few GB.
const (
	maxTreeBytes   = 32 << 30
	maxTreeEntries = 1_000_000
	// Entries other than files and folders are held in memory until the end.
	maxTreeLinks = 20_000
	maxPathBytes = 4096
)

var (
	errTooLarge   = fmt.Errorf("the archives hold more than the limit of %d GB, far above real use: check what the change packs", maxTreeBytes>>30)
	errTooMany    = fmt.Errorf("the archives hold more than the limit of %d entries or %d links, far above real use: check what the change packs", maxTreeEntries, maxTreeLinks)
	errNotArchive = errors.New("it is not a zip or tar archive: check for a proxy or sign-in page in the way")
)

// Unpack writes a zip, tar or gzipped tar into the subfolder of dir. The
// subfolder and the archive are untrusted. A file replaces one that an earlier
// archive put in its place.
func (t *Tree) Unpack(ctx context.Context, dir, subfolder string, r io.Reader) error {
	subfolder, err := inside(subfolder)
	if err != nil {
		return err
	}
	dir = filepath.Join(dir, subfolder)
	if err := t.Mkdir(dir); err != nil {
		return err
	}
	// Spooling keeps a broken download apart from a damaged archive, and a zip
	// has its index at its end.
	part := partName()
	spool, err := t.root.OpenFile(part, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return unwritable(err)
	}
	defer t.root.Remove(part)
	defer spool.Close()
	size, err := io.Copy(fileWriter{ctx, spool}, io.LimitReader(r, t.bytesLeft+1))
	if err != nil {
		return err
	}
	if size > t.bytesLeft {
		return errTooLarge
	}
	u := &unpacker{Tree: t, ctx: ctx, dir: dir, buffer: bufio.NewReaderSize(nil, 64<<10)}
	content := bufio.NewReader(io.NewSectionReader(spool, 0, size))
	switch head, _ := content.Peek(2); string(head) {
	case "PK":
		return u.zip(spool, size)
	case "\x1f\x8b":
		plain, err := gzip.NewReader(content)
		if err != nil {
			return damaged(err)
		}
		return u.tar(bufio.NewReader(plain))
	}
	return u.tar(content)
}

var drive = regexp.MustCompile(`^[A-Za-z]:`)

// inside turns a name with either kind of slash into a path that goes only down.
func inside(name string) (string, error) {
	local := filepath.FromSlash(path.Clean(strings.ReplaceAll(name, `\`, "/")))
	if !filepath.IsLocal(local) || drive.MatchString(local) || len(local) > maxPathBytes {
		return "", fmt.Errorf("the path %.100q would leave its folder, or is not legal here: check what the change packs before running any of it", name)
	}
	return local, nil
}

// unpacker writes one archive.
type unpacker struct {
	*Tree
	ctx    context.Context
	dir    string
	buffer *bufio.Reader
}

func (u *unpacker) zip(r io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return damaged(err)
	}
	for _, entry := range archive.File {
		if err := u.charge(entry.UncompressedSize64); err != nil {
			return err
		}
	}
	for _, entry := range archive.File {
		if err := u.zipEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) zipEntry(entry *zip.File) error {
	content, err := entry.Open()
	if err != nil {
		return damaged(err)
	}
	defer content.Close()
	mode := entry.Mode()
	if strings.HasSuffix(entry.Name, `\`) {
		mode |= fs.ModeDir
	}
	return u.put(entry.Name, mode, content)
}

func (u *unpacker) tar(r *bufio.Reader) error {
	const magicAt, magic = 257, "ustar"
	if head, _ := r.Peek(magicAt + len(magic)); !bytes.HasSuffix(head, []byte(magic)) {
		return errNotArchive
	}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if err == io.EOF {
			// gzip checks its sum only after the padding.
			_, err := io.Copy(io.Discard, io.LimitReader(archiveReader{r}, 1<<20))
			return err
		}
		if err != nil {
			return damaged(err)
		}
		if err := u.charge(uint64(header.Size)); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
		case tar.TypeLink:
			err = u.hardLink(header.Name, header.Linkname)
		case tar.TypeSymlink:
			err = u.put(header.Name, fs.ModeSymlink, strings.NewReader(header.Linkname))
		default:
			err = u.put(header.Name, header.FileInfo().Mode(), archive)
		}
		if err != nil {
			return err
		}
	}
}

// charge can trust a declared size: neither format's reader gives more.
func (u *unpacker) charge(size uint64) error {
	if size > uint64(u.bytesLeft) {
		return errTooLarge
	}
	u.bytesLeft -= int64(size)
	if u.entriesLeft--; u.entriesLeft < 0 {
		return errTooMany
	}
	return u.ctx.Err()
}

// place says where an entry goes. Like unzip and tar, it drops a leading slash.
func (u *unpacker) place(name string) (string, error) {
	local, err := inside(strings.TrimLeft(name, `/\`))
	return filepath.Join(u.dir, local), err
}

// vacate is place, and also makes room there.
func (u *unpacker) vacate(name string) (string, error) {
	local, err := u.place(name)
	if err != nil {
		return "", err
	}
	if len(u.links)+len(u.skipped) > maxTreeLinks {
		return "", errTooMany
	}
	existing, err := u.root.Lstat(local)
	switch {
	case err != nil:
		return local, u.Mkdir(filepath.Dir(local))
	case existing.IsDir():
		return local, nil
	}
	return local, unwritable(u.root.Remove(local))
}

func (u *unpacker) put(name string, mode fs.FileMode, content io.Reader) error {
	local, err := u.vacate(name)
	if err = cmp.Or(err, u.ctx.Err()); err != nil {
		return err
	}
	u.buffer.Reset(archiveReader{content})
	switch {
	case mode.IsDir():
		return u.Mkdir(local)
	case mode.IsRegular():
		return u.file(local, mode)
	case mode&fs.ModeSymlink != 0:
		target, err := io.ReadAll(io.LimitReader(u.buffer, maxPathBytes))
		u.links = append(u.links, link{local, string(target)})
		return err
	}
	u.skipped = append(u.skipped, local)
	return nil
}

func (u *unpacker) file(name string, mode fs.FileMode) error {
	head, err := u.buffer.Peek(4)
	if err != nil && err != io.EOF {
		return err
	}
	permissions := fs.FileMode(0o644)
	if mode&0o111 != 0 || isProgram(name, string(head)) {
		permissions = 0o755
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return unwritable(err)
	}
	_, err = u.buffer.WriteTo(fileWriter{u.ctx, file})
	return cmp.Or(err, unwritable(file.Close()))
}

// Scripts, ELF, and Mach-O in its 64-bit, 32-bit and universal forms.
var programStarts = []string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

// isProgram restores the permission that packing on Windows loses.
func isProgram(name, head string) bool {
	return strings.EqualFold(filepath.Ext(name), ".sh") ||
		slices.ContainsFunc(programStarts, func(start string) bool { return strings.HasPrefix(head, start) })
}

func damaged(err error) error {
	return fmt.Errorf("the archive is damaged or of an unknown kind: try again, or rerun the build for a fresh one (%v)", err)
}

// archiveReader and fileWriter tell whose fault a failed copy is.
type archiveReader struct{ content io.Reader }

func (r archiveReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if err != nil && err != io.EOF {
		err = damaged(err)
	}
	return n, err
}

type fileWriter struct {
	ctx  context.Context
	file *os.File
}

func (w fileWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, cmp.Or(unwritable(err), w.ctx.Err())
}
