//go:build linux && (amd64 || arm64)

package faulttest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

var soak = os.Getenv("POCC_SOAK") == "1"

// A subject is a workload, with how many faults and power cuts its quick form takes.
type subject struct {
	name         string
	workload     workload
	faults, cuts int
	// always names the trials that it takes besides, each of which alone guards a rule.
	always []string
}

var subjects = []subject{
	{"ledger", serving, 12, 40, []string{
		"sync log.db 8, error",             // a meta page is in the page cache alone
		"sync content.dat 5, error",        // and so is content
		"sync tokens 4, error",             // a revocation can be seen, but would not last
		"sync content.dat 8, error",        // an erasure stops the writer
		"write trust.policy* 1, data lost", // no half policy bars the start
	}},
	{"backup", backingUp, 5, 15, nil},
	{"mirror", mirroring, 20, 60, nil},
	{"witness", witnessing, 30, 60, []string{"sync *.checkpoint* 2, full"}},
}

func eachSubject(t *testing.T, test func(*testing.T, subject, *child)) {
	t.Parallel()
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s, startChild(t))
		})
	}
}

// A trial is a call of a run without faults, and what is to happen there.
type trial[T any] struct {
	spot
	point int
	event T
}

func (t trial[T]) String() string { return fmt.Sprint(t.spot, ", ", t.event) }

func trials[T any](record []call, events []T, fits func(T, call) bool) (all []trial[T]) {
	seen := map[string]int{}
	for point, c := range record {
		seen[c.class()]++
		for _, event := range events {
			if fits(event, c) {
				all = append(all, trial[T]{spot{c.class(), seen[c.class()]}, point, event})
			}
		}
	}
	return all
}

// sample takes n trials, from each class of call in turn: most calls are the index's.
func sample[T any](all []trial[T], n int, always []string) []trial[T] {
	if soak {
		return all
	}
	slices.SortStableFunc(all, func(a, b trial[T]) int { return cmp.Compare(a.class, b.class) })
	var classes [][]trial[T]
	for start, end := 0, 1; start < len(all); end++ {
		if end == len(all) || all[end].class != all[start].class {
			classes, start = append(classes, all[start:end]), end
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	order, picks := random.Perm(len(classes)), make([]trial[T], n)
	for i := range picks {
		class := classes[order[i%len(order)]]
		picks[i] = class[int(random.Float64()*float64(len(class)))]
	}
	return append(picks, slices.DeleteFunc(all, func(t trial[T]) bool { return !slices.Contains(always, t.String()) })...)
}

// A failure can leave the page cache ahead of the disk, so the power is cut too: during
// the recovery, just after it, and at the end.
func TestEachCallFails(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, c *child) {
		sound, _ := perform(t, c, s.workload, spot{}, fault{})
		picks, struck := sample(trials(sound.disk.record, faults, fault.fits), s.faults, s.always), 0
		for _, pick := range picks {
			t.Run(pick.String(), func(t *testing.T) {
				if failAndCut(t, c, s.workload, pick.spot, pick.event) {
					struck++
				}
			})
		}
		t.Logf("%d calls; %d runs, in %d of which the call was reached and failed", len(sound.disk.record), len(picks), struck)
	})
}

func failAndCut(t *testing.T, c *child, w workload, at spot, f fault) (struck bool) {
	r, judge := perform(t, c, w, at, f)
	if r.disk.struck == nil { // how far a merge gets differs from run to run
		return false
	}
	end := len(r.disk.record)
	recovered, random := cmp.Or(r.recovered, end), rand.New(rand.NewPCG(uint64(at.nth), uint64(f.lands)))
	cut := func(point int, l loss) {
		t.Run(fmt.Sprint("cut at ", point, ", ", l.name), func(t *testing.T) { r.cut(t, judge, point, l) })
	}
	cut(r.disk.struckAt+random.IntN(recovered-r.disk.struckAt+1), losses[random.IntN(len(losses))])
	if cut(recovered, allLost); recovered < end {
		cut(end, allLost)
	}
	return true
}

func TestPowerIsCutAfterEachCall(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, c *child) {
		r, judge := perform(t, c, s.workload, spot{}, fault{})
		picks := sample(trials(r.disk.record, losses, func(loss, call) bool { return true }), s.cuts, s.always)
		for _, pick := range picks {
			t.Run(pick.String(), func(t *testing.T) { r.cut(t, judge, pick.point+1, pick.event) })
		}
		t.Logf("%d calls; %d power cuts", len(r.disk.record), len(picks))
	})
}
