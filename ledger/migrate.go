package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// migratedFile says, in the database, how far the content has been moved.
const migratedFile = "migrated"

// Migrate moves the ledger in dir to the database that options name, and makes dir its first
// node. The folder stays the ledger until the database has all of it, and is then fenced before
// the database is opened to nodes. So it can be stopped at any point, and run again.
func Migrate(ctx context.Context, dir string, options Options, progress func(done, all uint64)) (merkle.Head, error) {
	db, err := pgstore.Open(options.Store)
	if err != nil {
		return merkle.Head{}, err
	}
	defer db.Close()
	if options.Store, options.Retain = "", 0; !IsNode(dir) {
		l, err := OpenExisting(dir, options)
		if err != nil {
			return merkle.Head{}, err
		}
		if err := errors.Join(l.moveTo(ctx, db, progress), l.Close()); err != nil {
			return merkle.Head{}, err
		}
	}
	return finishMove(dir, db)
}

func (f *folder) sealFor(db *pgstore.DB) error {
	logKey, err := identity.ReadKey(f.path(logKeyFile))
	if err == nil {
		db.SealWith(logKey)
	}
	return err
}

func (l *Ledger) moveTo(ctx context.Context, db *pgstore.DB, progress func(done, all uint64)) error {
	if l.keyHold != nil {
		return l.keyHold.Refusal()
	}
	if l.Hold() != nil {
		return fmt.Errorf("%s is on hold, or a backup; `poccd restore` and `poccd resume` come first", l.folder.dir)
	}
	if err := l.folder.sealFor(db); err != nil {
		return err
	}
	if err := db.Claim(); err != nil {
		return err
	}
	s, err := db.State()
	if err != nil {
		return err
	}
	if had, err := l.Had(s.Head); s.Ready || !had || err != nil {
		return cmp.Or(err, fmt.Errorf("%s already holds this ledger, or another history of it, so %s is a stray copy; do not serve it", db, l.folder.dir))
	}
	if err := l.moveEntries(ctx, db, s.Size, progress); err != nil {
		return err
	}
	if err := l.moveContent(ctx, db); err != nil {
		return err
	}
	if err := moveFiles(l.files, db); err != nil {
		return err
	}
	return l.folder.becomeNode()
}

func (l *Ledger) moveEntries(ctx context.Context, db *pgstore.DB, from uint64, progress func(done, all uint64)) error {
	tree, err := merkle.LoadTree(l.store, from)
	for head := l.tree.Head(); err == nil && tree.Size() < head.Size; {
		progress(tree.Size(), head.Size)
		c := change{From: tree.Head(), Copied: true}
		if c.Entries, c.Hashes, err = l.readNext(tree, head); err == nil && ctx.Err() == nil {
			c.To = tree.Head()
			err = db.Commit(c)
		}
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

func (l *Ledger) moveContent(ctx context.Context, db *pgstore.DB) error {
	var from content.Place
	saved, _ := db.Read(migratedFile)
	_ = json.Unmarshal(saved, &from) // or else it begins again, which does no harm
	head := l.tree.Head()
	_, err := content.Scan(l.folder.path(contentFile), l.charter.LogKey, from, head.Size, func(pieces map[uint64]*schema.Content, next content.Place) error {
		unreadable, err := l.vetContent(pieces)
		if unreadable != nil {
			err = fmt.Errorf("the content of entry %d is %w; run `poccd check`, or erase it", unreadable[0], ErrDamaged)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := db.Commit(change{From: head, To: head, Contents: pieces, Copied: true}); err != nil {
			return err
		}
		saved, _ = json.Marshal(next) // two numbers
		return db.Write(migratedFile, saved)
	})
	return err
}

// moveFiles also removes the tokens that have been revoked since an earlier try.
func moveFiles(from, to shelf.Shelf) error {
	names, err := from.List(shelf.Tokens)
	earlier, earlierErr := to.List(shelf.Tokens)
	purged, purgedErr := from.List(purgesFolder)
	if err = cmp.Or(err, earlierErr, purgedErr); err != nil {
		return err
	}
	for _, name := range append(slices.Concat(names, earlier, purged), shelf.Witnessed, shelf.Overruled, DisownedFile) {
		data, err := from.Read(name)
		if err == nil {
			err = to.Write(name, data)
		} else if errors.Is(err, fs.ErrNotExist) {
			err = to.Remove(name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// finishMove opens the database to nodes once the folder is fenced. It deletes the folder's
// content, which no erasure would reach any more.
func finishMove(dir string, db *pgstore.DB) (_ merkle.Head, err error) {
	f, err := lockFolder(dir)
	if err != nil {
		return merkle.Head{}, err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	signed, err := f.openHead()
	if err = cmp.Or(err, f.sealFor(db)); err != nil {
		return signed, err
	}
	s, err := db.State()
	if errors.Is(err, pgstore.ErrEmpty) || err == nil && (s.Size < signed.Size || !s.Ready && (s.Head != signed || !f.has(contentFile))) {
		return signed, fmt.Errorf("the ledger in %s has been moved already, and not to %s", dir, db)
	}
	if err == nil && !s.Ready {
		err = db.Adopt(s)
	}
	for _, name := range []string{contentMapFile, contentFile, content.EndFile, purgesFolder, shelf.Tokens, shelf.Witnessed, shelf.Overruled, DisownedFile} {
		if err == nil {
			err = os.RemoveAll(f.path(name))
		}
	}
	return s.Head, cmp.Or(err, durable.SyncName(f.path(contentFile)))
}
