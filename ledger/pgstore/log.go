package pgstore

import (
	"fmt"
	"slices"

	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// positions returns the condition that picks rows, and its arguments.
func positions(indexes []uint64) (string, []any) {
	distinct := slices.Compact(slices.Sorted(slices.Values(indexes)))
	if n := len(distinct); n > 0 && distinct[n-1]-distinct[0] == uint64(n-1) {
		return ` WHERE position BETWEEN $1 AND $2`, []any{distinct[0], distinct[n-1]}
	}
	signed := make([]int64, len(distinct))
	for i, index := range distinct {
		signed[i] = int64(index)
	}
	return ` WHERE position = ANY($1)`, []any{signed}
}

type leaf struct{ hashes, entry []byte }

// leaves returns a leaf for each index, of which the hashes have been checked.
func (d *DB) leaves(indexes []uint64, entry string) ([]leaf, error) {
	if len(indexes) == 0 {
		return nil, nil
	}
	var position int64
	var row leaf
	rows := make(map[uint64]leaf, len(indexes))
	where, args := positions(indexes)
	err := d.read(d.reads, slow, `SELECT position, hashes, `+entry+` FROM pocc_leaves`+where, args, []any{&position, &row.hashes, &row.entry}, func() { rows[uint64(position)] = row })
	if err != nil {
		return nil, err
	}
	found := make([]leaf, len(indexes))
	for i, index := range indexes {
		if found[i] = rows[index]; !boltfile.Intact(boltfile.Key(index), found[i].hashes) {
			return nil, fmt.Errorf("%s is %w: leaf %d is missing or fails its checksum", d, boltfile.ErrDamaged, index)
		}
	}
	return found, nil
}

// ReadEntries returns the entries at the given indexes.
func (d *DB) ReadEntries(indexes []uint64) ([][]byte, error) {
	found, err := d.leaves(indexes, `entry`)
	entries := make([][]byte, len(found))
	for i, leaf := range found {
		if entries[i] = leaf.entry; merkle.LeafHash(leaf.entry) != merkle.Hash(leaf.hashes) {
			return nil, fmt.Errorf("%s is %w: entry %d does not match its hash", d, boltfile.ErrDamaged, indexes[i])
		}
	}
	return entries, err
}

// ReadHashes implements [merkle.HashReader].
func (d *DB) ReadHashes(ids []merkle.NodeID) ([]merkle.Hash, error) {
	indexes := make([]uint64, len(ids))
	for i, id := range ids {
		indexes[i] = merkle.LastLeaf(id)
	}
	found, err := d.leaves(indexes, `NULL::bytea`)
	hashes := make([]merkle.Hash, len(found))
	for i, leaf := range found {
		hashes[i] = merkle.Hash(leaf.hashes[ids[i].Level*merkle.HashSize:])
	}
	return hashes, err
}
