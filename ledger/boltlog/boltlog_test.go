package boltlog_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/boltlog"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

func TestLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.db")
	log, tree := must.Get(boltlog.Open(path))(t), merkle.NewTree()
	var entries [][]byte
	var hashes [][]merkle.Hash
	var heads []merkle.Head
	for i := range 33 {
		entry := bytes.Repeat([]byte{byte(i)}, 1+i*schema.MaxActionSize/31)
		entries, hashes = append(entries, entry), append(hashes, tree.Append(merkle.LeafHash(entry)))
		heads = append(heads, tree.Head())
	}
	must.Do(t, log.Append(0, entries[:5], hashes[:5]))
	for _, size := range []uint64{0, 4, 6} {
		if log.Append(size, entries[5:], hashes[5:]) == nil {
			t.Fatalf("a log of 5 entries took an append at %d", size)
		}
	}
	must.Do(t, log.Append(5, entries[5:], hashes[5:]))
	must.Do(t, log.Close())

	log = must.Get(boltlog.Open(path))(t)
	defer log.Close()
	if size := must.Get(log.Size())(t); size != 33 {
		t.Errorf("size %d, want 33", size)
	}
	indexes := []uint64{32, 0, 1, 2, 2, 17, 16}
	for i, entry := range must.Get(log.ReadEntries(indexes))(t) {
		if !bytes.Equal(entry, entries[indexes[i]]) {
			t.Errorf("entry %d has changed", indexes[i])
		}
	}
	for _, head := range heads {
		if must.Get(merkle.LoadTree(log, head.Size))(t).Head() != head {
			t.Errorf("the stored hashes give another root at size %d", head.Size)
		}
	}
	if _, err := log.ReadEntries([]uint64{32, 33}); err == nil {
		t.Error("read an entry beyond the end")
	}
}
