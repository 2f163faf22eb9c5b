package client_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness"
)

// newWitnessedWorld needs two witnesses, which answer unless down is set.
func newWitnessedWorld(t *testing.T, timing witness.Timing) (_ world, down *atomic.Bool) {
	server, down := ledgertest.Start(t, httpapi.Options{Witnessing: timing}), new(atomic.Bool)
	server.AddWitnesses(2, "", func(_ int, honest http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() {
				panic(http.ErrAbortHandler)
			}
			honest.ServeHTTP(w, r)
		})
	})
	return world{t: t, server: server, proxy: &proxy{to: server}}.redial(func(*client.Config) {}), down
}

func unwitnessed(c *client.Config) { c.Policy = c.Policy.WithoutQuorum() }

// askEachWay gives check the checkpoint, or the error, of every kind of answer that has a proof.
// Each is about an action that prepare has just logged.
func (w world) askEachWay(prepare func() *client.Record, check func(way string, _ merkle.Checkpoint, _ error)) {
	ctx := w.t.Context()
	first := func(records []*client.Record, err error) (*client.Record, error) { return append(records, nil)[0], err }
	for way, ask := range map[string]func(*client.Record) (*client.Record, error){
		"Append": func(*client.Record) (*client.Record, error) { return w.Append(ctx, w.sign(client.Assert(words))) },
		"AppendBatch": func(*client.Record) (*client.Record, error) {
			return first(w.AppendBatch(ctx, []*schema.Signed{w.sign(client.Assert(words))}))
		},
		"a statement": func(r *client.Record) (*client.Record, error) { return w.Authority().Record(ctx, client.Erase(r)) },
		"Get":         func(r *client.Record) (*client.Record, error) { return w.Get(ctx, r.Action.ID) },
		"Prove":       func(r *client.Record) (*client.Record, error) { return w.Prove(ctx, r.Action.ID) },
		"List":        func(*client.Record) (*client.Record, error) { return first(collect(w.List(ctx, api.Filter{}))) },
		"Follow": func(r *client.Record) (record *client.Record, err error) {
			for record, err = range w.Follow(ctx, api.Filter{}, r.Index-1) {
				break
			}
			return record, err
		},
		"Refresh": func(*client.Record) (*client.Record, error) {
			checkpoint, err := w.Refresh(ctx)
			return &client.Record{Checkpoint: checkpoint}, err
		},
	} {
		if record, err := ask(prepare()); err != nil {
			check(way, merkle.Checkpoint{}, err)
		} else {
			check(way, record.Checkpoint, nil)
		}
	}
}

// behind returns a function that logs an action without waiting for witnesses.
func (w world) behind() func() *client.Record {
	plain := w.redial(func(c *client.Config) { c.Policy, c.Transport = c.Policy.WithoutQuorum(), w.server.Config.Transport })
	return func() *client.Record { return plain.record(client.Assert(words)) }
}

func TestEveryAnswerHasTheQuorum(t *testing.T) {
	w, _ := newWitnessedWorld(t, witness.Timing{})
	w.askEachWay(w.behind(), func(way string, c merkle.Checkpoint, err error) {
		if _, unmet := w.Policy().Open(c.Note); err != nil || unmet != nil {
			t.Errorf("%s: %v, %v", way, err, unmet)
		}
	})
}

// unasking is a ledger that does not wait for witnesses, whatever it is asked.
type unasking struct{ http.RoundTripper }

func (u unasking) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "witnessed=true", "witnessed=false", 1)
	return u.RoundTripper.RoundTrip(r)
}

func TestAnAnswerWithoutTheQuorumOrFreshnessIsRefused(t *testing.T) {
	w, down := newWitnessedWorld(t, witness.Timing{})
	refused := func(way string, _ merkle.Checkpoint, err error) {
		if !errors.Is(err, merkle.ErrNoQuorum) || !errors.Is(err, client.ErrEvidence) || errors.Is(err, client.ErrInconsistent) {
			t.Errorf("%s: %v", way, err)
		}
	}
	var later time.Duration
	fresh := w.redial(func(c *client.Config) {
		c.Policy = must.Get(c.Policy.Fresh(time.Hour, func() time.Time { return time.Now().Add(later) }))(t)
	})
	fresh.record(client.Assert(words))
	later = 2 * time.Hour
	_, err := fresh.Refresh(t.Context())
	refused("a checkpoint that was fresh before", merkle.Checkpoint{}, err)
	fresh.askEachWay(w.behind(), refused)

	down.Store(true)
	w.redial(func(c *client.Config) { c.Transport = unasking{c.Transport} }).askEachWay(w.behind(), refused)
}

func TestWhatWasSeenUnwitnessedIsNotAcceptedLater(t *testing.T) {
	w, down := newWitnessedWorld(t, witness.Timing{})
	down.Store(true)
	bare := w.behind()().Checkpoint
	w = w.redial(func(*client.Config) {})
	must.Do(t, w.Link(t.Context(), bare))
	w.proxy.next(reply(200, bare.Note))
	_, err := w.Refresh(t.Context())
	wantOnly(t, err, client.ErrEvidence, merkle.ErrNoQuorum)

	down.Store(false)
	must.Get(w.Refresh(t.Context()))(t)
	if _, err := w.Policy().Open(w.Checkpoint().Note); err != nil {
		t.Errorf("after an answer, the client's checkpoint: %v", err)
	}
}

func TestWhileWitnessesAreDown(t *testing.T) {
	w, down := newWitnessedWorld(t, witness.Timing{Patience: 20 * time.Millisecond})
	old := w.redial(unwitnessed).record(client.Assert(words))
	must.Get(w.redial(patient).Refresh(t.Context()))(t)
	down.Store(true)
	action := w.sign(client.Assert(words))
	_, err := w.Append(t.Context(), action)
	wantOnly(t, err, client.ErrUnconfirmed, problem.Unavailable)

	w = w.redial(patient)
	if got := must.Get(w.Prove(t.Context(), old.Action.ID))(t); got.Checkpoint.Size != 2 || w.Checkpoint().Size != 3 {
		t.Errorf("it is proved at %d, and the client is at %d", got.Checkpoint.Size, w.Checkpoint().Size)
	}
	down.Store(false)
	if !must.Get(w.Append(t.Context(), action))(t).Duplicate {
		t.Error("the unconfirmed append was not in the log")
	}
}

func TestACopiedFolderIsCaughtWithEvidence(t *testing.T) {
	w, _ := newWitnessedWorld(t, witness.Timing{})
	shared := w.record(client.Assert(words))
	w.server.Stop() // or the copy could meet a file that is being replaced
	twin := w.twin()
	twin.Witnesses.Close() // so that the witnesses see the original first
	w.server.Restart()
	w.record(client.Assert(words))
	seen := w.record(client.Assert(words)).Checkpoint
	forked := world{t: t, server: twin, proxy: &proxy{to: twin}}.redial(unwitnessed)
	caught := func(err error, sizes ...uint64) {
		t.Helper()
		wantOnly(t, err, client.ErrEvidence, client.ErrInconsistent)
		e, _ := errors.AsType[*client.EvidenceError](err)
		if e.Fork == nil {
			t.Fatalf("no evidence for %v: %v", sizes, err)
		}
		if older, newer, err := e.Fork.Check(w.Policy()); err != nil || !slices.Equal(sizes, []uint64{older.Size, newer.Size}) {
			t.Errorf("the evidence is of %d and %d, want %v: %v", older.Size, newer.Size, sizes, err)
		}
	}
	must.Do(t, w.Link(t.Context(), shared.Checkpoint))
	caught(w.Link(t.Context(), forked.record(client.Assert(words)).Checkpoint), 3, 4)
	caught(w.Link(t.Context(), forked.record(client.Assert(words)).Checkpoint), 4, 4)
	forked.record(client.Assert(words))
	caught(forked.Link(t.Context(), seen), 4, 5)
	config := twin.Config
	config.Since = seen.Note
	_, err := client.Dial(t.Context(), config)
	caught(err, 4, 5)
}
