package schema_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func signedSeeds(f *testing.F) (all []*schema.Signed) {
	for _, draft := range everyKind() {
		all = append(all, must.Get(schema.SignJSON(draft, schema.Action{}, alice, origin))(f))
	}
	return all
}

// publishedSchema is action.json as anyone would compile it, with none of the short cuts.
func publishedSchema(f *testing.F) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for _, name := range must.Get(fs.Glob(schema.Files, "*.json"))(f) {
		file := must.Get(fs.ReadFile(schema.Files, name))(f)
		must.Do(f, compiler.AddResource("pocc:///"+name, must.Get(jsonschema.UnmarshalJSON(bytes.NewReader(file)))(f)))
	}
	return must.Get(compiler.Compile("pocc:///action.json"))(f)
}

// refused reports whether there is an error, which must be one that the server can send.
func refused(t *testing.T, err error) bool {
	if err == nil {
		return false
	}
	refusal, ok := errors.AsType[*problem.Error](err)
	if !ok || refusal.Detail == "" || !jsontext.Pointer(strings.ToValidUTF8(refusal.Field, "?")).IsValid() {
		t.Fatalf("the refusal is %#v", err)
	}
	return true
}

func FuzzAction(f *testing.F) {
	published, genuine := publishedSchema(f), map[string]bool{}
	for _, s := range signedSeeds(f) {
		f.Add(s.Bytes())
		genuine[s.Pin()] = true
	}
	f.Add(withText(`"z": [1.0, "\u00e9"]`))
	f.Add(action(schema.Assert, members{"signature": strings.ToUpper(hash + hash)}))
	f.Add(action(schema.Assert, members{"content_hash": absent}))
	f.Fuzz(func(t *testing.T, raw []byte) {
		s, err := schema.Parse(raw)
		if refused(t, err) {
			return
		}
		var value members
		must.Do(t, json.Unmarshal(raw, &value))
		must.Do(t, published.Validate(value))
		canonical := func() string {
			text := jsontext.Value(encode(value))
			must.Do(t, text.Canonicalize())
			return string(text)
		}
		if value["signature"] = strings.ToLower(value["signature"].(string)); string(s.Bytes()) != canonical() {
			t.Fatalf("it would be logged as\n%s, want\n%s", s.Bytes(), canonical())
		}
		if delete(value, "signature"); string(s.Message(origin)) != "pocc-action/v1\n"+origin+"\n"+canonical() {
			t.Fatalf("its message is %s", s.Message(origin))
		}
		if s.SignedBy(alice.Public(), origin) != genuine[s.Pin()] {
			t.Fatalf("the signature of %s is misjudged", s.Bytes())
		}
		must.Get(schema.ParseEntry(schema.Entry{Action: s, ReceivedAt: time.Unix(0, 0)}.Bytes()))(t)
	})
}

func submissions(f *testing.F) []string {
	all := []string{string(action(schema.Reason)), string(envelope(action(schema.Assert), "null"))}
	for _, c := range []*schema.Content{{Data: []byte("é\n")}, {Data: []byte("\xff\x00"), Salt: make([]byte, schema.SaltSize)}} {
		all = append(all, string(must.Get(must.Get(schema.Parse(holding(c)))(f).With(c))(f).Submission()))
	}
	return all
}

func FuzzSubmission(f *testing.F) {
	for _, raw := range submissions(f) {
		f.Add([]byte(raw))
		f.Add([]byte(strings.Replace(raw, `"text":"é`, `"text":"e`, 1)))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		s, err := schema.ParseSubmission(raw)
		if bare, _ := schema.Parse(raw); bare != nil && (err != nil || s.Hash() != bare.Hash() || s.Attached != nil) {
			t.Fatalf("an action alone is not taken as it is: %v", err)
		}
		if refused(t, err) {
			return
		}
		if s.Attached != nil && (s.Attached.Hash() != *s.Content() || s.Salted != (s.Attached.Salt != nil)) {
			t.Fatalf("%q is attached to %s", s.Attached.Data, s.Bytes())
		}
		if again := must.Get(schema.ParseSubmission(s.Submission()))(t); again.Hash() != s.Hash() || !bytes.Equal(again.Submission(), s.Submission()) {
			t.Fatalf("%s reads back as %s", s.Submission(), again.Submission())
		}
	})
}

// A batch, which is read in place, must agree with a stream that comes a byte at a time.
func FuzzBatch(f *testing.F) {
	for _, body := range forms(submissions(f)[:3]...) {
		f.Add([]byte(body))
		f.Add([]byte(body + "]"))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var batched, streamed []string
		var fault error
		for splitter := schema.NewSplitter(iotest.OneByteReader(bytes.NewReader(body))); fault == nil; {
			var raw []byte
			var s *schema.Signed
			if raw, fault = splitter.Next(); fault == nil {
				s, fault = schema.ParseSubmission(raw)
			}
			if fault == nil {
				streamed = append(streamed, string(s.Submission()))
			}
		}
		actions, err := schema.ParseBatch(body)
		for _, s := range actions {
			batched = append(batched, string(s.Submission()))
		}
		if !errors.Is(fault, io.EOF) || len(streamed) > schema.MaxBatch {
			streamed = nil
		}
		if refused(t, err) != (streamed == nil) || !slices.Equal(batched, streamed) {
			t.Fatalf("a batch gives %d actions and %v, a stream %d and %v", len(batched), err, len(streamed), fault)
		}
	})
}

func FuzzEntry(f *testing.F) {
	for _, s := range signedSeeds(f)[:8] {
		entry := schema.Entry{Action: s, ReceivedAt: s.Time()}.Bytes()
		f.Add(entry)
		f.Add(bytes.Replace(entry, []byte(`,"`), []byte(`, "`), 1))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		entry, err := schema.ParseEntry(raw)
		if err != nil {
			return
		}
		canonical := jsontext.Value(raw).Clone()
		if must.Do(t, canonical.Canonicalize()); !bytes.Equal(entry.Bytes(), raw) || !bytes.Equal(canonical, raw) {
			t.Fatalf("%s is a second spelling of %s", raw, entry.Bytes())
		}
	})
}
