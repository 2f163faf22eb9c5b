package merkle_test

import (
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func TestTheEmptyTree(t *testing.T) {
	if got := merkle.NewTree().Head(); got != (merkle.Head{Root: sha256.Sum256(nil)}) {
		t.Errorf("got %v, want size 0 and the hash of no bytes", got)
	}
}

func TestALoadedTreeGrowsAsIfItHadNeverStopped(t *testing.T) {
	stored, heads := grow(130)
	for size := range uint64(len(stored)) {
		tree := must.Get(merkle.LoadTree(stored[:size], size))(t)
		if tree.Head() != heads[size] {
			t.Fatalf("loaded at %d: got %v, want %v", size, tree.Head(), heads[size])
		}
		hashes := tree.Append(leaf(size))
		if !slices.Equal(hashes, stored[size]) || len(hashes) != merkle.Completed(size) || tree.Head() != heads[size+1] {
			t.Fatalf("appending leaf %d: got %v, want %v, which should be %d hashes", size, hashes, stored[size], merkle.Completed(size))
		}
	}
}

func TestAReadersErrorIsPassedOn(t *testing.T) {
	stored, _ := grow(4)
	_, load := merkle.LoadTree(stored, 8)
	_, include := merkle.ProveInclusion(stored, 8, 0)
	_, extend := merkle.ProveConsistency(stored, 4, 8)
	_, tile := merkle.ReadTile(stored, merkle.Tile{Width: 8})
	for i, err := range []error{load, include, extend, tile} {
		if !errors.Is(err, errNotStored) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}

func TestAHashHasOneSpelling(t *testing.T) {
	want := merkle.Hash{0xfb, 0xff}
	text := "+/8" + strings.Repeat("A", 40) + "="
	var got merkle.Hash
	if err := got.UnmarshalText([]byte(text)); err != nil || got != want || want.String() != text || string(must.Get(want.MarshalText())(t)) != text {
		t.Errorf("%s reads as %v, %v", text, got, err)
	}
	for name, other := range map[string]string{
		"empty":          "",
		"3 bytes":        "AAAA",
		"31 bytes":       text[:42] + "==",
		"33 bytes":       text[:43] + "A",
		"unpadded":       text[:43],
		"URL alphabet":   "-_" + text[2:],
		"spare bits set": text[:42] + "B=",
		"a line break":   text[:20] + "\r\n" + text[20:],
	} {
		wantError(t, name, got.UnmarshalText([]byte(other)), "32 bytes in standard base64")
	}
}
