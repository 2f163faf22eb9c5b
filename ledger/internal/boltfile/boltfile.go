// Package boltfile makes bbolt safe to use on a file that may be damaged. On its
// own, bbolt has no checksum on data pages, and meets a broken page with a panic
// or a memory fault.
package boltfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"runtime"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"github.com/pocc-ledger/pocc/internal/durable"
)

// ErrDamaged marks an error that comes from what a file holds, and not from
// failing to reach it.
var ErrDamaged = errors.New("damaged")

// pageSize is that of a new file. bbolt writes each page with a system call of
// its own, so larger ones help a batch, and cost a lone append.
const pageSize = 8 << 10

// A File is an open bbolt file.
type File struct {
	db   *bbolt.DB
	path string
	fuse durable.Fuse
}

// Open opens the file at path, and creates it if there is none. It first checks
// the branch pages, which are about a hundredth of the file.
//
// That is enough only if a reader can tell that a record is missing: because keys are
// dense, or because each sealed value names its neighbour.
func Open(path string) (*File, error) {
	f := &File{path: path}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := f.guard(func() error { return inspect(path) }); err != nil {
			return nil, err
		}
	}
	// The freelist is synced, as by default: rebuilding it reads the whole file.
	options := &bbolt.Options{Timeout: time.Second, PageSize: pageSize, FreelistType: bbolt.FreelistMapType, NoStatistics: true}
	if runtime.GOOS != "windows" { // there the file would grow to the size of the map
		options.InitialMmapSize = min(1<<36, math.MaxInt/8) // a remap has to wait for every reader
	}
	err := f.guard(func() (err error) {
		f.db, err = open(path, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := f.syncLastCommit(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// syncLastCommit is for a process that was killed, or whose sync failed, and which may have
// left a meta page in the page cache alone. The other pages were synced before it was written.
func (f *File) syncLastCommit() error {
	file, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(durable.Rewrite(file, 0, 2*int64(f.db.Info().PageSize)), file.Sync(), file.Close())
}

// open panics if the fault lies in what the file holds.
func open(path string, options *bbolt.Options) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, berrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another program; stop that one first", path)
	}
	if _, system := errors.AsType[syscall.Errno](err); err != nil && !system {
		panic(Damagef("%v", err))
	}
	return db, err
}

// inspect opens the file for reading only, in which mode bbolt picks a meta page
// and trusts no other.
func inspect(path string) error {
	db, err := open(path, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return db.View(func(tx *bbolt.Tx) error {
		check(file, uint64(info.Size()), uint64(db.Info().PageSize), uint64(tx.ID()))
		return nil
	})
}

// Close closes the file.
func (f *File) Close() error { return f.db.Close() }

// View runs a read transaction, which must not wait on the network. A panic in
// read becomes an error, which is [ErrDamaged] if the file has caused it.
func (f *File) View(read func(*bbolt.Tx) error) error {
	return f.guard(func() error { return f.db.View(read) })
}

// Update is [File.View] for a write transaction. When it fails, the transaction
// may have reached the disk all the same. So none follows a failed commit: bbolt
// would reuse pages that a reader, or the state on the disk, still needs.
func (f *File) Update(write func(*bbolt.Tx) error) error {
	var refusal error // from before anything was written
	failure := f.fuse.Do(func() error {
		err := f.guard(func() error {
			return f.db.Update(func(tx *bbolt.Tx) error { refusal = write(tx); return refusal })
		})
		if refusal != nil || errors.Is(err, ErrDamaged) {
			refusal, err = err, nil
		}
		return err
	})
	return cmp.Or(failure, refusal)
}

// Key returns the key of a record that is found by its index. Such keys sort as
// the indexes do.
func Key(index uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 8), index) }

// SealSize is how many bytes [Seal] adds.
const SealSize = crc32.Size

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// Seal appends to value a checksum of it and of its key.
func Seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

// Unseal returns the value that [Seal] was given. It must run inside a
// transaction, which it fails with [ErrDamaged] if the record is absent or has
// changed.
func Unseal(key, sealed []byte) []byte {
	if !Intact(key, sealed) {
		panic(Damagef("record %.32x is missing or fails its checksum", key))
	}
	return sealed[:len(sealed)-SealSize]
}

// Intact reports whether [Seal] has made sealed for a key.
func Intact(key, sealed []byte) bool {
	end := len(sealed) - SealSize
	return end >= 0 && binary.BigEndian.Uint32(sealed[end:]) == checksum(key, sealed[:end])
}
