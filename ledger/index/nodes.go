package index

import (
	"encoding/binary"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

// Nodes are stored a few to a record, under the index of the last:
//
//	count (1) | for each, its length and the packed node
//
// Groups that a fold has left when it was cut short may overlap later ones. They say the
// same, and the first that ends at or after an index always holds it.
const groupSize = 900

func writeNodes(file *boltfile.File, layer *dag.Memory) error {
	out := loader{file: file, bucket: nodesBucket}
	for index := layer.Start(); index < layer.Size(); {
		group := make([]byte, 1, groupSize+250)
		for ; len(group) < groupSize && index < layer.Size(); index++ {
			packed := layer.Packed(index)
			group = append(binary.AppendUvarint(group, uint64(len(packed))), packed...)
			group[0]++
		}
		out.put(boltfile.Key(index-1), group)
	}
	return out.flush()
}

func (d *disk) node(index uint64) dag.Node {
	if d.nodes == nil {
		d.nodes = d.tx.Bucket(nodesBucket).Cursor()
	}
	key, sealed := d.nodes.Seek(boltfile.Key(index))
	group := boltfile.Unseal(key, sealed)
	last := binary.BigEndian.Uint64(key)
	for at, rest := last+1-uint64(group[0]), group[1:]; at <= last; at++ {
		length, size := binary.Uvarint(rest)
		if at == index {
			return dag.Unpack(index, string(rest[size:][:length]))
		}
		rest = rest[size:][length:]
	}
	panic(boltfile.Damagef("a node is missing"))
}
