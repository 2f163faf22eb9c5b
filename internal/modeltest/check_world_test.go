package modeltest

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A world is a server and a model that have been sent the same.
type world struct {
	t      *testing.T
	g      *generator
	model  *model
	server *ledgertest.Ledger
	// signer has the server's log key, to forge with.
	signer *merkle.Signer
	clock  atomic.Int64 // Unix nanoseconds
	seen   tally
}

func newWorld(t *testing.T, seed uint64, seen tally, store string) *world {
	w, start := &world{t: t, seen: seen}, time.Date(2027, time.January, 2, 7, 0, 0, 0, time.UTC)
	w.clock.Store(start.UnixNano())
	w.server = ledgertest.Start(t, httpapi.Options{Ledger: ledger.Options{Store: store, Origin: origin, Now: w.readClock, FoldAfter: 100}})
	w.g = newGenerator(seed, w.server.Authority)
	w.signer = must.Get(merkle.NewSigner(origin, must.Get(identity.ReadKey(filepath.Join(w.server.Dir, "log.key")))(t)))(t)

	var found api.Found
	w.get("/v1/actions/pocc:genesis", &found)
	genesis := &action{raw: found.Action, signer: w.server.Authority.DID()}
	must.Do(t, json.Unmarshal(genesis.raw, &genesis.Action))
	w.model = newModel(genesis.signer)
	w.model.apply(genesis, start)
	return w
}

func (w *world) readClock() time.Time { return time.Unix(0, w.clock.Load()).UTC() }

// now is the ledger's time, by the model.
func (w *world) now() time.Time { return w.model.time(w.readClock()) }

func (w *world) restart() {
	w.server.Stop()
	if w.g.chance(40) {
		must.Do(w.t, os.Remove(filepath.Join(w.server.Dir, "index.db")))
		w.seen.note("index deleted")
	} else {
		w.seen.note("index kept")
	}
	w.server.Restart()
}

// request fills in answer, or returns the refusal. It does without package
// client, which would not send what is invalid.
func (w *world) request(method, path string, body []byte, answer any) (status int, refusal *problem.Error) {
	w.t.Helper()
	return w.send(w.newRequest(method, path, body), answer)
}

func (w *world) newRequest(method, path string, body []byte) *http.Request {
	return must.Get(http.NewRequestWithContext(w.t.Context(), method, w.server.Config.URL+path, bytes.NewReader(body)))(w.t)
}

func (w *world) send(request *http.Request, answer any) (status int, refusal *problem.Error) {
	w.t.Helper()
	request.Header.Set("Authorization", "Bearer "+w.server.Config.Token)
	response, err := w.server.Config.Transport.RoundTrip(request)
	must.Do(w.t, err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		refusal = new(problem.Error)
		answer = refusal
	}
	must.Do(w.t, json.UnmarshalRead(response.Body, answer))
	return response.StatusCode, refusal
}

func (w *world) get(path string, answer any) {
	w.t.Helper()
	if _, refusal := w.request(http.MethodGet, path, nil, answer); refusal != nil {
		w.t.Fatalf("GET %s: %v", path, refusal)
	}
}

// getNothing expects that the ledger does not know what a path names.
func (w *world) getNothing(path string) {
	w.t.Helper()
	if status, _ := w.request(http.MethodGet, path, nil, new(any)); status != http.StatusNotFound {
		w.t.Fatalf("GET %s: status %d for what the model does not have", path, status)
	}
	w.seen.note("not found")
}
