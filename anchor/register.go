// Package anchor is the register: a public list of records, each of which says that a
// bundle about an agent's key was verified, and when. A record and its revocation are
// statements in the ledger's log.
//
// A [Register] serves one, a [Client] uses one and verifies its answers, and an
// [Attester] keeps a ledger's agents supplied with fresh records. A [Notifier] passes a
// ledger's revocations on to the register of another.
package anchor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// A Ledger is where a register keeps its records.
type Ledger interface {
	book.Ledger
	witness.Log
}

// Options say whom a [Register] serves.
type Options struct {
	// URL is where others reach the ledger.
	URL string
	// Policies are those of the ledgers whose bundles it takes, its own included.
	Policies []*merkle.Policy
	Clock    clock.Sources
}

// A Register is the records in one ledger. It is safe for concurrent use.
type Register struct {
	ledger Ledger
	book   *book.Book
	// stamps is the ledger's one book of stamps. The register only reads it, to name a key's stamp in its records.
	stamps  *book.Book
	trust   bundle.Trust
	options Options
	// learning is held while a key is marked as revoked or a ledger as retired, which is done once.
	learning sync.Mutex
}

// NewRegister returns the register of a ledger.
func NewRegister(ledger Ledger, options Options) (*Register, error) {
	if err := CheckPolicies(options.Policies); err != nil {
		return nil, err
	}
	return &Register{
		ledger: ledger, book: book.New(ledger, schema.Records), stamps: book.New(ledger, schema.Stamps),
		trust: bundle.Trust{Policies: options.Policies}, options: options,
	}, nil
}

// Stamps returns the ledger's book of stamps, for whoever issues them.
func (r *Register) Stamps() *book.Book { return r.stamps }

// CheckPolicies refuses two policies for one log, of which only the first would count.
func CheckPolicies(policies []*merkle.Policy) error {
	var origins []string
	for _, policy := range policies {
		for _, origin := range policy.Origins() {
			if slices.Contains(origins, origin) {
				return fmt.Errorf("the register is given two policies for the log %s; keep one", origin)
			}
			origins = append(origins, origin)
		}
	}
	return nil
}

// A Submission is a bundle to anchor.
type Submission struct {
	Bundle []byte
	// Agent is whom the record is about. It is needed only for a run with several.
	Agent                    string
	Product, Version, Vendor string
	// Admit, if set, may refuse the agent that the record would be about.
	Admit func(agent string) error
}

// Anchor verifies a bundle and returns its record, which is new unless the bundle has
// been anchored for that agent before.
func (r *Register) Anchor(ctx context.Context, s Submission) (_ Record, created bool, _ error) {
	body := Body{SubmittedAt: r.ledger.Info().Time}
	for field, word := range map[**string]string{&body.Product: s.Product, &body.Version: s.Version, &body.Vendor: s.Vendor} {
		if word == "" {
			continue
		}
		if err := schema.CheckMember("agent_label", word); err != nil {
			return Record{}, false, problem.New(problem.BadRequest, "product_name, product_version and vendor each %v", err)
		}
		*field = &word
	}
	b, err := r.open(s.Bundle)
	if err != nil {
		return Record{}, false, err
	}
	if err := r.learnFrom(b); err != nil {
		return Record{}, false, err
	}
	agent, key, err := r.subjectOf(b, s)
	if err != nil {
		return Record{}, false, err
	}
	body.setTree(b)
	body.Kind, body.From, body.To = b.Subject.Kind(), b.Subject.From, b.Subject.To
	body.BundleHash, body.EvidenceHash = bundle.Digest(b.Hash), b.EvidenceHash()

	cause := body.BundleHash + " " + agent
	id, err := r.book.Issued(cause)
	if id == "" && err == nil {
		err = r.book.CheckNotSuspended(book.Holder{Agent: agent, Key: key, Origin: b.Origin})
	}
	if id == "" && err == nil {
		body.date(r.options.Clock.Date(ctx, b.Hash))
		id, created, err = r.book.Issue(cause, agent, key, func(string, time.Time) (any, error) { return body, nil })
	}
	if err != nil {
		return Record{}, false, err
	}
	record, err := r.Get(r.ledger.Checkpoint(), id)
	return record, created, err
}

func (r *Register) open(zip []byte) (*bundle.Bundle, error) {
	b, err := r.trust.Verify(zip)
	if errors.Is(err, merkle.ErrUnknownLog) { // the policies' own words would list the other logs
		return nil, problem.New(problem.InvalidBundle, "the bundle is of a log that this register does not serve; its operator names those with `poccd serve --register-for`")
	}
	if errors.Is(err, client.ErrNewerFormat) {
		return nil, problem.New(problem.BadRequest, "the register's release is older than the bundle: %v", err)
	}
	if err == nil {
		err = r.checkOwn(b.Origin, b.Checkpoint.Head)
	}
	if failure, ok := errors.AsType[*bundle.Error](err); ok {
		return nil, problem.New(problem.InvalidBundle, "%v", failure)
	}
	return b, err
}

// checkOwn refuses a tree that a copy of this ledger has signed with the same keys.
func (r *Register) checkOwn(origin string, head merkle.Head) error {
	if origin != r.ledger.Checkpoint().Origin {
		return nil
	}
	holds, err := witness.Holds(r.ledger, head)
	if err == nil && !holds {
		err = &bundle.Error{Err: errors.New("its checkpoint bears this ledger's signature, but is of another history; keep it, since the log has forked")}
	}
	return err
}

// subjectOf returns the agent that a record is about, and the did:key that the bundle
// shows it to have. Nobody's word is taken for that, or any key could present any record.
func (r *Register) subjectOf(b *bundle.Bundle, s Submission) (agent, key string, _ error) {
	var authors []string
	for _, e := range b.Entries {
		if e.Matches && (b.Subject.Action == "" || e.Action.ID == b.Subject.Action) {
			authors = append(authors, e.Action.Agent)
		}
	}
	authors = slices.Compact(slices.Sorted(slices.Values(authors)))
	switch agent = s.Agent; {
	case len(authors) == 0:
		return "", "", problem.New(problem.InvalidBundle, "the bundle holds no action of %s, so there is nothing to anchor", b.Subject)
	case agent == "" && len(authors) > 1:
		return "", "", problem.New(problem.BadRequest, "%d agents acted in that run; say with agent_id which one the record is about", len(authors))
	case agent == "":
		agent = authors[0]
	case !slices.Contains(authors, agent):
		return "", "", problem.New(problem.InvalidBundle, "the bundle is not about actions of %.200q", agent)
	}
	if s.Admit != nil {
		if err := s.Admit(agent); err != nil {
			return "", "", err
		}
	}
	public, refusal := b.KeyOf(agent)
	if refusal != nil {
		return "", "", refusal
	}
	if slices.Contains(b.DistrustedKeys(), public.DID()) {
		return "", "", book.StolenRotation(agent)
	}
	return agent, public.DID(), book.Read(r.ledger, func(h dag.History) error {
		if dag.IsDistrusted(h, public.DID()) || heardKeyRevoked(h, b.Origin, public.DID()) {
			return problem.New(problem.KeyRevoked, "the key of %s has been revoked or replaced since the bundle was made", agent)
		}
		return nil
	})
}

// Get returns a record as of a checkpoint of the ledger.
func (r *Register) Get(under merkle.Checkpoint, id string) (Record, error) {
	item, err := r.book.Get(under, id)
	if err != nil {
		return Record{}, err
	}
	return r.answer(item)
}

func (r *Register) answer(item book.Item) (Record, error) {
	record := recordOf(item)
	record.URI = r.options.URL + "/record/" + record.ID
	err := r.stamps.View(item.Checkpoint.Size, func(v book.View) error {
		record.KeyRevoked = record.KeyRevoked || heardKeyRevoked(v, record.Origin, record.Key)
		if record.Status != book.Revoked && heardLedgerRetired(v, record.Origin) {
			record.Status = book.Retired
		}
		if !record.KeyRevoked {
			record.StampID = r.stampInForce(v, record.Key)
		}
		return nil
	})
	return record, err
}

// stampInForce returns the id of the newest stamp for a key, if that is in force.
func (r *Register) stampInForce(stamps book.View, key string) *string {
	index, stamped := stamps.Last(dag.WithSubject(schema.StampIssue, "key", key), stamps.Size())
	if !stamped || dag.IsLedgerRetired(stamps) {
		return nil
	}
	stamp := stamps.Node(index)
	_, revoked := dag.RevocationOf(stamps, index)
	_, suspended := stamps.Suspension(book.Holder{Agent: stamp.Party, Key: key})
	if revoked || suspended || !stamp.Deadline.After(r.ledger.Info().Time.Time) {
		return nil
	}
	return &stamp.Serial
}

// List returns a page of records, newest first.
func (r *Register) List(under merkle.Checkpoint, q Query) (Page, error) {
	items, next, err := r.book.List(under, q.inBook())
	if err != nil {
		return Page{}, err
	}
	page := Page{NextCursor: next}
	for _, item := range items {
		record, err := r.answer(item)
		if err != nil {
			return Page{}, err
		}
		if q.Status == "" || record.Status == q.Status { // the book tells only the revoked from the rest
			page.Items = append(page.Items, record)
		}
	}
	return page, nil
}

// Newest returns the newest record of a bundle about an agent of a log, or nil.
func (r *Register) Newest(_ context.Context, origin, agent string) (*Record, error) {
	page, err := r.List(r.ledger.Checkpoint(), attestations(origin, agent))
	return first(page), err
}

// Verify checks a record's root hash against the checkpoint in it, for a record of this
// ledger against the tree too, and against rootHash unless that is empty.
func (r *Register) Verify(under merkle.Checkpoint, id, rootHash string) (Verdict, error) {
	record, err := r.Get(under, id)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{Record: record, Reason: record.Problem(rootHash)}
	if origin, head, err := merkle.Claims(record.Checkpoint); v.Reason == "" && err == nil && r.checkOwn(origin, head) != nil {
		v.Reason = "the root hash is not that of the log's tree"
	}
	v.Valid = v.Reason == ""
	return v, nil
}

// Revoke marks a record as revoked, for good and in public.
func (r *Register) Revoke(id string, how Revocation) error {
	return r.book.Revoke(id, how.Reason, how.Only)
}

// An Attestation is the body of POST /api/v1/attestations.
type Attestation struct {
	Agent string `json:"agent_id"`
}

// A Revocation is the body of POST /api/v1/records/{id}/revoke.
type Revocation struct {
	Reason string `json:"reason"`
	// Only revokes this one serial and nothing else, as after a mistake. Without it the revocation is for
	// cause: whatever else of that kind the agent holds is suspended, and it gets no new one until it is cleared.
	Only bool `json:"only,omitzero"`
}
