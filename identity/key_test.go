package identity_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
)

var (
	aliceSeed = [32]byte([]byte("the seed of a key, never printed"))
	alice     = identity.KeyFromSeed(aliceSeed)
)

func inPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestKeyFilesReadTheSameHoweverSaved(t *testing.T) {
	text := string(alice.PEM())
	files := textfiletest.Forms(text)
	files["double-spaced"] = []byte(strings.ReplaceAll(text, "\n", "\n\n"))
	files["amid other text"] = []byte("# alice\n" + text + "ED25519 Private-Key:\n")
	for form, file := range files {
		if key, err := identity.ParseKey(file); err != nil || !bytes.Equal(key.PEM(), alice.PEM()) {
			t.Errorf("%s: got %v, %v", form, key, err)
		}
	}
}

func TestOtherFilesAreRefusedWithTheCause(t *testing.T) {
	pkcs8 := func(key any) string { return inPEM("PRIVATE KEY", must.Get(x509.MarshalPKCS8PrivateKey(key))(t)) }
	rsaKey := must.Get(rsa.GenerateKey(rand.Reader, 1024))(t)
	ecKey := must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	const wayOut = "; make one with `poccd key new`"
	good := string(alice.PEM())
	for name, tt := range map[string]struct{ file, want string }{
		"empty":       {"", "not a PEM private key" + wayOut},
		"a did:key":   {alice.DID(), "not a PEM private key" + wayOut},
		"a bare seed": {hex.EncodeToString(aliceSeed[:]), "not a PEM private key" + wayOut},
		"RSA":         {pkcs8(rsaKey), "not an Ed25519 key" + wayOut},
		"EC":          {pkcs8(ecKey), "not an Ed25519 key" + wayOut},
		"X25519":      {pkcs8(must.Get(ecdh.X25519().NewPrivateKey(aliceSeed[:]))(t)), "not an Ed25519 key" + wayOut},
		"PKCS #1":     {inPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)), `"RSA PRIVATE KEY", not a PKCS #8 private key` + wayOut},
		"SEC 1":       {inPEM("EC PRIVATE KEY", must.Get(x509.MarshalECPrivateKey(ecKey))(t)), `"EC PRIVATE KEY", not a PKCS #8 private key` + wayOut},
		"OpenSSH":     {inPEM("OPENSSH PRIVATE KEY", []byte("openssh-key-v1\x00")), `"OPENSSH PRIVATE KEY", not a PKCS #8 private key` + wayOut},
		"public":      {inPEM("PUBLIC KEY", alice.Public().SPKI()), `"PUBLIC KEY", not a PKCS #8 private key` + wayOut},
		"encrypted":   {inPEM("ENCRYPTED PRIVATE KEY", []byte("sealed")), "passphrase; remove it with `openssl pkey"},
		"cut short":   {good[:len(good)-30], "damaged or cut short"},
		"on one line": {strings.ReplaceAll(good, "\n", " "), "each on lines of their own"},
	} {
		if _, err := identity.ParseKey([]byte(tt.file)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
}

func TestReadKeyNeverMakesOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent.key")
	if key, err := identity.ReadKey(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("with no file: got %v, %v", key, err)
	}
	must.Do(t, os.WriteFile(path, alice.PEM(), 0o600))
	if key := must.Get(identity.ReadKey(path))(t); key.DID() != alice.DID() {
		t.Errorf("got %v, want %v", key, alice)
	}
}

func TestGeneratedKeysDiffer(t *testing.T) {
	if a, b := identity.GenerateKey(), identity.GenerateKey(); a.Public() == b.Public() {
		t.Errorf("%v was generated twice", a)
	}
}

func TestAKeyNeverPrintsItsSecret(t *testing.T) {
	if got := fmt.Sprint(alice); got != alice.DID() {
		t.Errorf("a key prints as %q, want its did:key", got)
	}
	// Package fmt calls no method on an unexported field, nor for a wrong verb.
	type agent struct {
		pointer *identity.Key
		value   identity.Key
	}
	start := aliceSeed[:6]
	secrets := []string{
		string(start), hex.EncodeToString(start), base64.StdEncoding.EncodeToString(start),
		strings.Trim(fmt.Sprintf("%d", start), "[]"), strings.Trim(fmt.Sprintf("%#v", start)[len("[]byte"):], "{}"),
	}
	for _, holder := range []any{alice, *alice, []*identity.Key{alice}, agent{pointer: alice}, &agent{value: *alice}} {
		var out bytes.Buffer
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%p", "%w"} {
			fmt.Fprintf(&out, verb+"\n", holder)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("signing", "key", holder)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("signing", "key", holder)
		for _, secret := range secrets {
			if strings.Contains(out.String(), secret) {
				t.Errorf("printing a %T shows the seed as %q", holder, secret)
			}
		}
	}
}
