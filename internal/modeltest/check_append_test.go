package modeltest

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (v verdict) String() string {
	if v.code == "" {
		return fmt.Sprintf("entry %d at %v (duplicate: %t, content: %q)", v.index, v.receivedAt, v.duplicate, v.content)
	}
	return fmt.Sprintf("%s (winner %q, not before %v)", v.code, v.winner, v.notBefore)
}

func (v verdict) status() int {
	switch v.code {
	case "":
		if v.duplicate {
			return http.StatusOK
		}
		return http.StatusCreated
	case problem.TooLarge:
		return http.StatusRequestEntityTooLarge
	case problem.MalformedJSON, problem.InvalidAction:
		return http.StatusBadRequest
	case problem.IDConflict:
		return http.StatusConflict
	default:
		return http.StatusUnprocessableEntity
	}
}

func verdictOfRefusal(p *problem.Error) verdict {
	return verdict{code: p.Code, winner: p.Winner, notBefore: instant(p.NotBefore).UTC()}
}

func verdictOfResult(r api.Result) verdict {
	return verdict{index: int(r.Index), receivedAt: r.ReceivedAt.UTC(), duplicate: r.Duplicate, content: r.Content}
}

// body is the action as it is sent.
func (a *action) body() []byte {
	if !a.attached {
		return a.raw
	}
	return fmt.Appendf(nil, `{"action":%s,"content":%s}`, a.raw, canonical(a.content.JSON()))
}

func (w *world) checkAppend(a *action) {
	now := w.now()
	if w.readClock().Before(now) {
		w.seen.note("clock behind the log")
	}
	want := w.model.keep(a, w.model.submit(a, now))
	var answer api.Appended
	status, refusal := w.request(http.MethodPost, "/v1/actions", a.body(), &answer)
	got := verdictOfResult(answer.Result)
	if refusal != nil {
		got = verdictOfRefusal(refusal)
	}
	if got != want || status != want.status() {
		w.t.Fatalf("%.2000s\nserver: %d %v: %v\nmodel:  %d %v", a.raw, status, got, refusal, want.status(), want)
	}
	switch {
	case want.duplicate:
		w.seen.note("duplicate")
		w.seen.note("content sent later is %s", want.content)
	case want.code != "":
		w.seen.note("refused %s", want.code)
		w.seen.note("%s refused as %s", a.kind(), want.code)
	default:
		w.seen.note("accepted %s", a.kind())
		w.noteKeys(a)
		return
	}
	w.checkForgery(a, now)
}

func (w *world) checkBatch(batch []*action) {
	lines := make([][]byte, len(batch))
	for i, a := range batch {
		lines[i] = a.body()
	}
	body := bytes.Join(lines, []byte("\n"))
	wantResults, wantRefusals := w.model.submitBatch(batch, w.now())
	for i, v := range wantResults {
		wantResults[i] = w.model.keep(batch[i], v)
	}

	var answer api.Batch
	status, refusal := w.request(http.MethodPost, "/v1/actions/batch", body, &answer)
	var results []verdict
	for _, result := range answer.Results {
		results = append(results, verdictOfResult(result))
	}
	refusals := map[int]verdict{}
	for _, member := range cmp.Or(refusal, &problem.Error{}).Errors {
		refusals[member.Position] = verdictOfRefusal(&member.Error)
	}
	if !slices.Equal(results, wantResults) || !maps.Equal(refusals, wantRefusals) {
		w.t.Fatalf("%.20000s\nserver: %v %v\nmodel:  %v %v", body, results, refusals, wantResults, wantRefusals)
	}
	if refusal != nil {
		first := refusals[slices.Min(slices.Collect(maps.Keys(refusals)))]
		if refusal.Code != first.code || status != first.status() {
			w.t.Fatalf("the batch got %d %s, but its first failure is %v", status, refusal.Code, first)
		}
	}
	w.noteBatch(batch, results, refusals)
}

// checkPut sends a logged action's content by itself.
func (w *world) checkPut(e *entry) {
	a := again(e)
	if !a.attached {
		return
	}
	request := w.newRequest(http.MethodPut, actionPath(a.ID)+"/content", a.content.Data)
	request.Header.Set(api.SaltHeader, hex.EncodeToString(a.content.Salt))
	want := w.model.keep(a, w.model.submit(a, w.now())).content
	_, refusal := w.send(request, new(any))
	if (refusal == nil) != (want == api.Stored) || refusal != nil && refusal.Code != problem.ContentErased {
		w.t.Fatalf("the content of %s\nserver: %v\nmodel:  %s", a.raw, refusal, want)
	}
	w.seen.note("content put is %s", want)
}

func (w *world) noteBatch(batch []*action, results []verdict, refusals map[int]verdict) {
	fresh := slices.DeleteFunc(slices.Clone(results), func(v verdict) bool { return v.duplicate })
	if len(fresh) < len(results) {
		w.seen.note("batch with a duplicate")
	}
	if !slices.IsSortedFunc(fresh, func(a, b verdict) int { return a.index - b.index }) {
		w.seen.note("batch reordered")
	}
	for position, a := range batch {
		if results != nil {
			w.seen.note("accepted %s", a.kind())
		}
		if results != nil && !isDID(a.Agent) && slices.ContainsFunc(fresh, func(v verdict) bool { return v.index == int(w.model.key(a.signer).Index) }) {
			w.seen.note("batch with a %s and its key's action", w.model.find(w.model.key(a.signer).BoundBy).kind())
		}
		code := refusals[position].code
		if code == problem.DependencyCycle && !slices.Contains(a.references(), a.ID) {
			w.seen.note("batch with a loop")
		}
		onCycle := func(id string) bool { return refusals[positionOf(batch, id)].code == problem.DependencyCycle }
		if code == "" && slices.ContainsFunc(a.references(), onCycle) {
			w.seen.note("batch with an effect left out")
		}
	}
}

func (w *world) noteKeys(accepted *action) {
	s := accepted.statement()
	if s.Type == schema.KeyRevoke && w.model.key(s.Key).RevokedBy != accepted.ID {
		w.seen.note("a key revoked again")
	}
	if !isDID(accepted.Agent) {
		if w.seen.note("a name's %s", accepted.kind()); s.Type == schema.KeyRevoke && s.Key != accepted.signer {
			w.seen.note("a name revoked its earlier key")
		}
	}
}
