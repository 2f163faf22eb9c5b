package merkle

import "fmt"

// ProveSpan checks that consecutive leaves, from the index first on, are in the tree with
// the given head, and returns the inclusion proof of each. It takes only the proofs of the
// first and the last, which hold all that lies to either side, and about one hash a leaf.
func ProveSpan(head Head, first uint64, leaves, left, right []Hash) ([][]Hash, error) {
	last := first + uint64(len(leaves)) - 1
	if err := CheckInclusion(head, first, leaves[0], left); err != nil {
		return nil, err
	}
	if err := CheckInclusion(head, last, leaves[len(leaves)-1], right); err != nil {
		return nil, err
	}
	longest := len(left) + 1
	proofs, room := make([][]Hash, len(leaves)), make([]Hash, len(leaves)*longest)
	for i := range proofs {
		proofs[i] = room[i*longest:][:0:longest]
	}
	row := leaves
	for level, end := 0, head.Size-1; end > 0; level, end = level+1, end>>1 {
		// The row holds the nodes from low to high. A last node without a sibling moves up as it is.
		low, high, wide := first>>level, last>>level, make([]Hash, 0, len(row)+2)
		if low&1 == 1 {
			wide = append(wide, left[0])
		}
		if wide = append(wide, row...); high&1 == 0 && high < end {
			wide = append(wide, right[0])
		}
		if low^1 <= end {
			left = left[1:]
		}
		if high^1 <= end {
			right = right[1:]
		}
		for i := range proofs {
			if sibling := (first+uint64(i))>>level ^ 1; sibling <= end {
				proofs[i] = append(proofs[i], wide[sibling-low&^1])
			}
		}
		row = make([]Hash, (len(wide)+1)/2)
		for i := range row {
			if row[i] = wide[2*i]; 2*i+1 < len(wide) {
				row[i] = NodeHash(wide[2*i], wide[2*i+1])
			}
		}
	}
	if row[0] != head.Root {
		return nil, fmt.Errorf("the entries from %d to %d do not lead to the signed root", first, last)
	}
	return proofs, nil
}
