// Package enroll is how an agent shows a ledger that it holds a key right now: to
// register under a name, to prove that it is alive, and to ask for a passport.
//
// A challenge is good for one agent, once, for 300 seconds. The ledger keeps none: a nonce
// carries its own expiry under a MAC, and the statement that it leads to has an id that
// is made from it.
package enroll

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// ChallengeLifetime is how long a nonce lasts.
	ChallengeLifetime = 300 * time.Second
	// An invitation lasts a week unless the admin says otherwise.
	defaultInvitation = 7 * 24 * time.Hour
	maxInvitation     = 90 * 24 * time.Hour
)

// A Challenge is the answer to GET /api/challenge. Its nonce begins with the ledger's
// origin and a space, so that no other ledger can pass it off as its own.
type Challenge struct {
	Nonce     string   `json:"nonce"`
	ExpiresAt api.Time `json:"expires_at"`
}

// ChallengeMessage returns what an agent signs to register, or to show that it is alive.
func ChallengeMessage(nonce string) []byte { return []byte("challenge:" + nonce) }

// An Answer is the body of POST /api/heartbeat.
type Answer struct {
	Agent string `json:"agent_id"`
	Nonce string `json:"nonce"`
	// Signature is in hex.
	Signature string `json:"signature"`
}

// A Registration is the body of POST /api/register.
type Registration struct {
	Answer
	// PublicKey is a did:key, or the key or its SPKI form in hex or base64.
	PublicKey string `json:"public_key"`
	// Possession is as in a key.bind statement.
	Possession string `json:"possession"`
	// Invitation stands in for an admin's token.
	Invitation string `json:"invitation,omitzero"`
}

// Registered is the answer to POST /api/register.
type Registered struct {
	Agent string `json:"agent_id"`
	Key   string `json:"key"`
	// Token may append for this agent alone.
	Token string `json:"token"`
	api.Stated
}

// An Invitation is the body of POST /api/invitations, and with the last three its answer.
type Invitation struct {
	Agent        string   `json:"agent_id"`
	ValidSeconds uint64   `json:"valid_seconds,omitzero"`
	Invitation   string   `json:"invitation,omitzero"`
	ExpiresAt    api.Time `json:"expires_at,omitzero"`
	// ID lists and revokes it, as a token's does.
	ID string `json:"id,omitzero"`
}

// A Desk gives out a ledger's challenges, and takes the answers.
type Desk struct {
	ledger book.Ledger
	// secret is made at its first use, since a ledger that has lost the key still has a desk.
	secret func() []byte
}

// NewDesk returns the desk of a ledger. What it has given out survives a restart.
func NewDesk(ledger book.Ledger, authority *identity.Key) *Desk {
	// Ed25519 is deterministic, and this signature is never shown.
	secret := sync.OnceValue(func() []byte { return authority.Sign([]byte("pocc-desk-secret/v1\n")) })
	return &Desk{ledger: ledger, secret: secret}
}

// ticket returns text that only the desk can make, for one agent until a time.
func (d *Desk) ticket(agent, salt string, expires int64) string {
	mac := hmac.New(sha256.New, d.secret())
	fmt.Fprintf(mac, "challenge\n%s\n%d\n%s", agent, expires, salt)
	return fmt.Sprintf("%d.%s.%x", expires, salt, mac.Sum(nil)[:16])
}

func (d *Desk) check(agent, ticket string) error {
	parts := append(strings.SplitN(ticket, ".", 3), "")
	expires, _ := strconv.ParseInt(parts[0], 10, 64) // what cannot be read fails the MAC
	if !hmac.Equal([]byte(ticket), []byte(d.ticket(agent, parts[1], expires))) {
		return fmt.Errorf("this ledger has not given that challenge to %s", agent)
	}
	if d.ledger.Info().Time.After(time.UnixMilli(expires)) {
		return errors.New("the challenge has expired")
	}
	return nil
}

func checkName(name string) error {
	if identity.IsDID(name) || schema.CheckAgent(name) != nil {
		return problem.At("/agent_id", problem.BadRequest, "agent_id must be a name of up to 128 lower-case letters, digits, dots, hyphens and underscores")
	}
	return nil
}

// Challenge returns a new challenge for a name, which need not be registered yet.
func (d *Desk) Challenge(name string) (Challenge, error) {
	info := d.ledger.Info()
	expires := info.Time.Add(ChallengeLifetime)
	ticket := d.ticket(name, strings.ToLower(rand.Text()), expires.UnixMilli())
	return Challenge{Nonce: info.Origin + " " + ticket, ExpiresAt: api.Time{Time: expires}}, checkName(name)
}

// InvitationLifetime returns how long an invitation that is asked for would last, or why there
// can be none. The invitation itself is a credential, and is kept with the ledger's tokens.
func (d *Desk) InvitationLifetime(i Invitation) (time.Duration, error) {
	if i.Invitation != "" || i.ID != "" || !i.ExpiresAt.IsZero() {
		return 0, problem.New(problem.BadRequest,
			"id, invitation and expires_at are in the answer; say how long it lasts with valid_seconds")
	}
	if err := d.checkFree(i.Agent); err != nil {
		return 0, err
	}
	return book.Lifetime(i.ValidSeconds, defaultInvitation, maxInvitation)
}

// checkFree keeps an invitation from being used again, to take a name over.
func (d *Desk) checkFree(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return book.Read(d.ledger, isFree(name))
}

func isFree(name string) func(dag.History) error {
	return func(h dag.History) error {
		if dag.KeyAt(h, name, h.Size()) != "" {
			return problem.At("/agent_id", problem.IDConflict, "the name %q is registered already; its holder gets a token from the operator, who can also recover it with `poccd agent add --recover`", name)
		}
		return nil
	}
}

// ErrUsed is the refusal of a challenge that has been answered.
var ErrUsed = problem.At("/nonce", problem.BadChallenge, "the challenge has been used; get a new one from GET /api/challenge")

func (d *Desk) checkAnswer(a Answer, key identity.PublicKey, message []byte) error {
	ticket, ours := strings.CutPrefix(a.Nonce, d.ledger.Info().Origin+" ")
	if !ours {
		ticket = ""
	}
	if err := d.check(a.Agent, ticket); err != nil {
		return problem.At("/nonce", problem.BadChallenge, "%v; get a new one from GET /api/challenge", err)
	}
	if signature, _ := hex.DecodeString(a.Signature); !key.Verify(message, signature) {
		refusal := problem.At("/signature", problem.BadSignature, "the key of %s did not sign this request; signature is Ed25519, in hex, over the text in message", a.Agent)
		refusal.Message = string(message)
		return refusal
	}
	return nil
}

// Check returns the key of a registered agent, if that has signed a message which holds a
// live nonce. The caller lets the nonce count once, with [StatementID].
func (d *Desk) Check(a Answer, message []byte) (key identity.PublicKey, _ error) {
	if identity.IsDID(a.Agent) {
		return key, problem.At("/agent_id", problem.UnknownAgent, "this takes a registered agent, and a did:key is none; register a name with `poccd agent register`")
	}
	if err := checkName(a.Agent); err != nil {
		return key, err
	}
	err := book.Read(d.ledger, func(h dag.History) error {
		var refusal *problem.Error
		if key, refusal = dag.KeyOf(h, a.Agent); refusal != nil {
			return refusal
		}
		return nil
	})
	if err != nil {
		return key, err
	}
	return key, d.checkAnswer(a, key, message)
}

// StatementID returns the action id of the one statement that a nonce can lead to.
func StatementID(nonce string) string { return "pocc:challenge:" + schema.HashOf([]byte(nonce)) }

func (d *Desk) spend(nonce string, s schema.Statement, only func(dag.History) error) (api.Stated, error) {
	stated, err := book.StateIf(d.ledger, schema.Action{ID: StatementID(nonce), Statement: &s}, only)
	if stated.Duplicate || errors.Is(err, problem.IDConflict) {
		return api.Stated{}, ErrUsed
	}
	return stated, err
}

// Register binds a new name to a key. The caller has checked the invitation, or that an admin
// has sent the request.
func (d *Desk) Register(r Registration) (Registered, error) {
	if err := checkName(r.Agent); err != nil {
		return Registered{}, err
	}
	key, err := identity.ParsePublicKey([]byte(r.PublicKey))
	if err != nil {
		return Registered{}, problem.At("/public_key", problem.BadRequest, "%v", err)
	}
	if err := d.checkAnswer(r.Answer, key, ChallengeMessage(r.Nonce)); err != nil {
		return Registered{}, err
	}
	stated, err := d.spend(r.Nonce, schema.Statement{Type: schema.KeyBind, Name: r.Agent, Key: key.DID(), Possession: r.Possession}, isFree(r.Agent))
	if err != nil {
		err = cmp.Or(d.checkFree(r.Agent), err)
	}
	return Registered{Agent: r.Agent, Key: key.DID(), Stated: stated}, err
}

// Heartbeat logs that a registered agent has answered a challenge.
func (d *Desk) Heartbeat(a Answer) (api.Stated, error) {
	key, err := d.Check(a, ChallengeMessage(a.Nonce))
	if err != nil {
		return api.Stated{}, err
	}
	return d.spend(a.Nonce, schema.Statement{Type: schema.AgentAlive, Agent: a.Agent, Key: key.DID()}, nil)
}
