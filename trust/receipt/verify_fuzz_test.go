package receipt_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// logged returns the part of a receipt that is not the authority's word alone.
func logged(t *testing.T, r receipt.Receipt) []byte {
	r.Disputed, r.Disputes, r.Signature = 0, nil, ""
	all := decoded(t, r)
	for _, step := range at(all, "log") {
		if step, ok := step.(members); ok {
			delete(step, "proof") // it has more than one spelling
		}
	}
	return encode(t, all)
}

// All but the first kind of change are the authority's, which signs the receipt again.
func FuzzReceipt(f *testing.F) {
	w := newWorld(f)
	want := w.complete("planner", "coder")
	genuine, claims := encode(f, want), decoded(f, want)
	log := claims["log"] // most of the bytes, so the third kind leaves it out
	delete(claims, "log")
	badinput.Edits(f, 3, func(t *testing.T, kind int, edit badinput.Edit) {
		document := edit(genuine)
		if kind == 2 {
			document = edit(encode(t, claims))
		}
		if all := (members{}); kind > 0 && json.Unmarshal(document, &all) == nil && all != nil {
			if kind == 2 {
				all["log"] = log
			}
			document = resigned(t, all, w.Authority)
		}
		got, err := receipt.Verify(w.Config.Policy, document)
		if err != nil {
			if !errors.Is(err, client.ErrEvidence) || bytes.Equal(document, genuine) {
				t.Fatalf("%q gives %v", document, err)
			}
			return
		}
		if got.Signature = strings.ToLower(got.Signature); !bytes.Equal(logged(t, got.Receipt), logged(t, want.Receipt)) ||
			kind == 0 && !bytes.Equal(encode(t, got.Receipt), encode(t, want.Receipt)) {
			t.Fatalf("%q passes for %q", document, genuine)
		}
	})
}
