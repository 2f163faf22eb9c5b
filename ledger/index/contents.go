package index

import (
	"bytes"
	"encoding/binary"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// The file has these buckets, and one for each segment. Every value is sealed with its key.
var (
	// last index of a group → its nodes
	nodesBucket = []byte("nodes")
	// number of a block → its marks
	marksBucket = []byte("marks")
	// contentsKey → contents, and damageKey → anything
	metaBucket = []byte("meta")
	buckets    = [][]byte{nodesBucket, marksBucket, metaBucket}
	// contentsKey changes whenever the meaning of the file does. A file without it is rebuilt.
	contentsKey = []byte("segments of " + dag.Layout)
	damageKey   = []byte("damage")
)

// contents says what the file holds. Whatever else is in it belongs to a fold or a merge
// that is under way or was cut short.
type contents struct {
	watermark merkle.Head
	// segments cover the entries below the watermark, oldest first.
	segments []*segment
}

func (c contents) put(tx *bbolt.Tx) error {
	value := append(boltfile.Key(c.watermark.Size), c.watermark.Root[:]...)
	for _, s := range c.segments {
		value = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(value, s.end), s.topics)
	}
	return tx.Bucket(metaBucket).Put(contentsKey, boltfile.Seal(contentsKey, value))
}

func getContents(meta *bbolt.Bucket) contents {
	if meta.Get(damageKey) != nil {
		panic(boltfile.Damagef("a read has failed since it was last opened"))
	}
	if meta.Get(contentsKey) == nil {
		panic(boltfile.Damagef("or it is of another release"))
	}
	value := boltfile.Unseal(contentsKey, meta.Get(contentsKey))
	c := contents{watermark: merkle.Head{Size: binary.BigEndian.Uint64(value), Root: merkle.Hash(value[8:])}}
	var start uint64
	for numbers := range slices.Chunk(value[8+merkle.HashSize:], 16) {
		s := newSegment(start, binary.BigEndian.Uint64(numbers), binary.BigEndian.Uint64(numbers[8:]))
		c.segments, start = append(c.segments, s), s.end
	}
	return c
}

// prepare lays out a new file, and returns the contents of any, without its leftovers.
func prepare(file *boltfile.File) (c contents, _ error) {
	err := file.Update(func(tx *bbolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			for _, name := range buckets {
				if _, err := tx.CreateBucket(name); err != nil {
					return err
				}
			}
			if err := (contents{watermark: merkle.NewTree().Head()}).put(tx); err != nil {
				return err
			}
		}
		c = getContents(tx.Bucket(metaBucket))
		needed := slices.Clone(buckets)
		for _, s := range c.segments {
			needed = append(needed, s.name)
		}
		if slices.ContainsFunc(needed, func(name []byte) bool { return tx.Bucket(name) == nil }) {
			panic(boltfile.Damagef("a bucket is missing"))
		}
		var leftovers [][]byte
		err := tx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
			if !slices.ContainsFunc(needed, func(n []byte) bool { return bytes.Equal(n, name) }) {
				leftovers = append(leftovers, bytes.Clone(name))
			}
			return nil
		})
		for i := 0; i < len(leftovers) && err == nil; i++ {
			err = tx.DeleteBucket(leftovers[i])
		}
		return err
	})
	return c, err
}
