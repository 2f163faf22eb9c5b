package anchor_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

func TestWhomARecordIsAbout(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	nameless := identity.GenerateKey()
	s.keys[nameless.DID()] = nameless
	s.bind("cat")
	s.bind("gone")
	premise := s.say("ann", client.InRun("shared"))
	conclusion := s.say("bob", client.InRun("shared"), client.DependsOn(premise))
	s.act("cat", client.Challenge(premise, client.Text("no")))
	s.say("ann", client.InRun("solo"))
	s.say(nameless.DID())
	s.rotateAnn()
	stale := s.fresh("gone")
	s.revokeKey(s.keys["gone"].DID())
	shared, ofAction := s.bundle(api.Subject{Run: "shared"}), s.bundle(api.Subject{Action: conclusion.Action.ID})

	for _, c := range []struct {
		name             string
		zip              []byte
		named, tokenFor  string
		code             problem.Code
		agentOrComplaint string
	}{
		{"a run of one, who has rotated", s.bundle(api.Subject{Run: "solo"}), "", "", "", "ann"},
		{"an agent with no name", s.bundle(api.Subject{Agent: nameless.DID()}), "", "", "", nameless.DID()},
		{"an action's author", ofAction, "", "", "", "bob"},
		{"an author in its lineage", ofAction, "ann", "", problem.InvalidBundle, "not about actions of"},
		{"a run of two", shared, "", "", problem.BadRequest, "2 agents acted"},
		{"one of them", shared, "ann", "ann", "", "ann"},
		{"the other, with the same bundle", shared, "bob", "", "", "bob"},
		{"their challenger", shared, "cat", "", problem.InvalidBundle, "not about actions of"},
		{"with a token for another", shared, "ann", "bob", problem.Forbidden, ""},
		{"with that token, and no name", ofAction, "", "ann", problem.Forbidden, ""},
		{"an idle period", s.bundle(api.Subject{Agent: "bob", To: api.Time{Time: noon}}), "", "", problem.InvalidBundle, "nothing to anchor"},
		{"a revoked key", s.bundle(api.Subject{Agent: "gone"}), "", "", problem.KeyRevoked, ""},
		{"a key revoked since", stale, "", "", problem.KeyRevoked, "since the bundle was made"},
	} {
		t.Run(c.name, func(t *testing.T) {
			record, created, err := s.registerAs(s.token(api.ScopeAppend, strings.Fields(c.tokenFor)...)).Anchor(ctx, anchor.Submission{Bundle: c.zip, Agent: c.named})
			if c.code != "" {
				wantRefusal(t, err, c.code, c.agentOrComplaint)
			} else if !created || record.Agent != c.agentOrComplaint || record.Key != s.keys[record.Agent].DID() {
				t.Errorf("new %t, about %q with the key %s: %v", created, record.Agent, record.Key, err)
			}
		})
	}
}

func TestARecordFallsWithItsKey(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	old := s.anchor(anchor.Submission{Bundle: s.fresh("ann")})
	s.rotateAnn()
	current := s.anchor(anchor.Submission{Bundle: s.fresh("ann")})
	s.revokeKey(old.Key)
	wantMembers(t, s.get(records+"/"+old.ID+"/verify"), object{"status": "active", "key_revoked": true, "valid": false, "reason": "the key that the record names has been revoked or replaced"})
	wantMembers(t, s.get(records+"/"+current.ID+"/verify"), object{"key_revoked": false, "valid": true})
}

func TestAnIndependentRegister(t *testing.T) {
	t.Parallel()
	named, stranger := start(t, httpapi.Options{}), start(t, httpapi.Options{})
	unwitnessed := named.fresh("ann")
	named.AddWitnesses(2, "all", nil)
	s := start(t, httpapi.Options{RegisterFor: []*merkle.Policy{named.Config.Policy}})
	s.AddWitnesses(1, "", nil)

	// The register has an ann of its own, with another key.
	record := s.anchor(anchor.Submission{Bundle: named.fresh("ann")})
	if record.Origin != named.origin() || record.Key != named.keys["ann"].DID() || record.TreeSize != named.size() {
		t.Errorf("the record is of %s at %d, with the key %s", record.Origin, record.TreeSize, record.Key)
	}
	if theirs := must.Get(named.Config.Policy.Open(record.Checkpoint))(t); len(theirs.Witnesses) != 2 {
		t.Errorf("the bundle's tree is %s", theirs.Vouching())
	}
	if own := must.Get(record.Verify(s.Config.Policy))(t); own.Origin != s.origin() || len(own.Witnesses) != 1 {
		t.Errorf("the record is in %s, %s", own.Origin, own.Vouching())
	}
	wantMembers(t, s.get(records+"/"+first+"/verify"), object{"valid": true})
	if own := must.Get(s.register().Newest(ctx, s.origin(), "ann"))(t); own != nil {
		t.Errorf("the register's own ann has %s", own.ID)
	}

	impostor := start(t, httpapi.Options{Ledger: ledger.Options{Origin: named.origin()}})
	for words, zip := range map[string][]byte{"--register-for": stranger.fresh("ann"), "quorum": unwitnessed, "not signed by the log key": impostor.fresh("ann")} {
		_, _, err := s.register().Anchor(ctx, anchor.Submission{Bundle: zip})
		if wantRefusal(t, err, problem.InvalidBundle, words); words == "--register-for" && strings.Contains(err.Error(), named.origin()) {
			t.Errorf("a stranger is told whom the register serves: %v", err)
		}
	}
	must.Get(s.register().Revoke(ctx, first, "under the register's quorum"))(t)

	if _, err := anchor.NewRegister(s.Server.Ledger, anchor.Options{Policies: []*merkle.Policy{named.Config.Policy, impostor.Config.Policy}}); err == nil {
		t.Error("two policies for one log were taken")
	}
}

func TestABundleOfAForkIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	s.say("ann")
	s.Stop()
	fork, dir := *s, t.TempDir()
	must.Do(t, os.CopyFS(dir, os.DirFS(s.Dir)))
	s.Restart()
	fork.Ledger = ledgertest.StartIn(t, dir, httpapi.Options{Ledger: ledger.Options{Now: s.now}})

	shared, forked := fork.bundle(api.Subject{Agent: "ann"}), fork.fresh("ann")
	for range 3 { // the register's log is shorter than the fork, as long, and longer
		_, _, err := s.register().Anchor(ctx, anchor.Submission{Bundle: forked})
		wantRefusal(t, err, problem.InvalidBundle, "the log has forked")
		s.say("bob")
	}
	s.anchor(anchor.Submission{Bundle: shared})
}
