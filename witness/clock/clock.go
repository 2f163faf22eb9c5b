// Package clock gets the time from outside. A pulse of the NIST Randomness Beacon shows
// that a document was made "not before", and an RFC 3161 timestamp that data existed
// "not after". Nothing is asked of either until it is given an address.
package clock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/api"
)

const (
	callTimeout = 5 * time.Second
	// rest is how long a source is left alone.
	rest = 10 * time.Second
	// maxPiece keeps a pulse and a timestamp small enough for both to fit in one action.
	maxPiece = 14_000
)

// ErrUntrusted means that a pulse or timestamp is intact, but that nothing which the
// verifier trusts vouches for its signer.
var ErrUntrusted = errors.New("its certificate does not lead to a trusted root")

// A Status says what came of asking for the time.
type Status string

// The statuses.
const (
	Off         Status = "off"
	Unavailable Status = "unavailable"
	Obtained    Status = "obtained"
)

// Sources are those that the operator has named. Either may be nil.
type Sources struct {
	Beacon    *Beacon
	Authority *Authority
	Logger    *slog.Logger
}

// Evidence is what the sources gave. It is for [Evidence.Check] to say what that shows.
type Evidence struct {
	Beacon      Status `json:"beacon"`
	Pulse       string `json:"pulse,omitzero"`
	Certificate string `json:"pulse_certificate,omitzero"`
	Authority   Status `json:"timestamp_authority"`
	// Timestamp is a DER TimeStampResp.
	Timestamp []byte `json:"timestamp,omitzero"`
}

// Date asks both sources at once, the authority for a digest. One that fails is marked
// [Unavailable], and the cause goes to the log alone.
func (s Sources) Date(ctx context.Context, digest [sha256.Size]byte) (Evidence, Shown) {
	e, shown := Evidence{Beacon: Off, Authority: Off}, Shown{}
	status := func(source string, err error) Status {
		if err == nil {
			return Obtained
		}
		cmp.Or(s.Logger, slog.Default()).Warn("the "+source+" is unavailable", "cause", err)
		return Unavailable
	}
	var asking sync.WaitGroup
	if s.Beacon != nil {
		asking.Go(func() {
			fetched, err := s.Beacon.Latest(ctx)
			if e.Beacon = status("beacon", err); err == nil {
				e.Pulse, e.Certificate, shown.Pulse = string(fetched.File), string(fetched.Certificate), &fetched.Pulse
			}
		})
	}
	if s.Authority != nil {
		var err error
		e.Timestamp, shown.NotAfter, err = s.Authority.Stamp(ctx, digest)
		e.Authority = status("timestamp authority", err)
	}
	asking.Wait()
	shown.status(e)
	return e, shown
}

// Shown is what outside time has been shown to a verifier.
type Shown struct {
	// Pulse is nil, and NotAfter zero, unless it is there and trusted.
	Pulse    *Pulse
	NotAfter time.Time

	// noPulse and noTimestamp say why not.
	noPulse, noTimestamp string
}

func (s *Shown) status(e Evidence) {
	const untrusted = "is there, but its certificate leads to no root that this verifier trusts"
	s.noPulse = map[Status]string{Unavailable: "the beacon was unavailable", Obtained: "a pulse " + untrusted}[e.Beacon]
	s.noTimestamp = map[Status]string{Unavailable: "the timestamp authority was unavailable", Obtained: "a timestamp " + untrusted}[e.Authority]
}

// Check fails if a piece is damaged, or the timestamp is not for the digest. A piece
// whose signer does not lead to roots shows nothing. Nil stands for the system's roots.
func (e Evidence) Check(digest [sha256.Size]byte, roots *x509.CertPool) (shown Shown, _ error) {
	shown.status(e)
	if e.Beacon == Obtained {
		switch pulse, err := VerifyPulse([]byte(e.Pulse), []byte(e.Certificate), roots); {
		case err == nil:
			shown.Pulse = &pulse
		case !errors.Is(err, ErrUntrusted):
			return Shown{}, err
		}
	}
	if e.Authority == Obtained {
		var err error
		if shown.NotAfter, err = VerifyTimestamp(e.Timestamp, digest, roots); err != nil && !errors.Is(err, ErrUntrusted) {
			return Shown{}, err
		}
	}
	return shown, nil
}

// Bounds returns the two times, or nil for one that is not shown.
func (s Shown) Bounds() (notBefore, notAfter *api.Time) {
	if s.Pulse != nil {
		notBefore = &api.Time{Time: s.Pulse.Time}
	}
	if !s.NotAfter.IsZero() {
		notAfter = &api.Time{Time: s.NotAfter}
	}
	return notBefore, notAfter
}

// NotBeforeText says in plain words what the pulse shows.
func (s Shown) NotBeforeText() string {
	if s.Pulse == nil {
		return "not shown: " + cmp.Or(s.noPulse, "no beacon was asked")
	}
	return fmt.Sprintf("%s, by pulse %d of the NIST beacon", s.Pulse.Time.Format(time.RFC3339), s.Pulse.Index)
}

// NotAfterText says in plain words what the timestamp shows.
func (s Shown) NotAfterText() string {
	if s.NotAfter.IsZero() {
		return "not shown: " + cmp.Or(s.noTimestamp, "no timestamp authority was asked")
	}
	return s.NotAfter.Format(time.RFC3339) + ", by an RFC 3161 timestamp"
}
