package recorder

import (
	"bytes"
	"encoding/json"
	"testing"
)

// Package json ignores letter case and takes the last of two members, as some servers do. What
// it reads as a call must be recorded as that call, or doubted.
func FuzzNoCallSlipsPast(f *testing.F) {
	for _, line := range []string{
		callOf(1, "t"), "[" + callOf(1, "t") + "," + resultOf(2, "{}") + "]",
		`{"id":1,"method":"ping","Method":"tools/call"}`, `{"id":1,"m\u0065thod":"tools\/call","params":{"name":"a","name":"b"}}`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		messages, batch, err := parseLine(line)
		if blank := len(bytes.Trim(line, " \t\r\n")) == 0; (err == nil) != (json.Valid(line) || blank) {
			t.Fatalf("%q gives %v", line, err)
		}
		if items := []json.RawMessage{}; batch && (json.Unmarshal(line, &items) != nil || len(items) != len(messages)) {
			t.Fatalf("%q holds %d messages, and %d were found", line, len(items), len(messages))
		}
		for _, m := range messages {
			var theirs struct {
				ID     json.RawMessage
				Method string
				Params struct{ Name, Arguments json.RawMessage }
			}
			_ = json.Unmarshal(m.raw, &theirs) // a lax server goes on with what it has read
			params, doubt := members(m.params, "name", "arguments")
			if theirs.Method != methodCall || m.doubt != nil || doubt != nil {
				continue
			}
			if m.method != methodCall || !bytes.Equal(m.id, theirs.ID) || !bytes.Equal(params["name"], theirs.Params.Name) || !bytes.Equal(params["arguments"], theirs.Params.Arguments) {
				t.Fatalf("%q is read as %q of %q, but a server could read %q", m.raw, m.method, params, theirs)
			}
		}
	})
}
