package httpapi_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

// A misconduct answers in the place of an honest witness.
type misconduct func(honest http.Handler, w http.ResponseWriter, r *http.Request)

func hangs(_ http.Handler, _ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the caller leave
	<-r.Context().Done()
}

func hangsUp(http.Handler, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// A witnessedSite needs two of its three witnesses.
type witnessedSite struct {
	site
	witnesses []*ledgertest.Witness
	conduct   *[3]atomic.Pointer[misconduct]
}

func newWitnessedSite(t *testing.T, timing witness.Timing) witnessedSite {
	s := witnessedSite{site: newSite(t, httpapi.Options{Witnessing: timing}), conduct: new([3]atomic.Pointer[misconduct])}
	s.witnesses = s.AddWitnesses(3, "", func(i int, honest http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if instead := s.conduct[i].Load(); instead != nil && *instead != nil {
				(*instead)(honest, w, r)
			} else {
				honest.ServeHTTP(w, r)
			}
		})
	})
	t.Cleanup(func() { s.Witnesses.Close() }) // before the witnesses, which wait for calls that hang
	return s
}

// set gives the last witnesses their conduct, of which nil is honest.
func (s witnessedSite) set(conduct ...misconduct) {
	for i := range conduct {
		s.conduct[len(s.conduct)-len(conduct)+i].Store(&conduct[i])
	}
}

// proves checks that an answer proves an entry under a checkpoint with the quorum.
func (s witnessedSite) proves(note string, index uint64, hashes []merkle.Hash) merkle.Checkpoint {
	s.t.Helper()
	proof := must.Get(s.Server.Ledger.ProofFiles(s.Server.Ledger.Checkpoint(), index))(s.t)[0]
	proof.Checkpoint, proof.Hashes = note, hashes
	return must.Get(proof.Check(s.Config.Policy))(s.t)
}

func (s witnessedSite) appendWitnessed(id string) merkle.Checkpoint {
	s.t.Helper()
	a := jsonOf[api.Appended](s.post("/v1/actions?witnessed=true", s.sign(alice, id)), 201)
	return s.proves(a.Checkpoint, a.Index, a.Inclusion)
}

func (s witnessedSite) proveWitnessed(id string) merkle.Checkpoint {
	s.t.Helper()
	file := s.get("/v1/actions/"+id+"/proof?witnessed=true").is(200, "text/plain; charset=utf-8")
	return must.Get(client.VerifyProof(s.Config.Policy, file))(s.t).Checkpoint
}

func jsonOf[T any](a answer, status int) (value T) {
	a.t.Helper()
	must.Do(a.t, json.Unmarshal(a.is(status, "application/json"), &value))
	return value
}

func TestEachRouteCanWaitForTheQuorum(t *testing.T) {
	s, added := newWitnessedSite(t, witness.Timing{}), 0
	// Each question follows an entry that the witnesses have had no time to see.
	add := func() string {
		added++
		s.post("/v1/actions", s.sign(bob, fmt.Sprint(added))).object(201)
		return fmt.Sprint(added)
	}
	s.appendWitnessed("a")
	add()
	again := jsonOf[api.Appended](s.post("/v1/actions?witnessed=true", s.sign(alice, "a")), 200)
	s.proves(again.Checkpoint, again.Index, again.Inclusion)

	batch := jsonOf[api.Batch](s.post("/v1/actions/batch?witnessed=true&proofs=true", s.sign(alice, "b")+"\n"+s.sign(alice, "a")), 200)
	for i := range 2 {
		s.proves(batch.Checkpoint, batch.Results[i].Index, batch.Results[i].Inclusion)
	}
	batch = jsonOf[api.Batch](s.post("/v1/actions/batch?witnessed=true", s.sign(alice, "c")), 200)
	if must.Get(s.Config.Policy.Open(batch.Checkpoint))(t).Size <= batch.Results[0].Index || batch.Results[0].Inclusion != nil {
		t.Errorf("without proofs: %+v", batch)
	}

	statement := must.Get(s.Dial().Authority().Sign(client.EraseAgent(bob.DID())))(t)
	stated := jsonOf[api.Stated](s.post("/v1/statements?witnessed=true", string(statement.Submission())), 201)
	s.proves(stated.Checkpoint, stated.Index, stated.Inclusion)

	s.proveWitnessed(add())
	add()
	if got := must.Get(s.Config.Policy.Open(string(s.get("/checkpoint?witnessed=true").body)))(t); got.Head != s.Server.Ledger.Checkpoint().Head {
		t.Errorf("the checkpoint has only %d entries", got.Size)
	}
	found := jsonOf[api.Found](s.get("/v1/actions/"+add()+"?witnessed=true&proofs=true"), 200)
	s.proves(found.Checkpoint, found.Index, found.Inclusion)
	add()
	page := jsonOf[api.Page](s.get("/v1/actions?witnessed=true&proofs=true"), 200)
	for i := range s.Server.Ledger.Checkpoint().Size {
		s.proves(page.Checkpoint, i, page.Items[i].Inclusion)
	}

	events := s.follow("witnessed=true&proofs=true")
	must.Get(events.block())(t) // the mark
	for range 3 {
		add()
		must.Do(t, json.Unmarshal(must.Get(events.block())(t), &found))
		s.proves(found.Checkpoint, s.Server.Ledger.Checkpoint().Size-1, found.Inclusion)
	}
}

func TestABadRequestToWaitLogsNothing(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for _, path := range []string{"/v1/actions", "/v1/actions/batch"} {
		s.post(path+"?witnessed=please", s.sign(alice, "a")).problem(400, "bad_request")
	}
	s.get("/checkpoint?witnessed=please").problem(400, "bad_request")
	for _, empty := range []string{"", "[]"} {
		if got := s.post("/v1/actions/batch?witnessed=true", empty); got.status/100 != 4 {
			t.Errorf("an empty batch: %d %s", got.status, got.body)
		}
	}
	// With no quorum in the policy, the log's own signature is all there is to wait for.
	witnessedSite{site: s}.appendWitnessed("a")
}

func TestWithoutAQuorumOnlyThoseWhoAskAreRefused(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{Patience: 20 * time.Millisecond})
	s.set(hangs, hangsUp)
	for path, id := range map[string]string{"/v1/actions": "a", "/v1/actions/batch": "b"} {
		refused := s.post(path+"?witnessed=true", s.sign(alice, id))
		refused.hasHeader("Retry-After", "1")
		if detail := refused.problem(503, "unavailable").text("detail"); !strings.Contains(detail, "the append is in the log") {
			t.Errorf("%s says: %s", path, detail)
		}
		s.post("/v1/actions", s.sign(alice, id)).object(200)
	}
	for _, path := range []string{"/checkpoint", "/v1/actions/a/proof", "/v1/actions/a", "/v1/actions", "/v1/feed"} {
		s.get(path+"?witnessed=true").problem(503, "unavailable")
		if got := s.do("HEAD", path, nil); got.status != 200 {
			t.Errorf("%s, without waiting: %d", path, got.status)
		}
	}
}

func TestAWaiterHoldsUpNoOtherAppend(t *testing.T) {
	s, back := newWitnessedSite(t, witness.Timing{Patience: time.Hour}), make(chan struct{})
	s.set(hangs, func(honest http.Handler, w http.ResponseWriter, r *http.Request) {
		select {
		case <-back:
			honest.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	})
	_, logged := s.Server.Ledger.Watch()
	agent := s.Dial().Agent(bob)
	var waiter errgroup.Group
	waiter.Go(func() error {
		_, err := agent.Record(t.Context(), client.Assert(client.Text("waits")))
		return err
	})
	<-logged
	for i := range 5 {
		s.post("/v1/actions", s.sign(alice, fmt.Sprint(i))).object(201)
	}
	close(back)
	must.Do(t, waiter.Wait())
}

func TestConcurrentAppendsAllGetTheirQuorum(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{})
	var writers errgroup.Group
	for i := range 16 {
		config := s.Config
		if i%4 == 0 {
			config.Policy = config.Policy.WithoutQuorum()
		}
		agent := must.Get(client.Dial(t.Context(), config))(t).Agent(alice)
		writers.Go(func() (err error) {
			for n := 0; n < 8 && err == nil; n++ {
				_, err = agent.Record(t.Context(), client.Assert(client.Text("at once")))
			}
			return err
		})
	}
	must.Do(t, writers.Wait())
}

func TestAnOldEntryIsProvedAfterARestartWithWitnessesDown(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{})
	held := s.appendWitnessed("old")
	s.set(hangsUp, hangsUp, hangsUp)
	s.post("/v1/actions", s.sign(alice, "new")).object(201)
	s.Restart()
	if got := s.proveWitnessed("old"); got.Head != held.Head {
		t.Errorf("it is proved in a tree of %d", got.Size)
	}
	s.set(nil, nil)
	s.proveWitnessed("new")
}

func TestAnIdleLedgerRenewsItsCosignatures(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{Refresh: 20 * time.Millisecond})
	s.appendWitnessed("a")
	asked := make(chan struct{})
	s.set(func(honest http.Handler, w http.ResponseWriter, r *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		honest.ServeHTTP(w, r)
	})
	for range 3 {
		select {
		case <-asked:
		case <-time.After(time.Minute):
			t.Fatal("the witness is not asked again")
		}
	}
}

func TestAPolicyThatTheLedgerCannotMeetIsRefused(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{})
	s.Stop()
	path := filepath.Join(s.Dir, ledger.PolicyFile)
	policy, a, b := string(must.Get(os.ReadFile(path))(t)), s.witnesses[0].URL+"\n", s.witnesses[1].URL+"\n"
	for want, edit := range map[string]*strings.Replacer{
		"cannot meet its quorum":       strings.NewReplacer(a, "\n", b, "\n"),
		"the witness w1: the URL must": strings.NewReplacer(a, "w1.example.com\n"),
	} {
		must.Do(t, os.WriteFile(path, []byte(edit.Replace(policy)), 0o644))
		if _, err := httpapi.Open(s.Dir, httpapi.Options{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	must.Do(t, os.WriteFile(path, []byte(strings.Replace(policy, a, "\n", 1)), 0o644))
	s.Restart()
	s.appendWitnessed("a")
}
