package passport

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/identity"
)

// The three steps in which two holders meet:
//
//	initiator → responder   Hello:  its passport, a nonce and a new X25519 key
//	responder → initiator   Hello:  the same, and its signature of the transcript
//	initiator → responder   Finish: its signature of the transcript
//
// Each checks the other's passport with its issuer before it signs. The transcript holds
// both passports, nonces and keys, so neither signature is of use in another meeting.

const (
	channelLabel = "pocc-channel/v1"
	nonceSize    = 32
	// endMark begins the nonce of a party that signs the end of its messages, and takes the peer's. It is in
	// the nonce because the transcript covers that, so nobody on the way can remove it.
	endMark = "pocc-end"
)

type role string

const (
	initiator role = "initiator"
	responder role = "responder"
)

// A Hello is the first or the second message. Its bytes are in base64.
type Hello struct {
	Passport  jsontext.Value `json:"passport"`
	Nonce     []byte         `json:"nonce"`
	Ephemeral []byte         `json:"x25519_public_key"`
	Signature []byte         `json:"signature,omitzero"`
}

// A Finish is the third message.
type Finish struct {
	Signature []byte `json:"signature"`
}

// A Party is a holder of a passport that is ready to meet others.
type Party struct {
	Key      *identity.Key
	Passport Passport
	// Issuers are those whose passports it accepts.
	Issuers []*Client
	// Peer, if set, is the only agent that it accepts, as NAME@ISSUER, where ISSUER is a ledger's origin.
	// A party that trusts one issuer may give the bare name.
	Peer string
	// RecheckAfter is how long a session relies on the issuer's last word about the peer's passport: five
	// seconds by default. If it is negative, the issuer is asked for each message.
	RecheckAfter time.Duration
}

// A side is one party's part of the transcript.
type side struct {
	passport         Passport
	nonce, ephemeral []byte
}

// A Meeting is a handshake that is under way. It is good for one try.
type Meeting struct {
	party   Party
	role    role
	private *ecdh.PrivateKey
	own     side
	// session is known to a responder before the initiator has proved itself.
	session *Session
}

// Ready fails if the party's own passport is not of its key, or has expired. A peer would
// only hang up.
func (p Party) Ready() error {
	if key, err := p.Passport.Key(); err != nil || key != p.Key.Public() {
		return errors.New("the key is not the one in the passport")
	}
	if err := p.Passport.checkTime(time.Now()); err != nil {
		return book.Falsef("this party's own passport, %s: %w", p.Passport.ID, err)
	}
	return nil
}

func (p Party) begin(as role) (*Meeting, Hello, error) {
	if err := p.Ready(); err != nil {
		return nil, Hello{}, err
	}
	private, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, Hello{}, err
	}
	m := &Meeting{party: p, role: as, private: private, own: side{p.Passport, make([]byte, nonceSize), private.PublicKey().Bytes()}}
	_, _ = rand.Read(m.own.nonce) // never fails
	copy(m.own.nonce, endMark)
	document, err := json.Marshal(p.Passport)
	return m, Hello{Passport: document, Nonce: m.own.nonce, Ephemeral: m.own.ephemeral}, err
}

// Initiate begins a meeting, and returns the first message.
func (p Party) Initiate() (*Meeting, Hello, error) { return p.begin(initiator) }

// Respond checks the first message, and returns the second.
func (p Party) Respond(ctx context.Context, first Hello) (*Meeting, Hello, error) {
	m, second, err := p.begin(responder)
	if err == nil {
		m.session, err = m.agree(ctx, first)
	}
	if err != nil {
		return nil, Hello{}, err
	}
	second.Signature = p.Key.Sign(m.session.proof(responder))
	return m, second, nil
}

var errTurn = errors.New("that message is not due in this meeting")

// Finish checks the second message, and returns the initiator's session and the third.
func (m *Meeting) Finish(ctx context.Context, second Hello) (*Session, Finish, error) {
	if m.role != initiator || m.private == nil {
		return nil, Finish{}, errTurn
	}
	session, err := m.agree(ctx, second)
	if err == nil {
		err = session.checkProof(responder, second.Signature)
	}
	if err != nil {
		return nil, Finish{}, err
	}
	return session, Finish{Signature: m.party.Key.Sign(session.proof(initiator))}, nil
}

// Accept checks the third message, and returns the responder's session.
func (m *Meeting) Accept(third Finish) (*Session, error) {
	session := m.session
	if m.session = nil; session == nil {
		return nil, errTurn
	}
	if err := session.checkProof(initiator, third.Signature); err != nil {
		return nil, err
	}
	return session, nil
}

// agree checks the other's passport, derives the keys, and forgets the private one.
func (m *Meeting) agree(ctx context.Context, other Hello) (*Session, error) {
	private := m.private
	m.private = nil
	public, err := ecdh.X25519().NewPublicKey(other.Ephemeral)
	var secret []byte
	if err == nil {
		secret, err = private.ECDH(public) // refuses a key of low order
	}
	if err != nil || len(other.Nonce) != nonceSize {
		return nil, book.Falsef("the peer's nonce and x25519_public_key must be 32 bytes each, and the key a sound one")
	}
	peer, err := m.party.check(ctx, other.Passport)
	if err != nil {
		return nil, err
	}
	sides := []side{m.own, {peer.verdict.Passport, other.Nonce, other.Ephemeral}}
	if m.role == responder {
		slices.Reverse(sides)
	}
	lines := []string{channelLabel}
	for _, s := range sides {
		lines = append(lines, s.passport.Signature, base64.StdEncoding.EncodeToString(s.nonce), base64.StdEncoding.EncodeToString(s.ephemeral))
	}
	transcript := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	peer.signsEnd = bytes.HasPrefix(other.Nonce, []byte(endMark))
	return newSession(m.party, m.role, peer, secret, transcript[:])
}
