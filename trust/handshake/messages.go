// Package handshake lets one agent demand proof of another before it goes on: the
// ProofRequest and ProofPresentation of the Agent-to-Agent Proof Protocol.
//
//	T1  the presenter holds a key
//	T2  also, a register that the requester trusts has a record of that key
//	T3  also, an issuer that the requester trusts has stamped that key
//
// A [Requester] asks and verifies, and a [Presenter] answers. Over HTTP they are
// [Requester.Require] and [Presenter.Transport].
package handshake

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

const (
	// Version is that of the protocol.
	Version = "1.0"
	// ExchangeExtension is the member of extensions that signs the whole exchange.
	ExchangeExtension = "io.github.pocc-ledger.exchange"
	// MaxMessageSize is the most bytes in a request or a presentation.
	MaxMessageSize = 16 << 10

	challengeSize = 32
)

// A Tier is how much a presenter has proved. A later one sorts after an earlier.
type Tier string

// The tiers.
const (
	T1 Tier = "T1"
	T2 Tier = "T2"
	T3 Tier = "T3"
)

func (t Tier) valid() bool { return slices.Contains([]Tier{T1, T2, T3}, t) }

// A PulseIndex is written as a number. Others may write it as a string of digits.
type PulseIndex uint64

// UnmarshalJSON implements json.Unmarshaler.
func (p *PulseIndex) UnmarshalJSON(raw []byte) error {
	index, err := strconv.ParseUint(strings.Trim(string(raw), `"`), 10, 53)
	*p = PulseIndex(index)
	return err
}

// A Request is a ProofRequest.
type Request struct {
	Version    string      `json:"hv_a2p_version"`
	ID         string      `json:"request_id"`
	Agent      string      `json:"requesting_agent"`
	Timestamp  string      `json:"timestamp"`
	Minimum    Tier        `json:"minimum_trust_tier"`
	PulseIndex *PulseIndex `json:"nist_pulse_index"`
	// Challenge is 64 hex digits. They are signed as they are written.
	Challenge  string                    `json:"challenge"`
	Extensions map[string]jsontext.Value `json:"extensions,omitzero"`
}

// A Presentation is a ProofPresentation.
type Presentation struct {
	Version   string `json:"hv_a2p_version"`
	RequestID string `json:"request_id"`
	Agent     string `json:"presenting_agent"`
	Timestamp string `json:"timestamp"`
	Tier      Tier   `json:"trust_tier"`
	Proof     Proof  `json:"proof"`
	// Response is the signature of the challenge, in hex.
	Response   string                    `json:"challenge_response"`
	Extensions map[string]jsontext.Value `json:"extensions,omitzero"`
}

// A Proof is what a presenter points to. What its tier does not need is null.
type Proof struct {
	RecordID *string `json:"proof_record_id"`
	// RegisterURI is for people. It is never fetched.
	RegisterURI *string `json:"proofregister_uri"`
	Stamp       *string `json:"proofstamp_token"`
	RootHash    *string `json:"root_hash"`
	// SignerKey is an Ed25519 public key in hex.
	SignerKey string `json:"signer_key"`
}

// An exchange is the value of [ExchangeExtension].
type exchange struct {
	// Audience is whom the presenter believes it is answering.
	Audience  string `json:"audience"`
	Signature string `json:"signature"`
}

// exchangeMessage returns what the extension signs: every core member of both messages.
func exchangeMessage(audience string, r Request, p Presentation) ([]byte, error) {
	fields, err := jcs.Marshal([]any{
		audience, r.Version, r.ID, r.Agent, r.Timestamp, r.Minimum, r.PulseIndex, r.Challenge,
		p.Agent, p.Timestamp, p.Tier, p.Proof.RecordID, p.Proof.RegisterURI, p.Proof.Stamp, p.Proof.RootHash, p.Proof.SignerKey,
	})
	return append([]byte("pocc-handshake/v1\n"), fields...), err
}

func parse[T any](raw []byte, name string) (message T, _ error) {
	if len(raw) > MaxMessageSize {
		return message, fmt.Errorf("the %s is over %d KiB", name, MaxMessageSize>>10)
	}
	if err := json.Unmarshal(raw, &message); err != nil {
		return *new(T), fmt.Errorf("not a %s: %.200s", name, err.Error())
	}
	return message, nil
}

// ParseRequest reads a ProofRequest.
func ParseRequest(raw []byte) (Request, error) {
	r, err := parse[Request](raw, "ProofRequest")
	if err == nil {
		err = r.check()
	}
	return r, err
}

func (r Request) check() error {
	// Any other text might mean something else once signed, such as an action.
	challenge, err := hex.DecodeString(r.Challenge)
	switch {
	case r.Version != Version:
		return fmt.Errorf("the request's hv_a2p_version is %.20q, not %s", r.Version, Version)
	case err != nil || len(challenge) != challengeSize:
		return fmt.Errorf("the request's challenge is not %d bytes in hex", challengeSize)
	case !r.Minimum.valid():
		return errors.New("the request's minimum_trust_tier is not T1, T2 or T3")
	case r.ID == "":
		return errors.New("the request has no request_id")
	}
	return nil
}
