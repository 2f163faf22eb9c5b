package backup_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
)

const entryOfA7 = `{"action":{"action_id":"a7"`

func TestCheckFindsDamageAndMendsWhatItCan(t *testing.T) {
	s := serve(t, t.TempDir())
	s.say("a", 600)
	s.backUp()
	export := s.export()
	in := func(name, text string, offset int) func(string) {
		return func(dir string) { flip(t, filepath.Join(dir, name), text, offset) }
	}
	for name, test := range map[string]struct {
		harm  func(dir string)
		found ledger.Damage
		// opens says whether the damage can be listed. Each of mends does what those before it do.
		opens, held bool
		mends       string
	}{
		"nothing":           {func(string) {}, ledger.Damage{}, true, false, "itself"},
		"the index":         {in("index.db", "a7\x38did:key", 1), ledger.Damage{}, true, false, "itself"},
		"a hash":            {in("log.db", entryOfA7, -10), ledger.Damage{Entries: []uint64{8}}, true, false, "itself"},
		"an entry":          {in("log.db", entryOfA7, 40), ledger.Damage{Entries: []uint64{8}}, true, false, "an export"},
		"a last entry":      {in("log.db", `"a599"`, 20), ledger.Damage{}, false, false, "an export"},
		"the whole log":     {func(dir string) { must.Do(t, os.Remove(filepath.Join(dir, "log.db"))) }, ledger.Damage{}, false, true, "an export"},
		"a head of content": {in("content.dat", "text of a7.", -43), ledger.Damage{Content: []uint64{8}}, true, false, "itself"},
		"the last head":     {in("content.dat", "text of a599.", -43), ledger.Damage{Content: []uint64{600}}, true, false, "itself"},
		"content":           {in("content.dat", "text of a7.", 3), ledger.Damage{Content: []uint64{8}}, true, false, "a backup"},
	} {
		t.Run(name, func(t *testing.T) {
			c := backup.Checker{Dir: s.copyByHand(), Options: quiet, Progress: func(uint64, uint64) {}}
			test.harm(c.Dir)
			found, err := c.Run(t.Context())
			if (err == nil) != test.opens || !reflect.DeepEqual(found.Damage, test.found) || found.IndexRebuilt != (name == "the index") {
				t.Fatalf("got %+v, %v", found, err)
			}
			c.Repair = true
			for _, step := range [][2]string{{"itself", ""}, {"an export", export}, {"a backup", s.backup}} {
				if step[1] != "" {
					c.Spare = source(t, step[1])
				}
				found, err = c.Run(t.Context())
				if mended := err == nil && !found.Damage.Found(); mended != (step[0] == test.mends) {
					t.Fatalf("from %s: %+v, %v", step[0], found, err)
				} else if mended {
					break
				}
			}
			if back := serve(t, c.Dir); back.note() != s.note() || found.Held != test.held || !holdsText(t, c.Dir, "a7") {
				t.Errorf("it ends as %+v, with %s", found, back.note())
			}
		})
	}
}

func TestAForkMendsNothing(t *testing.T) {
	s := serve(t, t.TempDir())
	fork := serve(t, s.copyByHand())
	s.say("a", 300)
	fork.say("x", 300)
	dir := s.copyByHand()
	flip(t, filepath.Join(dir, "log.db"), entryOfA7, 40)
	before := must.Get(os.ReadFile(filepath.Join(dir, "log.db")))(t)
	_, err := backup.Checker{Dir: dir, Options: quiet, Repair: true, Spare: source(t, fork.export()), Progress: func(uint64, uint64) {}}.Run(t.Context())
	if after := must.Get(os.ReadFile(filepath.Join(dir, "log.db")))(t); err == nil || string(after) != string(before) {
		t.Errorf("got %v; the log is as it was: %t", err, string(after) == string(before))
	}
}

func TestTheServerScrubsByItself(t *testing.T) {
	s := serve(t, t.TempDir())
	s.say("a", 600)
	dir, options := s.copyByHand(), quiet
	flip(t, filepath.Join(dir, "log.db"), entryOfA7, 40)
	flip(t, filepath.Join(dir, "content.dat"), "text of a400.", 3)
	options.ScrubEvery = time.Nanosecond
	l := must.Get(ledger.Open(dir, options))(t)
	defer l.Close()
	for tick, deadline := time.Tick(5*time.Millisecond), time.After(time.Minute); l.Stats().ScrubbedAt == 0; {
		select {
		case <-tick:
		case <-deadline:
			t.Fatal("the scrub does not get round")
		}
	}
	if stats := l.Stats(); stats.Scrubbed != 601 || stats.Damaged != 2 {
		t.Errorf("got %+v", stats)
	}
}
