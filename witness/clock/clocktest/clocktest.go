// Package clocktest runs a beacon and a timestamp authority on loopback, for tests.
package clocktest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// RSA keys are slow to make, so all leaves share one and all roots another. Roots differ by name.
var rootKey, leafKey = sync.OnceValues(newKey), sync.OnceValues(newKey)

func newKey() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Signer is a key with a certificate under a root of its own.
type Signer struct {
	Key         *rsa.PrivateKey
	Certificate *x509.Certificate
	// Root is in Roots, and as PEM in the file RootFile.
	Root     *x509.Certificate
	Roots    *x509.CertPool
	RootFile string
}

// NewSigner certifies a key as the template says, for a year either side of now.
func NewSigner(t testing.TB, template x509.Certificate) *Signer {
	t.Helper()
	issuer, err := rootKey()
	check(t, err)
	key, err := leafKey()
	check(t, err)
	issue := func(template, parent *x509.Certificate, key *rsa.PrivateKey) *x509.Certificate {
		template.NotBefore, template.NotAfter = time.Now().AddDate(-1, 0, 0), time.Now().AddDate(1, 0, 0)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), issuer)
		check(t, err)
		certificate, err := x509.ParseCertificate(der)
		check(t, err)
		return certificate
	}
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "root " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	root = issue(root, root, issuer)
	template.Subject.CommonName = "leaf"
	s := &Signer{Key: key, Certificate: issue(&template, root, key), Root: root, Roots: x509.NewCertPool(), RootFile: filepath.Join(t.TempDir(), "root.pem")}
	s.Roots.AddCert(root)
	check(t, os.WriteFile(s.RootFile, PEM(root), 0o600))
	return s
}

// PEM encodes certificates.
func PEM(certificates ...*x509.Certificate) (text []byte) {
	for _, c := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return text
}

// A Server stops when its test ends.
type Server struct {
	URL string
	// Down makes it answer 503. A clock.Beacon keeps each answer, good or bad, for some
	// seconds, so only a new one sees the change at once.
	Down atomic.Bool
	// Calls counts the requests, answered or not.
	Calls atomic.Int64
}

func (s *Server) serve(t testing.TB, handler http.HandlerFunc) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Calls.Add(1)
		if s.Down.Load() {
			http.Error(w, "switched off", http.StatusServiceUnavailable)
			return
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
}
