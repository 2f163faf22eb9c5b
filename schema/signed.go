package schema

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

const signatureLabel = "pocc-action/v1\n"

// Signed is a well-formed action with its signature, which is not yet known to
// be right. It must not be changed.
type Signed struct {
	Action
	references []Reference
	canonical  []byte
	hash       [sha256.Size]byte
	signature  [ed25519.SignatureSize]byte
	// signatureMember is where `,"signature":"…"` lies in canonical. The comma
	// is always there, since action_id sorts earlier.
	signatureMember span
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

// blankSignature holds the signature's place while a draft is checked.
var blankSignature = strings.Repeat("0", 2*ed25519.SignatureSize)

// Sign signs a for the ledger called origin. It fills in a statement's
// content_hash and nothing else, and refuses what [Parse] would.
func Sign(a Action, key *identity.Key, origin string) (*Signed, error) {
	if a.Statement != nil && a.ContentHash == "" {
		statement, err := marshal(a.Statement, "/statement")
		if err != nil {
			return nil, err
		}
		a.ContentHash = hashOfStatement(statement)
	}
	draft, err := marshal(struct {
		Action
		Signature string `json:"signature"`
	}{a, blankSignature}, "")
	if err != nil {
		return nil, err
	}
	return signDraft(draft, key, origin)
}

// SignJSON is [Sign] for an action written as JSON, which may have members that
// [Action] lacks. It replaces any signature. Members of defaults stand in for
// those that raw leaves out.
func SignJSON(raw []byte, defaults Action, key *identity.Key, origin string) (*Signed, error) {
	doc, refusal := canonicalDocument(raw)
	if refusal == nil {
		refusal = checkObject(doc)
	}
	if refusal != nil {
		return nil, refusal
	}
	if doc.statement != (span{}) {
		defaults.ContentHash = HashOf(doc.text[doc.statement.start:doc.statement.end])
	}
	base, err := marshal(defaults, "")
	if err != nil {
		return nil, err
	}
	members := map[string]jsontext.Value{}
	for _, layer := range [][]byte{base, doc.text, []byte(`{"signature":"` + blankSignature + `"}`)} {
		if err := json.Unmarshal(layer, &members); err != nil {
			return nil, err
		}
	}
	draft, err := marshal(members, "")
	if err != nil {
		return nil, err
	}
	return signDraft(draft, key, origin)
}

func signDraft(draft []byte, key *identity.Key, origin string) (*Signed, error) {
	s, err := Parse(draft)
	if err != nil {
		return nil, err
	}
	if identity.IsDID(s.Agent) && s.Agent != key.DID() {
		return nil, problem.At("/agent_id", problem.InvalidAction, "agent_id is %s, but the key is %s", s.Agent, key.DID())
	}
	copy(s.signature[:], key.Sign(s.Message(origin)))
	s.seal()
	return s, nil
}

func hashOfStatement(statement jsontext.Value) string {
	_ = statement.Canonicalize() // marshal has produced it
	return HashOf(statement)
}

// marshal encodes the part of a draft that lies at the JSON pointer field.
func marshal(value any, field string) ([]byte, error) {
	var out bytes.Buffer
	encoder := jsontext.NewEncoder(&out)
	if err := json.MarshalEncode(encoder, value); err != nil {
		return nil, problem.At(field+string(encoder.StackPointer()), problem.InvalidAction, "the action cannot be written as JSON: %v", err)
	}
	return out.Bytes(), nil
}
