package passport

import (
	"cmp"
	_ "embed" // for the description
	"encoding/base64"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
)

// A passport lasts a day unless its holder asks otherwise.
const (
	UsualLifetime   = 24 * time.Hour
	LongestLifetime = 30 * 24 * time.Hour
)

// MaxLive is how many passports an agent can hold at once. One more revokes its oldest.
const MaxLive = 10

// Description is the document at /agent-passport-spec.json.
//
//go:embed description.json
var Description []byte

// An Issuer gives a ledger's registered agents their passports. It is safe for concurrent use.
type Issuer struct {
	ledger    book.Ledger
	book      *book.Book
	desk      *enroll.Desk
	authority *identity.Key
	url       string
	dossiers  *lru.Cache[string, *dossier]

	// sweeping guards swept, the size up to which all that is due has been revoked.
	sweeping sync.Mutex
	swept    uint64
}

// NewIssuer returns the issuer of a ledger that others reach at a URL.
func NewIssuer(ledger book.Ledger, desk *enroll.Desk, authority *identity.Key, url string) *Issuer {
	dossiers, _ := lru.New[string, *dossier](10_000) // fails only for a size below 1
	return &Issuer{ledger: ledger, book: book.New(ledger, schema.Passports), desk: desk, authority: authority, url: url, dossiers: dossiers}
}

func (i *Issuer) dossier(agent string) *dossier {
	d, ok := i.dossiers.Get(agent)
	if !ok {
		d = &dossier{}
		if earlier, raced, _ := i.dossiers.PeekOrAdd(agent, d); raced {
			return earlier
		}
	}
	return d
}

func (i *Issuer) standing(agent string) (s standing, _ error) {
	d := i.dossier(agent)
	d.mu.Lock()
	defer d.mu.Unlock()
	now := i.ledger.Info().Time.Time
	err := i.book.View(i.ledger.Checkpoint().Size, func(v book.View) error {
		s = d.standing(v, agent, now)
		return nil
	})
	if err != nil {
		d.forget() // a failed read has left it half done
	}
	return s, err
}

// Score returns a registered agent's score now.
func (i *Issuer) Score(agent string) (Score, error) {
	err := book.Read(i.ledger, func(h dag.History) error {
		if identity.IsDID(agent) || dag.KeyAt(h, agent, h.Size()) == "" {
			return problem.New(problem.NotFound, "%.200q is not a registered agent, and only those have a score", agent)
		}
		return nil
	})
	if err != nil {
		return Score{}, err
	}
	s, err := i.standing(agent)
	return s.score, err
}

// readSigned reads a request that an agent has signed as a whole, under a label.
func readSigned[T any](body []byte, label, shape string) (request T, message []byte, _ error) {
	err := json.Unmarshal(body, &request, json.RejectUnknownMembers(true))
	if err == nil {
		message, err = requestMessage(label, body)
	}
	if err != nil {
		return request, nil, problem.New(problem.BadRequest, "the body must have %s: %.300s", shape, err.Error())
	}
	return request, message, nil
}

// Issue takes the JSON of an [Application], and returns the id of its passport. Admit may
// refuse the agent.
func (i *Issuer) Issue(body []byte, admit func(agent string) error) (id string, created bool, _ error) {
	a, message, err := readSigned[Application](body, applicationLabel, "agent_id, nonce and signature, and may have the agent's claims and valid_seconds")
	if err != nil {
		return "", false, err
	}
	a.Name = cmp.Or(a.Name, a.Agent)
	lifetime, tooLong := book.Lifetime(a.ValidSeconds, UsualLifetime, LongestLifetime)
	key, unproved := i.desk.Check(a.Answer, message)
	if err := cmp.Or(admit(a.Agent), unproved, tooLong, a.check()); err != nil {
		return "", false, err
	}
	if err := i.checkKey(a.Agent, key); err != nil {
		return "", false, err
	}
	s, err := i.standing(a.Agent)
	if err != nil {
		return "", false, err
	}
	if s.bar != "" {
		return "", false, problem.New(problem.NotPermitted, "%s may hold no passport: %s", a.Agent, s.bar)
	}
	id, created, err = i.book.IssueAs(enroll.StatementID(a.Nonce), a.Agent, key.DID(), func(id string, now time.Time) (any, error) {
		now = now.Truncate(time.Second) // as a JWT counts
		return Passport{
			ID: id, Agent: a.Agent, PublicKey: base64.StdEncoding.EncodeToString(key.SPKI()), KeyAlgorithm: "Ed25519", Claims: a.Claims,
			Score: s.score.Score, ScoreVersion: s.score.Version, ScoreSize: s.score.Size,
			IssuedAt: now.Format(time.RFC3339), ExpiresAt: now.Add(lifetime).Format(time.RFC3339), Issuer: i.ledger.Checkpoint().Origin,
			RevocationURL: i.url + "/api/passport?check=" + id, VerificationURL: i.url + "/api/passport?verify=" + id,
		}, nil
	})
	if err != nil || created {
		return id, created, usedNonce(err)
	}
	// A retry gets the passport that it was given, and any other use of its nonce nothing.
	earlier, err := i.book.Get(i.ledger.Checkpoint(), id)
	if err != nil {
		return "", false, err
	}
	p := book.Body[Passport](earlier.Action)
	if book.CheckSame(p.Claims, a.Claims) != nil || schema.Instant(p.ExpiresAt).Sub(schema.Instant(p.IssuedAt)) != lifetime {
		return "", false, enroll.ErrUsed
	}
	return id, false, nil
}

// checkKey refuses the present key of an agent if a thief may have chosen it.
func (i *Issuer) checkKey(agent string, key identity.PublicKey) error {
	return book.Read(i.ledger, func(h dag.History) error {
		if dag.IsDistrusted(h, key.DID()) {
			return book.StolenRotation(agent)
		}
		return nil
	})
}

func usedNonce(err error) error {
	if errors.Is(err, problem.IDConflict) {
		return enroll.ErrUsed
	}
	return err
}

// Revoke takes the JSON of a [Revocation], and returns the passport's id. One that is signed is
// the holder's own, whatever token came with it. Any other takes an admin.
func (i *Issuer) Revoke(body []byte, byAdmin bool) (id string, _ error) {
	r, message, err := readSigned[Revocation](body, revocationLabel, "passport_id and reason, and from its holder also agent_id, nonce and signature")
	if err != nil {
		return "", err
	}
	item, err := i.book.Get(i.ledger.Checkpoint(), r.ID)
	if err != nil {
		return "", err
	}
	if byAdmin && r.Signature == "" {
		return r.ID, i.book.Revoke(r.ID, r.Reason, r.Only)
	}
	if r.Agent != item.Action.Statement.Agent {
		return "", problem.New(problem.Forbidden, "only an admin, or the holder with a signed request, may revoke %s; others can report its agent", r.ID)
	}
	if _, err := i.desk.Check(enroll.Answer{Agent: r.Agent, Nonce: r.Nonce, Signature: r.Signature}, message); err != nil {
		return "", err
	}
	return r.ID, usedNonce(i.book.RevokeAs(enroll.StatementID(r.Nonce), r.ID, r.Reason))
}

// Get returns a passport as of a checkpoint of the ledger, and whether it holds now.
func (i *Issuer) Get(under merkle.Checkpoint, id string) (Verdict, error) {
	item, err := i.book.Get(under, id)
	if err != nil {
		return Verdict{}, err
	}
	s, err := i.standing(item.Action.Statement.Agent)
	if err != nil {
		return Verdict{}, err
	}
	revokedSince, err := i.isRevoked(item)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{ID: id, Revoked: item.Revocation != nil, Score: s.score.Score, Trust: s.score, Standing: item.Standing()}
	if v.Passport, err = book.Body[Passport](item.Action).signed(i.authority); err != nil {
		return Verdict{}, err
	}
	// A revocation that is due counts even if it could not be logged.
	v.Reason = cmp.Or(v.problem(i.ledger.Info().Time.Time), s.dueReason(id), s.bar)
	if v.Reason == "" && revokedSince {
		v.Reason = "it has just been revoked"
	}
	v.Valid = v.Reason == ""
	v.JWS, err = v.Passport.jws(i.authority)
	return v, err
}

// isRevoked looks at the whole log. A revocation that is logged after an answer's checkpoint has been chosen
// is neither under that checkpoint nor due any more.
func (i *Issuer) isRevoked(item book.Item) (revoked bool, _ error) {
	err := book.Read(i.ledger, func(h dag.History) error {
		_, revoked = dag.RevocationOf(h, item.Index)
		return nil
	})
	return revoked, err
}

// Newest is [Issuer.Get] for the last passport that an agent was given.
func (i *Issuer) Newest(under merkle.Checkpoint, agent string) (Verdict, error) {
	items, _, err := i.book.List(under, book.Query{Subjects: map[string]string{"agent_id": agent}, Window: book.Window{Limit: 1}})
	if err != nil || len(items) == 0 {
		return Verdict{}, cmp.Or[error](err, problem.New(problem.NotFound, "%s has never had a passport", agent))
	}
	return i.Get(under, items[0].Action.Statement.Serial)
}

// Revoked returns a page of the ids of revoked passports, the last to be revoked first.
// On a retired ledger it lists every passport, since whoever goes by this list must accept none.
func (i *Issuer) Revoked(cursor string) (list RevokedList, _ error) {
	err := book.Read(i.ledger, func(h dag.History) (err error) {
		listed := dag.OfStatement(schema.PassportRevoke)
		if dag.IsLedgerRetired(h) {
			listed = dag.OfStatement(schema.PassportIssue)
		}
		window := book.Window{Limit: 10_000, Cursor: cursor}
		list.NextCursor, err = window.Scan(h, []dag.Topic{listed}, func(index uint64) bool {
			list.Revoked = append(list.Revoked, h.Node(index).Serial)
			return true
		})
		return err
	})
	return list, err
}
