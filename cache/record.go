package cache

import (
	"encoding/binary"
	"hash/crc32"
	"time"
)

// A record is a header, a key and a value. Shards, files and cooldowns all use it.
const (
	recordMagic = "hlx1"
	headerSize  = 36
	checksumAt  = headerSize - 4

	// clockSlack is how far in the future a record may be dated and still be served.
	clockSlack = 5 * time.Second
	// maxIdle is how long an entry may go unread, whatever its lifetime.
	maxIdle = 7 * 24 * time.Hour
)

type header struct {
	stored    time.Time
	ttl       time.Duration
	keySize   int64
	valueSize int64
	checksum  uint32
}

type record struct {
	header
	key   string
	value []byte
}

func (h header) liveAt(now, lastUsed time.Time) bool {
	age := now.Sub(h.stored)
	return h.ttl > 0 && age < h.ttl && age >= -clockSlack && now.Sub(lastUsed) < maxIdle
}

func (h header) recordSize() int64 {
	return headerSize + h.keySize + h.valueSize
}

func updateChecksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// encode takes the checksum of the key and value. The header is summed after
// them because a download's length is known only at its end.
func (h header) encode(contentSum uint32) []byte {
	b := append(make([]byte, 0, headerSize), recordMagic...)
	b = binary.LittleEndian.AppendUint64(b, uint64(h.stored.UnixNano()))
	b = binary.LittleEndian.AppendUint64(b, uint64(h.ttl))
	b = binary.LittleEndian.AppendUint32(b, uint32(h.keySize))
	b = binary.LittleEndian.AppendUint64(b, uint64(h.valueSize))
	return binary.LittleEndian.AppendUint32(b, updateChecksum(contentSum, b))
}

func (h header) matches(contentSum uint32) bool {
	return binary.LittleEndian.Uint32(h.encode(contentSum)[checksumAt:]) == h.checksum
}

// decodeHeader reads the start of a record whose whole length is size.
func decodeHeader(b []byte, size int64) (header, error) {
	if len(b) < headerSize || string(b[:len(recordMagic)]) != recordMagic {
		return header{}, errDamaged
	}
	h := header{
		stored:    decodeTime(b[4:]),
		ttl:       time.Duration(binary.LittleEndian.Uint64(b[12:])),
		keySize:   int64(binary.LittleEndian.Uint32(b[20:])),
		valueSize: int64(binary.LittleEndian.Uint64(b[24:])),
		checksum:  binary.LittleEndian.Uint32(b[checksumAt:]),
	}
	if h.valueSize < 0 || h.recordSize() != size {
		return header{}, errDamaged
	}
	return h, nil
}

func decodeTime(b []byte) time.Time {
	return time.Unix(0, int64(binary.LittleEndian.Uint64(b)))
}

func newRecord(key string, value []byte, stored time.Time, ttl time.Duration) record {
	return record{
		header: header{
			stored:    time.Unix(0, stored.UnixNano()), // as it will read back
			ttl:       ttl,
			keySize:   int64(len(key)),
			valueSize: int64(len(value)),
		},
		key:   key,
		value: value,
	}
}

func (r record) appendTo(b []byte) []byte {
	sum := updateChecksum(updateChecksum(0, []byte(r.key)), r.value)
	b = append(b, r.encode(sum)...)
	b = append(b, r.key...)
	return append(b, r.value...)
}

// decodeRecord verifies b. The record's value shares b's memory.
func decodeRecord(b []byte) (record, error) {
	h, err := decodeHeader(b, int64(len(b)))
	if err != nil {
		return record{}, err
	}
	content := b[headerSize:]
	if !h.matches(updateChecksum(0, content)) {
		return record{}, errDamaged
	}
	return record{header: h, key: string(content[:h.keySize]), value: content[h.keySize:]}, nil
}
