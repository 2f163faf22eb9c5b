package dag

import (
	"iter"

	"github.com/pocc-ledger/pocc/schema"
)

// An erasure covers the content of the entries before it that it names: one
// action, a run, an agent's actions, or all that were received before a time. It
// covers them for good, whether or not their content had been stored.

func (t *trial) erase(s *schema.Statement) {
	r := t.record
	switch r.Key, r.Party, r.Deadline = s.RunID, s.Agent, schema.Instant(s.Before); {
	case s.TargetID != "":
		t.file(erasuresOf(t.actOn(targetField).Index))
	case s.RunID != "":
		t.file(erasuresOfRun(s.RunID))
	case s.Agent != "":
		t.file(erasuresOfAgent(s.Agent))
	default: // its subject is the first entry that it does not reach
		if r.Subject = SizeAt(t.history, r.Deadline); r.Subject > Expired(t.history, r.Index) {
			t.file(expiries)
		}
	}
}

// Expired returns how many entries the erasures by age below an index cover.
func Expired(h History, below uint64) uint64 {
	expiry, _ := last(h, expiries, below)
	return expiry.Subject
}

// ErasureOf returns an erasure that covers n, if there is one.
func ErasureOf(h History, n Node) (Node, bool) {
	for _, t := range [...]Topic{erasuresOf(n.Index), erasuresOfRun(n.Run), erasuresOfAgent(n.Agent)} {
		if erasure, ok := first(h, t, n.Index+1); ok {
			return erasure, true
		}
	}
	expiry, _ := last(h, expiries, h.Size())
	return expiry, n.Index < expiry.Subject
}

// ErasedBy yields, from an index on, the entries that an erasure covers. It leaves
// out those that an earlier erasure by age has covered.
func ErasedBy(h History, erasure Node, from uint64) iter.Seq[uint64] {
	from = max(from, Expired(h, erasure.Index))
	return func(yield func(uint64) bool) {
		if erasure.Key == "" && erasure.Party == "" {
			end := erasure.Subject
			if erasure.Deadline.IsZero() {
				from, end = max(from, erasure.Subject), erasure.Subject+1
			}
			for index := from; index < end && yield(index); {
				index++
			}
			return
		}
		topic := ByAgent(erasure.Party)
		if erasure.Key != "" {
			topic = InRun(erasure.Key)
		}
		for index := range Under(h, topic, from) {
			if index >= erasure.Index || !yield(index) {
				return
			}
		}
	}
}
