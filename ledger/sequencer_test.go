package ledger

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A hookedStore lets a test decide what becomes of each write, and delay reads
// of hashes.
type hookedStore struct {
	store
	write      func(entries int, land func() error) error
	beforeRead func()
}

func (s *hookedStore) Commit(c change) error {
	return s.write(len(c.Entries), func() error { return s.store.Commit(c) })
}

func (s *hookedStore) ReadHashes(ids []merkle.NodeID) ([]merkle.Hash, error) {
	if s.beforeRead != nil {
		s.beforeRead()
	}
	return s.store.ReadHashes(ids)
}

// A stall holds back the end of every write, after it has landed, until release
// is closed. It works inside a synctest bubble.
type stall struct {
	*hookedStore
	release chan struct{}
	commits []int // the entries in each
	err     error // what each write then returns
}

func (r *rig) stall() *stall {
	s := &stall{release: make(chan struct{})}
	s.hookedStore = &hookedStore{store: r.store, write: func(entries int, land func() error) error {
		err := land()
		s.commits = append(s.commits, entries)
		<-s.release
		return errors.Join(err, s.err)
	}}
	r.store = s.hookedStore
	return s
}

// A pending is an append on another goroutine.
type pending struct {
	api.Appended
	err  error
	done bool
}

// begin returns when the append has ended, or can get no further.
func begin(l *Ledger, action *schema.Signed) *pending {
	p := &pending{}
	go func() {
		p.Appended, p.err = l.Append(action)
		p.done = true
	}()
	synctest.Wait()
	return p
}

func (s *stall) end() {
	close(s.release)
	synctest.Wait()
}

func TestFailedWrite(t *testing.T) {
	for _, landed := range []bool{false, true} {
		t.Run(fmt.Sprint("landed=", landed), func(t *testing.T) {
			r := newRig(t)
			actions := r.fill(1)
			before, writes := r.answers(actions), 0
			r.store = &hookedStore{store: r.store, write: func(_ int, land func() error) error {
				if writes++; landed {
					return errors.Join(land(), errors.New("the sync failed"))
				}
				return errors.New("the disk is full")
			}}
			// Logged, it would change the state of what is there.
			revision := r.sign(alice, schema.Action{ID: "absent", Type: schema.Revise, OriginalID: "revision0"})
			for _, action := range []*schema.Signed{revision, revision, r.assertion("later")} {
				_, err := r.Append(action)
				wantCode(t, err, problem.Unavailable)
			}
			wantCode(t, r.Health(), problem.Unavailable)
			if writes != 1 || !maps.Equal(r.answers(actions), before) {
				t.Errorf("%d writes, and reads now give %v", writes, r.answers(actions))
			}

			r.restart()
			must.Do(t, r.Health())
			if got := must.Get(r.Append(revision))(t); got.Duplicate != landed || got.Index != 7 || r.Checkpoint().Size != 8 {
				t.Errorf("the retry gave %+v", got)
			}
		})
	}
}

func TestAppendsWaitingBehindAFailedWriteAreNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		s := r.stall()
		s.err = errors.New("the sync failed")
		first, second := begin(r.Ledger, r.assertion("a")), begin(r.Ledger, r.assertion("b"))
		s.end()
		wantCode(t, first.err, problem.Unavailable)
		wantCode(t, second.err, problem.Unavailable)
		if len(s.commits) != 1 {
			t.Errorf("commits of %v entries", s.commits)
		}
	})
}

func TestWaitingAppendsShareTheNextCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		s := r.stall()
		a, b := r.assertion("a"), r.assertion("b", "a")
		var all []*pending
		for _, action := range []*schema.Signed{a, b, r.assertion("refused", "absent"), r.assertion("c", "b"), b, a} {
			all = append(all, begin(r.Ledger, action))
		}
		if slices.ContainsFunc(all, func(p *pending) bool { return p.done }) {
			t.Error("an append was answered before its commit had ended")
		}
		s.end()
		var got []string
		for _, p := range all {
			got = append(got, fmt.Sprint(p.Index, p.Duplicate, p.err != nil, p.Checkpoint == r.Checkpoint().Note))
		}
		// index, duplicate, refused, under the last checkpoint
		want := []string{"1 false false false", "2 false false true", "0 false true false", "3 false false true", "2 true false true", "1 true false true"}
		if !slices.Equal(got, want) || !slices.Equal(s.commits, []int{1, 2}) {
			t.Errorf("answers %q from commits of %v entries", got, s.commits)
		}
	})
}

func TestNothingIsServedPastThePublishedHead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		actions := r.fill(1)
		before, s := r.answers(actions), r.stall()
		begin(r.Ledger, r.sign(alice, schema.Action{ID: "absent", Type: schema.Revise, OriginalID: "revision0", RunID: "run1"}))
		defer s.end()
		if size := must.Get(s.store.(*fileStore).Size())(t); size != 8 {
			t.Fatalf("the store has %d entries, so the write has not landed", size)
		}
		if got := r.answers(actions); !maps.Equal(got, before) {
			t.Errorf("reads changed to %v", got)
		}
		_, err := r.ProveInclusion(7, 8)
		wantCode(t, err, problem.BadRequest)
		_, err = r.ProveConsistency(1, 8)
		wantCode(t, err, problem.BadRequest)
		for _, level := range []int{0, merkle.EntryLevel} {
			_, err = r.ReadTile(merkle.TileAt(8, level, 0))
			wantCode(t, err, problem.NotFound)
		}
	})
}

func TestRacingClaimsHaveOneWinner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		s := r.stall()
		begin(r.Ledger, r.sign(alice, schema.Action{ID: "offer", Type: schema.Delegate, DelegateID: schema.Offer}))
		var claims []*pending
		for i := range 5 {
			claim := schema.Action{ID: fmt.Sprint("claim", i), Statement: &schema.Statement{Type: schema.TaskClaim, TaskID: "offer"}}
			claims = append(claims, begin(r.Ledger, r.sign(identity.KeyFromSeed([32]byte{9, byte(i)}), claim)))
		}
		s.end()
		must.Do(t, claims[0].err)
		for _, loser := range claims[1:] {
			if winner := wantCode(t, loser.err, problem.AlreadyClaimed).Winner; winner != "claim0" {
				t.Errorf("lost to %q", winner)
			}
		}
	})
}

func TestCloseAnswersWhatWasAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		l, s, proofs := r.Ledger, r.stall(), make(chan struct{})
		s.beforeRead = func() { <-proofs } // Close must outwait the proofs too
		accepted := []*pending{begin(l, r.assertion("writing")), begin(l, r.assertion("waiting"))}
		closed := make(chan error)
		go func() { closed <- l.Close() }()
		synctest.Wait()
		during := begin(l, r.assertion("during"))
		s.end()
		close(proofs)
		r.Ledger = nil
		must.Do(t, <-closed)

		wantCode(t, during.err, problem.Unavailable)
		wantCode(t, begin(l, r.assertion("after")).err, problem.Unavailable)
		for i, p := range accepted {
			if p.err != nil || p.Index != uint64(i+1) || len(p.Inclusion) == 0 {
				t.Errorf("append %d got %+v", i, p)
			}
		}
		if must.Do(t, r.open()); r.Checkpoint().Size != 3 {
			t.Errorf("the log has %d entries", r.Checkpoint().Size)
		}
	})
}

func TestFullQueueTurnsAppendsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		s := r.stall()
		begin(r.Ledger, r.assertion("a"))
		r.queue.actions = maxWaiting - 1
		fits, over := begin(r.Ledger, r.assertion("b")), begin(r.Ledger, r.assertion("c"))
		s.end()
		must.Do(t, fits.err)
		wantCode(t, over.err, problem.Unavailable)
		r.add(r.assertion("c"))
	})
}

func TestRefusedBatchLeavesNothing(t *testing.T) {
	r := newRig(t)
	actions := r.fill(1)
	before := r.answers(actions)
	revise := func(id string) *schema.Signed {
		return r.sign(alice, schema.Action{ID: id, Type: schema.Revise, OriginalID: "revision0", RunID: "run1"})
	}
	_, err := r.AppendBatch([]*schema.Signed{
		revise("absent"), r.assertion("effect", "cause"), r.assertion("cause", "nowhere"), revise("second"), actions[0],
	}, api.AllProofs)
	var got []string
	for _, member := range wantCode(t, err, problem.UnknownReference).Errors {
		got = append(got, fmt.Sprint(member.Position, " ", member.Code))
	}
	if want := []string{"2 unknown_reference", "3 already_superseded"}; !slices.Equal(got, want) {
		t.Errorf("failures %q, want %q", got, want)
	}
	if after := r.answers(actions); !maps.Equal(after, before) {
		t.Errorf("reads changed to %v", after)
	}
	// Neither the id nor the head of the chain is still taken.
	if results := r.add(revise("second"), r.assertion("absent")); results[0].Index != 7 || results[1].Duplicate {
		t.Errorf("then got %+v", results)
	}
}

func TestClockThatStepsBack(t *testing.T) {
	r := newRig(t)
	latest := start.Add(time.Minute)
	r.clock = latest.Add(999 * time.Microsecond)
	r.add(r.assertion("before"))
	r.clock = start
	for _, id := range []string{"after", "after a restart"} {
		if got := r.add(r.assertion(id))[0].ReceivedAt; !got.Equal(latest) || !r.Info().Time.Equal(latest) {
			t.Errorf("%s: received at %v with the ledger's time at %v, want %v", id, got, r.Info().Time, latest)
		}
		r.restart()
	}
	// Skew is measured from the ledger's time, or an auditor would judge otherwise.
	r.clock = latest.Add(-maxSkew - time.Second)
	_, err := r.Append(r.assertion("on time by the clock"))
	wantCode(t, err, problem.TimestampSkew)
}

func TestRulesBeyondThisReleaseAreRefused(t *testing.T) {
	r := newRig(t)
	authority := must.Get(identity.ReadKey(r.path(AuthorityKeyFile)))(t)
	_, err := r.Append(r.sign(authority, schema.Action{ID: "upgrade", Statement: &schema.Statement{Type: schema.LedgerRules, Rules: 99}}))
	if field := wantCode(t, err, problem.InvalidTransition).Field; field != "/statement/rules" {
		t.Errorf("field %q", field)
	}
}
