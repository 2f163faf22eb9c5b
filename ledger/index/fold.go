package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// foldStep is how many nodes or topics go into one transaction. It bounds the
// dirty pages in memory, and the length of a sync that competes with the log's.
const foldStep = 1 << 14

// prepare lays out a new file, and returns the watermark and reach of any.
func prepare(file *boltfile.File) (watermark, reach merkle.Head, err error) {
	err = file.Update(func(tx *bbolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			for _, name := range buckets {
				if _, err := tx.CreateBucket(name); err != nil {
					return err
				}
			}
			empty := merkle.NewTree().Head()
			if err := errors.Join(putHead(tx, layoutKey, empty), putHead(tx, reachKey, empty)); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(buckets, func(name []byte) bool { return tx.Bucket(name) == nil }) {
			panic("a bucket is missing")
		}
		watermark, reach = getHead(tx, layoutKey), getHead(tx, reachKey)
		return nil
	})
	return watermark, reach, err
}

func getHead(tx *bbolt.Tx, key []byte) merkle.Head {
	value := boltfile.Unseal(key, tx.Bucket(metaBucket).Get(key))
	return merkle.Head{Size: binary.BigEndian.Uint64(value), Root: merkle.Hash(value[8:])}
}

func putHead(tx *bbolt.Tx, key []byte, head merkle.Head) error {
	return tx.Bucket(metaBucket).Put(key, boltfile.Seal(key, append(boltfile.Key(head.Size), head.Root[:]...)))
}

// fold writes a layer to the file, and then the marks and the watermark of its head.
//
// A crash in between leaves runs above the watermark. They are harmless: readers
// stop at the watermark, and when a later fold has passed them they are true
// stretches of their topic that begin where its other runs leave off. That
// holds only of the same log, so the reach moves before anything is written.
func fold(file *boltfile.File, layer *dag.Memory, blocks map[uint64]block, head merkle.Head) error {
	err := file.Update(func(tx *bbolt.Tx) error {
		if getHead(tx, reachKey).Size > head.Size {
			return nil
		}
		return putHead(tx, reachKey, head)
	})
	if err != nil {
		return err
	}
	err = inSteps(file, nodesBucket, 1, int(layer.Size()-layer.Start()), func(nodes *bbolt.Bucket, i int) error {
		index := layer.Start() + uint64(i)
		key, packed := boltfile.Key(index), layer.Packed(index)
		return nodes.Put(key, boltfile.Seal(key, append(make([]byte, 0, len(packed)+boltfile.SealSize), packed...)))
	})
	if err != nil {
		return err
	}
	topics := layer.Topics()
	slices.SortFunc(topics, func(a, b dag.Topic) int {
		if order := cmp.Compare(binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(b[:])); order != 0 {
			return order // nearly always, and in half the time
		}
		return bytes.Compare(a[:], b[:])
	})
	var key []byte
	err = inSteps(file, topicsBucket, 0.9, len(topics), func(runs *bbolt.Bucket, i int) error {
		for indexes := range slices.Chunk(layer.Filed(topics[i], 0), maxRun) {
			key = runKey(key[:0], topics[i], indexes[len(indexes)-1])
			gaps := appendGaps(make([]byte, 0, len(indexes)+boltfile.SealSize), indexes)
			if err := runs.Put(key, boltfile.Seal(key, gaps)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return file.Update(func(tx *bbolt.Tx) error { return errors.Join(putBlocks(tx, blocks), putHead(tx, layoutKey, head)) })
}

// inSteps calls put for 0 to n-1, in transactions of foldStep.
func inSteps(file *boltfile.File, name []byte, fill float64, n int, put func(*bbolt.Bucket, int) error) error {
	for start := 0; start < n; start += foldStep {
		err := file.Update(func(tx *bbolt.Tx) error {
			bucket := tx.Bucket(name)
			bucket.FillPercent = fill
			for i := start; i < min(start+foldStep, n); i++ {
				if err := put(bucket, i); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
