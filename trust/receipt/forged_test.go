package receipt_test

import (
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// A forgery is the steps of a task in the log of an operator who keeps no rules.
type forgery struct {
	posted, claimed, delivered, confirmed, issued schema.Action
	order                                         []string
	// gap is the time between entries.
	gap time.Duration
}

func (f *forgery) byRule() {
	f.posted.Agent, f.issued.Statement.ConfirmedBy = f.issued.Agent, schema.ByRule
	f.order = []string{"posted", "claimed", "delivered", "issued"}
}

type hashes map[merkle.NodeID]merkle.Hash

func (h hashes) ReadHashes(ids []merkle.NodeID) (found []merkle.Hash, _ error) {
	for _, id := range ids {
		found = append(found, h[id])
	}
	return found, nil
}

// verify checks a receipt that has the forgery's proofs and the authority's signature, and
// nothing else. So the best that it can get is a complaint about a member that it lacks.
func (f *forgery) verify(t *testing.T) error {
	const origin = "forged.example"
	actions := map[string]schema.Action{"posted": f.posted, "claimed": f.claimed, "delivered": f.delivered, "confirmed": f.confirmed, "issued": f.issued}
	signers := map[string]string{}
	for _, name := range []string{"owner", "claimant", "other", "authority"} {
		signers[keyOf(name).DID()] = name
	}
	tree, nodes, entries := merkle.NewTree(), hashes{}, [][]byte{}
	for i, name := range f.order {
		a, now := actions[name], time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC).Add(time.Duration(i)*f.gap)
		if a.ID, a.Timestamp = name, schema.FormatTime(now); a.Statement == nil {
			*a.Content() = schema.HashOf(nil)
		}
		entries = append(entries, schema.Entry{Action: must.Get(schema.Sign(a, keyOf(signers[a.Agent]), origin))(t), ReceivedAt: now}.Bytes())
		for level, hash := range tree.Append(merkle.LeafHash(entries[i])) {
			nodes[merkle.NodeID{Level: uint(level), Index: uint64(i) >> level}] = hash
		}
	}
	log, checkpoint := members{}, must.Get(merkle.NewSigner(origin, keyOf("log")))(t).Sign(tree.Head())
	for i, name := range f.order {
		path := must.Get(merkle.ProveInclusion(nodes, tree.Size(), uint64(i)))(t)[0]
		log[name] = members{"key": actions[name].Agent, "proof": string(merkle.ProofFile{Entry: entries[i], Index: uint64(i), Hashes: path, Checkpoint: checkpoint.Note}.Marshal())}
	}
	policy := must.Get(merkle.LogPolicy(origin, must.Get(merkle.LogKey(origin, keyOf("log").Public()))(t)))(t)
	return second(receipt.Verify(policy, resigned(t, members{"type": receipt.Type, "log": log}, keyOf("authority"))))
}

func TestALogThatBreaksTheRulesYieldsNoReceipt(t *testing.T) {
	const sound = "its claimant is not"
	owner, claimant, other := keyOf("owner").DID(), keyOf("claimant").DID(), keyOf("other").DID()
	for name, c := range map[string]struct {
		change func(f *forgery)
		says   string
	}{
		"nothing wrong":           {func(*forgery) {}, sound},
		"nothing wrong, by rule":  {(*forgery).byRule, sound},
		"an offer off the board":  {func(f *forgery) { f.posted.Extensions = nil }, "log/posted"},
		"the owner's own claim":   {func(f *forgery) { f.claimed.Agent, f.delivered.Agent = owner, owner }, "log/claimed"},
		"another's delivery":      {func(f *forgery) { f.delivered.Agent = other }, "log/delivered"},
		"another's review":        {func(f *forgery) { f.confirmed.Agent = other }, "not the owner's acceptance"},
		"a rejection":             {func(f *forgery) { f.confirmed.Statement.Verdict = schema.Rejected }, "not the owner's acceptance"},
		"more karma than awarded": {func(f *forgery) { f.confirmed.Extensions = members{schema.BoardExtension: members{"karma": 1}} }, "karma"},
		"more karma than offered": {func(f *forgery) { f.byRule(); *f.issued.Statement.Karma = 4 }, "karma"},
		"an agent's task by rule": {func(f *forgery) { f.byRule(); f.posted.Agent = owner }, "operator's own task"},
		"a rule in haste":         {func(f *forgery) { f.byRule(); f.gap -= time.Millisecond }, "grace period"},
		"a nonce after the work":  {func(f *forgery) { f.order = []string{"claimed", "delivered", "posted", "confirmed", "issued"} }, "should come after"},
		"a review before it":      {func(f *forgery) { f.order = []string{"posted", "claimed", "confirmed", "delivered", "issued"} }, "should come after"},
		"a review of other work": {func(f *forgery) {
			f.confirmed.Dependencies, f.confirmed.Pins = []string{"delivered"}, map[string]string{"delivered": schema.HashOf(nil)}
		}, "signed for another action"},
	} {
		stating := func(agent string, s schema.Statement) schema.Action {
			s.TaskID = "posted"
			return schema.Action{Type: schema.Assert, Agent: agent, Statement: &s}
		}
		f := &forgery{
			posted:    schema.Action{Type: schema.Delegate, Agent: owner, DelegateID: schema.Offer, Extensions: members{schema.BoardExtension: postings(1)[0]}},
			claimed:   stating(claimant, schema.Statement{Type: schema.TaskClaim}),
			delivered: schema.Action{Type: schema.Fulfill, Agent: claimant, CommitmentID: "posted"},
			confirmed: stating(owner, schema.Statement{Type: schema.TaskReview, Verdict: schema.Accepted}),
			issued:    stating(keyOf("authority").DID(), schema.Statement{Type: schema.ReceiptIssue, ConfirmedBy: schema.ByOwner, Karma: new(uint64(3))}),
			order:     []string{"posted", "claimed", "delivered", "confirmed", "issued"}, gap: 5 * time.Minute,
		}
		c.change(f)
		wantFalse(t, name, f.verify(t), c.says)
	}
}
