//go:build linux && (amd64 || arm64)

package faulttest

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

// mirrored returns the stages of a log, the third of which fills a tile. A mirror replays
// no rules, so the entries can be anything.
var mirrored = sync.OnceValue(func() (stages []forge.Files) {
	signer, _ := merkle.NewSigner("fault.example/mirror", identity.KeyFromSeed([32]byte{1}))
	var entries [][]byte
	for _, size := range []int{2, 3, 260, 261} {
		for len(entries) < size {
			entries = append(entries, fmt.Append(nil, len(entries)))
		}
		stages = append(stages, forge.Log(signer, entries))
	}
	return stages
})

func updateMirror(m *audit.Mirror, log forge.Files) (err error) {
	c := merkle.Checkpoint{Note: string(log[merkle.CheckpointPath])}
	if c.Origin, c.Head, err = merkle.Claims(c.Note); err != nil {
		return err
	}
	m.Keep = 0
	return m.Update(ctx, log, c)
}

func (p *program) mirror(o order) error {
	m, err := audit.OpenMirror(audit.Folder(o.Dir))
	if err != nil {
		return err
	}
	return errors.Join(updateMirror(m, mirrored()[o.Stage]), m.Close())
}

// mirroring promises each stage from the end of its update.
func mirroring(r *run) judge {
	reached := promises[int]{disk: r.disk}
	r.start = func() error { return nil }
	for stage := range mirrored() {
		r.step(func() error {
			_, err := r.child.tell(order{Do: "mirror", Dir: r.dir(), Stage: stage})
			return err
		})
		reached.draft(fmt.Sprint("stage ", stage), func(found int) error {
			if found < stage {
				return fmt.Errorf("the folder is at stage %d", found)
			}
			return nil
		})
		reached.settle()
	}
	return func(t *testing.T, point int, folder func() string) {
		dir := audit.Folder(folder())
		hold(t, stageOf(t, dir), reached.at(point))
		must.Do(t, new(program).mirror(order{Dir: string(dir), Stage: len(mirrored()) - 1}))
		hold(t, stageOf(t, dir), reached.at(math.MaxInt))
	}
}

// stageOf expects the folder to have every tile of its checkpoint. Without one it returns -1.
func stageOf(t *testing.T, dir audit.Folder) int {
	note := must.Get(dir.Claim())(t).Note
	for stage, log := range mirrored() {
		if note != string(log[merkle.CheckpointPath]) {
			continue
		}
		for path, want := range log {
			if got, err := dir.Fetch(ctx, path); string(got) != string(want) {
				t.Fatalf("at stage %d, %s differs (%v)", stage, path, err)
			}
		}
		return stage
	}
	return -1
}
