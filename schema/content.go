package schema

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"unicode/utf8"

	"github.com/pocc-ledger/pocc/problem"
)

// SaltSize is the length of a salt in bytes.
const SaltSize = 32

// Content is the bytes behind an action's hash. It stays outside the tree, and
// can be erased.
type Content struct {
	Data []byte
	// Salt is nil, or SaltSize random bytes. It keeps short content from being
	// guessed from its hash, and is erased with the content.
	Salt []byte
}

// Salted returns data with a new salt.
func Salted(data []byte) *Content {
	c := &Content{Data: data, Salt: make([]byte, SaltSize)}
	_, _ = rand.Read(c.Salt) // never fails
	return c
}

// Hash returns the content's hash as an action spells it: the SHA-256 of the data,
// or its HMAC-SHA-256 under the salt.
func (c *Content) Hash() string {
	h := NewHash(c.Salt)
	h.Write(c.Data)
	return hex.EncodeToString(h.Sum(nil))
}

// NewHash returns the hash function of content with a salt, or with nil without.
func NewHash(salt []byte) hash.Hash {
	if salt == nil {
		return sha256.New()
	}
	return hmac.New(sha256.New, salt)
}

// With returns the action with content attached, if that is its content.
func (s *Signed) With(c *Content) (*Signed, error) {
	with, refusal := s.with(c)
	if refusal != nil {
		return nil, refusal
	}
	return with, nil
}

func (s *Signed) with(c *Content) (*Signed, *problem.Error) {
	switch want := *s.Content(); {
	case len(c.Data) > MaxContentSize:
		return nil, problem.At("/content", problem.TooLarge, "the content is over %d MiB; record only its hash, and keep it elsewhere", MaxContentSize>>20)
	case want == "":
		return nil, problem.At("/content", problem.ContentMismatch, "a statement's content is its reason, and this one has no reason_hash")
	case s.Salted && len(c.Salt) != SaltSize:
		return nil, problem.At("/content/salt", problem.ContentMismatch, "the action is salted; give the %d bytes of its salt with the content", SaltSize)
	case !s.Salted && c.Salt != nil:
		return nil, problem.At("/content/salt", problem.ContentMismatch, `the action does not say "salted": true, so its content has no salt`)
	case c.Hash() != want: // the hash is not named, since the sender may have no right to read it
		return nil, problem.At("/content", problem.ContentMismatch, "the content does not have the action's hash; give the very bytes that were hashed")
	}
	with := *s
	with.Attached = c
	return &with, nil
}

// ParseSalt reads a salt in hex. No text is no salt.
func ParseSalt(text string) ([]byte, *problem.Error) {
	if text == "" {
		return nil, nil
	}
	salt, err := hex.DecodeString(text)
	if err != nil || len(salt) != SaltSize {
		return nil, invalid("/content/salt", "a salt is %d hex digits", 2*SaltSize)
	}
	return salt, nil
}

// ContentJSON is content as it travels in JSON: as Text or as Base64.
type ContentJSON struct {
	Text   *string `json:"text,omitzero"`
	Base64 *string `json:"base64,omitzero"`
	Salt   string  `json:"salt,omitzero"`
}

// JSON spells the content as text if it is UTF-8, unless escaping would double it or
// take it past what a request may hold.
func (c *Content) JSON() ContentJSON {
	const longestEscape = len(`\u0000`)
	size := len(c.Data)
	for _, b := range c.Data {
		if b == '"' || b == '\\' || b == '\n' {
			size++
		} else if b < ' ' {
			size += longestEscape - 1
		}
	}
	spelled := ContentJSON{Salt: hex.EncodeToString(c.Salt)}
	if size <= min(2*len(c.Data)+64, base64.StdEncoding.EncodedLen(MaxContentSize)) && utf8.Valid(c.Data) {
		spelled.Text = new(string(c.Data))
	} else {
		spelled.Base64 = new(base64.StdEncoding.EncodeToString(c.Data))
	}
	return spelled
}

// Content is the inverse of [Content.JSON].
func (j ContentJSON) Content() (*Content, *problem.Error) {
	salt, refusal := ParseSalt(j.Salt)
	switch {
	case refusal != nil:
		return nil, refusal
	case (j.Text == nil) == (j.Base64 == nil):
		return nil, invalid("/content", "content needs one of text and base64")
	case j.Text != nil:
		return &Content{Data: []byte(*j.Text), Salt: salt}, nil
	}
	data, err := base64.StdEncoding.DecodeString(*j.Base64)
	if err != nil {
		return nil, invalid("/content/base64", "content/base64 must be standard base64, with padding")
	}
	return &Content{Data: data, Salt: salt}, nil
}
