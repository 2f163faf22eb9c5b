package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// postgres is the server of the rigs within [TestOnPostgreSQL].
var postgres *pgtest.Server

// TestOnPostgreSQL runs every test again that knows no file of a store, and needs no fake time.
func TestOnPostgreSQL(t *testing.T) {
	postgres = pgtest.Start(t)
	for _, test := range []func(*testing.T){
		TestOnlyOneOfRivalChangesLands, TestAnUnknownOutcomeIsNeverGuessed, TestAnErasureInDoubtIsCarriedOut,
		TestAClockFarAheadWaitsForAnother, TestTimeThatHasPassedIsNoJump,
		TestContentSentWithItsActionOrLater, TestRefusalLeavesNoContent, TestPageOmitsTheContentThatItHasNoRoomFor,
		TestErasureCoversWhatItNamesAndNoMore, TestErasureSparesTheSameTextElsewhere, TestErasureBarsContentThatWasNeverStored,
		TestErasureOfMoreThanOneStep, TestExpire, TestReadsAndSendsRacingAnErasure,
		TestFiltersAloneAndInPairs, TestCursor, TestPageThatRunsOutOfBudgetLosesNothing, TestOverdueGoesByTheLedgersClock,
		TestRefusedBatchLeavesNothing, TestClockThatStepsBack, TestRulesBeyondThisReleaseAreRefused,
		TestRotationRacingWithAppends,
		TestPurgeCoversWhatItNamesAndNoMore, TestPurgedContentCannotBeSentAgain, TestStoredContentIsWhatAnErasureDestroys,
		TestEachErasureIsLogged, TestAConditionThatFailsWithAPlainErrorLogsNothing,
	} {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
		t.Run(name, test)
	}
}

func TestOnlyOneOfRivalChangesLands(t *testing.T) {
	r := newRig(t)
	gun := make(chan struct{})
	var rivals sync.WaitGroup
	var winner atomic.Pointer[[]byte]
	for i := range 8 {
		entries, tree := [][]byte{schema.Entry{Action: r.assertion(fmt.Sprint(i)), ReceivedAt: r.clock}.Bytes()}, r.tree.Clone()
		c := change{From: tree.Head(), Entries: entries, Hashes: extend(tree, entries)}
		c.To = tree.Head()
		rivals.Go(func() {
			if <-gun; r.store.Commit(c) == nil && winner.Swap(&entries[0]) != nil {
				t.Error("two changes from one head have landed")
			}
		})
	}
	close(gun)
	rivals.Wait()
	if r.restart(); r.Checkpoint().Size != 2 || string(must.Get(r.store.ReadEntries([]uint64{1}))(t)[0]) != string(*winner.Load()) {
		t.Errorf("the log has %d entries, or another than the winner's", r.Checkpoint().Size)
	}
}

// A folder has to be opened again to find out, and a database is asked.
func TestAnUnknownOutcomeIsNeverGuessed(t *testing.T) {
	for _, landed := range []bool{false, true} {
		r := newRig(t)
		action, rival := r.secret("a"), r.secret("b")
		r.failNextWrite(landed)
		got, err := r.Append(action)
		if r.node == nil {
			wantCode(t, err, problem.Unavailable)
			r.restart()
			got, err = r.Append(action)
		}
		if must.Do(t, err); got.Index != 1 || got.Duplicate != (landed && r.node == nil) || r.add(rival)[0].Index != 2 {
			t.Errorf("landed %t: got %+v", landed, got.Result)
		}
		r.holds(api.Stored, action, rival)
	}
}

func TestAnErasureInDoubtIsCarriedOut(t *testing.T) {
	for _, landed := range []bool{false, true} {
		r := newRig(t)
		gone, kept := r.secret("gone"), r.secret("kept")
		r.add(gone, kept)
		erasure := r.erasure("erasure", schema.Statement{TargetID: "gone"})
		r.failNextWrite(landed)
		got, err := r.Append(erasure)
		if r.node == nil {
			wantCode(t, err, problem.Unavailable)
			r.restart()
			got, err = r.Append(erasure)
		}
		if must.Do(t, err); got.Index != 3 || bytes.Contains(r.files()[contentFile], gone.Attached.Data) {
			t.Errorf("landed %t: it is entry %d, or the bytes are still there", landed, got.Index)
		}
		r.holds(api.Erased, gone)
		r.holds(api.Stored, kept)
	}
}

func (r *rig) failNextWrite(landed bool) {
	var failed bool
	r.writing.Lock()
	defer r.writing.Unlock()
	r.store = &hookedStore{store: r.store, write: func(_ int, land func() error) (err error) {
		if failed || landed {
			err = land()
		}
		if !failed {
			if failed, err = true, errors.New("the write failed"); r.node != nil {
				err = pgstore.ErrUnreachable
			}
		}
		return err
	}}
}
