package clocktest

import (
	"bytes"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

const authorityConfig = `[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = leaf.pem
signer_key = key.pem
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256, sha512
accuracy = secs:1
ess_cert_id_alg = sha256
`

// OpenSSL returns the program's path. Without it the test is skipped, or in CI fails.
func OpenSSL(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("openssl")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("openssl is not installed")
	}
	check(t, err)
	return path
}

// An Authority is "openssl ts -reply" behind HTTP. It claims an accuracy of one second.
type Authority struct {
	Server
	*Signer

	openssl, dir string
	mu           sync.Mutex // guards the files in dir
}

// NewAuthority starts an RFC 3161 timestamp authority. It needs [OpenSSL].
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	a := &Authority{openssl: OpenSSL(t), dir: t.TempDir()}
	// OpenSSL wants the usage marked critical, which the template's own field cannot do.
	usage, err := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}})
	check(t, err)
	a.Signer = NewSigner(t, x509.Certificate{ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: usage}}})
	for name, data := range map[string][]byte{
		"tsa.cnf":  []byte(authorityConfig),
		"serial":   []byte("01\n"),
		"leaf.pem": PEM(a.Certificate),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(a.Key)}),
	} {
		check(t, os.WriteFile(filepath.Join(a.dir, name), data, 0o600))
	}
	a.serve(t, func(w http.ResponseWriter, r *http.Request) {
		if query, err := io.ReadAll(r.Body); err == nil {
			w.Header().Set("Content-Type", "application/timestamp-reply")
			_, _ = w.Write(a.Reply(t, query))
		}
	})
	return a
}

// Reply answers a DER TimeStampReq. Any goroutine may call it.
func (a *Authority) Reply(t testing.TB, query []byte) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := os.WriteFile(filepath.Join(a.dir, "query"), query, 0o600); err != nil {
		t.Error(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, a.openssl, "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query")
	command.Dir, command.Stderr = a.dir, &complaint
	response, err := command.Output()
	if err != nil {
		t.Errorf("openssl ts -reply: %v\n%s", err, &complaint)
	}
	return response
}
