package ledger

import (
	"errors"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Action returns the action with an id.
func (l *Ledger) Action(id string) (*schema.Signed, error) {
	found, err := l.Get(id, api.Query{NoContent: true})
	if err != nil {
		return nil, err
	}
	return schema.Parse(found.Action)
}

// Content returns the content of the action with an id. If there is none, the error
// says whether it was erased or never stored.
func (l *Ledger) Content(id string) (*schema.Content, error) {
	index, err := l.IndexOf(id)
	if err != nil {
		return nil, err
	}
	if hold := l.Hold(); hold != nil {
		return nil, hold.Refusal()
	}
	found, err := l.readContent([]uint64{index}, new(schema.MaxContentSize))
	switch {
	case err != nil:
		return nil, err
	case found[0].erasedBy != "":
		return nil, problem.New(problem.ContentErased, "the content of %q was erased by %q", id, found[0].erasedBy)
	case !found[0].stored:
		return nil, problem.New(problem.ContentNotStored, "the ledger holds no content for %q; its agent can send it, unless an erasure covers it", id)
	}
	return found[0].Content, nil
}

// A holding is what the store has of one entry's content.
type holding struct {
	// Content is nil if there is none, or if there was no room for it.
	*schema.Content
	stored   bool
	erasedBy string
	err      error
}

// readContent returns the content of entries, as far as there is room, and takes it from that.
func (l *Ledger) readContent(indexes []uint64, room *int) ([]holding, error) {
	found := make([]holding, len(indexes))
	for i, index := range indexes {
		f := &found[i]
		if f.Content, f.stored, f.err = l.content.Read(index, *room); f.err != nil && !errors.Is(f.err, content.ErrDamaged) {
			return nil, f.err
		}
		if f.Content != nil {
			*room -= len(f.Data)
		}
	}
	// Erasures are looked for afterwards and in the newest log, whatever moment the
	// reader asked about. One that overtook the reads above is then seen as such.
	return found, l.Read(l.Checkpoint().Size, func(h dag.History) error {
		for i, f := range found {
			if !f.stored && f.err == nil {
				continue
			}
			if erasure, erased := dag.ErasureOf(h, h.Node(indexes[i])); erased {
				found[i] = holding{erasedBy: erasure.ID}
			} else if f.err != nil {
				return f.err
			}
		}
		return nil
	})
}

func (r *reading) addContent(items []*api.Item) error {
	if r.Hold() != nil {
		return nil
	}
	indexes := make([]uint64, len(items))
	for i, item := range items {
		indexes[i] = item.Index
	}
	found, err := r.readContent(indexes, r.room)
	for i := 0; i < len(found) && err == nil; i++ {
		switch f := found[i]; {
		case f.erasedBy != "":
			items[i].Content = &api.Content{Status: api.Erased, ErasedBy: f.erasedBy}
		case !f.stored:
			items[i].Content = &api.Content{Status: api.NeverStored}
		case f.Content == nil:
			items[i].Content = &api.Content{Status: api.Stored, Omitted: true}
		default:
			items[i].Content = &api.Content{Status: api.Stored, ContentJSON: f.JSON()}
		}
	}
	return err
}
