package schema

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/problem"
)

// A Splitter cuts a stream into actions. The stream is one JSON array, or JSON
// values one after another: JSON Lines, or pretty-printed objects.
type Splitter struct {
	tokens  *jsontext.Decoder
	started bool
	array   bool
	offset  int64
}

// NewSplitter returns a Splitter that reads r.
func NewSplitter(r io.Reader) *Splitter {
	// What is JSON but not I-JSON is left for Parse, so that it spoils only one action.
	return &Splitter{tokens: jsontext.NewDecoder(r, lenient...)}
}

// Next returns the JSON of the next action, which is valid until the next call,
// or [io.EOF] after the last.
func (s *Splitter) Next() ([]byte, error) {
	value, err := s.next()
	s.offset = s.tokens.InputOffset() - int64(len(value))
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return value, err
	}
	s.offset = syntax.ByteOffset
	// A read that fails within a value comes wrapped as a fault of syntax.
	if cause := errors.Unwrap(syntax.Err); cause != nil {
		return nil, cause
	}
	// The decoder has a depth limit of its own, far beyond ours.
	if refusal := overLimit(bytes.TrimLeft(s.tokens.UnreadBuffer(), ", \t\r\n")); refusal != nil {
		return nil, refusal
	}
	refusal := malformed(nil, err)
	refusal.Field = "" // it would count from the array, not from the action
	return nil, refusal
}

func (s *Splitter) next() ([]byte, error) {
	if !s.started {
		s.started = true
		if s.array = s.tokens.PeekKind() == '['; s.array {
			_, _ = s.tokens.ReadToken() // the bracket just seen
		}
	}
	if !s.array || s.tokens.PeekKind() != ']' {
		return s.tokens.ReadValue()
	}
	_, _ = s.tokens.ReadToken() // the bracket just seen
	if _, err := s.tokens.ReadToken(); err != nil {
		return nil, err
	}
	return nil, problem.New(problem.MalformedJSON, "more text follows the array; send one JSON array, or one action a line")
}

// Offset returns where in the stream the last action began, or the last fault
// was found.
func (s *Splitter) Offset() int64 { return s.offset }

// parseMember lets go of the free-form objects that no rule reads. Decoded, they can take
// fifty times the room of their text.
func parseMember(raw []byte) (*Signed, *problem.Error) {
	s, refusal := parseSubmission(raw)
	if refusal != nil {
		return nil, refusal
	}
	s.hasBoard = s.Extensions[BoardExtension] != nil
	s.Metadata, s.Extensions, s.Conditions, s.Scope, s.PoC = nil, nil, nil, nil, nil
	if s.Statement != nil {
		body, _ := s.Statement.Body.(map[string]any)
		maps.DeleteFunc(body, func(_ string, value any) bool { _, isText := value.(string); return !isText })
	}
	return s, nil
}

// parseLines returns nil unless each line is a sound submission. To cut at line ends
// spares a reading of all the JSON.
func parseLines(body []byte) []*Signed {
	if !bytes.HasPrefix(body, []byte(`{"`)) || bytes.Count(body, []byte("\n")) > MaxBatch {
		return nil
	}
	lines := slices.Collect(bytes.Lines(body))
	if slices.ContainsFunc(lines, func(line []byte) bool { return len(line) > 256<<10 }) { // it may be a whole batch
		return nil
	}
	actions := make([]*Signed, len(lines))
	parallel.For(len(lines), func(i int) { actions[i], _ = parseMember(lines[i]) })
	if len(actions) > MaxBatch || slices.Contains(actions, nil) {
		return nil
	}
	return actions
}

// ParseBatch is [ParseSubmission] for the body of a batch, on all cores. Its error is a
// [*problem.Error] that lists each member at fault. The actions are for a ledger to judge:
// their metadata and other free-form members are only in their bytes.
func ParseBatch(body []byte) ([]*Signed, error) {
	if actions := parseLines(body); actions != nil {
		return actions, nil
	}
	var members [][]byte
	var failures []problem.Member
	for splitter := NewSplitter(bytes.NewBuffer(body)); ; {
		member, err := splitter.Next()
		if refusal, ok := errors.AsType[*problem.Error](err); ok {
			failures = append(failures, problem.Member{Position: len(members), Error: *refusal})
		}
		if err != nil {
			break
		}
		if len(members) == MaxBatch {
			return nil, problem.New(problem.TooLarge, "a batch holds at most %d actions; send the rest in another", MaxBatch)
		}
		members = append(members, body[splitter.Offset():][:len(member)])
	}
	if len(members)+len(failures) == 0 {
		return nil, problem.New(problem.BadRequest, "the batch is empty; send one JSON array of actions, or one action a line")
	}
	actions, refusals := make([]*Signed, len(members)), make([]*problem.Error, len(members))
	parallel.For(len(members), func(i int) { actions[i], refusals[i] = parseMember(members[i]) })
	for i, refusal := range refusals {
		if refusal != nil {
			failures = append(failures, problem.Member{Position: i, Error: *refusal})
		}
	}
	if failures != nil {
		return nil, problem.Batch(failures)
	}
	return actions, nil
}
