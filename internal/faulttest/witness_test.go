//go:build linux && (amd64 || arm64)

package faulttest

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

const (
	origin     = "example.com/log"
	branchSize = 12
)

// A branch is one history of a log: for each leaf, the hashes that it completed.
type branch [][]merkle.Hash

// branchAt returns a history that shares only its first leaves with the true one.
func branchAt(shared uint64) (b branch) {
	tree := merkle.NewTree()
	for i := range uint64(branchSize) {
		b = append(b, tree.Append(merkle.LeafHash(fmt.Append(nil, i, i < shared))))
	}
	return b
}

func (b branch) ReadHashes(ids []merkle.NodeID) (hashes []merkle.Hash, _ error) {
	for _, id := range ids {
		hashes = append(hashes, b[merkle.LastLeaf(id)][id.Level])
	}
	return hashes, nil
}

func (b branch) request(t *testing.T, signer *merkle.Signer, old, size uint64) witness.Request {
	head := must.Get(merkle.LoadTree(b, size))(t).Head()
	return witness.Request{Old: old, Proof: must.Get(merkle.ProveConsistency(b, old, size))(t), Note: signer.Sign(head).Note}
}

type reopenedWitness struct {
	*witness.Witness
	t   *testing.T
	key string
}

func witnessing(r *run) judge {
	t, p := r.t, &promises[reopenedWitness]{disk: r.disk}
	signer, truth := must.Get(merkle.NewSigner(origin, alice))(t), branchAt(branchSize)
	var url string
	var cosigned uint64
	r.start = func() (err error) {
		if url, err = r.child.tell(order{Do: "witness", Dir: r.dir(), LogKey: signer.LogKey}); err != nil {
			return err
		}
		key := strings.TrimSpace(string(must.Get(outbound.Get(ctx, url))(t)))
		p.draft("the key that it has shown", func(w reopenedWitness) error {
			if w.key != key {
				return errors.New("it has another")
			}
			return nil
		})
		p.settle()
		return nil
	}
	post := func(request witness.Request) error {
		_, err := outbound.Post(ctx, url+"/add-checkpoint", "text/plain", request.Marshal())
		return err
	}
	var wanted uint64
	offer := func() error {
		size := wanted
		err := post(truth.request(t, signer, cosigned, size))
		if conflict, ok := errors.AsType[*outbound.StatusError](err); ok && conflict.Status == http.StatusConflict {
			err = post(truth.request(t, signer, must.Get(strconv.ParseUint(strings.TrimSpace(conflict.Body), 10, 64))(t), size))
		}
		if err == nil {
			cosigned = size
			p.draft(fmt.Sprint("its cosignature at size ", size), func(w reopenedWitness) error { return w.refusesRival(signer, size) })
			p.settle()
		}
		return err
	}
	// A witness needs no restart: it reads its file again.
	r.afterFailure = func(call) {
		if cosigned > 0 {
			note := must.Get(outbound.Get(ctx, url+"/"+witness.LogID(origin)+"/checkpoint"))(t)
			if _, head, _ := merkle.Claims(string(note)); head.Size < cosigned {
				t.Fatalf("it shows %d entries, and has cosigned %d", head.Size, cosigned)
			}
		}
		r.disk.mend()
		must.Do(t, offer())
		r.recovered = r.disk.now()
	}

	r.step(r.launch)
	for _, wanted = range []uint64{1, 3, 3, 6} {
		r.step(offer)
	}
	if post(branchAt(5).request(t, signer, 6, 6)) == nil { // it stores the evidence
		t.Fatal("it has cosigned a fork")
	}
	r.restart()
	wanted = 9
	r.step(offer)

	return func(t *testing.T, point int, folder func() string) {
		w, f, err := openWitness(folder(), signer.LogKey)
		must.Do(t, err)
		defer f.Close()
		hold(t, reopenedWitness{w, t, f.Cosigner.Key}, p.at(point))
		_, err = w.Add(truth.request(t, signer, 0, branchSize))
		if held, ok := errors.AsType[*witness.SizeError](err); ok {
			_, err = w.Add(truth.request(t, signer, held.Size, branchSize))
		}
		must.Do(t, err)
	}
}

// refusesRival offers a history that differs in the last leaf of a size, from each size
// to which the witness might have fallen back.
func (w reopenedWitness) refusesRival(signer *merkle.Signer, size uint64) error {
	rival := branchAt(size - 1)
	for old := range size + 1 {
		if _, err := w.Add(rival.request(w.t, signer, old, branchSize)); err == nil {
			return fmt.Errorf("it has cosigned a fork from size %d", old)
		}
	}
	return nil
}
