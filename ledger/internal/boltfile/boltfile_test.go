package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/internal/must"
)

// The sample's buckets, and how many records each holds. The smallest is inline.
var (
	dense, other, tiny = []byte("dense"), []byte("other"), []byte("tiny")
	records            = map[string]uint64{"dense": 120, "other": 120, "tiny": 4}
)

func valueOf(i uint64) []byte { return bytes.Repeat([]byte{byte(i)}, 30+int(i)*3) }

func put(f *File, bucket []byte, start, end uint64) error {
	return f.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(bucket)
		for i := start; i < end && err == nil; i++ {
			err = b.Put(Key(i), Seal(Key(i), valueOf(i)))
		}
		return err
	})
}

// A sample is the bytes of a file that has been through several commits.
type sample struct {
	file                 []byte
	pageSize             uint64
	pages, freelist      uint64
	denseRoot, otherRoot uint64
}

func newSample(t *testing.T) sample {
	path := filepath.Join(t.TempDir(), "db")
	f := must.Get(Open(path))(t)
	must.Do(t, put(f, tiny, 0, records["tiny"]))
	for start := uint64(0); start < records["dense"]; start += 40 {
		must.Do(t, errors.Join(put(f, dense, start, start+40), put(f, other, start, start+40)))
	}
	s := sample{file: must.Get(os.ReadFile(path))(t), pageSize: uint64(f.db.Info().PageSize)}
	must.Do(t, f.View(func(tx *bbolt.Tx) error {
		meta := s.page(uint64(tx.ID() % 2))
		s.pages, s.freelist = native.Uint64(meta[metaPages:]), native.Uint64(meta[metaFreelist:])
		s.denseRoot, s.otherRoot = uint64(tx.Bucket(dense).Root()), uint64(tx.Bucket(other).Root())
		return nil
	}))
	must.Do(t, f.Close())
	s.file = s.file[:s.pages*s.pageSize]
	return s
}

func (s sample) page(id uint64) []byte { return s.file[id*s.pageSize:][:s.pageSize] }

// firstChild returns the bytes of a branch's first pointer.
func (s sample) firstChild(branch uint64) []byte { return s.page(branch)[headerSize+8:][:8] }

// openWith opens a copy of the sample that change has been at.
func (s sample) openWith(t *testing.T, path string, change func(*sample)) (*File, error) {
	s.file = bytes.Clone(s.file)
	change(&s)
	must.Do(t, os.WriteFile(path, s.file, 0o600))
	return Open(path)
}

func TestBrokenStructureIsRefused(t *testing.T) {
	s := newSample(t)
	for name, tc := range map[string]struct {
		change func(*sample)
		cause  string
	}{
		"a branch that is its own child": {func(s *sample) { native.PutUint64(s.firstChild(s.denseRoot), s.denseRoot) }, "in use twice"},
		"a pointer to a freed page":      {func(s *sample) { copy(s.firstChild(s.otherRoot), s.page(s.freelist)[headerSize:]) }, "in use and free"},
		"a pointer past the end":         {func(s *sample) { s.firstChild(s.denseRoot)[3] = 1 }, "beyond the end"},
		"a live page on the freelist":    {func(s *sample) { copy(s.page(s.freelist)[headerSize:], s.firstChild(s.denseRoot)) }, "in use and free"},
		"a huge overflow":                {func(s *sample) { native.PutUint32(s.page(s.freelist)[12:], 1<<31) }, "page "},
		"a branch that lost a child":     {func(s *sample) { s.page(s.denseRoot)[10]-- }, "out of place"},
		"a file that is cut short":       {func(s *sample) { s.file = s.file[:len(s.file)-1] }, "cut short"},
		"another kind of file":           {func(s *sample) { s.file = []byte("hello") }, "invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "db")
			_, err := s.openWith(t, path, tc.change)
			if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), tc.cause) || !strings.Contains(err.Error(), path) {
				t.Fatalf("got %v, want damage that names the file and %q", err, tc.cause)
			}
			// A refusal must not keep the file locked.
			must.Do(t, must.Get(s.openWith(t, path, func(*sample) {}))(t).Close())
		})
	}
}

// misread returns the first record that f does not give back.
func misread(f *File, bucket []byte) error {
	return f.View(func(tx *bbolt.Tx) error {
		for i := range records[string(bucket)] {
			if !bytes.Equal(Unseal(Key(i), tx.Bucket(bucket).Get(Key(i))), valueOf(i)) {
				return fmt.Errorf("record %d has changed", i)
			}
		}
		return nil
	})
}

// The flips fall on page headers and tables, which no seal covers.
func TestFlippedBitsInPageTables(t *testing.T) {
	s, path, random := newSample(t), filepath.Join(t.TempDir(), "db"), rand.New(rand.NewPCG(1, 1))
	opened := 0
	for range 600 {
		page, offset, bit := 2+random.Uint64N(s.pages-2), random.IntN(headerSize+3*elementSize), random.IntN(8)
		fail := func(err error) { t.Fatalf("page %d, byte %d, bit %d: %v", page, offset, bit, err) }
		f, err := s.openWith(t, path, func(s *sample) { s.page(page)[offset] ^= 1 << bit })
		if err != nil {
			if !errors.Is(err, ErrDamaged) {
				fail(err)
			}
			continue
		}
		opened++
		f.db.NoSync = true
		before := errors.Join(misread(f, dense), misread(f, other), misread(f, tiny))
		if before != nil && !errors.Is(before, ErrDamaged) {
			fail(before)
		}
		// A write must succeed, and spread no damage.
		if err := put(f, dense, 120, 160); err != nil {
			fail(err)
		}
		if err := errors.Join(misread(f, dense), misread(f, other), misread(f, tiny)); err != nil && before == nil {
			fail(err)
		}
		must.Do(t, f.Close())
	}
	if opened == 0 {
		t.Error("no file opened, so nothing was read")
	}
}

// Long keys give a tree of several levels, and long values pages that overflow.
func TestSoundFilesAreAccepted(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "db"), rand.New(rand.NewPCG(2, 2))
	depth := 0
	for range 8 {
		f := must.Get(Open(path))(t)
		must.Do(t, f.Update(func(tx *bbolt.Tx) error {
			for _, name := range [][]byte{dense, other} {
				b := must.Get(tx.CreateBucketIfNotExists(name))(t)
				depth = b.Stats().Depth
				for range 40 {
					key := append(Key(random.Uint64()), make([]byte, 400)...)
					must.Do(t, b.Put(key, Seal(key, make([]byte, 1<<random.IntN(15)))))
				}
			}
			return nil
		}))
		must.Do(t, f.Close())
	}
	if depth < 3 {
		t.Errorf("the tree had only %d levels", depth)
	}
}

func TestSealCoversKeyAndValue(t *testing.T) {
	f, sealed := &File{}, Seal(Key(1), []byte("value"))
	for name, record := range map[string][2][]byte{
		"another key": {Key(2), sealed}, "another value": {Key(1), sealed[1:]}, "no value": {Key(1), nil},
	} {
		if err := f.guard(func() error { Unseal(record[0], record[1]); return nil }); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

type failingDisk struct{}

func (failingDisk) ReadAt([]byte, int64) (int, error) { return 0, os.ErrPermission }

func TestOnlyThePanicsThatAFileCausesAreDamage(t *testing.T) {
	f := must.Get(Open(filepath.Join(t.TempDir(), "db")))(t)
	defer f.Close()
	for name, tc := range map[string]struct {
		read   func(*bbolt.Tx)
		damage bool
	}{
		"a check of ours":     {func(*bbolt.Tx) { Unseal(Key(1), nil) }, true},
		"bbolt, on a bucket":  {func(tx *bbolt.Tx) { tx.Bucket(dense).Get(Key(1)) }, true},
		"the caller":          {func(*bbolt.Tx) { panic("unreachable") }, false},
		"the caller's length": {func(*bbolt.Tx) { _ = native.Uint64(tiny) }, false},
		"a read that fails":   {func(*bbolt.Tx) { check(failingDisk{}, pageSize, pageSize, 0) }, false},
	} {
		err := f.View(func(tx *bbolt.Tx) error {
			tc.read(tx)
			return nil
		})
		if err == nil || errors.Is(err, ErrDamaged) != tc.damage {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
