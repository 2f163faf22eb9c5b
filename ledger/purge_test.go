package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (r *rig) retire() {
	r.add(r.sign(r.authority, schema.Action{ID: "end", Statement: &schema.Statement{Type: schema.LedgerRetire}}))
}

// addFour logs a and b by alice, and c and d by bob, a second apart. The run "run" has a and c.
func (r *rig) addFour() (actions []*schema.Signed) {
	for _, a := range []schema.Action{
		{ID: "a", RunID: "run"}, {ID: "b"}, {ID: "c", RunID: "run"}, {ID: "d", RunID: "run2"},
	} {
		r.clock = r.clock.Add(time.Second)
		key := alice
		if a.ID >= "c" {
			key = bob
		}
		actions = append(actions, r.saying(key, a))
		r.add(actions[len(actions)-1])
	}
	return actions
}

func TestPurgeCoversWhatItNamesAndNoMore(t *testing.T) {
	for purged, selection := range map[string]api.Selection{
		"b": {Action: "b"}, "ac": {Run: "run"}, "cd": {Agent: bob.DID()}, "abcd": {},
		"ab": {Before: new(start.Add(3 * time.Second))}, "": {Before: new(time.Time)},
	} {
		t.Run(purged, func(t *testing.T) {
			r := newRig(t)
			r.eraseStep = 1
			actions := r.addFour()
			if _, err := r.Purge(t.Context(), selection); !errors.Is(err, errCanLog) {
				t.Fatalf("a ledger that can log gave %v", err)
			}
			r.holds(api.Stored, actions...)
			r.retire()
			if got := must.Get(r.Purge(t.Context(), selection))(t); got.Pieces != uint64(len(purged)) {
				t.Errorf("it has purged %+v", got)
			}
			for range 2 {
				for _, action := range actions {
					if !strings.Contains(purged, action.ID) {
						r.holds(api.Stored, action)
						continue
					}
					r.holds(api.Erased, action)
					got := must.Get(r.Get(action.ID, api.Query{}))(t).Content
					if got.ErasedBy != "" || !got.PurgedAt.Equal(r.clock) {
						t.Errorf("%s reads as %+v", action.ID, got)
					}
				}
				if damage := must.Get(r.Scrub(t.Context(), func(_, _ uint64) {}))(t); damage.Found() {
					t.Errorf("the scrub takes it for damage: %+v", damage)
				}
				r.restart()
			}
		})
	}
}

func TestPurgedContentCannotBeSentAgain(t *testing.T) {
	r := newRig(t)
	gone, unsent := r.secret("gone"), r.secret("unsent")
	r.add(gone, bare(unsent))
	must.Do(t, r.PutOnHold(func(h *Hold) { h.Why = Behind }))
	_, err := r.Purge(t.Context(), api.Selection{Run: "misspelt"})
	wantCode(t, err, problem.NotFound)
	must.Get(r.Purge(t.Context(), api.Selection{Agent: alice.DID()}))(t)
	must.Do(t, r.Release())
	r.restart()
	since := r.secret("since")
	if got := r.add(gone, unsent, since); got[0].Content != api.Erased || got[1].Content != api.Erased {
		t.Errorf("sending them again gave %+v", got)
	}
	r.holds(api.Erased, gone)
	r.holds(api.NeverStored, unsent)
	r.holds(api.Stored, since)
}

func TestPurgeIsCarriedOutAgainAtStart(t *testing.T) {
	r := newRig(t)
	actions := r.addFour()
	r.retire()
	older := r.files()[contentFile]
	must.Get(r.Purge(t.Context(), api.Selection{Run: "run"}))(t)
	r.close()
	must.Do(t, os.WriteFile(r.path(contentFile), older, 0o600))
	must.Do(t, r.open())
	r.holds(api.Erased, actions[0], actions[2])

	// A crash has come after the purge was saved, and after its first piece.
	cutShort := purge{LogKey: r.charter.LogKey, At: api.Time{Time: r.clock}, Entries: entrySet{Size: 5}, Sample: 2}
	must.Do(t, errors.Join(r.purges.save(r.Ledger.files, cutShort), r.store.Erase([]uint64{2})))
	r.restart()
	r.holds(api.Erased, actions...)
}

func TestAPurgeReachesEveryNodeAndTheTablesFile(t *testing.T) {
	r, server, database := newNodeRig(t)
	gone := r.secret("gone")
	r.add(gone)
	r.retire()
	inFile := func() (found bool) {
		server.Exec(database, `CHECKPOINT`)
		server.Exec(database, `SELECT position('the secret of' IN
			pg_read_binary_file(pg_relation_filepath('pocc_content'))) > 0`, &found)
		return found
	}
	if !inFile() {
		t.Fatal("the table's file does not show content")
	}
	guest := must.Get(OpenExisting(r.spare(logKeyFile, AuthorityKeyFile, PolicyFile), r.options))(t)
	must.Get(guest.Purge(t.Context(), api.Selection{}))(t)
	must.Do(t, guest.Close())
	r.holds(api.Erased, gone)
	if inFile() {
		t.Error("the bytes are still in the table's file")
	}
}

func TestStoredContentIsWhatAnErasureDestroys(t *testing.T) {
	r := newRig(t)
	r.addFour()
	r.add(bare(r.secret("unsent")), r.erasure("erasure", schema.Statement{TargetID: "a"}))
	at := func(second time.Duration) api.Time { return api.Time{Time: start.Add(second * time.Second)} }
	want := api.StoredContent{
		Pieces: 3, BytesRemain: r.node != nil, Oldest: at(2), Newest: at(4),
		Agents: api.NameSample{Count: 2, First: []string{alice.DID(), bob.DID()}},
		Runs:   api.NameSample{Count: 2, First: []string{"run", "run2"}},
	}
	if got := must.Get(r.StoredContent(t.Context(), api.Selection{}))(t); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	none := api.StoredContent{BytesRemain: want.BytesRemain}
	if got := must.Get(r.StoredContent(t.Context(), api.Selection{Action: "a"}))(t); !reflect.DeepEqual(got, none) {
		t.Errorf("of erased content: %+v", got)
	}
	_, err := r.StoredContent(t.Context(), api.Selection{Run: "run", Agent: bob.DID()})
	wantCode(t, err, problem.BadRequest)

	for i := range api.MaxNames {
		r.add(r.saying(alice, schema.Action{ID: fmt.Sprint(i), RunID: fmt.Sprint(i)}))
	}
	got := must.Get(r.StoredContent(t.Context(), api.Selection{}))(t)
	if got.Runs.Count != 2+api.MaxNames || len(got.Runs.First) != api.MaxNames {
		t.Errorf("of many runs: %+v", got.Runs)
	}
}

func TestEachErasureIsLogged(t *testing.T) {
	r := rigOf(t, nil)
	var log bytes.Buffer
	r.options.Logger = slog.New(slog.NewTextHandler(&log, nil))
	must.Do(t, r.open())
	r.addFour()
	r.add(r.erasure("one", schema.Statement{TargetID: "b"}), r.erasure("two", schema.Statement{RunID: "run"}))
	must.Get(r.State([]byte(`{"statement": {"type": "content.erase", "agent_id": "` + bob.DID() + `"}}`)))(t)
	must.Do(t, r.Expire(time.Second))
	r.restart()
	r.close()
	for _, want := range []string{
		"erasure=one entry=5 action=b", "erasure=two entry=6 run=run", "entry=7 agent=" + bob.DID(),
		"entry=8 before=2027-01-02T07:00:03.000Z",
	} {
		if strings.Count(log.String(), want) != 1 {
			t.Errorf("%q is not once in the log:\n%s", want, &log)
		}
	}
}

func TestRetentionThatCannotEraseSaysSo(t *testing.T) {
	for why, stop := range map[string]func(*rig){
		"retired": (*rig).retire,
		"on hold": func(r *rig) { must.Do(r.t, r.PutOnHold(func(h *Hold) { h.Why = Behind })) },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := rigOf(t, nil)
			var log bytes.Buffer
			r.clock, r.options.Now, r.options.Retain = time.Now(), nil, 100*time.Minute // on the bubble's clock
			r.options.Logger = slog.New(slog.NewTextHandler(&log, nil))
			must.Do(t, r.open())
			action := r.secret("a")
			r.add(action)
			stop(r)
			failsAfter := func(wait time.Duration) bool {
				<-time.After(wait)
				synctest.Wait()
				return r.RetentionFailing()
			}
			if failsAfter(51 * time.Minute) {
				t.Errorf("%s: it fails with nothing due", why)
			}
			complaint := why + ", and cannot log an erasure; `poccd purge"
			if !failsAfter(51*time.Minute) || !strings.Contains(log.String(), complaint) {
				t.Errorf("%s: with content due, it says only:\n%s", why, &log)
			}
			if r.traces(action.Attached.Data) == nil {
				t.Errorf("%s: it has destroyed content without logging that", why)
			}
			must.Get(r.Purge(t.Context(), api.Selection{Action: "a"}))(t)
			if failsAfter(2 * time.Minute) {
				t.Errorf("%s: it still fails after the purge", why)
			}
		})
	}
}
