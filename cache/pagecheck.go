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
// checked first. These constants describe version 2 of bbolt's file format.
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
	isLeaf   bool
	keys     [][]byte
	children []uint64 // of a branch
	bucket   []byte   // of a leaf whose entry is a bucket
}

type pageChecker struct {
	file      io.ReaderAt
	pageCount uint64
	free      []uint64
	branches  map[uint64]*treePage
	buffer    []byte // reused for every page but the branches, which are kept
}

// checkPages returns errDamaged unless bbolt can safely read and put keys
// within the spans. Deleting is not covered, as it also visits neighbours.
func checkPages(file io.ReaderAt, size int64, spans []span) error {
	c := &pageChecker{file: file, branches: map[uint64]*treePage{}, buffer: make([]byte, pageSize)}
	rootID, freelistID, err := c.readMeta(size)
	if err != nil {
		return err
	}
	if err := c.readFreelist(freelistID); err != nil {
		return err
	}
	root, err := c.readTreePage(rootID)
	switch {
	case err != nil:
		return err
	case root.isLeaf && len(root.keys) == 0:
		return nil
	case len(root.keys) != 1 || string(root.keys[0]) != bucketName || len(root.bucket) < bucketHeaderSize:
		return errDamaged
	}
	top := binary.NativeEndian.Uint64(root.bucket)
	if top == 0 { // a small bucket lies inside its parent's page
		inline, err := parseTreePage(root.bucket[bucketHeaderSize:])
		if err != nil || !inline.isLeaf || inline.bucket != nil {
			return errDamaged
		}
		return nil
	}
	for _, s := range spans {
		if _, err := c.walk(top, s, nil, nil, 0); err != nil {
			return err
		}
	}
	return nil
}

// readMeta wants both copies intact. bbolt would fall back on the older one
// and so bring back values that were replaced or invalidated.
func (c *pageChecker) readMeta(size int64) (rootID, freelistID uint64, err error) {
	if size < 2*pageSize {
		return 0, 0, errDamaged
	}
	var newest uint64
	for copyAt := int64(0); copyAt <= pageSize; copyAt += pageSize {
		meta := make([]byte, metaChecksumAt+8)
		if _, err := c.file.ReadAt(meta, copyAt+pageHeaderSize); err != nil {
			return 0, 0, err
		}
		field := func(at int) uint64 { return binary.NativeEndian.Uint64(meta[at:]) }
		sum := fnv.New64a()
		sum.Write(meta[:metaChecksumAt])
		if sum.Sum64() != field(metaChecksumAt) || binary.NativeEndian.Uint32(meta[8:]) != pageSize {
			return 0, 0, errDamaged
		}
		if transaction := field(48); transaction >= newest {
			newest, rootID, freelistID, c.pageCount = transaction, field(16), field(32), field(40)
		}
	}
	if c.pageCount > uint64(size/pageSize) {
		return 0, 0, errDamaged
	}
	return rootID, freelistID, nil
}

func (c *pageChecker) readFreelist(id uint64) error {
	page, err := c.readPage(id)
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
	c.free = make([]uint64, count)
	previous := uint64(1)
	for i := range c.free {
		free := binary.NativeEndian.Uint64(ids[8*i:])
		if free <= previous || free >= c.pageCount || free == id {
			return errDamaged
		}
		c.free[i], previous = free, free
	}
	return nil
}

// readPage returns a page that is in use, with its overflow. It is valid until
// the next call.
func (c *pageChecker) readPage(id uint64) ([]byte, error) {
	if id < 2 || id >= c.pageCount {
		return nil, errDamaged
	}
	page := c.buffer[:pageSize]
	if _, err := c.file.ReadAt(page, int64(id)*pageSize); err != nil {
		return nil, err
	}
	overflow := uint64(binary.NativeEndian.Uint32(page[12:]))
	nextFree, _ := slices.BinarySearch(c.free, id)
	isFree := nextFree < len(c.free) && c.free[nextFree] <= id+overflow
	if binary.NativeEndian.Uint64(page) != id || id+overflow >= c.pageCount || isFree {
		return nil, errDamaged
	}
	if overflow == 0 {
		return page, nil
	}
	rest := int(overflow) * pageSize
	c.buffer = slices.Grow(page, rest)[:pageSize+rest]
	_, err := c.file.ReadAt(c.buffer[pageSize:], int64(id+1)*pageSize)
	return c.buffer, err
}

func (c *pageChecker) readTreePage(id uint64) (*treePage, error) {
	if page := c.branches[id]; page != nil {
		return page, nil
	}
	raw, err := c.readPage(id)
	if err != nil {
		return nil, err
	}
	if kind, _ := kindAndCount(raw); kind != branchPage {
		return parseTreePage(raw)
	}
	c.branches[id], err = parseTreePage(bytes.Clone(raw))
	return c.branches[id], err
}

// walk follows a cursor through the subtree at id, whose keys must start at
// first and stay below limit. It reports whether the cursor would stop there.
func (c *pageChecker) walk(id uint64, s span, first, limit []byte, depth int) (stopped bool, err error) {
	page, err := c.readTreePage(id)
	if err != nil {
		return false, err
	}
	if depth > maxTreeDepth || len(page.keys) == 0 || page.bucket != nil {
		return false, errDamaged
	}
	last := page.keys[len(page.keys)-1]
	if first != nil && !bytes.Equal(page.keys[0], first) || limit != nil && bytes.Compare(last, limit) >= 0 {
		return false, errDamaged
	}
	if page.isLeaf {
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
		stopped, err = c.walk(page.children[i], s, page.keys[i], childLimit, depth+1)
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
	if !page.isLeaf {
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
		if flags&bucketFlag != 0 {
			page.bucket = element[keyAt+keySize:][:valueSize]
		}
		page.keys[i], previous = key, key
	}
	return page, nil
}

func kindAndCount(page []byte) (kind uint16, count uint64) {
	return binary.NativeEndian.Uint16(page[8:]), uint64(binary.NativeEndian.Uint16(page[10:]))
}
