package receipt_test

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func resigned(t *testing.T, r members, key *identity.Key) []byte {
	delete(r, "signature")
	r["signature"] = hex.EncodeToString(key.Sign(must.Get(jcs.Marshal(r))(t)))
	return encode(t, r)
}

// damage changes, removes and adds each member at any depth, one at a time, and calls check.
func damage(object members, path string, check func(path string)) {
	for _, name := range append(slices.Sorted(maps.Keys(object)), "added") {
		value, there := object[name]
		switch v := value.(type) {
		case string:
			object[name] = v + "0"
		case float64:
			object[name] = v + 1
		case members:
			damage(v, path+name+"/", check)
			object[name] = nil
		case []any:
			damage(v[0].(members), path+name+"/", check)
			object[name] = v[1:]
		default:
			object[name] = "x"
		}
		check(path + name)
		if delete(object, name); there {
			check("without " + path + name)
			object[name] = value
		}
	}
}

func TestNoMemberCanBeChanged(t *testing.T) {
	w := start(t)
	id := w.confirm(w.deliver(w.offer("planner", schema.Posting{Title: "t", Payment: members{"amount": 5}}), "coder", work), "planner", 2).TaskID
	w.record("~other", client.Challenge(client.ID(w.task(id).ReceiptID), client.Text("No")))
	r := decoded(t, w.receipt(id))
	verify := func(document []byte) error { return second(receipt.Verify(w.Config.Policy, document)) }
	damage(r, "", func(path string) {
		wantFalse(t, path, verify(encode(t, r)), "")
		// The authority has only its word for disputes, and a later release may add members.
		if !strings.Contains(path, "dispute") && !strings.HasPrefix(path, "without") && path != "signature" && (!strings.HasSuffix(path, "added") || path == "payment/added") {
			wantFalse(t, path+", signed by the authority", verify(resigned(t, maps.Clone(r), w.Authority)), "")
		}
	})
	must.Do(t, verify(resigned(t, r, w.Authority)))
	whole := string(encode(t, r))
	for _, document := range []string{"", "null", "[]", whole[:len(whole)/2], whole + whole, `{"title":"Another",` + whole[1:]} {
		wantFalse(t, document[:min(len(document), 20)], verify([]byte(document)), "not a TaskCompletionReceipt")
	}
}

func TestTheKeyInAReceiptCountsForNothing(t *testing.T) {
	w, forger := start(t), keyOf("forger")
	genuine := w.complete("planner", "coder")
	r := decoded(t, genuine)
	r["issuer_pubkey"] = receipt.IssuerKey(forger.Public())
	wantFalse(t, "with proofs", second(receipt.Verify(w.Config.Policy, resigned(t, r, forger))), "not signed by the authority")
	delete(r, "log")
	wantFalse(t, "without", second(receipt.Verify(w.Config.Policy, resigned(t, r, forger))), "no proofs")
	other := must.Get(merkle.LogPolicy(genuine.Log.Origin, must.Get(merkle.LogKey(genuine.Log.Origin, forger.Public()))(t)))(t)
	wantFalse(t, "under another key's policy", second(receipt.Verify(other, encode(t, genuine))), "own proof")
}

func TestTheAuthorityCannotRewriteAReceipt(t *testing.T) {
	w := start(t)
	early, ruled := w.complete("planner", "coder"), w.deliver(w.post("operator"), "coder", work)
	sibling := w.complete("planner", "coder")
	w.pass(time.Hour)
	byRule, byOwner := w.receipt(ruled.ID), w.receipt(early.TaskID)
	borrow := func(step string, from receipt.Verified) func(members) {
		return func(r members) { at(r, "log")[step] = at(decoded(t, from), "log")[step] }
	}
	sibling = w.receipt(sibling.TaskID)
	for _, c := range []struct {
		of     receipt.Verified
		change func(r members)
		says   string
	}{
		{byOwner, borrow("posted", sibling), "log/posted"},
		{byOwner, borrow("claimed", sibling), "log/claimed"},
		{byOwner, borrow("delivered", sibling), "log/delivered"},
		{byOwner, borrow("confirmed", sibling), "log/confirmed"},
		{byOwner, borrow("issued", sibling), "log/posted"},
		{byOwner, borrow("claimed", early), "another tree"},
		{byOwner, func(r members) { at(r, "log")["issued"] = at(r, "log")["confirmed"] }, "not of the authority's receipt.issue"},
		{byOwner, func(r members) { at(r, "log")["confirmed"], r["confirmed_by"] = nil, "rule" }, "does not fit confirmed_by"},
		{byOwner, func(r members) { at(r, "log", "delivered")["key"] = keyOf("other").DID() }, "not signed by the key"},
		{byOwner, func(r members) { r["owner"] = r["claimant"] }, "its owner"},
		{byOwner, func(r members) { r["deliverable_sha256"] = nil }, "its deliverable_sha256"},
		{byOwner, func(r members) { r["confirmed_at"] = "2020-01-01T00:00:00.000Z" }, "its confirmed_at"},
		{byRule, func(r members) { r["confirmed_by"] = "owner" }, "its confirmed_by"},
		{byRule, func(r members) { r["confirmation_rule"] = nil }, "its confirmation_rule"},
		{byRule, borrow("confirmed", sibling), "does not fit confirmed_by"},
	} {
		r := decoded(t, c.of)
		c.change(r)
		wantFalse(t, c.says, second(receipt.Verify(w.Config.Policy, resigned(t, r, w.Authority))), c.says)
	}
}
