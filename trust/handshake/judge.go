package handshake

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// judge is section 6 of the protocol, and what it leaves out. Over HTTP, path is that of the request.
func (q *Requester) judge(ctx context.Context, result *Result, r Request, p Presentation, path string) {
	if r.PulseIndex == nil {
		result.Unmet = append(result.Unmet, "the request has no nist_pulse_index: no beacon was named, or it was unavailable")
	}
	var key identity.PublicKey
	if key, result.Core = q.checkResponse(r, p, result.Tier); result.Core.Status != Passed {
		return
	}
	result.Agent, result.Claimed, result.Key = key.DID(), p.Agent, key.DID()
	result.Exchange = q.checkExchange(key, r, p, path)
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var localName string
	localName, result.Core = q.checkKey(ctx, key)
	if result.Core.Status != Passed {
		return
	}
	if localName == p.Agent {
		result.Agent = localName
	}
	if result.Tier >= T2 {
		q.judgeEvidence(ctx, result, key, p)
	}
}

// judgeEvidence checks the record, and for T3 the stamp.
func (q *Requester) judgeEvidence(ctx context.Context, result *Result, key identity.PublicKey, p Presentation) {
	var stamping sync.WaitGroup
	stamp, stampID := passed, ""
	if result.Tier == T3 {
		stamping.Go(func() { stampID, stamp = q.checkStamp(ctx, key, p) })
	}
	record, recorded := q.checkRecord(ctx, key, p)
	if stamping.Wait(); recorded.Status != Passed {
		result.Core = recorded
		return
	}
	if result.Agent != record.Agent { // it is neither a name of the requester's ledger nor a did:key
		if record.Origin == q.config.Agent.Origin() {
			result.Core = failed("the record is of a name that the requester's ledger has not bound to signer_key", nil)
			return
		}
		result.Agent = book.JoinName(record.Agent, record.Origin)
	}
	result.Core, result.Stamp = stamp, stampID
	result.Origin, result.Register, result.Record = record.Origin, record.Register, record.ID
	if record.Register == record.Origin || record.Operator == result.Key {
		result.OperatorIs = append(result.OperatorIs, "presenter")
	}
	if record.Register == q.config.Agent.Origin() || record.Operator == q.config.Agent.ID() {
		result.OperatorIs = append(result.OperatorIs, "requester")
	}
}

// unhex returns nothing for text that is hex only in part.
func unhex(text string) []byte {
	raw, err := hex.DecodeString(text)
	if err != nil {
		return nil
	}
	return raw
}

func (q *Requester) checkResponse(r Request, p Presentation, tier Tier) (identity.PublicKey, Verdict) {
	key, noKey := identity.NewPublicKey(unhex(p.Proof.SignerKey))
	age := q.config.Now().Sub(schema.Instant(r.Timestamp))
	var reason string
	switch err := cmp.Or(r.check(), q.canCheck(tier)); {
	case err != nil:
		reason = err.Error()
	case age.Abs() > q.config.Lifetime:
		reason = fmt.Sprintf("the challenge has expired: it lasts %v", q.config.Lifetime)
	case r.Agent != q.config.Agent.ID():
		reason = "the request is another agent's"
	case r.Minimum < tier:
		reason = fmt.Sprintf("the presentation answers a request for %s, and this takes %s", r.Minimum, tier)
	case p.Version != Version:
		reason = fmt.Sprintf("the presentation's hv_a2p_version is %.20q, not %s", p.Version, Version)
	case !p.Tier.valid() || p.Tier < tier:
		reason = fmt.Sprintf("the presentation is at the tier %.20q, and the request is for %s", p.Tier, tier)
	case noKey != nil:
		reason = "signer_key is not an Ed25519 public key in hex"
	case !key.Verify([]byte(r.Challenge), unhex(p.Response)):
		reason = "challenge_response is not signer_key's signature of the challenge"
	case strings.HasPrefix(p.Agent, "did:key:") && p.Agent != key.DID():
		reason = "presenting_agent is the did:key of another key than signer_key"
	case schema.CheckMember("agent_label", p.Agent) != nil:
		reason = "presenting_agent is not one line of 1 to 256 bytes"
	default:
		return key, passed
	}
	return key, failed(reason, nil)
}

func (q *Requester) checkExchange(key identity.PublicKey, r Request, p Presentation, path string) Verdict {
	raw, present := p.Extensions[ExchangeExtension]
	if !present {
		return Verdict{Status: Absent, Reason: "the answer may have been relayed: it lacks the extension " + ExchangeExtension}
	}
	var e exchange
	_ = json.Unmarshal(raw, &e) // what cannot be read has no signature
	if message, err := exchangeMessage(e.Audience, r, p); err != nil || !key.Verify(message, unhex(e.Signature)) {
		return failed("the signature in "+ExchangeExtension+" is not of this exchange: the request or the presentation was changed on the way", nil)
	}
	if why := q.audience.mismatch(parseAudience(e.Audience), path); why != "" {
		return failed(why, nil)
	}
	return passed
}

// How far a source's refusal is from an objection to the presenter's own record or stamp.
// Every ledger counts from 1, so others have the same id for something else.
const (
	unanswered = iota + 1
	ofAnother
	unknown
)

func (v Verdict) at(distance int) Verdict {
	v.distance = distance
	return v
}

// askEach asks all whom the requester trusts at once, since the presenter's word for which
// one to ask counts for nothing. The first that passes will do. If none does, the
// nearest refusal gives the reason.
func askEach[S, T any](ctx context.Context, sources []S, ask func(context.Context, S) (T, Verdict)) (T, Verdict) {
	type answer struct {
		value   T
		verdict Verdict
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(sources))
	for _, source := range sources {
		go func() {
			value, verdict := ask(ctx, source)
			answers <- answer{value, verdict}
		}()
	}
	var nearest Verdict
	for range sources {
		a := <-answers
		if a.verdict.Status == Passed {
			return a.value, a.verdict
		}
		if nearest.Status == "" || a.verdict.distance < nearest.distance {
			nearest = a.verdict
		}
	}
	return *new(T), nearest
}

// lookupFailed says why a register or an issuer has given no answer that holds.
func lookupFailed(source, thing string, err error) Verdict {
	switch {
	case errors.Is(err, problem.NotFound):
		return failed(fmt.Sprintf("no %s that the requester trusts has that %s", source, thing), err).at(unknown)
	case errors.Is(err, client.ErrEvidence):
		return failed(fmt.Sprintf("the %s's answer does not verify", source), err).at(unanswered)
	}
	return failed(fmt.Sprintf("the %s cannot be reached", source), err).at(unanswered)
}

func (q *Requester) checkRecord(ctx context.Context, key identity.PublicKey, p Presentation) (anchor.Record, Verdict) {
	id, root := cmp.Or(p.Proof.RecordID, new("")), cmp.Or(p.Proof.RootHash, new(""))
	if !schema.Records.IsSerial(*id) || *root == "" {
		return anchor.Record{}, failed("the presentation lacks a proof_record_id such as PR-2027-00001, or its root_hash", nil)
	}
	return askEach(ctx, q.config.Registers, func(ctx context.Context, register *anchor.Client) (anchor.Record, Verdict) {
		record, err := register.Get(ctx, *id)
		switch why := record.Problem(*root); {
		case err != nil:
			return record, lookupFailed("register", "record", err)
		case record.Key != key.DID() || record.Agent != p.Agent:
			return record, failed("the record is another agent's: it does not name presenting_agent and signer_key", nil).at(ofAnother)
		case why != "":
			return record, failed(why, nil)
		case q.config.MaxRecordAge > 0 && q.config.Now().Sub(record.EvidenceTime.Time) > q.config.MaxRecordAge:
			return record, failed(fmt.Sprintf("the record's evidence is more than %v old", q.config.MaxRecordAge), nil)
		}
		return record, passed
	})
}

func (q *Requester) checkStamp(ctx context.Context, key identity.PublicKey, p Presentation) (string, Verdict) {
	token, err := parseToken(*cmp.Or(p.Proof.Stamp, new("")))
	if err != nil {
		return "", failed(err.Error(), nil)
	}
	if token.Key != key.DID() || token.Agent != p.Agent {
		return "", failed("the stamp is another agent's: it does not name presenting_agent and signer_key", nil)
	}
	return askEach(ctx, q.config.StampIssuers, func(ctx context.Context, issuer *StampClient) (string, Verdict) {
		// Get has checked the issuer's own token against the key that its log proves.
		stamp, err := issuer.Get(ctx, token.ID)
		switch why := stamp.Problem(q.config.Now()); {
		case err != nil:
			return "", lookupFailed("issuer", "stamp", err)
		case stamp.Token != token.text:
			return "", failed("the stamp is not signed by an issuer that the requester trusts", nil).at(ofAnother)
		case why != "":
			return "", failed(why, nil)
		}
		return stamp.ID, passed
	})
}
