package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (r *rig) erasure(id string, s schema.Statement) *schema.Signed {
	s.Type = schema.ContentErase
	return r.sign(r.authority, schema.Action{ID: id, Statement: &s})
}

func TestErasureCoversWhatItNamesAndNoMore(t *testing.T) {
	for erased, statement := range map[string]schema.Statement{
		"b":  {TargetID: "b"},
		"ac": {RunID: "run"},
		"cd": {Agent: bob.DID()},
		"ab": {Before: schema.FormatTime(start.Add(3 * time.Second))},
	} {
		t.Run(erased, func(t *testing.T) {
			r := newRig(t)
			var gone, kept []*schema.Signed
			for _, a := range []schema.Action{{ID: "a", RunID: "run"}, {ID: "b"}, {ID: "c", RunID: "run"}, {ID: "d", RunID: "run2"}} {
				r.clock = r.clock.Add(time.Second)
				key := alice
				if a.ID >= "c" {
					key = bob
				}
				action := r.saying(key, a)
				if r.add(action); bytes.Contains([]byte(erased), []byte(a.ID)) {
					gone = append(gone, action)
				} else {
					kept = append(kept, action)
				}
			}
			r.add(r.erasure("erasure", statement))
			kept = append(kept, r.saying(bob, schema.Action{ID: "since", RunID: "run"}))
			r.add(kept[len(kept)-1])
			for range 2 {
				r.holds(api.Erased, gone...)
				r.holds(api.Stored, kept...)
				if got := r.add(gone...)[0].Content; got != api.Erased {
					t.Errorf("sending it again gave %q", got)
				}
				if got := must.Get(r.Get(gone[0].ID, api.Query{Filter: api.Filter{AsOf: api.AtSize(5)}}))(t).Content; *got != (api.Content{Status: api.Erased, ErasedBy: "erasure"}) {
					t.Errorf("as of before the erasure it is %+v", got)
				}
				proof := must.Get(r.prove(gone[0].ID))(t)
				must.Get(proof.Check(must.Get(merkle.ReadPolicy(r.path(PolicyFile)))(t)))(t)
				r.close()
				must.Do(t, os.Remove(r.path(indexFile)))
				must.Do(t, r.open())
			}
		})
	}
}

func TestErasureSparesTheSameTextElsewhere(t *testing.T) {
	r := newRig(t)
	text := &schema.Content{Data: []byte("said twice")}
	for _, id := range []string{"erased", "kept"} {
		r.add(must.Get(r.sign(alice, schema.Action{ID: id, ContentHash: text.Hash()}).With(text))(t))
	}
	r.add(r.erasure("erasure", schema.Statement{TargetID: "erased"}))
	if got := must.Get(r.Content("kept"))(t); !bytes.Equal(got.Data, text.Data) || bytes.Count(r.files()[contentFile], text.Data) != 1 {
		t.Errorf("got %q from %q", got.Data, r.files()[contentFile])
	}
}

func TestErasureBarsContentThatWasNeverStored(t *testing.T) {
	r := newRig(t)
	unsent, together := r.secret("unsent"), r.secret("together")
	r.add(bare(unsent))
	r.add(unsent, together, r.erasure("erasure", schema.Statement{Agent: alice.DID()}))
	r.add(unsent)
	r.holds(api.NeverStored, unsent)
	r.holds(api.Erased, together)
}

func TestErasureOfMoreThanOneStep(t *testing.T) {
	r := newRig(t)
	r.eraseStep = 3
	var actions []*schema.Signed
	for i := range 13 {
		actions = append(actions, r.saying(alice, schema.Action{ID: fmt.Sprint(i), RunID: fmt.Sprint("run", i%2)}))
	}
	kept := r.saying(bob, schema.Action{ID: "kept"})
	r.add(append(actions[:13:13], kept)...)
	r.add(r.erasure("odd", schema.Statement{RunID: "run1"}), r.erasure("even", schema.Statement{RunID: "run0"}))
	r.holds(api.Erased, actions...)
	r.holds(api.Stored, kept)
}

func TestExpire(t *testing.T) {
	r := newRig(t)
	expire := func(after time.Duration, logs uint64) {
		t.Helper()
		r.clock = start.Add(after)
		before := r.Checkpoint().Size
		if must.Do(t, r.Expire(time.Hour)); r.Checkpoint().Size != before+logs {
			t.Errorf("after %v it logged %d erasures, want %d", after, r.Checkpoint().Size-before, logs)
		}
	}
	old := r.secret("old")
	r.add(old)
	expire(time.Hour, 0)
	young, late := r.secret("young"), r.secret("late")
	r.add(young)
	expire(time.Hour+time.Millisecond, 1)
	r.holds(api.Erased, old)
	r.holds(api.Stored, young)
	r.add(bare(late))
	expire(2*time.Hour, 0)
	expire(2*time.Hour+time.Millisecond, 1)
	expire(9*time.Hour, 0)
	r.add(late) // past its time when it comes
	expire(9*time.Hour, 1)
	r.holds(api.Erased, young, late)
}

func TestRetain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rigOf(t, nil)
		r.clock, r.options.Now, r.options.Retain = time.Now(), nil, 100*time.Minute // on the bubble's clock
		must.Do(t, r.open())
		action := r.secret("a")
		r.add(action)
		for _, want := range []api.ContentStatus{api.Stored, api.Erased} {
			<-time.After(51 * time.Minute)
			synctest.Wait()
			r.holds(want, action)
		}
	})
}

func TestErasureIsCarriedOutAgainAtStart(t *testing.T) {
	r := newRig(t)
	gone, kept, newer := r.secret("gone"), r.secret("kept"), r.secret("newer")
	r.add(gone, kept)
	older := r.files()[contentFile]
	r.add(newer, r.erasure("erasure", schema.Statement{TargetID: "gone"}))
	crashed := backup{files: r.files()}
	r.close()
	for _, b := range []backup{crashed, {files: r.files()}} {
		restored := b.with(t, contentFile, older)
		restored.mustRefuse(contentFile, "older copy", content.EndFile)
		restored.mustRefuse("older copy") // the refusal has not made it forget
		must.Do(t, os.Remove(restored.path(content.EndFile)))
		must.Do(t, restored.open())
		restored.holds(api.Erased, gone)
		restored.holds(api.NeverStored, newer)
		restored.add(newer)
		restored.holds(api.Stored, kept, newer)
	}
}

func TestErasureThatLandedInAFailedWrite(t *testing.T) {
	r := newRig(t)
	gone := r.secret("gone")
	r.add(gone)
	r.store = &hookedStore{store: r.store, write: func(_ int, land func() error) error { return errors.Join(land(), errors.New("the sync failed")) }}
	_, err := r.Append(r.erasure("erasure", schema.Statement{TargetID: "gone"}))
	wantCode(t, err, problem.Unavailable)
	r.holds(api.Stored, gone)
	r.restart()
	r.holds(api.Erased, gone)
}

func TestReadsAndSendsRacingAnErasure(t *testing.T) {
	r := newRig(t)
	for round := range 20 {
		stored, sent := r.secret(fmt.Sprint("stored", round)), r.secret(fmt.Sprint("sent", round))
		erasure := r.erasure(fmt.Sprint("erasure", round), schema.Statement{Agent: alice.DID()})
		r.add(stored, bare(sent))
		var racers sync.WaitGroup
		for _, action := range slices.Concat([]*schema.Signed{sent, erasure}[round%2:], []*schema.Signed{sent}) {
			racers.Go(func() {
				if _, err := r.Append(action); err != nil {
					t.Error(err)
				}
			})
		}
		c, err := r.Content(stored.ID)
		for ; err == nil && c.Hash() == stored.ContentHash && !t.Failed(); c, err = r.Content(stored.ID) {
			runtime.Gosched()
		}
		if racers.Wait(); !errors.Is(err, problem.ContentErased) {
			t.Errorf("a read gave %v, %v", c, err)
		}
		if names := r.traces([]byte("the secret of"), stored.Attached.Salt, sent.Attached.Salt); names != nil {
			t.Fatalf("round %d left content in %q", round, names)
		}
	}
}
