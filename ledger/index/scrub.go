package index

import (
	"bytes"

	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

// Scrub checks the seals of the records that each segment has in a range of keys: the one of
// the given number among [ScrubParts]. Together they are all of every segment.
func (x *Index) Scrub(part int) error {
	return x.Read(0, func(v *View) error {
		for _, s := range v.disk.segments {
			cursor := v.disk.tx.Bucket(s.name).Cursor()
			from, to := partKey(part), partKey(part+1)
			for key, sealed := cursor.Seek(from); key != nil && (part == ScrubParts-1 || bytes.Compare(key, to) < 0); key, sealed = cursor.Next() {
				boltfile.Unseal(key, sealed)
			}
		}
		return nil
	})
}

// ScrubParts go by a topic's kind and the top bits of its hash.
const ScrubParts = 32 << 4

func partKey(part int) []byte { return []byte{byte(part >> 4), byte(part << 4)} }

// Lag returns how many entries are only in memory, and would be read again after a crash.
func (x *Index) Lag(size uint64) uint64 { return size - min(size, x.snapshot().watermark.Size) }
