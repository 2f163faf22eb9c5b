package clocktest

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha512"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"net/http"
	"testing"
	"time"
)

// PulseIndex is the index of every pulse, all of which are in chain 2.
const PulseIndex = 1_900_000

// A Beacon serves one pulse, dated the minute of its start.
type Beacon struct {
	Server
	*Signer
	Time time.Time
}

// NewBeacon starts a beacon whose certificate is for engine.beacon.nist.gov.
func NewBeacon(t testing.TB) *Beacon {
	t.Helper()
	b := &Beacon{Signer: NewSigner(t, x509.Certificate{DNSNames: []string{"engine.beacon.nist.gov"}}), Time: time.Now().UTC().Truncate(time.Minute)}
	files := map[string][]byte{
		"/pulse/last": b.Pulse(t, b.Time),
		fmt.Sprintf("/certificate/%x", sha512.Sum512(b.Certificate.Raw)): PEM(b.Certificate),
	}
	b.serve(t, func(w http.ResponseWriter, r *http.Request) {
		if file, ok := files[r.URL.Path]; ok {
			_, _ = w.Write(file)
			return
		}
		http.NotFound(w, r)
	})
	return b
}

// Pulse signs a pulse, as the beacon would serve it.
func (s *Signer) Pulse(t testing.TB, at time.Time) []byte {
	t.Helper()
	const uri = "https://beacon.nist.gov/beacon/2.0/chain/2/pulse/1900000"
	stamp := at.UTC().Format("2006-01-02T15:04:05.000Z")
	id, value := sha512.Sum512(s.Certificate.Raw), sha512.Sum512([]byte(stamp))
	var signed []byte
	for _, field := range []any{
		[]byte(uri), []byte("2.0"), uint32(0), uint32(60000), id[:], uint64(2), uint64(PulseIndex), []byte(stamp),
		value[:], value[:], uint32(0), value[:], value[:], value[:], value[:], value[:], value[:], value[:], uint32(0),
	} {
		if text, ok := field.([]byte); ok {
			signed = binary.BigEndian.AppendUint32(signed, uint32(len(text)))
		}
		signed, _ = binary.Append(signed, binary.BigEndian, field) // each has a fixed size
	}
	digest := sha512.Sum512(signed)
	signature, err := rsa.SignPKCS1v15(nil, s.Key, crypto.SHA512, digest[:])
	check(t, err)
	return fmt.Appendf(nil, `{"pulse": {"uri": %q, "version": "2.0", "cipherSuite": 0, "period": 60000, "certificateId": "%x",
"chainIndex": 2, "pulseIndex": %d, "timeStamp": %q, "localRandomValue": "%[5]X",
"external": {"sourceId": "%[5]X", "statusCode": 0, "value": "%[5]X"},
"listValues": [{"type": "previous", "value": "%[5]X"}, {"type": "hour", "value": "%[5]X"}, {"type": "day", "value": "%[5]X"},
{"type": "month", "value": "%[5]X"}, {"type": "year", "value": "%[5]X"}],
"precommitmentValue": "%[5]X", "statusCode": 0, "signatureValue": "%X", "outputValue": "%X"}}`,
		uri, id, PulseIndex, stamp, value, signature, sha512.Sum512(append(signed, signature...)))
}
