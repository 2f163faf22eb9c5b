package book

import (
	"cmp"
	"strconv"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A Window is a page of a listing that goes from the newest entry back.
type Window struct {
	// From (inclusive) and To (exclusive) bound when the log received an entry.
	From, To time.Time
	// Limit is the most items on the page, and Cursor the next_cursor of the one before.
	Limit  int
	Cursor string
}

// scanBudget is how many entries a page may pass over.
const scanBudget = 20_000

// Scan offers take the entries that are under all of the topics, until it has taken a
// page of them. It returns the cursor of the next page if more may remain.
func (w Window) Scan(h dag.History, topics []dag.Topic, take func(index uint64) bool) (next string, _ error) {
	below, err := strconv.ParseUint(w.Cursor, 10, 63)
	if w.Cursor == "" {
		below = h.Size()
	} else if err != nil {
		return "", problem.BadParameter("cursor", "is not a next_cursor that this ledger gave")
	}
	if !w.To.IsZero() {
		below = min(below, dag.SizeAt(h, w.To))
	}
	for start, room, budget := dag.SizeAt(h, w.From), cmp.Or(w.Limit, api.DefaultPageSize), scanBudget; ; budget-- {
		index, ok := dag.LastUnder(h, below, topics...)
		if !ok || index < start {
			return "", nil
		}
		if room == 0 || budget == 0 {
			return strconv.FormatUint(below, 10), nil
		}
		if below = index; take(index) {
			room--
		}
	}
}

// A Page is a part of a listing. It may be short, or empty, and still have a NextCursor.
type Page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor,omitzero"`
}

// A Query selects items. Each field that is set must match.
type Query struct {
	// Subjects holds values of agent_id, key, and the members that the series has indexed.
	Subjects map[string]string
	Revoked  *bool
	Window
}

// List returns a page of items, newest first, and the cursor of the next if more may remain.
func (b *Book) List(under merkle.Checkpoint, q Query) (items []Item, next string, _ error) {
	topics := []dag.Topic{dag.OfStatement(b.series.Issue)}
	for member, value := range q.Subjects {
		if value != "" {
			topics = append(topics, dag.WithSubject(b.series.Issue, member, value))
		}
	}
	var page []listed
	err := b.ledger.Read(under.Size, func(h dag.History) (err error) {
		next, err = q.Scan(h, topics, func(index uint64) bool {
			if _, revoked := dag.RevocationOf(h, index); q.Revoked != nil && *q.Revoked != revoked {
				return false
			}
			page = append(page, list(h, h.Node(index)))
			return true
		})
		return err
	})
	items = make([]Item, len(page))
	for i := 0; i < len(page) && err == nil; i++ {
		items[i], err = b.prove(under, page[i])
	}
	return items, next, err
}
