package client_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// forge signs the same head with a key that is not the log's.
func (w world) forge(note string) string {
	head := must.Get(w.server.Config.Policy.Open(note))(w.t).Head
	return must.Get(merkle.NewSigner(w.Origin(), bob))(w.t).Sign(head).Note
}

func TestLiesAboutAnAppend(t *testing.T) {
	w := newWorld(t)
	other := w.record(client.Assert(words))
	for name, change := range map[string]func(*api.Appended){
		"index":            func(a *api.Appended) { a.Index-- },
		"time":             func(a *api.Appended) { a.ReceivedAt.Time = a.ReceivedAt.Add(time.Millisecond) },
		"proof":            func(a *api.Appended) { a.Inclusion[0][0] ^= 1 },
		"no proof":         func(a *api.Appended) { a.Inclusion = nil },
		"key":              func(a *api.Appended) { a.Checkpoint = w.forge(a.Checkpoint) },
		"another's answer": func(a *api.Appended) { *a = must.Get(w.server.Ledger.Append(other.Action))(t) },
	} {
		t.Run(name, func(t *testing.T) {
			before := w.Checkpoint()
			w.proxy.next(lie(change))
			_, err := w.Agent(alice).Record(t.Context(), client.Assert(words))
			if wantOnly(t, err, client.ErrEvidence); w.Checkpoint().Note != before.Note {
				t.Error("the client kept a checkpoint from the answer")
			}
		})
	}
	for name, change := range map[string]func(*api.Batch){
		"a result short":  func(b *api.Batch) { b.Results = b.Results[:1] },
		"results swapped": func(b *api.Batch) { slices.Reverse(b.Results) },
		"the last proof":  func(b *api.Batch) { b.Results[1].Inclusion[0][0] ^= 1 },
	} {
		t.Run(name, func(t *testing.T) {
			w.proxy.next(lie(change))
			_, err := w.AppendBatch(t.Context(), []*schema.Signed{w.sign(client.Assert(words)), w.sign(client.Assert(words))})
			wantOnly(t, err, client.ErrEvidence)
		})
	}
	w.record(client.Assert(words)) // the truth is still welcome
}

func TestLiesAboutARead(t *testing.T) {
	w := newWorld(t)
	w.record(client.Assert(words), client.WithID("a"), client.InRun("r"))
	w.record(client.Assert(words), client.WithID("b"), client.InRun("r"))
	w.record(client.Assert(words), client.WithID("stranger"))
	stranger := must.Get(w.server.Ledger.Get("stranger", api.Query{Proofs: true}))(t)
	for name, change := range map[string]func(*api.Found){
		"another action":   func(f *api.Found) { *f = stranger },
		"a changed action": func(f *api.Found) { f.Action = bytes.Replace(f.Action, []byte(`"r"`), []byte(`"s"`), 1) },
		"one never logged": func(f *api.Found) { f.Action = w.sign(client.Reason(words), client.WithID("a")).Bytes() },
		"no action":        func(f *api.Found) { f.Action = []byte("{}") },
		"index":            func(f *api.Found) { f.Index++ },
		"key":              func(f *api.Found) { f.Checkpoint = w.forge(f.Checkpoint) },
	} {
		t.Run(name, func(t *testing.T) {
			w.proxy.next(lie(change))
			_, err := w.Get(t.Context(), "a")
			wantOnly(t, err, client.ErrEvidence)
		})
	}
	for name, change := range map[string]func(*api.Page){
		"an item's time":      func(p *api.Page) { p.Items[1].ReceivedAt.Time = time.Unix(0, 0) },
		"an item not asked":   func(p *api.Page) { p.Items[1] = stranger.Item },
		"an item twice":       func(p *api.Page) { p.Items[1] = p.Items[0] },
		"items out of order":  func(p *api.Page) { slices.Reverse(p.Items) },
		"a page that repeats": func(p *api.Page) { p.NextCursor = w.cursorAfterOne(api.Filter{Run: "r"}) },
	} {
		t.Run(name, func(t *testing.T) {
			w.proxy.next(lie(change))
			_, err := collect(w.List(t.Context(), api.Filter{Run: "r"}))
			wantOnly(t, err, client.ErrEvidence)
		})
	}
}

func (w world) cursorAfterOne(filter api.Filter) string {
	return must.Get(w.server.Ledger.List(api.Query{Filter: filter, Limit: 1}))(w.t).NextCursor
}

// twin starts a second ledger from a copy of the world's data folder.
func (w world) twin() *ledgertest.Ledger {
	dir := w.t.TempDir()
	must.Do(w.t, os.CopyFS(dir, os.DirFS(w.server.Dir)))
	return ledgertest.StartIn(w.t, dir, httpapi.Options{})
}

func TestRollbackAndFork(t *testing.T) {
	// The client has seen two entries that the twin has not.
	for name, added := range map[string]int{"rolled back": 0, "forked and shorter": 1, "forked at the same size": 2, "forked and longer": 5} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			shared := w.record(client.Assert(words))
			twin := w.twin()
			w.record(client.Assert(words))
			seen := w.record(client.Assert(words)).Checkpoint.Note
			for range added {
				addTo(t, twin)
			}
			w.proxy.to = twin
			caught := func(_ any, err error) {
				t.Helper()
				wantOnly(t, err, client.ErrEvidence, client.ErrInconsistent)
				if e, _ := errors.AsType[*client.EvidenceError](err); e.Seen != seen || e.Offered != twin.Ledger.Checkpoint().Note {
					t.Errorf("the evidence is not the two checkpoints: %+v", e)
				}
			}
			config := twin.Config
			config.Since = seen
			caught(client.Dial(t.Context(), config))
			caught(w.Refresh(t.Context()))
			caught(w.Get(t.Context(), shared.Action.ID))
			caught(collect(w.List(t.Context(), api.Filter{Run: "none"})))
			if _, err := w.Append(t.Context(), w.sign(client.Assert(words))); !errors.Is(err, problem.Unavailable) {
				t.Errorf("the twin has been shown what it lacks, and an append gives %v", err)
			}

			// Each history extends what the two share, and the true one is still accepted.
			config.Since = shared.Checkpoint.Note
			must.Get(client.Dial(t.Context(), config))(t)
			w.proxy.to = w.server
			w.record(client.Assert(words))
		})
	}
}

func TestAnAppendToAForkIsCaught(t *testing.T) {
	w := newWorld(t)
	twin := w.twin()
	w.record(client.Assert(words))
	w.proxy.to = twin
	_, err := w.Append(t.Context(), w.sign(client.Assert(words)))
	wantOnly(t, err, client.ErrEvidence, client.ErrInconsistent)
}

func TestConsistencyProofIsChecked(t *testing.T) {
	w := newWorld(t)
	addTo(t, w.server)
	for _, answer := range []fault{
		lie(func(p *api.Proof) { p.Hashes = nil }),
		lie(func(p *api.Proof) { p.Hashes[0][0] ^= 1 }),
		reply(400, `{"code":"bad_request","detail":"beyond the tree"}`),
	} {
		w.proxy.next(honest, answer)
		_, err := w.Refresh(t.Context())
		wantOnly(t, err, client.ErrEvidence, client.ErrInconsistent)
	}
}

func TestLoneWriterNeedsOneRequestAnAction(t *testing.T) {
	w := newWorld(t)
	for range 9 {
		w.proxy.next(honest, loseRequest)
		w.record(client.Assert(words))
	}
}

func TestAnswerThatWasOvertakenIsAccepted(t *testing.T) {
	w := newWorld(t)
	var later *client.Record
	w.proxy.next(func(pass func() (*http.Response, error)) (*http.Response, error) {
		response, err := pass()
		later = w.record(client.Assert(words))
		return response, err
	})
	if r := w.record(client.Assert(words)); r.Checkpoint.Size != 2 || w.Checkpoint().Note != later.Checkpoint.Note {
		t.Errorf("the answer is of size %d, and the client is at %d", r.Checkpoint.Size, w.Checkpoint().Size)
	}
}

func TestDialTrustsOnlyItsPolicy(t *testing.T) {
	w, other := newWorld(t), newWorld(t)
	impostor := must.Get(merkle.ParsePolicy(merkle.PolicyFile(must.Get(merkle.LogKey(w.Origin(), bob.Public()))(t))))(t)
	for name, change := range map[string]func(*client.Config){
		"another key":            func(c *client.Config) { c.Policy = impostor },
		"a policy and first use": func(c *client.Config) { c.Policy, c.TrustOnFirstUse = impostor, true },
		"another ledger":         func(c *client.Config) { c.Policy = other.server.Config.Policy },
		"since another ledger":   func(c *client.Config) { c.Since = other.Checkpoint().Note },
	} {
		t.Run(name, func(t *testing.T) {
			config := w.server.Config
			change(&config)
			_, err := client.Dial(t.Context(), config)
			wantOnly(t, err, client.ErrEvidence)
		})
	}
	config := w.server.Config
	config.Policy = nil
	if _, err := client.Dial(t.Context(), config); err == nil || !strings.Contains(err.Error(), "needs a Policy") {
		t.Errorf("with no policy: %v", err)
	}
	w.redial(func(c *client.Config) { c.Policy, c.TrustOnFirstUse = nil, true }).record(client.Assert(words))
}

func TestVerifyProof(t *testing.T) {
	w := newWorld(t)
	policy, r := w.server.Config.Policy, w.record(client.Assert(words), client.WithID("a"))
	for _, file := range [][]byte{r.Proof().Marshal(), must.Get(w.Fetch(t.Context(), "v1/actions/a/proof"))(t)} {
		if got := must.Get(client.VerifyProof(policy, file))(t); got.Action.Pin() != r.Action.Pin() || got.Index != 1 || !got.ReceivedAt.Equal(r.ReceivedAt) {
			t.Errorf("got %+v", got)
		}
	}
	for name, change := range map[string]func(*merkle.ProofFile){
		"entry":  func(p *merkle.ProofFile) { p.Entry = bytes.Replace(p.Entry, []byte(`"a"`), []byte(`"b"`), 1) },
		"index":  func(p *merkle.ProofFile) { p.Index = 0 },
		"hashes": func(p *merkle.ProofFile) { p.Hashes = nil },
		"key":    func(p *merkle.ProofFile) { p.Checkpoint = w.forge(p.Checkpoint) },
	} {
		t.Run(name, func(t *testing.T) {
			proof := r.Proof()
			change(&proof)
			_, err := client.VerifyProof(policy, proof.Marshal())
			wantOnly(t, err, client.ErrEvidence)
		})
	}
}

// A log's own key can sign any tree, but cannot sign for an agent.
func TestVerifyProofChecksTheAgentsSignature(t *testing.T) {
	signer := must.Get(merkle.NewSigner("ledger.test/a", bob))(t)
	policy := must.Get(merkle.ParsePolicy(merkle.PolicyFile(signer.LogKey)))(t)
	for signedFor, good := range map[string]bool{"ledger.test/a": true, "ledger.test/b": false} {
		action := schema.Action{ID: "a", Type: schema.Assert, Agent: alice.DID(), Timestamp: "2027-01-02T07:04:18Z", ContentHash: hash}
		entry := schema.Entry{Action: must.Get(schema.Sign(action, alice, signedFor))(t), ReceivedAt: schema.Instant(action.Timestamp)}.Bytes()
		proof := merkle.ProofFile{Entry: entry, Checkpoint: signer.Sign(merkle.Head{Size: 1, Root: merkle.LeafHash(entry)}).Note}
		if _, err := client.VerifyProof(policy, proof.Marshal()); good != (err == nil) || !good && !errors.Is(err, client.ErrEvidence) {
			t.Errorf("signed for %s: %v", signedFor, err)
		}
	}
}
