package identity

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"filippo.io/edwards25519"

	"github.com/pocc-ledger/pocc/internal/must"
)

func randomScalar(t *testing.T, random *rand.ChaCha8) *edwards25519.Scalar {
	wide := make([]byte, 64)
	must.Get(random.Read(wide))(t)
	return must.Get(edwards25519.NewScalar().SetUniformBytes(wide))(t)
}

func TestTableMultipliesAsTheLibraryDoes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	p := new(edwards25519.Point).ScalarBaseMult(randomScalar(t, random))
	var scalars []*edwards25519.Scalar
	// Repeated bytes give each digit at each place, with carries all the way up.
	for b := range 256 {
		raw := append(bytes.Repeat([]byte{byte(b)}, 31), byte(b)&0x0f)
		s := must.Get(edwards25519.NewScalar().SetCanonicalBytes(raw))(t)
		scalars = append(scalars, s, edwards25519.NewScalar().Negate(s), randomScalar(t, random))
	}
	one := must.Get(edwards25519.NewScalar().SetCanonicalBytes(identityPoint[:]))(t)
	scalars = append(scalars, one.Negate(one))
	tables := []*table{newTable(p, keyWindow), newTable(p, baseWindow)}
	for _, s := range scalars {
		want := new(edwards25519.Point).ScalarMult(s, p)
		for _, table := range tables {
			got := []point{pointOf(edwards25519.NewIdentityPoint())}
			table.addMultiple(&got[0], s)
			if normalize(got); !bytes.Equal(got[0].encode(), want.Bytes()) {
				t.Fatalf("window %d: wrong multiple for scalar %x", table.window, s.Bytes())
			}
		}
	}
}

// busyVerifier returns a Verifier that has a table for key.
func busyVerifier(t testing.TB, key *Key) *Verifier {
	v := NewVerifier()
	v.Verify(slices.Repeat([]Check{{Key: key.Public(), Signature: key.Sign(nil)}}, busyAfter+1))
	if !v.tables.Contains(key.Public()) {
		t.Fatal("a busy key got no table")
	}
	return v
}

// signWithR finishes a signature as its key's holder could, for any R that is
// claimed to be [r]B.
func signWithR(t *testing.T, key *Key, message, encodedR []byte, r *edwards25519.Scalar) []byte {
	expanded := sha512.Sum512(key.private.Seed())
	secret := must.Get(edwards25519.NewScalar().SetBytesWithClamping(expanded[:32]))(t)
	digest := sha512.Sum512(slices.Concat(encodedR, key.Public().Bytes(), message))
	k := must.Get(edwards25519.NewScalar().SetUniformBytes(digest[:]))(t)
	return slices.Concat(encodedR, k.MultiplyAdd(k, secret, r).Bytes())
}

func plusGroupOrder(signature []byte) []byte {
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	s := slices.Clone(signature[32:])
	slices.Reverse(s)
	slices.Reverse(order.Add(order, new(big.Int).SetBytes(s)).FillBytes(s))
	return slices.Concat(signature[:32], s)
}

func TestVerifierGivesTheStandardVerdict(t *testing.T) {
	random := rand.NewChaCha8([32]byte{2})
	orderFour := must.Get(new(edwards25519.Point).SetBytes(make([]byte, 32)))(t)
	unreducedIdentity := slices.Concat([]byte{0xee}, bytes.Repeat([]byte{0xff}, 30), []byte{0x7f})
	for seed := range byte(4) {
		key := KeyFromSeed([32]byte{seed})
		var checks []Check
		var names []string
		check := func(what string, message, signature []byte) {
			checks, names = append(checks, Check{Key: key.Public(), Message: message, Signature: signature}), append(names, what)
		}
		const rounds = 32
		for round := range rounds {
			message := make([]byte, round*20)
			must.Get(random.Read(message))(t)
			good, r, zero := key.Sign(message), randomScalar(t, random), edwards25519.NewScalar()
			point := new(edwards25519.Point).ScalarBaseMult(r)
			check("as signed", message, good)
			check("another nonce", message, signWithR(t, key, message, point.Bytes(), r))
			check("another message", append(message, 0), good)
			check("cut short", message, good[:round])
			check("S not reduced", message, plusGroupOrder(good))
			check("R of mixed order", message, signWithR(t, key, message, point.Add(point, orderFour).Bytes(), r))
			check("R of small order", message, signWithR(t, key, message, orderFour.Bytes(), zero))
			check("R the identity", message, signWithR(t, key, message, identityPoint[:], zero))
			check("R not canonical", message, signWithR(t, key, message, unreducedIdentity, zero))
			for bit := round; bit < 8*ed25519.SignatureSize; bit += rounds {
				flipped := slices.Clone(good)
				flipped[bit/8] ^= 1 << (bit % 8)
				check("a bit flipped", message, flipped)
			}
		}
		v, accepted := busyVerifier(t, key), 0
		for group := range slices.Chunk(checks, 1+3*int(seed)) {
			v.Verify(group)
		}
		for i, c := range checks {
			if c.Valid != c.Key.Verify(c.Message, c.Signature) {
				t.Fatalf("%s: the tables say %v of %x, and the standard check does not", names[i], c.Valid, c.Signature)
			}
			if c.Valid {
				accepted++
			}
		}
		if accepted != 2*rounds {
			t.Errorf("%d signatures were accepted, want the %d honest ones", accepted, 2*rounds)
		}
	}
}

func TestOnlyBusyKeysGetTables(t *testing.T) {
	v, forged := NewVerifier(), GenerateKey()
	for range 2 * busyAfter {
		key := GenerateKey()
		checks := []Check{{Key: key.Public(), Signature: key.Sign(nil)}, {Key: forged.Public(), Signature: key.Sign(nil)}}
		if v.Verify(checks); !checks[0].Valid || checks[1].Valid {
			t.Fatal("wrong verdict")
		}
	}
	if v.tables.Len() != 0 {
		t.Errorf("new keys and forgeries built %d tables", v.tables.Len())
	}
}
