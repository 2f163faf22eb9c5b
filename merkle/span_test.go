package merkle_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func TestEverySpanOfEverySmallTree(t *testing.T) {
	const most = 21
	stored, heads := grow(most)
	for size := uint64(1); size <= most; size++ {
		var indexes []uint64
		var leaves []merkle.Hash
		for i := range size {
			indexes, leaves = append(indexes, i), append(leaves, leaf(i))
		}
		want := must.Get(merkle.ProveInclusion(stored, size, indexes...))(t)
		for first := range size {
			for last := first; last < size; last++ {
				span := slices.Clone(leaves[first : last+1])
				got, err := merkle.ProveSpan(heads[size], first, span, want[first], want[last])
				if err != nil || !reflect.DeepEqual(got, want[first:last+1]) {
					t.Fatalf("%d to %d of %d: %v", first, last, size, err)
				}
				for i := range span {
					span[i][0]++
					if _, err := merkle.ProveSpan(heads[size], first, span, want[first], want[last]); err == nil {
						t.Fatalf("%d to %d of %d passes with another leaf %d", first, last, size, i)
					}
					span[i][0]--
				}
			}
		}
	}
}
