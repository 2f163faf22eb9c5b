package schema

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/problem"
)

// An envelope is an action with its content. A submission is that, or an action
// alone.
type envelope struct {
	Action  jsontext.Value `json:"action"`
	Content *ContentJSON   `json:"content"`
}

// ParseSubmission is [Parse] for what an agent sends: an action, or
//
//	{"action": ACTION, "content": {"text" or "base64": …, "salt": …}}
func ParseSubmission(raw []byte) (*Signed, error) {
	s, refusal := parseSubmission(raw)
	if refusal != nil {
		return nil, refusal
	}
	return s, nil
}

func parseSubmission(raw []byte) (*Signed, *problem.Error) {
	raw, content, refusal := unwrap(raw)
	if refusal != nil {
		return nil, refusal
	}
	s, refusal := parse(raw)
	if refusal != nil || content == nil {
		return s, refusal
	}
	return s.with(content)
}

// Submission is the inverse of [ParseSubmission].
func (s *Signed) Submission() []byte {
	if s.Attached == nil {
		return s.canonical
	}
	raw, _ := json.Marshal(envelope{s.canonical, new(s.Attached.JSON())}) // both parts are valid
	return raw
}

// unwrap returns the action in a submission, and its content if it has any.
func unwrap(raw []byte) ([]byte, *Content, *problem.Error) {
	if bytes.HasPrefix(raw, []byte(`{"action_id"`)) { // as our clients send it
		return raw, nil, nil
	}
	if refusal := overfull(raw); refusal != nil {
		if isEnvelope(raw) {
			return nil, nil, refusal
		}
		return raw, nil, nil
	}
	var e envelope
	err := json.Unmarshal(raw, &e, json.RejectUnknownMembers(true)) // misspelt content would be lost in silence
	if (err != nil || e.Action == nil) && !isEnvelope(raw) {
		return raw, nil, nil
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, nil, invalid(string(semantic.JSONPointer),
			`%s is unknown, or of the wrong type; an action with content is {"action": …, "content": {"text" or "base64": "…", "salt": "…"}}`, printable(string(semantic.JSONPointer)))
	}
	if err != nil {
		return nil, nil, malformed(raw, err)
	}
	if e.Content == nil {
		return e.Action, nil, nil
	}
	content, refusal := e.Content.Content()
	return e.Action, content, refusal
}

// overfull refuses long text that has more tokens, names or levels than an envelope can. It
// comes before a strict reading, which keeps every name in order to find repeats.
func overfull(raw []byte) *problem.Error {
	const harmless, ownSize = 16 << 10, 100
	if len(raw) < harmless {
		return nil
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient...)
	for size := 0; size <= MaxActionSize+ownSize; size++ {
		token, err := tokens.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // the end, or a fault that the strict reading reports
		}
		if tokens.StackDepth() > MaxNesting+1 {
			return tooDeep(strings.TrimPrefix(string(tokens.StackPointer()), "/action"))
		}
		if within, read := tokens.StackIndex(tokens.StackDepth()); within == '{' && read%2 == 1 {
			size += len(token.String())
		}
	}
	return tooLong()
}

// isEnvelope looks for an object that has an action in it and is not one itself,
// since an action may have any further member.
func isEnvelope(raw []byte) bool {
	var probe struct {
		Action present `json:"action"`
		Type   present `json:"action_type"`
	}
	_ = json.Unmarshal(raw, &probe, lenient...) // whatever is wrong is reported from the full reading
	return bool(probe.Action && !probe.Type)
}

// present notes that a member is there, and keeps nothing of it.
type present bool

func (p *present) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	*p = true
	return d.SkipValue()
}
