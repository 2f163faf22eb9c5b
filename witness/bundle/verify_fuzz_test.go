package bundle_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func verified(t *testing.T, s site, file []byte) *bundle.Bundle {
	b, err := bundle.Verify(file, s.Config.Policy)
	if _, ok := errors.AsType[*bundle.Error](err); err != nil && !ok {
		t.Fatalf("the error %v names no member", err)
	}
	return b
}

func FuzzZip(f *testing.F) {
	s := newSite(f, httpapi.Options{}).withRun()
	packed, want, err := bundle.Fetch(f.Context(), s.c, theRun)
	must.Do(f, err)
	members := unzip(f, packed)
	genuine := [][]byte{packed, members.zip(f)}
	badinput.Edits(f, len(genuine), func(t *testing.T, kind int, edit badinput.Edit) {
		file := edit(genuine[kind])
		if b := verified(t, s, file); b != nil && (b.Hash != want.Hash || bundle.HashOf(file) != bundle.Digest(want.Hash) || findings(b) != findings(want)) {
			t.Fatalf("%x verifies, and shows\n%s", file, findings(b))
		}
	})
}

// The authority may sign any packet, and must still be unable to show what the log does not hold.
func FuzzMembers(f *testing.F) {
	s := newSite(f, httpapi.Options{}).withRun()
	genuine, want := s.fetch(theRun)
	entries := map[uint64]bundle.Entry{}
	for _, e := range want.Entries {
		entries[e.Index] = e
	}
	names := []string{"packet.json", "evidence.jsonl", "checkpoint", "content/salts.json", "content/1"}
	badinput.Edits(f, len(names), func(t *testing.T, kind int, edit badinput.Edit) {
		name := names[kind]
		changed := genuine.with(name, edit(genuine[name]))
		if name == "packet.json" {
			changed = changed.signed(s.Authority)
		} else {
			changed = changed.sealed(t, s.Authority)
		}
		b := verified(t, s, changed.zip(t))
		if b == nil {
			return
		}
		if b.Checkpoint.Head != want.Checkpoint.Head || b.TreeSize != want.TreeSize || b.RootHash != want.RootHash || b.Origin != origin {
			t.Fatalf("with %q as %s, it shows another tree", changed[name], name)
		}
		for _, e := range b.Entries {
			logged, ok := entries[e.Index]
			if !ok || !bytes.Equal(e.Bytes(), logged.Bytes()) || e.Action.Attached != nil && !bytes.Equal(e.Action.Submission(), logged.Action.Submission()) {
				t.Fatalf("with %q as %s, it shows %s at %d", changed[name], name, e.Action.Submission(), e.Index)
			}
		}
	})
}
