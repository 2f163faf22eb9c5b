package schema

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

// blankSignature holds the signature's place while a draft is checked.
var blankSignature = strings.Repeat("0", 2*ed25519.SignatureSize)

// Sign signs a for the ledger called origin. It fills in a statement's
// content_hash and nothing else, and refuses what [Parse] would.
func Sign(a Action, key *identity.Key, origin string) (*Signed, error) {
	s, err := Unsigned(a)
	if err != nil {
		return nil, err
	}
	return s.sign(key, origin)
}

// Unsigned is [Sign] with a signature of zeros, for an action that another party
// is to sign.
func Unsigned(a Action) (*Signed, error) {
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
	return Parse(draft)
}

// SignJSON is [Sign] for an action written as JSON, which may have members that
// [Action] lacks. It replaces any signature. Members of defaults stand in for
// those that raw leaves out.
//
// Raw may be a submission with content. If its action has no hash for that, the
// content is salted and the hash filled in. Content within the action is refused as a slip,
// though the rules allow any further member.
func SignJSON(raw []byte, defaults Action, key *identity.Key, origin string) (*Signed, error) {
	raw, content, refusal := unwrap(raw)
	if refusal != nil {
		return nil, refusal
	}
	doc, refusal := canonicalDocument(raw)
	if refusal == nil {
		refusal = checkObject(doc)
	}
	if refusal != nil {
		return nil, refusal
	}
	members := object(doc.value.(map[string]any))
	if _, inside := members["content"]; inside {
		return nil, problem.At("/content", problem.InvalidAction,
			`a member named content would be logged for ever, where no erasure reaches it; `+
				`put it beside the action, as {"action": …, "content": {"text": "…"}}`)
	}
	if content != nil {
		fillHash(members, &defaults, content)
	}
	if statement, ok := members["statement"]; ok {
		encoded, _ := json.Marshal(statement) // it has just been decoded
		defaults.ContentHash = hashOfStatement(encoded)
	}
	base, err := marshal(defaults, "")
	if err != nil {
		return nil, err
	}
	var merged map[string]any
	if err := json.Unmarshal(base, &merged); err != nil {
		return nil, err
	}
	maps.Copy(merged, members)
	merged["signature"] = blankSignature
	draft, _ := json.Marshal(merged) // as above
	s, err := Parse(draft)
	if err == nil {
		s, err = s.sign(key, origin)
	}
	if err != nil || content == nil {
		return s, err
	}
	return s.With(content)
}

// fillHash gives content a salt, and the draft its hash, unless the draft has one.
func fillHash(members object, defaults *Action, content *Content) {
	typed := maps.Clone(members)
	typed["action_type"] = cmp.Or(members.text("action_type"), string(defaults.Type))
	statement, given := members.object("statement"), typed.action()
	if statement.text("reason_hash") != "" || statement == nil && *given.Content() != "" {
		return
	}
	if content.Salt == nil {
		*content = *Salted(content.Data)
	}
	if defaults.Salted = true; statement != nil {
		statement["reason_hash"] = content.Hash()
		return
	}
	defaults.Type = given.Type
	*defaults.Content() = content.Hash()
}

// sign fills in the signature of an action that nothing else refers to yet.
func (s *Signed) sign(key *identity.Key, origin string) (*Signed, error) {
	if identity.IsDID(s.Agent) && s.Agent != key.DID() {
		return nil, problem.At("/agent_id", problem.InvalidAction, "agent_id is %s, but the key is %s", s.Agent, key.DID())
	}
	copy(s.signature[:], key.Sign(s.Message(origin)))
	s.seal()
	return s, nil
}

func hashOfStatement(statement jsontext.Value) string {
	_ = statement.Canonicalize() // an encoder has produced it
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
