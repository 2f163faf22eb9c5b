package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// maxReferenceBytes leaves room for the rest of an action of [schema.MaxActionSize].
const maxReferenceBytes = 40_000

// A Cover is what a closing must depend on, to have a whole run in its lineage.
type Cover struct {
	// Last are few enough to be the dependencies of one action.
	Last []Ref
	// FirstAuthor is the author of the run's first action, or "" if it has none.
	FirstAuthor string
}

// Cover reads a run, and returns the actions that nothing later in it refers to. If they are too many for one
// action, it records REASONs that join them. It also joins a challenge, since a closing by the accused that depended
// on one would count as the answer to it.
func (a *Agent) Cover(ctx context.Context, run string) (Cover, error) {
	var cover Cover
	tips := map[string]*Record{}
	for record, err := range a.client.AsOf("").WithoutContent().List(ctx, api.Filter{Run: run}) {
		if err != nil {
			return Cover{}, err
		}
		cover.FirstAuthor = cmp.Or(cover.FirstAuthor, record.Action.Agent)
		for _, reference := range record.Action.References() {
			delete(tips, reference.ID)
		}
		tips[record.Action.ID] = record
	}
	last := slices.SortedFunc(maps.Values(tips), func(a, b *Record) int { return cmp.Compare(a.Index, b.Index) })
	for {
		groups := inGroups(last)
		if len(groups) == 1 && !slices.ContainsFunc(last, isChallenge) {
			cover.Last = groups[0]
			return cover, nil
		}
		last = nil
		for _, group := range groups {
			words := Text(fmt.Sprintf("Joins %d of the run's last actions", len(group)))
			join, err := a.Record(ctx, Reason(words), InRun(run), DependsOn(group...))
			if err != nil {
				return Cover{}, err
			}
			last = append(last, join)
		}
	}
}

func isChallenge(r *Record) bool {
	statement := r.Action.Statement
	return r.Action.Type == schema.Challenge || statement != nil && statement.Type == schema.Dispute
}

// inGroups splits records into one or more lists, each of which fits in the dependencies of one action.
func inGroups(records []*Record) [][]Ref {
	groups, room := [][]Ref{nil}, maxReferenceBytes
	for _, record := range records {
		// The id stands twice, in JSON that may escape each of its bytes, and the pin once.
		size := 4*len(record.Action.ID) + 74
		if size > room || len(groups[len(groups)-1]) == schema.MaxDependencies {
			groups, room = append(groups, nil), maxReferenceBytes
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], record)
		room -= size
	}
	return groups
}
