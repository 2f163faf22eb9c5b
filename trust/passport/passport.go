// Package passport is the Agent Passport: a short-lived document in which a ledger's
// operator says which key a registered agent has, and how far its log says to trust it.
//
// An [Issuer] serves passports, a [Client] gets and checks them, and with a [Party] two
// holders open an encrypted [Session].
package passport

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

const (
	passportLabel = "pocc-passport/v1\n"
	// MaxSize is the most bytes in a passport, as JSON or as a JWS.
	MaxSize = 64 << 10
	maxList = 32
)

// Claims are what an agent says of itself. The issuer does not check them.
type Claims struct {
	Name           string             `json:"agent_name"`
	Capabilities   []string           `json:"capabilities"`
	Needs          []string           `json:"needs"`
	PaymentAddress string             `json:"payment_address"`
	Pricing        map[string]float64 `json:"pricing"`
	Languages      []string           `json:"languages"`
}

func (c Claims) check() error {
	for name, texts := range map[string][]string{
		"agent_name": {c.Name}, "payment_address": {c.PaymentAddress}, "capabilities": c.Capabilities, "needs": c.Needs, "languages": c.Languages,
	} {
		if len(texts) > maxList {
			return problem.At("/"+name, problem.BadRequest, "%s may have up to %d items", name, maxList)
		}
		for _, text := range texts {
			if err := schema.CheckMember("agent_label", text); err != nil && (text != "" || name != "payment_address") {
				return problem.At("/"+name, problem.BadRequest, "what is in %s %v", name, err)
			}
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(c.Pricing)) {
		if price := c.Pricing[unit]; !slices.Contains([]string{"per_call", "per_task", "monthly"}, unit) || math.IsNaN(price) || price < 0 || price > 1e15 {
			return problem.At("/pricing", problem.BadRequest, "pricing may have per_call, per_task and monthly, each a number from 0 to 1e15")
		}
	}
	return nil
}

// A Passport is the document. The body of its statement in the log is all but the signature.
type Passport struct {
	ID    string `json:"passport_id"`
	Agent string `json:"agent_id"`
	// PublicKey is the base64 of the key's SPKI form.
	PublicKey    string `json:"public_key"`
	KeyAlgorithm string `json:"key_algorithm"`
	Claims
	// Score is the one of that version when the issuer's log had ScoreSize entries.
	Score        float64 `json:"trust_score"`
	ScoreVersion int     `json:"trust_score_version"`
	ScoreSize    uint64  `json:"trust_score_size"`

	IssuedAt  string `json:"issued_at"`
	ExpiresAt string `json:"expires_at"`
	// Issuer is the origin of the ledger.
	Issuer string `json:"issuer"`
	// Signature is the authority's, in base64.
	Signature string `json:"issuer_signature,omitzero"`
	// The URLs are for people. A verifier asks the issuer at an address that it knows.
	RevocationURL   string `json:"revocation_url"`
	VerificationURL string `json:"verification_url"`
}

// Key returns the holder's key.
func (p Passport) Key() (identity.PublicKey, error) {
	return identity.ParsePublicKey([]byte(p.PublicKey))
}

func (p Passport) signed(authority *identity.Key) (Passport, error) {
	p.Signature = ""
	canonical, err := jcs.Marshal(p)
	p.Signature = base64.StdEncoding.EncodeToString(authority.Sign(append([]byte(passportLabel), canonical...)))
	return p, err
}

// checkTime allows for an issuer whose clock is ahead.
func (p Passport) checkTime(now time.Time) error {
	if !now.Before(schema.Instant(p.ExpiresAt)) || now.Add(merkle.MaxClockError).Before(schema.Instant(p.IssuedAt)) {
		return fmt.Errorf("it has expired, or is not valid yet: it holds from %s to %s", p.IssuedAt, p.ExpiresAt)
	}
	return nil
}

// Parse reads a passport, as JSON or as a compact JWS, and checks nothing.
func Parse(document []byte) (p Passport, _ error) {
	payload, err := payloadOf(document, nil)
	if err == nil {
		err = json.Unmarshal(payload, &p)
	}
	if err == nil && !schema.Passports.IsSerial(p.ID) {
		err = errors.New("it has no passport_id such as AP-2027-00001")
	}
	if err != nil {
		return Passport{}, book.Falsef("not a passport: %w", err)
	}
	return p, nil
}

// payloadOf returns the JSON of a passport, if issuer has signed it or is nil.
func payloadOf(document []byte, issuer *identity.PublicKey) ([]byte, error) {
	text := bytes.TrimSpace(document)
	switch {
	case len(text) > MaxSize:
		return nil, fmt.Errorf("it is over %d KiB", MaxSize>>10)
	case !bytes.HasPrefix(text, []byte("{")):
		return openJWS(string(text), issuer)
	}
	// What is signed is the canonical form, so 1.0 must read as 1 does.
	document = bytes.Clone(text)
	if err := (*jsontext.Value)(&document).Canonicalize(); err != nil || issuer == nil {
		return document, err
	}
	var p Passport
	canonical, err := jcs.Without(document, "issuer_signature")
	if err == nil {
		err = json.Unmarshal(document, &p)
	}
	// Strictly, since a session's transcript takes this text to stand for the passport.
	signature, _ := base64.StdEncoding.DecodeString(p.Signature)
	if err != nil || base64.StdEncoding.EncodeToString(signature) != p.Signature || !issuer.Verify(append([]byte(passportLabel), canonical...), signature) {
		return nil, errNotSigned
	}
	return document, nil
}

var errNotSigned = errors.New("it is not signed by the issuer's key, or has been changed since")

// Verify checks with no network that an issuer's authority signed a passport, as JSON or
// as a JWS, and that it has not expired. Only the issuer knows whether it has been
// revoked; see [Client.Check].
func Verify(document []byte, issuer identity.PublicKey, now time.Time) (Passport, error) {
	p, err := Parse(document)
	if err != nil {
		return Passport{}, err
	}
	if _, err = payloadOf(document, &issuer); err == nil {
		err = p.checkTime(now)
	}
	if err != nil {
		return Passport{}, book.Falsef("%s: %w", p.ID, err)
	}
	return p, nil
}
