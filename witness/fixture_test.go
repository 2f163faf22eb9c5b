package witness_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

const origin = "ledger.example.com/test"

var (
	logKey = identity.KeyFromSeed([32]byte{1})
	logID  = witness.LogID(origin)
	quiet  = slog.New(slog.DiscardHandler)
)

// A memLog is a [witness.Log]. All have one key and one first entry, and logs of
// different branches part after that.
type memLog struct {
	*merkle.Signer
	t      *testing.T
	branch string

	mu     sync.Mutex
	hashes [][]merkle.Hash
	grown  chan struct{}
}

func newLog(t *testing.T, branch string, size uint64) *memLog {
	l := &memLog{Signer: must.Get(merkle.NewSigner(origin, logKey))(t), t: t, branch: branch, grown: make(chan struct{})}
	l.growTo(size)
	return l
}

func (l *memLog) growTo(size uint64) {
	newest, _ := l.Watch()
	tree := must.Get(merkle.LoadTree(l, newest.Size))(l.t)
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := len(l.hashes); uint64(i) < size; i++ {
		l.hashes = append(l.hashes, tree.Append(merkle.LeafHash([]byte(strings.Repeat(l.branch, i)))))
	}
	close(l.grown)
	l.grown = make(chan struct{})
}

func (l *memLog) ReadHashes(ids []merkle.NodeID) (hashes []merkle.Hash, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		hashes = append(hashes, l.hashes[merkle.LastLeaf(id)][id.Level])
	}
	return hashes, nil
}

func (l *memLog) at(size uint64) merkle.Checkpoint {
	return l.Sign(must.Get(merkle.LoadTree(l, size))(l.t).Head())
}

func (l *memLog) Watch() (merkle.Checkpoint, <-chan struct{}) {
	l.mu.Lock()
	size, grown := len(l.hashes), l.grown
	l.mu.Unlock()
	return l.at(uint64(size)), grown
}

func (l *memLog) ProveConsistency(from, to uint64) ([]merkle.Hash, error) {
	return merkle.ProveConsistency(l, from, to)
}

func (l *memLog) ProveInclusion(index, size uint64) ([]merkle.Hash, error) {
	proofs, err := merkle.ProveInclusion(l, size, index)
	if err != nil {
		return nil, err
	}
	return proofs[0], nil
}

func (l *memLog) request(from, to uint64) witness.Request {
	return witness.Request{Old: from, Proof: must.Get(l.ProveConsistency(from, to))(l.t), Note: l.at(to).Note}
}

// A disk is a [witness.Store] on which a write can fail, and the power too.
type disk struct {
	// files is what a reader sees, and durable what a power cut leaves.
	files, durable sync.Map
	// before, if set, runs before each write, and can fail it.
	before func() (lands bool, _ error)
}

var errDisk = errors.New("the disk at /secret is full")

func (d *disk) Read(name string) ([]byte, error) {
	if data, ok := d.files.Load(name); ok {
		return []byte(data.(string)), nil
	}
	return nil, fs.ErrNotExist
}

func (d *disk) Write(name string, data []byte) (err error) {
	lands := true
	if d.before != nil {
		lands, err = d.before()
	}
	if lands {
		d.files.Store(name, string(data))
	}
	if err == nil {
		d.durable.Store(name, string(data))
	}
	return err
}

func (d *disk) afterPowerCut() *disk {
	after := new(disk)
	for name, data := range d.durable.Range {
		_ = after.Write(name.(string), []byte(data.(string))) // it has no fault
	}
	return after
}

// A post is a witness of the log, as its callers see it.
type post struct {
	*witness.Witness
	t        *testing.T
	disk     *disk
	cosigner *merkle.Cosigner
	// policy takes only what this witness has cosigned.
	policy *merkle.Policy
}

func newPost(t *testing.T, number int, d *disk, others ...*merkle.Policy) post {
	cosigner := must.Get(merkle.NewCosigner(fmt.Sprint("w", number), identity.KeyFromSeed([32]byte{2, byte(number)})))(t)
	policy := must.Get(merkle.ParsePolicy(fmt.Appendf(nil, "log %s\nwitness w %s\nquorum w\n", newLog(t, "", 0).LogKey, cosigner.Key)))(t)
	return post{must.Get(witness.New(cosigner, d, quiet, append(others, policy)...))(t), t, d, cosigner, policy}
}

func (p post) call(method, path, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	p.Handler().ServeHTTP(answer, httptest.NewRequest(method, path, strings.NewReader(body)))
	return answer
}

// offer checks the status, and that only a 200 comes with a signature, and a good one.
func (p post) offer(r witness.Request, status int) string {
	p.t.Helper()
	answer := p.call("POST", "/add-checkpoint", string(r.Marshal()))
	body := answer.Body.String()
	if answer.Code != status || strings.Contains(body, "— ") != (status == 200) {
		p.t.Fatalf("got %d %q, want %d", answer.Code, body, status)
	}
	if status == 200 {
		must.Get(p.policy.Open(r.Note + body))(p.t)
	}
	return body
}

// holds checks what the witness shows to monitors.
func (p post) holds(want merkle.Checkpoint) {
	p.t.Helper()
	shown := p.call("GET", "/"+logID+"/checkpoint", "").Body.String()
	if got, err := p.policy.Open(shown); err != nil || got.Bare() != want.Note {
		p.t.Fatalf("it shows %q, want %q: %v", shown, want.Note, err)
	}
}

// fork returns the sizes in the witness's evidence, verified, or zeros if it has none.
func (p post) fork() (sizes [2]uint64) {
	p.t.Helper()
	answer := p.call("GET", "/"+logID+"/fork", "")
	if answer.Code == 404 {
		return sizes
	}
	older, newer, err := must.Get(merkle.ParseFork(answer.Body.Bytes()))(p.t).Check(p.policy)
	must.Do(p.t, errors.Join(err, p.policy.CheckQuorum(older)))
	return [2]uint64{older.Size, newer.Size}
}
