package clock

import (
	"context"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Beacon fetches verified pulses. It is safe for concurrent use.
type Beacon struct {
	url   string
	roots *x509.CertPool

	// The last answer stands for a while, even a failure: pulses come once a minute.
	mu      sync.Mutex
	expires time.Time
	last    Fetched
	err     error
}

// Fetched is a pulse with the two files that prove it.
type Fetched struct {
	Pulse
	File, Certificate []byte
}

// NewBeacon returns the beacon at an address such as https://beacon.nist.gov/beacon/2.0.
//
// Its certificate must lead to roots. It serves no intermediate certificates, so roots
// has to hold those. Without roots, the certificate is the one that the address serves,
// which must then be https or on loopback.
func NewBeacon(address string, roots *x509.CertPool) (*Beacon, error) {
	base, err := outbound.Base(address)
	if err != nil {
		return nil, fmt.Errorf("the beacon: %w", err)
	}
	u, _ := url.Parse(base) // Base has parsed it
	if roots == nil && u.Scheme != "https" && !outbound.IsLoopback(u) {
		return nil, errors.New("over plain http anyone could pose as the beacon; use https, or name the roots that its certificate must lead to")
	}
	return &Beacon{url: base, roots: roots}, nil
}

// Latest returns the newest pulse, or one that was so a few seconds ago.
func (b *Beacon) Latest(ctx context.Context) (Fetched, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().After(b.expires) {
		// Others share the answer, so it must not fail because this caller has left.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		b.last, b.err = b.fetch(ctx)
		b.expires = time.Now().Add(rest)
	}
	return b.last, b.err
}

func (b *Beacon) fetch(ctx context.Context) (Fetched, error) {
	file, err := outbound.Get(ctx, b.url+"/pulse/last")
	if err != nil {
		return Fetched{}, err
	}
	raw, err := parsePulse(file)
	if err != nil {
		return Fetched{}, err
	}
	certificate, err := outbound.Get(ctx, b.url+"/certificate/"+hex.EncodeToString(raw.CertificateID))
	if err != nil {
		return Fetched{}, err
	}
	pulse, err := VerifyPulse(file, certificate, b.roots)
	switch {
	case err != nil && (b.roots != nil || !errors.Is(err, ErrUntrusted)):
		return Fetched{}, err
	case time.Until(pulse.Time) > merkle.MaxClockError:
		return Fetched{}, fmt.Errorf("the pulse is dated %s, which is still to come", pulse.Time.Format(time.RFC3339))
	case len(file)+len(certificate) > maxPiece:
		return Fetched{}, fmt.Errorf("the pulse and its certificate are over %d bytes", maxPiece)
	}
	return Fetched{Pulse: pulse, File: file, Certificate: certificate}, nil
}
