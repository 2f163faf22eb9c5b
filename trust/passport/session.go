package passport

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/identity"
)

// MaxPlaintext is the most bytes in one message.
const MaxPlaintext = 16 << 20

// A Message is what travels in a session. Its bytes are in base64.
type Message struct {
	IV         []byte `json:"iv"`
	Ciphertext []byte `json:"ciphertext"`
	Tag        []byte `json:"tag"`
	Sender     string `json:"sender_passport_id"`
	Signature  []byte `json:"sender_signature"`
	// End marks the empty message that says that the sender has no more.
	End bool `json:"end,omitzero"`
}

// A Session is an encrypted channel between two holders. Its keys are new, and each
// direction has its own. It ends when either passport expires, or the peer's is revoked.
// It is safe for concurrent use, but messages must arrive in the order in which they were sealed.
type Session struct {
	// Peer is what the other's issuer said when they met.
	Peer Verdict
	// PeerName is who the other is, as [Party.Peer] spells it: NAME@ISSUER if several issuers are trusted.
	PeerName string
	// PeerSignsEnd is false for a peer that cannot show that its messages have ended, and none was cut off.
	PeerSignsEnd bool

	watch      *watch
	own        Party
	peerKey    identity.PublicKey
	transcript []byte
	out, in    direction
}

type direction struct {
	from role
	aead cipher.AEAD
	mu   sync.Mutex
	// next counts the messages so far, and is the IV of the one that is due.
	next  uint64
	ended bool
}

func (d *direction) iv() []byte { return binary.BigEndian.AppendUint64(make([]byte, 4), d.next) }

func newSession(own Party, as role, peer checkedPeer, secret, transcript []byte) (*Session, error) {
	key, err := peer.verdict.Passport.Key()
	s := &Session{
		Peer: peer.verdict, PeerName: peer.name, PeerSignsEnd: peer.signsEnd,
		watch: newWatch(peer, own.RecheckAfter), own: own, peerKey: key, transcript: transcript,
	}
	s.out.from, s.in.from = initiator, responder
	if as == responder {
		s.out.from, s.in.from = responder, initiator
	}
	for _, d := range []*direction{&s.out, &s.in} {
		// None of these fails with the sizes given.
		key, _ := hkdf.Key(sha256.New, secret, transcript, channelLabel+" "+string(d.from), 32)
		block, _ := aes.NewCipher(key)
		d.aead, _ = cipher.NewGCM(block)
	}
	return s, err
}

// proof returns what a party signs to show that it takes part.
func (s *Session) proof(by role) []byte {
	return append([]byte(channelLabel+" "+string(by)+"\n"), s.transcript...)
}

func (s *Session) checkProof(by role, signature []byte) error {
	if !s.peerKey.Verify(s.proof(by), signature) {
		return book.Falsef("the peer has not signed this meeting with the key in its passport")
	}
	return nil
}

// signed returns what the sender of a message signs.
func (s *Session) signed(from role, m Message) []byte {
	kind := " message from "
	if m.End {
		kind = " end from "
	}
	return slices.Concat([]byte(channelLabel+kind+string(from)+"\n"), s.transcript, m.IV, m.Tag, m.Ciphertext)
}

func (s *Session) checkPassports() error {
	for _, p := range []Passport{s.own.Passport, s.Peer.Passport} {
		if err := p.checkTime(time.Now()); err != nil {
			return fmt.Errorf("the session has ended with %s: %w", p.ID, err)
		}
	}
	return s.watch.check()
}

// Seal encrypts and signs the next message.
func (s *Session) Seal(plaintext []byte) (Message, error) {
	if len(plaintext) > MaxPlaintext {
		return Message{}, fmt.Errorf("a message holds up to %d MiB", MaxPlaintext>>20)
	}
	if err := s.checkPassports(); err != nil {
		return Message{}, err
	}
	return s.seal(plaintext, false)
}

// SealEnd returns the message that says that no more follow. Send it only if [Session.PeerSignsEnd], since
// other peers refuse it.
func (s *Session) SealEnd() (Message, error) { return s.seal(nil, true) }

func (s *Session) seal(plaintext []byte, end bool) (Message, error) {
	s.out.mu.Lock()
	if s.out.ended {
		s.out.mu.Unlock()
		return Message{}, errors.New("this side has ended its messages")
	}
	m := Message{IV: s.out.iv(), Sender: s.own.Passport.ID, End: end}
	s.out.next++
	s.out.ended = end
	s.out.mu.Unlock()
	sealed := s.out.aead.Seal(nil, m.IV, plaintext, []byte(m.Sender))
	m.Ciphertext, m.Tag = sealed[:len(plaintext)], sealed[len(plaintext):]
	m.Signature = s.own.Key.Sign(s.signed(s.out.from, m))
	return m, nil
}

// Open checks and decrypts the peer's next message. One that it refuses changes nothing.
// For the signed end of the peer's messages, it returns [io.EOF].
func (s *Session) Open(m Message) ([]byte, error) {
	if err := s.checkPassports(); err != nil {
		return nil, err
	}
	s.in.mu.Lock()
	defer s.in.mu.Unlock()
	switch {
	case s.in.ended:
		return nil, book.Falsef("the peer has ended its messages, and that one comes after")
	case len(m.Ciphertext) > MaxPlaintext:
		return nil, book.Falsef("the message is over %d MiB", MaxPlaintext>>20)
	case m.Sender != s.Peer.Passport.ID || len(m.IV) != s.in.aead.NonceSize() || len(m.Tag) != s.in.aead.Overhead() || !s.peerKey.Verify(s.signed(s.in.from, m), m.Signature):
		return nil, book.Falsef("the peer has not signed that message in this session: it was altered, reflected, or is from another")
	case !slices.Equal(m.IV, s.in.iv()):
		return nil, book.Falsef("message %d is due, so that one was replayed, or one before it was lost", s.in.next)
	}
	plaintext, err := s.in.aead.Open(nil, m.IV, slices.Concat(m.Ciphertext, m.Tag), []byte(m.Sender))
	if err != nil {
		return nil, book.Falsef("the message does not decrypt")
	}
	s.in.next++
	if m.End {
		s.in.ended = true
		return nil, io.EOF
	}
	return plaintext, nil
}
