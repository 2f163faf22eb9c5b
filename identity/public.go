// Package identity holds Ed25519 keys, their spellings, and the one signature
// check.
//
// Whatever passes that check also verifies in OpenSSL, Node and libsodium, so
// an agent cannot disown an action by pointing at a library that disagrees. The
// verdict is that of [crypto/ed25519], narrowed in two ways: a public key must
// be a canonical point of the prime-order subgroup other than the identity, and
// a signature's R must not be the identity.
package identity

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"filippo.io/edwards25519"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/mr-tron/base58"

	"github.com/pocc-ledger/pocc/internal/textfile"
)

const (
	didPrefix = "did:key:z"
	didLength = 56
	// multicodec is the varint 0xed, which marks an Ed25519 public key.
	multicodec = "\xed\x01"
)

// identityPoint is the canonical encoding of the group's neutral element.
var identityPoint = [32]byte{1}

// A PublicKey is an Ed25519 public key that is safe to accept signatures from.
// The zero value is no key, and verifies nothing.
type PublicKey struct{ point [32]byte }

// NewPublicKey checks the 32 bytes of a public key.
func NewPublicKey(raw []byte) (PublicKey, error) {
	point, err := new(edwards25519.Point).SetBytes(raw)
	if err != nil || !bytes.Equal(point.Bytes(), raw) {
		return PublicKey{}, errors.New("the key is not the canonical encoding of an Ed25519 point")
	}
	if [32]byte(raw) == identityPoint || !inPrimeOrderSubgroup(point) {
		return PublicKey{}, errors.New("the key is weak: libraries disagree on which signatures it made")
	}
	return PublicKey{[32]byte(raw)}, nil
}

// inPrimeOrderSubgroup tests [L]P = 0 as [L-1]P = -P, since L is not a Scalar.
func inPrimeOrderSubgroup(p *edwards25519.Point) bool {
	one, _ := edwards25519.NewScalar().SetCanonicalBytes(identityPoint[:]) // 1, little-endian
	product := new(edwards25519.Point).VarTimeDoubleScalarBaseMult(one.Negate(one), p, edwards25519.NewScalar())
	return product.Equal(new(edwards25519.Point).Negate(p)) == 1
}

// checkedDIDs spares a returning agent the subgroup test, which costs as much
// as a signature check.
var checkedDIDs, _ = lru.New[string, PublicKey](1 << 17)

// IsDID reports whether an agent id is meant as a key rather than a name.
func IsDID(agent string) bool { return strings.HasPrefix(agent, "did:") }

// ParseDID returns the key that an Ed25519 did:key spells.
func ParseDID(did string) (PublicKey, error) {
	if key, ok := checkedDIDs.Get(did); ok {
		return key, nil
	}
	errShape := fmt.Errorf("an Ed25519 did:key begins with did:key:z6Mk and is %d characters long", didLength)
	encoded, ok := strings.CutPrefix(did, didPrefix)
	if !ok || len(did) != didLength {
		return PublicKey{}, errShape
	}
	decoded, err := base58.Decode(encoded)
	raw, ok := bytes.CutPrefix(decoded, []byte(multicodec))
	if err != nil || !ok {
		return PublicKey{}, errShape
	}
	key, err := NewPublicKey(raw)
	if err == nil {
		checkedDIDs.Add(strings.Clone(did), key) // did may be a slice of a whole action
	}
	return key, err
}

// ParsePublicKey reads a key in any usual spelling: a did:key, 64 hex digits,
// SPKI in PEM, hex or base64, or the PEM file of the private key.
func ParsePublicKey(file []byte) (PublicKey, error) {
	text := textfile.Trim(file)
	if IsDID(text) {
		return ParseDID(text)
	}
	if block, _ := pem.Decode([]byte(text)); block != nil && block.Type == "PUBLIC KEY" {
		return parseSPKI(block.Bytes)
	}
	if strings.Contains(text, "-----") {
		key, err := ParseKey(file)
		if err != nil {
			return PublicKey{}, err
		}
		return key.Public(), nil
	}
	raw, err := hex.DecodeString(text)
	if err != nil {
		raw, err = base64.StdEncoding.DecodeString(text)
	}
	switch {
	case err != nil || len(raw) == 0:
		return PublicKey{}, errors.New("not a key: give a PEM file, a did:key, or the public key in hex or base64")
	case len(raw) == ed25519.PublicKeySize:
		return NewPublicKey(raw)
	}
	return parseSPKI(raw)
}

func parseSPKI(der []byte) (PublicKey, error) {
	parsed, _ := x509.ParsePKIXPublicKey(der) // its errors speak of ASN.1, which helps nobody
	raw, ok := parsed.(ed25519.PublicKey)
	if !ok {
		return PublicKey{}, errors.New("not an Ed25519 public key: that is 32 bytes, or 44 as SPKI")
	}
	return NewPublicKey(raw)
}

// Bytes returns the key as [crypto/ed25519] takes it.
func (k PublicKey) Bytes() ed25519.PublicKey { return k.point[:] }

// DID returns the key as a did:key, which is also its agent id.
func (k PublicKey) DID() string {
	return didPrefix + base58.Encode(append([]byte(multicodec), k.point[:]...))
}

// SPKI returns the key as a DER SubjectPublicKeyInfo.
func (k PublicKey) SPKI() []byte {
	der, _ := x509.MarshalPKIXPublicKey(k.Bytes()) // fails only for a type it does not know
	return der
}

// Verify reports whether the key made signature over message.
func (k PublicKey) Verify(message, signature []byte) bool {
	return k.admits(signature) && ed25519.Verify(k.Bytes(), message, signature)
}

// admits holds the conditions that this package adds to the standard check.
func (k PublicKey) admits(signature []byte) bool {
	return k != PublicKey{} && len(signature) == ed25519.SignatureSize && [32]byte(signature) != identityPoint
}
