package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// certificate CERT KEY writes a self-signed certificate for 127.0.0.1.
	scriptCommands["certificate"] = func(ts *testscript.TestScript, _ bool, args []string) {
		public, private, err := ed25519.GenerateKey(nil)
		ts.Check(err)
		template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
		certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		ts.Check(err)
		key, err := x509.MarshalPKCS8PrivateKey(private)
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	}
}
