package anchor_test

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// reopen starts the site's ledger again, with other options.
func (s *site) reopen(options httpapi.Options) {
	s.Stop()
	options.Ledger.Now = s.now
	s.Ledger = ledgertest.StartIn(s.t, s.Dir, options)
}

// atEachRegister runs a test for a ledger that is its own register, and for one that uses another.
func atEachRegister(t *testing.T, attest httpapi.Attesting, test func(t *testing.T, s, register *site)) {
	t.Run("its own", func(t *testing.T) {
		t.Parallel()
		s := start(t, httpapi.Options{Attest: attest})
		test(t, s, s)
	})
	t.Run("another", func(t *testing.T) {
		t.Parallel()
		s, attest := start(t, httpapi.Options{}), attest
		register := start(t, httpapi.Options{RegisterFor: []*merkle.Policy{s.Config.Policy}})
		attest.At = register.registerAs(register.token(api.ScopeAppend))
		s.reopen(httpapi.Options{Attest: attest})
		test(t, s, register)
		if own := s.ids(anchor.Query{}); own != nil {
			t.Errorf("the ledger's own register holds %v", own)
		}
	})
}

func TestOnlyAChangeIsAttested(t *testing.T) {
	t.Parallel()
	atEachRegister(t, httpapi.Attesting{}, func(t *testing.T, s, register *site) {
		var claim, challenge, parent *client.Record
		var last anchor.Record
		for _, step := range []struct {
			name string
			do   func()
			news int32
		}{
			{"a first action", func() { claim = s.say("ann") }, 1},
			{"nothing", func() {}, 0},
			{"another's action and record", func() { s.say("bob"); must.Get(s.register().Attest(ctx, "bob"))(t) }, 0},
			{"a restart", s.Restart, 0},
			{"a new action", func() { s.say("ann") }, 1},
			{"a challenge", func() { challenge = s.act("bob", client.Challenge(claim, client.Text("no"))) }, 1},
			{"its withdrawal", func() { s.act("bob", client.Resolve(challenge, schema.Withdrawn)) }, 1},
			{"a third agent", func() { s.bind("cat") }, 0},
			{"a task between others", func() { parent = s.act("cat", client.Delegate("bob", client.Text("all"))) }, 0},
			{"a part of it", func() { s.act("bob", client.Delegate("ann", client.Text("a part")), client.Under(parent)) }, 1},
			{"a cancellation above that", func() { s.act("cat", client.CloseTask(parent, schema.Cancelled)) }, 1},
			{"a rotation", func() { s.rotateAnn() }, 1},
			{"a key from the authority", func() { s.bind("ann") }, 1},
			{"a revocation, which must not be undone", func() { must.Get(register.register().Revoke(ctx, last.ID, "why"))(t) }, 0},
		} {
			step.do()
			var news atomic.Int32
			var asking sync.WaitGroup
			ledger, ids := s.register(), make([]string, 3)
			for i := range ids {
				asking.Go(func() {
					attested, err := ledger.Attest(ctx, "ann")
					if ids[i] = attested.ID; err != nil {
						t.Error(err)
					} else if attested.Created {
						news.Add(1)
					}
				})
			}
			asking.Wait()
			if news.Load() != step.news || len(slices.Compact(slices.Clone(ids))) != 1 || (ids[0] == last.ID) != (step.news == 0) {
				t.Fatalf("after %s: %d new among %v, after %s", step.name, news.Load(), ids, last.ID)
			}
			if last = must.Get(register.registerAs("").Get(ctx, ids[0]))(t); last.Origin != s.origin() || last.Key != s.keys["ann"].DID() {
				t.Errorf("after %s: the record is of %s, with the key %s", step.name, last.Origin, last.Key)
			}
		}
		s.revokeKey(last.Key)
		_, err := s.register().Attest(ctx, "ann")
		wantRefusal(t, err, problem.KeyRevoked, "")
	})
}

// Anyone with a token can anchor a part of an agent's past, which must not pass for the whole.
func TestANarrowerRecordIsNoAttestation(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	s.say("ann", client.InRun("good"))
	between := api.Time{Time: s.now()}
	s.say("ann")
	for _, subject := range []api.Subject{{Run: "good"}, {Agent: "ann", To: between}, {Agent: "ann", From: between}} {
		s.anchor(anchor.Submission{Bundle: s.bundle(subject)})
		if attested := must.Get(s.register().Attest(ctx, "ann"))(t); !attested.Created {
			t.Errorf("the record of %s passed", subject)
		}
	}
}

// awaitRecord returns once the register has a record that covers all that an agent has done.
func awaitRecord(t *testing.T, register *site, action *client.Record) {
	t.Helper()
	for tick, deadline := time.Tick(5*time.Millisecond), time.After(time.Minute); ; {
		if r := must.Get(register.register().Newest(ctx, action.Checkpoint.Origin, action.Action.Agent))(t); r != nil && r.TreeSize > action.Index {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("entry %d was never attested", action.Index)
		}
	}
}

func TestSchedule(t *testing.T) {
	t.Parallel()
	for agent, ofBob := range map[string]int{"ann": 0, anchor.AllNamed: 1} {
		t.Run(agent, func(t *testing.T) {
			atEachRegister(t, httpapi.Attesting{Agents: []string{"absent", agent}, Every: 10 * time.Millisecond}, func(t *testing.T, s, register *site) {
				s.say("bob")
				for range 3 { // by the third, a whole round has begun and ended since bob acted
					awaitRecord(t, register, s.say("ann"))
				}
				if ann, bob := register.ids(anchor.Query{Agent: "ann"}), register.ids(anchor.Query{Agent: "bob"}); len(ann) != 3 || len(bob) != ofBob {
					t.Errorf("ann has %v, and bob %v", ann, bob)
				}
			})
		})
	}
}

func TestAnotherRegistersTroubleIsNotTheCallers(t *testing.T) {
	t.Parallel()
	s, register := start(t, httpapi.Options{}), start(t, httpapi.Options{})
	s.say("ann")
	for _, token := range []string{"wrong", register.Config.Token} { // with the right one, it does not serve this log
		s.reopen(httpapi.Options{Attest: httpapi.Attesting{At: register.registerAs(token)}})
		_, err := s.register().Attest(ctx, "ann")
		wantRefusal(t, err, problem.Unavailable, "the register that this ledger uses")
	}
}

func TestOnlyRecentActionsAreAttested(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	old := s.say("ann")
	batch := make([]*schema.Signed, anchor.Recent)
	for i := range batch {
		action := schema.Action{ID: strconv.Itoa(i), Type: schema.Assert, Agent: "ann", Timestamp: old.Action.Timestamp, ContentHash: old.Action.ContentHash}
		batch[i] = must.Get(schema.Sign(action, s.keys["ann"], s.origin()))(t)
	}
	recent := must.Get(s.Dial().AppendBatch(ctx, batch))(t)
	record := must.Get(s.register().Attest(ctx, "ann"))(t)

	// The record says enough to fetch its evidence again.
	_, b, err := bundle.Fetch(ctx, s.Dial(), api.BundleQuery{Subject: api.Subject{Agent: "ann", From: record.From}, Checkpoint: record.Checkpoint})
	if must.Do(t, err); b.Count().Matches != anchor.Recent || b.EvidenceHash() != record.EvidenceHash || !record.From.Equal(recent[0].ReceivedAt) {
		t.Errorf("the record is from %s, with %d actions", record.From, b.Count().Matches)
	}
	s.act("bob", client.Challenge(old, client.Text("too late")))
	if again := must.Get(s.register().Attest(ctx, "ann"))(t); again.ID != record.ID {
		t.Errorf("a challenge to what it does not cover made %s", again.ID)
	}
}

func TestRegisterHearsOfARetiredKey(t *testing.T) {
	t.Parallel()
	for name, retire := range map[string]func(s *site){
		"revoked":  func(s *site) { s.revokeKey(s.keys["ann"].DID()) },
		"replaced": func(s *site) { s.rotateAnn() },
	} {
		t.Run(name, func(t *testing.T) {
			atEachRegister(t, httpapi.Attesting{}, func(t *testing.T, s, register *site) {
				older := register.anchor(anchor.Submission{Bundle: s.fresh("ann")})
				newer, other := register.anchor(anchor.Submission{Bundle: s.fresh("ann")}), register.anchor(anchor.Submission{Bundle: s.fresh("bob")})
				stale := s.fresh("ann")
				retire(s)
				_, _ = s.register().Attest(ctx, "ann")
				for id, inForce := range map[string]bool{older.ID: false, newer.ID: false, other.ID: true} {
					if why := must.Get(register.register().Get(ctx, id))(t).Problem(""); (why == "") != inForce {
						t.Errorf("%s: %q", id, why)
					}
				}
				size := register.size()
				_, _, err := register.register().Anchor(ctx, anchor.Submission{Bundle: stale})
				wantRefusal(t, err, problem.KeyRevoked, "")
				if _, _ = s.register().Attest(ctx, "ann"); register.size() != size {
					t.Error("the register logged more when it heard the same again")
				}
			})
		})
	}
}

func TestAnotherKindOfRecordDoesNotUndoARevocation(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	s.say("ann", client.InRun("good"))
	revoked := must.Get(s.register().RevokeOnly(ctx, must.Get(s.register().Attest(ctx, "ann"))(t).ID, "why"))(t)
	s.anchor(anchor.Submission{Bundle: s.bundle(api.Subject{Run: "good"})})
	if attested := must.Get(s.register().Attest(ctx, "ann"))(t); attested.ID != revoked.ID {
		t.Errorf("got %s, want %s", attested.ID, revoked.ID)
	}
}

func TestAnOldBundleIsOldEvidence(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	last := s.say("ann")
	zip := s.bundle(api.Subject{Agent: "ann"})
	s.elapsed.Add(int64(48 * time.Hour))
	if r := s.anchor(anchor.Submission{Bundle: zip}); !r.EvidenceTime.Equal(last.ReceivedAt) || r.AnchoredAt.Sub(last.ReceivedAt) < 48*time.Hour {
		t.Errorf("evidence of %v, anchored at %v, for an action of %v", r.EvidenceTime, r.AnchoredAt, last.ReceivedAt)
	}
}

func TestARecordMustAgreeWithItself(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	record := s.anchor(anchor.Submission{Bundle: s.fresh("ann")})
	for name, change := range map[string]func(*anchor.Record){
		"origin":     func(r *anchor.Record) { r.Origin += "x" },
		"size":       func(r *anchor.Record) { r.TreeSize++ },
		"root":       func(r *anchor.Record) { r.RootHash = r.BundleHash },
		"checkpoint": func(r *anchor.Record) { r.Checkpoint = "" },
		"not_before": func(r *anchor.Record) { r.NotBefore = &r.AnchoredAt },
		"not_after":  func(r *anchor.Record) { r.NotAfter = &r.AnchoredAt },
	} {
		changed := record
		if change(&changed); changed.Problem("") == "" {
			t.Errorf("in force with another %s", name)
		}
	}
}
