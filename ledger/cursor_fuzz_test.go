package ledger

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A cursor's check has no key, so a caller can put any numbers in one.
func FuzzCursor(f *testing.F) {
	l := must.Get(Open(f.TempDir(), Options{Origin: origin, Now: func() time.Time { return start }, Logger: slog.New(slog.DiscardHandler)}))(f)
	f.Cleanup(func() { must.Do(f, l.Close()) })
	for i := range 6 {
		key, a := alice, schema.Action{ID: fmt.Sprint("a", i), Type: schema.Assert, Timestamp: schema.FormatTime(start), RunID: fmt.Sprint("run", i%2)}
		if i > 0 {
			key, a.Type, a.TargetID = bob, schema.Challenge, "a0"
		}
		a.Agent, *a.Content() = key.DID(), schema.HashOf(nil)
		must.Get(l.Append(must.Get(schema.Sign(a, key, origin))(f)))(f)
	}
	questions := []struct {
		name string
		ask  func(api.Query) (any, error)
	}{
		{listQuestion, func(q api.Query) (any, error) { return l.List(q) }},
		{"runs", func(q api.Query) (any, error) { return l.Runs(q) }},
		{"run/run0", func(q api.Query) (any, error) { return l.Timeline("run0", q) }},
		{"report", func(q api.Query) (any, error) { return l.Report(q) }},
		{"agents", func(q api.Query) (any, error) { return l.Names(q) }},
		{string(dag.Impact) + "/a0", func(q api.Query) (any, error) { return l.Walk("a0", dag.Impact, q) }},
	}
	size, given := l.Checkpoint().Size, must.Get(l.List(api.Query{Limit: 2}))(f).NextCursor
	for which := range uint8(len(questions)) {
		for _, numbers := range [][2]uint64{{2, size}, {size, size}, {0, 0}, {0, 1}, {size + 1, size}, {0, size + 1}} {
			f.Add(which, which%2 == 0, numbers[0], numbers[1], start.UnixMilli(), given)
		}
		f.Add(which, false, uint64(1), size, int64(1)<<62, given[1:])
	}
	f.Fuzz(func(t *testing.T, which uint8, newest bool, from, asOf uint64, millis int64, text string) {
		question, q := questions[int(which)%len(questions)], api.Query{Limit: 2, Newest: newest && int(which)%len(questions) < 2, Proofs: true, Cursor: text}
		if _, err := question.ask(q); text != "" && text != given && !errors.Is(err, problem.BadRequest) {
			t.Fatalf("%s with the cursor %q: got %v", question.name, text, err)
		}
		forged := reading{Ledger: l, Query: q, question: question.name, size: asOf, time: time.UnixMilli(millis)}
		q.Cursor = forged.cursor(from)
		answer, err := question.ask(q)
		_, isRefusal := errors.AsType[*problem.Error](err)
		sound := from <= asOf && asOf == size && millis == start.UnixMilli()
		if err != nil && (sound || !isRefusal) || err == nil && (from > asOf || asOf > size) {
			t.Fatalf("%s from %d of %d: got %v", question.name, from, asOf, err)
		}
		if err != nil {
			return
		}
		var page struct{ Items []struct{ Index uint64 } }
		must.Do(t, json.Unmarshal(must.Get(json.Marshal(answer))(t), &page, json.MatchCaseInsensitiveNames(true)))
		for _, item := range page.Items {
			if item.Index >= asOf {
				t.Fatalf("%s from %d of %d gives %+v", question.name, from, asOf, page)
			}
		}
	})
}
