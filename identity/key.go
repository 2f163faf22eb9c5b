package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pocc-ledger/pocc/internal/textfile"
)

const (
	pemType    = "PRIVATE KEY"
	howToMake  = "make one with `poccd key new` or `openssl genpkey -algorithm ed25519`"
	maxKeyFile = 64 << 10
)

// A Key is an Ed25519 private key.
type Key struct {
	private *secret
	public  PublicKey
	did     string
}

// A secret lies two pointers from its Key. Package fmt calls no method on a Key
// in an unexported field, and prints it by reflection, following one pointer.
type secret struct{ *ed25519.PrivateKey }

// GenerateKey returns a new random key.
func GenerateKey() *Key {
	var seed [ed25519.SeedSize]byte
	_, _ = rand.Read(seed[:]) // never fails
	return KeyFromSeed(seed)
}

// KeyFromSeed returns the key that RFC 8032 derives from seed.
func KeyFromSeed(seed [ed25519.SeedSize]byte) *Key {
	private := ed25519.NewKeyFromSeed(seed[:])
	public := PublicKey{[32]byte(private[ed25519.SeedSize:])}
	return &Key{private: &secret{&private}, public: public, did: public.DID()}
}

// ParseKey reads a PKCS #8 PEM file.
func ParseKey(file []byte) (*Key, error) {
	text := textfile.Trim(file)
	block, _ := pem.Decode([]byte(text))
	switch {
	case block == nil && strings.Contains(text, "-----"):
		return nil, errors.New("the PEM text is damaged or cut short: it needs a BEGIN line, base64 and an END line, each on lines of their own")
	case block == nil:
		return nil, errors.New("not a PEM private key; " + howToMake)
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return nil, errors.New("the key has a passphrase; remove it with `openssl pkey -in FILE -out NEW`")
	case block.Type != pemType:
		return nil, fmt.Errorf("the file holds %q, not a PKCS #8 private key; %s", block.Type, howToMake)
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // its errors speak of ASN.1, which helps nobody
	private, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil, errors.New("not an Ed25519 key; " + howToMake)
	}
	return KeyFromSeed([ed25519.SeedSize]byte(private.Seed())), nil
}

// ReadKey reads the PKCS #8 PEM file at path. A missing file is an error and
// never a new key, which would disown all that the old one signed.
func ReadKey(path string) (*Key, error) {
	return textfile.Load(path, maxKeyFile, ParseKey)
}

// PEM returns the key as a PKCS #8 PEM file.
func (k *Key) PEM() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(*k.private.PrivateKey) // fails only for a type it does not know
	return pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: der})
}

// Public returns the public half.
func (k *Key) Public() PublicKey { return k.public }

// DID returns the public half as a did:key.
func (k *Key) DID() string { return k.did }

// Sign signs message. Callers begin it with a label that names its purpose, so
// that a signature made for one use is never good for another.
func (k *Key) Sign(message []byte) []byte { return ed25519.Sign(*k.private.PrivateKey, message) }

// Format prints the did:key whatever the verb, so that logging a Key leaks
// nothing.
func (k Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, k.did) }
