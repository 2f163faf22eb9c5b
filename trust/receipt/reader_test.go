package receipt_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func (w *world) completePublicly() receipt.Verified {
	task := w.offer("planner", schema.Posting{Title: "For all", Public: true})
	return w.confirm(w.deliver(task, "coder", work), "planner", 3)
}

// wantReceipts checks which of coder's receipts a reader gets, by each way that there is to one.
func (w *world) wantReceipts(name string, reader *receipt.Client, all, want []uint64) {
	w.t.Helper()
	ctx := w.t.Context()
	var single, listed []uint64
	for _, id := range all {
		if _, err := reader.Receipt(ctx, id); err == nil {
			single = append(single, id)
		}
	}
	for _, r := range collect(w.t, reader.Receipts(ctx, "coder")) {
		listed = append(listed, r.TaskID)
	}
	slices.Sort(listed)
	card := must.Get(reader.Card(ctx, "coder"))(w.t)
	if !slices.Equal(single, want) || !slices.Equal(listed, want) {
		w.t.Errorf("%s gets the receipts %d and the list %d, want %d", name, single, listed, want)
	}
	if len(card.Receipts) != len(want) || card.Counts.Total != uint64(len(want)) ||
		len(want) < len(all) && !card.Partial {
		w.t.Errorf("%s gets a card with %d of %+v, partial: %t", name, len(card.Receipts), card.Counts, card.Partial)
	}
}

func TestWhoMayReadAReceipt(t *testing.T) {
	w := start(t)
	all := []uint64{w.completePublicly().TaskID, w.complete("planner", "coder").TaskID}
	all = append(all, w.complete("~owner", "coder").TaskID)
	anyAgent := w.withToken(nil, api.ScopeAppend)
	for name, c := range map[string]struct {
		*receipt.Client
		sees int
	}{
		"a stranger":                   {w.withToken(nil), 1},
		"a key with no token":          {w.withToken(nil).As(w.as("coder")), 1},
		"a token for metrics":          {w.withToken(nil, api.ScopeMetrics), 1},
		"a token for any agent":        {anyAgent, 1},
		"that with another's key":      {anyAgent.As(w.as("~other")), 1},
		"that with one owner's key":    {anyAgent.As(w.as("planner")), 2},
		"that with the claimant's key": {anyAgent.As(w.as("coder")), 3},
		"another agent's token":        {w.withToken([]string{"other"}, api.ScopeAppend).As(w.as("coder")), 1},
		"one owner's token":            {w.withToken([]string{"planner"}, api.ScopeAppend), 2},
		"the claimant's token":         {w.withToken([]string{"coder"}, api.ScopeAppend), 3},
		"a reader":                     {w.withToken(nil, api.ScopeRead), 3},
	} {
		w.wantReceipts(name, c.Client, all, all[:c.sees])
	}
}

func TestTheOperatorCanMakeEveryReceiptPublic(t *testing.T) {
	t.Parallel()
	for _, options := range []httpapi.Options{{PublicReceipts: true}, {PublicRead: true}} {
		w := newWorldWith(t, options)
		all := []uint64{w.complete("planner", "coder").TaskID}
		w.wantReceipts("a stranger", w.withToken(nil), all, all)
		if task := must.Get(w.withToken(nil, api.ScopeAppend).Task(t.Context(), all[0]))(t); task.Description != nil {
			t.Error("the description is public too")
		}
	}
}

func TestOnlyTrueMakesAReceiptPublic(t *testing.T) {
	w := start(t)
	var all []any
	for _, value := range []any{true, false, "true", 1, nil, members{}} {
		all = append(all, members{"title": "t", "nonce": receipt.NewNonce(), "public": value})
	}
	ids := w.plainly(all...)
	w.wantReceipts("an admin", w.board, ids, ids) // every posting is on the board
	w.wantReceipts("a stranger", w.withToken(nil), ids, ids[:1])
}

func TestAStrangerCannotTellThatThereIsAPrivateReceipt(t *testing.T) {
	w := start(t)
	next := w.Server.Ledger.Checkpoint().Size
	ask := func() (answers string) {
		for _, path := range []string{
			fmt.Sprint("receipts/", next), "receipts?agent_id=coder", "agent-card?agent_id=coder",
			"agent-card?agent_id=" + w.as("~worker").ID(),
		} {
			body, err := w.withToken(nil).Fetch(t.Context(), "api/"+path)
			answers += fmt.Sprintln(string(body), err)
		}
		return answers
	}
	before := ask()
	w.receipt(w.plainly(postings(receipt.MaxPage + 1)...)[0])
	w.complete("planner", "~worker")
	if after := ask(); after != before {
		t.Errorf("a stranger saw\n%s\nand now\n%s", before, after)
	}
}

func TestWhoMayReadATask(t *testing.T) {
	w, ctx := start(t), t.Context()
	cancelled := w.post("planner")
	w.record("planner", client.CloseTask(client.ID(cancelled.ActionID), schema.Cancelled))
	tasks := []uint64{
		w.post("planner").ID, w.deliver(w.post("planner"), "coder", work).ID,
		w.complete("planner", "coder").TaskID, w.completePublicly().TaskID, cancelled.ID,
	}
	anyAgent := w.withToken(nil, api.ScopeAppend)
	// For each of those: whether it gets the task, its description and its work, or else the refusal.
	const (
		outsider = "td already_claimed already_claimed t already_closed"
		claimant = "td tdw tdw tdw already_closed"
		owner    = "td tdw tdw tdw td"
	)
	for name, c := range map[string]struct {
		*receipt.Client
		want string
	}{
		"a token for any agent":        {anyAgent, outsider},
		"that with another's key":      {anyAgent.As(w.as("~other")), outsider},
		"that with the owner's key":    {anyAgent.As(w.as("planner")), owner},
		"that with the claimant's key": {anyAgent.As(w.as("coder")), claimant},
		"another agent's token":        {w.withToken([]string{"other"}, api.ScopeAppend), outsider},
		"the owner's token":            {w.withToken([]string{"planner"}, api.ScopeAppend), owner},
		"the claimant's token":         {w.withToken([]string{"other", "coder"}, api.ScopeAppend), claimant},
		"a reader":                     {w.withToken(nil, api.ScopeAppend, api.ScopeRead), "td t t t t"},
		"the content scope":            {w.withToken(nil, api.ScopeAppend, api.ScopeContent), owner},
	} {
		var got []string
		listed := collect(t, c.Tasks(ctx, receipt.Query{}))
		for _, id := range tasks {
			task, err := c.Task(ctx, id)
			got = append(got, partsOf(task, err))
			if slices.ContainsFunc(listed, func(task receipt.Task) bool { return task.ID == id }) != (err == nil) {
				t.Errorf("%s: the list and the task %d disagree: %v", name, id, err)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gets %q, want %q", name, got, c.want)
		}
	}
}

func partsOf(task receipt.Task, err error) string {
	if code, refused := errors.AsType[problem.Code](err); refused {
		return string(code)
	}
	parts := "t"
	if task.Description != nil {
		parts += "d"
	}
	if task.Delivery != nil {
		parts += "w"
	}
	return parts
}

func TestAKeyProofHoldsForOneKeyTokenLedgerAndMoment(t *testing.T) {
	w, now := start(t), time.Now()
	w.register("gone")
	address, origin := fmt.Sprint(w.Config.URL, "/api/receipts/", w.complete("planner", "gone").TaskID), w.admin.Origin()
	grant := api.Grant{Name: "any", Scopes: []api.Scope{api.ScopeAppend}}
	token := must.Get(w.board.CreateToken(t.Context(), grant))(t).Secret
	w.record("operator", client.Revoke(keyOf("gone").DID(), time.Time{}))
	prove := func(origin, agent, token, key string, at time.Time) string {
		return api.NewKeyProof(origin, agent, token, keyOf(key).Sign, at).String()
	}
	for name, c := range map[string]struct {
		proof string
		want  problem.Code
	}{
		"a good one":       {prove(origin, "planner", token, "planner", now), ""},
		"another's key":    {prove(origin, "planner", token, "coder", now), problem.BadSignature},
		"another token's":  {prove(origin, "planner", w.Config.Token, "planner", now), problem.BadSignature},
		"another ledger's": {prove("elsewhere", "planner", token, "planner", now), problem.BadSignature},
		"an old one":       {prove(origin, "planner", token, "planner", now.Add(-time.Hour)), problem.TimestampSkew},
		"an early one":     {prove(origin, "planner", token, "planner", now.Add(time.Hour)), problem.TimestampSkew},
		"a revoked key":    {prove(origin, "gone", token, "gone", now), problem.KeyRevoked},
		"only a name":      {"planner", problem.BadRequest},
		"no time":          {"planner soon 00", problem.BadRequest},
	} {
		request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))(t)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, api.KeyProofHeader: {c.proof}}
		response, err := w.Config.Transport.RoundTrip(request)
		must.Do(t, err)
		got := must.Get(client.Decode[problem.Error](io.ReadAll(response.Body)))(t)
		must.Do(t, response.Body.Close())
		if got.Code != c.want {
			t.Errorf("%s: got %q, want %q", name, got.Code, c.want)
		}
	}
}
