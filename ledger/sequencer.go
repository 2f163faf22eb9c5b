package ledger

import (
	"cmp"
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/index"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const maxArena = 16 << 20

// A round is what one commit will hold. Its records are in the index already,
// above the published size, so that each action is judged after those before it.
type round struct {
	receivedAt time.Time
	// confirmed says that an agent's time agrees with receivedAt.
	confirmed bool
	records   []*dag.Record
	entries   [][]byte
	leaves    []merkle.Hash
	head      merkle.Head
	markings  []dag.Marking
	contents  map[uint64]*schema.Content // by entry
}

// add puts an accepted action in the index, for the rules and for queries.
func (r *round) add(v *index.View, record *dag.Record, action *schema.Signed) {
	record.FileForQueries(v, action)
	v.Add(record)
	r.records = append(r.records, record)
}

// dropFrom takes the records from start on out of the round and the index.
func (r *round) dropFrom(v *index.View, start int) {
	v.Remove(r.records[start:])
	r.records, r.entries = r.records[:start], r.entries[:start]
}

// mark notes what the records from start on have changed, once they are sure to stay.
func (r *round) mark(v *index.View, start int) {
	for _, record := range r.records[start:] {
		r.markings = record.Markings(v, r.markings)
	}
}

func (l *Ledger) sequence(group []*submission) {
	defer answer(group)
	l.writing.Lock()
	defer l.writing.Unlock()
	_, _ = l.decide(group) // each answer has the error
}

// decide judges and commits a group, and fills in each answer. Even a refusal
// waits for the commit, since it may name a winner from the same group.
func (l *Ledger) decide(group []*submission) (*round, error) {
	before := l.published.Load()
	r := &round{receivedAt: l.timeAfter(before), contents: map[uint64]*schema.Content{}}
	if l.arena = l.arena[:0]; cap(l.arena) > maxArena {
		l.arena = nil
	}
	err := l.queue.failed()
	if hold := l.Hold(); hold != nil {
		err = hold.Refusal()
	}
	if err == nil {
		err = l.index.Read(before.Size, func(v *index.View) error {
			for _, s := range group {
				s.err = l.judge(v, r, s)
				l.keepContent(v, r, s)
			}
			return nil
		})
	}
	if err == nil && len(r.entries)+len(r.contents) > 0 {
		err = l.commit(r)
	}
	after := l.Checkpoint()
	span := &span{first: before.Size, leaves: r.leaves}
	for _, s := range group {
		s.checkpoint, s.span, s.err = after, span, cmp.Or(err, s.err)
	}
	if err != nil {
		l.index.Remove(r.records)
	} else if err := l.index.Committed(after.Head); err != nil {
		_ = l.stopWriting(err) // this group is safe in the log
	}
	return r, err
}

// judge adds a submission to the round: all of it, or none. It carries on past
// a refusal, so as to report each member at fault. It returns any error that is no refusal.
func (l *Ledger) judge(v *index.View, r *round, s *submission) error {
	start := len(r.records)
	var refused map[string]bool
	s.failures = nil
	for _, position := range s.order {
		c := s.batch[position]
		record, err := l.charter.Judge(v, c, r.receivedAt)
		if err == nil && record.Rules > dag.RulesVersion {
			err = problem.At("/statement/rules", problem.InvalidTransition,
				"this server knows rules up to version %d, and could take no action after that statement; upgrade it first", dag.RulesVersion)
		}
		if err == nil && s.only != nil {
			err = s.only(v)
		}
		if err == nil {
			r.add(v, record, c.Signed)
			from := len(l.arena)
			l.arena = schema.Entry{Action: c.Signed, ReceivedAt: r.receivedAt}.Append(l.arena)
			r.entries = append(r.entries, l.arena[from:])
			s.results[position] = resultOf(record.Node, false)
		} else if earlier, ok := errors.AsType[*dag.Duplicate](err); ok {
			s.results[position] = resultOf(earlier.Node, true)
		} else if refusal, ok := errors.AsType[*problem.Error](err); ok {
			if !followsFrom(refusal, c, refused) {
				s.failures = append(s.failures, problem.Member{Position: position, Error: *refusal})
			}
			if refused == nil {
				refused = map[string]bool{}
			}
			refused[c.ID] = true
		} else {
			r.dropFrom(v, start)
			return err
		}
	}
	if s.failures == nil {
		if refusal := l.checkClock(r, s); refusal != nil {
			s.failures = []problem.Member{{Error: *refusal}}
		}
	}
	if s.failures != nil {
		r.dropFrom(v, start)
	}
	r.mark(v, start)
	return nil
}

// keepContent adds an accepted submission's content to the round. With an action
// that the log holds already, that is how content is sent later.
func (l *Ledger) keepContent(v *index.View, r *round, s *submission) {
	for position, c := range s.batch {
		if c.Attached == nil || s.failures != nil || s.err != nil {
			continue
		}
		result := &s.results[position]
		if result.Content = api.Stored; result.Duplicate {
			if l.removalOf(v, v.Node(result.Index)) != nil {
				result.Content = api.Erased
				continue
			}
		}
		r.contents[result.Index] = c.Attached
	}
}

// followsFrom reports whether a member was refused only for naming one that had
// been refused itself. Listing it would hide the cause among its effects.
func followsFrom(refusal *problem.Error, c *dag.Candidate, refused map[string]bool) bool {
	if refusal.Code != problem.UnknownReference {
		return false
	}
	for _, ref := range c.References() {
		if refused[ref.ID] && ref.Field() == refusal.Field {
			return true
		}
	}
	return false
}

func resultOf(n dag.Node, duplicate bool) api.Result {
	return api.Result{ActionID: n.ID, Index: n.Index, ReceivedAt: api.Time{Time: n.ReceivedAt}, Duplicate: duplicate}
}

func (l *Ledger) commit(r *round) error {
	tree := l.tree.Clone()
	hashes := extend(tree, r.entries)
	r.head, r.leaves = tree.Head(), make([]merkle.Hash, len(hashes))
	for i, completed := range hashes {
		r.leaves[i] = completed[0]
	}
	// The commit point. A crash before it leaves nothing; a crash after it leaves
	// entries that nobody was told of, which a retry finds as duplicates.
	err := l.store.Commit(change{From: l.Checkpoint().Head, To: r.head, Entries: r.entries, Hashes: hashes, Contents: r.contents})
	if errors.Is(err, pgstore.ErrUnreachable) {
		return err // a database can be asked what has landed
	}
	var signed merkle.Checkpoint
	if err == nil && len(r.entries) > 0 {
		signed, err = l.sign(r.head)
	}
	if err != nil {
		return l.stopWriting(err)
	}
	if len(r.entries) > 0 {
		l.tree = tree
		l.index.Mark(r.records, r.markings)
		l.publish(signed, r.receivedAt)
	}
	return nil
}

// sign signs a head whose entries are on disk. The folder keeps the head, and then the signature.
func (l *Ledger) sign(head merkle.Head) (merkle.Checkpoint, error) {
	if err := l.folder.writeHead(head); err != nil {
		return merkle.Checkpoint{}, err
	}
	signed := l.signer.Sign(head)
	return signed, l.folder.signature.write(signed)
}

// publish shows readers the log up to a checkpoint.
func (l *Ledger) publish(c merkle.Checkpoint, lastReceived time.Time) {
	l.size.Store(l.tree.Size())
	if old := l.published.Swap(&snapshot{c, lastReceived, make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}

// stopWriting is the answer to a failed write, which may have landed: only
// opening the folder again can tell. Reads go on.
func (l *Ledger) stopWriting(cause error) error {
	l.logger.Error("a write failed; the ledger takes no more actions until it is restarted", "cause", cause)
	err := problem.New(problem.Unavailable,
		"the ledger could not write to its disk, and takes no actions until its operator restarts it; then send the same bytes again, which is safe whether or not they were logged")
	l.queue.fail(err)
	return err
}
