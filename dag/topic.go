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
	kindStatement
	kindPerformer
	kindOrderer
	kindAccused
	kindRunStarts
	kindKeys
	kindKeyUses
	kindRunErasures
	kindAgentErasures
	kindExpiries
	kindSerial
	kindSerialYear
	kindSubject
	kindJudged
	kindBoard
	kindBoardEvents

	// From here on, the subject is an entry.
	kindRevisions
	kindEnding
	kindClaim
	kindReview
	kindAnswers
	kindDependants
	kindAbout
	kindChallenges
	kindErasures
	kindReceipt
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

// RevisionsOf holds every REVISE in the chain that an ASSERT began.
func RevisionsOf(root uint64) Topic { return entryTopic(kindRevisions, root) }

// endingOf holds what fulfilled or closed a task, resolved a challenge or revoked a serial.
func endingOf(index uint64) Topic { return entryTopic(kindEnding, index) }

// claimOf holds the claim of an offer.
func claimOf(offer uint64) Topic { return entryTopic(kindClaim, offer) }

// reviewOf holds the review of a task.
func reviewOf(task uint64) Topic { return entryTopic(kindReview, task) }

// receiptOf holds the receipt of a task.
func receiptOf(task uint64) Topic { return entryTopic(kindReceipt, task) }

// answersTo holds the accused's assertions that depend on a challenge.
func answersTo(challenge uint64) Topic { return entryTopic(kindAnswers, challenge) }

// ChallengesTo holds the challenges to an action, and their withdrawals.
func ChallengesTo(target uint64) Topic { return entryTopic(kindChallenges, target) }

// KeysOf holds the statements that gave a name a key.
func KeysOf(name string) Topic { return textTopic(kindKeys, name) }

// usesOf holds the statement that bound a key, and then those that revoked it.
func usesOf(key string) Topic { return textTopic(kindKeyUses, key) }

// erasuresOf holds the erasures of one action's content.
func erasuresOf(index uint64) Topic { return entryTopic(kindErasures, index) }

// erasuresOfRun holds the erasures of a run's content.
func erasuresOfRun(run string) Topic { return textTopic(kindRunErasures, run) }

// erasuresOfAgent holds the erasures of an agent's content.
func erasuresOfAgent(agent string) Topic { return textTopic(kindAgentErasures, agent) }

// expiries holds the erasures by age, each reaching further than the one before.
var expiries = Topic{kindExpiries}

// withSerial holds the statement that issued a serial.
func withSerial(serial string) Topic { return textTopic(kindSerial, serial) }

// issuedIn holds the statements that issued the serials which begin with a prefix and a year.
func issuedIn(year string) Topic { return textTopic(kindSerialYear, year) }

// Only queries read the topics from here on. An auditor does without them.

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

// OfStatement holds the statements of a type.
func OfStatement(t schema.StatementType) Topic { return textTopic(kindStatement, string(t)) }

// About holds the actions that name an entry in another member than dependencies.
func About(index uint64) Topic { return entryTopic(kindAbout, index) }

// PerformedBy holds an agent's COMMITs, and the DELEGATEs to it. Offers are under
// [schema.Offer], whoever claims them.
func PerformedBy(agent string) Topic { return textTopic(kindPerformer, agent) }

// OrderedBy holds the tasks that are owed to an agent.
func OrderedBy(agent string) Topic { return textTopic(kindOrderer, agent) }

// Accusing holds the challenges to an agent's actions.
func Accusing(agent string) Topic { return textTopic(kindAccused, agent) }

// RunStarts holds the first action of each run.
var RunStarts = Topic{kindRunStarts}

// Judging holds the statements that pass judgement on an agent's work; see [BearsOn].
func Judging(agent string) Topic { return textTopic(kindJudged, agent) }

// OnBoard holds the offers on the task board.
var OnBoard = Topic{kindBoard}

// BoardEvents holds the deliveries and reviews of those offers.
var BoardEvents = Topic{kindBoardEvents}

// WithSubject holds the statements of a type in which a member has a value: agent_id, key,
// category, or one of the body's that its [schema.Series] has indexed. The agent_id of a profile is
// its author, and that of a receipt for a task on the board its claimant.
func WithSubject(t schema.StatementType, member, value string) Topic {
	return textTopic(kindSubject, string(t)+"\n"+member+"\n"+value)
}
