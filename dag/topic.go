package dag

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/pocc-ledger/pocc/schema"
)

// TopicSize is the length of a [Topic].
const TopicSize = 24

// A Topic is a heading under which entries are filed: one byte for the kind,
// then its subject. A subject that is an entry is given by index, so that recent
// topics sort together. Text is given by 184 bits of its SHA-256, too many for
// anyone to find two texts with one topic.
type Topic [TopicSize]byte

const (
	kindID = iota
	kindAgent
	kindType
	kindRun
	kindTrace
	kindHash

	// From here on, the subject is an entry.
	kindRevisions
	kindEnding
	kindClaim
	kindReview
	kindAnswers
	kindDependants
)

// Earliest returns an index below which nothing can be filed under t.
func (t Topic) Earliest() uint64 {
	if t[0] < kindRevisions {
		return 0
	}
	return binary.BigEndian.Uint64(t[1:])
}

func entryTopic(kind byte, index uint64) Topic {
	t := Topic{kind}
	binary.BigEndian.PutUint64(t[1:], index)
	return t
}

func textTopic(kind byte, text string) Topic {
	t, sum := Topic{kind}, sha256.Sum256(append(make([]byte, 0, 128), text...))
	copy(t[1:], sum[:])
	return t
}

// withID holds the action with that id.
func withID(id string) Topic { return textTopic(kindID, id) }

// revisionsOf holds every REVISE in the chain that an ASSERT began.
func revisionsOf(root uint64) Topic { return entryTopic(kindRevisions, root) }

// endingOf holds what fulfilled or closed a task, or resolved a challenge.
func endingOf(index uint64) Topic { return entryTopic(kindEnding, index) }

// claimOf holds the claim of an offer.
func claimOf(offer uint64) Topic { return entryTopic(kindClaim, offer) }

// reviewOf holds the review of a task.
func reviewOf(task uint64) Topic { return entryTopic(kindReview, task) }

// answersTo holds the accused's assertions that depend on a challenge.
func answersTo(challenge uint64) Topic { return entryTopic(kindAnswers, challenge) }

// ByAgent holds an agent's actions.
func ByAgent(agent string) Topic { return textTopic(kindAgent, agent) }

// OfType holds the actions of a type. A dispute is both an ASSERT and a
// CHALLENGE.
func OfType(t schema.Type) Topic { return textTopic(kindType, string(t)) }

// DependantsOf holds the actions that have an entry among their dependencies.
func DependantsOf(index uint64) Topic { return entryTopic(kindDependants, index) }

// InRun holds the actions with a run_id.
func InRun(run string) Topic { return textTopic(kindRun, run) }

// InTrace holds the actions with a trace_id.
func InTrace(trace string) Topic { return textTopic(kindTrace, trace) }

// WithHash holds the actions whose one hash, or whose statement's reason_hash,
// is hash.
func WithHash(hash string) Topic { return textTopic(kindHash, hash) }

// QueryTopics returns the topics that only queries need, for an action that has
// been accepted as r. An auditor does without them.
func (r *Record) QueryTopics(a *schema.Action) []Topic {
	topics := append(make([]Topic, 0, 6+len(r.dependencies)), ByAgent(a.Agent), OfType(a.Type))
	if r.Statement == schema.Dispute {
		topics = append(topics, OfType(schema.Challenge))
	}
	for _, index := range r.dependencies {
		topics = append(topics, DependantsOf(index))
	}
	if a.RunID != "" {
		topics = append(topics, InRun(a.RunID))
	}
	if a.TraceID != "" {
		topics = append(topics, InTrace(a.TraceID))
	}
	if hash := *a.Content(); hash != "" {
		topics = append(topics, WithHash(hash))
	}
	if a.Statement != nil {
		topics = append(topics, WithHash(a.ContentHash))
	}
	return topics
}
