package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

func TestLogRolledBack(t *testing.T) {
	r := newRig(t)
	r.add(r.assertion("a"))
	old := r.files()
	r.add(r.assertion("b"))
	crashed := backup{files: r.files()} // the index has folded nothing, so only the head knows of b
	r.close()
	stopped := backup{files: r.files()}

	t.Run("to an older copy", func(t *testing.T) {
		crashed.with(t, logFile, old[logFile]).mustRefuse("has 2 entries", "by head it had 3")
	})
	t.Run("by a flipped bit in the newest meta page", func(t *testing.T) {
		const txID = 64 // its offset in each of the first two pages
		log, newest := bytes.Clone(crashed.files[logFile]), txID
		if second := os.Getpagesize() + txID; binary.NativeEndian.Uint64(log[second:]) > binary.NativeEndian.Uint64(log[txID:]) {
			newest = second
		}
		log[newest] ^= 0x40
		crashed.with(t, logFile, log).mustRefuse("has 2 entries", "by head it had 3")
	})
	t.Run("with its head, but not its index", func(t *testing.T) {
		r := stopped.with(t, logFile, old[logFile])
		must.Do(t, os.WriteFile(r.path(headFile), old[headFile], 0o600))
		r.mustRefuse("has 2 entries", "by index.db it had 3")
	})
	t.Run("but a head that is behind is no damage", func(t *testing.T) {
		r := crashed.with(t, headFile, old[headFile])
		must.Do(t, r.open())
		if found := must.Get(r.Get("b", api.Query{}))(t); found.Index != 2 || !bytes.Equal(r.files()[headFile], crashed.files[headFile]) {
			t.Errorf("b is entry %d, and the head %s", found.Index, r.files()[headFile])
		}
	})
}

func TestIndexBehindTheLogCatchesUp(t *testing.T) {
	r := newRig(t)
	actions := r.fill(3)
	r.restart()
	actions = append(actions, r.assertion("late", "claim1"))
	r.add(actions[len(actions)-1])
	crashed := backup{r.files(), actions, r.answers(actions)}
	crashed.mustMatch(rigOf(t, crashed.files))
}

// inUse cuts off the zeros with which bbolt extends a file ahead of need.
func inUse(file []byte) []byte { return bytes.TrimRight(file, "\x00") }

func TestTruncated(t *testing.T) {
	b := newBackup(t, 4)
	page := os.Getpagesize()
	for _, name := range []string{logFile, indexFile} {
		size := len(inUse(b.files[name]))
		for _, length := range []int{1, page, 2 * page, size / 2, size - 1} {
			t.Run(fmt.Sprint(name, " to ", length), func(t *testing.T) {
				if r := b.with(t, name, b.files[name][:length]); name == logFile {
					r.mustRefuse(logFile, "damaged")
				} else {
					b.mustMatch(r)
				}
			})
		}
	}
}

func TestFlippedBits(t *testing.T) {
	b := newBackup(t, 6)
	for _, name := range []string{logFile, indexFile} {
		random, used, page := rand.New(rand.NewPCG(3, 3)), inUse(b.files[name]), os.Getpagesize()
		for trial := range 50 {
			// Every other flip is near the top of a page, where one bit does the most.
			at := random.IntN(len(used))
			for trial%2 == 0 && used[at] == 0 {
				at = random.IntN(len(used))
			}
			if trial%2 == 1 {
				at = at/page*page + random.IntN(80)
			}
			file, bit := bytes.Clone(b.files[name]), random.IntN(8)
			file[at] ^= 1 << bit
			t.Run(fmt.Sprintf("%s byte %d bit %d", name, at, bit), func(t *testing.T) { b.neverMisleads(b.with(t, name, file), name) })
		}
	}
}

// neverMisleads checks that a ledger with a damaged file is refused for that
// cause, or else answers as the original did or not at all.
func (b backup) neverMisleads(r *rig, damaged string) {
	t := r.t
	if err := r.open(); err != nil {
		if !strings.Contains(err.Error(), damaged) {
			t.Errorf("the refusal does not name the file: %v", err)
		}
		return
	}
	defer r.close()
	for question, got := range r.answers(b.actions) {
		if want := b.answers[question]; got != want {
			t.Errorf("%s:\n got %s\nwant %s", question, got, want)
		}
	}
	next := uint64(1 + len(b.actions))
	batch, err := r.AppendBatch(append(b.actions[:6:6], r.assertion("new")), api.AllProofs)
	if err != nil && !errors.Is(err, boltfile.ErrDamaged) || err == nil && batch.Results[6].Index != next {
		t.Errorf("six retries and a new action gave %+v, %v", batch.Results, err)
	}
}

// Start-up reads only the log's tail, so this damage is met by a read.
func TestDamagedOldEntry(t *testing.T) {
	b := newBackup(t, 45)
	r := b.with(t, logFile, bytes.ReplaceAll(b.files[logFile], []byte(`"action_id":"doubt0"`), []byte(`"action_id":"doubt1"`)))
	must.Do(t, r.open())
	if _, err := r.Get("doubt0", api.Query{}); !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("reading the damaged entry gave %v", err)
	}
	must.Get(r.Get("claim0", api.Query{Proofs: true}))(t)
	r.close()
	must.Do(t, os.Remove(r.path(indexFile)))
	r.mustRefuse(logFile, "entry 2 does not match its hash")
}
