//go:build linux && (amd64 || arm64)

package faulttest

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
)

// folderName has two levels, since the product makes both.
const folderName = "var/data"

// A workload takes a program through its life, and returns the judge of what that has left.
type workload func(*run) judge

// A judge holds a folder to what had been promised after some number of calls. Each
// call of folder gives it another copy.
type judge func(t *testing.T, point int, folder func() string)

// A run is one pass of a workload over a new disk.
type run struct {
	t     *testing.T
	child *child
	disk  *disk
	// start starts the program, and afterFailure looks at it when a step has failed.
	start        func() error
	afterFailure func(failed call)
	running      bool
	// recovered is the point at which the step that failed had been done again.
	recovered int
}

func perform(t *testing.T, c *child, w workload, at spot, f fault) (*run, judge) {
	r := &run{t: t, child: c, disk: &disk{root: scratch(t), spot: at, fault: f}}
	c.disk.Store(r.disk)
	defer func() { _ = r.stop() }() // a run that fails leaves the child ready for the next
	j := w(r)
	if err := r.stop(); err != nil && r.disk.failed() == nil {
		t.Fatalf("stopping: %v", err)
	}
	c.disk.Store(nil)
	r.disk.onSync(nil)
	must.Do(t, r.disk.err)
	checkRecord(t, replay(r.disk.record), r.disk.root)
	return r, j
}

func (r *run) dir() string { return filepath.Join(r.disk.root, folderName) }

func (r *run) stop() error {
	r.running = false
	_, err := r.child.tell(order{Do: "stop"})
	return err
}

// launch starts the program, unless it runs.
func (r *run) launch() (err error) {
	if !r.running {
		err = r.start()
		r.running = err == nil
	}
	return err
}

func (r *run) restart() {
	r.step(r.stop)
	r.step(r.launch)
}

// step does something that must succeed: at once, or else when the disk has been mended and
// the program restarted.
func (r *run) step(do func() error) {
	r.t.Helper()
	err := do()
	if err == nil {
		return
	}
	failed := r.disk.failed()
	if failed == nil {
		r.t.Fatalf("on a sound disk: %v", err)
	}
	if r.running && r.disk.fault.name != killed.name {
		r.afterFailure(*failed)
	}
	_ = r.stop() // it may tell of the failure again
	r.disk.mend()
	if err := r.launch(); err != nil {
		r.t.Fatalf("the start after the failure: %v", err)
	}
	if err := do(); err != nil {
		r.t.Fatalf("the retry after the failure: %v", err)
	}
	r.recovered = cmp.Or(r.recovered, r.disk.now())
}

// cut judges what a power cut leaves at a point of the run.
func (r *run) cut(t *testing.T, j judge, point int, l loss) {
	root := replay(r.disk.record[:point])
	j(t, point, func() string {
		dir := scratch(t)
		must.Do(t, root.image(dir, l.seeded(uint64(point))))
		return filepath.Join(dir, folderName)
	})
}

// scratch returns a folder, in memory if it can: no sync needs to be real.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "faulttest")
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { must.Do(t, os.RemoveAll(dir)) })
	return must.Get(filepath.EvalSymlinks(dir))(t)
}

// checkRecord fails unless the recorded calls add up to what is at path.
func checkRecord(t *testing.T, n *node, path string) {
	if n.folder {
		if entries := must.Get(os.ReadDir(path))(t); len(entries) != len(n.cached.names) {
			t.Fatalf("%s holds %v, but the record has %v", path, entries, n.cached.names)
		}
		for name, within := range n.cached.names {
			checkRecord(t, within, filepath.Join(path, name))
		}
		return
	}
	file, want := must.Get(os.Open(path))(t), n.cached.bytes()
	defer file.Close()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(file, got); err != nil || !bytes.Equal(got, want) || must.Get(file.Stat())(t).Size() != n.cached.size {
		t.Fatalf("%s is not what the record makes of it", path)
	}
}

// promises are what a program's answers have bound it to, each for a stretch of a run.
// V is the program as it is found afterwards.
type promises[V any] struct {
	disk *disk
	mu   sync.Mutex
	all  []*promise[V]
}

type promise[V any] struct {
	what        string
	from, until int
	check       func(V) error
}

// draft adds a promise that binds from the next settle.
func (p *promises[V]) draft(what string, check func(V) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = append(p.all, &promise[V]{what, math.MaxInt, math.MaxInt, check})
}

func (p *promises[V]) settle() {
	p.each(func(made *promise[V], now int) { made.from = min(made.from, now) })
}

func (p *promises[V]) withdraw(what string) {
	p.each(func(made *promise[V], now int) {
		if made.what == what {
			made.until = min(made.until, now)
		}
	})
}

func (p *promises[V]) each(visit func(made *promise[V], now int)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.disk.now()
	for _, made := range p.all {
		visit(made, now)
	}
}

func (p *promises[V]) at(point int) (binding []*promise[V]) {
	p.each(func(made *promise[V], _ int) {
		if made.from <= point && point <= made.until {
			binding = append(binding, made)
		}
	})
	return binding
}

// hold takes the newest first, so that the retry of an append cannot make up for its loss.
func hold[V any](t *testing.T, found V, binding []*promise[V]) {
	t.Helper()
	for _, p := range slices.Backward(binding) {
		if err := p.check(found); err != nil {
			t.Fatalf("%s: %v", p.what, err)
		}
	}
}
