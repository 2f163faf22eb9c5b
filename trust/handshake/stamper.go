package handshake

import (
	"cmp"
	"encoding/hex"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	usualStamp   = 90 * 24 * time.Hour
	longestStamp = 3 * 366 * 24 * time.Hour
)

// A Stamper issues the stamps of one ledger's operator. It is safe for concurrent use.
type Stamper struct {
	ledger    book.Ledger
	book      *book.Book
	register  *anchor.Register
	authority *identity.Key
}

// NewStamper returns the stamper of a ledger. That ledger's register knows of other ledgers' revoked keys.
func NewStamper(ledger book.Ledger, register *anchor.Register, authority *identity.Key) *Stamper {
	return &Stamper{ledger: ledger, book: register.Stamps(), register: register, authority: authority}
}

// Issue logs a stamp, and returns its id.
func (s *Stamper) Issue(r StampRequest) (id string, created bool, _ error) {
	if err := schema.CheckAgent(r.Agent); err != nil {
		return "", false, problem.At("/agent_id", problem.BadRequest, "%v", err)
	}
	if err := schema.CheckMember("agent_label", r.Criteria); err != nil {
		return "", false, problem.At("/criteria", problem.BadRequest, "criteria says what the operator has checked, and %v", err)
	}
	lifetime, err := book.Lifetime(r.ValidSeconds, usualStamp, longestStamp)
	if err != nil {
		return "", false, err
	}
	key, err := s.keyOf(r)
	if err != nil {
		return "", false, err
	}
	// The cause has the key only as it was given, since the agent's may change before a retry.
	id, created, err = s.book.Issue(r.Agent+" "+r.Key+" "+cmp.Or(r.RequestID, client.NewID()), r.Agent, key, func(_ string, now time.Time) (any, error) {
		if err := s.book.CheckNotSuspended(book.Holder{Agent: r.Agent, Key: key}); err != nil {
			return nil, err
		}
		return stampBody{Criteria: r.Criteria, IssuedAt: api.Time{Time: now}, ExpiresAt: api.Time{Time: now.Add(lifetime)}}, nil
	})
	if created || err != nil {
		return id, created, err
	}
	earlier, err := s.book.Get(s.ledger.Checkpoint(), id)
	if err != nil {
		return "", false, err
	}
	if body := book.Body[stampBody](earlier.Action); body.Criteria != r.Criteria || body.ExpiresAt.Sub(body.IssuedAt.Time) != lifetime {
		return "", false, problem.At("/request_id", problem.IDConflict, "that request_id gave %s, with other criteria or another lifetime; use a new one", id)
	}
	return id, false, nil
}

func (s *Stamper) keyOf(r StampRequest) (did string, _ error) {
	if r.Key != "" {
		key, err := identity.ParsePublicKey([]byte(r.Key))
		if did = key.DID(); err != nil || identity.IsDID(r.Agent) && did != r.Agent {
			return "", problem.At("/key", problem.BadRequest, "key must be the agent's public key: a did:key, or in hex or base64")
		}
	}
	err := book.Read(s.ledger, func(h dag.History) error {
		switch did = cmp.Or(did, dag.KeyAt(h, r.Agent, h.Size())); {
		case did == "":
			return problem.At("/agent_id", problem.UnknownAgent, "this ledger has bound no key to %q; for an agent of another ledger, give its key", r.Agent)
		case s.register.IsKeyRevoked(h, did):
			return problem.At("/key", problem.KeyRevoked, "that key has been revoked or replaced")
		}
		return nil
	})
	return did, err
}

// Get returns a stamp as of a checkpoint of the ledger.
func (s *Stamper) Get(under merkle.Checkpoint, id string) (Stamp, error) {
	item, err := s.book.Get(under, id)
	if err != nil {
		return Stamp{}, err
	}
	err = s.ledger.Read(under.Size, func(h dag.History) error {
		item.KeyRevoked = s.register.IsKeyRevoked(h, item.Action.Statement.Key)
		return nil
	})
	if err != nil {
		return Stamp{}, err
	}
	stamp, signed, err := stampOf(item)
	stamp.Token = hex.EncodeToString(signed) + hex.EncodeToString(s.authority.Sign(append([]byte(stampLabel), signed...)))
	return stamp, err
}

// Revoke marks a stamp as revoked, for good and in public.
func (s *Stamper) Revoke(id string, how anchor.Revocation) error {
	return s.book.Revoke(id, how.Reason, how.Only)
}
