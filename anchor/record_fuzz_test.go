package anchor_test

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
)

func FuzzRecord(f *testing.F) {
	s := start(f, httpapi.Options{})
	want := s.anchor(anchor.Submission{Bundle: s.fresh("ann"), Product: "Planner"})
	genuine := must.Get(json.Marshal(want))(f)
	must.Get(want.Verify(s.Config.Policy))(f)
	badinput.Edits(f, 1, func(t *testing.T, _ int, edit badinput.Edit) {
		var got anchor.Record
		document := edit(genuine)
		if json.Unmarshal(document, &got) != nil {
			return
		}
		_, _ = got.CheckTime(nil) // these two may be called first, and must not panic
		got.Problem("")
		if _, err := got.Verify(s.Config.Policy); err != nil {
			return
		}
		// These are the register's word, and a proof has more than one spelling.
		got.URI, got.StampID, got.KeyRevoked, got.Proof = want.URI, want.StampID, want.KeyRevoked, want.Proof
		if !bytes.Equal(must.Get(json.Marshal(got))(t), genuine) {
			t.Fatalf("%q passes for %q", document, genuine)
		}
	})
}
