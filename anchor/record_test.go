package anchor_test

import (
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func TestAChangedMemberFails(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	action := s.say("ann")
	s.anchor(anchor.Submission{Bundle: s.bundle(api.Subject{Agent: "ann", From: api.Time{Time: noon}, To: api.Time{Time: s.now()}}), Product: "coder"})
	other := s.anchor(anchor.Submission{Bundle: s.fresh("bob")})
	active := s.get("/record/" + first)
	must.Get(s.register().Revoke(ctx, first, "a slip"))(t)
	other = must.Get(s.register().Revoke(ctx, other.ID, "a slip"))(t)
	revoked := s.get("/record/" + first)
	s.Stop()

	const someTime = "2027-06-01T00:00:00.000Z"
	changes := object{
		"tree_size": 1, "nist_pulse_index": 1, "pes_score": 9.5, "time": object{"beacon": "unavailable", "timestamp_authority": "off"},
		"anchor_timestamp": someTime, "submitted_at": someTime, "from": someTime, "to": someTime, "not_before": someTime, "not_after": someTime, "revoked_at": someTime,
		"evidence_time": someTime, "witnesses": []object{{"name": "w", "time": someTime}},
		"proof": other.Proof, "revocation_proof": other.RevocationProof,
	}
	for _, answer := range []object{active, revoked} {
		if _, err := decode[anchor.Record](t, answer).Verify(s.Config.Policy); err != nil {
			t.Fatalf("the %s record, as it came: %v", answer["status"], err)
		}
		for name := range revoked {
			if name == "proofregister_uri" || name == "proofstamp_id" || name == "key_revoked" { // the register's word
				continue
			}
			changed := maps.Clone(answer)
			if changed[name] = changes[name]; changed[name] == nil {
				changed[name] = "changed"
			}
			if _, err := decode[anchor.Record](t, changed).Verify(s.Config.Policy); !errors.Is(err, client.ErrEvidence) {
				t.Errorf("the %s record with another %s: got %v", answer["status"], name, err)
			}
		}
	}

	record := decode[anchor.Record](t, revoked)
	if _, err := record.Verify(start(t, httpapi.Options{}).Config.Policy); !errors.Is(err, client.ErrEvidence) {
		t.Errorf("under another log's policy: got %v", err)
	}
	for _, record.Proof = range []string{"", record.RevocationProof, string(action.Proof().Marshal())} {
		if _, err := record.Verify(s.Config.Policy); !errors.Is(err, client.ErrEvidence) {
			t.Errorf("with the proof %.60q: got %v", record.Proof, err)
		}
	}
}

func TestTheClientBelievesOnlyProofs(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	zip := s.fresh("ann")
	honest := s.anchor(anchor.Submission{Bundle: zip})
	altered := honest
	altered.Agent = "bob"
	for name, c := range map[string]struct {
		answer any
		call   func(*anchor.Client) (any, error)
	}{
		"an altered record": {altered, func(c *anchor.Client) (any, error) { return c.Get(ctx, first) }},
		"another record":    {honest, func(c *anchor.Client) (any, error) { return c.Get(ctx, "PR-2027-00002") }},
		"no revocation":     {honest, func(c *anchor.Client) (any, error) { return c.Revoke(ctx, first, "why") }},
		"an altered page":   {anchor.Page{Items: []anchor.Record{altered}}, func(c *anchor.Client) (any, error) { return c.Newest(ctx, s.origin(), "bob") }},
		"another's newest":  {anchor.Page{Items: []anchor.Record{honest}}, func(c *anchor.Client) (any, error) { return c.Newest(ctx, s.origin(), "bob") }},
		"another log's":     {anchor.Page{Items: []anchor.Record{honest}}, func(c *anchor.Client) (any, error) { return c.Newest(ctx, "another.example", "ann") }},
		"another bundle's record": {honest, func(c *anchor.Client) (any, error) {
			record, _, err := c.Anchor(ctx, anchor.Submission{Bundle: s.fresh("ann")})
			return record, err
		}},
		"a record of another agent than was named": {honest, func(c *anchor.Client) (any, error) {
			record, _, err := c.Anchor(ctx, anchor.Submission{Bundle: zip, Agent: "bob"})
			return record, err
		}},
	} {
		liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.MarshalWrite(w, c.answer) }))
		if _, err := c.call(must.Get(anchor.NewClient(client.Config{URL: liar.URL, Policy: s.Config.Policy}))(t)); !errors.Is(err, client.ErrEvidence) {
			t.Errorf("%s: got %v", name, err)
		}
		liar.Close()
	}
}

func TestARecordRevealsNoAction(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	action := s.say("ann", client.WithID("secret-action"), client.InRun("secret-run"), client.Label("secret-label")).Action
	for _, subject := range []api.Subject{{Action: action.ID}, {Run: action.RunID}, {Agent: "ann"}} {
		record := s.anchor(anchor.Submission{Bundle: s.bundle(subject)})
		proof := must.Get(merkle.ParseProofFile([]byte(record.Proof)))(t)
		public := fmt.Sprint(s.get("/record/"+record.ID), string(proof.Entry))
		if record.Kind != subject.Kind() || !strings.Contains(string(proof.Entry), record.BundleHash) {
			t.Fatalf("the record of %s is of the kind %s, with the entry %s", subject, record.Kind, proof.Entry)
		}
		hash := action.Hash()
		for _, secret := range []string{"secret", "so it is", action.ContentHash, hex.EncodeToString(action.Signature()), hex.EncodeToString(hash[:])} {
			if strings.Contains(public, secret) {
				t.Errorf("the record of %s holds %q", subject, secret)
			}
		}
	}
}

func TestTimeFromOutside(t *testing.T) {
	t.Parallel()
	const off, up, down = clock.Off, clock.Obtained, clock.Unavailable
	for _, want := range [][2]clock.Status{{off, off}, {up, up}, {down, up}, {up, down}} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			beacon, authority, roots := clocktest.NewBeacon(t), clocktest.NewAuthority(t), x509.NewCertPool()
			roots.AddCert(beacon.Root)
			roots.AddCert(authority.Root)
			beacon.Down.Store(want[0] == down)
			authority.Down.Store(want[1] == down)
			// The bundle is of another ledger, so that the sources hear only from the register.
			agents := start(t, httpapi.Options{})
			options := httpapi.Options{RegisterFor: []*merkle.Policy{agents.Config.Policy}}
			if want[0] != off {
				options.Clock = clock.Sources{Beacon: must.Get(clock.NewBeacon(beacon.URL, roots))(t), Authority: must.Get(clock.NewAuthority(authority.URL, roots))(t)}
			}
			s, zip := start(t, options), agents.fresh("ann")
			r := s.anchor(anchor.Submission{Bundle: zip})
			shown := must.Get(r.CheckTime(roots))(t)

			if got := [2]clock.Status{r.Time.Beacon, r.Time.Authority}; got != want {
				t.Errorf("the record says %v", got)
			}
			if want[0] != up {
				wantMembers(t, s.get("/record/"+first), object{"nist_pulse_index": nil, "nist_output_value": nil, "not_before": nil})
			} else if *r.PulseIndex != clocktest.PulseIndex || *r.PulseOutput != shown.Pulse.Output || !r.NotBefore.Equal(beacon.Time) {
				t.Errorf("pulse %d of %v, with the output %s", *r.PulseIndex, r.NotBefore, *r.PulseOutput)
			}
			if (r.NotAfter != nil) != (want[1] == up) || r.NotAfter != nil && !r.NotAfter.Equal(shown.NotAfter) {
				t.Errorf("not after %v, and the timestamp shows %v", r.NotAfter, shown.NotAfter)
			}
			if untrusted := must.Get(r.CheckTime(x509.NewCertPool()))(t); untrusted.Pulse != nil || !untrusted.NotAfter.IsZero() {
				t.Errorf("with no root, it shows %+v", untrusted)
			}
			r.BundleHash = r.EvidenceHash
			if _, err := r.CheckTime(roots); errors.Is(err, client.ErrEvidence) != (want[1] == up) {
				t.Errorf("for another bundle: got %v", err)
			}

			calls := authority.Calls.Load()
			if _, created, err := s.register().Anchor(ctx, anchor.Submission{Bundle: zip}); err != nil || created || authority.Calls.Load() != calls {
				t.Errorf("the same bundle again: new %t, %d more timestamps, %v", created, authority.Calls.Load()-calls, err)
			}
		})
	}
}
