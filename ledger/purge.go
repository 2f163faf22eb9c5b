package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/schema"
)

// Purge destroys the content of a selection in a ledger that cannot log an erasure, and returns
// what it has destroyed. Like an erasure it covers the matching entries for good, but the log does
// not show it.
func (l *Ledger) Purge(ctx context.Context, selection api.Selection) (api.StoredContent, error) {
	if err := l.CheckPurgeable(ctx); err != nil {
		return api.StoredContent{}, err
	}
	set, err := l.resolve(selection)
	if err != nil {
		return api.StoredContent{}, err
	}
	counted, err := l.countContent(ctx, set)
	if err != nil {
		return api.StoredContent{}, err
	}
	now := api.Time{Time: l.now().UTC().Truncate(time.Millisecond)}
	err = l.purges.save(l.files, purge{LogKey: l.charter.LogKey, At: now, Entries: set, Sample: counted.first})
	if err != nil {
		return api.StoredContent{}, err
	}
	if err := l.carryOutPurges(); err != nil {
		return api.StoredContent{}, err
	}
	if l.node != nil {
		err = l.node.db.RewriteContent(ctx)
	}
	return counted.StoredContent, err
}

// ImportPurges carries out the purges of another folder of the ledger, which may be in use.
func (l *Ledger) ImportPurges(source string) error {
	files, err := os.ReadDir(filepath.Join(source, purgesFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	imported := false
	for _, file := range files {
		name := purgesFolder + "/" + file.Name()
		if _, has := l.purges.list()[name]; has || filepath.Ext(name) != ".json" {
			continue
		}
		p, err := readPurge(shelf.Dir(source), name)
		if err != nil {
			return err
		}
		if p.LogKey != l.charter.LogKey {
			return fmt.Errorf("%s holds another ledger than %s", source, l.folder.dir)
		}
		// A copy that is behind may go on with other entries than the source has, so it takes only the
		// part that it has. It takes the whole purge, under its own name, once it has caught up.
		p.Entries.Size = min(p.Entries.Size, l.Size())
		if _, has := l.purges.list()[p.fileName()]; has {
			continue
		}
		p.Done, imported = false, true
		if err := l.purges.save(l.files, p); err != nil {
			return err
		}
	}
	if !imported {
		return nil
	}
	return l.carryOutPurges()
}

// carryOutPurges destroys what the saved purges cover. It also runs at each start, since a crash or
// an older copy of the content may have left some undone.
func (l *Ledger) carryOutPurges() error {
	l.erasing.Lock()
	defer l.erasing.Unlock()
	for name, p := range l.purges.list() {
		if p.LogKey != l.charter.LogKey {
			return fmt.Errorf("the file %q of %s is another ledger's; delete it", name, l.files)
		}
		done, err := l.isCarriedOut(p)
		if err == nil && !done {
			err = l.carryOutPurge(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) isCarriedOut(p purge) (bool, error) {
	pieces, err := l.store.ReadContent([]uint64{p.Sample}, new(schema.MaxContentSize))
	if err != nil {
		return false, err
	}
	sample := pieces[0].Content // a copy keeps an empty record in its place
	return p.Done && (sample == nil || len(sample.Data)+len(sample.Salt) == 0), nil
}

func (l *Ledger) carryOutPurge(p purge) error {
	var failure error
	err := l.inSteps(p.Entries, 0, l.eraseStep, func(indexes []uint64) error {
		failure = cmp.Or(failure, l.store.Erase(indexes)) // one that fails does not save the others
		return nil
	})
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	// Recording the same progress again makes the overwriting durable.
	through, err := l.store.ErasedThrough()
	if err != nil {
		return err
	}
	if err := l.store.Erased(through); err != nil {
		return err
	}
	p.Done = true
	return l.purges.save(l.files, p)
}
