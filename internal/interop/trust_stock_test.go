package interop

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestTheArticlesSnippetAcceptsOurReceipts(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	board, owner := &receipt.Client{Remote: s.remote}, s.Dial().Agent(keyOf(t, hashOf("owner")))
	var last receipt.Verified
	postings := []schema.Posting{
		{Title: "Plain"},
		{Title: awkward + "\u202e\u200d\U000e0067", Payment: members{"amount": 0.1, "fee": 1e-7, "whole": 10.0, "currency": "€", "escrow": false, "note": awkward}},
	}
	for _, posting := range postings {
		task := must.Get(board.Post(ctx, owner, posting, client.Text("Do it")))(t)
		must.Do(t, board.Claim(ctx, s.gopher, task))
		must.Do(t, board.Deliver(ctx, s.gopher, task, []byte(awkward)))
		last = must.Get(board.Confirm(ctx, owner, must.Get(board.Task(ctx, task.ID))(t), 2))(t)
	}
	must.Get(owner.Record(ctx, client.Challenge(client.ID(last.ID), client.Text(awkward))))(t)

	fetch := func(path string) []byte { return must.Get(s.remote.Fetch(ctx, path))(t) }
	printed := func(value any) []byte {
		return []byte(textfile.Escape(string(must.Get(json.Marshal(value, json.Deterministic(true)))(t))))
	}
	served := fetch(fmt.Sprint("api/receipts/", last.TaskID))
	for name, test := range map[string]struct {
		input []byte
		count int
		valid bool
	}{
		"its address, with a dispute": {served, 1, true},
		"the list":                    {fetch("api/receipts?agent_id=gopher"), len(postings), true},
		"the card and its extension":  {fetch("api/agent-card?agent_id=gopher"), 2 * len(postings), true},
		"as the command prints it":    {printed(last), 1, true},
		"as it prints the card":       {printed(must.Get(board.Card(ctx, "gopher"))(t)), 2 * len(postings), true},
		"with another payment":        {bytes.Replace(served, []byte(`"amount":0.1`), []byte(`"amount":0.2`), 1), 1, false},
	} {
		if got := decode[[]bool](t, run(t, test.input, "node", inPeer("receipt.mjs"))); !slices.Equal(got, slices.Repeat([]bool{test.valid}, test.count)) {
			t.Errorf("%s: got %v, want %d times %t", name, got, test.count, test.valid)
		}
	}
}

// JavaScript would move such a name to the front, and then stringify other bytes than were signed.
func TestAPaymentHasNoNameThatIsAnInteger(t *testing.T) {
	for name, valid := range map[string]bool{"x402": true, "402": false, "0": false} {
		if err := (schema.Posting{Title: "Plain", Nonce: receipt.NewNonce(), Payment: members{name: 1.0}}).Check(); (err == nil) != valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestJoseVerifiesOurJWS(t *testing.T) {
	s := newSite(t)
	if _, err := os.Stat(inPeer("node_modules/jose")); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs jose: %v", err)
	} else if err != nil {
		t.Skip("this test needs jose, which `make test` installs")
	}
	issue := func(s *site) passport.Verdict {
		return must.Get((&passport.Client{Remote: s.remote}).Issue(t.Context(), "gopher", s.key, passport.Claims{Name: awkward}, time.Hour))(t)
	}
	ours, theirs := issue(s), issue(newSite(t))
	expiry := schema.Instant(ours.Passport.ExpiresAt)
	spliced := strings.Split(ours.JWS, ".")
	spliced[1] = strings.Split(theirs.JWS, ".")[1]
	for _, test := range []struct {
		jws  string
		at   time.Time
		code any
	}{
		{ours.JWS, expiry.Add(-time.Second), nil},
		{ours.JWS, expiry, "ERR_JWT_EXPIRED"},
		{theirs.JWS, expiry.Add(-time.Second), "ERR_JWKS_NO_MATCHING_KEY"},
		{strings.Join(spliced, "."), expiry.Add(-time.Second), "ERR_JWS_SIGNATURE_VERIFICATION_FAILED"},
	} {
		got := decode[members](t, run(t, nil, "node", inPeer("jws.mjs"), s.Config.URL, s.gopher.Origin(), test.jws, schema.FormatTime(test.at)))
		payload, _ := got["payload"].(members)
		if got["code"] != test.code || test.code == nil && (payload["sub"] != "gopher" || payload["jti"] != ours.Passport.ID || payload["agent_name"] != awkward) {
			t.Errorf("got %v, want the code %v", got, test.code)
		}
	}
}
