package cache

import (
	"bytes"
	"testing"
	"time"
)

func FuzzDecodeRecord(f *testing.F) {
	f.Add(newRecord("key", []byte("value"), newClock().now(), time.Hour).appendTo(nil))
	f.Add(newRecord("", nil, time.Unix(0, 0), -1).appendTo(nil))
	f.Add(append([]byte(recordMagic), bytes.Repeat([]byte{0xff}, headerSize)...))
	f.Fuzz(func(t *testing.T, b []byte) {
		if r, err := decodeRecord(b); err == nil {
			if !bytes.Equal(r.appendTo(nil), b) {
				t.Errorf("%+v does not encode to what it was decoded from", r)
			}
			check(t, verifyContent(t.Context(), bytes.NewReader(b), r.header, r.key))
		}
		key, value := string(b[:len(b)/2]), b[len(b)/2:]
		encoded := newRecord(key, value, newClock().now(), time.Hour).appendTo(nil)
		if r, err := decodeRecord(encoded); err != nil || r.key != key || !bytes.Equal(r.value, value) {
			t.Errorf("decoded %+v, %v", r, err)
		}
		encoded[int(updateChecksum(0, b)>>1)%len(encoded)] ^= 1
		if _, err := decodeRecord(encoded); err == nil {
			t.Error("a flipped bit went unnoticed")
		}
	})
}

// FuzzDamagedShard overwrites bytes near the start of a page, where bbolt keeps
// its counts and pointers.
func FuzzDamagedShard(f *testing.F) {
	clock := newClock()
	c := open(f, Options{Now: clock.now}).Scope("")
	keys := keysOfShard(c, 12)
	intact := fillShard(f, c, keys)
	for page := range uint8(len(intact) / pageSize) {
		f.Add(page, uint8(10), []byte{0xff, 0xff})             // count
		f.Add(page, uint8(12), []byte{0xff, 0xff, 0xff, 0x7f}) // overflow
	}
	f.Fuzz(func(t *testing.T, page, offset uint8, patch []byte) {
		damaged := bytes.Clone(intact)
		copy(damaged[int(page)*pageSize%len(damaged)+int(offset):], patch)
		useDamagedShard(t, open(t, Options{Now: clock.now}).Scope(""), keys, damaged)
	})
}
