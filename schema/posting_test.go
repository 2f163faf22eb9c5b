package schema_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func extended(t *testing.T, kind schema.Type, changes members, extension any) *schema.Signed {
	t.Helper()
	return must.Get(schema.Parse(action(kind, changes, members{"extensions": members{schema.BoardExtension: extension}})))(t)
}

func TestWhichOffersAreOnTheBoard(t *testing.T) {
	least, offer := members{"title": "Fix it", "nonce": hash[:32]}, members{"delegate_id": schema.Offer}
	crowded := members{}
	for _, name := range ids(17) {
		crowded[name] = 1
	}
	for member, values := range map[string]struct{ good, bad []any }{
		"title":         {[]any{"Zoë’s task"}, []any{absent, nil, "", "two\nlines", 7, strings.Repeat("x", 1000)}},
		"nonce":         {[]any{hash + hash}, []any{absent, hash[:31], hash + hash + "0", strings.ToUpper(hash), hash + "\n"}},
		"karma":         {[]any{0, 100}, []any{-1, 101, 1.5, "3", nil}},
		"grace_seconds": {[]any{1, 30 * 86400}, []any{0, 30*86400 + 1, "5m"}},
		"payment": {
			[]any{nil, members{}, members{"amount": 0.5, "currency": "USDC", "x402": true}},
			[]any{"5", members{"1": 1}, members{"a": members{}}, members{"a": nil}, members{"a": strings.Repeat("x", 257)}, crowded},
		},
		"unknown": {[]any{members{"1": nil}}, nil},
	} {
		for i, value := range append(values.good, values.bad...) {
			if _, on := extended(t, schema.Delegate, offer, merged(least, members{member: value})).Posting(); on != (i < len(values.good)) {
				t.Errorf("with the %s %.50v, on the board is %t", member, value, on)
			}
		}
	}
	for name, s := range map[string]*schema.Signed{
		"a DELEGATE to one agent": extended(t, schema.Delegate, nil, least),
		"an ASSERT":               extended(t, schema.Assert, nil, least),
		"text for a posting":      extended(t, schema.Delegate, offer, "Fix it"),
		"a plain offer":           must.Get(schema.Parse(action(schema.Delegate, offer)))(t),
	} {
		if _, on := s.Posting(); on {
			t.Errorf("%s is on the board", name)
		}
	}

	p, _ := extended(t, schema.Delegate, offer, least).Posting()
	if p.Title != "Fix it" || p.Nonce != hash[:32] || p.MaxKarma() != 3 || p.Grace() != 5*time.Minute || p.Payment != nil {
		t.Errorf("the least posting reads as %+v", p)
	}
	p, _ = extended(t, schema.Delegate, offer, merged(least, members{"karma": 0, "grace_seconds": 9, "payment": members{"amount": "5"}})).Posting()
	if p.MaxKarma() != 0 || p.Grace() != 9*time.Second || p.Payment["amount"] != "5" {
		t.Errorf("a full posting reads as %+v", p)
	}
}

func TestCheckNamesWhatIsWrongWithAPosting(t *testing.T) {
	must.Do(t, schema.Posting{Title: "Fix it", Nonce: hash, Karma: new(uint64(0))}.Check())
	for _, c := range []struct {
		schema.Posting
		field, says string
	}{
		{schema.Posting{Nonce: hash}, "/title", "title must be"},
		{schema.Posting{Title: "\xff", Nonce: hash}, "", "cannot be written as JSON"},
		{schema.Posting{Title: "t", Nonce: "abc"}, "/nonce", "32 to 128"},
		{schema.Posting{Title: "t", Nonce: hash, Karma: new(uint64(101))}, "/karma", "0 to 100"},
		{schema.Posting{Title: "t", Nonce: hash, GraceSeconds: 1 << 40}, "/grace_seconds", "30 days"},
		{schema.Posting{Title: "t", Nonce: hash, Payment: members{"a": members{}}}, "/payment", "a flat object"},
		{schema.Posting{Title: "t", Nonce: hash, Payment: members{"1": 1}}, "/payment", "begin with a letter"},
	} {
		wantRefusal(t, c.says, c.Check(), problem.BadRequest, c.field, c.says)
	}
}

func TestAnAwardIsAtMostWhatWasOffered(t *testing.T) {
	for said, want := range map[any]uint64{absent: 10, 0: 0, 4: 4, 10: 10, 11: 10, 1 << 52: 10, -1: 0, 2.9: 2, "4": 10} {
		if got := extended(t, schema.Assert, nil, merged(members{"karma": said})).Award(schema.Posting{Karma: new(uint64(10))}); got != want {
			t.Errorf("karma %v awards %d, want %d", said, got, want)
		}
	}
}
