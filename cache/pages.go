package cache

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io"
	"slices"
)

// bbolt trusts its file. A damaged page can send it into endless recursion or
// a huge allocation, which recover cannot catch and which would kill every
// process that came after. So the pages that a transaction will visit are
// checked first. The same walk finds a single value, which spares a reader the
// wait for a writer's sync.
//
// These constants describe version 2 of bbolt's file format.
const (
	pageSize         = 4096
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	metaChecksumAt   = 56

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01

	maxTreeDepth = 64
)

// span is the part of a shard that a transaction visits.
type span struct {
	key      []byte
	isPrefix bool
}

func keySpan(key string) span       { return span{key: []byte(key)} }
func prefixSpan(prefix string) span { return span{key: []byte(prefix), isPrefix: true} }

type treePage struct {
	isLeaf    bool
	hasBucket bool
	keys      [][]byte
	children  []uint64 // of a branch
	values    [][]byte // of a leaf
}

// meta describes one committed version of a shard.
type meta struct {
	transaction, root, freelist, pageCount uint64
}

// pageReader reads one version of a shard and trusts nothing in it.
type pageReader struct {
	meta
	file     io.ReaderAt
	free     []uint64
	top      uint64    // the bucket's first page, or 0 if leaf is the whole bucket
	leaf     *treePage // where the last walk stopped
	branches map[uint64]*treePage
	buffer   []byte // reused for every page but the branches, which are kept
}

// checkPages returns errDamaged unless bbolt can safely read and put keys
// within the spans. Deleting is not covered, as it also visits neighbours.
func checkPages(file io.ReaderAt, size int64, spans []span) error {
	p, err := newPageReader(file, size)
	for i := 0; i < len(spans) && err == nil; i++ {
		err = p.visit(spans[i])
	}
	return err
}

// lookUp returns key's row, or nil. It needs no lock, because bbolt overwrites
// a version's pages only after committing another. A commit made meanwhile
// gives errDamaged, so only a caller that holds the lock can believe that error.
func lookUp(file io.ReaderAt, size int64, key string) ([]byte, error) {
	p, err := newPageReader(file, size)
	if err != nil {
		return nil, err
	}
	if err := p.visit(keySpan(key)); err != nil {
		return nil, err
	}
	if latest, err := readMeta(file, size); err != nil || latest != p.meta {
		return nil, errDamaged
	}
	if i, found := slices.BinarySearchFunc(p.leaf.keys, []byte(key), bytes.Compare); found {
		return p.leaf.values[i], nil
	}
	return nil, nil
}

func newPageReader(file io.ReaderAt, size int64) (p *pageReader, err error) {
	p = &pageReader{file: file, branches: map[uint64]*treePage{}, buffer: make([]byte, pageSize)}
	if p.meta, err = readMeta(file, size); err != nil {
		return nil, err
	}
	if err := p.readFreelist(p.freelist); err != nil {
		return nil, err
	}
	root, err := p.readTreePage(p.root)
	switch {
	case err != nil:
		return nil, err
	case root.isLeaf && len(root.keys) == 0:
		p.leaf = root
		return p, nil
	case !root.hasBucket || len(root.keys) != 1 || string(root.keys[0]) != bucketName || len(root.values[0]) < bucketHeaderSize:
		return nil, errDamaged
	}
	bucket := root.values[0]
	if p.top = binary.NativeEndian.Uint64(bucket); p.top == 0 {
		// A small bucket lies inside its parent's page.
		if p.leaf, err = parseTreePage(bucket[bucketHeaderSize:]); err != nil || !p.leaf.isLeaf || p.leaf.hasBucket {
			return nil, errDamaged
		}
	}
	return p, nil
}

func (p *pageReader) visit(s span) error {
	if p.top == 0 {
		return nil
	}
	_, err := p.walk(p.top, s, nil, nil, 0)
	return err
}

// readMeta wants both copies intact. bbolt would fall back on the older one
// and so bring back values that were replaced or invalidated.
func readMeta(file io.ReaderAt, size int64) (newest meta, err error) {
	if size < 2*pageSize {
		return meta{}, errDamaged
	}
	b := make([]byte, metaChecksumAt+8)
	field := func(at int) uint64 { return binary.NativeEndian.Uint64(b[at:]) }
	for copyAt := int64(0); copyAt <= pageSize; copyAt += pageSize {
		if _, err := file.ReadAt(b, copyAt+pageHeaderSize); err != nil {
			return meta{}, err
		}
		sum := fnv.New64a()
		sum.Write(b[:metaChecksumAt])
		if sum.Sum64() != field(metaChecksumAt) || binary.NativeEndian.Uint32(b[8:]) != pageSize {
			return meta{}, errDamaged
		}
		m := meta{root: field(16), freelist: field(32), pageCount: field(40), transaction: field(48)}
		if m.transaction >= newest.transaction {
			newest = m
		}
	}
	if newest.pageCount > uint64(size/pageSize) {
		return meta{}, errDamaged
	}
	return newest, nil
}

func (p *pageReader) readFreelist(id uint64) error {
	page, err := p.readPage(id)
	if err != nil {
		return err
	}
	kind, count := kindAndCount(page)
	ids := page[pageHeaderSize:]
	if count == 0xFFFF { // the true count comes first
		count, ids = binary.NativeEndian.Uint64(ids), ids[8:]
	}
	if kind != freelistPage || count > uint64(len(ids)/8) {
		return errDamaged
	}
	p.free = make([]uint64, count)
	previous := uint64(1)
	for i := range p.free {
		free := binary.NativeEndian.Uint64(ids[8*i:])
		if free <= previous || free >= p.pageCount || free == id {
			return errDamaged
		}
		p.free[i], previous = free, free
	}
	return nil
}

// readPage returns a page that is in use, with its overflow. It is valid until
// the next call.
func (p *pageReader) readPage(id uint64) ([]byte, error) {
	if id < 2 || id >= p.pageCount {
		return nil, errDamaged
	}
	page := p.buffer[:pageSize]
	if _, err := p.file.ReadAt(page, int64(id)*pageSize); err != nil {
		return nil, err
	}
	overflow := uint64(binary.NativeEndian.Uint32(page[12:]))
	nextFree, _ := slices.BinarySearch(p.free, id)
	isFree := nextFree < len(p.free) && p.free[nextFree] <= id+overflow
	if binary.NativeEndian.Uint64(page) != id || id+overflow >= p.pageCount || isFree {
		return nil, errDamaged
	}
	if overflow == 0 {
		return page, nil
	}
	rest := int(overflow) * pageSize
	p.buffer = slices.Grow(page, rest)[:pageSize+rest]
	_, err := p.file.ReadAt(p.buffer[pageSize:], int64(id+1)*pageSize)
	return p.buffer, err
}

func (p *pageReader) readTreePage(id uint64) (*treePage, error) {
	if page := p.branches[id]; page != nil {
		return page, nil
	}
	raw, err := p.readPage(id)
	if err != nil {
		return nil, err
	}
	if kind, _ := kindAndCount(raw); kind != branchPage {
		return parseTreePage(raw)
	}
	p.branches[id], err = parseTreePage(bytes.Clone(raw))
	return p.branches[id], err
}

// walk follows a cursor through the subtree at id, whose keys must start at
// first and stay below limit. It reports whether the cursor would stop there.
func (p *pageReader) walk(id uint64, s span, first, limit []byte, depth int) (stopped bool, err error) {
	page, err := p.readTreePage(id)
	if err != nil {
		return false, err
	}
	if depth > maxTreeDepth || len(page.keys) == 0 || page.hasBucket {
		return false, errDamaged
	}
	last := page.keys[len(page.keys)-1]
	if first != nil && !bytes.Equal(page.keys[0], first) || limit != nil && bytes.Compare(last, limit) >= 0 {
		return false, errDamaged
	}
	if page.isLeaf {
		p.leaf = page
		return !s.isPrefix || bytes.Compare(last, s.key) > 0 && !bytes.HasPrefix(last, s.key), nil
	}
	start, found := slices.BinarySearchFunc(page.keys, s.key, bytes.Compare)
	if !found && start > 0 {
		start--
	}
	for i := start; i < len(page.keys) && !stopped && err == nil; i++ {
		childLimit := limit
		if i+1 < len(page.keys) {
			childLimit = page.keys[i+1]
		}
		stopped, err = p.walk(page.children[i], s, page.keys[i], childLimit, depth+1)
	}
	return stopped, err
}

// parseTreePage requires keys that ascend and entries that lie within the page.
func parseTreePage(raw []byte) (*treePage, error) {
	if len(raw) < pageHeaderSize {
		return nil, errDamaged
	}
	kind, count := kindAndCount(raw)
	if kind != branchPage && kind != leafPage || pageHeaderSize+count*elementSize > uint64(len(raw)) {
		return nil, errDamaged
	}
	page := &treePage{isLeaf: kind == leafPage, keys: make([][]byte, count)}
	if page.isLeaf {
		page.values = make([][]byte, count)
	} else {
		page.children = make([]uint64, count)
	}
	var previous []byte
	for i := range page.keys {
		element := raw[pageHeaderSize+i*elementSize:]
		field := func(at int) uint64 { return uint64(binary.NativeEndian.Uint32(element[at:])) }
		var flags, keyAt, keySize, valueSize uint64
		if page.isLeaf {
			flags, keyAt, keySize, valueSize = field(0), field(4), field(8), field(12)
		} else {
			keyAt, keySize = field(0), field(4)
			page.children[i] = binary.NativeEndian.Uint64(element[8:])
		}
		if keyAt+keySize+valueSize > uint64(len(element)) {
			return nil, errDamaged
		}
		key := element[keyAt:][:keySize]
		if bytes.Compare(previous, key) >= 0 {
			return nil, errDamaged
		}
		if page.isLeaf {
			page.values[i] = element[keyAt+keySize:][:valueSize]
			page.hasBucket = page.hasBucket || flags&bucketFlag != 0
		}
		page.keys[i], previous = key, key
	}
	return page, nil
}

func kindAndCount(page []byte) (kind uint16, count uint64) {
	return binary.NativeEndian.Uint16(page[8:]), uint64(binary.NativeEndian.Uint16(page[10:]))
}
