package identity_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
)

func FuzzKey(f *testing.F) {
	key := identity.KeyFromSeed([32]byte{1})
	public := key.Public()
	for _, file := range []string{
		key.DID(), string(key.PEM()), string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public.SPKI()})),
		hex.EncodeToString(public.Bytes()), hex.EncodeToString(public.SPKI()), base64.StdEncoding.EncodeToString(public.SPKI()),
		hex.EncodeToString(make([]byte, 32)), "\ufeff" + key.DID() + "\r\n",
	} {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if key, err := identity.ParseDID(string(file)); err == nil && key.DID() != string(file) {
			t.Fatalf("%q is a second spelling of %s", file, key.DID())
		}
		if private, err := identity.ParseKey(file); err == nil {
			if again := must.Get(identity.ParseKey(private.PEM()))(t); !private.Public().Verify(file, again.Sign(file)) {
				t.Fatalf("%s reads back as %s", private, again)
			}
		}
		if public, err := identity.ParsePublicKey(file); err == nil {
			for _, spelled := range []string{public.DID(), hex.EncodeToString(public.Bytes()), base64.StdEncoding.EncodeToString(public.SPKI())} {
				if must.Get(identity.ParsePublicKey([]byte(spelled)))(t) != public {
					t.Fatalf("%s is another key than %s", spelled, public.DID())
				}
			}
		}
	})
}

// The tables of a busy key must give the standard verdict.
func FuzzSignature(f *testing.F) {
	key, verifier := identity.KeyFromSeed([32]byte{1}), identity.NewVerifier()
	for range 100 {
		verifier.Verify([]identity.Check{{Key: key.Public(), Signature: key.Sign(nil)}})
	}
	f.Add([]byte("message"), []byte{})
	f.Add([]byte("message"), []byte{1})
	f.Add([]byte{}, append(make([]byte, 63), 0x10))
	f.Fuzz(func(t *testing.T, message, flips []byte) {
		genuine := key.Sign(message)
		signature := bytes.Clone(genuine)
		for i, flip := range flips {
			signature[i%len(signature)] ^= flip
		}
		checks := []identity.Check{{Key: key.Public(), Message: message, Signature: signature}, {Key: key.Public(), Message: message, Signature: flips}}
		verifier.Verify(checks)
		for _, c := range checks {
			if want := bytes.Equal(c.Signature, genuine); c.Valid != want || c.Key.Verify(message, c.Signature) != want || ed25519.Verify(c.Key.Bytes(), message, c.Signature) != want {
				t.Fatalf("%x: the tables say %t, want %t", c.Signature, c.Valid, want)
			}
		}
	})
}
