package bundle_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func wantNewer(t *testing.T, err error) {
	t.Helper()
	if _, unsound := errors.AsType[*bundle.Error](err); unsound || !errors.Is(err, client.ErrNewerFormat) {
		t.Errorf("got %v, want a bundle that only a newer release can check", err)
	}
}

func TestNewerSchemaIsNotAFault(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	f, _ := s.fetch(theRun)
	wantNewer(t, s.verify(f.with("packet.json", []byte(`{"schema":"pocc-bundle/v3","subject":["a list"]}`))))
}

func TestNewerRulesAreNotAFault(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	f, _ := s.fetch(api.BundleQuery{Subject: api.Subject{Action: "pocc:genesis"}})
	rules := stating(schema.Statement{Type: schema.LedgerRules, Rules: 2})
	rules.ID = "rules"
	entry := schema.Entry{Action: sign(t, rules, s.Authority), ReceivedAt: time.Now().Truncate(time.Millisecond)}.Bytes()
	genesis := must.Get(s.c.Prove(t.Context(), "pocc:genesis"))(t).Proof().Entry

	tree, evidence := merkle.NewTree(), ""
	entries := [][]byte{genesis, entry}
	for i, e := range entries {
		tree.Append(merkle.LeafHash(e))
		sibling := must.Get(json.Marshal(merkle.LeafHash(entries[1-i])))(t)
		evidence += fmt.Sprintf(`{"index":%d,"entry":%s,"inclusion":[%s]}`+"\n", i, e, sibling)
	}
	signer := must.Get(merkle.NewSigner(origin, must.Get(identity.ReadKey(s.Dir+"/log.key"))(t)))(t)
	f = f.with("evidence.jsonl", []byte(evidence)).with("checkpoint", []byte(signer.Sign(tree.Head()).Note))
	wantNewer(t, s.verify(f.sealed(t, s.Authority)))
}

func TestSpeaksUntilTakesNoLaterTimeFromWitnesses(t *testing.T) {
	received := time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
	for seenAfter, want := range map[time.Duration]time.Time{
		time.Hour:  received,
		0:          received,
		-time.Hour: received.Add(-time.Hour + time.Second),
	} {
		c := merkle.Checkpoint{Witnesses: []merkle.Cosignature{{Time: received.Add(seenAfter)}}}
		if got := bundle.SpeaksUntil(received, c); !got.Equal(want) {
			t.Errorf("cosigned %v after its entry: got %v, want %v", seenAfter, got, want)
		}
	}
}

func TestAnEarlierCheckpointSpeaksForItsOwnTime(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	claim := must.Get(s.c.Agent(ann).Record(t.Context(), client.Assert(client.Text("all is well"))))(t)
	doubt := must.Get(s.c.Agent(bob).Record(t.Context(), client.Challenge(claim, client.Text("it is not"))))(t)
	for concerns, newest := range []*client.Record{claim, doubt} {
		q := api.BundleQuery{Subject: api.Subject{Action: claim.Action.ID}, Checkpoint: newest.Checkpoint.Note}
		_, b := s.fetch(q)
		wantText(t, b.Findings()[0], "speaks up to "+schema.FormatTime(newest.ReceivedAt))
		if got := b.Concerns(); len(got) != concerns {
			t.Errorf("as of entry %d: got %v", newest.Index, got)
		}
	}
}
