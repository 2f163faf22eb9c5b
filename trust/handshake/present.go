package handshake

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// A Presenter answers requests for proof.
type Presenter struct {
	Key *identity.Key
	// Agent is its id: by default the record's, or else the key's did:key.
	Agent string
	// Record is needed for T2, and with it Stamp, a token, for T3.
	Record *anchor.Record
	Stamp  string
}

// Tier returns the highest tier that the presenter has the means for.
func (p Presenter) Tier() Tier {
	switch {
	case p.Record == nil:
		return T1
	case p.Stamp == "":
		return T2
	}
	return T3
}

// Present answers a request, and shows no more than that asks for.
//
// Audience names the party that the presenter means to answer, as the presenter knows it:
// the address that it has dialled, or an agent id that it has checked. It must not be
// copied from the request, which anyone may have passed on.
func (p Presenter) Present(r Request, audience string) (Presentation, error) {
	if err := r.check(); err != nil {
		return Presentation{}, err
	}
	if audience == "" {
		return Presentation{}, errors.New("an answer needs an audience, or it could be relayed to anyone")
	}
	if p.Tier() < r.Minimum {
		return Presentation{}, fmt.Errorf("the request is for %s, which takes %s", r.Minimum, map[Tier]string{T2: "a record", T3: "a record and a stamp"}[r.Minimum])
	}
	record := cmp.Or(p.Record, &anchor.Record{})
	answer := Presentation{
		Version: Version, RequestID: r.ID, Agent: cmp.Or(p.Agent, record.Agent, p.Key.DID()), Timestamp: now(time.Now), Tier: r.Minimum,
		Proof: Proof{SignerKey: hex.EncodeToString(p.Key.Public().Bytes())}, Response: hex.EncodeToString(p.Key.Sign([]byte(r.Challenge))),
	}
	if r.Minimum >= T2 {
		answer.Proof.RecordID, answer.Proof.RegisterURI, answer.Proof.RootHash = new(record.ID), new(record.URI), new(record.RootHash)
	}
	if r.Minimum == T3 {
		answer.Proof.Stamp = &p.Stamp
	}
	message, err := exchangeMessage(audience, r, answer)
	if err != nil {
		return Presentation{}, err
	}
	extension, err := json.Marshal(exchange{Audience: audience, Signature: hex.EncodeToString(p.Key.Sign(message))})
	answer.Extensions = map[string]jsontext.Value{ExchangeExtension: extension}
	return answer, err
}

func now(clock func() time.Time) string { return schema.FormatTime(clock().Truncate(time.Millisecond)) }
