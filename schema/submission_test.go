package schema_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func envelope(action []byte, content string) []byte {
	return fmt.Appendf(nil, `{"content":%s,"action":%s}`, content, action)
}

func holding(c *schema.Content) []byte {
	if c.Salt == nil {
		return action(schema.Assert, members{"content_hash": c.Hash()})
	}
	return action(schema.Assert, members{"content_hash": c.Hash(), "salted": true})
}

func TestSubmissionSurvivesItsSpelling(t *testing.T) {
	for data, asText := range map[string]bool{"": true, "yes": true, "\ufeff<é>\r\n\x00": true, "\xff\x00": false} {
		for _, c := range []*schema.Content{{Data: []byte(data)}, schema.Salted([]byte(data))} {
			sent := must.Get(must.Get(schema.Parse(holding(c)))(t).With(c))(t)
			got := must.Get(schema.ParseSubmission(sent.Submission()))(t)
			if string(got.Attached.Data) != data || !bytes.Equal(got.Attached.Salt, c.Salt) || got.Hash() != sent.Hash() || asText != (c.JSON().Text != nil) {
				t.Errorf("%s gave %+v", sent.Submission(), got.Attached)
			}
		}
	}
}

func TestContentThatEscapesBadlyStillFitsARequest(t *testing.T) {
	c := &schema.Content{Data: make([]byte, schema.MaxRequestSize/len(`\u0000`))}
	if size := len(must.Get(must.Get(schema.Parse(holding(c)))(t).With(c))(t).Submission()); size > schema.MaxRequestSize {
		t.Errorf("it takes %d bytes", size)
	}
}

func TestSubmissionsWithoutContent(t *testing.T) {
	plain := action(schema.Assert)
	for _, raw := range [][]byte{plain, envelope(plain, "null"), fmt.Appendf(nil, `{"action":%s}`, plain)} {
		if got := must.Get(schema.ParseSubmission(raw))(t); got.Attached != nil || !bytes.Equal(got.Submission(), plain) {
			t.Errorf("%s gave %s", raw, got.Submission())
		}
	}
	lookalike := action(schema.Assert, members{"action": members{}, "content": members{"text": "content"}})
	if got := must.Get(schema.ParseSubmission(lookalike))(t); got.Attached != nil || !bytes.Equal(got.Bytes(), lookalike) {
		t.Errorf("an action with members named like an envelope's gave %s", got.Submission())
	}
}

func TestRefusedSubmissions(t *testing.T) {
	c := schema.Salted([]byte("content"))
	plain, salted := action(schema.Assert), holding(c)
	withSalt := func(salt string) string { return `{"text":"content","salt":"` + salt + `"}` }
	for _, tc := range []struct {
		raw         []byte
		code        problem.Code
		field, says string
	}{
		{envelope(plain, `{"text":"other"}`), problem.ContentMismatch, "/content", "very bytes"},
		{envelope(salted, withSalt(hash)), problem.ContentMismatch, "/content", "very bytes"},
		{envelope(salted, `{"text":"content"}`), problem.ContentMismatch, "/content/salt", "is salted"},
		{envelope(plain, withSalt(hex.EncodeToString(c.Salt))), problem.ContentMismatch, "/content/salt", "has no salt"},
		{envelope(action(schema.Assert, stating(statements[2])), `{"text":""}`), problem.ContentMismatch, "/content", "no reason_hash"},
		{envelope(salted, withSalt(hash[2:])), problem.InvalidAction, "/content/salt", "64 hex digits"},
		{envelope(plain, `{}`), problem.InvalidAction, "/content", "one of text and base64"},
		{envelope(plain, `{"text":"","base64":""}`), problem.InvalidAction, "/content", "one of text and base64"},
		{envelope(plain, `{"base64":"Y29udGVudA"}`), problem.InvalidAction, "/content/base64", "padding"},
		{envelope(plain, `{"txt":"content"}`), problem.InvalidAction, "/content/txt", "is unknown"},
		{envelope(plain, `"content"`), problem.InvalidAction, "/content", "wrong type"},
		{envelope(plain, `null,"contents":{}`), problem.InvalidAction, "/contents", "is unknown"},
		{envelope(plain, `{"text":"cut \ud83d"}`), problem.MalformedJSON, "/content/text", "half a character"},
		{envelope(plain, `{"text":"other","text":"content"}`), problem.MalformedJSON, "/content/text", "twice"},
		{envelope([]byte("7"), `{"text":"content"}`), problem.InvalidAction, "", "JSON object"},
	} {
		_, err := schema.ParseSubmission(tc.raw)
		wantRefusal(t, string(tc.raw), err, tc.code, tc.field, tc.says)
		_, err = schema.ParseBatch(fmt.Appendf(nil, "[%s,%s]", plain, tc.raw))
		wantRefusal(t, "in a batch: "+string(tc.raw), err, tc.code, tc.field, "position 1")
	}
}

func TestSignJSONFillsInTheHashOfContent(t *testing.T) {
	defaults := schema.Action{ID: "id", Type: schema.Reason, Agent: alice.DID(), Timestamp: noon}
	for draft, salted := range map[string]bool{
		`{}`:                       true,
		`{"action_type":"ASSERT"}`: true,
		`{"action_type":"REVISE","original_action_id":"a"}`:                                          true,
		`{"action_type":"ASSERT","statement":{"type":"ledger.retire"}}`:                              true,
		`{"reasoning_hash":"` + hash + `"}`:                                                          false,
		`{"action_type":"ASSERT","statement":{"type":"ledger.retire","reason_hash":"` + hash + `"}}`: false,
	} {
		sign := func(content string) *schema.Signed {
			return must.Get(schema.SignJSON(envelope([]byte(draft), content), defaults, alice, origin))(t)
		}
		s := sign(`{"text":"content"}`)
		if s.Salted != salted || *s.Content() != s.Attached.Hash() || !s.SignedBy(alice.Public(), origin) || bytes.Contains(s.Bytes(), []byte(`"content"`)) {
			t.Errorf("%s gave %s", draft, s.Submission())
		}
		if salted == (sign(`{"text":"content"}`).Hash() == s.Hash()) || sign(string(encode(s.Attached.JSON()))).Hash() != s.Hash() {
			t.Errorf("%s: a salt must be new unless it is given", draft)
		}
	}
	_, err := schema.SignJSON(envelope([]byte(`{"reasoning_hash":"`+hash+`"}`), `{"text":"other"}`), defaults, alice, origin)
	wantRefusal(t, "a hash of other content", err, problem.ContentMismatch, "/content", "very bytes")
}

func TestRefusedKeyStatementsAndErasures(t *testing.T) {
	bind, erase := statements[9], members{"type": "content.erase"}
	for _, tc := range []struct {
		statement   members
		field, says string
	}{
		{merged(bind, members{"name": "Planner"}), "/statement/name", "lower-case"},
		{merged(bind, members{"name": bob.DID()}), "/statement/name", "a name"},
		{merged(bind, members{"key": "planner"}), "/statement/key", "did:key"},
		{merged(bind, members{"key": "did:key:z6MkeTG3bFFSLYVU7VqhgZxqr6YzpaGrQtFMh1uvqGy1vDnP"}), "/statement/key", "poccd key new"},
		{merged(bind, members{"possession": hash}), "/statement/possession", "128 hex digits"},
		{erase, "/statement", "exactly one"},
		{merged(erase, members{"run_id": "run", "before": noon}), "/statement", "exactly one"},
		{merged(erase, members{"run_id": "run", "Agent_id": "planner"}), "/statement/Agent_id", "letter case"},
	} {
		wantRefusal(t, fmt.Sprint(tc.statement), parseError(action(schema.Assert, stating(tc.statement))), problem.InvalidAction, tc.field, tc.says)
	}
}
