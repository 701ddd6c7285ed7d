package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

var errTooLarge = errors.New("larger than the size cap")

// partFile is a record being written under a temporary name. It is not synced:
// after a power cut its checksum turns a torn file into a miss.
type partFile struct {
	store   *Store
	path    string
	file    *os.File
	info    fs.FileInfo
	header  header
	sum     uint32
	counted int64 // bytes already added to the store's usage
	err     error // the first write error, kept in case the writer's caller drops it
}

func (s *Store) createPart(path, key string) (*partFile, error) {
	file, err := createFile(path)
	if err != nil {
		return nil, err
	}
	p := &partFile{
		store: s, path: path, file: file,
		header: header{keySize: int64(len(key))},
		sum:    updateChecksum(0, []byte(key)),
	}
	if p.info, err = file.Stat(); err == nil {
		_, err = file.Write(append(make([]byte, headerSize), key...))
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *partFile) Write(b []byte) (int, error) {
	if p.err == nil && diskSize(p.header.recordSize()+int64(len(b))) > p.store.maxBytes {
		p.err = errTooLarge
	}
	if p.err != nil {
		return 0, unavailable(p.err)
	}
	var n int
	n, p.err = p.file.Write(b)
	p.sum = updateChecksum(p.sum, b[:n])
	p.header.valueSize += int64(n)
	// Counted as it grows, so that what a killed download leaves is counted too.
	if uncounted := p.header.valueSize - p.counted; uncounted >= p.store.maxBytes/64 {
		p.store.addUsage(uncounted)
		p.counted += uncounted
	}
	return n, unavailable(p.err)
}

// seal completes the record.
func (p *partFile) seal(stored time.Time, ttl time.Duration) error {
	if p.err != nil {
		return p.err
	}
	p.header.stored, p.header.ttl = time.Unix(0, stored.UnixNano()), ttl
	if _, err := p.file.WriteAt(p.header.encode(p.sum), 0); err != nil {
		return err
	}
	markUsed(p.path, stored)
	return nil
}

// publish gives the record its real name, unless it was cleared meanwhile.
func (p *partFile) publish(target string) error {
	if !isSameFile(p.path, p.info) {
		return nil
	}
	// Counted in full again, as a sweep under way may have seen neither name.
	defer p.store.addUsage(p.header.recordSize())
	return ignoreAbsent(os.Rename(p.path, target))
}

// detach returns the sealed record as a body, which takes over the open file.
func (p *partFile) detach() *Body {
	body := newBody(p.file, p.header)
	p.file = nil
	return body
}

// close deletes the file if it was not published.
func (p *partFile) close() {
	_ = removeIfSame(p.path, p.info)
	if p.file != nil {
		_ = p.file.Close()
	}
}

// markUsed records a use for eviction. In a read-only folder it does nothing.
func markUsed(path string, now time.Time) {
	_ = os.Chtimes(path, now, now)
}

// openRecordFile returns key's verified, live record at path, or nil.
func (s *Store) openRecordFile(ctx context.Context, path, key string) *Body {
	info, err := os.Lstat(path)
	if err != nil {
		s.report("read", ignoreAbsent(err))
		return nil
	}
	file, h, err := openHeader(path, info)
	if err == nil {
		// Verifying reads the whole file, which a refresh has no use for.
		if !h.liveAt(s.now(), info.ModTime()) || s.outdated(ctx, h.stored) {
			_ = file.Close()
			return nil
		}
		if err = verifyContent(ctx, file, h, key); err == nil {
			markUsed(path, s.now())
			return newBody(file, h)
		}
		_ = file.Close()
	}
	if errors.Is(err, errDamaged) {
		err = errors.Join(fmt.Errorf("%s: %w", path, err), removeIfSame(path, info))
	}
	s.report("read", ignoreAbsent(err))
	return nil
}

// openHeader opens the record file that info describes, or its replacement.
func openHeader(path string, info fs.FileInfo) (*os.File, header, error) {
	if !info.Mode().IsRegular() {
		return nil, header{}, errDamaged
	}
	file, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return nil, header{}, err
	}
	h, err := readHeader(file)
	if err != nil {
		_ = file.Close()
		return nil, header{}, err
	}
	return file, h, nil
}

func readHeader(file *os.File) (header, error) {
	info, err := file.Stat()
	if err != nil {
		return header{}, err
	}
	b := make([]byte, headerSize)
	n, err := file.ReadAt(b, 0)
	if err != nil && err != io.EOF {
		return header{}, err
	}
	return decodeHeader(b[:n], info.Size())
}

func verifyContent(ctx context.Context, file io.ReaderAt, h header, key string) error {
	if h.keySize != int64(len(key)) {
		return errDamaged
	}
	buffer := make([]byte, h.keySize+min(h.valueSize, 128<<10))
	var sum uint32
	for at := int64(headerSize); at < h.recordSize(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		block := buffer[:min(int64(len(buffer)), h.recordSize()-at)]
		if _, err := file.ReadAt(block, at); err != nil {
			return err
		}
		if at == headerSize && string(block[:h.keySize]) != key {
			return errDamaged
		}
		sum = updateChecksum(sum, block)
		at += int64(len(block))
	}
	if !h.matches(sum) {
		return errDamaged
	}
	return nil
}

// valueReader reads a record's value and never passes off a cut file as whole.
type valueReader struct {
	file    *os.File
	at, end int64
}

func newBody(file *os.File, h header) *Body {
	return &Body{
		ReadCloser: &valueReader{file: file, at: headerSize + h.keySize, end: h.recordSize()},
		Size:       h.valueSize,
		Stored:     h.stored,
	}
}

func (r *valueReader) Read(b []byte) (int, error) {
	if r.at == r.end {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(b[:min(int64(len(b)), r.end-r.at)], r.at)
	r.at += int64(n)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, unavailable(err)
}

func (r *valueReader) Close() error { return r.file.Close() }
