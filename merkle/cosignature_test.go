package merkle_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// cosignerOf has the key of that witness of a cast.
func cosignerOf(t testing.TB, letter byte) *merkle.Cosigner {
	return must.Get(merkle.NewCosigner(string(letter)+".example.com", identity.KeyFromSeed([32]byte{letter})))(t)
}

func TestFormatsVerifiesACosignature(t *testing.T) {
	c, cosigner := newCast(t), cosignerOf(t, 'A')
	if cosigner.Key != c.vkeys["A"] {
		t.Errorf("the key is %s, want %s", cosigner.Key, c.vkeys["A"])
	}
	verifiers := note.VerifierList(must.Get(formats.NewVerifierForCosignatureV1(cosigner.Key))(t))
	for _, signed := range []string{c.signedBy("L"), c.signedBy("BLC"), signAsLog(t, c.text+"an extension\n")} {
		line := cosigner.Cosign(must.Get(c.policy(t, "log $LOG; quorum none").Open(signed))(t), noon)
		opened := must.Get(note.Open([]byte(signed+line), verifiers))(t)
		if at := must.Get(formats.CoSigV1Timestamp(opened.Sigs[0]))(t); !at.Equal(noon) {
			t.Errorf("it is dated %v", at)
		}
	}
	for _, name := range []string{"", "a b", "a+b", "a\n"} {
		_, err := merkle.NewCosigner(name, logKey)
		wantError(t, name, err, "a witness's name must be")
	}
}

func TestOnlyItsCosignatureOfThisCheckpointIsTakenFromAWitness(t *testing.T) {
	c, cosigner := newCast(t), cosignerOf(t, 'A')
	policy := c.policy(t, fourWitnesses+"quorum A")
	checkpoint := must.Get(policy.WithoutQuorum().Open(c.signedBy("L")))(t)
	good := cosigner.Cosign(checkpoint, noon)
	for name, tt := range map[string]struct {
		lines string
		ok    bool
	}{
		"its own":            {good, true},
		"among others":       {c.lines['B'] + good + c.lines['D'], true},
		"nothing":            {"", false},
		"another witness's":  {c.lines['B'], false},
		"no line end":        {strings.TrimSpace(good), false},
		"dated zero":         {cosigner.Cosign(checkpoint, time.Unix(0, 0)), false},
		"of another tree":    {cosigner.Cosign(merkle.Checkpoint{Note: strings.Replace(checkpoint.Note, "\n7\n", "\n8\n", 1)}, noon), false},
		"of a text extended": {"\n" + cosigner.Cosign(merkle.Checkpoint{Note: checkpoint.Note + "\n"}, noon), false},
	} {
		cosignature, err := policy.Witnesses()[0].Cosignature(checkpoint, tt.lines)
		if (err == nil) != tt.ok || tt.ok && checkpoint.With(cosignature).Note != checkpoint.Note+good {
			t.Errorf("%s: got %v, %v", name, cosignature, err)
		}
	}
}

func TestANewCosignatureReplacesTheOld(t *testing.T) {
	c := newCast(t)
	policy := c.policy(t, "log $LOG; witness A $A; witness B $B; quorum none")
	before := must.Get(policy.Open(c.signedBy("CALB")))(t)
	line := cosignerOf(t, 'A').Cosign(before, noon)
	after := before.With(must.Get(policy.Witnesses()[0].Cosignature(before, line))(t))
	if after.Note != c.signedBy("LB")+line || after.Bare() != c.signedBy("L") || !strings.HasSuffix(after.Vouching(), ", A at 2027-01-02T12:00:00Z") {
		t.Errorf("it is %s:\n%s", after.Vouching(), after.Note)
	}
	if !slices.Equal(namesOf(before), []string{"A", "B"}) {
		t.Errorf("the original now has %v", before.Witnesses)
	}
}

func TestFreshness(t *testing.T) {
	c := newCast(t)
	policy := c.policy(t, fourWitnesses+"group g 2 A B C; quorum g")
	now := func() time.Time { return noon.Add(time.Second - 1) }
	fresh := must.Get(policy.Fresh(time.Hour, now))(t)
	checkpoint := must.Get(policy.WithoutQuorum().Open(c.signedBy("L")))(t)
	old := noon.Add(-time.Hour - time.Second)
	for name, tt := range map[string]struct {
		times        []time.Time // of A, B and C
		fresh, plain bool
	}{
		"just old enough":  {[]time.Time{noon, noon.Add(-time.Hour)}, true, true},
		"too old":          {[]time.Time{noon, old}, false, true},
		"old, not needed":  {[]time.Time{noon, old, noon}, true, true},
		"a little ahead":   {[]time.Time{noon, noon.Add(merkle.MaxClockError)}, true, true},
		"too far ahead":    {[]time.Time{noon, noon.Add(merkle.MaxClockError + time.Second)}, false, true},
		"at the end of 63": {[]time.Time{noon, time.Unix(1<<63-1, 0)}, false, true},
		"dated zero":       {[]time.Time{noon, time.Unix(0, 0)}, false, false},
	} {
		signed := checkpoint.Note
		for i, at := range tt.times {
			signed += cosignerOf(t, "ABC"[i]).Cosign(checkpoint, at)
		}
		for p, want := range map[*merkle.Policy]bool{fresh: tt.fresh, policy: tt.plain, fresh.WithoutQuorum(): true} {
			_, err := p.Open(signed)
			if want != (err == nil) || !want && (!errors.Is(err, merkle.ErrNoQuorum) || tt.plain != strings.Contains(err.Error(), "in the last 1h")) {
				t.Errorf("%s: got %v, want it accepted: %t", name, err, want)
			}
		}
	}
	_, err := policy.WithoutQuorum().Fresh(time.Hour, now)
	wantError(t, "no quorum", err, "only witnesses can show")
	_, err = policy.Fresh(0, now)
	wantError(t, "no age", err, "must be above 0")
}

func TestACosignatureUnderASecondNameDoesNotCount(t *testing.T) {
	c := newCast(t)
	policy := c.policy(t, fourWitnesses+"group g all A B; quorum g")
	checkpoint := must.Get(policy.WithoutQuorum().Open(c.signedBy("LA")))(t)
	asB := must.Get(merkle.NewCosigner("B.example.com", identity.KeyFromSeed([32]byte{'A'})))(t)
	for _, second := range []string{cosignerOf(t, 'A').Cosign(checkpoint, noon), asB.Cosign(checkpoint, noon), strings.Replace(c.lines['A'], "A.", "B.", 1)} {
		if _, err := policy.Open(checkpoint.Note + second); !errors.Is(err, merkle.ErrNoQuorum) {
			t.Errorf("with %s: %v", second, err)
		}
	}
}

func TestLogsJoinsPoliciesWithoutTheirQuorums(t *testing.T) {
	c := newCast(t)
	other, otherPolicy := newLog(t, "a.example.com", identity.KeyFromSeed([32]byte{3}))
	all := merkle.Logs(c.policy(t, fourWitnesses+"quorum A"), otherPolicy, c.policy(t, "log $LOG; quorum none"))
	for _, signed := range []string{c.signedBy("L"), other.Sign(someHead).Note} {
		must.Get(all.Open(signed))(t)
	}
}

func TestLogPolicyTakesOlderKindsOfLog(t *testing.T) {
	key := must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	der := must.Get(x509.MarshalPKIXPublicKey(key.Public()))(t)
	id, encode := sha256.Sum256(der), base64.StdEncoding.EncodeToString
	signer, _ := newLog(t, origin, logKey)
	const older = "go.sum database tree"
	for vkey, sign := range map[string]func(text string) string{
		signer.LogKey: func(text string) string { return signAsLog(t, text) },
		fmt.Sprintf("%s+%x+%s", origin, id[:4], encode(append([]byte{2}, der...))): func(text string) string {
			digest := sha256.Sum256([]byte(text))
			return text + "\n— " + origin + " " + encode(append(id[:4:4], must.Get(ecdsa.SignASN1(rand.Reader, key, digest[:]))(t)...)) + "\n"
		},
	} {
		for given, want := range map[string]string{"": origin, older: older} {
			policy := must.Get(merkle.LogPolicy(given, vkey))(t)
			for _, name := range []string{origin, older} {
				signed := sign(fmt.Sprintf("%s\n7\n%s\n", name, someHead.Root))
				if got, err := policy.Open(signed); name == want && got.Bare() != signed || name != want && !errors.Is(err, merkle.ErrUnknownLog) {
					t.Errorf("%s for %q, on a checkpoint of %q: %v", vkey, given, name, err)
				}
			}
		}
	}
	_, err := merkle.LogPolicy("", cosignerOf(t, 'A').Key)
	wantError(t, "a witness's key", err, "the log key is a witness's")
}
