package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger/boltlog"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// ErrDamaged matches an error that comes from what the log or the index holds.
var ErrDamaged = boltfile.ErrDamaged

const (
	repairedFile = logFile + ".repaired"
	// DamagedFile is the log as it was before a repair.
	DamagedFile = logFile + ".damaged"
	repairStep  = 16 * merkle.TileWidth
)

// A Spare returns the entries of a tile from another copy of the log, as far as it has them.
type Spare func(tile uint64) ([][]byte, error)

// RepairLog writes a folder's log anew, with every hash worked out again, and with spare's entries
// for those that are damaged. It keeps the result only if that has the root which the ledger
// last signed, and that of spareHead. If the old file cannot show that this was its end, the folder is put on hold.
func RepairLog(dir string, spare Spare, spareHead merkle.Head) (err error) {
	f, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	if err := f.checkFiles(formatFile, headFile); err != nil {
		return err
	}
	r := repair{spare: spare}
	own, err := f.openHead()
	if err != nil {
		return err
	}
	r.heads, r.signed = []merkle.Head{own, spareHead}, max(own.Size, spareHead.Size)
	if err := errors.Join(r.openOld(f.path(logFile)), removeIfThere(f.path(repairedFile))); err != nil {
		return err
	}
	size, err := r.write(f.path(repairedFile))
	if r.old != nil {
		err = errors.Join(err, r.old.Close())
	}
	if size != r.oldSize && err == nil && !f.has(holdFile) {
		err = writeHold(shelf.Dir(dir), Hold{Why: Restored})
	}
	if err != nil {
		return errors.Join(err, removeIfThere(f.path(repairedFile)))
	}
	if err := f.keepDamaged(); err != nil {
		return err
	}
	if err := os.Rename(f.path(repairedFile), f.path(logFile)); err != nil {
		return err
	}
	return durable.SyncName(f.path(logFile))
}

// keepDamaged gives the old log a second name, unless it is gone or an earlier repair has kept one.
// Where the file system has no hard links, it renames the log.
func (f *folder) keepDamaged() error {
	err := os.Link(f.path(logFile), f.path(DamagedFile))
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(f.path(logFile), f.path(DamagedFile))
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

type repair struct {
	// signed is the size of the largest of the heads.
	heads  []merkle.Head
	signed uint64
	// old is nil, or oldSize 0, if it is too damaged to say.
	old     *boltlog.Log
	oldSize uint64
	spare   Spare
	// spared holds the entries of one tile of the spare.
	spared    [][]byte
	spareTile uint64
}

func (r *repair) openOld(path string) (err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if r.old, err = boltlog.Open(path); err == nil {
		r.oldSize, err = r.old.Size()
	}
	if errors.Is(err, ErrDamaged) {
		return nil
	}
	return err
}

func (r *repair) write(path string) (size uint64, err error) {
	log, err := boltlog.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	tree := merkle.NewTree()
	for end := max(r.signed, r.oldSize); size < end; size = tree.Size() {
		stop := min(size+repairStep, end)
		for _, head := range r.heads {
			if size < head.Size {
				stop = min(stop, head.Size)
			}
		}
		var entries [][]byte
		for i := size; i < min(stop, end); i++ {
			switch entry, err := r.entry(i); {
			case err != nil:
				return 0, err
			case entry == nil:
				end = i
			default:
				entries = append(entries, entry)
			}
		}
		if err := log.Append(size, entries, extend(tree, entries)); err != nil {
			return 0, err
		}
		if slices.ContainsFunc(r.heads, func(h merkle.Head) bool { return h.Size == tree.Size() && h != tree.Head() }) {
			return 0, fmt.Errorf("the log is %w, and what can be read of it has another root at %d entries than was signed: it takes a sound backup or export of this history, or else %s is the damaged one, and it takes a restore",
				ErrDamaged, tree.Size(), headFile)
		}
	}
	return size, nil
}

// entry returns nil for one that is damaged and lies beyond the signed head, since nothing could check it.
func (r *repair) entry(index uint64) ([]byte, error) {
	var own []byte
	if r.old != nil {
		entries, err := r.old.ReadEntries([]uint64{index})
		if !errors.Is(err, ErrDamaged) {
			return entries[0], err
		}
		own = r.old.Salvage(index)
	}
	if index >= r.signed {
		return nil, nil
	}
	if tile := index / merkle.TileWidth; r.spare != nil && (r.spared == nil || r.spareTile != tile) {
		var err error
		if r.spared, err = r.spare(tile); err != nil {
			return nil, err
		}
		r.spareTile = tile
	}
	if place := index % merkle.TileWidth; place < uint64(len(r.spared)) {
		return r.spared[place], nil
	}
	if own == nil {
		return nil, fmt.Errorf("entry %d is %w; name a backup or an export of this ledger that has it", index, ErrDamaged)
	}
	return own, nil
}

// RepairContent mends an entry's content: by itself if it can, or else from another copy of
// the ledger, unless that is nil.
func (l *Ledger) RepairContent(index uint64, from *Ledger) error {
	var left Damage
	entries, err := l.store.ReadEntries([]uint64{index})
	if err := errors.Join(err, l.content.MendHead(index), l.scrubContent(&left, index, entries)); err != nil || !left.Found() {
		return err
	}
	if from == nil {
		return fmt.Errorf("the content of entry %d is %w", index, ErrDamaged)
	}
	piece, _, err := from.content.Read(index, schema.MaxContentSize)
	if piece == nil || err != nil {
		return errors.Join(fmt.Errorf("the other copy lacks the content of entry %d", index), err)
	}
	if err := l.checkContent(index, piece); err != nil {
		return err
	}
	return l.content.Repair(index, piece)
}
