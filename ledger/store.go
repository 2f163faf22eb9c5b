package ledger

import (
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/ledger/boltlog"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
)

// A store keeps the entries, the hashes of the tree and the content. Whatever it returns has
// been checked for damage.
type store interface {
	merkle.HashReader
	ReadEntries(indexes []uint64) ([][]byte, error)
	// Commit is all or nothing, and succeeds only if the log is still as the change found it.
	// After an error, either may have happened. It keeps none of the bytes.
	Commit(change) error

	ReadContent(indexes []uint64, room *int) ([]content.Piece, error)
	HasAny(start, end uint64) (bool, error)
	ErasedThrough() (uint64, error)
	Erase(indexes []uint64) error
	Erased(size uint64) error

	Close() error
}

type change = pgstore.Change

// A fileStore is the store in a data folder.
type fileStore struct {
	*boltlog.Log
	// Store is nil until the log has been checked.
	*content.Store
}

func (s *fileStore) Commit(c change) error {
	for index := range c.Contents {
		if index >= c.From.Size {
			continue
		}
		// A second copy would outlive the erasure of the first.
		if has, err := s.Has(index); err != nil {
			return err
		} else if has {
			delete(c.Contents, index)
		}
	}
	// The two files sync side by side, so content costs an append little time.
	var writes errgroup.Group
	if len(c.Contents) > 0 {
		writes.Go(func() error { return s.Stage(c.Contents) })
	}
	var err error
	if len(c.Entries) > 0 {
		err = s.Append(c.From.Size, c.Entries, c.Hashes)
	}
	if err = errors.Join(err, writes.Wait()); err != nil || len(c.Contents) == 0 {
		return err
	}
	return s.Store.Commit()
}

func (s *fileStore) ErasedThrough() (uint64, error) { return s.Store.ErasedThrough(), nil }

func (s *fileStore) Close() error {
	if s.Store == nil {
		return s.Log.Close()
	}
	return errors.Join(s.Store.Close(), s.Log.Close())
}

// A nodeStore is the store in PostgreSQL.
type nodeStore struct {
	*pgstore.DB
	// turn is set while the sequencer has one.
	turn *pgstore.Turn
}

func (s *nodeStore) Commit(c change) error {
	if s.turn != nil {
		return s.turn.Commit(c)
	}
	return s.DB.Commit(c)
}
