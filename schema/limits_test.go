package schema_test

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	const size = 2 << 20 // the cap is in proportion, and a full request would take the race detector long
	var names []byte
	for i := int64(0); len(names) < size; i++ {
		names = append(strconv.AppendInt(append(names, '"'), i, 36), `":0,`...)
	}
	many, long, good := `{`+string(names)+`"":0}`, strings.Repeat("\u0080", size/2), must.Get(schema.Parse(action(schema.Assert)))(t).Bytes()
	for name, raw := range map[string][]byte{
		"a long string":               withText(`"x":"` + long + `"`),
		"many names":                  withText(`"x":` + many),
		"many numbers":                withText(`"x":[` + strings.Repeat("0,", size/2) + `0]`),
		"many dependencies":           withText(`"dependencies":[` + strings.Repeat(`"a",`, size/4) + `"a"]`),
		"deep nesting":                withText(`"x":` + nested(size/2)),
		"many names, with content":    envelope(withText(`"x":`+many), `{"text":""}`),
		"deep nesting, with content":  envelope(withText(`"x":`+nested(size/2)), `{"text":""}`),
		"many names in place of text": envelope(good, `{"text":`+many+`}`),
		"a long name beside content":  envelope(good, `{"`+long+`":0}`),
	} {
		badinput.Within(t, name, 2*size+8<<20, func() {
			_, err := schema.ParseSubmission(raw)
			wantBrief(t, name, err)
		})
	}
	content := envelope(good, `{"text":"`+strings.Repeat("a", schema.MaxContentSize+1)+`"}`)
	badinput.Within(t, "long content", 3*schema.MaxContentSize, func() {
		_, err := schema.ParseSubmission(content)
		wantBrief(t, "long content", err)
	})
	batch := bytes.Repeat(good, schema.MaxRequestSize/len(good))
	badinput.Within(t, "a long batch", 256<<10, func() {
		_, err := schema.ParseBatch(batch)
		wantBrief(t, "a long batch", err)
	})
}

func TestAnActionAtItsLimitsMayComeWithContent(t *testing.T) {
	c := &schema.Content{Data: make([]byte, 100_000)}
	name := strings.Repeat("a", schema.MaxActionSize-len(holding(c))-len(`"":,`+nested(schema.MaxNesting-1)))
	raw := append([]byte(`{"`+name+`":`+nested(schema.MaxNesting-1)+`,`), holding(c)[1:]...)
	if s := must.Get(schema.ParseSubmission(envelope(raw, string(encode(c.JSON())))))(t); len(s.Bytes()) != schema.MaxActionSize {
		t.Errorf("it has %d bytes", len(s.Bytes()))
	}
}

func wantBrief(t *testing.T, name string, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*problem.Error](err); !ok || refusal.Code != problem.TooLarge || len(refusal.Detail+refusal.Field) > 500 {
		t.Errorf("%s: got %.200v, want a brief too_large", name, err)
	}
}
