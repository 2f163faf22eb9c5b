package dag

import "github.com/pocc-ledger/pocc/schema"

// An Excerpt is a history made of only some of a log's entries, such as those of a bundle. They are numbered from 0,
// and it must begin with the log's genesis. The state that it gives an action is right as far as it holds what acts on
// that action. It knows runs and keys, but no lineage.
type Excerpt struct {
	*Memory
	charter Charter
	orphans map[uint64]bool
}

// missing is the index of an entry that an excerpt lacks.
const missing = ^uint64(0)

// NewExcerpt returns an excerpt that has no entry yet.
func (c Charter) NewExcerpt() *Excerpt {
	return &Excerpt{Memory: NewMemory(0), charter: c, orphans: map[uint64]bool{}}
}

// IsOrphan reports whether an entry acts on one that the excerpt lacks. Its node then has no subject.
func (x *Excerpt) IsOrphan(index uint64) bool { return x.orphans[index] }

// Add takes the next entry. It does not judge it, since what allowed it may be missing.
func (x *Excerpt) Add(e schema.Entry) {
	action := *e.Action
	record := &Record{
		Node: Node{
			Index: x.Size(), ID: action.ID, Agent: action.Agent, Type: action.Type,
			Timestamp: action.Time(), ReceivedAt: e.ReceivedAt, Run: action.RunID,
		},
		Topics: []Topic{withID(action.ID)},
	}
	t := trial{Charter: x.charter, history: x.Memory, action: &Candidate{Signed: &action}, record: record}
	t.refs = action.References()
	for _, ref := range t.refs {
		named, held := Find(x, ref.ID)
		if !held {
			named.Index = missing
		}
		if !held && ref.ID == action.ParentID {
			action.ParentID = "" // it is a task all the same
		}
		t.named = append(t.named, named)
	}
	_ = t.transition() // what it has filed before any refusal is what the whole log has too
	t.noteReferences()
	if record.Subject == missing {
		record.Subject, x.orphans[record.Index] = 0, true
	}
	record.fileUnder(InRun, record.Run)
	record.fileUnder(ByAgent, record.Agent)
	if record.Statement != "" {
		record.Topics = append(record.Topics, OfStatement(record.Statement))
	}
	x.Memory.Add(record)
}
