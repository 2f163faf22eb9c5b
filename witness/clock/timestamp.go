package clock

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"sync/atomic"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"

	"github.com/pocc-ledger/pocc/internal/outbound"
)

// An Authority gives RFC 3161 timestamps.
type Authority struct {
	url   string
	roots *x509.CertPool
	// silent is set for a while after a call has timed out, so that not every caller waits.
	silent atomic.Bool
}

var errSilent = errors.New("it has not answered in time")

// NewAuthority returns the timestamp authority at an address. Its certificate must lead
// to roots, or with nil to the system's.
func NewAuthority(address string, roots *x509.CertPool) (*Authority, error) {
	if _, err := outbound.Base(address); err != nil {
		return nil, fmt.Errorf("the timestamp authority: %w", err)
	}
	return &Authority{url: address, roots: roots}, nil
}

// Stamp returns the authority's verified response for a SHA-256 digest, and its time.
func (a *Authority) Stamp(ctx context.Context, digest [sha256.Size]byte) ([]byte, time.Time, error) {
	nonce := new(big.Int).SetBytes([]byte(rand.Text())[:19])
	query, err := (&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Certificates: true, Nonce: nonce}).Marshal()
	if err != nil {
		return nil, time.Time{}, err
	}
	if a.silent.Load() {
		return nil, time.Time{}, errSilent
	}
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errSilent)
	defer cancel()
	response, err := outbound.Post(ctx, a.url, "application/timestamp-query", query)
	if err != nil {
		if errors.Is(context.Cause(ctx), errSilent) && !a.silent.Swap(true) {
			time.AfterFunc(rest, func() { a.silent.Store(false) })
		}
		return nil, time.Time{}, err
	}
	token, err := verifyToken(response, digest, a.roots)
	switch {
	case err != nil:
		return nil, time.Time{}, err
	case token.Nonce == nil || token.Nonce.Cmp(nonce) != 0:
		return nil, time.Time{}, errors.New("the timestamp answers another request")
	}
	return response, notAfter(token), nil
}

// VerifyTimestamp checks that an RFC 3161 response is for a digest, and that its signer
// leads to roots as of its time. Nil stands for the system's roots. If all holds but
// that last step, the error is [ErrUntrusted].
func VerifyTimestamp(response []byte, digest [sha256.Size]byte, roots *x509.CertPool) (time.Time, error) {
	token, err := verifyToken(response, digest, roots)
	if err != nil {
		return time.Time{}, err
	}
	return notAfter(token), nil
}

// notAfter allows a second if the token states no accuracy, and rounds up to the milliseconds that records keep.
func notAfter(token *timestamp.Timestamp) time.Time {
	return token.Time.Add(cmp.Or(token.Accuracy.Abs(), time.Second) + time.Millisecond - 1).Truncate(time.Millisecond).UTC()
}

var (
	oidTimestampInfo = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 1, 4}
	oidKeyUsages     = asn1.ObjectIdentifier{2, 5, 29, 37}
)

// onlyStamps is section 2.3 of RFC 3161: a key with other uses could be led to sign a token.
func onlyStamps(c *x509.Certificate) bool {
	return slices.Equal(c.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}) && c.UnknownExtKeyUsage == nil &&
		slices.ContainsFunc(c.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(oidKeyUsages) && e.Critical })
}

// tokenOf takes "granted with modifications" too, which the library refuses.
func tokenOf(response []byte) (*timestamp.Timestamp, error) {
	var reply struct {
		Info  struct{ Status int }
		Token asn1.RawValue
	}
	if rest, err := asn1.Unmarshal(response, &reply); err == nil && len(rest) == 0 && reply.Info.Status == 1 {
		return timestamp.Parse(reply.Token.FullBytes)
	}
	return timestamp.ParseResponse(response)
}

// maxDepth is twice what the certificates in a timestamp need.
const maxDepth = 32

// isNested reports whether each DER value lies within its parent. The library's reader lets
// them overlap, and then takes exponential time and memory.
func isNested(der []byte, depth int) bool {
	for len(der) > 0 {
		var value asn1.RawValue
		var err error
		if der, err = asn1.Unmarshal(der, &value); err != nil || value.IsCompound && (depth == 0 || !isNested(value.Bytes, depth-1)) {
			return false
		}
	}
	return true
}

func verifyToken(response []byte, digest [sha256.Size]byte, roots *x509.CertPool) (_ *timestamp.Timestamp, err error) {
	if len(response) > maxPiece {
		return nil, fmt.Errorf("the timestamp is over %d bytes", maxPiece)
	}
	if !isNested(response, maxDepth) {
		return nil, errors.New("the timestamp is damaged: it is not DER, or nests too deep")
	}
	defer func() {
		if recover() != nil { // the library's BER reader indexes past the end of some damaged input
			err = errors.New("the timestamp is damaged")
		}
	}()
	// This checks the signature only if the token has a certificate, and never its root.
	token, err := tokenOf(response)
	if err != nil {
		return nil, fmt.Errorf("not a granted and intact timestamp: %w", err)
	}
	if token.HashAlgorithm != crypto.SHA256 || !bytes.Equal(token.HashedMessage, digest[:]) {
		return nil, errors.New("the timestamp is for other data")
	}
	signed, err := pkcs7.Parse(token.RawToken)
	if err != nil {
		return nil, err
	}
	var kind asn1.ObjectIdentifier
	if err := signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeContentType, &kind); err != nil || !kind.Equal(oidTimestampInfo) {
		return nil, errors.New("the timestamp was signed as something else")
	}
	signer := signed.GetOnlySigner()
	if signer == nil || !onlyStamps(signer) {
		return nil, errors.New("the timestamp does not come with one signer's certificate for timestamping alone")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: token.Time, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}}
	for _, certificate := range token.Certificates {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := signer.Verify(options); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return token, nil
}
