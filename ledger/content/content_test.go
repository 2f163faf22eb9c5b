package content

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	logKey  = "the log's key"
	logSize = 6
)

// contents has gaps, and entry 1 is stored last.
var contents = map[uint64]*schema.Content{
	1: {Data: []byte("sent later")}, 2: schema.Salted([]byte("salted")), 3: {Data: []byte("plain")}, 5: {Data: []byte("newest")},
}

// An image is the two files of a store at one moment.
type image struct{ data, slots []byte }

func imageOf(t *testing.T, s *Store) image {
	return image{must.Get(os.ReadFile(s.data.Name()))(t), must.Get(os.ReadFile(s.slots.file.Name()))(t)}
}

func (im image) open(t *testing.T, size uint64) (*Store, error) {
	dir := t.TempDir()
	data, slots := filepath.Join(dir, "content.dat"), filepath.Join(dir, "content.map")
	must.Do(t, errors.Join(os.WriteFile(data, im.data, 0o600), os.WriteFile(slots, im.slots, 0o600)))
	s, err := Open(data, slots, logKey, size)
	if err == nil {
		t.Cleanup(func() { must.Do(t, s.Close()) })
	}
	return s, err
}

// history returns a store's files with entries 2 and 3; with 1 and 5 staged too; with
// those committed; and after it was closed.
func history(t *testing.T) (older, staged, crashed, closed image) {
	path := filepath.Join(t.TempDir(), "content")
	must.Do(t, Create(path, logKey))
	s := must.Get(Open(path, path+".map", logKey, logSize))(t)
	must.Do(t, errors.Join(s.Stage(map[uint64]*schema.Content{2: contents[2], 3: contents[3]}), s.Commit()))
	older = imageOf(t, s)
	must.Do(t, s.Stage(map[uint64]*schema.Content{1: contents[1], 5: contents[5]}))
	staged = imageOf(t, s)
	must.Do(t, s.Commit())
	crashed = imageOf(t, s)
	must.Do(t, s.Close())
	return older, staged, crashed, imageOf(t, s)
}

// held spells what a store has of each entry: its index if that is right, - for
// nothing, and ! for an error.
func held(s *Store) (all string) {
	for index := range uint64(logSize) {
		switch c, stored, err := s.Read(index, schema.MaxContentSize); {
		case err != nil:
			all += "!"
		case !stored:
			all += "-"
		case reflect.DeepEqual(c, contents[index]):
			all += fmt.Sprint(index)
		default:
			all += "?"
		}
	}
	return all
}

// remains counts the pieces of content and the salts that are in the data file.
func remains(t *testing.T, s *Store) (count int) {
	data := imageOf(t, s).data
	for _, c := range contents {
		count += bytes.Count(data, c.Data)
	}
	return count + bytes.Count(data, contents[2].Salt)
}

func flipped(file []byte, at int) []byte {
	file = bytes.Clone(file)
	file[at] ^= 1 << (at % 7)
	return file
}

func TestMapCutOrFlippedAnywhereIsRebuilt(t *testing.T) {
	older, _, crashed, closed := history(t)
	maps := [][]byte{older.slots, crashed.slots, append(bytes.Clone(closed.slots), 0, 0, 1)}
	for at := range closed.slots {
		maps = append(maps, closed.slots[:at], flipped(closed.slots, at))
	}
	for _, slots := range maps {
		s := must.Get(image{closed.data, slots}.open(t, logSize))(t)
		got := held(s)
		if must.Do(t, s.Erase([]uint64{0, 1, 2, 3, 4, 5})); got != "-123-5" || remains(t, s) > 0 {
			t.Errorf("with the map %x it holds %s, and an erasure leaves %d", slots, got, remains(t, s))
		}
	}
}

func TestDataCutOrFlippedAnywhereNeverMisleads(t *testing.T) {
	_, _, _, closed := history(t)
	for at := range closed.data {
		if _, err := (image{closed.data[:at], closed.slots}).open(t, logSize); !errors.Is(err, ErrDamaged) {
			t.Errorf("cut to %d bytes: %v", at, err)
		}
		s, err := image{flipped(closed.data, at), closed.slots}.open(t, logSize)
		if at < headerSize && errors.Is(err, ErrDamaged) {
			continue
		}
		must.Do(t, err)
		if got := held(s); strings.Count(got, "!") != 1 || strings.Count(got, "-") != 2 || strings.Contains(got, "?") {
			t.Errorf("with byte %d flipped it holds %s", at, got)
		}
		// Only a record that cannot be found stays, and the erasure then says so.
		if err := s.Erase([]uint64{1, 2, 3, 5}); (err == nil) != (remains(t, s) == 0) || remains(t, s) > 2 {
			t.Errorf("with byte %d flipped an erasure gives %v, and leaves %d", at, err, remains(t, s))
		}
	}
}

func TestTailIsKeptAsFarAsItIsWholeAndLogged(t *testing.T) {
	older, staged, crashed, _ := history(t)
	secondAt := len(older.data) + recordHead + bodyHead + len(contents[1].Data)
	check := func(name string, im image, size uint64, want string, length int) {
		s := must.Get(im.open(t, size))(t)
		again := must.Get(imageOf(t, s).open(t, size))(t)
		if got := len(imageOf(t, s).data); held(s) != want || held(again) != want || got != length {
			t.Errorf("%s: it holds %s, then %s, in %d bytes; want %s in %d", name, held(s), held(again), got, want, length)
		}
	}
	check("logged", staged, logSize, "-123-5", len(staged.data))
	check("not logged", staged, 5, "-123--", secondAt)
	check("flipped", image{flipped(staged.data, secondAt-1), staged.slots}, logSize, "--23--", len(older.data))
	check("an older copy under a newer map", image{older.data, crashed.slots}, logSize, "--23--", len(older.data))
	for length := secondAt; length < len(staged.data); length++ {
		check(fmt.Sprint("torn at ", length), image{staged.data[:length], crashed.slots}, logSize, "-123--", secondAt)
	}
}

func TestContentOfEntriesThatTheLogLacksIsRefused(t *testing.T) {
	_, _, crashed, closed := history(t)
	for _, im := range []image{crashed, closed, {closed.data, nil}} {
		if _, err := im.open(t, 5); err == nil || !strings.Contains(err.Error(), "the log lacks") {
			t.Errorf("got %v", err)
		}
	}
}

func TestErasuresAreRepeatedAfterARebuild(t *testing.T) {
	_, _, _, closed := history(t)
	s := must.Get(closed.open(t, logSize))(t)
	must.Do(t, s.Erased(logSize))
	im := imageOf(t, s)
	whole, rebuilt := must.Get(im.open(t, logSize))(t), must.Get(image{im.data, im.slots[:2*slotSize]}.open(t, logSize))(t)
	if whole.ErasedThrough() != logSize || rebuilt.ErasedThrough() != 0 {
		t.Errorf("erased through %d, and after a rebuild %d", whole.ErasedThrough(), rebuilt.ErasedThrough())
	}
}
