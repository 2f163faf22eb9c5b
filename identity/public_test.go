package identity_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"filippo.io/edwards25519"
	"github.com/mr-tron/base58"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
)

// spellings returns each way to write a public key, sound or not.
func spellings(t *testing.T, raw []byte) map[string]string {
	spki := must.Get(x509.MarshalPKIXPublicKey(ed25519.PublicKey(raw)))(t)
	return map[string]string{
		"did:key":        "did:key:z" + base58.Encode(append([]byte{0xed, 0x01}, raw...)),
		"hex":            hex.EncodeToString(raw),
		"upper-case hex": strings.ToUpper(hex.EncodeToString(raw)),
		"base64":         base64.StdEncoding.EncodeToString(raw),
		"SPKI in hex":    hex.EncodeToString(spki),
		"SPKI in base64": base64.StdEncoding.EncodeToString(spki),
		"SPKI in PEM":    strings.TrimSpace(inPEM("PUBLIC KEY", spki)),
	}
}

func TestSpellingsRoundTrip(t *testing.T) {
	for i := range 32 {
		key := identity.KeyFromSeed([32]byte{byte(i)})
		texts := spellings(t, key.Public().Bytes())
		if key.DID() != texts["did:key"] || !strings.HasPrefix(key.DID(), "did:key:z6Mk") || hex.EncodeToString(key.Public().SPKI()) != texts["SPKI in hex"] {
			t.Errorf("key %d is spelled %s and %x, want %v", i, key.DID(), key.Public().SPKI(), texts)
		}
		texts["the private key"] = string(key.PEM())
		for spelling, text := range texts {
			if got, err := identity.ParsePublicKey([]byte(text)); err != nil || got != key.Public() {
				t.Errorf("key %d as %s: got %s, %v", i, spelling, got.DID(), err)
			}
		}
	}
}

func TestPublicKeyFilesReadTheSameHoweverSaved(t *testing.T) {
	for spelling, text := range spellings(t, alice.Public().Bytes()) {
		for form, file := range textfiletest.Forms(text + "\n") {
			if got, err := identity.ParsePublicKey(file); err != nil || got != alice.Public() {
				t.Errorf("%s, %s: got %s, %v", spelling, form, got.DID(), err)
			}
		}
	}
}

func TestWhatIsNoPublicKeyIsRefusedWithTheCause(t *testing.T) {
	did, raw := alice.DID(), alice.Public().Bytes()
	x25519 := must.Get(x509.MarshalPKIXPublicKey(must.Get(ecdh.X25519().NewPublicKey(raw))(t)))(t)
	for want, texts := range map[string][]string{
		"begins with did:key:z6Mk and is 56 characters": {
			"did:", "did:web:example.com", did[:55], did + "1", did + "#" + did[8:], did[:55] + "0", did[:54] + "é",
			"did:key:z" + base58.Encode(append([]byte{0xec, 0x01}, raw...)),
		},
		"give a PEM file, a did:key, or the public key in hex": {"", "alice", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"},
		"not an Ed25519 public key":                            {hex.EncodeToString(raw[1:]), inPEM("PUBLIC KEY", x25519)},
		`holds "CERTIFICATE"`:                                  {inPEM("CERTIFICATE", raw)},
	} {
		for _, text := range texts {
			if _, err := identity.ParsePublicKey([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", text, err, want)
			}
		}
	}
}

func littleEndian(n *big.Int) []byte {
	raw := n.FillBytes(make([]byte, 32))
	slices.Reverse(raw)
	return raw
}

func scalarOne(t *testing.T) *edwards25519.Scalar {
	return must.Get(edwards25519.NewScalar().SetCanonicalBytes(littleEndian(big.NewInt(1))))(t)
}

// smallOrderPoints returns all eight, the identity first. The group has order
// 8L, so [L]P is one of them for any point P.
func smallOrderPoints(t *testing.T) []*edwards25519.Point {
	points := []*edwards25519.Point{edwards25519.NewIdentityPoint()}
	minusOne := edwards25519.NewScalar().Negate(scalarOne(t))
	for random, raw := rand.NewChaCha8([32]byte{}), make([]byte, 32); len(points) < 8; {
		must.Get(random.Read(raw))(t)
		p, err := new(edwards25519.Point).SetBytes(raw)
		if err != nil {
			continue
		}
		p.Add(p, new(edwards25519.Point).ScalarMult(minusOne, p))
		if !slices.ContainsFunc(points, func(q *edwards25519.Point) bool { return p.Equal(q) == 1 }) {
			points = append(points, p)
		}
	}
	return points
}

func wantRefusedInEverySpelling(t *testing.T, raw []byte, want string) {
	t.Helper()
	for spelling, text := range spellings(t, raw) {
		for range 2 { // a refusal must not be remembered as a pass
			if _, err := identity.ParsePublicKey([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%x as %s: got %v, want %q", raw, spelling, err, want)
			}
		}
	}
}

func TestSmallOrderAndMixedOrderKeysAreRefused(t *testing.T) {
	sound := must.Get(new(edwards25519.Point).SetBytes(alice.Public().Bytes()))(t)
	for i, small := range smallOrderPoints(t) {
		wantRefusedInEverySpelling(t, small.Bytes(), "weak")
		if i > 0 {
			wantRefusedInEverySpelling(t, new(edwards25519.Point).Add(sound, small).Bytes(), "weak")
		}
	}
}

func TestNonCanonicalKeysAreRefused(t *testing.T) {
	prime := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 255), big.NewInt(19))
	refused := func(y *big.Int, sign uint) {
		wantRefusedInEverySpelling(t, littleEndian(new(big.Int).SetBit(y, 255, sign)), "not the canonical encoding")
	}
	for excess := range int64(19) { // every y that is not reduced
		refused(new(big.Int).Add(prime, big.NewInt(excess)), 0)
		refused(new(big.Int).Add(prime, big.NewInt(excess)), 1)
	}
	// Both points with x = 0, given a minus sign; then a y that is on no point.
	refused(big.NewInt(1), 1)
	refused(new(big.Int).Sub(prime, big.NewInt(1)), 1)
	refused(big.NewInt(2), 0)
}

func TestVerifyTakesOnlyTheVerySignature(t *testing.T) {
	key, message := alice.Public(), []byte("test/v1\nhello")
	signature := alice.Sign(message)
	if !key.Verify(message, signature) {
		t.Fatal("a good signature is refused")
	}
	// S + L is S to the curve, and so a second signature that anyone could make.
	s, lessOne := slices.Clone(signature[32:]), edwards25519.NewScalar().Negate(scalarOne(t)).Bytes()
	for i, carry := 0, 1; i < len(s); i++ {
		carry += int(s[i]) + int(lessOne[i])
		s[i], carry = byte(carry), carry>>8
	}
	others := [][]byte{
		nil, signature[:63], append(slices.Clone(signature), 0), slices.Concat(signature[:32], s),
		alice.Sign([]byte("test/v1\nhullo")), identity.KeyFromSeed([32]byte{}).Sign(message),
	}
	for i := range signature {
		others = append(others, slices.Clone(signature))
		others[len(others)-1][i] ^= 1 << (i % 8)
	}
	for _, other := range others {
		if key.Verify(message, other) {
			t.Errorf("%x is accepted", other)
		}
	}
}

func TestVerifyRefusesTheIdentityAsR(t *testing.T) {
	key, message := alice.Public(), []byte("test/v1\nhello")
	// With a nonce of 0, R is the identity and S is the challenge times the secret.
	r, expanded := edwards25519.NewIdentityPoint().Bytes(), sha512.Sum512(aliceSeed[:])
	digest := sha512.Sum512(slices.Concat(r, key.Bytes(), message))
	s := must.Get(edwards25519.NewScalar().SetUniformBytes(digest[:]))(t)
	s.Multiply(s, must.Get(edwards25519.NewScalar().SetBytesWithClamping(expanded[:32]))(t))
	signature := slices.Concat(r, s.Bytes())
	if standard, ours := ed25519.Verify(key.Bytes(), message, signature), key.Verify(message, signature); !standard || ours {
		t.Errorf("crypto/ed25519 says %t and Verify says %t, want true and false", standard, ours)
	}
}

// The zero key is a point of order 4, for which one signature fits a quarter of
// all messages.
func TestTheZeroKeyVerifiesNothing(t *testing.T) {
	var none identity.PublicKey
	signature := slices.Concat(edwards25519.NewGeneratorPoint().Bytes(), scalarOne(t).Bytes())
	forged := 0
	for n := range 32 {
		message := bytes.Repeat([]byte("a"), n)
		if ed25519.Verify(none.Bytes(), message, signature) {
			forged++
		}
		if none.Verify(message, signature) {
			t.Errorf("the zero key signed %q", message)
		}
	}
	if forged == 0 {
		t.Error("crypto/ed25519 took no forgery, so this test shows nothing")
	}
}
