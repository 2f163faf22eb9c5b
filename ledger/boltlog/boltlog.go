// Package boltlog keeps a log's entries and tree hashes in one bbolt file.
//
// There is one record for each leaf, under its index, so keys only ascend and a
// commit touches only the right edge of the file:
//
//	hashes that the leaf completed | CRC-32C of key and hashes | entry
//
// The first of those hashes is the entry's own, and is its checksum. Whatever is
// read is checked, so damage gives an error and never a wrong byte.
package boltlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

var bucket = []byte("leaves")

// A Log is an open log file.
type Log struct {
	file *boltfile.File
	// records holds those of one Append, of which bbolt runs one at a time.
	records []byte
}

const maxKept = 16 << 20

// Open opens the log at path. If there is none, the first Append makes it whole.
func Open(path string) (*Log, error) {
	file, err := boltfile.Open(path)
	if err != nil {
		return nil, err
	}
	return &Log{file: file}, nil
}

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }

// Size returns the number of entries.
func (l *Log) Size() (size uint64, err error) {
	err = l.file.View(func(tx *bbolt.Tx) error {
		size = sizeOf(tx.Bucket(bucket))
		return nil
	})
	return size, err
}

func sizeOf(leaves *bbolt.Bucket) uint64 {
	if leaves == nil {
		return 0
	}
	key, record := leaves.Cursor().Last()
	if key == nil {
		return 0
	}
	if len(key) != len(boltfile.Key(0)) {
		panic(boltfile.Damagef("its last record has a key of %d bytes", len(key)))
	}
	last := binary.BigEndian.Uint64(key)
	split(last, record)
	return last + 1
}

// Append stores entries, with the hashes that each completed, if the log still
// has the given size. They are on disk when it returns nil.
func (l *Log) Append(size uint64, entries [][]byte, hashes [][]merkle.Hash) error {
	return l.file.Update(func(tx *bbolt.Tx) error {
		leaves, err := tx.CreateBucketIfNotExists(bucket)
		if err != nil {
			return err
		}
		if have := sizeOf(leaves); have != size {
			return fmt.Errorf("the log has %d entries, where its writer expected %d", have, size)
		}
		if leaves.FillPercent, l.records = 1, l.records[:0]; cap(l.records) > maxKept {
			l.records = nil
		}
		for i, entry := range entries {
			key := boltfile.Key(size + uint64(i))
			l.records = slices.Grow(l.records, len(hashes[i])*merkle.HashSize+boltfile.SealSize+len(entry))
			record := l.records[len(l.records):]
			for _, hash := range hashes[i] {
				record = append(record, hash[:]...)
			}
			record = append(boltfile.Seal(key, record), entry...)
			l.records = l.records[:len(l.records)+len(record)]
			if err := leaves.Put(key, record); err != nil {
				return err
			}
		}
		return nil
	})
}

// split returns the parts of a record, of which the hashes have been checked.
func split(index uint64, record []byte) (hashes, entry []byte) {
	end := min(len(record), merkle.Completed(index)*merkle.HashSize+boltfile.SealSize)
	return boltfile.Unseal(boltfile.Key(index), record[:end]), record[end:]
}

// read visits the records of n leaves, in which the i-th is leaf(i).
func (l *Log) read(n int, leaf func(i int) uint64, visit func(i int, hashes, entry []byte)) error {
	return l.file.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(bucket).Cursor()
		for i := range n {
			// Landing on another leaf's record fails the checksum, which covers the key.
			var record []byte
			if i > 0 && leaf(i) == leaf(i-1)+1 {
				_, record = cursor.Next()
			} else {
				_, record = cursor.Seek(boltfile.Key(leaf(i)))
			}
			hashes, entry := split(leaf(i), record)
			visit(i, hashes, entry)
		}
		return nil
	})
}

// ReadEntries returns the entries at the given indexes.
func (l *Log) ReadEntries(indexes []uint64) ([][]byte, error) {
	entries := make([][]byte, len(indexes))
	return entries, l.read(len(indexes), func(i int) uint64 { return indexes[i] }, func(i int, hashes, entry []byte) {
		// A damaged length can be gigabytes, and a true one fits a bundle's 16 bits.
		if entries[i] = bytes.Clone(entry[:min(len(entry), math.MaxUint16)]); merkle.LeafHash(entries[i]) != merkle.Hash(hashes) {
			panic(boltfile.Damagef("entry %d does not match its hash", indexes[i]))
		}
	})
}

// ReadHashes implements [merkle.HashReader].
func (l *Log) ReadHashes(ids []merkle.NodeID) ([]merkle.Hash, error) {
	found := make([]merkle.Hash, len(ids))
	return found, l.read(len(ids), func(i int) uint64 { return merkle.LastLeaf(ids[i]) }, func(i int, hashes, _ []byte) {
		found[i] = merkle.Hash(hashes[ids[i].Level*merkle.HashSize:])
	})
}

// Salvage returns an entry as it is stored, unchecked, or nil if it cannot be found.
func (l *Log) Salvage(index uint64) (entry []byte) {
	_ = l.file.View(func(tx *bbolt.Tx) error { // damage leaves it nil
		record := tx.Bucket(bucket).Get(boltfile.Key(index))[merkle.Completed(index)*merkle.HashSize+boltfile.SealSize:]
		entry = bytes.Clone(record[:min(len(record), math.MaxUint16)])
		return nil
	})
	return entry
}
