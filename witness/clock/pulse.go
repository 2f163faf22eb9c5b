package clock

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha512"
	"crypto/x509"
	"encoding/binary"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// beaconName is the name in the beacon's certificates. Without it, any web site's
// certificate could sign a pulse.
const beaconName = "engine.beacon.nist.gov"

// A Pulse is a value of the NIST Randomness Beacon 2.0. Nobody could know it before
// its time, so whatever holds it was made after that.
type Pulse struct {
	Chain, Index uint64
	Time         time.Time
	// Output is its outputValue, in hex.
	Output string
}

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// A rawPulse is a pulse as the beacon serves it.
type rawPulse struct {
	URI           string   `json:"uri"`
	Version       string   `json:"version"`
	CipherSuite   uint32   `json:"cipherSuite"`
	Period        uint32   `json:"period"`
	CertificateID hexBytes `json:"certificateId"`
	ChainIndex    uint64   `json:"chainIndex"`
	PulseIndex    uint64   `json:"pulseIndex"`
	TimeStamp     string   `json:"timeStamp"`
	Local         hexBytes `json:"localRandomValue"`
	External      struct {
		SourceID   hexBytes `json:"sourceId"`
		StatusCode uint32   `json:"statusCode"`
		Value      hexBytes `json:"value"`
	} `json:"external"`
	ListValues []struct {
		Type  string   `json:"type"`
		Value hexBytes `json:"value"`
	} `json:"listValues"`
	Precommitment hexBytes `json:"precommitmentValue"`
	StatusCode    uint32   `json:"statusCode"`
	Signature     hexBytes `json:"signatureValue"`
	Output        hexBytes `json:"outputValue"`
}

func parsePulse(file []byte) (*rawPulse, error) {
	var body struct {
		Pulse *rawPulse `json:"pulse"`
	}
	if err := json.Unmarshal(file, &body); err != nil || body.Pulse == nil {
		return nil, errors.Join(errors.New(`not a beacon's {"pulse": …}`), err)
	}
	return body.Pulse, nil
}

// signedBytes gives each text and byte string a 4-byte length, as real pulses need.
// The draft of NISTIR 8213 says 8.
func (p *rawPulse) signedBytes() ([]byte, error) {
	fields := []any{
		hexBytes(p.URI), hexBytes(p.Version), p.CipherSuite, p.Period, p.CertificateID, p.ChainIndex, p.PulseIndex,
		hexBytes(p.TimeStamp), p.Local, p.External.SourceID, p.External.StatusCode, p.External.Value,
	}
	var types []string
	for _, listed := range p.ListValues {
		fields, types = append(fields, listed.Value), append(types, listed.Type)
	}
	if !slices.Equal(types, []string{"previous", "hour", "day", "month", "year"}) {
		return nil, errors.New("the pulse's listValues are not previous, hour, day, month and year")
	}
	var signed []byte
	for _, field := range append(fields, p.Precommitment, p.StatusCode) {
		if text, ok := field.(hexBytes); ok {
			signed = binary.BigEndian.AppendUint32(signed, uint32(len(text)))
		}
		signed, _ = binary.Append(signed, binary.BigEndian, field) // each has a fixed size
	}
	return signed, nil
}

// VerifyPulse checks a pulse against its PEM certificate, and that against roots as of
// the pulse's time. Nil stands for the system's roots. If all holds but that last step,
// it returns the pulse with [ErrUntrusted].
func VerifyPulse(file, certificate []byte, roots *x509.CertPool) (Pulse, error) {
	p, err := parsePulse(file)
	if err != nil {
		return Pulse{}, err
	}
	signed, err := p.signedBytes()
	if err != nil {
		return Pulse{}, err
	}
	block, chain := pem.Decode(certificate)
	if block == nil {
		return Pulse{}, errors.New("the pulse's certificate is not PEM")
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if id := sha512.Sum512(block.Bytes); err != nil || !bytes.Equal(id[:], p.CertificateID) {
		return Pulse{}, errors.New("the certificate is not the one that the pulse names")
	}
	digest, output := sha512.Sum512(signed), sha512.Sum512(append(signed, p.Signature...))
	if key, ok := leaf.PublicKey.(*rsa.PublicKey); !ok || rsa.VerifyPKCS1v15(key, crypto.SHA512, digest[:], p.Signature) != nil {
		return Pulse{}, errors.New("the pulse's signature does not fit it")
	}
	if !bytes.Equal(output[:], p.Output) {
		return Pulse{}, errors.New("the pulse's outputValue is not the hash of the rest")
	}
	at, err := time.Parse(time.RFC3339, p.TimeStamp)
	if err != nil || at.Before(leaf.NotBefore) || at.After(leaf.NotAfter) || leaf.VerifyHostname(beaconName) != nil {
		return Pulse{}, fmt.Errorf("the certificate was not valid for %s at the pulse's time", beaconName)
	}
	pulse := Pulse{Chain: p.ChainIndex, Index: p.PulseIndex, Time: at.UTC(), Output: fmt.Sprintf("%X", output)}
	intermediates := x509.NewCertPool()
	intermediates.AppendCertsFromPEM(chain)
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates, CurrentTime: at}); err != nil {
		return pulse, fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return pulse, nil
}
