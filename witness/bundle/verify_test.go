package bundle_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/bundle"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func TestEachMemberFailsByName(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	f, _ := s.fetch(theRun)
	must.Do(t, s.verify(f))
	for name, data := range f {
		wantError(t, s.verify(f.with(name, nil)), name, "missing")
		changed := slices.Clone(data)
		changed[len(changed)/2] ^= 1
		if name == "packet.sig" { // nothing tells which of the two was changed
			wantError(t, s.verify(f.with(name, changed)), "packet.json", name)
		} else {
			wantError(t, s.verify(f.with(name, changed)), name, "")
		}
	}
	for _, name := range []string{"notes.txt", "content/3", "timestamp.tsr", "Summary.txt"} {
		wantError(t, s.verify(f.with(name, []byte("more"))), name, "added")
	}
}

func TestSignedButWrong(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	f, _ := s.fetch(theRun)
	lines := slices.Collect(bytes.Lines(f["evidence.jsonl"]))
	keeping := func(places ...int) files {
		file := []byte{}
		for _, place := range places {
			file = append(file, lines[place]...)
		}
		return f.with("evidence.jsonl", file)
	}
	must.Do(t, s.verify(f.sealed(t, s.Authority)))
	wantError(t, s.verify(f.sealed(t, bob)), "packet.json", "the log's authority is")
	for name, c := range map[string]struct {
		files        files
		change       func(*bundle.Packet)
		member, want string
	}{
		"altered entry":   {f.replacing("evidence.jsonl", `"plan"`, `"plot"`), nil, "evidence.jsonl", "line 3"},
		"moved entry":     {f.replacing("evidence.jsonl", `"index":4`, `"index":3`), nil, "evidence.jsonl", "line 4"},
		"out of order":    {keeping(0, 2, 1), nil, "evidence.jsonl", "out of log order"},
		"entry twice":     {keeping(0, 1, 1), nil, "evidence.jsonl", "out of log order"},
		"no genesis":      {keeping(1, 2), nil, "evidence.jsonl", "entry 0"},
		"no entries":      {f.with("evidence.jsonl", nil), nil, "evidence.jsonl", "entry 0"},
		"too many":        {f.with("evidence.jsonl", bytes.Repeat([]byte("\n"), bundle.MaxEntries+1)), nil, "evidence.jsonl", "the limit"},
		"other content":   {f.with("content/1", []byte("the sky is blue")), nil, "content/1", "not the content"},
		"no salts":        {f.with("content/salts.json", nil), nil, "content/1", "not the content"},
		"stray content":   {f.with("content/3", []byte("a confession")), nil, "content/3", "no entry"},
		"broken lineage":  {keeping(0, 2), func(p *bundle.Packet) { p.Subject = api.Subject{Action: "plan"} }, "evidence.jsonl", `lacks "claim"`},
		"absent action":   {f, func(p *bundle.Packet) { p.Subject = api.Subject{Action: "aside"} }, "evidence.jsonl", `lacks the action "aside"`},
		"two subjects":    {f, func(p *bundle.Packet) { p.Subject.Action = "plan" }, "packet.json", "exactly one"},
		"prose for agent": {f, func(p *bundle.Packet) { p.Subject = api.Subject{Agent: "eve, as seen by three witnesses"} }, "packet.json", "agent"},
		"weaker claim":    {f, func(p *bundle.Packet) { p.Claim = "Some entries." }, "packet.json", "claim"},
		"other size":      {f, func(p *bundle.Packet) { p.TreeSize++ }, "packet.json", "another tree"},
		"other root":      {f, func(p *bundle.Packet) { p.RootHash = bundle.Digest([32]byte{}) }, "packet.json", "another tree"},
		"other origin":    {f, func(p *bundle.Packet) { p.Origin += "2" }, "packet.json", "another tree"},
		"another schema":  {f, func(p *bundle.Packet) { p.Schema = "pocc-parcel/v2" }, "packet.json", "this release reads"},
		"no pulse":        {f, func(p *bundle.Packet) { p.Beacon = clock.Obtained }, "nist-pulse.json", ""},
		"no timestamp":    {f, func(p *bundle.Packet) { p.TimestampAuthority = clock.Obtained }, "timestamp.tsr", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.change == nil {
				c.change = func(*bundle.Packet) {}
			}
			wantError(t, s.verify(c.files.sealed(t, s.Authority, c.change)), c.member, c.want)
		})
	}
}

func TestAnotherLogWithTheSameOrigin(t *testing.T) {
	s, twin := newSite(t, httpapi.Options{}).withRun(), newSite(t, httpapi.Options{}).withRun()
	f, _ := s.fetch(theRun)
	other, _ := twin.fetch(theRun)
	err := s.verify(other)
	if wantError(t, err, "checkpoint", ""); !errors.Is(err, merkle.ErrNotSigned) {
		t.Errorf("got %v", err)
	}
	wantError(t, s.verify(other.with("checkpoint", f["checkpoint"]).sealed(t, twin.Authority)), "evidence.jsonl", "line 1")
}

func TestQuorum(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	alone, b := s.fetch(theRun)
	wantText(t, findings(b), "no witness in the policy has seen this tree")
	s.AddWitnesses(2, "all", nil)
	s.c = s.Dial()
	s.record(ann, "more", client.Reason(client.Text("more")))
	f, b := s.fetch(theRun)
	if wantText(t, findings(b), "w1", "w2"); len(b.Checkpoint.Witnesses) != 2 || b.TreeSize != 6 || bytes.Contains(f["verifier.txt"], []byte("no witness")) {
		t.Errorf("the tree of %d has the cosignatures %v, and the bundle says:\n%s", b.TreeSize, b.Checkpoint.Witnesses, f["verifier.txt"])
	}
	lines := slices.Collect(bytes.Lines(f["checkpoint"]))
	for _, short := range []files{alone, f.with("checkpoint", slices.Concat(lines[:len(lines)-1]...)).sealed(t, s.Authority)} {
		if err := s.verify(short); !errors.Is(err, merkle.ErrNoQuorum) {
			t.Errorf("with too few cosignatures: %v", err)
		}
		must.Get(bundle.Verify(short.zip(t), s.Config.Policy.WithoutQuorum()))(t)
	}
}

func TestTime(t *testing.T) {
	beacon, authority := clocktest.NewBeacon(t), clocktest.NewAuthority(t)
	s := newSite(t, httpapi.Options{Clock: clock.Sources{
		Beacon: must.Get(clock.NewBeacon(beacon.URL, beacon.Roots))(t), Authority: must.Get(clock.NewAuthority(authority.URL, authority.Roots))(t),
	}}).withRun()
	trust := bundle.Trust{Policies: []*merkle.Policy{s.Config.Policy}, TimeRoots: x509.NewCertPool()}
	trust.TimeRoots.AppendCertsFromPEM(clocktest.PEM(beacon.Root, authority.Root))

	f, b := s.fetch(theRun)
	wantText(t, findings(b), "not shown: a pulse is there", "not shown: a timestamp is there")
	b = must.Get(trust.Verify(f.zip(t)))(t)
	if wantText(t, findings(b), "by pulse 1900000", "by an RFC 3161"); findings(b) != string(f["verifier.txt"]) {
		t.Errorf("a verifier finds\n%s\nand the bundle says\n%s", findings(b), f["verifier.txt"])
	}
	for _, name := range []string{"nist-pulse.json", "nist-certificate.pem", "timestamp.tsr"} {
		wantError(t, s.verify(f.with(name, nil)), name, "missing")
		wantError(t, s.verify(f.with(name, f[name][1:])), name, "changed")
	}
	wantError(t, s.verify(f.replacing("nist-pulse.json", "60000", "60001").sealed(t, s.Authority)), "nist-pulse.json", "signature")

	s.record(ann, "more", client.Reason(client.Text("more")))
	later, _ := s.fetch(theRun)
	wantError(t, s.verify(later.with("timestamp.tsr", f["timestamp.tsr"]).sealed(t, s.Authority)), "timestamp.tsr", "other data")

	authority.Down.Store(true)
	f, b = s.fetch(theRun)
	if wantText(t, findings(b), "authority was unavailable"); f["timestamp.tsr"] != nil || b.TimestampAuthority != clock.Unavailable {
		t.Errorf("the authority is down, and the packet says %q", b.TimestampAuthority)
	}
}
