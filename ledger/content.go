package ledger

import (
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Action returns the action with an id.
func (l *Ledger) Action(id string) (*schema.Signed, error) {
	index, err := l.IndexOf(id)
	if err != nil {
		return nil, err
	}
	entries, err := l.store.ReadEntries([]uint64{index})
	if err != nil {
		return nil, err
	}
	entry, err := schema.ParseEntry(entries[0])
	return entry.Action, err
}

// Content returns the content of the action with an id. If there is none, the error
// says whether it was erased or never stored.
func (l *Ledger) Content(id string) (*schema.Content, error) {
	index, err := l.IndexOf(id)
	if err != nil {
		return nil, err
	}
	if hold := l.historyHold(); hold != nil {
		return nil, hold.Refusal()
	}
	found, err := l.readContent([]uint64{index}, new(schema.MaxContentSize))
	switch {
	case err != nil:
		return nil, err
	case found[0].removal != nil:
		return nil, found[0].removal.ErasedError(id)
	case !found[0].Stored:
		return nil, problem.New(problem.ContentNotStored, "the ledger holds no content for %q; its agent can send it, unless an erasure covers it", id)
	}
	return found[0].Content, nil
}

// A holding is what the ledger has of one entry's content.
type holding struct {
	content.Piece
	// removal is set if it has been erased or purged.
	removal *api.Content
}

// removalOf returns what a reader is told of an entry that an erasure or a purge covers, and nil for any other.
func (l *Ledger) removalOf(h dag.History, n dag.Node) *api.Content {
	if erasure, erased := dag.ErasureOf(h, n); erased {
		return &api.Content{Status: api.Erased, ErasedBy: erasure.ID}
	}
	if p, purged := l.purges.list().covering(n); purged {
		return &api.Content{Status: api.Erased, PurgedAt: p.At}
	}
	return nil
}

// readContent returns the content of entries, as far as there is room, and takes it from that.
func (l *Ledger) readContent(indexes []uint64, room *int) ([]holding, error) {
	pieces, err := l.store.ReadContent(indexes, room)
	if err == nil && slices.ContainsFunc(pieces, func(p content.Piece) bool { return p.Damage != nil }) {
		err = l.Sync() // another node may have erased or purged it just now
	}
	if err != nil {
		return nil, err
	}
	// Erasures are looked for afterwards and in the newest log, whatever moment the
	// reader asked about. One that overtook the reads above is then seen as such.
	found := make([]holding, len(pieces))
	return found, l.Read(l.Size(), func(h dag.History) error {
		for i, p := range pieces {
			if !p.Stored && p.Damage == nil {
				continue
			}
			found[i].removal = l.removalOf(h, h.Node(indexes[i]))
			if found[i].removal != nil {
				continue
			}
			found[i].Piece = p
			if p.Damage != nil {
				return p.Damage
			}
		}
		return nil
	})
}

func (r *reading) addContent(items []*api.Item) error {
	if r.historyHold() != nil {
		return nil
	}
	indexes := make([]uint64, len(items))
	for i, item := range items {
		indexes[i] = item.Index
	}
	found, err := r.readContent(indexes, r.room)
	for i := 0; i < len(found) && err == nil; i++ {
		switch f := found[i]; {
		case f.removal != nil:
			items[i].Content = f.removal
		case !f.Stored:
			items[i].Content = &api.Content{Status: api.NeverStored}
		case f.Content == nil:
			items[i].Content = &api.Content{Status: api.Stored, Omitted: true}
		default:
			items[i].Content = &api.Content{Status: api.Stored, ContentJSON: f.JSON()}
		}
	}
	return err
}
