package handshake

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/clock"
)

const (
	// maxPending bounds the requests that wait for an answer. Beyond it, the oldest go.
	maxPending = 100_000
	// lookupTimeout is how long the requester's ledger, registers and issuers may take over a presentation.
	lookupTimeout = 5 * time.Second
)

// Config says who a requester is, and whom it trusts.
type Config struct {
	// Agent records each result in its ledger, and asks that ledger whether the presenter's key is revoked.
	Agent *client.Agent
	// Audience is how presenters know this requester: over HTTP its address, such as
	// https://agent.example.com. Behind a proxy that rewrites paths, add the path under which
	// presenters reach it. By default it is the agent's id.
	Audience string

	// Registers are those whose records count, and StampIssuers those whose stamps do.
	Registers    []*anchor.Client
	StampIssuers []*StampClient
	// MaxRecordAge, if set, refuses a record whose evidence_time is longer ago.
	MaxRecordAge time.Duration
	// Beacon, if set, gives each request its nist_pulse_index.
	Beacon *clock.Beacon

	// AllowRelay takes an answer without [ExchangeExtension], as other implementations
	// give. Whoever is asked for proof can then pass the question on to an honest agent.
	AllowRelay bool
	// Lifetime is how long a challenge lasts: 30 seconds by default.
	Lifetime time.Duration
	// Now is the clock; time.Now by default.
	Now func() time.Time
}

// A Requester asks for proof, and verifies it. It is safe for concurrent use.
type Requester struct {
	config   Config
	audience audience
	pending  *lru.Cache[string, Request]
}

// NewRequester returns a requester.
func NewRequester(config Config) (*Requester, error) {
	if config.Agent == nil {
		return nil, errors.New("a requester needs an Agent, to record its results")
	}
	own := parseAudience(cmp.Or(config.Audience, config.Agent.ID()))
	own.path = strings.TrimRight(own.path, "/")
	config.Lifetime = cmp.Or(config.Lifetime, 30*time.Second)
	if config.Now == nil {
		config.Now = time.Now
	}
	pending, _ := lru.New[string, Request](maxPending) // fails only for a size below 1
	return &Requester{config: config, audience: own, pending: pending}, nil
}

// canCheck refuses a tier that nobody could pass.
func (q *Requester) canCheck(tier Tier) error {
	switch {
	case !tier.valid():
		return fmt.Errorf("the tier %.20q is not T1, T2 or T3", tier)
	case tier >= T2 && len(q.config.Registers) == 0:
		return fmt.Errorf("%s takes a register that the requester trusts", tier)
	case tier == T3 && len(q.config.StampIssuers) == 0:
		return errors.New("T3 takes an issuer of stamps that the requester trusts")
	}
	return nil
}

// Request returns a new request for a tier, and remembers it for [Requester.Verify].
func (q *Requester) Request(ctx context.Context, minimum Tier) (Request, error) {
	if err := q.canCheck(minimum); err != nil {
		return Request{}, err
	}
	challenge := make([]byte, challengeSize)
	_, _ = rand.Read(challenge) // never fails
	copy(challenge, pathMark)
	r := Request{Version: Version, ID: client.NewID(), Agent: q.config.Agent.ID(), Minimum: minimum, Challenge: hex.EncodeToString(challenge)}
	if q.config.Beacon != nil {
		if pulse, err := q.config.Beacon.Latest(ctx); err == nil { // if not, the result says so
			r.PulseIndex = new(PulseIndex(pulse.Index))
		}
	}
	r.Timestamp = now(q.config.Now)
	q.pending.Add(r.ID, r)
	return r, nil
}

// Verify checks the JSON of a presentation that answers one of the requester's own
// requests, at the tier that it asked for, and records the result. Whatever goes wrong,
// the result says not to proceed, and why.
func (q *Requester) Verify(ctx context.Context, presentation []byte) Result {
	return q.verify(ctx, presentation, T1, "", q.take)
}

// take gives each request out once.
func (q *Requester) take(id string) (Request, bool) {
	r, _ := q.pending.Peek(id)
	return r, q.pending.Remove(id)
}

// VerifyAnswer is [Requester.Verify] for a request that the caller has kept, such as one
// from another process. The ledger sees to it that the challenge is good once.
func (q *Requester) VerifyAnswer(ctx context.Context, r Request, presentation []byte) Result {
	q.pending.Remove(r.ID)
	return q.verify(ctx, presentation, r.Minimum, "", func(id string) (Request, bool) { return r, id == r.ID })
}

// verify takes only an answer to a request for at least a tier. Over HTTP, path is that of the request.
func (q *Requester) verify(
	ctx context.Context, raw []byte, least Tier, path string, requestOf func(id string) (Request, bool),
) Result {
	result := Result{Proceed: true, Tier: least, Exchange: Verdict{Status: NotChecked}}
	p, err := parse[Presentation](raw, "ProofPresentation")
	if err != nil {
		result.Core = failed(err.Error(), nil)
	} else if r, asked := requestOf(p.RequestID); !asked {
		result.Presentation, result.Core = &p, failed("the presentation answers no open request: a challenge is good once", nil)
	} else {
		result.Presentation, result.Request, result.Tier = &p, &r, max(result.Tier, r.Minimum)
		q.judge(ctx, &result, r, p, path)
	}
	if !result.Tier.valid() { // the ledger would not record it
		result.Tier = T1
	}
	if result.Core.Status != Passed {
		result.refuse(result.Core)
	}
	if v := result.Exchange; v.Status == Failed || v.Status == Absent && !q.config.AllowRelay {
		result.refuse(v)
	}
	q.record(ctx, &result)
	return result
}

// record logs a result under an id that is made from its challenge, so the ledger refuses
// a second.
func (q *Requester) record(ctx context.Context, result *Result) {
	id := client.NewID()
	if result.Request != nil {
		id = "handshake:" + schema.HashOf([]byte(result.Request.Challenge))
	}
	ctx = context.WithoutCancel(ctx) // a presenter that hangs up is recorded all the same
	err := q.append(ctx, result, id)
	if errors.Is(err, problem.IDConflict) {
		result.Core, result.Reason, result.Cause = failed("the challenge has been answered before, and is good once", nil), "", ""
		result.refuse(result.Core)
		err = q.append(ctx, result, client.NewID())
	}
	if err != nil {
		result.refuse(failed("the result could not be recorded in the requester's ledger", err))
	}
}

func (q *Requester) append(ctx context.Context, result *Result, id string) error {
	statement := schema.Statement{Type: schema.HandshakeResult, Outcome: schema.Failed, Tier: string(result.Tier), Key: result.Key}
	if result.Proceed {
		statement.Outcome = schema.Succeeded
	}
	// What the presenter wrote goes in the content, which can be erased.
	content, err := json.Marshal(result, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = q.config.Agent.Record(ctx, client.State(statement), client.WithID(id), client.Because(client.Bytes(content)))
	}
	if err == nil {
		result.ActionID = id
	}
	return err
}
