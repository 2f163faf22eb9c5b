package dag

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// Layout changes whenever packed nodes or topics change their meaning, so that whatever
// has stored them knows to work them out anew.
const Layout = "layout 7"

// A Node is what the rules remember of an entry.
type Node struct {
	Index     uint64
	ID        string
	Agent     string
	Type      schema.Type
	Statement schema.StatementType // empty for a plain action
	// Hash is what a pin of this action must be.
	Hash       [sha256.Size]byte
	Timestamp  time.Time
	ReceivedAt time.Time
	// Rules is the version of the rules for the entry after this one.
	Rules uint64
	// Rekeyed is the index of the last key statement so far, or 0.
	Rekeyed uint64

	// Subject is the entry that this one acts on: a challenge's target, a
	// sub-delegation's parent, the task or challenge of a FULFILL or statement,
	// and for an assertion the first of its revision chain.
	Subject uint64
	// Party is a DELEGATE's delegate, a COMMIT's beneficiary, the author of a
	// challenge's target, the name that gets a key, the claimant of a receipt, or the
	// agent_id in a statement.
	Party string
	// Key is the did:key of a key statement or a serial, the run of an erasure, or the
	// owner of a receipt's task.
	Key string
	// Serial is what a statement issues or revokes.
	Serial string
	// Depth counts the delegations in the chain down to this one.
	Depth uint64
	// Standing counts the challenges to an action that are not withdrawn, just
	// after this challenge to it or this withdrawal.
	Standing uint64
	// Deadline is a task's deadline, a revocation's stolen_since, an erasure's before
	// or a serial's expires_at. It is zero if there is none.
	Deadline time.Time
	// Outcome is a statement's outcome, verdict, category or confirmed_by.
	Outcome schema.Outcome
	// Karma is what a receipt gives the claimant.
	Karma uint64

	// The rest is there only after [Record.FileForQueries].
	Run   string
	links string // packed
}

// A Link is one action that another refers to.
type Link struct {
	Index uint64
	// Relies is false for what the action challenges, revises or erases.
	Relies bool
}

// Links yields the actions that n refers to, each once, in log order.
func (n Node) Links() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for u := unpacker(n.links); u != ""; {
			if packed := u.number(); !yield(Link{Index: n.Index - packed>>1, Relies: packed&1 == 1}) {
				return
			}
		}
	}
}

func packLinks(from uint64, links []Link) string {
	packed := make([]byte, 0, 32)
	for _, link := range links {
		number := (from - link.Index) << 1
		if link.Relies {
			number++
		}
		packed = binary.AppendUvarint(packed, number)
	}
	return string(packed)
}

// A Record is an accepted action: its node, and where to file it.
type Record struct {
	Node
	Topics []Topic
	// referred holds the index of each of the action's references.
	referred []uint64
}

// IsTask reports whether the node is a COMMIT or a DELEGATE.
func (n Node) IsTask() bool { return n.Type == schema.Commit || n.Type == schema.Delegate }

// IsChallenge reports whether the node is a CHALLENGE or a dispute.
func (n Node) IsChallenge() bool { return n.Type == schema.Challenge || n.Statement == schema.Dispute }

// IsAssertion reports whether the node is an ASSERT or a REVISE.
func (n Node) IsAssertion() bool { return n.Type == schema.Assert || n.Type == schema.Revise }

// Kind names the node's type for a message.
func (n Node) Kind() string {
	if n.Statement != "" {
		return string(n.Statement) + " statement"
	}
	return string(n.Type)
}

// Pack returns the node, all but its index, in a compact form that holds no
// pointer for the garbage collector to follow.
func (n *Node) Pack() string {
	b := append(make([]byte, 0, 320), n.Hash[:]...)
	for _, text := range [...]string{n.ID, n.Agent, string(n.Type), string(n.Statement), n.Party, string(n.Outcome), n.Key, n.Serial, n.Run, n.links} {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	for _, number := range [...]uint64{n.Rules, n.Rekeyed, n.Subject, n.Depth, n.Standing, n.Karma, packTime(n.Timestamp), packTime(n.ReceivedAt), packTime(n.Deadline)} {
		b = binary.AppendUvarint(b, number)
	}
	return string(b)
}

// Unpack is the inverse of [Node.Pack].
func Unpack(index uint64, packed string) Node {
	n := Node{Index: index}
	u := unpacker(packed[copy(n.Hash[:], packed):])
	n.ID, n.Agent, n.Type, n.Statement = u.text(), u.text(), schema.Type(u.text()), schema.StatementType(u.text())
	n.Party, n.Outcome, n.Key, n.Serial, n.Run, n.links = u.text(), schema.Outcome(u.text()), u.text(), u.text(), u.text(), u.text()
	n.Rules, n.Rekeyed, n.Subject, n.Depth, n.Standing, n.Karma = u.number(), u.number(), u.number(), u.number(), u.number(), u.number()
	n.Timestamp, n.ReceivedAt, n.Deadline = u.time(), u.time(), u.time()
	return n
}

// epoch lies before any time that an action can spell, so 0 is free to mean
// no time at all.
var epoch = time.Date(1969, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano()

func packTime(t time.Time) uint64 {
	if t.IsZero() {
		return 0
	}
	return uint64(t.UnixNano() - epoch)
}

type unpacker string

func (u *unpacker) number() uint64 {
	number, size := binary.Uvarint([]byte((*u)[:min(len(*u), binary.MaxVarintLen64)]))
	*u = (*u)[size:]
	return number
}

func (u *unpacker) text() string {
	size := u.number()
	text := string((*u)[:size])
	*u = (*u)[size:]
	return text
}

func (u *unpacker) time() time.Time {
	if packed := u.number(); packed != 0 {
		return time.Unix(0, int64(packed)+epoch).UTC()
	}
	return time.Time{}
}
