package schema

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

const signatureLabel = "pocc-action/v1\n"

// Signed is a well-formed action with its signature, which is not yet known to
// be right. It must not be changed.
type Signed struct {
	Action
	// Attached is the content that travels with the action, if any. It has been
	// checked against the action's hash.
	Attached *Content

	references []Reference
	canonical  []byte
	hash       [sha256.Size]byte
	signature  [ed25519.SignatureSize]byte
	// signatureMember is where `,"signature":"…"` lies in canonical. The comma
	// is always there, since action_id sorts earlier.
	signatureMember span
	// hasBoard is set if Extensions, which held the board's, has been let go.
	hasBoard bool
}

// Parse checks the JSON of one action against everything that needs no history.
// Its error is a [*problem.Error].
func Parse(raw []byte) (*Signed, error) {
	s, refusal := parse(raw)
	if refusal != nil {
		return nil, refusal
	}
	return s, nil
}

func parse(raw []byte) (*Signed, *problem.Error) {
	doc, refusal := canonicalDocument(raw)
	if refusal != nil {
		return nil, refusal
	}
	defer doc.release()
	if refusal := checkShape(doc); refusal != nil {
		return nil, refusal
	}
	s := newSigned(doc)
	if refusal := checkMeaning(&s.Action, s.references, doc); refusal != nil {
		return nil, refusal
	}
	return s, nil
}

// newSigned takes over a canonical document that has the shape of an action.
func newSigned(doc document) *Signed {
	s := &Signed{
		Action:          object(doc.value.(map[string]any)).action(),
		canonical:       doc.text,
		signatureMember: span{doc.signature.start - len(`,"signature":`), doc.signature.end},
	}
	s.references = s.Action.References()
	_, _ = hex.Decode(s.signature[:], s.signatureDigits()) // the schema has checked them
	s.seal()
	return s
}

func (s *Signed) signatureDigits() []byte {
	end := s.signatureMember.end - len(`"`)
	return s.canonical[end-2*ed25519.SignatureSize : end]
}

// seal writes the signature into the canonical bytes, in lower case, and hashes
// them.
func (s *Signed) seal() {
	hex.Encode(s.signatureDigits(), s.signature[:])
	s.hash = sha256.Sum256(s.canonical)
}

// References is [Action.References], worked out once.
func (s *Signed) References() []Reference { return s.references }

// Bytes returns the action as it is logged: RFC 8785, signature included.
func (s *Signed) Bytes() []byte { return s.canonical }

// Hash returns the SHA-256 of [Signed.Bytes].
func (s *Signed) Hash() [sha256.Size]byte { return s.hash }

// Pin returns [Signed.Hash] as another action's pins spell it.
func (s *Signed) Pin() string { return hex.EncodeToString(s.hash[:]) }

// Time returns the action's timestamp as an instant.
func (s *Signed) Time() time.Time { return Instant(s.Timestamp) }

// Signature returns the Ed25519 signature.
func (s *Signed) Signature() []byte { return s.signature[:] }

// Message returns what must be signed for the ledger called origin.
func (s *Signed) Message(origin string) []byte {
	return slices.Concat([]byte(signatureLabel), []byte(origin), []byte("\n"),
		s.canonical[:s.signatureMember.start], s.canonical[s.signatureMember.end:])
}

// SignedBy reports whether key signed the action for the ledger called origin.
func (s *Signed) SignedBy(key identity.PublicKey, origin string) bool {
	return key.Verify(s.Message(origin), s.Signature())
}

// MarshalJSON returns [Signed.Bytes].
func (s *Signed) MarshalJSON() ([]byte, error) { return s.canonical, nil }

// UnmarshalJSON is [Parse].
func (s *Signed) UnmarshalJSON(raw []byte) error {
	parsed, err := Parse(raw)
	if err == nil {
		*s = *parsed
	}
	return err
}
